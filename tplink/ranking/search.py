"""Filling a board from a scan, in batches of rows.

An exact scan needs one round. A scan of bounds proposes the best few of each row, which are then scored as
given pairs are. A row whose last proposal still beats the floor may hold more, so it goes round again with
room for many more. Rankings therefore show the very numbers that `score` gives.
"""

from itertools import pairwise

import torch
from torch import Tensor

from tplink.indices import Index
from tplink.progress import with_progress
from tplink.ranking.boards import Board, last_of_full_rows
from tplink.scans import Scan
from tplink.scoring import score_ids
from tplink_kernels.arrays import PRUNING_MARGIN, Entries, Wanted
from tplink_kernels.ragged import slices

ENTRY_BYTES = 160  # an entry of a batch, through scoring and selection
GROWTH = 32  # of a row's proposals from round to round
PROGRESS_TICKS = 24
LEAST_STEPS = 2e8  # a batch with less work is not worth a tick
FIRST_ROWS = 8


def _batches(
    scan: Scan, rows: Tensor, wanted: Wanted[Tensor], start_small: bool, workspace: int
) -> list[Tensor]:
    """Rows that fit the workspace together. Small first batches give one shared list its floor early."""
    steps = scan.steps[rows].double()
    most_steps = max(float(steps.sum()) / PROGRESS_TICKS, LEAST_STEPS)
    shares = torch.maximum(steps / most_steps, scan.held(rows, wanted).double() * ENTRY_BYTES / workspace)
    cuts = {0, *(batch.stop for batch in slices(shares, 1))}
    if start_small:
        cuts |= {min(FIRST_ROWS * 4**power, len(rows)) for power in range(5)}
    return [rows[first:last] for first, last in pairwise(sorted(cuts))]


def _round(
    scan: Scan, index: Index | None, board: Board, rows: Tensor, keep: int, mirrored: bool, workspace: int
) -> Tensor:
    """Offer the board up to `keep` pairs of each row, and return the rows that may hold more."""
    one_list = board.sources is None
    last_proposals, unsettled = [Entries.none(rows.device)], 0
    batches = _batches(scan, rows[scan.steps[rows] > 0], board.wanted(keep), one_list, workspace)
    ceilings = scan.ceilings() * (1 + PRUNING_MARGIN) if one_list else board.floor
    for batch in with_progress(batches, "ranking" if keep == board.top else "checking"):
        if one_list and not len(batch := batch[ceilings[batch] >= board.floor[batch]]):
            continue
        found = scan.rows(batch, board.wanted(keep, mirrored), workspace)
        if index and not scan.exact:
            last_proposals.append(last_of_full_rows(found, keep))
            found = found._replace(value=score_ids(board.graph, found.x, found.y, [index], workspace)[:, 0])
            found = found.take(found.value != 0)
        board.add(found)
        if mirrored and not one_list:
            board.add(Entries(found.y, found.x, found.value))
        unsettled += len(found.x)
        if len(found.x) and (one_list or (not scan.exact and unsettled * ENTRY_BYTES > workspace)):
            board.settle()
            unsettled = 0
    if not scan.exact:
        board.settle()
    x, y, bound = Entries.join(last_proposals)
    if mirrored:
        return x[bound >= board.floor.min()]
    floor = board.floor[x]
    return x[(bound > floor) | ((bound == floor) & (board.graph.name_rank[y] < board.floor_name[x]))]


def search(scan: Scan, index: Index | None, board: Board, workspace: int) -> Entries:
    """The best pairs. `index` scores what a scan of bounds proposes; an exact scan needs none."""
    rows, keep = board.rows, board.top
    if scan.one_sided and board.sources is not None:
        # A pair may show only in its target's row, and is known there only by its source's floor.
        _round(scan, index, board, rows, keep, False, workspace)
        keep *= GROWTH
        rows = (board.target | (board.floor < torch.inf)).nonzero().squeeze(1)
    while len(rows):
        rows = _round(scan, index, board, rows, keep, scan.one_sided, workspace)
        keep *= GROWTH
    return board.best
