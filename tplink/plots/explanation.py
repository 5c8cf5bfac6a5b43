"""An explanation as a picture: its largest terms as bars, beside the paths that they stand for."""

from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from tplink.errors import counted
from tplink.explanation.paths import Row
from tplink.plots.paths import BLUE, ORANGE, draw_paths, short

SHOWN_TERMS = 12
LONGEST_LINE = 52
LONGEST_LABEL = 96  # it takes two lines
GREY = "#999999"  # for the sum of the terms that have no bar of their own


def _draw_bars(axis: Any, shown: pd.DataFrame, facts: dict[Any, Any]) -> None:
    """Draw a bar for each term that is shown, and one for all the others, so that the bars add up."""
    labels = [fill(short(term, LONGEST_LABEL), LONGEST_LINE) for term in shown.term]
    values = shown.contribution.tolist()
    colours = [BLUE if value > 0 else ORANGE for value in values]
    if left_out := facts["num_terms"] - len(shown):
        labels.append(counted(left_out, "other term") + (" together" if left_out > 1 else ""))
        values.append(facts["total"] - sum(values))
        colours.append(GREY)
    bars = axis.barh(range(len(values)), values, color=colours)
    axis.bar_label(bars, fmt="%.3g", padding=2, fontsize=8)
    axis.use_sticky_edges = min(values, default=0) >= 0
    axis.margins(x=0.2)
    axis.locator_params("x", nbins=5)
    axis.grid(False, axis="y")
    axis.set_yticks(range(len(values)), labels)
    axis.set(
        xlabel=f"contribution to the {facts['unit']} (sum: {facts['total']:.3g})",
        ylim=(SHOWN_TERMS + 0.5, -0.6),
    )


def draw_explanation(figure: Figure, table: pd.DataFrame) -> None:
    """Draw a result of `explain`: its largest terms as bars, beside their paths if they have any."""
    facts = table.attrs
    shown = table.drop(index=facts["num_listed"], errors="ignore").head(SHOWN_TERMS)  # not "7 others"
    paths = [Row(*row[:4]) for row in shown.itertuples(index=False) if row.first is not None]
    are_terms = bool(paths)
    paths = paths or [Row(term, first, second, 1) for term, first, second in facts["paths"]]
    figure.set_size_inches(12.5 if paths else 8, 5.2)
    *left, right = figure.subplots(
        1, 2 if paths else 1, squeeze=False, width_ratios=[3, 2] if paths else None
    )[0]
    if paths:
        draw_paths(left[0], paths, facts["pair"], facts["bipartite"], to_scale=are_terms)
        title = "the main paths between them"
        if are_terms:
            title = "the paths that have a bar; wider links contribute more"
        left[0].set_title(title, fontsize=9)
    _draw_bars(right, shown, facts)
    pair = " and ".join(short(name, LONGEST_LINE) for name in facts["pair"])
    figure.suptitle(f"{pair}: {facts['chosen']} = {facts['score']:.6g}")
