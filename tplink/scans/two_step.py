"""Scans of the pairs that have a common neighbour."""

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.pairs import Pairs
from tplink.core.path_weights import OfDegrees
from tplink.core.topology import Topology
from tplink.scans.base import Formula, FormulaScan, Scan, rescaling_by_degrees
from tplink_kernels.arrays import Entries, Wanted


class WeightScan(Scan):
    """A scan of the sums of `weights` [n] ≥ 0 over the common neighbours."""

    def __init__(self, graph: Topology, weights: Tensor) -> None:
        self.graph = graph
        self.steps = graph.wedges
        self.weights = weights

    def ceilings(self) -> Tensor:
        return self.graph.sum_over_neighbours(self.weights)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        return ops.two_step_rows(self.graph, rows, self.weights, None, wanted, workspace)


class RescaledScan(Scan):
    """A scan of s / (divisor(kx, ky) - discount · s) - shift(kx, ky).

    s is the sum of `weights` [n] ≥ 0 over the common neighbours. With a `slack` of 0 the values are the
    scores, and otherwise they are bounds.
    """

    def __init__(
        self,
        graph: Topology,
        weights: Tensor,
        divisor: OfDegrees,
        discount: float = 0.0,
        shift: OfDegrees | None = None,
        slack: float | None = 0,
    ) -> None:
        self.graph = graph
        self.steps = graph.wedges
        self.weights = weights
        self.exact = slack == 0
        self.slack = slack
        self.rescaling = rescaling_by_degrees(graph, divisor, discount, shift)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        return ops.two_step_rows(self.graph, rows, self.weights, self.rescaling, wanted, workspace)


class NearbyScan(FormulaScan):
    """A scan for any formula that gives 0 to a pair without a common neighbour."""

    def __init__(
        self, graph: Topology, formula: Formula, exact: bool = True, least: OfDegrees | None = None
    ) -> None:
        counts = WeightScan(graph, torch.ones_like(graph.degree))
        super().__init__(counts, lambda pairs, common: formula(pairs.with_common(common)), exact, least)


class CommunityScan(NearbyScan):
    """A scan that bounds n times the number of links among the n common neighbours.

    Each of those links closes a triangle at both ends of the pair, so an end's triangles limit their number.
    """

    def __init__(self, graph: Topology) -> None:
        def fewest_common(threshold: Tensor, kx: Tensor) -> Tensor:
            """Return the n below which a score, at most n³ / 2, cannot reach the threshold."""
            return (2 * threshold).clamp(min=2) ** (1 / 3)

        super().__init__(graph, self._bound, exact=False, least=fewest_common)
        self.triangles = ops.triangles(graph)
        self.steps = graph.wedges * (self.triangles > 0)

    def _bound(self, pairs: Pairs) -> Tensor:
        """Bound the score by the most links that the common neighbours could have among them."""
        n = pairs.common
        return n * (n * (n - 1) / 2).minimum(self.triangles.index_select(0, pairs.y))

    def ceilings(self) -> Tensor:
        return self.graph.degree * self.triangles
