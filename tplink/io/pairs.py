"""Files of pairs or nodes that refer to a graph. `width` is the number of names in a row: 2, or 1."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from tplink.errors import TplinkError
from tplink.graph.graph import Graph
from tplink.graph.interop import IndexedLinks
from tplink.io.detect import FORMATS
from tplink.io.formats import adjacency, excel, json_records, numpy_files, parquet
from tplink.io.options import ReadOptions
from tplink.io.source import File, Source, open_source
from tplink.io.tables.plan import describe_header, make_plan
from tplink.io.tables.reader import Table, names_frame, text_table, weights_and_times
from tplink.io.tables.rows import Chunk, label_mask
from tplink.io.tables.separators import find_separator, split_any_width
from tplink.io.tables.typed import typed_table

PAIR_BYTES = 32
TYPED_TABLES = {
    "parquet": parquet.parquet_columns,
    "jsonl": json_records.json_lines_columns,
    "json": json_records.json_columns,
}


def _table(source: Source, graph: Graph, width: int) -> Table:
    for name, read_columns in TYPED_TABLES.items():
        if source.suffix in FORMATS[name].suffixes:
            return typed_table(read_columns(source, width), source, width)
    plan = make_plan(source, width, graph.knows)
    describe_header(plan, source.report)
    return text_table(source, plan)


def _array_names(source: Source, width: int) -> pd.DataFrame:
    array = numpy_files.read_array(source)
    if array.ndim != width or (width == 2 and 2 not in array.shape):
        wanted = "[P, 2]" if width == 2 else "[N]"
        raise TplinkError(f"{source.label} has the shape {list(array.shape)}, not {wanted}")
    return pd.DataFrame(array.T if array.ndim == 2 and array.shape[1] != 2 else array)


def _is_adjacency_list(source: Source) -> bool:
    """Return whether the pairs are lists of neighbours, as in the test file beside an adjacency list."""
    if source.options.format != "adjacency" or any(
        source.suffix in FORMATS[name].suffixes for name in TYPED_TABLES
    ):
        return False
    lines = source.text.head.lines().split_comments(source.options.comments)[0]
    rows = split_any_width(*find_separator(lines, 2, None))[1]
    return len(rows.value_lengths().unique()) > 1


def _adjacency_pairs(source: Source) -> pd.DataFrame:
    links = adjacency.read_adjacency(source).rows
    assert isinstance(links, IndexedLinks)
    return pd.DataFrame({0: links.names[0][links.x], 1: links.names[-1][links.y]})


def _window(chunks: list[Chunk], table: Table, graph: Graph, source: Source) -> pd.DataFrame:
    names = names_frame(chunks, graph.bipartite)
    if table.titles and not (graph.directed and source.options.columns):
        names = graph.in_own_order(names.set_axis(table.titles, axis=1)).set_axis(names.columns, axis=1)
    names = names.assign(**weights_and_times(chunks, source))
    is_link = label_mask(chunks, source.report)
    return names if is_link is None else names.assign(label=is_link)


def name_windows(
    file: File, graph: Graph, width: int, options: ReadOptions, rows: float
) -> Iterator[pd.DataFrame]:
    """Yield the names in a file, about so many rows at a time, in columns numbered from 0.

    With the option `labels`, a 0/1 column `label` comes along. No row is left out for its label. With
    `if_present`, so do the columns `weight` and `time`.
    """
    with open_source(file, options) as source:
        if source.suffix == ".npy":
            yield _array_names(source, width)
            return
        if source.suffix in excel.SUFFIXES:
            excel.open_sheet(source)
        if width == 2 and _is_adjacency_list(source):
            yield _adjacency_pairs(source)
            return
        table = _table(source, graph, width)
        waiting: list[Chunk] = []
        num_waiting = 0
        for chunk in table.chunks:
            if num_waiting >= rows:
                yield _window(waiting, table, graph, source)
                waiting = []
                num_waiting = 0
            waiting.append(chunk)
            num_waiting += chunk.num_rows
            source.report.counts.update(chunk.counts)
            source.claim(PAIR_BYTES * num_waiting)
        last = _window(waiting, table, graph, source) if waiting else pd.DataFrame(columns=range(width))
        source.report.say()
        yield last


def load_array(file: File) -> np.ndarray:
    with open_source(file, ReadOptions()) as source:
        return numpy_files.read_array(source)
