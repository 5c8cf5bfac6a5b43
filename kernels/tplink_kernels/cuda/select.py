"""The wanted entries of rows: filter by the floors, then sort what is left."""

import torch
from torch import Tensor

from tplink_kernels.arrays import PRUNING_MARGIN, Entries, Wanted, beats_floor
from tplink_kernels.cuda.elementwise import round_scores
from tplink_kernels.cuda.intersect import linked
from tplink_kernels.ragged import places_in_lists

BUCKETS_PER_KEPT = 4


def column_stops(wanted: Wanted[Tensor], rows: Tensor) -> Tensor:
    return torch.where(wanted.target[rows] & wanted.once, rows, len(wanted.target))


def _contenders(cells: Entries, rows: int, keep: int) -> Entries:
    """Spares most of the sorting. The maxima of a row's buckets are distinct entries, so they give a bar."""
    buckets = BUCKETS_PER_KEPT * keep + 1
    if len(cells.x) < 2 * rows * buckets:
        return cells
    largest = cells.value.new_full((rows, buckets), -torch.inf)
    largest.view(-1).scatter_reduce_(0, cells.x * buckets + cells.y % buckets, cells.value, "amax")
    return cells.take(cells.value >= _bar(largest, keep)[cells.x])


def _bar(block: Tensor, keep: int) -> Tensor:
    least = block.topk(keep, sorted=False).values.amin(1)
    return least - least.abs() * PRUNING_MARGIN


def harvest(wanted: Wanted[Tensor], rows: Tensor, cells: Entries) -> Entries:
    """The wanted ones of `cells`, which come in any order, and whose x are places in `rows`."""
    x, y, value = rows[cells.x], cells.y, round_scores(cells.value)
    cells = cells if wanted.raw else cells._replace(value=value)
    passes = beats_floor(wanted, x, y, value)
    if wanted.mirrored:
        passes |= beats_floor(wanted, y, x, value)
    cells = cells.take(passes & (value != 0) & (x != y) & ~linked(wanted.known, x, y))
    if wanted.keep:
        cells = _contenders(cells, len(rows), wanted.keep)
        cells = cells.take(wanted.name_rank[cells.y].int().argsort())
        cells = cells.take(round_scores(cells.value).argsort(descending=True, stable=True))
    cells = cells.take(cells.x.int().argsort(stable=True))
    if wanted.keep:
        cells = cells.take(places_in_lists(cells.x) < wanted.keep)
    return cells._replace(x=rows[cells.x])


def select(entries: Entries, wanted: Wanted[Tensor]) -> Entries:
    rows, row = torch.unique_consecutive(entries.x, return_inverse=True)
    return harvest(wanted, rows, entries._replace(x=row))


def select_block(
    rows: Tensor, columns: Tensor, first: Tensor, block: Tensor, wanted: Wanted[Tensor]
) -> Entries:
    y = columns[first[:, None] + torch.arange(block.shape[1], device=block.device)]
    known = linked(wanted.known, rows.repeat_interleave(block.shape[1]), y.flatten()).view_as(y)
    is_open = wanted.target[y] & (y != rows[:, None]) & ~known & (block != 0)
    if 0 < wanted.keep < block.shape[1]:
        is_open &= block >= _bar(block.masked_fill(~is_open, -torch.inf), wanted.keep)[:, None]
    row, place = is_open.nonzero().unbind(1)
    return harvest(wanted, rows, Entries(row, y[row, place], block[row, place]))
