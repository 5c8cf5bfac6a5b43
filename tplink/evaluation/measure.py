"""Compute the requested metrics of some indices on one trial."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.errors import TplinkError, quote, unknown
from tplink.evaluation import counting, rankings
from tplink.evaluation.curves import Points, points_of
from tplink.evaluation.limits import MOST_RANKED
from tplink.evaluation.negatives import distinct_negatives, pairs_in_reach, reach_on
from tplink.evaluation.rank_counts import RankCounts, Tally, counts_against_own, counts_against_shared
from tplink.evaluation.trial import Trial
from tplink.indices import Index
from tplink.indices.promises import check_promises
from tplink.scoring.job import Job

METRICS = ["auc", "precision", "prediction_power", "average_precision", "mrr"]
PER_NODE = ["recall", "ndcg", "map", "hit_rate", "node_precision"]  # means over the nodes' own lists
METRICS_AT_K = ["precision", "hits", *PER_NODE]
AFFORDABLE_PAIRS = 10_000_000  # to score for one exact AUC: about a second on two cores


class Metric(NamedTuple):
    """A metric's name and any cut-off k, as in hits@20."""

    name: str
    k: int | None

    @classmethod
    def parse(cls, text: str) -> "Metric":
        """Read a metric from a text such as "auc" or "hits@20"."""
        match = re.fullmatch(r"(\w+)(?:@(\d+))?", str(text).strip().lower())
        if not match or match[1] not in (METRICS_AT_K if match[2] else METRICS):
            raise unknown("metric", str(text), [*METRICS, *(f"{name}@K" for name in METRICS_AT_K)])
        if not match[2]:
            return cls(match[1], None)
        k = int(Decimal(match[2]))  # `int` alone refuses a text of thousands of digits
        if not 1 <= k <= MOST_RANKED:
            raise TplinkError(f"K in {quote(text)} must be at least 1 and at most {MOST_RANKED:,}")
        return cls(match[1], k)

    def __str__(self) -> str:
        return f"{self.name}@{self.k}" if self.k else self.name


@dataclass(frozen=True)
class Request:
    """The metrics to measure on each trial, and the negatives to measure them against."""

    metrics: Sequence[Metric]
    top: int | None  # L; None for the number of probe links
    negatives: str | int | tuple[Tensor, Tensor]  # how to draw them, how many, or their ids, [N] or [P, K]
    exact: bool | None
    fill: bool = False  # whether each node's list is that of `recommend(fill=True)`
    keeps_nodes: bool = False  # whether a result has each node's value, and not only their mean

    def names(self, *wanted: str) -> list[Metric]:
        """Return the requested metrics that have one of these names."""
        return [metric for metric in self.metrics if metric.name in wanted]


@dataclass
class IndexCounts:
    """One index's scores of the probe links, and their rank counts. The comments name who reads each."""

    positives: Tensor
    overall: RankCounts  # auc
    ranks: RankCounts  # average precision
    own: RankCounts  # mrr and hits
    best: RankCounts | None  # precision
    sampling_error: float | None = None


@dataclass
class Measured:
    """The result of one index on one trial."""

    values: dict[str, float]
    sampling_error: float | None  # of AUC; None where nothing was sampled
    curves: Points
    by_node: dict[str, list[float]] = field(default_factory=dict)  # the terms of the per-node metrics


def _counts_all(trial: Trial, index: Index, request: Request) -> bool:
    """Decide whether to count all negatives rather than a sample."""
    if request.names("average_precision", "mrr"):
        if request.exact is False:
            raise TplinkError(
                "mrr and average_precision cannot be sampled; give a number of negatives instead"
            )
        return True
    if request.exact is None and index.proposers(trial.train):
        return False
    if request.exact is None:
        reach = reach_on(trial.train, index)
        return (
            bool(request.names("auc")) and int(pairs_in_reach(trial.train, reach).sum()) <= AFFORDABLE_PAIRS
        )
    return request.exact


def _given(trial: Trial, job: Job, x: Tensor, y: Tensor, drawn: bool) -> list[IndexCounts]:
    """Count against the negatives (x, y): shared ones [N], or each link's own [P, K]."""
    found = []
    ends = torch.cat([trial.x, x.flatten()]), torch.cat([trial.y, y.flatten()])
    for scores in job.scores(*ends).T:
        positives = scores[: len(trial.x)]
        negatives = scores[len(trial.x) :]
        tally = Tally(positives, negatives)
        pooled = tally.rank_counts()
        own = pooled if x.ndim == 1 else counts_against_own(positives, negatives.view_as(x))
        error = counting.sampling_error(tally) * (1 - len(x) / trial.negatives) ** 0.5 if drawn else None
        found.append(IndexCounts(positives, pooled, pooled, own, None if drawn else pooled, error))
    return found


def _count(trial: Trial, job: Job, request: Request, seed: list[int]) -> list[IndexCounts]:
    """Count, for each index, how the probe links rank among the requested negatives."""
    negatives = request.negatives
    indices = job.indices
    random = np.random.default_rng(seed)
    if isinstance(negatives, tuple):
        return _given(trial, job, *negatives, drawn=False)
    if not trial.negatives:
        raise TplinkError("there are no negatives: every pair of nodes is a link")
    if isinstance(negatives, int):
        return _given(trial, job, *distinct_negatives(trial, negatives, random, job.memory), drawn=True)
    matched = negatives == "degree"
    found = {}
    counted = [i for i, index in enumerate(indices) if not matched and _counts_all(trial, index, request)]
    for i, tally in zip(counted, counting.against_all(trial, job.using(*(indices[i] for i in counted)))):
        whole = tally.rank_counts()
        found[i] = IndexCounts(tally.levels[tally.level], whole, whole, whole, whole)
    if sampled := [i for i in range(len(indices)) if i not in found]:
        tallies, first = counting.against_sample(
            trial, job.using(*(indices[i] for i in sampled)), matched, random
        )
        for i, tally, scores in zip(sampled, tallies, first):
            positives = scores[: len(trial.x)]
            balanced = counts_against_shared(positives, scores[len(trial.x) :])
            found[i] = IndexCounts(
                positives, tally.rank_counts(), balanced, balanced, None, counting.sampling_error(tally)
            )
    return [found[i] for i in range(len(indices))]


def _over_all_pairs(trial: Trial, job: Job, found: IndexCounts, request: Request) -> Measured:
    """Compute those of the requested metrics of one index that are over the whole graph."""
    index = job.index
    top = request.top or len(trial.x)
    hits_all = request.negatives == "uniform"  # then hits@K is against all negatives
    at_top = request.names("precision", "prediction_power")
    if hits_all:
        at_top += request.names("hits")
    best = found.best
    if at_top and (not best or (index.proposers(trial.train) and not isinstance(request.negatives, tuple))):
        deepest = max(metric.k or top for metric in at_top)
        best = rankings.against_best(trial, job, found.positives, deepest)
    sources: dict[str, Any] = {
        "auc": found.overall,
        "average_precision": found.ranks,
        "mrr": found.own,
        "hits": best if hits_all else found.own,
        "precision": best,
        "lift": best,
    }
    values = {}
    for metric in request.names(*METRICS, "hits"):
        # Prediction power is the logarithm of the mean lift, so each trial reports its lift.
        name = "lift" if metric.name == "prediction_power" else metric.name
        depth = [metric.k or top] if name in (*METRICS_AT_K, "lift") else []
        values[str(metric)] = getattr(sources[name], name)(*depth)
    shown = max((metric.k or top for metric in request.names("precision")), default=0)
    # A sample that was drawn for the AUC has too few negatives near the top for a precision-recall curve.
    has_ranks = found.ranks is found.overall or request.names("average_precision")
    curves = points_of(found.overall, found.ranks if has_ranks else None, best if shown else None, shown)
    return Measured(values, found.sampling_error, curves)


def _by_node(trial: Trial, job: Job, positives: Tensor | None, request: Request) -> dict[str, Tensor]:
    """Compute each requested per-node metric of one index, for each node that has a probe link."""
    metrics = request.names(*PER_NODE)
    if not metrics:
        return {}
    deepest = max(metric.k or 0 for metric in metrics)
    lists = rankings.for_each_node(trial, job, positives, deepest, request.fill)
    return {str(metric): getattr(lists, f"{metric.name}_by_list")(metric.k) for metric in metrics}


def _measured(trial: Trial, job: Job, found: IndexCounts | None, request: Request) -> Measured:
    """Compute the requested metrics of one index. Without its counts, all of them are per node."""
    result = Measured({}, None, {}) if found is None else _over_all_pairs(trial, job, found, request)
    by_node = _by_node(trial, job, None if found is None else found.positives, request)
    values = result.values | {name: float(of_nodes.mean()) for name, of_nodes in by_node.items()}
    result.values = {str(metric): values[str(metric)] for metric in request.metrics}
    if request.keeps_nodes:
        result.by_node = {name: of_nodes.tolist() for name, of_nodes in by_node.items()}
    return result


def measure(trial: Trial, job: Job, request: Request, seed: list[int]) -> list[Measured]:
    """Measure each index of a job on the trial's training graph. `seed` fixes any sample of negatives."""
    for index in job.indices:
        check_promises(index, trial.train)
    needs_negatives = len(request.names(*PER_NODE)) < len(request.metrics)
    found = _count(trial, job, request, seed) if needs_negatives else [None] * len(job.indices)
    return [_measured(trial, job.using(index), counts, request) for index, counts in zip(job.indices, found)]
