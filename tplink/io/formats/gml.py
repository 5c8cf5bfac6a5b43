"""GML: nested lists of keys and values."""

import html
import re
from collections.abc import Iterator

from tplink.errors import TplinkError, quote
from tplink.io.links import Links
from tplink.io.node_link import NodeLinkGraph
from tplink.io.source import Source

START = re.compile(r"(\s*(#.*|(Creator|Version)[ \t].*)\n)*\s*graph\s*\[")
TOKEN = re.compile(r'#.*|"[^"]*"|[\[\]]|[^\s\[\]"]+|"')
ENTITY = re.compile(r"&(?:#(\d{1,6})|#x([0-9a-fA-F]{1,5})|\w{1,32});")
MEMORY_PER_BYTE = 12
DEEPEST = 1000


def _character(entity: re.Match[str]) -> str:
    decimal, hexadecimal = entity.groups()
    if not (decimal or hexadecimal):
        return html.unescape(entity[0])
    code = int(decimal) if decimal else int(hexadecimal, 16)
    return entity[0] if 0xD800 <= code <= 0xDFFF else chr(code)  # html.unescape would drop control characters


def _elements(text: str, label: str) -> Iterator[tuple[str, dict[str, str], int]]:
    """Yield the key, the plain values and the line of each list directly within the graph, such as a node.

    The graph itself comes last.
    """
    graph_values: dict[str, str] = {}
    line = 1
    counted_to = 0  # the offset up to which `line` has counted
    open_keys: list[str] = []
    values: dict[str, str] = {}
    key = None
    for match in TOKEN.finditer(text):
        token = match[0]
        if token.startswith("#") and key is None:
            continue
        if token == "]" and key is None and open_keys:
            if len(open_keys) == 2 and open_keys[0] == "graph":
                yield open_keys[1], values, line
            if open_keys.pop() == "graph" and not open_keys:
                yield "graph", graph_values, line
                return
        elif token == "[" and key is not None and len(open_keys) < DEEPEST:
            open_keys.append(key)
            key = None
            if len(open_keys) == 2:
                values = {}
                line += text.count("\n", counted_to, match.start())
                counted_to = match.start()
        elif token in ("[", "]", '"') or (key is None and token.startswith('"')):
            line = text.count("\n", 0, match.start()) + 1
            raise TplinkError(f"cannot read {label}: line {line} is not GML, at {quote(token)}")
        elif key is None:
            key = token
        else:
            if len(open_keys) == 2:
                values[key] = ENTITY.sub(_character, token[1:-1]) if token.startswith('"') else token
            elif open_keys == ["graph"]:
                graph_values[key] = token.strip('"')
            key = None
    raise TplinkError(f"cannot read {label}: it has no whole `graph [ ... ]`")


def read_gml(source: Source) -> Links:
    graph = NodeLinkGraph(source)
    text = re.sub("\r\n?", "\n", source.read_whole_text(MEMORY_PER_BYTE))
    is_directed = False
    for kind, values, line in _elements(text, source.label):
        if kind == "node":
            node = graph.add_node(values.get("id", ""))
            for key, value in values.items():
                graph.set_attribute(node, key, value)
        elif kind == "edge":
            graph.add_link(values.pop("source", ""), values.pop("target", ""), line)
            for key, value in values.items():
                graph.set_link_attribute(key, value)
        elif kind == "graph":
            is_directed = values.get("directed", "0").lower() in ("1", "true")
    return graph.links(is_directed)
