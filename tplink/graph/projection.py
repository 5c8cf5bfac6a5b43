"""`project`: one side of a bipartite graph as a graph of its own."""

from typing import Any

from tplink.core.csr import inverse, pack, unpack
from tplink.core.topology import WEIGHT, Topology
from tplink.errors import TplinkError, counted, quote
from tplink.graph.graph import Graph, require_graph
from tplink.indices.bipartite import projection
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory, claim

BYTES_PER_LINK = 130  # the peak for each link of the projection


def is_target_side(side: Any) -> bool:
    """Say whether the option `side` names the targets. Refuse a value that names neither side."""
    if not isinstance(side, str) or side not in ("source", "target"):
        raise TplinkError(f"side must be 'source' or 'target', not {quote(side)}")
    return side == "target"


def _claim_projection(graph: Topology, on_targets: bool, memory: Memory) -> int:
    """Refuse a projection that cannot fit, before any of it is built. Return the bytes for its batches."""

    def claim_links(num_links: int, how_sure: str) -> int:
        """Claim the memory for so many links."""
        what = f"a projection with {how_sure} {counted(num_links, 'link')}"
        hint = "similar lists the nearest few of each node without building it"
        return claim(graph.device, memory, BYTES_PER_LINK * num_links, what, lambda: hint)

    # The neighbours of a hub are all linked. That is known at once, while a sample next to it takes long.
    largest_degree = int(graph.degree[graph.side(not on_targets)].max())
    claim_links(largest_degree * (largest_degree - 1) // 2, "at least")
    workspace = claim_links(projection.estimated_patterns(on_targets, graph), "about")
    return min(workspace, projection.workspace_for(on_targets, graph))


def _weighted_topology(found: projection.Projection) -> Topology:
    """Return the topology of a projection, in which each link weighs its number of shared neighbours."""
    topology = found.graph
    a, b = (topology.name_rank.index_select(0, end) for end in (found.a, found.b))
    keys, order = pack(a.minimum(b), a.maximum(b)).sort()
    del a, b  # these arrays set the peak of memory
    topology.named_links = unpack(keys)
    topology.link_attributes[WEIGHT] = found.shared.index_select(0, order).double()
    topology.link_at = inverse(order).index_select(0, found.link_at)
    return topology


@public
def project(graph: Graph, side: str = "target", *, memory: Memory = None) -> Graph:
    """Build the graph of one side, in which two nodes are linked if they share a neighbour.

    Args:
        graph: A bipartite or directed graph. Its own weights and times play no part.
        side: The side whose nodes are kept, "source" or "target". In a directed graph, "source" links the
            nodes that lead to the same node, and "target" those that the same node leads to.
        memory: The most memory that the process may hold, such as "4G". A projection that cannot fit is
            refused before it is built.

    Returns:
        An undirected graph of all nodes of that side, with their features. A link's weight is the number of
        neighbours that its ends share.

    >>> g = Graph([("ann", "tea"), ("ann", "jam"), ("bob", "tea"), ("bob", "jam")], bipartite=True)
    >>> project(g).to_pandas().values.tolist()
    [['jam', 'tea', 2.0]]
    """
    require_graph(graph)
    on_targets = is_target_side(side)
    if not graph.topology.two_sided:
        raise TplinkError(
            "project needs a graph with two sides: a bipartite one (--bipartite, bipartite=True) or a"
            " directed one (--directed, directed=True)"
        )
    workspace = _claim_projection(graph.topology, on_targets, memory)
    topology = _weighted_topology(projection.project(graph.topology, on_targets, workspace))
    features = graph.node_features
    topology.node_features = features[on_targets] if isinstance(features, tuple) else features
    names = graph.names[on_targets]
    return Graph.of_parts((names, names), topology, titles=None)
