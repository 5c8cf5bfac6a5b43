"""Pictures of the tables that `evaluate`, `sweep` and `explain` return."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tplink.evaluation.attrs import attrs_by_graph, metrics_of, require_evaluation
from tplink.evaluation.curves import CURVES
from tplink.evaluation.differences import CONFIDENCE
from tplink.io.write import PICTURES, check_picture
from tplink.plots.captions import metric_title, protocol_caption
from tplink.plots.explanation import draw_explanation
from tplink.runtime.atomic import replacing

STYLE: Any = {
    "text.parse_math": False,  # a name with $ in it is text
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "font.size": 9,
    "legend.frameon": False,
    "svg.hashsalt": "tplink",
    "savefig.dpi": 150,
}
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"]
DASHES = ["-", "--", ":"]
PANELS_IN_A_ROW = 3
MARKERS = ["o", "s", "^"]
TALLEST_PANEL = 40  # inches


def line_style(number: int) -> dict[str, str]:
    """Return the colour and the dashes of the line with this number."""
    return {
        "color": COLOURS[number % len(COLOURS)],
        "linestyle": DASHES[number // len(COLOURS) % len(DASHES)],
    }


@contextmanager
def drawing(file: str | os.PathLike[str] | None) -> Iterator[Figure]:
    """Give a figure in the library's style, and save it to `file`, if there is one, when the block ends."""
    if file is not None:
        check_picture(Path(file))
    with matplotlib.rc_context(STYLE):
        figure = Figure(layout="constrained")
        yield figure
        if file is not None:
            with replacing(Path(file)) as stream:
                figure.savefig(stream, format=PICTURES[Path(file).suffix.lower()])


def panels(figure: Figure, count: int, height: float = 3.2, columns: int = PANELS_IN_A_ROW) -> list[Any]:
    """Size the figure for a grid of `count` panels, and return their axes."""
    columns = 2 if count == 4 and columns == 3 else min(count, columns)
    rows = -(-count // columns)
    figure.set_size_inches(3.7 * columns + 1.3, height * rows + 0.4)
    return [figure.add_subplot(rows, columns, number + 1) for number in range(count)]


def _spread(rows: pd.DataFrame, column: str) -> np.ndarray:
    """Return how far the bar of each row's value reaches to either side; 0 where it has none."""
    if f"{column}_high" in rows:
        return (rows[f"{column}_high"] - rows[column]).fillna(0).to_numpy()
    if f"{column}_std" in rows:
        return rows[f"{column}_std"].fillna(0).to_numpy()
    return np.zeros(len(rows))


def _draw_points(axis: Any, table: pd.DataFrame, column: str, by: str) -> list[Any]:
    """Draw a column as points with bars, on a line for each graph or index. Return each index's points."""
    names = pd.Index(table[by].unique())
    num_indices = table["index"].nunique()
    points = []
    for number, (_, rows) in enumerate(table.groupby("index", sort=False)):
        shift = 0.7 * ((number + 0.5) / num_indices - 0.5) if by == "graph" else 0
        style = {
            "fmt": MARKERS[number // len(COLOURS) % len(MARKERS)],
            "color": line_style(number)["color"],
            "alpha": 0.5 if "split" in table else 1,
        }
        heights = names.get_indexer(pd.Index(rows[by])) + shift
        spread = _spread(rows, column)
        bars = spread if spread.any() else None
        points.append(axis.errorbar(rows[column], heights, xerr=bars, capsize=3, markersize=5, **style))
    axis.locator_params("x", nbins=5)
    axis.set_yticks(range(len(names)), names)
    axis.set(ylim=(len(names) - 0.5, -0.5))
    return points


def _draw_comparison(figure: Figure, table: pd.DataFrame) -> None:
    """Draw a result of `evaluate`: panels for the metrics, their differences and one graph's curves."""
    labels = table["index"].unique()
    attrs, *of_other_graphs = attrs_by_graph(table).values()
    titles = {metric: metric_title(metric, table) for metric in metrics_of(table)}
    for metric in metrics_of(table):
        if f"{metric}_diff" in table:
            interval = f", {CONFIDENCE:.0%} interval" if f"{metric}_diff_high" in table else ""
            titles[f"{metric}_diff"] = f"{titles[metric]} minus the best{interval}"
    points = [attrs["curves"].get(label, {}) for label in labels]
    kinds = [kind for kind in CURVES.values() if all(kind.x in own for own in points) and not of_other_graphs]
    num_points = len(labels) * (1 + len(of_other_graphs))
    height = min(max(3.2, 0.22 * len(labels), 0.12 * num_points), TALLEST_PANEL)
    axes = panels(figure, len(titles) + len(kinds), height)
    for axis, (column, title) in zip(axes, titles.items()):
        handles = _draw_points(axis, table, column, "graph" if of_other_graphs else "index")
        axis.set(title=title)
    for axis, kind in zip(axes[len(titles) :], kinds):
        handles = [
            axis.plot(own[kind.x], own[kind.y], **line_style(row))[0] for row, own in enumerate(points)
        ]
        axis.set(title=kind.title, xlabel=kind.x_title, ylabel=kind.y_title, ylim=(0, None))
    if kinds or of_other_graphs:
        figure.legend(handles, labels, loc="outside right lower")


def draw_sweep(axis: Any, table: pd.DataFrame, metric: str) -> list[Any]:
    """Draw one metric against the swept value, with a line and a band for each index. Return the lines."""
    lines = []
    over = table.attrs["over"]
    for number, (_, rows) in enumerate(table.groupby("index", sort=False)):
        style = line_style(number)
        spread = _spread(rows, metric)
        lines += axis.plot(rows[over], rows[metric], marker="o", markersize=3, **style)
        band = np.asarray(rows[metric] - spread), np.asarray(rows[metric] + spread)
        axis.fill_between(
            rows[over], *band, color=style["color"], alpha=0.3 / table["index"].nunique() ** 0.8, linewidth=0
        )
    axis.set(xlabel=over, ylabel=metric_title(metric, table))
    return lines


def _draw_sweep_panels(figure: Figure, table: pd.DataFrame) -> None:
    """Draw a result of `sweep`, with a panel for each metric."""
    for axis, metric in zip(panels(figure, len(metrics_of(table))), metrics_of(table)):
        lines = draw_sweep(axis, table, metric)
    figure.legend(lines, table["index"].unique(), loc="outside right center")


def plot(table: pd.DataFrame, file: str | os.PathLike[str] | None = None) -> Figure:
    """Draw a result as a picture.

    Args:
        table: A table that `evaluate`, `sweep` or `explain` returned.
        file: Where to save the picture, if anywhere. Its suffix sets the format.

    Returns:
        The matplotlib figure.
    """
    if isinstance(table, pd.DataFrame) and "pair" in table.attrs:
        with drawing(file) as figure:
            draw_explanation(figure, table)
        return figure
    require_evaluation(table, "plot", "evaluate, sweep or explain")
    with drawing(file) as figure:
        if "over" in table.attrs:
            _draw_sweep_panels(figure, table)
        else:
            _draw_comparison(figure, table)
        figure.suptitle(protocol_caption(table, metrics_of(table), "\n"), fontsize=10, wrap=True)
    return figure
