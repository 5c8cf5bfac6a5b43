"""Rankings in shards of rows."""

import torch
from torch import Tensor

from tplink.distributed.balance import deal_rows
from tplink.distributed.checkpoint import Shard, WorkSoFar, digest
from tplink.distributed.workers import Workers
from tplink.ranking.kept_links import KeptLinks
from tplink.ranking.leaves import surplus_leaves
from tplink.ranking.ranker import Ranker, as_shard, from_shard
from tplink.ranking.search import Search
from tplink.ranking.top_k import TopK
from tplink.scoring.job import Job
from tplink_kernels.arrays import Entries

STEPS_PER_WEDGE = 40  # for a scan that visits every row for the lists of a few; measured
ONE_LIST_FRACTION = (
    0.05  # of its counted steps, what a search for one list takes: thresholds rule the rest out
)
STORED_ENTRY_BYTES = 16


def _deal(ranker: Ranker, workers: Workers) -> tuple[int, Tensor]:
    """Return the number of shards, and the shard of each node or, if each has a list, of each source."""
    top_k = ranker.top_k
    graph = ranker.top_k.graph
    nodes = torch.arange(graph.num_nodes, device=graph.device)
    wanted = top_k.wanted(top_k.top)
    steps = torch.stack([scan.work(nodes, scan.held(nodes, wanted).double()) for scan in ranker.scans]).sum(0)
    if top_k.sources is None:
        if not ranker.index.tells_leaves_apart(graph):
            steps.index_fill_(0, surplus_leaves(top_k), 0)
        count = workers.shards_for(ONE_LIST_FRACTION * float(steps.sum()))
    else:
        steps = steps[top_k.sources]
        visits_all_rows = any(scan.one_sided or scan.transposed for scan in ranker.scans)
        repeated_steps = STEPS_PER_WEDGE * float(graph.wedges.double().sum()) if visits_all_rows else 0
        count = workers.shards_for(float(steps.sum()), repeated_steps)
    return count, deal_rows(steps, count)


def _merged(top_k: TopK, shards: list[Shard]) -> Entries:
    """Combine the lists of all shards into the result."""
    device = top_k.graph.device
    if top_k.sources is not None:
        return top_k.list_by_list(Entries.join([from_shard(shard, device) for shard in shards]))
    while shards:  # one at a time, as each may be as long as the result
        top_k.add(from_shard(shards.pop(), device))
    top_k.settle()
    return top_k.best


def _in_two_passes(ranker: Ranker, count: int, shard_of: Tensor) -> Entries | None:
    """Return the lists of a one-sided scan, with the thresholds passed round between its two passes.

    A shard on its own must visit all rows in the second pass. Here each visits only its share of them.
    """
    top_k = ranker.top_k
    workers = ranker.job.workers
    device = top_k.graph.device
    (scan,) = ranker.scans

    def first_pass(shard: int, _: WorkSoFar) -> Shard:
        """Give the lists of one shard their first pairs."""
        part = top_k.of_sources(top_k.rows[shard_of == shard])
        return as_shard(Search(scan, part, ranker.workspace, ranker.index).first_pass())

    name = digest("first pass", top_k.rows, top_k.target)
    shards = workers.run([name], count, first_pass)
    first_lists = from_shard(workers.once(name, lambda: as_shard(_merged(top_k, shards or []))), device)
    shard_of_row = deal_rows(scan.steps.double(), count)

    def second_pass(shard: int, _: WorkSoFar) -> Shard:
        """Search the rows of one shard for all lists, and return the lists that have changed."""
        lists = top_k.emptied()
        lists.set_best(first_lists)
        lists.row_mask = shard_of_row == shard
        best = Search(scan, lists, ranker.workspace, ranker.index).second_pass()
        has_changed = (lists.threshold != top_k.threshold) | (lists.threshold_name != top_k.threshold_name)
        return as_shard(best.take((has_changed | (lists.threshold == -torch.inf))[best.x]))

    top_k.set_best(first_lists)
    if (shards := workers.run(["second pass", name], count, second_pass)) is None:
        return None
    return top_k.best_of(Entries.join([first_lists, *(from_shard(shard, device) for shard in shards)]))


def best_in_shards(job: Job, top_k: TopK, fill: bool, kept_links: KeptLinks | None) -> Entries | None:
    """Return the lists, or None in a process that does not get the result."""
    ranker = Ranker(job, top_k, fill, kept_links)
    workers = job.workers
    count, shard_of = _deal(ranker, workers)
    ranker.reserve(STORED_ENTRY_BYTES * ranker.most_entries * (count if top_k.sources is None else 1))
    # A job that is taken up again keeps its way, so that its finished shards still count.
    if workers.began_as_ranks and not workers.task and ranker.has_two_long_passes():
        best = _in_two_passes(ranker, count, shard_of)
        return None if best is None else ranker.listed(best)

    def compute(shard: int, so_far: WorkSoFar) -> Shard:
        """Search the rows of one shard, and return its lists."""
        if top_k.sources is None:
            part = top_k.emptied()
            part.row_mask = shard_of == shard
        else:
            part = top_k.of_sources(top_k.rows[shard_of == shard])
        return as_shard(ranker.search(part, so_far))

    shards = workers.run([top_k.rows, top_k.target], count, compute)
    return None if shards is None else ranker.listed(_merged(ranker.accepting_top_k(), shards))
