"""The words that say what a picture or a LaTeX table of an evaluation shows."""

import pandas as pd

from tplink.evaluation.attrs import attrs_by_graph
from tplink.evaluation.results import describe

TITLES = {"auc": "AUC", "mrr": "MRR"}


def metric_title(metric: str, table: pd.DataFrame) -> str:
    """Return a metric's name as a reader sees it."""
    if metric == "precision":
        return f"precision@{table.attrs['top']}"
    return TITLES.get(metric, metric.replace("_", " "))


def protocol_caption(table: pd.DataFrame, metrics: list[str], separator: str = ": ") -> str:
    """Say what some metrics of a table compare and, after the separator, how they were measured."""
    *others, last = (metric_title(metric, table) for metric in metrics)
    subject = f"{', '.join(others)} and {last}" if others else last
    subject += " of each index"
    by_graph = attrs_by_graph(table)
    if "over" in table.attrs:
        subject += f" against {table.attrs['over']}"
    if "graph" in table:
        subject += f" on {len(by_graph)} graphs" if len(by_graph) > 1 else f" on {next(iter(by_graph))}"
    protocols = dict.fromkeys(describe({**attrs, "metrics": metrics}) for attrs in by_graph.values())
    method = "; or ".join(protocols)
    if "split" in table:
        method += "; each split is shown"
    elif any(f"{metric}_std" in table for metric in metrics):
        method += "; mean ± standard deviation"
    return subject[0].upper() + subject[1:] + separator + method
