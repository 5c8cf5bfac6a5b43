"""The scan of two-step paths over links with weights or directions, and the choice of a two-step scan."""

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import Adjacency
from tplink.core.path_weights import OfDegrees
from tplink.scans.base import Scan, summing_error
from tplink.scans.two_step import RescaledScan, WeightScan
from tplink_kernels.arrays import Entries, Rescaling, TwoSteps, Wanted

MOST_GROUPS = 1000  # of equal size; a table has a cell for every two groups


def _groups_of(squares: Tensor) -> tuple[Tensor, Tensor, bool]:
    """Put nodes with about the same sum of squares into groups.

    Return the least sum of each group, each node's group (int32), and whether no group has different sums.
    """
    distinct, position = squares.unique(return_inverse=True)
    run = torch.arange(len(distinct), device=distinct.device) // -(-len(distinct) // MOST_GROUPS)
    # No group spans a factor of √2, which keeps a denominator such as Jaccard's above 0.
    magnitude = (2 * distinct.log2()).floor()
    is_first = torch.ones_like(run, dtype=torch.bool)
    is_first[1:] = (run[1:] != run[:-1]) | (magnitude[1:] != magnitude[:-1])
    return distinct[is_first], (is_first.cumsum(0) - 1).int()[position], bool(is_first.all())


class WeightedScan(Scan):
    """A scan of s, or of s / (divisor(qx, qy) - discount · s) for a divisor that rises with both.

    s sums over the two-step paths the product of their links' weights and of the middle node's `weights`.
    A row adds its terms in another order than a single pair does, so its values serve as bounds.
    """

    exact = False

    def __init__(
        self, adjacency: Adjacency, weights: Tensor, divisor: OfDegrees | None = None, discount: float = 0.0
    ) -> None:
        self.graph = graph = adjacency.graph
        self.adjacency = adjacency
        self.steps = adjacency.two_step_walks
        error = summing_error(graph)
        self.weights = weights * (1 + error)
        self.slack = 4 * error  # a discount can double the error of s
        self.rescaling = None
        if divisor:
            least, group, is_exact = _groups_of(adjacency.end_squares)
            qx, qy = torch.meshgrid(least, least, indexing="ij")
            self.rescaling = Rescaling(group, divisor(qx, qy), discount, qx[:0])
            self.slack = self.slack if is_exact else None

    def ceilings(self) -> Tensor:
        if self.rescaling:
            return super().ceilings()
        return self.adjacency.sum_over_middles(self.weights * self.adjacency.heaviest, is_weighted=True)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        graph, adjacency = self.graph, self.adjacency
        to_targets = not (graph.directed and graph.is_target[rows[:1]].any())
        second = adjacency.from_middles(to_targets)
        is_of_twins = graph.directed and second is adjacency.onward_transposed
        heaviest = adjacency.heaviest[graph.twin] if is_of_twins else adjacency.heaviest
        product = TwoSteps(graph.csr, adjacency.to_middles, second, self.weights, heaviest, self.steps)
        return ops.weighted_two_step_rows(graph, product, rows, self.rescaling, wanted, workspace)


def two_step_scan(
    adjacency: Adjacency, weights: Tensor, divisor: OfDegrees | None = None, discount: float = 0.0
) -> Scan:
    """Return the fastest scan of what WeightedScan describes."""
    if not adjacency.is_plain:
        return WeightedScan(adjacency, weights, divisor, discount)
    if divisor:
        return RescaledScan(adjacency.graph, weights, divisor, discount)
    return WeightScan(adjacency.graph, weights)
