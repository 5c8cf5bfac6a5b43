"""Elements of a page. Text and attributes are escaped when the page is written, so names stay text."""

from xml.etree.ElementTree import Element


def tag(name: str, /, *content: Element | str | None, **attributes: object) -> Element:
    """Make an element of some texts and other elements. None is left out.

    In the name of an attribute, an underscore stands for a hyphen, and `class_` for `class`.
    """
    element = Element(
        name, {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    )
    for part in content:
        if isinstance(part, Element):
            element.append(part)
        elif part and len(element):
            element[-1].tail = (element[-1].tail or "") + part
        elif part:
            element.text = (element.text or "") + part
    return element
