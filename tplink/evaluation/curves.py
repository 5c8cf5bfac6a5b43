"""The curves of an evaluation: their points on one trial, their mean over the trials, and their table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tplink.errors import TplinkError
from tplink.evaluation.attrs import attrs_by_graph, require_evaluation
from tplink.evaluation.rank_counts import RankCounts

Points = dict[str, list[float]]  # the coordinates of one index's curves, by the keys in CURVES

ROC_POINTS = np.concatenate([[0], np.geomspace(1e-3, 0.02, 5)[:-1], np.linspace(0.02, 1, 50)])
RECALL_POINTS = 100
PRECISION_POINTS = 20


class Curve(NamedTuple):
    """A kind of curve: the keys of its coordinates, and how a picture calls it and its axes."""

    x: str
    y: str
    title: str
    x_title: str
    y_title: str


CURVES = {
    "roc": Curve("fpr", "tpr", "ROC", "false positive rate", "true positive rate"),
    "precision_recall": Curve("recall", "precision_at_recall", "precision-recall", "recall", "precision"),
    "precision_at_top": Curve(
        "top", "precision", "precision at L", "L", "share of the top L that are held-out links"
    ),
}


def points_of(overall: RankCounts, ranks: RankCounts | None, best: RankCounts | None, top: int) -> Points:
    """Return the ROC curve of `overall`, the precision-recall curve of `ranks`, and the precision of `best`.

    The last goes up to a list of length `top`. Counts that are None give no curve.
    """
    false, true = (np.concatenate([[0], rates.cpu().numpy(), [1]]) for rates in overall.roc())
    points: dict[str, Any] = {"fpr": ROC_POINTS, "tpr": np.interp(ROC_POINTS, false, true)}
    if ranks:
        precisions = ranks.precisions()[ranks.positives_above.argsort()].cpu().numpy()
        steps = np.arange(1, RECALL_POINTS + 1)
        links_needed = -(-steps * len(precisions) // RECALL_POINTS)  # rounded up
        points.update(recall=steps / RECALL_POINTS, precision_at_recall=precisions[links_needed - 1].round(8))
    if best:
        lengths = np.unique(np.linspace(0, top, PRECISION_POINTS + 1).round().clip(min=1))
        points.update(top=lengths, precision=[best.precision(int(length)) for length in lengths])
    return {name: list(map(float, values)) for name, values in points.items()}


def mean_points(of_splits: Sequence[Points]) -> Points:
    """Average the curves that all splits have.

    With top="probe" a curve can differ in length, and then only the splits that are like the first count.
    """
    means = {}
    for name, first in of_splits[0].items():
        if all(name in points for points in of_splits):
            alike = [points[name] for points in of_splits if len(points[name]) == len(first)]
            means[name] = np.mean(alike, axis=0).round(6).tolist()
    return means


def curves(table: pd.DataFrame) -> pd.DataFrame:
    """List the points of an evaluation's curves, to draw them with another tool.

    Args:
        table: A result of `evaluate`, or some of its rows.

    Returns:
        The columns index, curve, x and y, after graph if there are several. The curve is "roc" (false and
        true positive rate), "precision_recall" (recall and precision) or "precision_at_top" (the length of
        the list and its precision). Each is the mean over the splits.
    """
    require_evaluation(table, "curves")
    by_graph = attrs_by_graph(table)
    keys = [title for title in ("graph", "index") if title in table]
    parts = []
    for row in table[keys].drop_duplicates().to_dict("records"):
        points = by_graph[row.get("graph")].get("curves", {}).get(row["index"], {})
        for name, curve in CURVES.items():
            if curve.x in points:
                parts.append(pd.DataFrame({**row, "curve": name, "x": points[curve.x], "y": points[curve.y]}))
    if not parts:
        raise TplinkError("this table has no curves; they come from evaluate with a metric such as auc")
    return pd.concat(parts, ignore_index=True)
