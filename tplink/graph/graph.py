"""The Graph that users hold: names on the outside, a Topology within."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core.events import Events, sum_by_link
from tplink.core.pair_space import BIPARTITE
from tplink.core.rebuild import REBUILD_BYTES_PER_LINK, MoreLinks, MoreNodes, rebuild
from tplink.core.topology import TIME, WEIGHT, Topology
from tplink.errors import TplinkError, counted, quote
from tplink.graph.build import Encoded, encode_indexed, encode_pairs, node_counts
from tplink.graph.exports import Exports
from tplink.graph.inputs import (
    Column,
    LinkTable,
    link_table,
    pair_columns,
    pair_frame,
    time_ranks,
    time_values,
)
from tplink.graph.interop import as_indexed_links
from tplink.graph.names import Names
from tplink.graph.sides import is_reversed, names_two_kinds, why_two_sided
from tplink.runtime.devices import resolve_device
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log


def _topology(x: Tensor, y: Tensor, names: tuple[Names, Names], directed: bool) -> Topology:
    """Build a topology from positions in the sorted names, in which the targets follow the sources."""
    sources, targets = (len(side.index) for side in names)
    if directed or names[0] is not names[1]:
        return Topology.from_links(x, y, sources + targets, sources, directed)
    return Topology.from_links(x, y, sources, None)


def _encode_table(
    table: LinkTable, num_nodes: Any, bipartite: bool | None, device: torch.device, memory: Memory
) -> Encoded:
    """Encode a table of pairs. If `bipartite` is None, its titles decide, unless num_nodes is one number."""
    may_be_bipartite = bipartite is None and (num_nodes is None or isinstance(num_nodes, tuple | list))
    if may_be_bipartite and table.titles and names_two_kinds(table.titles):
        bipartite = True
        log.warning(
            "this table looks two-sided: its columns are %r and %r, so it was read as bipartite."
            " For one kind of node, pass --no-bipartite (bipartite=False)",
            *table.titles,
        )
    counts = node_counts(num_nodes, bool(bipartite))
    encoded = encode_pairs(table.pairs, counts, bool(bipartite), device, memory)
    if bipartite is None and (
        why := why_two_sided(table.titles, encoded.sources.index, encoded.x, encoded.y)
    ):
        log.warning("this table looks two-sided: %s. If so, pass --bipartite (bipartite=True)", why)
    return encoded


class Graph(Exports):
    """A simple undirected graph, which never changes. Loops are dropped; repeated and reversed pairs merge.

    Args:
        edges: A [2, E] tensor; an array, DataFrame or list with one pair in each row; a sparse matrix;
            or a graph of NetworkX, igraph or PyTorch Geometric.
        num_nodes: Makes the nodes 0 to num_nodes - 1. By default they are the names that occur in `edges`.
        bipartite: Whether each pair is (source, target), with separate names on the two sides. Then
            `num_nodes` and `nodes` are pairs, and `adjacency` has a row for each source and a column for
            each target. By default, titles such as user and item, or a matrix that is not square, make it so.
        labels: Whether a DataFrame's column `label`, if it holds only 0 and 1, says which rows are links.
        times: A number or date for each row, which allows a split by time.
        device: Where the graph lives and its scores are computed.
        memory: The most memory that the process may hold while the graph is built, such as "4G".

    >>> Graph([("a", "b"), ("b", "a"), ("b", "c")], device="cpu")
    Graph(3 nodes, 2 links, cpu)
    >>> Graph([(1, 1), (1, 2)], bipartite=True, device="cpu")
    Graph(1 source, 2 targets, 2 links, cpu)
    """

    @public
    def __init__(
        self,
        edges: Any,
        num_nodes: int | tuple[int, int] | None = None,
        *,
        bipartite: bool | None = None,
        labels: bool = True,
        directed: bool = False,
        weights: Any = None,
        times: Any = None,
        node_features: Any = None,
        device: str | torch.device = "auto",
        memory: Memory = None,
    ) -> None:
        device = resolve_device(device)
        table = link_table(edges, labels)
        if (links := as_indexed_links(edges, bipartite)) is None:
            sources, targets, x, y = _encode_table(table, num_nodes, bipartite, device, memory)
        else:
            links = links.one_sided() if bipartite is False else links
            counts = node_counts(num_nodes, len(links.names) == 2)
            sources, targets, x, y = encode_indexed(links, counts, device, memory)
        self.names = sources, targets  # the same object twice, unless the graph is bipartite
        self.titles = table.titles
        num_rows = len(x)
        is_loop = (x == y) & (sources is targets)
        if directed or sources is not targets:
            y = y + len(sources.index)
        is_kept = ~is_loop
        if table.is_link is not None:
            is_link = torch.tensor(table.is_link, device=device)
            is_loop &= is_link
            is_kept &= is_link
        self.loops = int(is_loop.count_nonzero())  # how many were dropped
        if self.loops:
            log.warning("dropped %s (a node linked to itself)", counted(self.loops, "loop"))
        if not is_kept.all():
            x, y = x[is_kept], y[is_kept]
        self.topology = _topology(x, y, self.names, directed)
        self.topology.node_features = node_features

        link = self.topology.link_numbers(x, y) if weights is not None or times is not None else x
        row_weights = torch.ones(len(x), dtype=torch.float64, device=device)
        if weights is not None:
            row_weights = torch.tensor(np.asarray(weights, float), device=device)[is_kept]
            self.topology.link_attributes[WEIGHT] = sum_by_link(link, row_weights, self.num_edges)

        if times is not None:
            first_ranks = np.full(self.num_edges, num_rows)
            ranks = time_ranks(times, num_rows)[is_kept.cpu().numpy()]
            np.minimum.at(first_ranks, link.cpu().numpy(), ranks)
            self.topology.link_attributes[TIME] = torch.from_numpy(first_ranks).to(device)
            seconds = torch.tensor(time_values(times, num_rows), device=device)[is_kept]
            self.topology.events = Events(link, seconds, row_weights, x > y)

    @property
    def times(self) -> np.ndarray | None:
        """For each link, in the order of `to_pandas`, the rank of its first time among all times; or None."""
        ranks = self.topology.link_attributes.get(TIME)
        return None if ranks is None else ranks.cpu().numpy().copy()

    @property
    def bipartite(self) -> bool:
        """True if the nodes are on two sides, sources and targets, and links run only between the sides."""
        return self.topology.kind == BIPARTITE

    @property
    def directed(self) -> bool:
        """True if each link runs from a source to a target, so that (a, b) and (b, a) are different pairs."""
        return self.topology.directed

    @property
    def num_nodes(self) -> Any:
        """The number of nodes or, if the graph is bipartite, of sources and of targets."""
        return tuple(map(len, self.nodes)) if self.bipartite else len(self.nodes)

    @property
    def num_edges(self) -> int:
        """The number of links, each counted once."""
        return self.topology.num_links

    @property
    def device(self) -> torch.device:
        """The device that holds the graph and computes its scores."""
        return self.topology.device

    @property
    def nodes(self) -> Any:
        """The sorted names as a pandas Index, or a pair of them."""
        return tuple(side.index for side in self.names) if self.bipartite else self.names[0].index

    def to(self, device: str | torch.device) -> "Graph":
        """Move the graph to another device. This graph stays as it is.

        Args:
            device: "cpu", "cuda", "cuda:N", "auto" or a torch device.

        Returns:
            The same graph on that device.
        """
        device = resolve_device(device)
        if device == self.device:
            return self
        names = Names(self.names[0].index, device), Names(self.names[1].index, device)
        return Graph.of_parts(names, self.topology.to(device), self.titles)

    def with_topology(self, topology: Topology) -> "Graph":
        """Return a graph with the same nodes and other links."""
        return Graph.of_parts(self.names, topology, self.titles)

    @classmethod
    def of_parts(
        cls,
        names: tuple[Names, Names],
        topology: Topology,
        titles: list[str] | None,
    ) -> "Graph":
        """Assemble a graph from parts that are known to fit each other."""
        graph = cls.__new__(cls)
        graph.names = names
        graph.topology = topology
        graph.titles = titles
        graph.loops = 0
        return graph

    def names_with(
        self, sources: list[Column], targets: list[Column]
    ) -> tuple[tuple[Names, Names], MoreNodes]:
        """Return the names of both sides with any new ones from these columns, and how the ranks change."""
        if not self.bipartite:
            names, new_rank = self.names[0].extended(sources + targets)
            count = len(names.index)
            if self.directed:
                return (names, names), MoreNodes(torch.cat([new_rank, new_rank + count]), 2 * count, count)
            return (names, names), MoreNodes(new_rank, count, None)
        source_names, source_ranks = self.names[0].extended(sources)
        target_names, target_ranks = self.names[1].extended(targets)
        num_sources = len(source_names.index)
        new_rank = torch.cat([source_ranks, target_ranks + num_sources])
        return (source_names, target_names), MoreNodes(
            new_rank, num_sources + len(target_names.index), num_sources
        )

    def attributes_of_new_links(self, count: int) -> dict[str, Tensor]:
        """Return the attributes of links that are added now: they come after all others in time."""
        times = self.topology.link_attributes.get(TIME)
        if times is None:
            return {}
        next_time = int(times.max()) + 1 if len(times) else 0
        return {TIME: times.new_full((count,), next_time)}

    @public
    def with_edges(self, pairs: Any, *, memory: Memory = None) -> "Graph":
        """Return a new graph that has these links too. This graph stays as it is.

        Args:
            pairs: Pairs of names, as in `Graph`. New names become nodes, and loops are dropped. If the links
                have times, the new ones count as the latest.
            memory: The most memory that the process may hold, such as "4G".

        Returns:
            The graph with the old and the new links, on the same device.

        >>> Graph([("a", "b")], device="cpu").with_edges([("b", "c"), ("b", "a")])
        Graph(3 nodes, 2 links, cpu)
        """
        table = link_table(pairs, labels=True)
        first, second = pair_columns(self.in_own_order(table.pairs), "pairs")
        claim(self.device, memory, REBUILD_BYTES_PER_LINK * (self.num_edges + len(first)), "adding links")
        names, more_nodes = self.names_with([first], [second])
        a = names[0].positions(first, "pairs")
        b = names[1].positions(second, "pairs") + (more_nodes.num_sources or 0)
        if table.is_link is not None:
            is_link = torch.tensor(table.is_link).to(self.device)
            a, b = a[is_link], b[is_link]
        if loops := int((a == b).count_nonzero()):
            log.warning("dropped %s (a node linked to itself)", counted(loops, "loop"))
            a, b = a[a != b], b[a != b]
        more_links = MoreLinks(a, b, self.attributes_of_new_links(len(a)))
        return Graph.of_parts(
            names, rebuild(self.topology, more_nodes=more_nodes, more_links=more_links), self.titles
        )

    def with_nodes_of(self, tables: dict[str, Any]) -> "Graph":
        """Return the graph with any new names in these pairs as isolated nodes. The keys go in messages."""
        columns = [pair_columns(self.in_own_order(pairs), what) for what, pairs in tables.items()]
        names, more_nodes = self.names_with(
            [first for first, _ in columns], [second for _, second in columns]
        )
        if not (added := more_nodes.num_nodes - self.topology.num_nodes):
            return self
        log.warning(
            "%s: took %s that the graph lacks as isolated", " and ".join(tables), counted(added, "node")
        )
        return Graph.of_parts(names, rebuild(self.topology, more_nodes=more_nodes), self.titles)

    def sizes(self) -> list[str]:
        """Return the counts in words, as in ["3 nodes", "2 links"]."""
        nouns = ["source", "target"] if self.bipartite else ["node"]
        return [
            *(counted(len(side.index), noun) for side, noun in zip(self.names, nouns)),
            counted(self.num_edges, "link"),
        ]

    def __repr__(self) -> str:
        return f"Graph({', '.join(self.sizes())}, {self.device})"

    def _ids(self, column: Column, targets: bool, what: str) -> Tensor:
        """Return the ids of a column of names on one side. `what` names the column in messages."""
        if self.bipartite:
            what += ", as targets" if targets else ", as sources"
        return self.topology.side(targets).index_select(0, self.names[targets].positions(column, what))

    @property
    def names_of_each_side(self) -> tuple[Names, ...]:
        """The names of the sources and of the targets or, with one kind of node, just one set of names."""
        return self.names if self.bipartite else self.names[:1]

    def knows(self, name: str) -> bool:
        """Say whether a node on either side has this name."""
        return any(side.find(pd.Index([name])) >= 0 for side in self.names)

    def in_own_order(self, pairs: Any) -> Any:
        """Turn a table headed (item, user) round, if this graph's table was headed (user, item)."""
        if not (self.bipartite and self.titles and isinstance(pairs, pd.DataFrame)):
            return pairs
        ends = pair_frame(pairs)
        return ends.iloc[:, ::-1] if is_reversed(ends.columns.tolist(), self.titles) else pairs

    def pair_ids(self, pairs: Any, what: str) -> tuple[Tensor, Tensor]:
        """Return the topology's ids of both ends of named pairs."""
        x, y = pair_columns(self.in_own_order(pairs), what)
        return self._ids(x, False, what), self._ids(y, True, what)

    def distinct_pair_ids(self, pairs: Any, what: str) -> tuple[Tensor, Tensor]:
        """Return `pair_ids`, but refuse a pair of a node with itself."""
        x, y = self.pair_ids(pairs, what)
        is_loop = (self.topology.twin[x] if self.directed else x) == y
        if is_loop.any():
            name = self.names_of(x[is_loop][:1], False).tolist()[0]
            raise TplinkError(f"{what}: cannot score node {quote(name)} with itself; drop such pairs")
        return x, y

    def names_of(self, ids: Tensor, targets: bool) -> pd.Index:
        """Return the names of the topology's ids, which are all on one side."""
        positions = self.topology.name_rank.index_select(0, ids)
        if targets and self.topology.num_sources:
            positions -= self.topology.num_sources
        return self.names[targets].at(positions)


def require_graph(graph: Any) -> None:
    """Raise an error that says how to make a Graph, unless this is one."""
    if not isinstance(graph, Graph):
        raise TplinkError(
            f"expected a Graph, not {quote(graph)}; make one with tp.load(path) or tp.Graph(edges)"
        )
