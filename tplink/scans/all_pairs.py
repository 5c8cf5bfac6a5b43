"""Scans for scores that need no short path."""

import torch
from torch import Tensor

from tplink import ops
from tplink.pairs import Pairs
from tplink.scans.base import Formula, OfDegrees, Scan
from tplink.topology import Topology
from tplink_kernels.arrays import Entries, Wanted
from tplink_kernels.ragged import degrees, unroll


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
