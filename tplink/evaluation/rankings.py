"""Rank a trial's probe links among the best pairs of the graph, or among those of each node."""

from dataclasses import replace

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.csr import pack
from tplink.evaluation.counting import against_all
from tplink.evaluation.rank_counts import RankCounts, Tally, counts_in_lists
from tplink.evaluation.score_tables import StoredScores
from tplink.evaluation.trial import Trial
from tplink.ranking.ranker import best_pairs, count_ties
from tplink.ranking.top_k import GlobalTopK, PerNodeTopK, TieCounter, TopK
from tplink.scoring.job import Job
from tplink_kernels.arrays import Entries
from tplink_kernels.ragged import offsets_in_lists

GROWTH = 8  # the factor by which a list that was too short is lengthened
LONGEST_LIST = 2_000_000  # beyond this, all negatives are counted instead


def _as_listed(trial: Trial, top_k: TopK, best: Entries) -> tuple[Tensor, Entries]:
    """Judge the finished lists of a top-k just as users get them.

    Return each probe link's score, or -1 if the lists miss it, and the negatives that they hold.
    """
    space = trial.train.pair_space
    if top_k.sources is None:
        x, y = space.canonical(trial.x, trial.y)
        best = Entries(*space.canonical(best.x, best.y), best.value)
    else:
        x, y = space.in_lists(trial.x, trial.y)
    keys, number = torch.cat([pack(x, y), pack(best.x, best.y)]).unique(return_inverse=True)
    scores = torch.full_like(keys, -1, dtype=torch.float64).index_copy_(0, number[len(x) :], best.value)
    return scores[number[: len(x)]], best.take(~ops.linked(trial.known, best.x, best.y))


def against_best(trial: Trial, job: Job, positives: Tensor, top: int) -> RankCounts:
    """Count against the best negatives alone.

    The counts are exact for links with fewer than `top` negatives above them. Others get at least that many.
    """
    graph = trial.train
    size = 2 * top
    if job.index.proposers(graph):
        top_k = GlobalTopK(graph, graph.never_listed, graph.is_target, size)
        scores, others = _as_listed(trial, top_k, best_pairs(job, top_k))
        tally = Tally(scores, others.value)
        tally.add_zeros_up_to(trial.negatives)
        return tally.rank_counts()
    while size <= max(LONGEST_LIST, 2 * top):
        best = best_pairs(job, GlobalTopK(graph, trial.known, graph.is_target, size)).value
        tally = Tally(positives, best)
        if len(best) < size:
            tally.add_zeros_up_to(trial.negatives)
        elif best[-1] < 0 and not job.index.lists_zero:  # unlisted zeros are above the end
            size *= GROWTH
            continue
        elif best[-1] == best[top - 1] and (positives == best[-1]).any():  # it ends within a tie that matters
            ties = count_ties(job, TieCounter(graph, trial.known, float(best[-1])))
            if not ties:
                size *= GROWTH
                continue
            tally.add_copies(float(best[-1]), ties - int((best == best[-1]).sum()))
        return replace(tally.rank_counts(), negatives=trial.negatives)
    return against_all(trial, job)[0].rank_counts()


def _in_listed(trial: Trial, job: Job, top: int, fill: bool) -> RankCounts:
    """Count within the lists that `recommend` gives. With `fill`, its order decides the ties too."""
    graph = trial.train
    ends, _ = graph.pair_space.in_lists(trial.x, trial.y)
    size = top if fill else 2 * top  # a longer list shows a tie at its end
    top_k = PerNodeTopK(graph, graph.never_listed, graph.is_target, size, ends.unique())
    best = best_pairs(job, top_k, fill)
    if fill:
        best = best._replace(value=(size - offsets_in_lists(top_k.list_of(best.x))).double())
    scores, others = _as_listed(trial, top_k, best)
    counts = counts_in_lists(ends, scores, others.x, others.value)
    return replace(counts, above=counts.above + top * (scores < 0))


def for_each_node(trial: Trial, job: Job, positives: Tensor | None, top: int, fill: bool) -> RankCounts:
    """Count as `against_best` does, but within the list of each source that has a probe link.

    `positives` has the scores of the probe links, if they are known already.
    """
    graph = trial.train
    if fill or job.index.proposers(graph):
        return _in_listed(trial, job, top, fill)
    ends, other_ends = graph.pair_space.in_lists(trial.x, trial.y)
    if isinstance(job.index, StoredScores):
        positives = job.index.of_lists.look_up(ends, other_ends)
    elif positives is None:
        positives = job.scores(trial.x, trial.y)[:, 0]
    positives = positives.repeat(len(ends) // len(positives))
    sources = ends.unique()
    size = 2 * top
    found = []  # for each round: the entries of the finished lists, and the sources of the short ones
    while len(sources):
        best = best_pairs(job, PerNodeTopK(graph, trial.known, graph.is_target, size, sources))
        is_full = best.x.bincount(minlength=graph.num_nodes) == size
        last = torch.zeros_like(graph.degree).scatter_reduce_(
            0, best.x, best.value, "amin", include_self=False
        )
        # A full list is searched again if it ends within a tie with a probe link that may reach the top,
        # or if it ends below 0, so that unlisted zeros belong above its end.
        unsure = torch.zeros_like(is_full).index_fill_(0, ends[positives == last[ends]], True) & is_full
        unsure &= best.x[best.value > last[best.x]].bincount(minlength=graph.num_nodes) < top
        unsure |= is_full & (last < 0) & (not job.index.lists_zero)
        found.append((best.take(~unsure[best.x]), sources[~is_full[sources]]))
        sources = sources[unsure[sources]]
        size *= GROWTH
    listed = Entries.join([entries for entries, _ in found])
    counts = counts_in_lists(ends, positives, listed.x, listed.value)
    is_short = torch.zeros_like(graph.is_target).index_fill_(
        0, torch.cat([short for _, short in found]), True
    )
    # The candidates that a short list lacks all score 0.
    candidates = trial.negatives_of(ends)
    zeros = (candidates - listed.x.bincount(minlength=graph.num_nodes)[ends]) * is_short[ends]
    return replace(
        counts,
        above=counts.above + zeros * (positives < 0),
        tied=counts.tied + zeros * (positives == 0),
    )
