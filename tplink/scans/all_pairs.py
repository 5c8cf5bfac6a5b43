"""Scans for scores that need no short path."""

from collections.abc import Callable
from functools import lru_cache, partial

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.pairs import Pairs
from tplink.core.path_weights import OfDegrees
from tplink.core.topology import Topology
from tplink.scans.base import Formula, Scan
from tplink_kernels.arrays import Entries, Wanted
from tplink_kernels.ragged import degrees, unroll

ENTRY_STEPS = 30  # the work of scoring one entry from its degrees, in steps


def _columns_by_part(part: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """Return the targets sorted by part and then by id, and the keys that they were sorted by."""
    columns = target.nonzero().squeeze(1)
    keys, order = (part[columns] * len(part) + columns).sort()
    return columns[order], keys


class FullScan(Scan):
    """A scan for any formula. It scores every pair or, given `part` [n], every pair within one part."""

    def __init__(self, graph: Topology, formula: Formula, part: Tensor | None = None) -> None:
        self.graph = graph
        self.formula = formula
        self.part = torch.zeros_like(graph.name_rank) if part is None else part
        self.steps = self.part.bincount()[self.part] - 1
        self._columns = lru_cache(1)(partial(_columns_by_part, self.part))

    def _spans(self, rows: Tensor, wanted: Wanted[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Return the targets by part and id, and the range of them that each row needs."""
        n = self.graph.num_nodes
        (columns, keys) = self._columns(wanted.target)
        base = self.part[rows] * n
        stops = torch.where(wanted.target[rows] & wanted.once, rows, n)
        return columns, torch.searchsorted(keys, base), torch.searchsorted(keys, base + stops)

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        _, first, last = self._spans(rows, wanted)
        return last - first

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        columns, first, last = self._spans(rows, wanted)
        row, position = unroll(last - first)
        x, y = rows.index_select(0, row), columns.index_select(0, position + first.index_select(0, row))
        return ops.select(self._scored(x, y, wanted, workspace), wanted)

    def _scored(self, x: Tensor, y: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        """Score the pairs, leaving out the known ones and those of a node with itself."""
        is_open = ((x != y) & ~ops.linked(wanted.known, x, y)).nonzero().squeeze(1)
        x, y = x.index_select(0, is_open), y.index_select(0, is_open)
        return Entries(x, y, self.formula(Pairs(self.graph, x, y, workspace)))


def _bisect(first: Tensor, last: Tensor, test: Callable[[Tensor], Tensor]) -> Tensor:
    """Find the first position in each range where `test` fails. It must pass up to there and fail after."""
    for _ in range(int((last - first).max()).bit_length()):
        middle = (first + last) // 2
        passes = test(middle) & (first < last)
        first = torch.where(passes, middle + 1, first)
        last = torch.where(passes, last, middle)
    return first


class DegreeScan(FullScan):
    """A scan for a formula that depends only on the two degrees, and rises with each.

    `strictly` says that different degrees never tie. Ids follow the falling degrees and then the names, so
    the best entries of a row are its first columns that are not known pairs. Given `strength` [n], the
    formula takes that instead of the degree, and the columns are sorted by it.
    """

    def __init__(
        self,
        graph: Topology,
        of_degrees: OfDegrees,
        exact: bool = True,
        strictly: bool = True,
        part: Tensor | None = None,
        strength: Tensor | None = None,
    ) -> None:
        self.strength = graph.degree if strength is None else strength
        super().__init__(graph, lambda pairs: of_degrees(*pairs.at_ends(self.strength)), part)
        self.order = None  # of the columns, where their ids do not give it
        if graph.directed or self.strength is not graph.degree:
            self.order = graph.ids[self.strength[graph.ids].argsort(descending=True, stable=True)]
        self.of_degrees = of_degrees
        self.exact = exact
        self.strictly = strictly and self.strength is graph.degree  # close strengths tie when rounded

    def work(self, rows: Tensor, held: Tensor) -> Tensor:
        return ENTRY_STEPS * held

    def _scored(self, x: Tensor, y: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        """Score all the pairs. Dropping the known ones first would cost more than scoring them."""
        return Entries(x, y, self.of_degrees(*(self.strength.index_select(0, end) for end in (x, y))))

    def ceilings(self) -> Tensor:
        return self.of_degrees(self.strength, self.strength.amax(0, keepdim=True))

    def _spans(self, rows: Tensor, wanted: Wanted[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Cut each row's range down to the columns that can be among its best."""
        if self.order is None:
            columns, first, end = super()._spans(rows, wanted)
        else:
            columns = self.order[wanted.target[self.order]]
            first, end = torch.zeros_like(rows), torch.full_like(rows, len(columns))
        if not len(columns) or not len(rows):
            return columns, first, end
        k = self.strength
        threshold = wanted.threshold[rows]
        threshold_name = wanted.threshold_name[rows]

        def node(position: Tensor) -> Tensor:
            """Return the column at each position, which is clamped to the valid range."""
            return columns[position.clamp(0, len(columns) - 1)]

        def value(position: Tensor) -> Tensor:
            """Return each row's rounded score at a position."""
            return ops.round_scores(self.of_degrees(k[rows], k[node(position)]))

        def beats_threshold(position: Tensor) -> Tensor:
            """Return whether each row's entry at a position could enter its list."""
            may_win_tie = (wanted.name_rank[node(position)] < threshold_name) | (not self.strictly)
            score = value(position)
            return torch.where(may_win_tie, score >= threshold, score > threshold)

        last = end.minimum(first + wanted.keep + 1 + degrees(wanted.known, rows))
        if not self.strictly:  # a tie that spans several degrees is not in the order of the names
            cut = value(last - 1)
            tie_first = _bisect(first, last, lambda position: value(position) > cut)
            tie_end = _bisect(last, end, lambda position: value(position) >= cut)
            last = torch.where(k[node(tie_first)] > k[node(tie_end - 1)], tie_end, last)
        if threshold.max() > -torch.inf:
            last = _bisect(first, last, beats_threshold)
        return columns, first, last


class FactorScan(Scan):
    """A scan that bounds the dot products of the rows of `factors` [n, rank] ≥ 0, in dense blocks."""

    exact = False

    def __init__(self, graph: Topology, factors: Tensor) -> None:
        self.graph = graph
        self.factors = factors
        self.steps = graph.num_nodes * factors.any(1)
        self.scale = 1 + 4 * factors.shape[1] * 2.0**-53  # covers the rounding of a dot product

    def ceilings(self) -> Tensor:
        return self.factors @ self.factors[self.graph.is_target].amax(0)

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        return super().held(rows, wanted) + self.steps[rows] // 16  # a cell is far smaller than an entry

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        columns = wanted.target.nonzero().squeeze(1)
        block = (self.scale * self.factors[rows]) @ self.factors[columns].T
        return ops.select_block(rows, columns, torch.zeros_like(rows), block, wanted, workspace)
