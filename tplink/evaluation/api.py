"""`evaluate`: check the caller's request, make its trials, and measure each index on them."""

import json
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tplink.core.rebuild import rebuild_bytes
from tplink.distributed.checkpoint import Shard, WorkSoFar
from tplink.distributed.workers import Workers
from tplink.errors import TplinkError, counted, quote, unknown, whole_number
from tplink.evaluation.fixed import fixed_trial
from tplink.evaluation.limits import MOST_NEGATIVES, MOST_RANKED, MOST_SPLITS
from tplink.evaluation.measure import Measured, Metric, Request, measure
from tplink.evaluation.results import SplitResult, TrialSize, summary_table
from tplink.evaluation.splits import make_split, probe_fraction
from tplink.evaluation.trial import Trial
from tplink.evaluation.usual import (
    FEW_REPEATS,
    MANY_REPEATS,
    USUAL_METRICS,
    WITH_GIVEN_NEGATIVES,
    usual_indices,
)
from tplink.graph.graph import Graph, require_graph
from tplink.graph.inputs import split_by_label
from tplink.indices import Index
from tplink.indices.tags import has_few_links
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import notes_once
from tplink.scoring.job import Job
from tplink.scoring.model import Model
from tplink.scoring.requests import SomeIndices, resolve_labelled, unless_it_has_seen
from tplink.scoring.start import name_job

RESULT_BYTES = 20_000  # for one index on one split: its curves, as text in a shard and again as numbers
METRIC_BYTES = 400  # likewise, for each metric


def _request(
    negatives: Any, metrics: str | Sequence[str] | None, top: int | str, exact: bool | None
) -> Request:
    """Check the options that say what to measure, and return them as a request."""
    if isinstance(negatives, str) and negatives not in ("uniform", "degree"):
        raise unknown("kind of negatives", negatives, ["uniform", "degree", "a number", "pairs"])
    is_drawn = isinstance(negatives, str | Real)
    if exact and not (is_drawn and negatives == "uniform"):
        raise TplinkError("an exact AUC counts all negatives, so it cannot go with a choice of negatives")
    if isinstance(negatives, Real):
        negatives = whole_number("negatives", negatives, most=MOST_NEGATIVES)
    if metrics is None:
        metrics = USUAL_METRICS if is_drawn else WITH_GIVEN_NEGATIVES
    elif isinstance(metrics, str) or not isinstance(metrics, Iterable):
        metrics = str(metrics).split(",")
    parsed = list(dict.fromkeys(map(Metric.parse, metrics)))
    if not parsed:
        raise TplinkError("the list of metrics is empty")
    length = None if top == "probe" else whole_number("top", top, most=MOST_RANKED)
    return Request(parsed, length, negatives, exact)


def _split_protocol(
    graph: Graph, split: str | None, probe: Any, repeats: int | None, folds: int | None, is_fixed: bool
) -> dict[str, Any]:
    """Check how the caller wants links held out, and fill in the defaults."""
    if is_fixed:
        if (
            split not in (None, "random")
            or probe is not None
            or folds is not None
            or repeats not in (None, 1)
        ):
            raise TplinkError("test is a fixed split, so it cannot go with split, probe, repeats or folds")
        return {"split": "fixed", "probe": None, "repeats": 1, "folds": None}
    if folds is not None and repeats is not None:
        raise TplinkError("give repeats or folds, not both")
    if split is None:
        split = "random" if graph.times is None else "time"
    if split == "time" and repeats not in (None, 1):
        raise TplinkError(
            f"there is only one split by time, so repeats cannot be {quote(repeats)}; to ignore the times,"
            " ask for random splits (--split random, split='random')"
        )
    probe = probe_fraction(probe, folds)
    if folds is not None:
        count = int(folds)
    elif repeats is not None:
        count = whole_number("repeats", repeats, most=MOST_SPLITS)
    elif split == "time":
        count = 1
    else:
        count = MANY_REPEATS if has_few_links(graph.topology) else FEW_REPEATS
    return {"split": split, "probe": probe, "repeats": count, "folds": folds}


def _measure_all(
    indices: list[Index],
    memory: Memory,
    request: Request,
    count: int,
    seed: int,
    make_trial: Callable[[int], Trial],
    workers: Workers,
) -> list[SplitResult] | None:
    """Measure all indices on `count` trials. Return None in a process that does not get the result.

    A shard is one trial. With more processes than trials, it is one group of the indices on a trial.
    """
    groups = min(math.ceil(workers.shards_for(0) / count), len(indices))

    def compute(shard: int, so_far: WorkSoFar) -> Shard:
        """Measure one group of indices on one trial."""
        number, group = divmod(shard, groups)
        trial = make_trial(number)
        size = TrialSize.of(trial)
        results = []
        if not size.is_empty:
            job = Job.fitting(trial.train, indices[group::groups], memory)
            results = measure(trial, job, request, [seed, number, 1])
        return {"json": np.array(json.dumps({"size": size, "results": list(map(vars, results))}))}

    shards = workers.run([], count * groups, compute, one_task_each=False)
    if shards is None:
        return None
    splits = []
    for number in range(count):
        parts = [
            json.loads(shard["json"].item()) for shard in shards[number * groups : (number + 1) * groups]
        ]
        size = TrialSize(*parts[0]["size"])
        measured = range(0 if size.is_empty else len(indices))
        splits.append(
            SplitResult(size, [Measured(**parts[i % groups]["results"][i // groups]) for i in measured])
        )
    return splits


@public
def evaluate(
    graph: Graph,
    indices: SomeIndices = None,
    probe: float | None = None,
    repeats: int | None = None,
    split: str | None = None,
    top: int | str = 100,
    seed: int = 0,
    *,
    folds: int | None = None,
    cold: str = "skip",
    negatives: Any = None,
    metrics: str | Sequence[str] | None = None,
    exact: bool | None = None,
    test: Any = None,
    valid: Any = None,
    memory: Memory = None,
    distributed: Any = False,
) -> pd.DataFrame:
    """Hold some links out, and measure how well each index finds them.

    Args:
        graph: The whole graph or, with `test`, its training part.
        indices: The indices or models to compare; by default, a set that suits the graph. A model that has
            learned from links that are held out is fitted again without them.
        probe: The fraction of the links to hold out; 0.1 by default.
        repeats: The number of splits; 20 by default, or 3 on a large graph.
        split: "random", "connected" or "time". The default is "time" if the links have times, else "random".
        top: The length of the list for precision, or "probe" for the number of probe links.
        seed: Fixes the splits and any sample of negatives.
        folds: Cross-validate over this many folds, instead of `probe` and `repeats`.
        cold: "skip" leaves out the pairs that have an end with no training link, and "keep" judges them.
            A fixed split with given negatives always keeps them.
        negatives: "uniform" (the default), "degree", a number to draw or, with `test`, the pairs.
        metrics: Names such as "auc,recall@10".
        exact: Whether the AUC counts all negatives or a sample; by default the cost decides.
        test: The probe links of a fixed split. Rows whose 0/1 `label` is 0 are its default negatives.
        valid: Its validation links, which join the training graph as by `Graph.with_edges`.
        memory: The most memory to use, such as "4G".
        distributed: As in `score`.

    Returns:
        A row for each index, with the mean and standard deviation of each metric. The protocol and the
        counts of skipped pairs are in `.attrs`.

    >>> ring = Graph([(i, (i + step) % 40) for i in range(40) for step in (1, 2, 3)])
    >>> evaluate(ring, ["cn", "pa"], repeats=5).auc.gt(0.9).tolist()
    [True, False]
    """
    require_graph(graph)
    labelled = resolve_labelled(graph, usual_indices(graph.topology) if indices is None else indices)
    labels = list(labelled)
    requested = list(labelled.values())
    if cold not in ("skip", "keep"):
        raise TplinkError(f"cold must be 'skip' or 'keep', not {quote(cold)}")
    seed = whole_number("seed", seed, 0)
    test, labelled_negatives = split_by_label(test)
    valid = split_by_label(valid)[0]
    negatives = labelled_negatives if negatives is None else negatives
    request = _request("uniform" if negatives is None else negatives, metrics, top, exact)
    given_negatives = None if isinstance(request.negatives, str | int) else negatives
    if test is None and (given_negatives is not None or valid is not None):
        raise TplinkError(
            "valid, and negatives given as pairs, belong to a fixed split; give its test links too"
        )
    protocol = _split_protocol(graph, split, probe, repeats, folds, test is not None)
    protocol.update(seed=seed, top=top, negatives=request.negatives, cold=cold)
    if given_negatives is not None:
        protocol.update(negatives="given", cold="keep")
    count = protocol["repeats"]
    result_bytes = count * len(labels) * (RESULT_BYTES + METRIC_BYTES * len(request.metrics))
    job = f"evaluating {counted(count, 'split')} for {counted(len(labels), 'index setting')}"
    claim(graph.device, memory, rebuild_bytes(graph.topology) + result_bytes, job)

    identity: list[Any] = [protocol, request.metrics, exact]  # processes that share a job must agree on it
    if test is not None:
        train, fixed, negative_ends, facts = fixed_trial(graph, test, given_negatives, valid)
        request = replace(request, negatives=negative_ends or request.negatives)
        protocol.update(facts)
        identity += [fixed.x, fixed.y, *fixed.known, *(negative_ends or [])]
        requested = [unless_it_has_seen(train, one, (fixed.x, fixed.y)) for one in requested]
    else:
        requested = [unless_it_has_seen(graph, one) for one in requested]
    # A model that is left scores any split alike. Only on a fixed split can it hold a vector for each node.
    chosen = [
        one.scorer(graph if test is None else train) if isinstance(one, Model) else one for one in requested
    ]

    def make_trial(number: int) -> Trial:
        """Return the trial with this number: the caller's own test, or a split of the graph."""
        if test is not None:
            trial = fixed
        else:
            method = protocol["split"]
            fraction = protocol["probe"]
            trial = Trial.of(*make_split(graph.topology, method, fraction, seed, folds, number))
        return trial.without_cold_pairs() if protocol["cold"] == "skip" else trial

    workers = Workers.of(distributed)
    with notes_once():
        name_job(workers, graph, requested, *identity)
        workers.plan()
        splits = _measure_all(chosen, memory, request, count, seed, make_trial, workers)
    if splits is None:
        return pd.DataFrame()
    if protocol["split"] == "time":  # links of one time stay together, so the cut may be off the request
        protocol["probe"] = (splits[0].size.probe_links + splits[0].size.cold_links) / graph.num_edges
    table = summary_table(labels, splits, protocol)
    if indices is None:
        table = table.sort_values(table.columns[1], ascending=False, kind="stable", ignore_index=True)
    return table
