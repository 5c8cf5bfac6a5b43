"""GraphML, in and out. The nodes and links of nested graphs belong to the one graph."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple
from xml.sax.saxutils import escape, quoteattr

import numpy as np
import pandas as pd

from tplink.errors import counted
from tplink.graph.graph import Graph
from tplink.io.graph_rows import GraphRows, graph_rows
from tplink.io.links import Links
from tplink.io.node_link import FEATURE_PREFIX
from tplink.io.source import Source
from tplink.io.xml_stream import IS_DIRECTED, XmlReader

PREDICTED = "predicted"  # the id of the key that marks a predicted link
BATCH_ROWS = 2**16


class _Key(NamedTuple):
    """An attribute, as the file declares it."""

    title: str
    domain: str  # node, edge, all, ...


class _GraphMLReader(XmlReader):
    root = "graphml"

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.keys: dict[str, _Key] = {}  # by id
        self.last_key = _Key("", "")
        self.open_nodes: list[int] = []
        self.are_directed: list[bool | None] = [None]  # and then the default of each open graph
        self.num_graphs = 0
        self.num_predicted = 0
        self.take_value: Callable[[str], None] | None = None  # set while an element's text is wanted
        self.value: list[str] = []

    def _is_content(self) -> bool:
        """Return whether the current element belongs to the first graph, and not to some program's data."""
        return self.num_graphs == 1 and "data" not in self.open_tags

    def _declare(self, attributes: dict[str, str]) -> None:
        key_id = attributes.get("id", "")
        self.keys[key_id] = self.last_key = _Key(
            attributes.get("attr.name", key_id), attributes.get("for", "all")
        )
        if self.last_key.domain == "edge":
            self.graph.link_attributes.declare(self.last_key.title)
        elif self.last_key.domain == "node":
            self.graph.uses_attribute(self.last_key.title)  # so that features keep their declared order
            if self.last_key.title == f"{FEATURE_PREFIX}0":
                self.source.report.offers["node_features"] = "its attributes"

    def _set_default(self, value: str) -> None:
        title, domain = self.last_key
        if domain in ("node", "all"):
            self.graph.defaults[title] = value
        if domain in ("edge", "all"):
            self.graph.link_attributes.defaults[title] = value

    def _count_predicted(self, value: str) -> None:
        self.num_predicted += value == "true"

    def _start_data(self, parent: str, key_id: str) -> None:
        title = self.keys[key_id].title if key_id in self.keys else key_id
        if parent == "node" and self.graph.uses_attribute(title):
            self.take_value = partial(self.graph.set_attribute, self.open_nodes[-1], title)
        elif parent == "edge" and key_id == PREDICTED:
            self.take_value = self._count_predicted
        elif parent == "edge" and self.graph.link_attributes.is_asked:
            self.take_value = partial(self.graph.set_link_attribute, title)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self.open_tags[-1]
        self.take_value = None
        self.value = []
        if tag == "key":
            self._declare(attributes)
        elif tag == "default" and parent == "key":
            self.take_value = self._set_default
        elif tag == "graph":
            self.num_graphs += parent == self.root
            self.are_directed.append(IS_DIRECTED.get(attributes.get("edgedefault", "")))
        elif tag == "NodeLabel" and self.open_nodes:  # as yEd writes a label
            if self.open_nodes[-1] not in self.graph.attributes["label"]:
                self.take_value = partial(self.graph.set_attribute, self.open_nodes[-1], "label")
        elif not self._is_content():
            return
        elif tag == "node":
            self.open_nodes.append(self.graph.add_node(attributes.get("id", "")))
        elif tag == "edge":
            is_directed = IS_DIRECTED.get(attributes.get("directed", ""), self.are_directed[-1])
            line = self.parser.CurrentLineNumber
            self.graph.add_link(attributes.get("source", ""), attributes.get("target", ""), line, is_directed)
        elif tag == "hyperedge":
            raise self.error("a hyperedge joins any number of nodes, but tplink reads only links between two")
        elif tag == "data":
            self._start_data(parent, attributes.get("key", ""))

    def text(self, text: str) -> None:
        if self.take_value:
            self.value.append(text)

    def end(self, tag: str) -> None:
        if self.take_value:
            self.take_value("".join(self.value))
        elif tag == "graph":
            self.are_directed.pop()
        elif tag == "node" and self._is_content():
            self.open_nodes.pop()
        self.take_value = None


def read_graphml(source: Source) -> Links:
    reader = _GraphMLReader(source)
    links = reader.read()
    if reader.num_graphs > 1:
        source.report.doubts.append(f"read the first of its {reader.num_graphs} graphs")
    if reader.num_predicted:
        source.report.doubts.append(
            f"it includes {counted(reader.num_predicted, 'link')} marked as predicted"
        )
    return links


def _key(key_id: str, domain: str, kind: str, default: str | None = None) -> str:
    """Declare an attribute, whose title is its id."""
    start = f'<key id="{key_id}" for="{domain}" attr.name="{key_id}" attr.type="{kind}"'
    return f"{start}/>\n" if default is None else f"{start}><default>{default}</default></key>\n"


def _data(key_id: str, value: Any) -> str:
    text = escape(str(value), {"\r": "&#13;"})  # a parser would turn a bare one into \n
    return f'<data key="{key_id}">{text}</data>'


def _edge(source_id: str, target_id: str, data: str) -> str:
    return f"<edge source={source_id} target={target_id}>{data}</edge>\n"


def _known_edges(rows: GraphRows, ids: list[str]) -> Iterator[str]:
    known = _data(PREDICTED, "false")
    columns: list[Any] = [rows.a, rows.b, *rows.values.values()]
    for start in range(0, len(rows.a), BATCH_ROWS):
        for a, b, *values in zip(*(column[start : start + BATCH_ROWS].tolist() for column in columns)):
            yield _edge(ids[a], ids[b], known + "".join(map(_data, rows.values, values)))


def _predicted_edges(graph: Graph, tables: Iterable[pd.DataFrame], ids: list[str]) -> Iterator[str]:
    seen = set()  # a recommendation may come from both of its ends
    for table in tables:
        ends = (graph.topology.name_rank[end].tolist() for end in graph.pair_ids(table, "predicted"))
        scores = table["score"].tolist() if "score" in table else [None] * len(table)
        for a, b, score in zip(*ends, scores):
            if (pair := (min(a, b), max(a, b))) not in seen:
                seen.add(pair)
                score_data = "" if pd.isna(score) else _data("score", score).replace("inf", "Infinity")
                yield _edge(ids[a], ids[b], _data(PREDICTED, "true") + score_data)


def _feature_data(features: Any, node: int) -> str:
    """Return a node's features that are not 0, which is their default."""
    if features is None:
        return ""
    if isinstance(features, np.ndarray):
        columns = np.flatnonzero(features[node])
        values = features[node, columns]
    else:
        row = slice(*features.indptr[node : node + 2])
        columns, values = features.indices[row], features.data[row]
    return "".join(
        _data(f"{FEATURE_PREFIX}{column}", value) for column, value in zip(columns, values.tolist())
    )


def _document(graph: Graph, predicted: Iterable[pd.DataFrame]) -> Iterator[str]:
    names = [str(name) for side in graph.names_of_each_side for name in side.index.tolist()]
    num_sources = len(graph.names[0].index)
    are_distinct = len(set(names)) == len(names)
    ids = [quoteattr(name if are_distinct else f"n{number}") for number, name in enumerate(names)]
    rows = graph_rows(graph.topology)
    features = graph.topology.node_features

    yield '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    yield _key("name", "node", "string")  # which Cytoscape shows
    yield _key("label", "node", "string")  # which Gephi shows
    if graph.bipartite:
        yield _key("side", "node", "string")
    if features is not None:
        yield from (
            _key(f"{FEATURE_PREFIX}{column}", "node", "double", "0") for column in range(features.shape[1])
        )
    yield _key(PREDICTED, "edge", "boolean")
    yield from (_key(title, "edge", "double") for title in ["score", *rows.values])
    yield f'<graph edgedefault="{"directed" if graph.directed else "undirected"}">\n'
    for number, name in enumerate(names):
        side = _data("side", "source" if number < num_sources else "target") if graph.bipartite else ""
        data = _data("name", name) + _data("label", name) + side + _feature_data(features, number)
        yield f"<node id={ids[number]}>{data}</node>\n"
    if graph.directed:  # each node has a second name rank, as a target
        ids = ids + ids
    yield from _known_edges(rows, ids)
    yield from _predicted_edges(graph, predicted, ids)
    yield "</graph>\n</graphml>\n"


def write_graphml(graph: Graph, predicted: Iterable[pd.DataFrame], stream: IO[bytes]) -> None:
    """Write a graph and tables of predicted links, which are marked and have their scores."""
    stream.writelines(line.encode() for line in _document(graph, predicted))
