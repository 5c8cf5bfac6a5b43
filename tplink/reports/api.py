"""`report`: from a ranking's table to a page."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from tplink.errors import TplinkError, quote
from tplink.graph.graph import Graph, require_graph
from tplink.indices import INDICES, Index
from tplink.io.write import check_report
from tplink.ranking.details import are_links, details_of, left_out_values, ranks
from tplink.ranking.newcomers import Newcomers
from tplink.ranking.settings import graph_settings
from tplink.reports.page import page
from tplink.reports.pairs_section import pairs_section
from tplink.reports.picture import DRAWN_PATHS
from tplink.reports.trust import measure_trust
from tplink.reports.trust_section import trust_section
from tplink.runtime.atomic import replacing
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory
from tplink.runtime.notes import held_notes, log
from tplink.scoring.model import Model
from tplink.scoring.requests import OneIndex, Requested, resolve_one

MOST_ROWS = 2000
UNKNOWN_INDEX = (
    "How far the predictions can be trusted was not measured, because the index that made them is not known."
    " To measure it, pass that index to tp.report (index=)."
)


def _require_ranking(table: Any) -> None:
    """Refuse anything but a table of pairs with scores."""
    if not (isinstance(table, pd.DataFrame) and {"source", "target", "score"} <= set(table.columns)):
        given = (
            f"one with the columns {quote(list(table))}" if isinstance(table, pd.DataFrame) else quote(table)
        )
        raise TplinkError(f"report takes a table with the columns source, target and score, not {given}")
    if table["score"].dtype.kind not in "iuf" or table[["source", "target", "score"]].isna().any(axis=None):
        raise TplinkError("report needs two names and a number as the score in every row of the table")


def _index_of(graph: Graph, table: pd.DataFrame, index: OneIndex) -> Requested | None:
    """Return the index that the caller gave, or else the one that the table names, if it is registered."""
    if index is None:
        index = table.attrs.get("index")
        if str(index).partition(":")[0] not in INDICES[graph.topology.kind]:
            return None
    return resolve_one(graph, index, ranking=True)


def _scorer(graph: Graph, table: pd.DataFrame, requested: Requested | None) -> Index | None:
    """Return the index whose kind of paths the evidence shows. For `auto`, that is the one that it chose."""
    if isinstance(requested, Model):
        return requested.fit.index
    chosen = table.attrs.get("chosen") if requested is not None and requested.name == "auto" else None
    return requested if chosen is None else _scorer(graph, table, resolve_one(graph, chosen, ranking=True))


def _described(requested: Requested) -> str:
    """Name an index, and spell it out by the words with which `tplink indices` starts its description."""
    if isinstance(requested, Model) or not requested.is_built_in:
        return str(requested)
    full_name = str(requested.__doc__).partition(":")[0]
    return str(requested) if full_name.lower() == requested.name else f"{requested} ({full_name})"


def write_report(
    graph: Graph, table: pd.DataFrame, num_rows: int, path: Path, index: OneIndex, new: Any, memory: Memory
) -> None:
    """Write the page for a result of `num_rows` rows, of which `table` has at least the first MOST_ROWS."""
    requested = _index_of(graph, table, index)
    settings = dict(table.attrs.get("settings") or graph_settings(graph))
    if requested is not None:
        settings["index"] = _described(requested)
    owner = settings.get("by", "source") if settings.get("command") == "recommend" else None
    first = table.head(MOST_ROWS).reset_index(drop=True)
    with held_notes():  # `recommend` has given those about the new nodes
        joined = graph if new is None else Newcomers(graph, new, owner == "target").joined(True, memory)[0]
    details, evidence = details_of(joined, first, _scorer(graph, table, requested), DRAWN_PATHS, memory)
    has_ranks = "rank" in first and first["rank"].dtype.kind in "iu"
    pairs = first[["source", "target", "score"]].assign(
        rank=first["rank"] if has_ranks else ranks(first, owner), is_link=are_links(graph, first), **details
    )
    if (left_out := left_out_values(graph, first)) is not None:
        pairs["left_out"] = left_out

    top = int(settings.get("top", num_rows))
    trust = UNKNOWN_INDEX if requested is None else measure_trust(graph, requested, top, bool(owner), memory)
    content = page(settings, trust_section(trust), pairs_section(graph, pairs, evidence, num_rows))
    with replacing(path) as stream:
        stream.write(content)
    if num_rows > MOST_ROWS:
        log.warning("%s holds the first %s of %s rows, the limit", path, f"{MOST_ROWS:,}", f"{num_rows:,}")


@public
def report(
    graph: Graph,
    table: pd.DataFrame,
    file: str | os.PathLike[str],
    *,
    index: OneIndex = None,
    new: Any = None,
    memory: Memory = None,
) -> None:
    """Write predictions as one web page, which works offline and loads nothing.

    The page says what was read and how well the index finds links that are hidden from this graph. Its table
    can be sorted and searched, and each row opens a picture of the pair's evidence.

    Args:
        graph: The graph that the predictions were made for.
        table: A result of `predict` or `recommend`, or some of its rows. The page holds the first 2,000.
        file: Where to write the page. The name ends in .html.
        index: The index or model to test. By default it is the one that the table names, which is enough
            unless the table was read from a file or made by an index that is not registered.
        new: What was passed to `recommend` as `new`, so that the evidence of those nodes can be drawn.
        memory: The most memory that the process may hold, such as "4G".
    """
    require_graph(graph)
    _require_ranking(table)
    path = Path(os.path.expanduser(file))
    check_report(path, [graph.origin.path] if graph.origin and graph.origin.path else [])
    write_report(graph, table, len(table), path, index, new, memory)
