"""From the results of each split to the table that `evaluate` returns, and the notes that go with it."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tplink.errors import TplinkError, counted
from tplink.evaluation.measure import PER_NODE, Measured, Metric
from tplink.evaluation.trial import Trial
from tplink.runtime.notes import log

DECIMALS = 12
KEEP_ADVICE = "--cold keep (cold='keep') judges them too"


class TrialSize(NamedTuple):
    """The numbers of pairs that a trial judges, and of the cold ones that it skips."""

    probe_links: int
    negatives: int
    cold_links: int
    cold_negatives: int

    @classmethod
    def of(cls, trial: Trial) -> "TrialSize":
        """Count a trial's probe links and negatives, and those that were skipped."""
        return cls(len(trial.x), trial.negatives, trial.skipped_links, trial.skipped_negatives)

    @property
    def is_empty(self) -> bool:
        """True if skipping the cold pairs has left no probe link, or no negative."""
        return not self.probe_links or (self.cold_negatives > 0 and not self.negatives)


class SplitResult(NamedTuple):
    """The size of one trial, and what each index achieved on it."""

    size: TrialSize
    by_index: list[Measured]  # none for an empty trial


def _is_per_node(metric: str) -> bool:
    """Say whether a metric is a mean over the nodes' own lists."""
    return Metric.parse(metric).name in PER_NODE


def describe(protocol: dict[Any, Any]) -> str:
    """Put the protocol in a few words, for a note or a picture's title."""
    if protocol["split"] == "fixed":
        parts = ["a fixed split"]
    elif protocol["split"] == "time":
        parts = ["a split by time"]
    elif protocol["split"] == "last":
        parts = [f"{counted(protocol['repeats'], 'split')} with one link of each source held out"]
    else:
        parts = [counted(protocol["repeats"], "fold" if protocol["folds"] else f"{protocol['split']} split")]
    if not all(map(_is_per_node, protocol["metrics"])):
        negatives = "degree-matched" if protocol["negatives"] == "degree" else protocol["negatives"]
        parts.append(f"{negatives} negatives")
    if {"precision", "prediction_power"} & set(protocol["metrics"]):
        parts.append(f"precision at {protocol['top']}")
    if protocol["fill"]:
        parts.append("lists filled by degree")
    return ", ".join(parts)


def scope_of(metrics: Sequence[str]) -> str:
    """Say which of the metrics are means over nodes, and which are over the whole graph."""
    scopes = {
        "means over the nodes that have a held-out link": [name for name in metrics if _is_per_node(name)],
        "over the whole graph": [name for name in metrics if not _is_per_node(name)],
    }
    return "; ".join(f"{scope}: {', '.join(names)}" for scope, names in scopes.items() if names)


def _report_cold_pairs(sizes: Sequence[TrialSize]) -> dict[str, Any]:
    """Note how many pairs were skipped over all splits, and return those counts for the protocol."""
    total = TrialSize(*map(sum, zip(*sizes)))
    held_links = total.probe_links + total.cold_links
    empty_splits = sum(size.is_empty for size in sizes)
    if empty_splits == len(sizes):
        raise TplinkError(
            f"nothing is left to judge: every {'negative' if total.probe_links else 'held-out link'} has an"
            f" end with no training link. Hold out other links, or {KEEP_ADVICE}"
        )
    if total.cold_links or total.cold_negatives:
        log.warning(
            "skipped the cold pairs, which have an end with no training link: %s; %s",
            f"{total.cold_links:,} of {counted(held_links, 'held-out link')}"
            f" ({total.cold_links / held_links:.1%})"
            f" and {total.cold_negatives / max(total.negatives + total.cold_negatives, 1):.1%} of the"
            f" negatives, in {counted(len(sizes), 'split')}",
            KEEP_ADVICE,
        )
    if empty_splits:
        log.warning("left out %s in which nothing remained to judge", counted(empty_splits, "split"))
    return {
        "cold_links": total.cold_links,
        "cold_negatives": total.cold_negatives,
        "cold_share": total.cold_links / held_links,
        "empty_splits": empty_splits,
    }


def _row(results: Sequence[Measured]) -> dict[str, float]:
    """Return the mean and standard deviation of each metric over one index's splits."""
    row = {}
    for name in results[0].values:
        values = np.array([result.values[name] for result in results])
        mean = float(values.mean())
        spread = float(values.std(ddof=1)) if len(results) > 1 else math.nan
        if name == "prediction_power":  # one split with no hit would make a mean of logarithms -inf
            spread = spread / mean / math.log(10) if mean else math.nan
            mean = math.log10(mean) if mean else -math.inf
        row[name] = round(mean, DECIMALS)
        row[f"{name}_std"] = round(spread, DECIMALS)
        if name == "auc":
            errors = [result.sampling_error or 0 for result in results]
            row["auc_se"] = round(math.hypot(*errors) / len(results), DECIMALS)
    return row


def _mean_curves(results: Sequence[Measured]) -> dict[str, list[float]]:
    """Average the curves. With top="probe" they can differ in length, and only those like the first count."""
    length = len(results[0].curves.get("top", []))
    alike = [result.curves for result in results if len(result.curves.get("top", [])) == length]
    return {name: np.mean([curves[name] for curves in alike], axis=0).round(6).tolist() for name in alike[0]}


def summary_table(labels: list[str], splits: Sequence[SplitResult], protocol: dict[str, Any]) -> pd.DataFrame:
    """Return a row for each index, with the protocol in `.attrs`."""
    cold_counts = _report_cold_pairs([split.size for split in splits])
    judged = [split for split in splits if not split.size.is_empty]
    last = judged[-1].size
    log.info("%s; %s held out", describe(protocol), counted(last.probe_links + last.cold_links, "link"))
    log.info("%s", scope_of(protocol["metrics"]))
    by_label = dict(zip(labels, zip(*(split.by_index for split in judged))))
    table = pd.DataFrame([{"index": label, **_row(results)} for label, results in by_label.items()])
    sampled = [
        label
        for label, results in by_label.items()
        if any(result.sampling_error is not None for result in results)
    ]
    if sampled and "auc" in table:
        which = "" if len(sampled) == len(by_label) else f" of {', '.join(sampled)}"
        log.info("the AUC%s is from a sample of the negatives, with the standard error in auc_se", which)
    table.attrs.update(
        {**protocol, **cold_counts},
        probe_links=last.probe_links,
        candidates=last.probe_links + last.negatives,
        sampled=sampled,
        per_node=list(filter(_is_per_node, protocol["metrics"])),
        curves={label: _mean_curves(results) for label, results in by_label.items()},
    )
    return table
