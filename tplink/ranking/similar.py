"""`similar`: for each node, the nodes of its own kind that are most like it.

Two nodes of one side of a bipartite graph are two steps apart if they share a neighbour. So the scans of the
two-step indices find them as they stand, and the projection of the graph on that side is never formed.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tplink.core.adjacency import FORWARD
from tplink.core.pair_space import UNIPARTITE
from tplink.core.topology import Topology, per_graph
from tplink.distributed.workers import Workers
from tplink.errors import TplinkError, quote, whole_number
from tplink.graph.graph import Graph, require_graph
from tplink.graph.projection import is_target_side
from tplink.indices import INDICES, Index, resolve_index
from tplink.indices.local import Local
from tplink.ranking.api import lists_of_nodes, one_table
from tplink.ranking.lists import ListOptions
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory
from tplink.scoring.model import Model
from tplink.scoring.requests import OneIndex, is_list, resolve_one

DEFAULT_INDEX = "salton"


@per_graph
def _as_bipartite(directed: Topology) -> Topology:
    """Return a directed graph as the bipartite graph of its sources and targets, which shares its tensors."""
    graph = Topology(directed.csr, directed.name_rank, directed.num_sources)
    graph.link_attributes = directed.link_attributes
    graph.events = directed.events
    return graph


def _two_step_index(index: OneIndex) -> Index:
    """Return the index that the caller means, or refuse one that cannot compare two nodes of one side."""
    if isinstance(index, Model):
        index = index.fit.index
    choices = [name for name, cls in INDICES[UNIPARTITE].items() if issubclass(cls, Local)]
    if isinstance(index, str) and not is_list(index) and index.partition(":")[0].strip().lower() in choices:
        index = resolve_index(index, UNIPARTITE, ranking=True)
    if not isinstance(index, Local):
        raise TplinkError(
            f"similar compares the nodes of one side by their shared neighbours, which {quote(str(index))}"
            f" cannot do. Choose one of: {', '.join(choices)}"
        )
    if index.paths != FORWARD:
        raise TplinkError(
            "similar takes no paths; in a directed graph, side='source' (--side source) compares the links"
            " out of two nodes, and side='target' the links into them"
        )
    return index


def similar_lists(
    graph: Graph, index: OneIndex, nodes: Any, options: ListOptions, workers: Workers
) -> Iterator[pd.DataFrame]:
    """Yield the table of `similar` in parts. `options.by` names the side."""
    require_graph(graph)
    is_target_side(options.by)
    options = options._replace(top=whole_number("top", options.top), within_side=True)
    if index is None:
        index = DEFAULT_INDEX
    if graph.topology.two_sided:
        if graph.directed:
            graph = graph.with_topology(_as_bipartite(graph.topology))
        return lists_of_nodes(graph, _two_step_index(index), nodes, options, workers)
    # With one kind of node, a node's neighbours may well be the ones that are most like it.
    options = options._replace(by="source", keep_links=True)
    return lists_of_nodes(graph, resolve_one(graph, index, ranking=True), nodes, options, workers)


@public
def similar(
    graph: Graph,
    index: OneIndex = DEFAULT_INDEX,
    side: str = "target",
    top: int = 10,
    nodes: Any = None,
    *,
    candidates: Any = None,
    memory: Memory = None,
    distributed: Any = False,
) -> pd.DataFrame:
    """List for each node the most similar nodes of its own side, such as the films most like each film.

    Args:
        graph: The graph. If it has one kind of node and no directions, all nodes are compared, linked or not.
        index: An index of common neighbours: cn, ra, aa, salton (the cosine), jaccard, sorensen, hpi, hdi or
            lhn. With one kind of node and no directions, any index or model.
        side: Whose nodes are compared, "source" or "target". In a directed graph, "source" compares the links
            out of two nodes, and "target" the links into them.
        top: How many similar nodes to list for each node.
        nodes: The names of the nodes that get a list. By default all of that side do.
        candidates: The names of the only nodes that may be listed.
        memory, distributed: As in `predict`.

    Returns:
        The columns source (the node whose list it is), target (a similar node) and score.

    >>> g = Graph([("ann", "tea"), ("ann", "jam"), ("bob", "tea"), ("bob", "ham")], bipartite=True)
    >>> similar(g, "jaccard", nodes=["jam"]).values.tolist()
    [['jam', 'tea', 0.5]]
    """
    options = ListOptions(top, candidates, by=side, memory=memory)
    return one_table(similar_lists(graph, index, nodes, options, Workers.of(distributed)))
