"""Find the best pairs of an index, within the memory budget."""

from functools import cached_property, reduce

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.csr import pack
from tplink.distributed.checkpoint import Shard, WorkSoFar
from tplink.errors import counted
from tplink.indices.base import Workload, keep_zeros
from tplink.indices.promises import check_promises
from tplink.ranking.fill import filled
from tplink.ranking.kept_links import KeptLinks
from tplink.ranking.leaves import has_large_hub, surplus_leaves, with_shared_lists
from tplink.ranking.search import Search
from tplink.ranking.shortcut import shortcut_for, with_shortcut
from tplink.ranking.top_k import GlobalTopK, PerNodeTopK, TieCounter, TopK, first_of_each
from tplink.runtime.progress import Task, parts
from tplink.scans import ContributionScan, Scan
from tplink.scoring.job import Job
from tplink_kernels.arrays import ALMOST_ZERO, Entries

SHORTLIST_FACTOR = 2  # each proposer lists so many times the pairs that are asked for,
SHORTLIST_OF_ONE_LIST = 8000  # and so many more for the one list of the graph
FEWEST_SHARED_LISTS = 100
LEAF_FRACTION = 0.1
RESULT_BYTES = 130  # a listed pair, from the top-k to the table
MERGED_RESULT_BYTES = 280  # the same, where as many pairs again are sorted into the top-k


def as_shard(entries: Entries) -> Shard:
    """Return entries as arrays to store or send."""
    x, y, value = (column.cpu() for column in entries)
    return {"x": x.int().numpy(), "y": y.int().numpy(), "value": value.numpy()}


def from_shard(shard: Shard, device: torch.device) -> Entries:
    """Return the entries that `as_shard` stored."""
    x, y, value = (torch.from_numpy(shard[name]).to(device) for name in Entries._fields)
    return Entries(x.long(), y.long(), value)


def workload_of(job: Job, top_k: TopK, kept_links: KeptLinks | None = None) -> Workload:
    """Return what a ranking will ask of the job's index."""
    workspace = job.claim(0, f"ranking by {job.index}")
    listed = min(top_k.top * (1 if top_k.sources is None else len(top_k.rows)), job.graph.num_nodes**2)
    promised = workspace // 4 + MERGED_RESULT_BYTES * listed
    # The rows of one list compete, so most are never searched. But the links of every row are scored.
    rows_compete = top_k.sources is None and kept_links is None
    return Workload(top_k.rows, None, job.memory, promised, one_list=rows_compete)


class Ranker:
    """Ranks by one fitted index. It prepares the index and claims all its memory before any search."""

    scans: list[Scan]
    most_entries: int  # of the result, or of a shortlist

    def __init__(
        self, job: Job, top_k: TopK, fill: bool = False, kept_links: KeptLinks | None = None
    ) -> None:
        graph = job.graph
        index = job.index
        self.job = job
        self.index = index
        self.top_k = top_k
        self.fill = fill
        self.kept_links = kept_links
        longer = top_k.emptied(self._shortlist_length()) if index.proposers(graph) else top_k
        self.proposers = [Ranker(job.using(proposer), longer) for proposer in index.proposers(graph)]
        if self.proposers:
            self.scans = self.proposers[0].scans
            self.most_entries = sum(proposer.most_entries for proposer in self.proposers)
        else:
            index.prepare(graph, workload_of(job, top_k, kept_links))
            check_promises(index, graph)
            self.scans = index.scans(graph, top_k.sources)
            row_sizes = reduce(torch.maximum, (scan.steps for scan in self.scans))
            self.most_entries = top_k.most_entries(row_sizes + graph.num_nodes if fill else row_sizes)
        if kept_links:
            self.most_entries += top_k.most_entries(graph.degree.long())
        self.reserve(0)
        # The memory of a proposer's shortcut would be missing when the shortlist is scored.
        for proposer in self.proposers:
            proposer.shortcut = None

    @cached_property
    def shortcut(self) -> ContributionScan | None:
        """The scan that fills most lists sooner than the index's own, if there is one."""
        if self.proposers or not isinstance(self.top_k, PerNodeTopK):
            return None
        return shortcut_for(self.top_k, self.index, self.scans[0], self.workspace)

    def reserve(self, more_bytes: int) -> None:
        """Claim the memory for the result and so many more bytes. Batches get what is left."""
        is_one_pass = self.top_k.sources is not None and all(scan.exact for scan in self.scans)
        is_merged = self.fill or self.proposers or self.kept_links or not is_one_pass
        each = MERGED_RESULT_BYTES if is_merged else RESULT_BYTES
        more_bytes += max(scan.scratch_bytes(self.top_k.top) for scan in self.scans)
        what = f"listing up to {counted(self.most_entries, 'pair')}"
        self.workspace = self.job.using().claim(each * self.most_entries + more_bytes, what)
        for proposer in self.proposers:
            proposer.workspace = self.workspace

    def _shortlist_length(self) -> int:
        """Return how many pairs each proposer contributes to a list."""
        more = SHORTLIST_OF_ONE_LIST if self.top_k.sources is None else self.index.spare_proposals
        return SHORTLIST_FACTOR * self.top_k.top + more

    def shortlist(self, top_k: TopK) -> Entries:
        """Return the pairs that any proposer puts among many more than the lists hold."""
        lists = [
            proposer.search(top_k.emptied(self._shortlist_length()))
            for proposer in parts(self.proposers, "ranking")
        ]
        found = Entries.join(lists)
        return found.take(first_of_each(pack(found.x, found.y)))

    def _search_shortlist(self, top_k: TopK) -> None:
        """Collect the proposers' pairs, score them with the index, and offer them to the top-k."""
        for is_proposing in parts([True, False], "ranking"):
            if is_proposing:
                found = self.shortlist(top_k)
                found = found if top_k.row_mask is None else found.take(top_k.row_mask[found.x])
            else:
                scores = self.job.scores(found.x, found.y)[:, 0]
        top_k.set_best(top_k.best_of(found._replace(value=scores)))

    def _scans_for(self, top_k: TopK) -> list[Scan]:
        """Return the scans for a top-k. The best way to scan depends on which nodes get lists."""
        is_same = top_k.sources is self.top_k.sources
        return self.scans if is_same else self.index.scans(top_k.graph, top_k.sources)

    def search(self, top_k: TopK, so_far: WorkSoFar | None = None) -> Entries:
        """Fill this ranker's top_k, or one for a part of it, and return its lists.

        A long search for one list keeps its state in `so_far`, and starts from what it finds there.
        """
        if self.kept_links is None:
            return self._search_missing_links(top_k, so_far)
        for is_searching in parts([True, False], "ranking"):
            if is_searching:
                self._search_missing_links(top_k, so_far)
            else:
                best = self.kept_links.merged(top_k, self._scores_of_links, self.workspace)
        return best

    def _scores_of_links(self, x: Tensor, y: Tensor) -> Tensor:
        """Score some links as `score` does, with zeros marked to be kept if the index lists them."""
        if self.proposers:  # only they have been prepared
            scores = self.job.scores(x, y)[:, 0]
        else:
            scores = self.job.score_batches(x, y, self.workspace)[:, 0]
        return ops.round_scores(keep_zeros(scores)) if self.index.lists_zero else scores

    def _search_missing_links(self, top_k: TopK, so_far: WorkSoFar | None) -> Entries:
        """Fill a top-k with the best pairs that are not links, and return its lists."""
        if self.proposers:
            self._search_shortlist(top_k)
            return top_k.best
        if isinstance(top_k, GlobalTopK) and not self.index.tells_leaves_apart(top_k.graph):
            top_k.leave_out(surplus_leaves(top_k))
        if not isinstance(top_k, PerNodeTopK):
            return self._search_scans(top_k, so_far)
        if self._shares_lists(top_k):
            top_k.set_best(with_shared_lists(top_k, self._search_lists))
            return top_k.best
        return self._search_lists(top_k)

    @cached_property
    def _has_room_for_shortcut(self) -> bool:
        """Whether the lists of the shortcut fit beside the batches. The index's own scans need far less."""
        needed = self.shortcut.scratch_bytes(self.top_k.top) if self.shortcut else 0
        return needed + self.workspace < workload_of(self.job, self.top_k).spare()

    def _search_lists(self, top_k: PerNodeTopK) -> Entries:
        """Fill the lists of some nodes, by the shortcut if there is one and it fits in memory."""
        if self.shortcut is None or not self._has_room_for_shortcut:
            return self._search_scans(top_k)
        search = Search(self.shortcut, top_k, self.workspace, self.index)
        top_k.set_best(with_shortcut(top_k, search, self._search_scans))
        return top_k.best

    def has_two_long_passes(self) -> bool:
        """Say whether the search is only the `first_pass` and `second_pass` of one scan, and a long one."""
        top_k = self.top_k
        if (
            self.proposers
            or self.kept_links
            or self.shortcut
            or not isinstance(top_k, PerNodeTopK)
            or len(self.scans) > 1
        ):
            return False
        scan = self.scans[0]
        return scan.one_sided and scan.loosening_pays(top_k.rows) and not self._shares_lists(top_k)

    def _shares_lists(self, top_k: PerNodeTopK) -> bool:
        """Say whether leaves score alike, and their rows take enough of the work to share their lists."""
        graph = top_k.graph
        if graph.has_newcomers or not has_large_hub(top_k) or self.index.tells_leaves_apart(graph):
            return False
        scan = self._scans_for(top_k)[0]
        rows = graph.ids if scan.one_sided or scan.transposed else top_k.rows
        if len(rows) < FEWEST_SHARED_LISTS:
            return False
        steps = scan.steps[rows].double()
        return bool(steps[graph.degree[rows] == 1].sum() > LEAF_FRACTION * steps.sum())

    def _search_scans(self, top_k: TopK, so_far: WorkSoFar | None = None) -> Entries:
        """Fill a top-k from each of the index's scans, and return its lists."""
        first_scan = first_row = 0
        if so_far and (state := so_far.load()):
            top_k.set_best(from_shard(state, top_k.graph.device))
            first_scan, first_row = state["position"].tolist()

        def save(next_row: int) -> None:
            """Save the best pairs so far, and the row at which to resume."""
            if so_far:
                so_far.save({**as_shard(top_k.best), "position": np.array([number, next_row])})

        scans = self._scans_for(top_k)
        for number in parts(range(first_scan, len(scans)), "ranking"):
            search = Search(scans[number], top_k, self.workspace, self.index)
            search.run(first_row if number == first_scan else 0, save)
        return top_k.best

    def accepting_top_k(self) -> TopK:
        """Return a top-k that accepts every pair that the result may hold, and so any kept links too."""
        return self.kept_links.top_k_like(self.top_k) if self.kept_links else self.top_k

    def listed(self, best: Entries) -> Entries:
        """Return the finished lists from the best pairs: topped up if asked, and with zeros as 0."""
        if self.fill:
            with Task("filling"):
                best = filled(self.accepting_top_k(), best, self.workspace)
        if self.index.lists_zero:
            return best._replace(value=best.value.masked_fill(best.value.abs() < 2 * ALMOST_ZERO, 0))
        return best


def count_ties(job: Job, top_k: TieCounter) -> int | None:
    """Count the pairs of the counter's score. Return None unless the index has one scan that gives scores."""
    ranker = Ranker(job, top_k)
    scan, *others = ranker.scans
    if others or not scan.exact:
        return None
    Search(scan, top_k, ranker.workspace).run()
    return top_k.count


def best_pairs(job: Job, top_k: TopK, fill: bool = False, kept_links: KeptLinks | None = None) -> Entries:
    """Fill the top-k with the best pairs of the job's index, and return its lists."""
    ranker = Ranker(job, top_k, fill, kept_links)
    return ranker.listed(ranker.search(top_k))
