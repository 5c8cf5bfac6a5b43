"""`features`: scores to train a model on.

A link that is in the graph gives itself away, so it must be scored without itself. That alone is not enough:
if non-links were scored in the whole graph, any index that depends on the number of links would tell the two
apart. So links and non-links are dealt into the same folds, and a fold's pairs are all scored in one graph.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.csr import pack, unpack
from tplink.core.rebuild import rebuild_bytes, with_isolated_copies
from tplink.core.topology import Topology
from tplink.distributed.workers import Workers
from tplink.errors import whole_number
from tplink.evaluation.limits import MOST_SPLITS
from tplink.evaluation.splits import hold_out
from tplink.graph.graph import Graph, require_graph
from tplink.indices import Index
from tplink.indices.fitting import Learner, chosen, fitted
from tplink.indices.tags import has_few_links
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log, notes_once
from tplink.runtime.progress import with_progress
from tplink.scoring.api import look_up_pairs
from tplink.scoring.job import Job
from tplink.scoring.model import Model
from tplink.scoring.requests import SomeIndices, is_list, resolve_all, unless_it_has_seen
from tplink.scoring.start import fit_once, job_on

MANY_FOLDS = 50
FEW_FOLDS = 20
TRAININGS = 3  # of an index such as `stack`, each for a third of the folds
DEALING_BYTES = 200  # for each pair


def _deal(is_link: np.ndarray, most_folds: int, random: np.random.Generator) -> np.ndarray:
    """Give each pair a fold, so that all folds have the same mix of links and non-links."""
    link_folds = random.permutation(is_link.sum()) % most_folds
    folds = np.empty(len(is_link), np.int64)
    folds[is_link] = link_folds
    # Each non-link follows a link. Folds that are one link larger then get more non-links too.
    folds[~is_link] = link_folds[random.permutation((~is_link).sum()) % len(link_folds)]
    return folds


def _isolated_ends(graph: Topology, ends: np.ndarray, is_link: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Mark the ends [2, P] that have no link once the links of their pair's fold are removed."""
    degree = graph.degree + graph.degree[graph.twin] if graph.directed else graph.degree
    keys = folds * graph.num_nodes + graph.node_rank(ends)
    fold_and_node = np.unique(keys, return_inverse=True)[1].reshape(ends.shape)
    removed = np.bincount(fold_and_node[:, is_link].ravel(), minlength=ends.size)
    return removed[fold_and_node] == degree[graph.ids].cpu().numpy()[ends]


def _balance_cold_pairs(
    graph: Topology, ends: np.ndarray, is_link: np.ndarray, folds: np.ndarray, random: np.random.Generator
) -> None:
    """Make as large a fraction of the non-links cold as of the links, by changing `ends` and `folds`.

    A node's only link is cold without its fold, but non-links drawn among the graph's nodes seldom are. So
    some non-links move to the fold of a cold link, and take its isolated end in place of one of their own.
    """
    is_isolated = _isolated_ends(graph, ends, is_link, folds)
    is_cold = is_isolated[0] | is_isolated[1]
    count = round(is_cold[is_link].mean() * (~is_link).sum()) - int(is_cold[~is_link].sum())
    if count <= 0:
        return
    changed = random.choice(np.flatnonzero(~is_link & ~is_cold), count, replace=False)
    copied = random.choice(np.flatnonzero(is_link & is_cold), count)
    new_ends = np.where(is_isolated[:, copied], ends[:, copied], ends[:, changed])
    is_loop = graph.node_rank(new_ends[0]) == graph.node_rank(new_ends[1])
    ends[:, changed] = np.where(is_loop, ends[:, copied], new_ends)
    folds[changed] = folds[copied]
    log.warning(
        "%s of the links have an end with no link outside their fold. So that this gives no label away, %s"
        " of the other pairs were scored with an isolated end too",
        f"{is_cold[is_link].mean():.1%}",
        f"{count:,}",
    )


def _with_own_features(graph: Topology, given: np.ndarray, ends: np.ndarray) -> tuple[Topology, np.ndarray]:
    """Replace each borrowed isolated end by an isolated copy of the `given` one, in the graph and in `ends`.

    Isolated nodes differ in their features, and a pair must be scored by those of its own ends.
    """
    is_borrowed = ends != given
    grown, new_rank = with_isolated_copies(graph, torch.from_numpy(given[is_borrowed]).to(graph.device))
    return grown, new_rank.cpu().numpy()[given] + is_borrowed


def _trained_without(
    whole: Topology, links: np.ndarray, indices: Sequence[Index], memory: Memory
) -> list[Index]:
    """Train each index whose model serves any graph, on the graph without the marked links.

    A model can remember the links that it saw, so it must not score those. One that learns a vector for each
    node is left as it is, to be fitted to each fold's own graph.
    """
    is_trained = [isinstance(index, Learner) and not index.learns_nodes for index in indices]
    if not any(is_trained):
        return list(indices)
    rest = hold_out(whole, links)[0]
    return [fitted(index, rest, memory) if trains else index for index, trains in zip(indices, is_trained)]


def _score_out_of_fold(
    whole: Topology,
    x: Tensor,
    y: Tensor,
    indices: Sequence[Index],
    most_folds: int,
    seed: int,
    memory: Memory,
) -> Tensor:
    """Score the pairs in folds, each on a graph without that fold's links."""
    needed = rebuild_bytes(whole) + len(x) * (DEALING_BYTES + 24 * len(indices))
    claim(whole.device, memory, needed, "folding the graph")
    indices = [chosen(index, whole, memory) for index in indices]  # so that a column holds one index

    # Each distinct pair is dealt once. Its ends are name ranks, which stay the same when links are removed.
    a, b = whole.name_rank[x], whole.name_rank[y]
    keys, pair_number = pack(a.minimum(b), a.maximum(b)).unique(return_inverse=True)
    a, b = unpack(keys)
    linked = ops.linked(whole.csr, whole.ids[a], whole.ids[b])
    is_link = linked.cpu().numpy()
    ends = torch.stack([a, b]).cpu().numpy()
    random = np.random.default_rng(seed)
    folds = _deal(is_link, most_folds, random)
    given_ends = ends.copy()
    _balance_cold_pairs(whole, ends, is_link, folds, random)

    link_folds = np.full(whole.num_links, -1)
    link_folds[whole.link_numbers(a[linked], b[linked]).cpu().numpy()] = folds[is_link]
    if whole.node_features is not None:
        whole, ends = _with_own_features(whole, given_ends, ends)
    scores = whole.degree.new_empty((len(keys), len(indices)))
    by_training = sorted(range(folds.max() + 1), key=lambda fold: fold % TRAININGS)
    for fold in with_progress(by_training, "scoring out of fold"):
        if fold < TRAININGS:
            is_unseen = (link_folds >= 0) & (link_folds % TRAININGS == fold)
            trained = _trained_without(whole, is_unseen, indices, memory)
        rest = hold_out(whole, link_folds == fold)[0]
        rows = np.flatnonzero(folds == fold)
        first, second = (rest.ids[torch.from_numpy(end[rows]).to(whole.device)] for end in ends)
        scores[torch.from_numpy(rows).to(whole.device)] = Job.fitting(rest, trained, memory).scores(
            first, second
        )
    return scores[pair_number]


@public
def features(
    graph: Graph,
    pairs: Any,
    index: SomeIndices = None,
    *,
    folds: int | None = None,
    seed: int = 0,
    unknown: str = "error",
    memory: Memory = None,
) -> Tensor:
    """Score pairs to train a model on, so that the scores do not show which pairs are links of the graph.

    The pairs are dealt into folds, and each is scored in the graph without the links of its fold, and so
    without their weights and events. Give the links and the non-links in one call. If some links then have an
    isolated end, as large a fraction of the non-links is scored with one. If no pair is a link, the result is
    that of `score`.

    Args:
        graph, pairs, index, unknown, memory: As in `score`.
        folds: The number of folds; 50 by default, or 20 on a large graph. Fewer links get a fold each.
        seed: Fixes how the pairs are dealt.

    Returns:
        Float64 scores on the graph's device: [P], or [P, I] for a list of indices.

    >>> features(Graph([(0, 1), (1, 2), (2, 3), (3, 0)]), [(0, 1), (0, 2)], "pa").tolist()
    [1.0, 2.0]
    """
    seed = whole_number("seed", seed, 0)
    if folds is not None:
        folds = whole_number("folds", folds, 2, most=MOST_SPLITS)

    require_graph(graph)
    requested = resolve_all(graph, index)
    extended, x, y = look_up_pairs(graph, pairs, unknown)
    whole = extended.topology
    workers = Workers()
    with notes_once():
        if ops.linked(whole.csr, x, y).any():
            requested = [unless_it_has_seen(graph, one) for one in requested]
            indices = [one.scorer(extended) if isinstance(one, Model) else one for one in requested]
            usual_folds = MANY_FOLDS if has_few_links(whole) else FEW_FOLDS
            scores = _score_out_of_fold(whole, x, y, indices, folds or usual_folds, seed, memory)
        else:
            models = [fit_once(graph, one, memory, workers) for one in requested]
            scores = job_on(extended, models, memory, workers).scores(x, y)
    return scores if is_list(index) else scores.squeeze(1)
