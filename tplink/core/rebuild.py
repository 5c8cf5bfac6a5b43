"""Functions that make a new topology from an old one.

Ids follow the degrees, so any change of links numbers all nodes anew. Every change goes through this module,
which carries the attributes of the links and nodes along.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.core.csr import inverse
from tplink.core.events import sum_by_link
from tplink.core.link_rows import Links
from tplink.core.topology import TIME, WEIGHT, Topology, per_graph
from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import offsets

REBUILD_BYTES_PER_LINK = 220  # the peak while `rebuild` runs
REBUILD_BYTES_PER_EVENT = 120
REBUILD_BYTES_PER_FEATURE = 24


class MoreNodes(NamedTuple):
    """Nodes to add, given by where the old nodes fall among the new sorted names."""

    new_rank: Tensor  # the new name rank of each old node, ascending
    num_nodes: int
    num_sources: int | None


def rebuild_bytes(graph: Topology, more_rows: int = 0) -> int:
    """Estimate the peak memory of a rebuild that adds some rows."""
    events = 0 if graph.events is None else len(graph.events.link) + more_rows
    feature_values = 0 if graph.node_features is None else graph.node_features.size  # those stored, if sparse
    return (
        REBUILD_BYTES_PER_LINK * (graph.num_links + more_rows)
        + REBUILD_BYTES_PER_EVENT * events
        + REBUILD_BYTES_PER_FEATURE * feature_values
    )


def spread_features(graph: Topology, nodes: MoreNodes) -> Any:
    """Move the old nodes' features to their new name ranks, and give each new node a row of zeros."""
    from scipy.sparse import csr_array

    old_rows = graph.node_features.shape[0]
    new_rows = nodes.num_nodes // 2 if graph.directed else nodes.num_nodes
    if new_rows == old_rows:
        return graph.node_features
    cells = nodes.new_rank[:old_rows].cpu().numpy(), np.arange(old_rows)
    return csr_array((np.ones(old_rows), cells), shape=(new_rows, old_rows)) @ graph.node_features


def _merge_attributes(rebuilt: Topology, old: Links, new: Links) -> None:
    """Give a topology the attributes and events of the old and the new links that it was built from."""
    link = rebuilt.link_numbers(torch.cat([old.a, new.a]), torch.cat([old.b, new.b]))
    if old.events is not None and new.events is not None:
        events = old.events.joined(new.events._replace(link=new.events.link + len(old.a)))
        rebuilt.events = events._replace(link=link[events.link])
    rows = torch.arange(len(link), device=link.device)
    first_row = rows.new_full((rebuilt.num_links,), len(link)).scatter_reduce_(0, link, rows, "amin")
    for name, old_values in old.attributes.items():
        if name == TIME and TIME not in new.attributes:  # the new times may fall anywhere among the old ones
            assert rebuilt.events is not None
            first_times = rebuilt.events.first_times(rebuilt.num_links)
            rebuilt.link_attributes[TIME] = torch.searchsorted(rebuilt.events.time.unique(), first_times)
            continue
        values = torch.cat([old_values, new.attributes[name]])
        is_summed = name == WEIGHT
        merged = sum_by_link(link, values, rebuilt.num_links) if is_summed else values[first_row]
        rebuilt.link_attributes[name] = merged


def rebuild(
    graph: Topology,
    *,
    kept: Tensor | None = None,
    more_nodes: MoreNodes | None = None,
    more_links: Links | None = None,
) -> Topology:
    """Return the graph with only the `kept` ones of its named links (a mask), and with more nodes and links.

    The ends of `more_links` are name ranks among all nodes, old and new. A link that is added again gains the
    new weight and events, and keeps its other attributes. The features of a new node are 0.
    """
    links = Links(*graph.named_links, graph.link_attributes, graph.events)
    features = graph.node_features
    num_nodes = graph.num_nodes
    num_sources = graph.num_sources
    if kept is not None:
        attributes = {name: values[kept] for name, values in links.attributes.items()}
        links = Links(links.a[kept], links.b[kept], attributes, links.events and links.events.of_links(kept))
    if more_nodes is not None:  # the order of the ranks stays, and with it that of the links
        links = links._replace(a=more_nodes.new_rank[links.a], b=more_nodes.new_rank[links.b])
        features = None if features is None else spread_features(graph, more_nodes)
        num_nodes = more_nodes.num_nodes
        num_sources = more_nodes.num_sources
    if more_links is None:
        rebuilt = Topology.from_links(links.a, links.b, num_nodes, num_sources, graph.directed)
        rebuilt.link_attributes = dict(links.attributes)
        rebuilt.events = links.events
    else:
        a, b = torch.cat([links.a, more_links.a]), torch.cat([links.b, more_links.b])
        rebuilt = Topology.from_links(a, b, num_nodes, num_sources, graph.directed)
        if links.attributes:
            _merge_attributes(rebuilt, links, more_links)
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


def with_isolated_copies(graph: Topology, ranks: Tensor) -> tuple[Topology, Tensor]:
    """Give the nodes with these name ranks a copy each, which has their features but no link.

    Return the graph, and the new name rank of each old node. A copy has the rank after that of its node.
    """
    is_copied = torch.zeros_like(graph.name_rank).index_fill_(0, graph.node_rank(ranks), 1)
    counts = 1 + is_copied[graph.node_rank(torch.arange(graph.num_nodes, device=graph.device))]
    first_rank = offsets(counts)
    num_sources = None if graph.num_sources is None else int(first_rank[graph.num_sources])
    grown = rebuild(graph, more_nodes=MoreNodes(first_rank[:-1], int(first_rank[-1]), num_sources))
    feature_rows = torch.repeat_interleave(counts[: graph.node_features.shape[0]])
    grown.node_features = graph.node_features[feature_rows.cpu().numpy()]
    return grown, first_rank[:-1]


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
