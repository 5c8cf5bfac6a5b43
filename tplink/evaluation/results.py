"""The results of each split, and the notes and facts that go with their table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tplink.errors import TplinkError, counted
from tplink.evaluation.curves import mean_points
from tplink.evaluation.measure import PER_NODE, Measured, Metric
from tplink.evaluation.trial import Trial
from tplink.runtime.notes import log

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


def is_per_node(metric: str) -> bool:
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
    if not all(map(is_per_node, protocol["metrics"])):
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
        "means over the nodes that have a held-out link": [name for name in metrics if is_per_node(name)],
        "over the whole graph": [name for name in metrics if not is_per_node(name)],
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


def report(labels: list[str], splits: Sequence[SplitResult], protocol: dict[str, Any]) -> dict[Any, Any]:
    """Note how the results were measured, and return that, with the curves, for their table's `.attrs`."""
    cold_counts = _report_cold_pairs([split.size for split in splits])
    judged = [split for split in splits if not split.size.is_empty]
    last = judged[-1].size
    log.info("%s; %s held out", describe(protocol), counted(last.probe_links + last.cold_links, "link"))
    log.info("%s", scope_of(protocol["metrics"]))
    by_label = dict(zip(labels, zip(*(split.by_index for split in judged))))
    sampled = [
        label
        for label, results in by_label.items()
        if any(result.sampling_error is not None for result in results)
    ]
    if sampled and "auc" in protocol["metrics"]:
        which = "" if len(sampled) == len(by_label) else f" of {', '.join(sampled)}"
        log.info("the AUC%s is from a sample of the negatives, with the standard error in auc_se", which)
    return dict(
        {**protocol, **cold_counts},
        probe_links=last.probe_links,
        candidates=last.probe_links + last.negatives,
        sampled=sampled,
        per_node=list(filter(is_per_node, protocol["metrics"])),
        curves={
            label: mean_points([result.curves for result in results]) for label, results in by_label.items()
        },
    )
