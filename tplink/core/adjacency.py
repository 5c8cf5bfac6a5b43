"""A graph's adjacency matrix W as one index sees it: with its weights, and its choice of directed paths.

A formula is written once, in the terms of this class. Without weights, `strength` and `squares` are simply
the degree, and the faster kernels of plain graphs do the work.

A directed graph's lists lead from a source to targets, and from a target back to sources. So a walk that
follows links forwards must change to the twin after each step, and `onward` is the matrix that does so.
"""

from functools import cached_property

import torch
from torch import Tensor

from tplink.core.link_weights import link_weights
from tplink.core.topology import Topology, remember
from tplink_kernels.arrays import SparseMatrix

# The two-step paths that count for a directed pair (x, y).
FORWARD = "forward"  # x → z → y
OUT = "out"  # x → z ← y
IN = "in"  # x ← z → y


class Adjacency:
    """The weights of a graph's links, and the tables that follow from them.

    Attributes:
        graph: The topology.
        weights: The weight at each position of the adjacency lists, float64 [2m], or None if all are 1.
        paths: FORWARD, OUT or IN. It matters only in a directed graph.
        is_plain: True if there are neither weights nor directions.
    """

    def __init__(self, graph: Topology, weights: Tensor | None = None, paths: str = FORWARD) -> None:
        self.graph = graph
        self.weights = weights
        self.paths = paths
        self.is_plain = weights is None and not graph.directed

    @cached_property
    def strength(self) -> Tensor:
        """The sum of each node's weights, [n]."""
        return self.graph.degree if self.weights is None else self.graph.sum_by_node(self.weights)

    @cached_property
    def squares(self) -> Tensor:
        """The sum of the squares of each node's weights, [n]."""
        return self.graph.degree if self.weights is None else self.graph.sum_by_node(self.weights.square())

    @cached_property
    def by_squares(self) -> Tensor:
        """The ids from the largest of `squares` down, as int32 [n]."""
        return self.squares.argsort(descending=True, stable=True).int()

    @cached_property
    def heaviest(self) -> Tensor:
        """The largest of each node's weights, [n], or 0 for a node without links."""
        return self.graph.largest_by_node(self.matrix.values)

    @cached_property
    def over_mean(self) -> "Adjacency":
        """W divided by its mean, for the formulas that would otherwise depend on the unit of weight."""
        if self.weights is None:
            return self
        graph = self.graph
        own = self.weights[: 2 * graph.num_links]  # without those of newcomers
        # One segment is added up in a fixed order, whatever the number of threads.
        sums = self.strength[graph.csr.starts[1:] <= len(own)]
        total = torch.segment_reduce(sums, "sum", lengths=graph.csr.starts.new_full((1,), len(sums)))
        return Adjacency(graph, self.weights * (len(own) / total), self.paths)

    @cached_property
    def largest_weight(self) -> float:
        """The largest of all weights."""
        return 1.0 if self.weights is None else float(self.weights.max())

    def times(self, values: Tensor) -> Tensor:
        """Return W · values, for float64 values [n]."""
        at_neighbours = values.index_select(0, self.graph.csr.neighbours)
        return self.graph.sum_by_node(at_neighbours if self.weights is None else at_neighbours * self.weights)

    def weight_of(self, x: Tensor, y: Tensor) -> Tensor:
        """Return W[x, y] for pairs that are links."""
        if self.weights is None:
            return torch.ones_like(x, dtype=torch.float64)
        return self.weights[self.graph.positions_of_links(x, y)]

    @cached_property
    def matrix(self) -> SparseMatrix[Tensor]:
        """W itself, in the form that the weighted kernels take."""
        starts, neighbours = self.graph.csr
        values = torch.ones_like(neighbours, dtype=torch.float64) if self.weights is None else self.weights
        return SparseMatrix(torch.stack([starts[:-1], starts[1:]], dim=1), neighbours, values)

    def _with_columns(self, new_id: Tensor) -> SparseMatrix[Tensor]:
        """Return W with each column c moved to new_id[c]."""
        return self.matrix._replace(columns=new_id.int().index_select(0, self.matrix.columns))

    def _with_rows(self, old_id: Tensor) -> SparseMatrix[Tensor]:
        """Return the matrix whose row r is row old_id[r] of W."""
        return self.matrix._replace(spans=self.matrix.spans.index_select(0, old_id))

    @cached_property
    def onward(self) -> SparseMatrix[Tensor]:
        """W with each neighbour replaced by its twin, from which a walk goes on in the same direction."""
        return self._with_columns(self.graph.twin) if self.graph.directed else self.matrix

    @cached_property
    def onward_transposed(self) -> SparseMatrix[Tensor]:
        """The transpose of `onward`, in which each node has the list of its twin."""
        return self._with_rows(self.graph.twin) if self.graph.directed else self.matrix

    def _on_side(self, targets: bool) -> Tensor:
        """Return for each node its own id if that is on the given side, and otherwise its twin's."""
        graph = self.graph
        ids = torch.arange(graph.num_nodes, device=graph.device)
        return torch.where(graph.is_target == targets, ids, graph.twin)

    @cached_property
    def end_list(self) -> Tensor | None:
        """The list that each node uses as the end of a two-step path, or None if that is its own."""
        if not self.graph.directed or self.paths == FORWARD:
            return None
        return self._on_side(targets=self.paths == IN)

    def at_ends(self, values: Tensor) -> Tensor:
        """Turn values [n] of the lists into those of the list that each node uses as an end."""
        return values if self.end_list is None else values.index_select(0, self.end_list)

    @cached_property
    def end_squares(self) -> Tensor:
        """The `squares` of the list that each node uses as an end."""
        return self.at_ends(self.squares)

    @cached_property
    def to_middles(self) -> SparseMatrix[Tensor]:
        """The first step of a two-step path, from either end to the middle node.

        Both ends reach a middle node under one id: the one whose list leads on to the target.
        """
        if self.end_list is not None:
            return self._with_rows(self.end_list)
        return self._with_columns(self._on_side(targets=False)) if self.graph.directed else self.matrix

    def from_middles(self, to_targets: bool) -> SparseMatrix[Tensor]:
        """Return the second step of a two-step path, from the middle node to a target or to a source."""
        if to_targets:
            return self.onward if self.paths == OUT else self.matrix
        if self.paths == FORWARD:
            return self.onward_transposed
        return self.onward if self.paths == IN else self.matrix

    def sum_over_middles(self, values: Tensor, is_weighted: bool = False) -> Tensor:
        """Sum values [n] over each end's middle nodes, if `is_weighted` times the first step's weight."""
        first = self.to_middles
        terms = values.index_select(0, first.columns)
        return self.at_ends(self.graph.sum_by_node(terms * first.values if is_weighted else terms))

    @cached_property
    def two_step_walks(self) -> Tensor:
        """The number of two-step walks from each node, of the kind that `paths` names."""
        graph = self.graph
        if not graph.directed:
            return graph.wedges
        to_sources, to_targets = (
            self.sum_over_middles(self.from_middles(side).spans.diff().squeeze(1).double())
            for side in (False, True)
        )
        return torch.where(graph.is_target, to_sources, to_targets).long()


def adjacency_of(
    graph: Topology, power: float = 0, halflife: float | None = None, paths: str = FORWARD
) -> Adjacency:
    """Return a graph's adjacency matrix. By default every link weighs 1. A graph keeps its last few."""

    def build() -> Adjacency:
        """Weigh the links."""
        weights = link_weights(graph, power, halflife)
        return Adjacency(graph, None if weights is None else graph.in_list_order(weights), paths)

    return remember(graph, Adjacency, (power, halflife, paths), build)
