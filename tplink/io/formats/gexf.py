"""GEXF, Gephi's format, in any version. Nodes within nodes are nodes too."""

from tplink.errors import quote
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.xml_stream import IS_DIRECTED, OpenLink, XmlReader

START = "start"  # the title under which a link's own time, or that of one of its spells, is kept


def _start_time(element: dict[str, str]) -> str | None:
    """Return when a link or a spell of it begins, in the spelling of any version."""
    return element.get("start") or element.get("timestamp") or element.get("startopen")


class _GexfReader(XmlReader):
    root = "gexf"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.declared_class = ""  # node or edge, while their attributes are being declared
        self.last_title = ""
        self.titles: dict[tuple[str, str], str] = {}  # of the attributes, by their class and id
        self.is_directed = False  # unless a link says otherwise
        self.open_nodes: list[int] = []
        self.link: OpenLink | None = None
        self.starts: list[str] = []  # the times of the open link, which may repeat
        self.graph.link_attributes.defaults["weight"] = "1"  # as the format lays down

    def _start_link(self, element: dict[str, str]) -> None:
        self.link = self.open_link(element, IS_DIRECTED.get(element.get("type", ""), self.is_directed))
        if "weight" in element:
            self.link.attributes["weight"] = element["weight"]
        self.starts = [start] if (start := _start_time(element)) else []
        if "timestamps" in element:  # written as <[2001, 2004]>
            self.starts = element["timestamps"].strip("<[]>").split(",")

    def _set_value(self, owner: str, element: dict[str, str]) -> None:
        key = element.get("for", element.get("id", ""))  # version 1.0 says id
        title, value = self.titles.get((owner, key), key), element.get("value", "")
        if owner == "node":
            self.graph.set_attribute(self.open_nodes[-1], title, value)
        elif owner == "edge" and self.link:
            changes = _start_time(element) and self.link.attributes.get(title, value) != value
            if changes and self.source.options.weight is not None and self.graph.link_attributes.wants(title):
                raise self.error(f"the attribute {quote(title)} changes over time; export one time slice")
            self.link.attributes[title] = value

    def _end_link(self, link: OpenLink) -> None:
        """Add the link. If times are asked for, each of its spells is an event."""
        starts = self.starts if self.source.options.time is not None else self.starts[:1]
        for start in dict.fromkeys(starts):
            self.graph.add_link(*link._replace(attributes={**link.attributes, START: start}))
        if not starts:
            self.graph.add_link(*link)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "edge":
            self._start_link(attributes)
        elif tag == "node":
            self.open_nodes.append(self.graph.add_node(attributes.get("id", "")))
            if "label" in attributes:
                self.graph.set_attribute(self.open_nodes[-1], "label", attributes["label"])
        elif tag == "attvalue" and self.open_tags[-1] == "attvalues":
            self._set_value(self.open_tags[-2], attributes)
        elif tag in ("spell", "slice") and self.link and (start := _start_time(attributes)):
            self.starts.append(start)
        elif tag == "graph":
            self.is_directed = IS_DIRECTED.get(attributes.get("defaultedgetype", ""), False)
        elif tag == "attributes":
            self.declared_class = attributes.get("class", "")
        elif tag == "attribute":
            self.last_title = attributes.get("title", "")
            self.titles[self.declared_class, attributes.get("id", "")] = self.last_title

    def text(self, text: str) -> None:
        if self.open_tags[-2:] == ["attribute", "default"]:
            owner = self.graph if self.declared_class == "node" else self.graph.link_attributes
            owner.defaults[self.last_title] = text

    def end(self, tag: str) -> None:
        if tag == "node":
            self.open_nodes.pop()
        elif tag == "edge" and self.link:
            self._end_link(self.link)
            self.link = None


def read_gexf(source: Source) -> Links:
    return _GexfReader(source).read()
