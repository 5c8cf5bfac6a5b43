"""The table of an evaluation as LaTeX, for a paper."""

import math
import os
from pathlib import Path

import pandas as pd

from tplink.errors import whole_number
from tplink.evaluation.attrs import attrs_by_graph, metrics_of, require_evaluation
from tplink.evaluation.differences import CONFIDENCE
from tplink.io.write import check_writable
from tplink.plots.captions import metric_title, protocol_caption
from tplink.runtime.atomic import replacing

MOST_DIGITS = 12
ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # at a row's start, these would be options
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}


def escaped(text: object) -> str:
    """Return LaTeX that prints a text as it is. Line breaks and control characters become spaces."""
    characters = (ESCAPES.get(c, c) if c.isprintable() else " " for c in str(text))
    return "".join(characters).replace("--", "-{}-").replace("--", "-{}-")  # twice, for three in a row


def _number(value: float, digits: int) -> str:
    """Write a number for math mode."""
    return r"-\infty" if value == -math.inf else f"{value:.{digits}f}"


def _cells(table: pd.DataFrame, metric: str, digits: int) -> list[str]:
    """Return a metric's cell for each row. The best of the rows that met the same splits is bold."""
    same_splits = [table[title] for title in ("graph", "split", "probe") if title in table]
    values = table[metric]
    best = values.groupby(same_splits).transform("max") if same_splits else [values.max()] * len(table)
    others = table.reindex(columns=[f"{metric}_std", f"{metric}_diff_high"]).to_numpy()
    cells = []
    for value, best_value, (spread, upper_end) in zip(values, best, others):
        cell = _number(value, digits)
        if cell == _number(best_value, digits):
            cell = rf"\mathbf{{{cell}}}"
        elif upper_end >= 0:
            cell += r"^\dagger"
        if not math.isnan(spread):
            cell += rf" \pm {_number(spread, digits)}"
        cells.append("--" if math.isnan(value) else f"${cell}$")
    return cells


def _environment(names: pd.DataFrame, cells: pd.DataFrame, caption: str) -> str:
    """Return a table environment. The user's `names` start each row, and `cells` holds LaTeX already."""
    header = [escaped(title) for title in [*names.columns, *cells.columns]]
    rows = [[*map(escaped, own), *others] for own, others in zip(names.to_numpy(object), cells.to_numpy())]
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        rf"\begin{{tabular}}{{{'l' * names.shape[1]}{'r' * cells.shape[1]}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _caption(table: pd.DataFrame, metrics: list[str]) -> str:
    """Return the caption of a table of some metrics."""
    caption = escaped(protocol_caption(table, metrics)).replace("±", r"$\pm$") + ". The best is bold."
    if any(f"{metric}_diff_high" in table for metric in metrics):
        level = escaped(f"{CONFIDENCE:.0%}")
        caption += rf" $\dagger$: the {level} interval of the paired difference from the best includes 0."
    return caption


def _table_of_graphs(table: pd.DataFrame, metric: str, digits: int) -> str:
    """Return one metric with a row for each graph and a column for each index."""
    graphs = table["graph"].unique()
    cells = table.assign(cell=_cells(table, metric, digits)).pivot(
        index="graph", columns="index", values="cell"
    )
    cells = cells.reindex(index=graphs, columns=table["index"].unique()).fillna("--")
    return _environment(pd.DataFrame({"graph": graphs}), cells, _caption(table, [metric]))


def latex(table: pd.DataFrame, file: str | os.PathLike[str] | None = None, *, digits: int = 3) -> str:
    """Write an evaluation as LaTeX, which needs the package booktabs.

    Args:
        table: A result of `evaluate` or `sweep`, or some of its rows.
        file: Where to save the text, if anywhere.
        digits: How many decimals to show.

    Returns:
        A table with a column for each metric. For several graphs, it is a table for each metric, with a row
        for each graph and a column for each index.
    """
    require_evaluation(table, "latex")
    digits = whole_number("digits", digits, most=MOST_DIGITS)
    metrics = metrics_of(table)
    if len(attrs_by_graph(table)) > 1 and "split" not in table:
        text = "\n".join(_table_of_graphs(table, metric, digits) for metric in metrics)
    else:
        names = [title for title in ("graph", "index", table.attrs.get("over"), "split") if title in table]
        cells = pd.DataFrame({metric: _cells(table, metric, digits) for metric in metrics})
        cells = cells.rename(columns=lambda metric: metric_title(metric, table))
        text = _environment(table[names], cells, _caption(table, metrics))
    if file is not None:
        path = Path(os.path.expanduser(file))
        check_writable(path, [])
        with replacing(path) as stream:
            stream.write(text.encode())
    return text
