"""`evaluate`: from the caller's request to trials, and from their metrics to a table."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tplink.cluster.crew import Crew
from tplink.cluster.folder import Shard
from tplink.errors import TplinkError, counted, quote, unknown, whole_number
from tplink.evaluation.fixed import fixed_trial
from tplink.evaluation.measure import Measured, Metric, Request, measure
from tplink.evaluation.splits import SPLIT_BYTES_PER_LINK, Trial, held_links, hold_out
from tplink.evaluation.usual import (
    FEW_REPEATS,
    MANY_REPEATS,
    SMALL_LINKS,
    USUAL_METRICS,
    WITH_GIVEN_NEGATIVES,
    usual_indices,
)
from tplink.graph import Graph, require_graph
from tplink.indices import Index, resolve_indices
from tplink.memory import Memory, claim
from tplink.progress import log, notes_once

DECIMALS = 12


def _request(
    negatives: Any, metrics: str | Sequence[str] | None, top: int | str, exact: bool | None, memory: Memory
) -> Request:
    if isinstance(negatives, str) and negatives not in ("uniform", "degree"):
        raise unknown("kind of negatives", negatives, ["uniform", "degree", "a number", "pairs"])
    is_drawn = isinstance(negatives, str | Real)
    if exact and not (is_drawn and negatives == "uniform"):
        raise TplinkError("an exact AUC counts all negatives, so it cannot go with a choice of negatives")
    if metrics is None:
        metrics = USUAL_METRICS if is_drawn else WITH_GIVEN_NEGATIVES
    parsed = list(
        dict.fromkeys(map(Metric.parse, metrics.split(",") if isinstance(metrics, str) else metrics))
    )
    if not parsed:
        raise TplinkError("the list of metrics is empty")
    negatives = whole_number("negatives", negatives) if isinstance(negatives, Real) else negatives
    return Request(parsed, None if top == "probe" else whole_number("top", top), negatives, exact, memory)


def _repeats(graph: Graph, split: str, repeats: int | None, folds: int | None, fixed: bool) -> int:
    if fixed and (split != "random" or folds is not None or repeats not in (None, 1)):
        raise TplinkError("test is a fixed split, so it cannot go with split, repeats or folds")
    if folds is not None and repeats is not None:
        raise TplinkError("give repeats or folds, not both")
    if split == "time" and repeats not in (None, 1):
        raise TplinkError(f"there is only one split by time, so repeats cannot be {quote(repeats)}")
    if folds is not None or repeats is not None:
        return whole_number("repeats", repeats) if folds is None else whole_number("folds", folds, 2)
    return 1 if fixed or split == "time" else MANY_REPEATS if graph.num_edges <= SMALL_LINKS else FEW_REPEATS


def _row(runs: Sequence[Measured]) -> dict[str, float]:
    row = {}
    for name in runs[0].values:
        values = np.array([run.values[name] for run in runs])
        mean, spread = float(values.mean()), float(values.std(ddof=1)) if len(runs) > 1 else math.nan
        if name == "prediction_power":  # one split with no hit would make a mean of logarithms -inf
            mean, spread = (math.log10(mean), spread / mean / math.log(10)) if mean else (-math.inf, math.nan)
        row.update({name: round(mean, DECIMALS), f"{name}_std": round(spread, DECIMALS)})
        if name == "auc":
            row["auc_se"] = round(
                math.hypot(*(run.sampling_error or 0 for run in runs)) / len(runs), DECIMALS
            )
    return row


def _mean_curves(runs: Sequence[Measured]) -> dict[str, list[float]]:
    alike = [
        run.curves for run in runs if len(run.curves.get("top", [])) == len(runs[0].curves.get("top", []))
    ]
    return {name: np.mean([curves[name] for curves in alike], axis=0).round(6).tolist() for name in alike[0]}


def _table(labels: list[str], runs: list[list[Measured]], protocol: dict[str, Any]) -> pd.DataFrame:
    by_index = dict(zip(labels, zip(*runs)))
    table = pd.DataFrame([{"index": label, **_row(runs)} for label, runs in by_index.items()])
    sampled = [
        label for label, runs in by_index.items() if any(run.sampling_error is not None for run in runs)
    ]
    if sampled and "auc" in table:
        which = "" if len(sampled) == len(by_index) else f" of {', '.join(sampled)}"
        log.info("the AUC%s is from a sample of the negatives, with the standard error in auc_se", which)
    curves = {label: _mean_curves(runs) for label, runs in by_index.items()}
    table.attrs.update(protocol, sampled=sampled, curves=curves)
    return table


def _measure_all(
    graph: Graph,
    indices: list[Index],
    request: Request,
    count: int,
    seed: int,
    make_trial: Callable[[int], Trial],
    crew: Crew | None,
    identity: list[Any],
) -> list[list[Measured]] | None:
    """A shard is one trial, or with more processes than trials, some of its indices."""
    crew = crew or Crew()
    crew.begin(graph, indices, None, *identity)
    groups = min(math.ceil(crew.shards_for(0) / count), len(indices))

    def compute(shard: int) -> Shard:
        number, group = divmod(shard, groups)
        found = measure(make_trial(number), indices[group::groups], request, [seed, number, 1])
        return {"json": np.array(json.dumps(list(map(vars, found))))}

    if (shards := crew.run([], count * groups, compute)) is None:
        return None
    found = [[Measured(**fields) for fields in json.loads(shard["json"].item())] for shard in shards]
    return [
        [found[number * groups + i % groups][i // groups] for i in range(len(indices))]
        for number in range(count)
    ]


def describe(protocol: dict[Any, Any]) -> str:
    splits = {
        "fixed": "a fixed split",
        "time": "a split by time",
    }.get(
        protocol["split"],
        counted(protocol["repeats"], "fold" if protocol["folds"] else f"{protocol['split']} split"),
    )
    negatives = {"uniform": "uniform", "degree": "degree-matched"}.get(
        protocol["negatives"], protocol["negatives"]
    )
    return f"{splits}, {negatives} negatives, precision at {protocol['top']}"


def evaluate(
    graph: Graph,
    indices: str | Index | Sequence[str | Index] | None = None,
    probe: float = 0.1,
    repeats: int | None = None,
    split: str = "random",
    top: int | str = 100,
    seed: int = 0,
    *,
    folds: int | None = None,
    negatives: Any = None,
    metrics: str | Sequence[str] | None = None,
    exact: bool | None = None,
    test: Any = None,
    valid: Any = None,
    memory: Memory = None,
    distributed: Any = False,
) -> pd.DataFrame:
    """How well each index finds held-out links: a row for each, with the mean and spread of each metric.

    The protocol is in `.attrs`. With `test`, the graph is the training graph of a fixed split, and gains the
    links of `valid`. `negatives` is "uniform", "degree", a number to draw or, with `test`, the pairs.
    `distributed` is as in `score`.

    >>> ring = Graph([(i, (i + step) % 40) for i in range(40) for step in (1, 2, 3)])
    >>> evaluate(ring, ["cn", "pa"], repeats=5).auc.gt(0.9).tolist()
    [True, False]
    """
    require_graph(graph)
    labels, chosen = resolve_indices(
        usual_indices(graph.topology) if indices is None else indices, graph.bipartite
    )
    request = _request("uniform" if negatives is None else negatives, metrics, top, exact, memory)
    count, seed = _repeats(graph, split, repeats, folds, test is not None), whole_number("seed", seed, 0)
    given = None if isinstance(request.negatives, str | int) else negatives
    protocol: dict[str, Any] = {"split": split, "probe": 1 / folds if folds else probe, "repeats": count}
    protocol.update(
        folds=folds, seed=seed, top=top, negatives=request.negatives if given is None else "given"
    )
    claim(graph.device, memory, SPLIT_BYTES_PER_LINK * graph.num_edges, "splitting the graph")
    make_trial: Callable[[int], Trial]
    if test is not None:
        trial, ends, facts = fixed_trial(graph, test, given, valid)
        request, make_trial = replace(request, negatives=ends or request.negatives), lambda _: trial
        protocol.update(facts, split="fixed", probe=None)
    elif given is not None or valid is not None:
        raise TplinkError(
            "valid, and negatives given as pairs, belong to a fixed split; give its test links too"
        )
    else:

        def make_trial(number: int) -> Trial:
            held = held_links(graph.topology, split, probe, seed, folds, number, graph.times)
            return Trial.of(*hold_out(graph.topology, held))

    identity = [
        protocol,
        request.metrics,
        exact,
        *([] if test is None else [*trial[1:3], *trial.known, *(ends or [])]),
    ]
    with notes_once():
        runs = _measure_all(graph, chosen, request, count, seed, make_trial, Crew.of(distributed), identity)
    if runs is None:
        return pd.DataFrame()
    protocol.update(probe_links=runs[-1][0].probe_links, candidates=runs[-1][0].candidates)
    log.info("%s; %s held out", describe(protocol), counted(protocol["probe_links"], "link"))
    table = _table(labels, runs, protocol)
    if indices is None:
        table = table.sort_values(table.columns[1], ascending=False, kind="stable", ignore_index=True)
    return table
