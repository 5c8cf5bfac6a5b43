"""The Katz series Σ (εW)^t over t ≥ 1.

No term is negative, so the least entry keeps as many digits as the largest.
"""

import math
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from tplink.errors import TplinkError
from tplink.solvers.factorise import inverse_matrices
from tplink.solvers.inverse import Dense, Iterative, busier_end_first, distinct
from tplink.solvers.pieces import Piece
from tplink_kernels.ragged import links_of

LEAST_ENTRY = 1e-280  # anything less counts as 0
PAIR_ERROR = 5e-7  # the relative error allowed for a given pair
ROW_ERROR = 1e-11  # smaller, because rows are ranked and equal entries should tie
LEAST_MARGIN = 1e-9  # 1 - ελ; with less, rounding would spoil six digits
MOST_STEPS = 100_000  # the most terms that are summed
ENVELOPE_STEPS = 10  # the products that shape the envelope
LEAST_ENVELOPE = 1e-100  # keeps the envelope positive where walks end or their weights underflow
FIRST_CHECK = 6  # the term at which the error is first checked
CHECK_FRACTION = 0.6  # look again after this fraction of the steps that the rate foretells


class Series(Iterative):
    """The series within a piece, summed to `length` terms or, if that is 0, until it converges.

    `row_sums` [n, 1] bounds the sum of each row of the series, for all ids of the graph. A row is summed as a
    column of a block, so each further term is a product with the transpose of W.
    """

    def __init__(self, piece: Piece, epsilon: float, length: int, row_sums: Tensor) -> None:
        self.piece = piece
        self.epsilon = epsilon
        self.length = length
        self.row_sums = row_sums

    def transposed(self) -> "Series":
        return self._backwards if self.piece.directed else self

    @cached_property
    def _backwards(self) -> "Series":
        """The series of the walks against the direction of the links."""
        return Series(self.piece.transposed, self.epsilon, self.length, self.row_sums)

    def dense(self) -> Dense:
        """Return all entries of the series, as a stored inverse."""
        piece = self.piece
        if not self.length:
            return Dense(piece, inverse_matrices(piece, torch.ones_like(piece.strength[:, 0]), self.epsilon))
        first = piece.matrices(0, self.epsilon).view(-1, piece.size)  # its columns are rows of the transpose
        return Dense(piece, self.transposed()._sum(first, (...,), LEAST_ENTRY, ROW_ERROR))

    @cached_property
    def _rate(self) -> float:
        """About the ratio of a late term to the one before it, ε·λmax. Only the speed depends on it."""
        vector = 1 / self._envelope[0]
        growth = (vector * self.piece.transposed.spread(vector)).sum() / vector.square().sum()
        return min(max(self.epsilon * float(growth), LEAST_ENTRY), 1 - LEAST_MARGIN)

    def steps(self) -> float:
        return min(self.length or math.inf, 4 + math.log(ROW_ERROR) / math.log(self._rate))

    def _busier_end_first(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Put first the end to solve for. If directed, the targets are numbered on after all sources."""
        return busier_end_first(x, y + len(self.piece.nodes) if self.piece.directed else y)

    def solves(self, x: Tensor, y: Tensor) -> float:
        """Count the columns that these pairs need."""
        return distinct(self._busier_end_first(x, y)[0])

    def _first_term(self, x: Tensor) -> Tensor:
        """Return the rows x of εW, as the columns of a block."""
        piece = self.piece
        column, position = links_of(piece.lists, x)
        term = piece.strength.new_zeros((len(piece.nodes), len(x)))
        term[piece.lists.neighbours[position].long(), column] = self.epsilon * piece.weights_at(position)
        return term

    @cached_property
    def _envelope(self) -> tuple[Tensor, Tensor]:
        """The vectors 1/g and h that bound the rest of the series.

        g is positive, and h is at least the series times g. So all that follows a term ≤ c·g is at most c·h.
        Any g would do. A few steps from 1, it has nearly the shape of a late term, so the bound is close.
        """
        transposed = self.piece.transposed
        sums = self.row_sums[transposed.nodes]
        start = torch.cat([torch.ones_like(sums), sums], dim=1)
        both = start
        for _ in range(ENVELOPE_STEPS):
            both = transposed.spread(both)
        both = both + LEAST_ENVELOPE * start
        return 1 / both[:, :1], both[:, 1:]

    def _sum(self, term: Tensor, cells: tuple[Any, ...], threshold: Tensor | float, error: float) -> Tensor:
        """Sum the series from its first `term`, a block, and return the given `cells` of the sum.

        Each cell is within the relative `error` of its value or of `threshold`, whichever is larger. Late
        terms fall by nearly one rate, so the rest is taken for a geometric series. That errs by the series
        times (term - rate·last) / (1 - rate), which the envelope bounds.

        In a directed piece, walks may never reach a cell. Once a step reaches no new node, the cells that are
        still 0 are known to stay so.
        """
        total = term[cells].clone()
        reached = term.clone() if self.piece.directed else None  # positive where the earlier terms were
        scale, tails = self._envelope
        rate = 0 if self.length else self._rate
        tails = tails.expand_as(term)[cells] / ((1 - rate) * error)
        check_at = FIRST_CHECK
        for length in range(2, (self.length or MOST_STEPS) + 1):
            last = term
            term = self.piece.transposed.spread(term).mul_(self.epsilon)
            total += term[cells]
            if length == check_at:
                excess = last.mul_(-rate).add_(term).abs_().mul_(scale).T.contiguous().amax(1)
                errors = excess.expand_as(term)[cells] * tails / total.clamp(min=threshold)
                if reached is not None and not ((term > 0) & (reached == 0)).any():
                    errors.masked_fill_(total == 0, 0)
                worst = float(errors.max())  # as a multiple of the error allowed
                if worst <= 1:
                    return total.add_(term[cells], alpha=rate / (1 - rate))
                check_at += math.ceil(min(math.log(worst, 1 / self._rate) * CHECK_FRACTION, length / 2))
            if reached is not None:
                reached += term
        if not self.length:
            raise TplinkError(
                f"katz: the series did not converge in {MOST_STEPS:,} steps; lower epsilon={self.epsilon}"
            )
        return total

    def rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        piece = self.piece
        width = self.piece.width(workspace)
        found = []
        for block, thresholds in zip(x.split(width), threshold.clamp(min=LEAST_ENTRY).split(width)):
            if piece.count > 1:  # other components are never reached
                thresholds = torch.where(
                    piece.local_ids[:, None] // piece.size == block // piece.size, thresholds, torch.inf
                )
            found.append(
                piece.own_rows(block, self._sum(self._first_term(block), (...,), thresholds, ROW_ERROR))
            )
        return torch.cat(found)

    def entries(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        first, second = self._busier_end_first(x, y)
        if not self.piece.directed:
            return self._entries_of_rows(first, second, workspace)
        values = self.row_sums.new_empty(len(x))
        by_source = first < len(self.piece.nodes)
        for series, chosen, start, end in [(self, by_source, x, y), (self.transposed(), ~by_source, y, x)]:
            if chosen.any():
                values[chosen] = series._entries_of_rows(start[chosen], end[chosen], workspace)
        return values

    def _entries_of_rows(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        """Return the entry (x, y) of each pair, from the rows x."""
        values = self.row_sums.new_empty(len(x))
        for block, which, other, column in self.by_column(x, y, workspace):
            values[which] = self._sum(self._first_term(block), (other, column), LEAST_ENTRY, PAIR_ERROR)
        return values
