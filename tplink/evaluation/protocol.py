"""Check the options of `evaluate`, and fill in their defaults."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from tplink.errors import TplinkError, quote, unknown, whole_number
from tplink.evaluation.limits import MOST_NEGATIVES, MOST_RANKED, MOST_SPLITS
from tplink.evaluation.measure import PER_NODE, Metric, Request
from tplink.evaluation.splits import checked_holdout
from tplink.evaluation.usual import FEW_REPEATS, FOR_LISTS, MANY_REPEATS, USUAL_METRICS, WITH_GIVEN_NEGATIVES
from tplink.graph.graph import Graph
from tplink.indices.tags import has_few_links
from tplink.runtime.notes import log


@dataclass(frozen=True)
class Options:
    """The caller's options, not yet checked, as `evaluate` describes them."""

    probe: Any
    repeats: int | None
    split: str | None
    top: int | str
    seed: int
    folds: int | None
    cutoff: Any
    cold: str
    negatives: Any
    metrics: str | Sequence[str] | None
    fill: bool
    exact: bool | None
    test: Any
    valid: Any
    per_split: bool
    differences: bool


def _metrics(options: Options, negatives_are_drawn: bool) -> list[Metric]:
    """Return the metrics that the caller names, or else those that suit the other options."""
    names = options.metrics
    if names is None:
        names = USUAL_METRICS if negatives_are_drawn else WITH_GIVEN_NEGATIVES
        if options.fill or options.split == "last":
            names = [*names, *FOR_LISTS]
    elif isinstance(names, str) or not isinstance(names, Iterable):
        names = str(names).split(",")
    metrics = list(dict.fromkeys(map(Metric.parse, names)))
    if not metrics:
        raise TplinkError("the list of metrics is empty")
    return metrics


def checked_request(options: Options, negatives: Any) -> Request:
    """Check the options that say what to measure, and return them as a request."""
    if isinstance(negatives, str) and negatives not in ("uniform", "degree"):
        raise unknown("kind of negatives", negatives, ["uniform", "degree", "a number", "pairs"])
    is_drawn = isinstance(negatives, str | Real)
    if options.exact and not (is_drawn and negatives == "uniform"):
        raise TplinkError("an exact AUC counts all negatives, so it cannot go with a choice of negatives")
    if isinstance(negatives, Real):
        negatives = whole_number("negatives", negatives, most=MOST_NEGATIVES)
    length = None if options.top == "probe" else whole_number("top", options.top, most=MOST_RANKED)
    request = Request(_metrics(options, is_drawn), length, negatives, options.exact, bool(options.fill))
    if request.fill and not request.names(*PER_NODE):
        raise TplinkError(
            "fill tops up each node's list, so it needs a metric of those lists, such as recall@10"
        )
    return request


def _repeats(graph: Graph, method: str, options: Options) -> int:
    """Return the number of splits to make."""
    if options.folds is not None:
        return int(options.folds)
    if method == "time" or (method == "last" and graph.times is not None):
        if options.repeats not in (None, 1):
            raise TplinkError(
                f"there is only one split by time, so repeats cannot be {quote(options.repeats)}; to ignore"
                " the times, ask for random splits (--split random, split='random')"
            )
        return 1
    if options.repeats is not None:
        return whole_number("repeats", options.repeats, most=MOST_SPLITS)
    return MANY_REPEATS if has_few_links(graph.topology) else FEW_REPEATS


def split_protocol(graph: Graph, options: Options) -> dict[str, Any]:
    """Check how the caller wants links held out, and fill in the defaults."""
    if options.test is not None:
        has_size = any(option is not None for option in (options.probe, options.folds, options.cutoff))
        if has_size or options.split not in (None, "random") or options.repeats not in (None, 1):
            raise TplinkError(
                "test is a fixed split, so it cannot go with split, probe, repeats, folds or cutoff"
            )
        return {"split": "fixed", "probe": None, "repeats": 1, "folds": None, "cutoff": None}
    if options.folds is not None and options.repeats is not None:
        raise TplinkError("give repeats or folds, not both")
    method = options.split
    if method is None:
        method = "random" if graph.times is None and options.cutoff is None else "time"
    if method == "last" and graph.times is None:
        log.warning("the links have no times (--time, time=), so a random link of each source is held out")
    probe, cutoff = checked_holdout(method, options.probe, options.folds, options.cutoff)
    repeats = _repeats(graph, method, options)
    return {"split": method, "probe": probe, "repeats": repeats, "folds": options.folds, "cutoff": cutoff}
