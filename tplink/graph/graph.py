"""The Graph that users hold: names on the outside, a Topology within."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE
from tplink.core.rebuild import rebuild, rebuild_bytes
from tplink.core.topology import TIME, WEIGHT, Topology
from tplink.errors import TplinkError, counted, quote
from tplink.graph.carried import Carried
from tplink.graph.construction import GraphOptions, graph_parts
from tplink.graph.exports import Exports
from tplink.graph.growth import names_with, new_links, values_of_new_rows
from tplink.graph.inputs import Column, link_table, pair_columns, pair_frame
from tplink.graph.names import Names
from tplink.graph.origin import Origin
from tplink.graph.sides import is_reversed, runs_backwards
from tplink.graph.values import GivenRows
from tplink.runtime.devices import resolve_device
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log


class Graph(Exports):
    """A simple graph, which never changes. Loops are dropped, and the rows of one pair merge into one link.

    Directions, weights, times and node features are used only if they are asked for. A note names any that
    the input has, unless their option is False.

    Args:
        edges: A [2, E] tensor; an array, DataFrame or list with one pair in each row; a sparse matrix;
            or a graph of NetworkX, igraph or PyTorch Geometric.
        num_nodes: Makes the nodes 0 to num_nodes - 1. By default they are the names that occur in `edges`.
        bipartite: Whether each pair is (source, target), with separate names on the two sides. Then
            `num_nodes` and `nodes` are pairs, and `adjacency` has a row for each source and a column for
            each target. By default, titles such as user and item, or a matrix that is not square, make it so.
        labels: Whether a DataFrame's column `label`, if it holds only 0 and 1, says which rows are links.
        directed: Whether (a, b) is another link than (b, a). The links of an undirected NetworkX or igraph
            graph then lead both ways.
        weights: A number for each row; the title of a column or an edge attribute; or True for the values of
            a matrix, or for a title such as weight or edge_weight. A row that weighs 0 is no link. A link's
            rows add up, unless every link is listed once each way with the same weight and time.
        times: A number or date for each row; a title; or True for a title such as time or date. Each row is
            then an event of its link, which allows a split by time and a `halflife`.
        node_features: A DataFrame whose first column names the nodes; a dense or sparse matrix in the order
            of `nodes`; or True for the x of PyTorch Geometric. With integer names, row i of a larger matrix
            is node i. A node that only the features name is isolated. A bipartite graph takes a pair.
        device: Where the graph lives and its scores are computed.
        memory: The most memory that the process may hold while the graph is built, such as "4G".

    >>> Graph([("a", "b"), ("b", "a"), ("b", "c")], device="cpu")
    Graph(3 nodes, 2 links, cpu)
    >>> Graph([(1, 1), (1, 2)], bipartite=True, device="cpu")
    Graph(1 source, 2 targets, 2 links, cpu)
    >>> Graph([("a", "b"), ("b", "a")], directed=True, weights=[2, 5], device="cpu")
    Graph(2 nodes, 2 links, directed, weighted, cpu)
    """

    origin: Origin | None = None  # the file, for a graph that `load` has read

    @public
    def __init__(
        self,
        edges: Any,
        num_nodes: int | tuple[int, int] | None = None,
        *,
        bipartite: bool | None = None,
        labels: bool = True,
        directed: bool | None = None,
        weights: Any = None,
        times: Any = None,
        node_features: Any = None,
        device: str | torch.device = "auto",
        memory: Memory = None,
    ) -> None:
        options = GraphOptions(
            num_nodes=num_nodes,
            bipartite=bipartite,
            labels=labels,
            directed=directed,
            weights=weights,
            times=times,
            node_features=node_features,
            device=resolve_device(device),
            memory=memory,
        )
        parts = graph_parts(edges, options)
        self.names = parts.names  # the same object twice, unless the graph is bipartite
        self.topology = parts.topology
        self.titles = parts.titles
        self.loops = parts.loops  # how many were dropped

    @property
    def weights(self) -> np.ndarray | None:
        """The weight of each link, in the order of `to_pandas`; or None."""
        weights = self.topology.link_attributes.get(WEIGHT)
        return None if weights is None else weights.cpu().numpy().copy()

    @property
    def node_features(self) -> Any:
        """A copy of the features in the order of `nodes`: a NumPy or CSR array, a pair of them, or None."""
        features = self.topology.node_features
        if features is None:
            return None
        num_sources = len(self.names[0].index)
        if self.bipartite:
            return features[:num_sources].copy(), features[num_sources:].copy()
        return features.copy()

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
        sides = [Names(side.index, device) for side in self.names_of_each_side]
        return Graph.of_parts((sides[0], sides[-1]), self.topology.to(device), self.titles, self.origin)

    def with_topology(self, topology: Topology) -> "Graph":
        """Return a graph with the same nodes and other links."""
        return Graph.of_parts(self.names, topology, self.titles)

    @classmethod
    def of_parts(
        cls,
        names: tuple[Names, Names],
        topology: Topology,
        titles: list[str] | None,
        origin: Origin | None = None,
    ) -> "Graph":
        """Assemble a graph from parts that are known to fit each other."""
        graph = cls.__new__(cls)
        graph.names = names
        graph.topology = topology
        graph.titles = titles
        graph.loops = 0
        graph.origin = origin
        return graph

    @public
    def with_edges(
        self, pairs: Any, *, weights: Any = None, times: Any = None, memory: Memory = None
    ) -> "Graph":
        """Return a new graph that has these links too. This graph stays as it is.

        Args:
            pairs: Pairs of names, as in `Graph`. New names become nodes, whose features are 0, and loops are
                dropped. A link that the graph has already gains the new weight and event.
            weights: For a weighted graph, as in `Graph`. By default a column such as weight gives them, and
                without one each row weighs 1.
            times: For a graph with times, as in `Graph`. By default a column such as time gives them, and
                without one the new links count as the latest.
            memory: The most memory that the process may hold, such as "4G".

        Returns:
            The graph with the old and the new links, on the same device.

        >>> Graph([("a", "b")], device="cpu").with_edges([("b", "c"), ("b", "a")])
        Graph(3 nodes, 2 links, cpu)
        """
        table = link_table(pairs, value_titles=[weights, times])
        carried = Carried.of_table(pairs, table.titles)
        weights = values_of_new_rows(self.topology, carried, "weights", weights)
        times = values_of_new_rows(self.topology, carried, "times", times)
        first, second = pair_columns(self.in_own_order(table.pairs), "pairs")
        claim(self.device, memory, rebuild_bytes(self.topology, len(first)), "adding links")
        names, more_nodes = names_with(self.names, self.topology.kind, [first], [second])
        x, y = names[0].positions(first, "pairs"), names[1].positions(second, "pairs")
        rows, _ = GivenRows(names, x, y, table.is_link, weights, times).links(self.directed)
        if rows.weight is None and WEIGHT in self.topology.link_attributes:
            log.warning("the new rows have no weights, so each weighs 1; a column headed weight gives them")
        grown = rebuild(self.topology, more_nodes=more_nodes, more_links=new_links(self.topology, rows))
        grown.prepare_weights()
        return Graph.of_parts(names, grown, self.titles, self.origin)

    def with_nodes_of(self, tables: dict[str, Any]) -> "Graph":
        """Return the graph with any new names in these pairs as isolated nodes. The keys go in messages."""
        columns = [pair_columns(self.in_own_order(pairs), what) for what, pairs in tables.items()]
        names, more_nodes = names_with(
            self.names, self.topology.kind, [first for first, _ in columns], [second for _, second in columns]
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
        facts = self.sizes()
        if self.directed:
            facts.append("directed")
        if WEIGHT in self.topology.link_attributes:
            facts.append("weighted")
        if self.topology.node_features is not None:
            facts.append(counted(self.topology.node_features.shape[1], "node feature"))
        return f"Graph({', '.join(facts)}, {self.device})"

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
        """Turn a table round if its titles name the target first.

        That is (item, user) for a graph whose table was headed (user, item), or (to, from) if it is directed.
        """
        if not (self.topology.two_sided and isinstance(pairs, pd.DataFrame)):
            return pairs
        ends = pair_frame(pairs)
        titles = ends.columns.tolist()
        is_turned = bool(self.titles and is_reversed(titles, self.titles))
        if self.directed and titles != self.titles:
            is_turned |= runs_backwards(titles)
        return ends.iloc[:, ::-1] if is_turned else pairs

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
