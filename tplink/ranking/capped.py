"""One list in which no node appears more than so many times: `predict(per_node=)`.

The list is what one gets by going down all pairs in order, and skipping each that has an end at its cap. That
is done in rounds. A round ranks only the pairs that could still be taken, so its list is the next stretch of
that order, without pairs that would be skipped anyway. A hub that is at its cap costs later rounds nothing.
"""

from collections import Counter

import torch
from torch import Tensor

from tplink.core.topology import Topology
from tplink.ranking.kept_links import KeptLinks
from tplink.ranking.leaves import surplus_leaves
from tplink.ranking.ranker import as_shard, best_pairs, from_shard
from tplink.ranking.selection import with_pairs
from tplink.ranking.shards import best_in_shards
from tplink.ranking.top_k import GlobalTopK, TopK
from tplink.runtime.notes import notes_once
from tplink.scoring.job import Job
from tplink_kernels.arrays import Entries

FIRST_LENGTH_FACTOR = 16  # the first round ranks so many pairs for each that is asked for
GROWTH = 4  # of the length, after a round that did not find half of the pairs that were missing
LONGEST_ROUND = 2**18  # in pairs, unless the result needs more
LEAST_LENGTH_FACTOR = 2  # however long the result, a round ranks so many pairs for each that is missing


class _Appearances:
    """How often each node is in the list so far. In a directed graph, both of its roles count."""

    def __init__(self, graph: Topology, cap: int) -> None:
        self.cap = cap
        self.node_of_id = graph.node_rank(graph.name_rank)
        self.count: Counter[int] = Counter()

    def take(self, ranked: Entries, most: int) -> Entries:
        """Go down the pairs, and count and return the first `most` that have no end at its cap."""
        count = self.count
        positions: list[int] = []
        ends = zip(self.node_of_id[ranked.x].tolist(), self.node_of_id[ranked.y].tolist())
        for position, (first, second) in enumerate(ends):
            if count.get(first, 0) < self.cap and count.get(second, 0) < self.cap:
                count[first] += 1
                count[second] += 1
                positions.append(position)
                if len(positions) == most:
                    break
        return ranked.take(torch.tensor(positions, dtype=torch.int64).to(ranked.x.device))

    def is_at_cap(self) -> Tensor:
        """Return a mask [n] of the ids whose nodes may not appear again."""
        nodes = [node for node, count in self.count.items() if count == self.cap]
        is_at_cap = torch.zeros(len(self.node_of_id), dtype=torch.bool)
        is_at_cap[nodes] = True
        return is_at_cap.to(self.node_of_id.device)[self.node_of_id]


def _unreachable_leaves(job: Job, top_k: TopK, kept_links: KeptLinks | None) -> Tensor:
    """Return the ids of the leaves that the list cannot reach, whatever the cap.

    The list names at most 2 · top nodes. A leaf with more like it before it always loses to an unused one.
    """
    # With kept links, two leaves may also differ in whether their own link is excluded.
    if kept_links or job.index.tells_leaves_apart(job.graph):
        return job.graph.ids[:0]
    return surplus_leaves(top_k.emptied(2 * top_k.top))


def capped_pairs(job: Job, top_k: TopK, cap: int, fill: bool, kept_links: KeptLinks | None) -> Entries | None:
    """Return the list that the empty `top_k` asks for, with no node in more than `cap` pairs.

    The result is None in a process that does not get it.
    """
    graph = job.graph
    workers = job.workers
    appearances = _Appearances(graph, cap)
    unreachable = _unreachable_leaves(job, top_k, kept_links)
    known = top_k.known
    closed = unreachable
    taken = [Entries.none(graph.device)]
    missing = min(top_k.top, cap * graph.num_nodes // 2)  # no more pairs fit under the cap
    length = FIRST_LENGTH_FACTOR * missing
    gets_result = True
    with notes_once():
        while missing:
            length = max(min(length, LONGEST_ROUND), LEAST_LENGTH_FACTOR * missing)
            of_round = GlobalTopK(graph, known, top_k.target, length, closed)
            if not (len(of_round.rows) and of_round.target.any()):
                break
            if workers.uses_shards:
                found = best_in_shards(job, of_round, fill, kept_links)
                if workers.task:  # the last task to finish does the later rounds alone
                    return None
                gets_result = found is not None
                ranked = _in_every_process(job, found, f"round {len(taken)} with a cap of {cap}")
            else:
                ranked = best_pairs(job, of_round, fill, kept_links)
            new = appearances.take(ranked, missing)
            taken.append(new)
            if 2 * len(new.x) < missing:
                length *= GROWTH
            missing -= len(new.x)
            if not missing or len(ranked.x) < of_round.top:
                break
            is_at_cap = appearances.is_at_cap()
            closed = is_at_cap.index_fill(0, unreachable, True).nonzero().squeeze(1)
            # A pair that was taken would be ranked again, unless an end of it is now closed.
            x, y, _ = new.take(~is_at_cap[new.x] & ~is_at_cap[new.y])
            if len(x):
                known = with_pairs(known, x, y)
                kept_links = kept_links and KeptLinks(with_pairs(kept_links.excluded, x, y))
    best = Entries.join(taken)
    if job.index.proposers(graph):  # a later shortlist may hold better pairs than an earlier one
        best = best.take(best.value.argsort(descending=True, stable=True))
    return best if gets_result else None


def _in_every_process(job: Job, found: Entries | None, name: str) -> Entries:
    """Send the pairs that the first process has to all others, as each needs them for the next round."""
    device = job.graph.device
    return from_shard(job.workers.once(name, lambda: as_shard(found or Entries.none(device))), device)
