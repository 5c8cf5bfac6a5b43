"""Ways to find the best pairs of some rows without scoring all pairs. Each index names one."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from tplink import ops
from tplink.pairs import Pairs
from tplink.topology import Topology
from tplink_kernels.arrays import Divisor, Entries, Relay, Wanted
from tplink_kernels.ragged import degrees, unroll

Formula = Callable[[Pairs], Tensor]
OfDegrees = Callable[[Tensor, Tensor], Tensor]


class Scan(ABC):
    """Values for the pairs of a row. Every pair that it leaves out scores 0, or is not wanted."""

    graph: Topology
    steps: Tensor  # [n], the work of each row, and a bound on its entries; 0 for a row that has none
    exact = True  # the values are the scores; otherwise they are upper bounds
    one_sided = False  # a pair's bound holds in at least one of its two rows, not in both

    @abstractmethod
    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries: ...

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        """The most entries of each row that are in memory at once."""
        return self.steps[rows].clamp(max=wanted.keep)

    def ceilings(self) -> Tensor:
        """A cheap bound on the values of each row, [n]."""
        return torch.full_like(self.graph.degree, torch.inf)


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


class FullScan(Scan):
    """For any formula at all: every pair is scored."""

    def __init__(self, graph: Topology, formula: Formula) -> None:
        self.graph, self.formula = graph, formula
        self.steps = torch.full_like(graph.name_rank, graph.num_nodes)

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        return self.steps[rows]

    def _widths(self, rows: Tensor, columns: Tensor, wanted: Wanted[Tensor], workspace: int) -> Tensor:
        """How many of the columns each row needs."""
        return torch.where(wanted.target[rows] & wanted.once, torch.searchsorted(columns, rows), len(columns))

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        columns = wanted.target.nonzero().squeeze(1)
        row, column = unroll(self._widths(rows, columns, wanted, workspace))
        x, y = rows.index_select(0, row), columns.index_select(0, column)
        is_open = ((x != y) & ~ops.linked(wanted.known, x, y)).nonzero().squeeze(1)
        x, y = x.index_select(0, is_open), y.index_select(0, is_open)
        return ops.select(Entries(x, y, self.formula(Pairs(self.graph, x, y, workspace))), wanted)


class DegreeScan(FullScan):
    """For a formula of the degrees alone that rises with each, on missing links.

    Ids fall with degree and then follow the names, so the best of a row are simply its first open columns.
    """

    def __init__(self, graph: Topology, of_degrees: OfDegrees) -> None:
        super().__init__(graph, lambda pairs: of_degrees(pairs.kx, pairs.ky))
        self.of_degrees = of_degrees

    def ceilings(self) -> Tensor:
        return self.of_degrees(self.graph.degree, self.graph.degree[:1])

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        return (wanted.keep + 1 + degrees(wanted.known, rows)).clamp(max=self.graph.num_nodes)

    def _widths(self, rows: Tensor, columns: Tensor, wanted: Wanted[Tensor], workspace: int) -> Tensor:
        high = super()._widths(rows, columns, wanted, workspace).minimum(self.held(rows, wanted))
        floor, floor_name, kx = wanted.floor[rows], wanted.floor_name[rows], self.graph.degree[rows]
        if floor.max() == -torch.inf:
            return high
        low = torch.zeros_like(high)
        for _ in range(int(high.max()).bit_length()):  # bisect for the first column below the floor
            middle = (low + high) // 2
            y = columns[middle.clamp(max=len(columns) - 1)]
            value = self.of_degrees(kx, self.graph.degree[y])
            passes = (value > floor) | ((value == floor) & (wanted.name_rank[y] < floor_name))
            low, high = (
                torch.where(passes, (middle + 1).minimum(high), low),
                torch.where(passes, high, middle),
            )
        return high


class RelayScan(Scan):
    """For F·A, where that is symmetric.

    A row adds its terms in another order than `Pairs.three_step`, so it gives a bound that is a hair above.
    """

    exact = False

    def __init__(self, graph: Topology, relay: Relay[Tensor]) -> None:
        self.graph, self.relay, self.both_halves = graph, relay, False
        self.steps = graph.walks.clamp(max=len(graph.csr.neighbours))
        self.scale = 1 + (4 * graph.max_degree + 16) * 2.0**-53

    def ceilings(self) -> Tensor:
        """An entry is at most Σ f(x, z), and that has a bound that needs no expansion."""
        graph, relay = self.graph, self.relay
        if len(relay.first):
            return self.scale * graph.sum_over_neighbours(
                relay.first * graph.sum_over_neighbours(relay.second)
            )
        # Share each f among its paths; their hub is at least as large as the middle node of each.
        k, paths = graph.degree.long(), torch.arange(len(relay.by_count), device=graph.device).clamp(min=1)
        per_path = (relay.by_count / paths).cummax(0).values
        from_hubs = relay.by_hub_degree.flip(0).cummax(0).values.flip(0)
        sent = per_path[k] * graph.sum_over_neighbours(k * from_hubs[k]) + graph.sum_by_node(relay.on_links)
        return self.scale * sent

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        return ops.three_step_rows(
            self.graph, rows, self.relay, self.scale, self.both_halves, wanted, workspace
        )


class BothWaysScan(RelayScan):
    """For F·A + A·F with F counted and symmetric. A row's first half is cheap, its second dear.

    For a few rows, or where paths seldom share their ends, it pays that cost. Otherwise it uses that a sum
    is at most twice its larger half: twice the first half is a bound in one of the pair's two rows.
    """

    def __init__(self, graph: Topology, relay: Relay[Tensor], sources: Tensor | None) -> None:
        super().__init__(graph, relay)
        if sources is not None and self._whole_rows_are_cheaper(sources):
            self.both_halves, self.steps = True, graph.walks
        else:
            self.one_sided, self.scale = True, 2 * self.scale

    def ceilings(self) -> Tensor:
        """The second half has a term for each neighbour, so it adds little to the row of a small node."""
        graph, relay, twice = self.graph, self.relay, super().ceilings()
        z, hub = graph.links()
        # Paths from z through a hub run through that neighbour or a later one.
        most_paths = graph.csr.starts.index_select(0, z + 1) - torch.arange(len(z), device=graph.device)
        by_hub = relay.by_hub_degree[graph.degree.long()].index_select(0, hub)
        terms = relay.by_count.cummax(0).values.index_select(0, most_paths) * by_hub
        largest = torch.zeros_like(twice).scatter_reduce_(0, z, terms.maximum(relay.on_links), "amax")
        return twice.minimum(twice / 2 + graph.sum_over_neighbours(largest))

    def _whole_rows_are_cheaper(self, sources: Tensor) -> bool:
        """Half rows take two passes over the sources and one over every other node. Factors are measured."""
        halves = 2 * self.steps[sources].double().sum() + 8 * self.graph.wedges.double().sum()
        return bool(2.5 * self.graph.walks[sources].double().sum() <= halves)
