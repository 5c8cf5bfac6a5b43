"""Scans of the pairs that have a common neighbour."""

import torch
from torch import Tensor

from tplink import ops
from tplink.pairs import Pairs
from tplink.scans.base import Formula, FormulaScan, OfDegrees, Scan
from tplink.topology import Topology
from tplink_kernels.arrays import Divisor, Entries, Wanted


class WeightScan(Scan):
    """For a sum of weights ≥ 0 over the common neighbours."""

    def __init__(self, graph: Topology, weights: Tensor) -> None:
        self.graph, self.steps, self.weights = graph, graph.wedges, weights

    def ceilings(self) -> Tensor:
        return self.graph.sum_over_neighbours(self.weights)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        return ops.two_step_rows(self.graph, rows, self.weights, None, wanted, workspace)


class RatioScan(Scan):
    """For n / (denominator(kx, ky) - discount * n), n being the number of common neighbours."""

    def __init__(self, graph: Topology, denominator: OfDegrees, discount: float) -> None:
        self.graph, self.steps, self.ones = graph, graph.wedges, torch.ones_like(graph.degree)
        distinct, group = graph.degree_groups
        self.divisor = Divisor(group, denominator(distinct[:, None], distinct[None, :]), discount)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        return ops.two_step_rows(self.graph, rows, self.ones, self.divisor, wanted, workspace)


class NearbyScan(FormulaScan):
    """For any formula that is 0 without a common neighbour."""

    def __init__(self, graph: Topology, formula: Formula, exact: bool = True) -> None:
        counts = WeightScan(graph, torch.ones_like(graph.degree))
        super().__init__(counts, lambda pairs, common: formula(pairs.with_common(common)), exact)


class CommunityScan(NearbyScan):
    """Bounds for n times the links among the n common neighbours, each of which closes a triangle at x."""

    def __init__(self, graph: Topology) -> None:
        super().__init__(graph, self._bound, exact=False)
        self.triangles = ops.triangles(graph)
        self.steps = graph.wedges * (self.triangles > 0)

    def _bound(self, pairs: Pairs) -> Tensor:
        n = pairs.common
        return n * (n * (n - 1) / 2).minimum(self.triangles.index_select(0, pairs.y))

    def ceilings(self) -> Tensor:
        return self.graph.degree * self.triangles
