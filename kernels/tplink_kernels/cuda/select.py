"""The wanted entries of rows: filter by the floors, then sort what is left."""

import torch
from torch import Tensor

from tplink_kernels.arrays import Entries, Wanted
from tplink_kernels.cuda.elementwise import round_scores
from tplink_kernels.cuda.intersect import linked


def column_stops(wanted: Wanted[Tensor], rows: Tensor) -> Tensor:
    return torch.where(wanted.target[rows] & wanted.once, rows, len(wanted.target))


def _beats(wanted: Wanted[Tensor], x: Tensor, y: Tensor, value: Tensor) -> Tensor:
    floor = wanted.floor[x]
    tie_won = (value == floor) & (wanted.name_rank[y] < wanted.floor_name[x])
    return wanted.target[y] & ((value > floor) | tie_won)


def harvest(wanted: Wanted[Tensor], rows: Tensor, cells: Entries) -> Entries:
    """The wanted ones of `cells`, which come in any order, and whose x are places in `rows`."""
    x, y, value = rows[cells.x], cells.y, round_scores(cells.value)
    cells = cells if wanted.raw else cells._replace(value=value)
    passes = _beats(wanted, x, y, value)
    if wanted.mirrored:
        passes |= _beats(wanted, y, x, value)
    cells = cells.take(passes & (value != 0) & (x != y) & ~linked(wanted.known, x, y))
    if wanted.keep:
        cells = cells.take(wanted.name_rank[cells.y].int().argsort())
        cells = cells.take(round_scores(cells.value).argsort(descending=True, stable=True))
    cells = cells.take(cells.x.int().argsort(stable=True))
    if wanted.keep:
        place = torch.arange(len(cells.x), device=rows.device) - torch.searchsorted(cells.x, cells.x)
        cells = cells.take(place < wanted.keep)
    return cells._replace(x=rows[cells.x])


def select(entries: Entries, wanted: Wanted[Tensor]) -> Entries:
    rows, row = torch.unique_consecutive(entries.x, return_inverse=True)
    return harvest(wanted, rows, entries._replace(x=row))
