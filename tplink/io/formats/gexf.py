"""GEXF, Gephi's format, in any version. Nodes within nodes are nodes too."""

from tplink.errors import quote
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.xml_stream import IS_DIRECTED, XmlReader

START = "start"  # the title under which a link's own time, or that of one of its spells, is kept
START_KEYS = ["start", "timestamp", "startopen"]  # in the spellings of all versions


def _start_times(element: dict[str, str]) -> list[str]:
    """Return the times at which a link, or a spell of it, begins."""
    if "timestamps" in element:  # written as <[2001, 2004]>
        return element["timestamps"].strip("<[]>").split(",")
    return [element[key] for key in START_KEYS if element.get(key)][:1]


class _GexfReader(XmlReader):
    root = "gexf"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.declared_class = ""  # node or edge, while their attributes are being declared
        self.last_title = ""
        self.titles: dict[tuple[str, str], str] = {}  # of the attributes, by their class and id
        self.is_directed = False  # unless a link says otherwise
        self.open_nodes: list[int] = []
        # The open link, its attributes and its times. They are kept only if weights or times are asked for.
        self.link: dict[str, str] | None = None
        self.values: dict[str, str] = {}
        self.starts: list[str] = []
        self.graph.link_attributes.defaults["weight"] = "1"  # as the format lays down

    def _add_link(self, element: dict[str, str]) -> None:
        is_directed = IS_DIRECTED.get(element.get("type", ""), self.is_directed)
        line = self.parser.CurrentLineNumber
        self.graph.add_link(element.get("source", ""), element.get("target", ""), line, is_directed)

    def _start_link(self, element: dict[str, str]) -> None:
        self._add_link(element)
        link_attributes = self.graph.link_attributes
        if link_attributes.is_asked:
            self.link = element
            self.values = {"weight": element["weight"]} if "weight" in element else {}
            self.starts = _start_times(element)
            return
        if "weight" in element:  # for the note on what is not used
            link_attributes.declare("weight")
        if START in element:
            link_attributes.declare(START)

    def _set_value(self, owner: str, element: dict[str, str]) -> None:
        key = element.get("for", element.get("id", ""))  # version 1.0 says id
        title, value = self.titles.get((owner, key), key), element.get("value", "")
        if owner == "node":
            self.graph.set_attribute(self.open_nodes[-1], title, value)
        elif owner == "edge" and self.graph.link_attributes.wants(title):
            changes = _start_times(element) and self.values.get(title, value) != value
            if changes and self.source.options.weight is not None:
                raise self.error(f"the attribute {quote(title)} changes over time; export one time slice")
            self.values[title] = value

    def _end_link(self, element: dict[str, str]) -> None:
        """Give the link its attributes. If times are asked for, each of its spells is an event."""
        starts = self.starts if self.source.options.time is not None else self.starts[:1]
        events = [{**self.values, START: start} for start in dict.fromkeys(starts)] or [self.values]
        for number, values in enumerate(events):
            if number:
                self._add_link(element)
            for title, value in values.items():
                self.graph.set_link_attribute(title, value)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "edge":
            self._start_link(attributes)
        elif tag == "node":
            self.open_nodes.append(self.graph.add_node(attributes.get("id", "")))
            if "label" in attributes:
                self.graph.set_attribute(self.open_nodes[-1], "label", attributes["label"])
        elif tag == "attvalue" and self.open_tags[-1] == "attvalues":
            self._set_value(self.open_tags[-2], attributes)
        elif tag in ("spell", "slice") and self.link:
            self.starts += _start_times(attributes)
        elif tag == "graph":
            self.is_directed = IS_DIRECTED.get(attributes.get("defaultedgetype", ""), False)
        elif tag == "attributes":
            self.declared_class = attributes.get("class", "")
        elif tag == "attribute":
            self.last_title = attributes.get("title", "")
            self.titles[self.declared_class, attributes.get("id", "")] = self.last_title

    def text(self, text: str) -> None:
        if self.open_tags[-1] == "default":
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
