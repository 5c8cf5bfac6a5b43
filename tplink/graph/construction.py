"""The steps from the arguments of `Graph` to its names and its topology."""

from typing import Any, NamedTuple

import torch

from tplink.core.link_rows import LinkRows
from tplink.core.topology import Topology
from tplink.errors import TplinkError, quote
from tplink.graph.build import Encoded, encode_indexed, encode_pairs, node_counts
from tplink.graph.carried import Carried, is_asked
from tplink.graph.inputs import LinkTable, link_table
from tplink.graph.interop import IndexedLinks, from_other_library
from tplink.graph.names import Names
from tplink.graph.node_features import with_node_features
from tplink.graph.sides import names_two_kinds, runs_backwards, why_two_sided
from tplink.graph.values import GivenRows
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log

VALUE_BYTES_PER_ROW = 260  # the peak while rows with weights or times become a topology


class GraphOptions(NamedTuple):
    """How the caller wants an input read, as `Graph` describes it."""

    num_nodes: Any
    bipartite: bool | None
    labels: bool
    directed: bool | None
    weights: Any
    times: Any
    node_features: Any
    device: torch.device
    memory: Memory


class GraphParts(NamedTuple):
    """All that a Graph holds."""

    names: tuple[Names, Names]
    topology: Topology
    titles: list[str] | None
    loops: int


def _encode_table(table: LinkTable, options: GraphOptions) -> Encoded:
    """Encode a table of pairs. If `bipartite` is None, its titles decide, unless num_nodes is one number."""
    bipartite = options.bipartite
    num_nodes = options.num_nodes
    may_be_bipartite = bipartite is None and (num_nodes is None or isinstance(num_nodes, tuple | list))
    if may_be_bipartite and table.titles and names_two_kinds(table.titles):
        bipartite = True
        log.warning(
            "this table looks two-sided: its columns are %r and %r, so it was read as bipartite."
            " For one kind of node, pass --no-bipartite (bipartite=False)",
            *table.titles,
        )
    counts = node_counts(num_nodes, bool(bipartite))
    encoded = encode_pairs(table.pairs, counts, bool(bipartite), options.device, options.memory)
    if bipartite is None and (
        why := why_two_sided(table.titles, encoded.sources.index, encoded.x, encoded.y)
    ):
        log.warning("this table looks two-sided: %s. If so, pass --bipartite (bipartite=True)", why)
    return encoded


def _encode_foreign(links: IndexedLinks, options: GraphOptions) -> Encoded:
    """Encode the links of a matrix or of another library's graph."""
    if options.bipartite is False:
        links = links.one_sided()
    counts = node_counts(options.num_nodes, len(links.names) == 2)
    return encode_indexed(links, counts, options.device, options.memory)


def _features(asked: Any, carried: Carried) -> Any:
    """Return the node features that the caller gave or, for True, those of the input."""
    if asked is not True:
        return asked
    if carried.node_features is None:
        raise TplinkError(
            "node_features=True takes the x of a PyTorch Geometric graph, but this input has none;"
            " pass the features themselves"
        )
    return carried.node_features


def _has_directions(carried: Carried, rows: LinkRows, topology: Topology) -> bool:
    """Say whether an input that was read as undirected has links with directions."""
    if topology.two_sided:
        return False
    if not carried.is_matrix or len(rows.a) >= 2 * topology.num_links:
        return bool(carried.directed)
    # One triangle of a matrix is a usual way to store an undirected graph.
    return 0 < int((rows.a < rows.b).count_nonzero()) < len(rows.a)


def graph_parts(edges: Any, options: GraphOptions) -> GraphParts:
    """Read the caller's input, and build the parts of its graph."""
    if options.directed not in (None, False, True):
        raise TplinkError(f"directed must be True or False, not {quote(options.directed)}")
    directed = bool(options.directed)
    table = link_table(edges, options.labels, value_titles=[options.weights, options.times])
    foreign = from_other_library(edges, options.bipartite, weighted=options.weights is True)
    links, carried = foreign or (None, Carried.of_table(edges, table.titles))
    weights = carried.values("weights", options.weights)
    times = carried.values("times", options.times)
    encoded = _encode_table(table, options) if links is None else _encode_foreign(links, options)
    is_bipartite = encoded.sources is not encoded.targets
    if directed and is_bipartite:
        raise TplinkError(
            "a graph cannot be both bipartite and directed, as the links of a bipartite graph always run from"
            " its sources to its targets. Drop --directed (directed=True) or, if there is only one kind of"
            " node, pass --no-bipartite (bipartite=False)"
        )
    titles = table.titles
    if directed and titles and not table.is_ordered and runs_backwards(titles):
        titles = titles[::-1]
        encoded = encoded._replace(x=encoded.y, y=encoded.x)
        log.warning("links run from the column %r to the column %r", *titles)
    features = None
    if is_asked(options.node_features):
        given = _features(options.node_features, carried)
        encoded, features = with_node_features(encoded, given, options.num_nodes is None, options.memory)

    names = encoded.sources, encoded.targets
    is_doubled = directed and carried.directed is False  # an undirected link leads both ways
    if weights is not None or times is not None or is_doubled:
        num_rows = 2 * len(encoded.x) if is_doubled else len(encoded.x)
        claim(options.device, options.memory, VALUE_BYTES_PER_ROW * num_rows, "building the graph")
    is_reversed = None if links is None else links.is_reversed
    given_rows = GivenRows(names, encoded.x, encoded.y, table.is_link, weights, times, is_reversed)
    rows, loops = given_rows.links(directed)
    num_sources = len(encoded.sources.index)
    if is_doubled:
        rows = rows.both_ways(num_sources)
    if directed or is_bipartite:
        topology = rows.topology(num_sources + len(encoded.targets.index), num_sources, directed)
    else:
        topology = rows.topology(num_sources, None, False)
    topology.node_features = features
    carried.note_unused(options._asdict(), _has_directions(carried, rows, topology))
    return GraphParts(names, topology, titles, loops)
