"""Filling a board from a scan, in batches of rows.

An exact scan needs one round. A scan of bounds proposes the best few of each row, which are then scored as
given pairs are. A row whose last proposal still beats the floor may hold more, so it goes round again with
room for many more. Rankings therefore show the very numbers that `score` gives.
"""

from collections.abc import Iterator
from itertools import pairwise

import torch
from torch import Tensor

from tplink import ops
from tplink.indices import Index
from tplink.pairs import Pairs
from tplink.progress import with_progress
from tplink.ranking.boards import Board, last_of_full_rows
from tplink.scans import Scan
from tplink_kernels.arrays import PRUNING_MARGIN, Entries, beats_floor
from tplink_kernels.ragged import slices

ENTRY_BYTES = 240  # an entry of a batch, through scoring and selection
GROWTH = 32  # of a row's proposals from round to round
SPARE_PROPOSALS = 4
PROGRESS_TICKS = 24
LEAST_STEPS = 2e8  # a batch with less work is not worth a tick
FEW_STEPS = 1e7  # then each batch costs more than its floor saves
FIRST_CUTS = [8, 32, 128, 512, 2048]  # small first batches give one shared list its floor early


def _with_margin(bounds: Tensor) -> Tensor:
    return bounds + bounds.abs() * PRUNING_MARGIN


class Search:
    """`index` scores what a scan of bounds proposes; an exact scan needs none."""

    def __init__(self, scan: Scan, board: Board, workspace: int, index: Index | None = None) -> None:
        self.scan, self.board, self.workspace = scan, board, workspace
        self.rescorer = None if scan.exact else index
        # A loose bound of a list's last pair beats its own score, so only a later one can close the row.
        self.first_keep = board.top + SPARE_PROPOSALS * (not scan.exact and scan.slack is None)
        self.one_list = board.sources is None
        self.ceilings = _with_margin(scan.ceilings()) if self.one_list else None
        self.last_proposals = [Entries.none(board.graph.device)]

    def run(self) -> Entries:
        scan, board, rows, keep = self.scan, self.board, self.board.rows, self.first_keep
        if not (self.one_list or scan.transposed or len(board.best.x)):
            # Rows come in the order of the result, so nothing needs merging yet.
            board.set_best(Entries.join([board.best, *self._round(rows, keep, mirrored=False)]))
            rows, keep = self._unsettled(mirrored=False), keep * GROWTH
        if mirrored := scan.one_sided or scan.transposed:  # a pair may show only in its target's row
            rows = board.target.index_fill(0, board.rows, True) if scan.one_sided else board.target
            rows = rows.nonzero().squeeze(1)
        if scan.transposed and not self.one_list:  # a row feeds many lists
            keep *= GROWTH
        rows = rows if board.share is None else rows[board.share[rows]]
        while len(rows):
            for found in self._round(rows, keep, mirrored):
                board.add(found.take(board.target[found.y]))
                if mirrored:
                    board.add(Entries(found.y, found.x, found.value).take(board.target[found.x]))
            board.settle()
            rows, keep = self._unsettled(mirrored), keep * GROWTH
        return board.best

    def _in_reach(self, rows: Tensor) -> Tensor:
        return rows if self.ceilings is None else rows[self.ceilings[rows] >= self.board.floor[rows]]

    def _batches(self, rows: Tensor, keep: int) -> list[Tensor]:
        rows = rows[self.scan.steps[rows] > 0]
        held = self.scan.held(rows, self.board.wanted(keep)).double()
        steps = self.scan.work(rows, held)
        total = float(steps.sum())
        most_steps = max(total / PROGRESS_TICKS, LEAST_STEPS)
        shares = torch.maximum(steps / most_steps, held * ENTRY_BYTES / self.workspace)
        cuts = {0, *(batch.stop for batch in slices(shares, 1))}
        first_cuts = FIRST_CUTS if total > FEW_STEPS else FIRST_CUTS[1::2]
        cuts.update(cut for cut in first_cuts if self.one_list and cut < len(rows))
        return [rows[first:last] for first, last in pairwise(sorted(cuts))]

    def _round(self, rows: Tensor, keep: int, mirrored: bool) -> Iterator[Entries]:
        """Up to `keep` scored pairs of each row that beat the floors of the moment, batch by batch."""
        board = self.board
        title = "ranking" if keep == self.first_keep else "checking"
        for batch in with_progress(self._batches(self._in_reach(rows), keep), title):
            if not len(batch := self._in_reach(batch)):
                continue
            wanted = board.wanted(keep, mirrored)._replace(raw=not self.scan.exact)
            found = self.scan.rows(batch, wanted, self.workspace)
            yield found if self.rescorer is None else self._scored(found, keep, mirrored, self.rescorer)

    def _scored(self, proposed: Entries, keep: int, mirrored: bool, index: Index) -> Entries:
        """A tight bound mostly rounds to one value at both ends of its slack, and that is then the score."""
        values = ops.round_scores(proposed.value)
        self.last_proposals.append(last_of_full_rows(proposed._replace(value=values), keep))
        unsure = torch.arange(len(values), device=values.device)
        if self.scan.slack is not None:
            unsure = unsure[ops.round_scores(proposed.value * (1 - self.scan.slack)) != values]
        x, y, _ = proposed.take(unsure)
        scores = ops.round_scores(index.ranking_score(Pairs(self.board.graph, x, y, self.workspace)))
        in_order = mirrored or (keep == self.board.top and scores.equal(values[unsure]))
        scored = proposed._replace(value=values.index_copy_(0, unsure, scores))
        return scored if in_order else ops.select(scored, self.board.wanted(self.board.top))

    def _unsettled(self, mirrored: bool) -> Tensor:
        """The rows of the last round that may hold more."""
        board, (x, y, bound) = self.board, Entries.join(self.last_proposals)
        del self.last_proposals[1:]
        if mirrored:
            return x[bound >= board.floor.min()]
        return x[beats_floor(board.wanted(board.top), x, y, bound)]
