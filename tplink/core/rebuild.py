"""Functions that make a new topology from an old one.

Ids follow the degrees, so any change of links numbers all nodes anew. Every change goes through this module,
which carries the attributes of the links and nodes along.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.core.csr import inverse
from tplink.core.events import sum_by_link
from tplink.core.topology import TIME, WEIGHT, Topology, per_graph
from tplink_kernels.arrays import Csr

REBUILD_BYTES_PER_LINK = 220  # the peak while `rebuild` runs


class MoreNodes(NamedTuple):
    """Nodes to add, given by where the old nodes fall among the new sorted names."""

    new_rank: Tensor  # the new name rank of each old node, ascending
    num_nodes: int
    num_sources: int | None


class MoreLinks(NamedTuple):
    """Links to add, given by the new name ranks of their ends. They may repeat, but must not be loops."""

    a: Tensor
    b: Tensor
    attributes: Mapping[str, Tensor]  # a value for each link, for each attribute of the old links


def _spread_features(graph: Topology, nodes: MoreNodes) -> Any:
    """Move the old nodes' features to their new name ranks, and give each new node a row of zeros."""
    from scipy.sparse import csr_array

    old_rows = graph.node_features.shape[0]
    new_rows = nodes.num_nodes // 2 if graph.directed else nodes.num_nodes
    cells = nodes.new_rank[:old_rows].cpu().numpy(), np.arange(old_rows)
    return csr_array((np.ones(old_rows), cells), shape=(new_rows, old_rows)) @ graph.node_features


def rebuild(
    graph: Topology,
    *,
    kept: Tensor | None = None,
    more_nodes: MoreNodes | None = None,
    more_links: MoreLinks | None = None,
) -> Topology:
    """Return the graph with only the `kept` ones of its named links (a mask), and with more nodes and links.

    A link that is added again keeps its first attributes. The features of a new node are 0.
    """
    a, b = graph.named_links
    of_links = dict(graph.link_attributes)
    events = graph.events
    features = graph.node_features
    num_nodes = graph.num_nodes
    num_sources = graph.num_sources
    if kept is not None:
        a, b = a[kept], b[kept]
        of_links = {name: values[kept] for name, values in of_links.items()}
        events = events and events.of_links(kept)
    if more_nodes is not None:  # the order of the ranks stays, and with it that of the links
        a, b = more_nodes.new_rank[a], more_nodes.new_rank[b]
        features = None if features is None else _spread_features(graph, more_nodes)
        num_nodes = more_nodes.num_nodes
        num_sources = more_nodes.num_sources
    if more_links is not None:
        a, b = torch.cat([a, more_links.a]), torch.cat([b, more_links.b])
    rebuilt = Topology.from_links(a, b, num_nodes, num_sources, graph.directed)
    if more_links is not None and of_links:
        rows = torch.arange(len(a), device=a.device)
        first_row = rows.new_full((rebuilt.num_links,), len(a))
        first_row.scatter_reduce_(0, rebuilt.link_numbers(a, b), rows, "amin")
        of_links = {
            name: torch.cat([values, more_links.attributes[name]])[first_row]
            for name, values in of_links.items()
        }
    rebuilt.link_attributes = of_links
    rebuilt.events = events
    rebuilt.node_features = features
    return rebuilt


def before_time(graph: Topology, cut: int) -> Topology:
    """Return the graph as it was just before its first link with a time rank of `cut` or more appeared.

    The later events of the older links are dropped too, and the weights are summed from those that remain.
    """
    is_past = graph.link_attributes[TIME] < cut
    past = rebuild(graph, kept=is_past)
    if graph.events is None or past.events is None or is_past.all():
        return past
    first_times = graph.events.first_times(graph.num_links)
    is_before = past.events.time < first_times[~is_past].min()
    # The ranks can tell times apart that are equal as floats, and every link must keep its first event.
    is_first = past.events.time == first_times[is_past][past.events.link]
    # Whether the table lists each link once each way is judged anew, so that no later row has a say in it.
    past.events = past.events.take(is_before | is_first).without_mirror_rows(past.num_links)
    if WEIGHT in past.link_attributes:
        past.link_attributes[WEIGHT] = sum_by_link(past.events.link, past.events.weight, past.num_links)
    return past


def undirected(graph: Topology) -> Topology:
    """Return the plain graph that a directed one is without its directions. Any other stays as it is."""
    if not graph.directed:
        return graph
    a, b = map(graph.node_rank, graph.named_links)
    return Topology.from_links(a, b, graph.num_nodes // 2, None)


def without_isolated_nodes(graph: Topology) -> Topology:
    """Return the graph of the nodes that have a link. A graph with no links is returned as it is.

    The isolated nodes have the last ids, so every other node keeps its own, and the lists are shared.
    """
    if graph.has_link[-1] or not graph.num_links:
        return graph
    return _linked_part(graph)


@per_graph
def _linked_part(graph: Topology) -> Topology:
    """Build the graph of the nodes that have a link, with their attributes."""
    num_nodes = int(graph.has_link.count_nonzero())
    old_ranks, by_name = graph.name_rank[:num_nodes].sort()
    num_sources = int((~graph.is_target[:num_nodes]).sum()) if graph.two_sided else None
    lists = Csr(graph.csr.starts[: num_nodes + 1], graph.csr.neighbours)
    part = Topology(lists, inverse(by_name), num_sources, graph.directed)
    part.link_attributes = graph.link_attributes
    part.events = graph.events
    if graph.node_features is not None:
        rows = old_ranks[:num_sources] if graph.directed else old_ranks
        part.node_features = graph.node_features[rows.cpu().numpy()]
    return part
