"""Files of pairs with scores, which another tool has made. Unlike weights, scores may be negative."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from tplink.errors import TplinkError, quote
from tplink.evaluation.score_tables import orders_pairs, score_column
from tplink.graph.graph import Graph
from tplink.io.detect import FORMATS
from tplink.io.formats import excel
from tplink.io.options import ReadOptions
from tplink.io.pairs import TYPED_TABLES
from tplink.io.source import File, Source, open_source
from tplink.io.tables.numbers import as_numbers
from tplink.io.tables.plan import describe_header, make_plan
from tplink.io.tables.reader import collect, names_frame, text_table
from tplink.io.tables.typed import TypedColumns
from tplink.io.unpacking import reading


def _from_typed_columns(columns: TypedColumns, source: Source) -> pd.DataFrame:
    """Read a table whose columns have titles and types, and so need no parsing."""
    with reading(source.label):
        batches = [batch.to_pandas() for batch in columns.read_columns(list(columns.header))]
    return pd.concat(batches, ignore_index=True) if batches else pd.DataFrame(columns=columns.header)


def _from_text(source: Source, graph: Graph) -> pd.DataFrame:
    """Read the two ends and the scores or ranks of a delimited text."""
    plan = make_plan(source, 2, graph.knows)
    header = plan.selection.header or []
    other_titles = [title for title in header if not orders_pairs(title)]
    if any(map(orders_pairs, plan.selection.titles or [])) and len(other_titles) == 2:  # as in user,rank,item
        source.options = replace(source.options, columns=other_titles)
        plan = make_plan(source, 2, graph.knows)
    describe_header(plan, source.report)
    selection = plan.selection
    titles = selection.header or [""] * selection.num_columns
    column = selection.value_columns["score"] = score_column(titles, source.label)
    chunks = collect(text_table(source, plan), source)
    cells = pa.concat_arrays([chunk.values["score"].cast(pa.large_string()) for chunk in chunks])
    table = names_frame(chunks, graph.bipartite).set_axis(selection.titles or ["source", "target"], axis=1)
    scores = as_numbers(cells, lambda row, problem: TplinkError(f"{source.label}, row {row + 1}: {problem}"))
    if np.isnan(scores).any():
        row = int(np.isnan(scores).argmax())
        raise TplinkError(f"{source.label}, row {row + 1}: {quote(cells[row].as_py())} is no score")
    table.insert(2, titles[column] or "3", scores, allow_duplicates=True)
    source.report.say()
    return table


def read_scores(file: File, graph: Graph, options: ReadOptions) -> pd.DataFrame:
    """Return a file of source, target and score or rank as a table that `evaluate` takes for an index."""
    with open_source(file, options) as source:
        for name, typed_columns in TYPED_TABLES.items():
            if source.suffix in FORMATS[name].suffixes:
                return _from_typed_columns(typed_columns(source, 2), source)
        if source.suffix in excel.SUFFIXES:
            excel.open_sheet(source)
        return _from_text(source, graph)
