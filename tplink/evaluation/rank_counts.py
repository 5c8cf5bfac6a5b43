"""Rank counts: how many pairs score above each positive, and how many tie with it.

Every metric is a formula of these counts, so none depends on the order of tied pairs.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from tplink_kernels.ragged import offsets, offsets_in_lists


@dataclass(frozen=True)
class RankCounts:
    """The counts of P positives, each float64 [P], within the list that the positive is ranked in."""

    above: Tensor  # the negatives that score more
    tied: Tensor  # the negatives that score the same
    positives_above: Tensor
    positives_tied: Tensor  # itself included
    negatives: int = 0  # in all; not needed for several lists
    lists: Tensor | None = None  # the number of each positive's list, if there are several

    def auc(self) -> float:
        """Return the chance that a positive beats a negative, plus half the chance of a tie."""
        return 1 - float((self.above + self.tied / 2).mean()) / self.negatives

    def precisions(self) -> Tensor:
        """Return, for each positive, the precision among all pairs that score at least as much."""
        found = self.positives_above + self.positives_tied
        return found / (found + self.above + self.tied)

    def average_precision(self) -> float:
        """Return the mean of the positives' precisions."""
        return float(self.precisions().mean())

    def _rank(self) -> Tensor:
        """Return each positive's rank among the negatives, from 1. A tie takes the middle rank."""
        return 1 + self.above + self.tied / 2

    def mrr(self) -> float:
        """Return the mean reciprocal rank of the positives."""
        return float(self._rank().reciprocal().mean())

    def hits(self, k: int) -> float:
        """Return the fraction of the positives that rank within the best k, by the rules of OGB."""
        return float(
            (self.above + self.tied < k if self.lists is None else self._rank() <= k).double().mean()
        )

    def _span(self) -> tuple[Tensor, Tensor]:
        """Return the number of pairs before each positive's tie, and the number in it."""
        return self.above + self.positives_above, self.tied + self.positives_tied

    def _chance_within(self, top: int) -> Tensor:
        """Return each positive's chance of being among the best `top`, were ties broken at random."""
        before, size = self._span()
        return ((top - before) / size).clamp(0, 1)

    def precision(self, top: int) -> float:
        """Return the expected fraction of positives among the best `top` pairs."""
        top = min(top, len(self.above) + self.negatives)
        return float(self._chance_within(top).sum()) / top

    def lift(self, top: int) -> float:
        """Return the precision over that of a random order."""
        return self.precision(top) * (len(self.above) + self.negatives) / len(self.above)

    def _sum_by_list(self, gains: Tensor) -> Tensor:
        """Sum a value of each positive over its list. Lists come in the order of their numbers."""
        assert self.lists is not None
        lists, order = self.lists.sort(stable=True)
        lengths = lists.unique_consecutive(return_counts=True)[1]
        return torch.segment_reduce(gains[order], "sum", lengths=lengths, unsafe=True)

    def _positives_by_list(self) -> Tensor:
        """Return the number of positives in each list."""
        return self._sum_by_list(torch.ones_like(self.above))

    def _places(self, k: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return the places first + 1 to last that each positive's tie has among the best k, and all places.

        All places are 1, 2, ... as far as any tie reaches, but at most to k.
        """
        before, size = self._span()
        k = min(k, int((before + size).max()))
        first, last = (position.clamp(max=k).long() for position in (before, before + size))
        return first, last, torch.arange(1, k + 1, device=before.device).double()

    def recall_by_list(self, k: int) -> Tensor:
        """Return the fraction of each list's positives that are among its best k."""
        return self._sum_by_list(self._chance_within(k)) / self._positives_by_list()

    def node_precision_by_list(self, k: int) -> Tensor:
        """Return the fraction of each list's first k places that hold a positive."""
        return self._sum_by_list(self._chance_within(k)) / k

    def ndcg_by_list(self, k: int) -> Tensor:
        """Return the normalised discounted gain of each list's best k."""
        first, last, places = self._places(k)
        gained = offsets(1 / (places + 1).log2())
        best_possible = gained[self._positives_by_list().clamp(max=len(places)).long()]
        return self._sum_by_list((gained[last] - gained[first]) / self._span()[1]) / best_possible

    def map_by_list(self, k: int) -> Tensor:
        """Return each list's sum of the precisions at the positives in its best k, over the most possible."""
        first, last, places = self._places(k)
        size = self._span()[1]
        harmonic = offsets(1 / places)
        reciprocals = harmonic[last] - harmonic[first]
        # A positive at place p follows p - first - 1 others of its tie, each a positive with this chance.
        chance = (self.positives_tied - 1) / (size - 1).clamp(min=1)
        from_tie = chance * (last - first - (first + 1) * reciprocals)
        precisions = ((self.positives_above + 1) * reciprocals + from_tie) / size
        return self._sum_by_list(precisions) / self._positives_by_list().clamp(max=k)

    def hit_rate_by_list(self, k: int) -> Tensor:
        """Return the chance that each list has a positive among its best k."""
        assert self.lists is not None
        before, size = self._span()
        # Only a list's best positives matter. They tie, and a miss needs each in turn to fall past place k.
        best = (self.positives_above == 0).nonzero().squeeze(1)
        lists, order = self.lists[best].sort(stable=True)
        best = best[order]
        placed = offsets_in_lists(lists)
        falls_past = (((before + size)[best] - k - placed) / (size[best] - placed)).clamp(0, 1)
        log_of_miss = torch.zeros_like(size).index_copy_(0, best, falls_past.log())
        return 1 - self._sum_by_list(log_of_miss).exp()

    def roc(self) -> tuple[Tensor, Tensor]:
        """Return the corners of the ROC curve, as false and true positive rates."""
        order = self.positives_above.argsort()
        first = (self.positives_above[order] == torch.arange(len(order), device=order.device)).nonzero()[:, 0]
        false, true = (
            torch.stack([before[order[first]], (before + tied)[order[first]]], dim=1).flatten()
            for before, tied in [(self.above, self.tied), (self.positives_above, self.positives_tied)]
        )
        return false / self.negatives, true / len(order)


class Tally:
    """Count a stream of negatives against one list of positives, without keeping the negatives.

    A level is a distinct score of the positives. The bins count the negatives below the first level, at it,
    between it and the second, and so on.
    """

    def __init__(self, positives: Tensor, negatives: Tensor | None = None) -> None:
        self.levels, self.level, self.sizes = positives.unique(return_inverse=True, return_counts=True)
        self.bins = self.sizes.new_zeros(2 * len(self.levels) + 1)
        if negatives is not None:
            self.add(negatives)

    def _bin(self, values: Tensor) -> Tensor:
        """Return each value's bin: 2i + 1 if it equals level i, and 2i if it lies just below that level."""
        position = torch.searchsorted(self.levels, values.contiguous())
        return 2 * position + (
            self.levels.index_select(0, position.clamp(max=len(self.levels) - 1)) == values
        )

    def add(self, negatives: Tensor) -> None:
        """Count negatives with these scores."""
        self.bins += self._bin(negatives).bincount(minlength=len(self.bins))

    def add_copies(self, score: float, count: int) -> None:
        """Count `count` negatives that all have one score."""
        self.bins[self._bin(self.levels.new_full((1,), score))] += count

    def add_zeros_up_to(self, total: int) -> None:
        """Give the score 0 to all of `total` negatives that have not been added."""
        self.add_copies(0, total - self.count)

    @property
    def count(self) -> int:
        """The number of negatives counted so far."""
        return int(self.bins.sum())

    def rank_counts(self) -> RankCounts:
        """Return, for each positive, how many pairs score above it and how many tie with it."""
        above = self.count - self.bins.cumsum(0)[1::2]
        positives_above = len(self.level) - self.sizes.cumsum(0)
        by_level = above, self.bins[1::2], positives_above, self.sizes
        above, tied, positives_above, sizes = (counts[self.level].double() for counts in by_level)
        return RankCounts(above, tied, positives_above, sizes, self.count)

    def auc_spread(self) -> float:
        """Return the standard deviation, over the negatives, of the fraction of positives that beat each."""
        below = offsets(self.sizes).double().repeat_interleave(2) / len(self.level)
        fraction = (below[:-1] + below[1:]) / 2
        weight = self.bins.double() / self.count
        return float((weight * (fraction - (weight * fraction).sum()).square()).sum().sqrt())


def counts_against_shared(positives: Tensor, negatives: Tensor) -> RankCounts:
    """Rank all positives in one list with all negatives."""
    return Tally(positives, negatives).rank_counts()


def counts_against_own(positives: Tensor, negatives: Tensor) -> RankCounts:
    """Rank each positive in a list of its own, with its row of the negatives [P, K]."""
    above, tied = (
        (compare(negatives, positives[:, None])).sum(1).double() for compare in (torch.gt, torch.eq)
    )
    lists = torch.arange(len(above), device=above.device)
    return RankCounts(above, tied, torch.zeros_like(above), torch.ones_like(above), lists=lists)


def counts_in_lists(lists: Tensor, positives: Tensor, other_lists: Tensor, negatives: Tensor) -> RankCounts:
    """Rank positives and negatives in several lists; `lists` and `other_lists` give the list of each."""
    levels, level = torch.cat([positives, negatives]).unique(return_inverse=True)
    keys = torch.cat([lists, other_lists]) * len(levels) + level
    own = keys[: len(lists)]
    counts = []
    for rivals in (keys[len(lists) :].sort().values, own.sort().values):
        first, last, end = (
            torch.searchsorted(rivals, key) for key in (own, own + 1, (lists + 1) * len(levels))
        )
        counts += [(end - last).double(), (last - first).double()]
    return RankCounts(counts[0], counts[1], counts[2], counts[3], lists=lists)
