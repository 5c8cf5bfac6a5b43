"""Fill a top-k from a scan, in batches of rows.

An exact scan needs one round. A scan of bounds proposes the best few of each row, which are then scored as
given pairs are. A row whose last proposal still beats the threshold may hold more, so it goes round again
with room for many more. Rankings therefore show the very numbers that `score` gives.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.csr import pack
from tplink.core.pairs import Pairs
from tplink.indices import Index
from tplink.ranking.pruning import Pruning, with_margin
from tplink.ranking.row_queue import RowQueue
from tplink.ranking.selection import with_pairs
from tplink.ranking.top_k import TopK, last_of_full_rows
from tplink.runtime.progress import Task, parts
from tplink.scans import Scan
from tplink_kernels.arrays import Entries, beats_threshold
from tplink_kernels.clock import working_seconds

ENTRY_BYTES = 240  # an entry of a batch, through scoring and selection
GROWTH = 32  # of a row's proposals from round to round
SPARE_PROPOSALS = 4
MOST_FIRST_PROPOSALS = 512
LARGEST_ROWS = 4096  # of one list, from which the way to search is chosen
FINISH_EVERY_SECONDS = 10.0


class Search:
    """One scan's search for the best pairs. `index` scores what a scan of bounds proposes."""

    def __init__(self, scan: Scan, top_k: TopK, workspace: int, index: Index | None = None) -> None:
        self.scan = scan
        self.top_k = top_k
        self.workspace = workspace
        self.most_entries = workspace / ENTRY_BYTES
        self.rescorer = None if scan.exact else index
        self.one_list = top_k.sources is None
        self.mirrored = scan.one_sided or scan.transposed  # a pair may show only in its target's row
        self.first_keep = top_k.top
        # Only the passes over all rows take loose bounds. Later rounds need tight ones to settle ties.
        # For one list, the rows that count are the largest, as ceilings rule out most others.
        self.is_loose = scan.loosening_pays(top_k.rows[:LARGEST_ROWS] if self.one_list else top_k.rows)
        if not scan.exact and (scan.slack is None or self.is_loose):
            # A loose bound of a list's last pair beats its own score, so only a later one can close the row.
            self.first_keep += SPARE_PROPOSALS
        if self.one_list and not scan.exact:  # few rows hold much of a long list, and those go round again
            self.first_keep = min(self.first_keep, MOST_FIRST_PROPOSALS)
        self.pruning = Pruning(scan, top_k, workspace)
        self.passed_over = top_k.known
        self.waiting: list[Entries] = []  # proposals that have yet to be scored and offered
        self.last_proposals = [Entries.none(top_k.graph.device)]  # of the full rows of the current round

    def run(self, first_row: int = 0, on_finished: Callable[[int], object] | None = None) -> Entries:
        """Search, and return the lists.

        A long search for one list calls on_finished(id) now and then, when the top-k holds the best of all
        rows below that id. Such a search can be taken up again from that `first_row`.
        """
        # Lists that start empty are filled fastest from their own rows, and that gives them thresholds.
        starts_in_order = not (self.one_list or self.scan.transposed or len(self.top_k.best.x))
        if not starts_in_order:
            self._search_and_merge(self.first_keep, first_row, on_finished)
        elif not self.mirrored:
            self._search_in_order()
            self._finish_open_rows(self.first_keep, mirrored=False)
        else:
            for run_pass in parts([self.first_pass, self.second_pass], "ranking"):
                run_pass()
        return self.top_k.best

    def first_pass(self) -> Entries:
        """Give the empty lists of a one-sided scan their thresholds, and return the lists so far."""
        self._search_in_order()
        del self.last_proposals[1:]  # the second pass visits every row again
        return self.top_k.best

    def second_pass(self) -> Entries:
        """Find all that beats those thresholds, and return the lists."""
        if self.is_loose:
            self._pass_over_listed_pairs()
        self._search_and_merge(self.first_keep * GROWTH)
        return self.top_k.best

    def _search_in_order(self) -> None:
        """Search each list's own row. Each list comes from one batch, so nothing needs merging."""
        with Task("ranking", is_main=True) as task:
            batches = self._batches(self._alike_together(self.top_k.rows), self.first_keep, task)
            proposals = (self._proposed(batch, self.first_keep, mirrored=False) for batch in batches)
            scored = [self._scored(proposed, self.first_keep, mirrored=False) for proposed in proposals]
        found = Entries.join([self.top_k.best, *scored])
        if self.is_loose:
            found = self.top_k.list_by_list(found)
        self.top_k.set_best(found)

    def _alike_together(self, rows: Tensor) -> Tensor:
        """Order rows by their two largest neighbours, where rows that reach the same nodes share work."""
        if self.one_list or not self.is_loose:
            return rows
        starts, neighbours = self.top_k.graph.csr
        last = (starts[rows + 1] - 1).clamp_(min=0)
        first, second = (neighbours[(starts[rows] + offset).minimum(last)].long() for offset in (0, 1))
        rows = rows[pack(first, second).argsort(stable=True)]
        has_list = self.top_k.list_of(rows) >= 0  # the others need only the columns that have one
        return torch.cat([rows[has_list], rows[~has_list]])

    def _pass_over_listed_pairs(self) -> None:
        """Offer the listed pairs to their other ends too, so that no later pass need score them again."""
        top_k = self.top_k
        x, y, scores = top_k.best
        self.passed_over = with_pairs(top_k.known, x, y)
        turned = Entries(y, x, scores)
        top_k.add(turned.take(top_k.may_enter(turned)))
        top_k.settle()

    def _all_rows(self) -> Tensor:
        """Return the rows that must be searched to fill the lists."""
        top_k = self.top_k
        rows = self.top_k.rows
        if self.mirrored:
            is_row = top_k.target.index_fill(0, top_k.rows, True) if self.scan.one_sided else top_k.target
            rows = is_row.nonzero().squeeze(1)
        return rows if top_k.row_mask is None else rows[top_k.row_mask[rows]]

    def _search_and_merge(
        self, keep: int, first_row: int = 0, on_finished: Callable[[int], object] | None = None
    ) -> None:
        """Search the rows from `first_row` on, and offer the best entries of each to the top-k."""
        if self.scan.transposed and not self.one_list:  # a row feeds many lists
            keep *= GROWTH
        rows = self._alike_together(self._all_rows())
        last_finish = working_seconds()
        with Task("ranking", is_main=True) as task:
            for batch in self._batches(rows[rows >= first_row] if first_row else rows, keep, task):
                self._propose(batch, keep, self.mirrored)
                # Later rounds may take most of the time, so a long search does not leave them to the end.
                if self.one_list and working_seconds() - last_finish > FINISH_EVERY_SECONDS:
                    self._finish_open_rows(keep, self.mirrored)
                    if on_finished:
                        on_finished(int(batch[-1]) + 1)
                    last_finish = working_seconds()
            self._finish_open_rows(keep, self.mirrored)

    def _finish_open_rows(self, keep: int, mirrored: bool) -> None:
        """Search the rows that may hold more than they proposed, with more room each round."""
        self._merge(keep, mirrored)
        self.top_k.settle()
        was_loose, self.is_loose = self.is_loose, False
        while len(rows := self._open_rows(mirrored)):
            keep *= GROWTH
            with Task("checking") as task:
                for batch in self._batches(rows, keep, task):
                    self._propose(batch, keep, mirrored)
                self._merge(keep, mirrored)
            self.top_k.settle()
        self.is_loose = was_loose

    def _open_rows(self, mirrored: bool) -> Tensor:
        """Return the rows whose last proposal still reaches the threshold, so that they may hold more."""
        top_k = self.top_k
        x, y, bound = Entries.join(self.last_proposals)
        del self.last_proposals[1:]
        if not len(x):
            return x
        if mirrored:
            return x[bound >= top_k.threshold.min()]
        is_open = beats_threshold(top_k.wanted(top_k.top), x, y, bound)
        return x[is_open if self.scan.rests is None else is_open & ~self.may_have_missed()[x]]

    def may_have_missed(self) -> Tensor:
        """Return a mask [n] of the rows whose lists a scan with `rests` cannot finish."""
        assert self.scan.rests is not None
        return (self.scan.rests > 0) & (with_margin(self.scan.rests) >= self.top_k.threshold)

    def _batches(self, rows: Tensor, keep: int, task: Task) -> Iterator[Tensor]:
        """Yield the rows in batches, without those whose ceilings are now below the threshold."""
        rows = self.pruning.hopeful(rows[self.scan.steps[rows] > 0])
        held = self.scan.held(rows, self.top_k.wanted(keep)).double()
        queue = RowQueue(rows, self.scan.work(rows, held), held, self.most_entries, self.one_list)
        while len(queue.rows):
            began = working_seconds()
            yield queue.next_batch()
            queue.took(working_seconds() - began)
            self.pruning.thin_out(queue)
            task.report(queue.fraction_done)

    def _proposed(self, batch: Tensor, keep: int, mirrored: bool) -> Entries:
        """Return up to `keep` entries of each row that beat the thresholds of the moment."""
        wanted = self.top_k.wanted(keep, mirrored)
        wanted = wanted._replace(known=self.passed_over, raw=not self.scan.exact, loose=self.is_loose)
        found = self.scan.rows(batch, wanted, self.workspace)
        if self.rescorer is not None and not self.scan.is_seed:
            x, y, bounds = last_of_full_rows(found, keep)
            self.last_proposals.append(Entries(x, y, ops.round_scores(bounds)))
        return found

    def _propose(self, batch: Tensor, keep: int, mirrored: bool) -> None:
        """Search a batch of rows for entries to merge.

        One list needs them at once, to raise its threshold. Otherwise many are scored together, as each
        scoring expands the same hubs.
        """
        found = self._proposed(batch, keep, mirrored)
        if sum(len(part.x) for part in self.waiting) + len(found.x) > self.most_entries:
            self._merge(keep, mirrored)
        self.waiting.append(found)
        if self.one_list or self.rescorer is None:
            self._merge(keep, mirrored)

    def _merge(self, keep: int, mirrored: bool) -> None:
        """Score the waiting entries, and offer them to the top-k."""
        if not self.waiting:
            return
        top_k = self.top_k
        found = Entries.join(self.waiting)
        self.waiting = []
        if mirrored and self.scan.one_sided and not self.one_list:
            # Most of these only come within a factor of 2 of a threshold.
            lower_threshold = top_k.threshold[found.x].minimum(top_k.threshold[found.y])
            found = found.take(self.scan.tightened(found, self.workspace) >= lower_threshold)
        found = self._scored(found, keep, mirrored)
        top_k.add(found.take(top_k.may_enter(found)))
        if mirrored:
            turned = Entries(found.y, found.x, found.value)
            top_k.add(turned.take(top_k.may_enter(turned)))

    def _scored(self, proposed: Entries, keep: int, mirrored: bool) -> Entries:
        """Replace any bounds by scores.

        A tight bound mostly rounds to one value at both ends of its slack, and that is then the score.
        """
        if self.rescorer is None:
            return proposed
        values = ops.round_scores(proposed.value)
        unsure = torch.arange(len(values), device=values.device)
        if self.scan.slack is not None and not self.is_loose:
            unsure = unsure[ops.round_scores(proposed.value * (1 - self.scan.slack)) != values]
        x, y, _ = proposed.take(unsure)
        scores = ops.round_scores(self.rescorer.ranking_score(Pairs(self.top_k.graph, x, y, self.workspace)))
        in_order = mirrored or (keep == self.top_k.top and scores.equal(values[unsure]))
        scored = proposed._replace(value=values.index_copy_(0, unsure, scores))
        return scored if in_order else ops.select(scored, self.top_k.wanted(self.top_k.top))
