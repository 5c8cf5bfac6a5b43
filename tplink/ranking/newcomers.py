"""The graph in which nodes that the caller's graph lacks get their lists: `recommend(new=)`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core.newcomers import WithNewcomers
from tplink.core.rebuild import rebuild, rebuild_bytes
from tplink.core.topology import Topology
from tplink.errors import TplinkError, quote
from tplink.graph.carried import Carried
from tplink.graph.graph import Graph
from tplink.graph.growth import names_with, new_links, values_of_new_rows
from tplink.graph.inputs import as_column, link_table, node_column, pair_columns
from tplink.graph.names import Names, as_index
from tplink.graph.values import GivenRows
from tplink.ranking.selection import Selection, ids_or_minus_one, report_unknown
from tplink.runtime.memory import Memory, claim


def _neighbours_of(nodes: Any) -> list[tuple[Any, Any]]:
    """Return one new node's neighbours, each with its weight, from a dict of weights or from names alone."""
    if isinstance(nodes, Mapping):
        return list(nodes.items())
    return [(name, 1) for name in as_index(node_column(nodes, "new")).tolist()]


class Newcomers:
    """The caller's new nodes, and their links to nodes that the graph knows."""

    def __init__(self, graph: Graph, new: Any, are_targets: bool) -> None:
        """`new` maps each name to its neighbours, or is a table of (source, target) pairs."""
        self.graph = graph
        self.are_targets = are_targets
        if isinstance(new, Mapping):
            self.names = as_index(as_column(list(new), "new"))
            lists = [_neighbours_of(nodes) for nodes in new.values()]
            owner = np.repeat(np.arange(len(lists)), list(map(len, lists)))
            neighbours = as_column([name for pairs in lists for name, _ in pairs], "new")
            weights: list[Any] | None = [weight for pairs in lists for _, weight in pairs]
            carried = Carried()
            if not any(isinstance(nodes, Mapping) for nodes in new.values()):
                weights = None
            is_link = np.ones(len(owner), bool)
        else:
            table = link_table(new)
            ends = pair_columns(graph.in_own_order(table.pairs), "new")
            owner, names = as_index(ends[are_targets]).factorize()
            self.names = pd.Index(names)
            neighbours = ends[not are_targets]
            carried = Carried.of_table(new, table.titles)
            weights = None
            # A row labelled 0 only names its new node.
            is_link = np.ones(len(owner), bool) if table.is_link is None else table.is_link
        if not len(self.names):
            raise TplinkError("new is empty")
        if (is_known := (graph.names[are_targets].find(self.names) >= 0).cpu().numpy()).any():
            raise TplinkError(
                f"new: {quote(self.names[is_known].tolist()[0])} is a node of the graph already;"
                " to add links to it, use g.with_edges (--with-edges)"
            )
        ids = ids_or_minus_one(graph, neighbours, not are_targets)
        first_rows = np.flatnonzero(is_link)[~as_index(neighbours)[is_link].duplicated()]
        distinct = Selection(
            as_index(neighbours)[first_rows], ids[torch.from_numpy(first_rows).to(ids.device)]
        )
        report_unknown(graph, distinct, not are_targets, "new", "skip")
        # For each row: the number of its new node, the id of its neighbour, and its values.
        self.owner: Tensor = torch.from_numpy(owner).to(graph.device)
        self.neighbour: Tensor = ids
        self.is_link = is_link & (ids >= 0).cpu().numpy()
        self.weights = values_of_new_rows(graph.topology, carried, "weights", weights)
        self.times = values_of_new_rows(graph.topology, carried, "times", None)

    def joined(self, as_newcomers: bool, memory: Memory) -> tuple[Graph, Selection]:
        """Return a graph with the new nodes, and those nodes. They are newcomers, or else ordinary nodes."""
        graph = self.graph
        topology = graph.topology
        column = as_column(self.names, "new")
        sources, targets = ([], [column]) if self.are_targets else ([column], [])
        names, more_nodes = names_with(graph.names, topology.kind, sources, targets)
        first_target = more_nodes.num_sources or 0  # the name rank of the first target
        # A look-up among all names would first build a table of them, so only the added ones are searched.
        is_added = torch.ones(more_nodes.num_nodes, dtype=torch.bool, device=graph.device)
        added = is_added.index_fill_(0, more_nodes.new_rank, False).nonzero().squeeze(1)[: len(self.names)]
        added -= first_target if self.are_targets and graph.bipartite else 0
        positions = added[Names(names[self.are_targets].at(added), graph.device).positions(column, "new")]
        # A row with an unknown neighbour is no link, so any node may stand in for that neighbour.
        stand_in = topology.side(not self.are_targets)[0]
        others = more_nodes.new_rank[topology.name_rank[self.neighbour.where(self.neighbour >= 0, stand_in)]]
        if self.are_targets:
            x, y = others, positions[self.owner]
        else:
            x, y = positions[self.owner], others - first_target
        rows, _ = GivenRows(names, x, y, self.is_link, self.weights, self.times).links(graph.directed)
        links = new_links(topology, rows)
        grown: Topology
        # In a directed graph, a new node would need a twin as well, so there it always joins the graph.
        if as_newcomers and not graph.directed:
            ranks = positions + first_target if self.are_targets else positions
            grown = WithNewcomers(topology, more_nodes, ranks, links)
        else:
            claim(graph.device, memory, rebuild_bytes(topology, len(x)), "adding the new nodes")
            grown = rebuild(topology, more_nodes=more_nodes, more_links=links)
        selection = Selection(self.names, grown.side(self.are_targets)[positions])
        return Graph.of_parts(names, grown, graph.titles), selection
