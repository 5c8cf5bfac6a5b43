"""The Graph that users hold: names on the outside, a Topology within."""

import copy
import warnings
from functools import cached_property
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from tplink.columns import node_column, pair_columns
from tplink.devices import resolve_device
from tplink.errors import TplinkError, counted, quote, whole_number
from tplink.memory import Memory, claim
from tplink.names import Names
from tplink.progress import log
from tplink.topology import Topology, symmetric_csr

MOST_NODES = 2**31 - 2
BUILD_BYTES_PER_ROW = 150
BUILD_BYTES_PER_NODE = 80


class Graph:
    """A simple undirected graph. Loops are dropped; repeated and reversed pairs are one link.

    `edges` is a [2, E] tensor, or an array, DataFrame or list with one pair in each row. The nodes are the
    names that occur in it or, with `num_nodes`, 0 to num_nodes - 1. A Graph never changes.

    >>> Graph([("a", "b"), ("b", "a"), ("b", "c")], device="cpu")
    Graph(3 nodes, 2 links, cpu)
    """

    def __init__(
        self,
        edges: Any,
        num_nodes: int | None = None,
        *,
        device: str | torch.device = "auto",
        memory: Memory = None,
    ) -> None:
        place = resolve_device(device)
        x, y = pair_columns(edges, "edges")
        if num_nodes is None and not len(x):
            raise TplinkError("edges is empty; give num_nodes for a graph without links")
        if num_nodes is not None and whole_number("num_nodes", num_nodes) > MOST_NODES:
            raise TplinkError(f"num_nodes is {num_nodes:,}, but a graph holds at most {MOST_NODES:,} nodes")
        needed = BUILD_BYTES_PER_ROW * len(x) + BUILD_BYTES_PER_NODE * int(num_nodes or 0)
        claim(place, memory, needed, "building the graph")
        if num_nodes is None:
            self.names, ends = Names.encode(x, y, place)
        else:
            self.names = Names(pd.RangeIndex(num_nodes), place)
            what = f"edges, with nodes 0 to {num_nodes - 1} by num_nodes"
            ends = torch.stack([self.names.places(x, what), self.names.places(y, what)])
        is_link = ends[0] != ends[1]
        if loops := len(x) - int(is_link.sum()):
            log.warning("dropped %s (a node linked to itself)", counted(loops, "loop"))
            ends = ends[:, is_link]
        self.topology = Topology.from_links(ends[0], ends[1], len(self.names.index))

    @property
    def num_nodes(self) -> int:
        return self.topology.num_nodes

    @property
    def num_edges(self) -> int:
        return len(self.topology.csr.neighbours) // 2

    @property
    def device(self) -> torch.device:
        return self.topology.device

    @property
    def nodes(self) -> pd.Index:
        """The names, sorted."""
        return self.names.index

    @cached_property
    def adjacency(self) -> Tensor:
        """The symmetric 0/1 matrix as a sparse CSR tensor, in the order of `nodes`."""
        x, y = (self.topology.name_rank[end] for end in self.topology.links())
        starts, neighbours = symmetric_csr(x[x < y], y[x < y], self.num_nodes)
        ones = torch.ones(len(neighbours), device=self.device)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(starts, neighbours.long(), ones, (self.num_nodes, self.num_nodes))

    def to(self, device: str | torch.device) -> "Graph":
        place = resolve_device(device)
        if place == self.device:
            return self
        moved = copy.copy(self)
        moved.__dict__.pop("adjacency", None)
        moved.names, moved.topology = Names(self.nodes, place), self.topology.to(place)
        return moved

    def __repr__(self) -> str:
        return f"Graph({counted(self.num_nodes, 'node')}, {counted(self.num_edges, 'link')}, {self.device})"

    def node_ids(self, nodes: Any, what: str) -> Tensor:
        return self.topology.ids[self.names.places(node_column(nodes, what), what)]

    def pair_ids(self, pairs: Any, what: str) -> tuple[Tensor, Tensor]:
        x, y = (
            self.topology.ids.index_select(0, self.names.places(end, what))
            for end in pair_columns(pairs, what)
        )
        return x, y

    def names_of(self, ids: Tensor) -> pd.Index:
        return self.names.at(self.topology.name_rank.index_select(0, ids))


def require_graph(graph: Any) -> None:
    if not isinstance(graph, Graph):
        raise TplinkError(
            f"expected a Graph, not {quote(graph)}; make one with tp.load(path) or tp.Graph(edges)"
        )
