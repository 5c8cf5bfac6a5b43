"""KONECT's edge lists: a line such as `% bip unweighted`, then rows of source, target, weight and time."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tplink.errors import TplinkError, counted
from tplink.graph.inputs import LinkTable
from tplink.io.extras import lacks
from tplink.io.formats.edges import fields_in_first_row, place_weights_and_times, read_edges
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.tables.plan import make_plan
from tplink.io.tables.reader import collect, links_of, text_table, value_column
from tplink.io.tables.separators import SPACE

FIRST_LINE = re.compile(r"\s*% *(bip|sym|asym)\b(.*)")
WEIGHT, TIME = 2, 3  # the indices of these columns


def _is_present(pairs: pd.DataFrame, changes: pd.Series, times: pd.Series, is_symmetric: bool) -> np.ndarray:
    """Return whether each row adds a link that no later row removes."""
    ends = pd.factorize(pd.concat([pairs[0], pairs[1]]))[0].reshape(2, -1)
    if is_symmetric:
        ends = np.sort(ends, axis=0)
    turn = times.rank(method="first")  # rows of one time take effect in the order of the file
    last_removal = turn.where(changes < 0, 0).groupby([ends[0], ends[1]]).transform("max")
    return np.asarray(turn > last_removal)


def _read_dynamic(source: Source, is_symmetric: bool) -> Links:
    """Read a network in which the weight +1 adds a link and -1 removes it."""
    plan = make_plan(source, 2)
    plan.selection.value_columns["change"] = WEIGHT
    if plan.num_fields > TIME:
        plan.selection.value_columns["change time"] = TIME
    chunks = collect(text_table(source, plan), source)
    links = links_of(chunks, None, source)
    assert isinstance(links.rows, LinkTable)
    changes = pd.to_numeric(value_column(chunks, "change"), errors="coerce")
    times = pd.Series(changes.index)
    if plan.num_fields > TIME:
        times = pd.to_numeric(value_column(chunks, "change time"), errors="coerce")
    if not changes.isin([-1, 1]).all() or times.isna().any():
        raise TplinkError(
            f"{source.label} is a dynamic network, so each row needs +1 or -1, and then its time"
        )
    source.report.notes.append(f"applied {counted(int((changes < 0).sum()), 'removal')}")
    is_link = _is_present(links.rows.pairs, changes, times, is_symmetric)
    return links._replace(rows=links.rows._replace(is_link=is_link))


def read_konect(source: Source) -> Links:
    first_line = FIRST_LINE.match(source.start)
    if not first_line:
        raise TplinkError(f"{source.label} does not start with % sym, % asym or % bip, as KONECT's files do")
    if first_line[1] == "bip" and source.options.bipartite is None:
        source.assume(bipartite=True)
        source.report.notes.append("read as bipartite, as its first line says")
    source.assume(columns=[1, 2], header=False, comments=True)
    if first_line[1] == "asym":
        source.report.offers["directed"] = "this asym network"
    is_symmetric = first_line[1] == "sym"
    kinds = first_line[2].split()
    if "dynamic" in kinds and source.options.weight is not None:
        raise lacks(source.label, "weight")  # its third column adds and removes links
    counts_rows = (
        "positive" in kinds and source.options.weight is True and fields_in_first_row(source, SPACE) == 2
    )
    if counts_rows:  # such a network repeats a link as often as it weighs
        source.options = replace(source.options, weight=None)
    place_weights_and_times(source, SPACE)
    if "dynamic" in kinds or "unweighted" in kinds:
        source.report.offers.pop("weight", None)
    links = _read_dynamic(source, is_symmetric) if "dynamic" in kinds else read_edges(source)
    if counts_rows:
        links = links._replace(weights=np.ones(links.num_rows()))
    return links._replace(is_undirected=is_symmetric)
