"""Leaving out the rows of a search whose ceilings are below every threshold that they could have to beat."""

from functools import cached_property

from torch import Tensor

from tplink.ranking.row_queue import RowQueue
from tplink.ranking.top_k import TopK
from tplink.scans import Scan
from tplink_kernels.arrays import PRUNING_MARGIN

ROWS_PER_LIST = 8  # With fewer, some list has a threshold so low that ceilings rule nothing out.


def with_margin(bounds: Tensor) -> Tensor:
    """Raise bounds by more than any error in computing them."""
    return bounds + bounds.abs() * PRUNING_MARGIN


class Pruning:
    """The ceilings of one search. They help where many rows serve one list, or the lists of a few nodes."""

    def __init__(self, scan: Scan, top_k: TopK, workspace: int) -> None:
        self.scan = scan
        self.top_k = top_k
        self.workspace = workspace
        self.one_list = top_k.sources is None
        self.has_tried_tighter = False

    @cached_property
    def ceilings(self) -> Tensor:
        """The best ceilings so far, [n]."""
        return with_margin(self.scan.ceilings())

    def _is_hopeful(self, rows: Tensor) -> Tensor:
        """Return a mask of the rows whose ceilings reach a threshold."""
        threshold = self.top_k.threshold
        return self.ceilings[rows] >= (threshold[rows] if self.one_list else threshold.min())

    def _tighten(self, rows: Tensor) -> None:
        """Ask the scan once for tighter ceilings, which it computes only if enough rows are left."""
        if not self.has_tried_tighter:
            self.has_tried_tighter = True
            if (tighter := self.scan.tighter_ceilings(rows, self.workspace)) is not None:
                self.ceilings = with_margin(tighter)

    def hopeful(self, rows: Tensor) -> Tensor:
        """Return those of the rows that a pass must search."""
        if not self.one_list:
            if len(rows) <= ROWS_PER_LIST * len(self.top_k.rows) or self.top_k.threshold.min() <= 0:
                return rows
            self._tighten(rows[self._is_hopeful(rows)])
        return rows[self._is_hopeful(rows)]

    def thin_out(self, queue: RowQueue) -> None:
        """Drop the waiting rows of one list that its threshold now rules out."""
        if not self.one_list:
            return
        if queue.is_past_first_batches and len(self.top_k.best.x) == self.top_k.top:
            self._tighten(queue.rows[self._is_hopeful(queue.rows)])
        queue.keep_only(self._is_hopeful(queue.rows))
