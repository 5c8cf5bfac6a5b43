"""From the results of each split to the table that `evaluate` returns."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tplink.evaluation.attrs import joined_attrs
from tplink.evaluation.differences import differences_from_best, paired_values
from tplink.evaluation.measure import Measured
from tplink.evaluation.results import SplitResult, report
from tplink.runtime.notes import log

DECIMALS = 12


def _summary_columns(metric: str, by_index: Sequence[Sequence[Measured]]) -> dict[str, list[float]]:
    """Return a metric's mean and standard deviation over the splits, for each index."""
    means = [float(np.mean([result.values[metric] for result in results])) for results in by_index]
    if metric == "prediction_power":  # one split with no hit would make a mean of logarithms -inf
        means = [math.log10(mean) if mean else -math.inf for mean in means]
    spreads = [
        float(paired_values(metric, results).std(ddof=1)) if len(results) > 1 else math.nan
        for results in by_index
    ]
    columns = {metric: means, f"{metric}_std": spreads}
    if metric == "auc":
        columns["auc_se"] = [
            math.hypot(*(result.sampling_error or 0 for result in results)) / len(results)
            for results in by_index
        ]
    return columns


def _summary(
    labels: list[str], by_index: Sequence[Sequence[Measured]], metrics: list[str], differences: bool
) -> pd.DataFrame:
    """Return a row for each index, with its means over some splits."""
    columns: dict[str, Any] = {}
    for metric in metrics:
        columns |= _summary_columns(metric, by_index)
        if differences:
            columns |= differences_from_best(metric, columns[metric], by_index)
    rounded = {name: [round(float(value), DECIMALS) for value in values] for name, values in columns.items()}
    return pd.DataFrame({"index": labels, **rounded})


def _note_missing_intervals(table: pd.DataFrame, metrics: list[str]) -> None:
    """Tell the user of the metrics whose differences have no interval."""
    if missing := [metric for metric in metrics if table[f"{metric}_diff_low"].isna().all()]:
        log.warning("one split is too few for an interval of the differences in %s", ", ".join(missing))


def graph_table(
    labels: list[str], splits: Sequence[SplitResult], protocol: dict[str, Any], best_first: bool
) -> pd.DataFrame:
    """Return one graph's rows, with the protocol in `.attrs`. Some of the columns may be empty."""
    attrs = report(labels, splits, protocol)
    metrics = protocol["metrics"]
    judged = {number: split.by_index for number, split in enumerate(splits) if not split.size.is_empty}
    table = _summary(labels, list(zip(*judged.values())), metrics, protocol["differences"])
    if protocol["differences"] and len(judged) == 1:
        _note_missing_intervals(table, metrics)
    if best_first:
        table = table.sort_values(metrics[0], ascending=False, kind="stable")
    if protocol["per_split"]:
        each = []
        for number, results in judged.items():
            each.append(_summary(labels, [[result] for result in results], metrics, differences=False))
            each[-1].insert(1, "split", number)
        table = pd.concat(each).loc[table.index]
    table = table.reset_index(drop=True)
    table.attrs = attrs
    return table


def joined_tables(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Return the tables of several graphs as one, whose first column names the graph."""
    table = pd.concat(tables, names=["graph", None]).reset_index(level="graph").reset_index(drop=True)
    table.attrs = joined_attrs({name: part.attrs for name, part in tables.items()})
    return table
