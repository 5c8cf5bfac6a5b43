"""A graph as JSON: an object that lists nodes and links, as NetworkX, D3 and Cytoscape.js write it."""

from typing import Any

from tplink.errors import TplinkError, quote
from tplink.io.formats.json_records import (
    OBJECT_ON_EACH_LINE,
    Record,
    as_record,
    as_text,
    document_columns,
    parse_document,
    read_json_lines,
)
from tplink.io.links import Links
from tplink.io.node_link import NodeLinkGraph
from tplink.io.source import Source
from tplink.io.tables.reader import read_links
from tplink.io.tables.titles import END_PAIRS
from tplink.io.tables.typed import typed_table
from tplink.io.unpacking import reading

END_KEYS = {key for pair in END_PAIRS for key in pair}


def _elements(listed: Any, source: Source) -> list[Record]:
    """Return nodes or links as flat objects, from the spellings of D3, Cytoscape.js, graphology and JGF."""
    if isinstance(listed, dict):
        listed = [{"id": key, **(as_record(value) or {})} for key, value in listed.items()]
    if not isinstance(listed, list):
        raise TplinkError(f"{source.label}: nodes and links must be arrays, not {quote(listed)}")
    elements = []
    for element in listed:
        if isinstance(element, list):
            element = dict(zip(("source", "target"), element))
        elif not isinstance(element, dict):
            element = {"id": element}
        for wrapper in ("data", "attributes"):
            if isinstance(element.get(wrapper), dict):
                element = {**element[wrapper], **element}
        elements.append(element)
    return elements


def _ends(link: Record, source: Source) -> list[str]:
    for keys in END_PAIRS:
        if all(key in link for key in keys):
            ends = [link[key] for key in keys]  # D3 puts the nodes themselves there, once it has run
            return [
                as_text(end.get("id", end.get("index")) if isinstance(end, dict) else end) for end in ends
            ]
    raise TplinkError(f"{source.label}: the link {quote(link)} has no source and target")


def _is_directed(element: Record) -> bool | None:
    """Return what a graph or a link says of its direction, in the words of NetworkX, JGF or graphology."""
    if isinstance(element.get("directed"), bool):
        return bool(element["directed"])
    if element.get("undirected") is True:
        return False
    if isinstance(element.get("options"), dict) and element["options"].get("type") in (
        "directed",
        "undirected",
    ):
        return bool(element["options"]["type"] == "directed")
    return None


def _node_link(document: Record, source: Source) -> Links:
    """Links refer to the nodes' ids or names or, as in D3, to their positions from 0."""
    nodes = _elements(document["nodes"], source)
    links = _elements(document.get("links", document.get("edges")), source)
    pairs = [_ends(link, source) for link in links]
    ends = {end for pair in pairs for end in pair}
    candidates = [[as_text(node.get(key)) for node in nodes] for key in ("id", "key", "name", "label")]
    candidates = [ids for ids in candidates if all(ids)]
    positions = [str(position) for position in range(len(nodes))]
    ids = next((ids for ids in [*candidates, positions] if ends <= set(ids)), None)
    if ids is None:  # some end is not among the nodes
        ids = candidates[0] if candidates else positions
    graph = NodeLinkGraph(source)
    for node_id, node in zip(ids, nodes):
        position = graph.add_node(node_id)
        if ids is positions and "id" in node:
            node = {**node, "name": node["id"]}
        for key, value in node.items():
            if graph.uses_attribute(key):
                graph.set_attribute(position, key, as_text(value))
    for (source_id, target_id), link in zip(pairs, links):
        graph.add_link(source_id, target_id, is_directed=_is_directed(link))
        for key, value in link.items():
            if key not in END_KEYS and graph.link_attributes.wants(key):
                graph.set_link_attribute(key, as_text(value))
    return graph.links(_is_directed(document))


def _is_graph(value: Any) -> bool:
    return isinstance(value, dict) and ("links" in value or "edges" in value)


def read_json(source: Source) -> Links:
    """Read any JSON file: a node-link object, or else a table of links."""
    if OBJECT_ON_EACH_LINE.match(source.start):
        return read_json_lines(source)
    document = parse_document(source)
    if isinstance(document, dict) and not _is_graph(document):
        document = next(filter(_is_graph, [document.get("graph"), document.get("elements")]), document)
    is_directed = None
    if _is_graph(document):
        if "nodes" in document and not source.options.needs_table:
            with reading(source.label):
                return _node_link(document, source)
        is_directed = _is_directed(document)
        document = document.get("links", document.get("edges"))
    if is_directed:
        source.report.offers["directed"] = "its links"
    links = read_links(typed_table(document_columns(document, source, 2), source, 2), source)
    return links._replace(is_undirected=True) if is_directed is False else links
