"""The whole page of a report, with its style and its script inside."""

import base64
import hashlib
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from tplink.reports.markup import tag
from tplink.reports.picture import arrowhead

# The settings that are always in view, with their titles.
MAIN_SETTINGS = {
    "file": "File",
    "where": "Rows used",
    "graph": "Graph",
    "index": "Scored by",
    "chosen index": "It chose",
    "ranked only the best pairs by": "Shortlist by",
    "read": "Notes",
}


def _head(title: str, script: str) -> Element:
    """Make the head. Its policy lets the browser run this one script, and load nothing at all."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", files(__package__).joinpath("page.css").read_text("utf-8")),
    )


def _definitions(settings: dict[str, str]) -> Element:
    """List some settings with their values."""
    return tag(
        "dl", *(tag(kind, text) for pair in settings.items() for kind, text in zip(["dt", "dd"], pair))
    )


def _read_section(settings: dict[str, str]) -> Element:
    """Say what was read. The rarely needed settings are folded away."""
    main = {title: settings[name] for name, title in MAIN_SETTINGS.items() if name in settings}
    others = {name: value for name, value in settings.items() if name not in MAIN_SETTINGS}
    more = tag("details", tag("summary", "More settings"), _definitions(others)) if others else None
    return tag("section", tag("h2", "What was read"), _definitions(main), more, id="read")


def page(settings: dict[str, str], trust: Element, pairs: Element) -> bytes:
    """Put the sections together, and return the bytes of the file."""
    script = files(__package__).joinpath("page.js").read_text("utf-8")
    title = f"Predicted links in {settings['file']}" if "file" in settings else "Predicted links"
    subtitle = "Pairs that are likely to be linked, judging by the links that are known."
    body = tag(
        "body",
        tag("header", tag("h1", title), tag("p", subtitle)),
        tag("main", tag("div", _read_section(settings), trust, class_="summary"), pairs),
        arrowhead(),
        tag("script", script),
    )
    text = tostring(tag("html", _head(title, script), body, lang="en"), "unicode", method="html")
    return f"<!DOCTYPE html>\n{text}\n".encode(errors="replace")
