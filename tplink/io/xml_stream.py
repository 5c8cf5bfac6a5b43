"""An XML file as a stream of events, for GraphML and GEXF. No tree is built, and no entity is expanded."""

from typing import Any
from xml.parsers import expat

from tplink.errors import TplinkError, quote
from tplink.io.lines import LONGEST_LINE
from tplink.io.links import Links
from tplink.io.node_link import NodeLinkGraph
from tplink.io.source import Source
from tplink.io.unpacking import reading

DEEPEST = 1000
# What the words for a link's kind say, in GraphML and GEXF.
IS_DIRECTED = {
    "directed": True,
    "true": True,
    "1": True,
    "undirected": False,
    "mutual": False,
    "false": False,
    "0": False,
}


class XmlReader:
    """A format's reader overrides `start`, `text` and `end`. Tags come without their namespace."""

    root = ""  # the tag of the outermost element

    def __init__(self, source: Source) -> None:
        self.source = source
        self.graph = NodeLinkGraph(source)
        self.open_tags: list[str] = []  # the elements around the current one
        self.parser = expat.ParserCreate()

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Take note of an element's start."""

    def text(self, text: str) -> None:
        """Take note of a piece of text within the current element."""

    def end(self, tag: str) -> None:
        """Take note of an element's end."""

    def error(self, problem: str) -> TplinkError:
        return TplinkError(f"{self.source.label}, line {self.parser.CurrentLineNumber}: {problem}")

    def _on_start(self, name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2]
        if not self.open_tags and tag != self.root:
            raise self.error(f"the document is {quote(tag)}, not {self.root}")
        if len(self.open_tags) == DEEPEST:
            raise self.error(f"elements are nested more than {DEEPEST:,} deep, the limit")
        if self.open_tags:
            self.start(tag, attributes)
        self.open_tags.append(tag)

    def _on_end(self, name: str) -> None:
        self.end(self.open_tags.pop())

    def _on_entity(self, *declaration: Any) -> None:
        raise self.error("XML entities are not read; save the file without its DOCTYPE")

    def read(self) -> Links:
        parser = self.parser
        parser.buffer_text = True
        parser.StartElementHandler = self._on_start
        parser.EndElementHandler = self._on_end
        parser.CharacterDataHandler = self.text
        parser.EntityDeclHandler = self._on_entity
        num_bytes = 0
        with reading(self.source.label, (expat.ExpatError, ValueError, LookupError)):
            for chunk in self.source.chunks():
                parser.Parse(chunk if num_bytes else chunk.lstrip(), False)
                num_bytes += len(chunk)
                if num_bytes - parser.CurrentByteIndex > LONGEST_LINE:
                    raise self.error(f"a tag is longer than {LONGEST_LINE:,} bytes, the limit")
                self.graph.claim_memory()
            parser.Parse(b"", True)
        return self.graph.links()
