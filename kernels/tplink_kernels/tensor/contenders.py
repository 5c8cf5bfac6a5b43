"""Dropping most entries of a batch of rows by their raw values, before any is rounded, looked up or sorted.

The obvious way to find the k best entries of a row is to sort it. But the maxima of any disjoint sets of its
entries are distinct entries, so the k-th largest of those maxima is a threshold that the k best all reach.
One pass finds the maximum of each group of slots, and only the groups that reach the threshold are read
again. The same trick on the names cuts a long tie, such as a hub makes, down to its first few.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tplink_kernels.arrays import PRUNING_MARGIN, Entries, Wanted
from tplink_kernels.tensor.table import GROUP

SETS_PER_KEPT = 3  # more sets give a threshold closer to the k-th best entry
LAST_NAME = 2**31 - 1


class Groups(NamedTuple):
    """The cells of some rows, in G groups that each lie within one row."""

    row: Tensor  # int64 [G], ascending
    columns: Tensor  # int32 [G, GROUP]
    values: Tensor  # float64 [G, GROUP]
    absent: float  # the value of a cell that holds no entry; every entry is larger

    def take(self, which: Tensor) -> "Groups":
        """Return the groups at these positions."""
        # Indexing by group alone would start a block of threads for each, which is five times as slow.
        cells = which[:, None], torch.arange(GROUP, device=which.device)
        return Groups(self.row[which], self.columns[cells], self.values[cells], self.absent)


def _lowered(thresholds: Tensor) -> Tensor:
    """Return a bound below which no value can round up to a threshold."""
    return thresholds * (1 - PRUNING_MARGIN * thresholds.sign())


def _kth_largest(row: Tensor, values: Tensor, num_rows: int, k: int, least: float) -> Tensor:
    """Return for each row a bound that at least k of its values reach, or else `least`."""
    num_sets = SETS_PER_KEPT * k + 1
    if num_rows * num_sets > GROUP * len(values):  # the rows are so short that there is little to drop
        return values.new_full((num_rows,), least)
    set_number = (torch.arange(len(row), device=row.device) % num_sets).add_(row, alpha=num_sets)
    maxima = values.new_full((num_rows * num_sets,), least).scatter_reduce_(0, set_number, values, "amax")
    return maxima.view(num_rows, num_sets).topk(k, sorted=False).values.amin(1)


def _in_either_list(wanted: Wanted[Tensor], sources: Tensor, groups: Groups) -> tuple[Groups, Tensor]:
    """Keep the entries that may enter the list of either end. Also return the values of those sure to."""
    lowest = _lowered(wanted.threshold.min()).clamp(min=groups.absent)
    groups = groups.take((groups.values.amax(1) > lowest).nonzero().squeeze(1))
    x, y = sources[groups.row][:, None], groups.columns
    threshold = torch.minimum(
        torch.where(wanted.target[y], wanted.threshold[x], torch.inf),
        torch.where(wanted.target[x], wanted.threshold[y], torch.inf),
    )
    groups.values.masked_fill_(groups.values < _lowered(threshold), groups.absent)
    return groups, groups.values.masked_fill(_lowered(groups.values) <= threshold, groups.absent)


def contenders(wanted: Wanted[Tensor], sources: Tensor, groups: Groups) -> Entries:
    """Return a few more entries than are wanted, row after row. Their x is the number of the row.

    The known pairs of the `sources` [R] must be absent already. The values of `groups` are used up.
    """
    num_rows, absent = len(sources), groups.absent
    if wanted.mirrored:
        groups, eligible = _in_either_list(wanted, sources, groups)
        threshold = groups.values.new_full((num_rows,), absent)
    else:
        if not wanted.target.all():
            groups.values.masked_fill_(~wanted.target[groups.columns], absent)
        eligible, threshold = groups.values, wanted.threshold[sources]

    maxima = eligible.amax(1)
    if wanted.keep:
        kth_best = _kth_largest(groups.row, maxima, num_rows, wanted.keep, absent)
        threshold = threshold.maximum(kth_best)
    lowest = _lowered(threshold).clamp_(min=absent)
    if not wanted.mirrored:
        groups = groups.take((maxima > lowest[groups.row]).nonzero().squeeze(1))
        eligible = groups.values
    survives = groups.values > lowest[groups.row][:, None]

    if wanted.keep:  # an entry loses to k others that are as large and come first by name
        kth_value, names = kth_best[groups.row][:, None], wanted.name_rank.int()[groups.columns]
        first_names = names.masked_fill(eligible < kth_value, LAST_NAME).amin(1)
        kth_name = -_kth_largest(groups.row, -first_names, num_rows, wanted.keep, -LAST_NAME)
        survives &= (groups.values > kth_value) | (names <= kth_name[groups.row][:, None])

    cells = survives.view(-1).nonzero().squeeze(1)
    columns, values = groups.columns.flatten()[cells], groups.values.flatten()[cells]
    return Entries(groups.row[cells // GROUP], columns.long(), values)
