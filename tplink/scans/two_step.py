"""Scans of the pairs that have a common neighbour."""

import torch
from torch import Tensor

from tplink import ops
from tplink.pairs import Pairs
from tplink.scans.base import Formula, OfDegrees, Scan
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
    """For n / (denominator(kx, ky) - discount * n), n being the number of common neighbours.

    A graph has under 2√m distinct degrees, so the denominators fit a table.
    """

    def __init__(self, graph: Topology, denominator: OfDegrees, discount: float) -> None:
        self.graph, self.steps, self.ones = graph, graph.wedges, torch.ones_like(graph.degree)
        distinct, group = graph.degree.unique_consecutive(return_inverse=True)
        self.divisor = Divisor(group.int(), denominator(distinct[:, None], distinct[None, :]), discount)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        return ops.two_step_rows(self.graph, rows, self.ones, self.divisor, wanted, workspace)


class NearbyScan(Scan):
    """For any formula that is 0 without a common neighbour."""

    def __init__(self, graph: Topology, formula: Formula) -> None:
        self.graph, self.steps, self.formula = graph, graph.wedges, formula
        self.ones = torch.ones_like(graph.degree)
        self.no_floor = self.ones * -torch.inf

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        return self.steps[rows].clamp(max=self.graph.num_nodes)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        everything = wanted._replace(floor=self.no_floor, keep=0)
        x, y, common = ops.two_step_rows(self.graph, rows, self.ones, None, everything, workspace)
        return ops.select(Entries(x, y, self.formula(Pairs(self.graph, x, y, workspace, common))), wanted)


class CommunityScan(NearbyScan):
    """Bounds for n times the links among the n common neighbours, each of which closes a triangle at x."""

    exact = False

    def __init__(self, graph: Topology) -> None:
        super().__init__(graph, self._bound)
        common, _, link_at = ops.link_overlaps(graph)
        self.triangles = graph.sum_by_node(common.double().index_select(0, link_at)) / 2
        self.steps = graph.wedges * (self.triangles > 0)

    def _bound(self, pairs: Pairs) -> Tensor:
        n = pairs.common
        return n * (n * (n - 1) / 2).minimum(self.triangles.index_select(0, pairs.y))

    def ceilings(self) -> Tensor:
        return self.graph.degree * self.triangles
