"""Files of node features: a table whose first column names the nodes, or a dense or sparse matrix."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, quote
from tplink.graph.sides import plain_title
from tplink.io.detect import FORMATS
from tplink.io.formats import excel, numpy_files
from tplink.io.formats.adjacency import data_lines
from tplink.io.lines import BLANKS, Lines, matches
from tplink.io.options import ReadOptions
from tplink.io.pairs import TYPED_TABLES
from tplink.io.source import File, Source, open_source
from tplink.io.tables.cells import as_integers_if_plain, join_parts
from tplink.io.tables.conditions import NO_VALUE, RowError, as_numbers
from tplink.io.tables.ends import with_row_names
from tplink.io.tables.header import find_start
from tplink.io.tables.separators import find_separator, sample, split
from tplink.io.tables.titles import END_TITLE, NUMBER, Row
from tplink.io.tables.typed import TypedColumns, cells_of
from tplink.io.unpacking import reading

ROW_NUMBER_TITLES = ("", "unnamed0")  # as pandas and R head the column that they add


class _Rows(NamedTuple):
    """Some rows of a table of features."""

    names: pa.Array
    values: np.ndarray  # [rows, features]


def _parse_rows(names: pa.Array, cells: pa.Array, titles: Row, row_error: RowError) -> _Rows:
    """Parse the `cells` of the features, which come row after row."""

    def cell_error(cell: int, problem: str) -> TplinkError:
        row, column = divmod(cell, len(titles))
        return row_error(row, f"{problem} (column {titles[column]})")

    if (is_nameless := matches(names.cast(pa.large_string()), "|-")).any():
        raise row_error(int(is_nameless.argmax()), "does not start with a node")
    values = as_numbers(cells, cell_error)
    if not np.isfinite(values).all():
        values = np.select([matches(cells, "true"), matches(cells, "false")], [1.0, 0.0], values)
    if (is_bad := ~np.isfinite(values)).any():
        cell = int(is_bad.argmax())
        if matches(cells[cell : cell + 1], NO_VALUE)[0]:
            raise cell_error(cell, "lacks a feature; fill it in, with 0 if nothing is known")
        raise cell_error(
            cell,
            f"has the feature {quote(cells[cell].as_py())}, which is not a finite number; drop that column,"
            " or make a column of 0 and 1 for each of its values",
        )
    return _Rows(as_integers_if_plain(names), values.reshape(len(names), len(titles)))


def _name_column(header: Row | None, rows: list[Row]) -> int:
    """Return the column of the names: the first, unless that only numbers the rows."""
    if not header or len(header) < 3 or plain_title(header[0]) not in ROW_NUMBER_TITLES:
        return 0
    seconds = [row[1] for row in rows if len(row) > 1]
    are_names = len(set(seconds)) == len(seconds) and not any(map(NUMBER.fullmatch, seconds))
    return 1 if are_names or END_TITLE.fullmatch(plain_title(header[1])) else 0


def _no_features_error(source: Source) -> TplinkError:
    return TplinkError(f"{source.label} has no features; each row needs a node's name, and then numbers")


def _text_rows(source: Source) -> Iterator[_Rows]:
    """Yield the rows of a delimited text or a sheet, a block at a time."""
    blocks = data_lines(source)
    lines, sep = find_separator(next(blocks), 2, source.options.sep)
    lines, rows = split(lines, sep)
    # A width of 2 takes a row with one field for a caption. The header is judged by its first name alone.
    captions = int(np.argmax([sum(map(bool, row)) > 1 for row in sample(rows)]))
    lines, rows = lines[captions:], rows[captions:]
    start = find_start(lines, rows, 1, source.options, None)
    first_row = start.captions + 1 if start.has_header else start.captions
    top = sample(rows[first_row:])
    header = None
    if start.has_header:
        is_quoted = lines.text[start.captions].as_py().startswith('"')
        header = with_row_names(sample(rows[start.captions :])[0], top, is_quoted)
        if top and all(len(row) == len(header) + 1 and row[-1] for row in top):  # R has no title for names
            header = ["", *header]
    filled = sorted({column for row in [header or [], *top] for column, cell in enumerate(row) if cell})
    if len(filled) < 2 or not top:
        raise _no_features_error(source)
    name_column, *columns = filled[_name_column(header, top) :]
    num_fields = len(top[0])
    titles = [quote(header[c]) if header and c < len(header) else str(c + 1) for c in columns]

    def parse(lines: Lines, rows: pa.Array) -> _Rows:
        is_uneven = pc.list_value_length(rows).to_numpy() != max(num_fields, columns[-1] + 1)
        lines.refuse(is_uneven, "has another number of fields than the first row; all need every feature")
        cells = pc.utf8_trim(rows.flatten(), BLANKS)
        row_starts = np.arange(len(rows)) * num_fields
        features = cells.take((row_starts[:, None] + columns).ravel())
        return _parse_rows(cells.take(row_starts + name_column), features, titles, lines.error)

    yield parse(lines[first_row:], rows[first_row:])
    yield from (parse(*split(block, sep)) for block in blocks)


def _typed_rows(table: TypedColumns, source: Source) -> Iterator[_Rows]:
    """Yield the rows of a table in Parquet or JSON, a batch at a time."""
    titles = [title for title in table.header if not title.startswith("__index_level_")]
    if len(titles) < 2:
        raise _no_features_error(source)
    rows_before = 0

    def row_error(row: int, problem: str) -> TplinkError:
        return TplinkError(f"{source.label}, row {rows_before + row + 1}: {problem}")

    with reading(source.label):
        for batch in table.read_columns(titles):
            columns = [cells_of(batch[title], False, source).cast(pa.large_string()) for title in titles[1:]]
            row_after_row = np.arange(len(columns) * len(batch)).reshape(len(columns), -1).T.ravel()
            cells = pa.concat_arrays(columns).take(row_after_row)
            names = cells_of(batch[titles[0]], True, source)
            yield _parse_rows(names, cells, list(map(quote, titles[1:])), row_error)
            rows_before += len(batch)


def _as_frame(blocks: Iterable[_Rows], source: Source) -> pd.DataFrame:
    """Join the rows to a table whose first column has the names."""
    parts: list[_Rows] = []
    for rows in blocks:
        parts.append(rows)
        source.claim(2 * sum(part.values.nbytes for part in parts))
    if not parts:
        raise _no_features_error(source)
    table = pd.DataFrame(np.concatenate([part.values for part in parts]), copy=False)
    table.insert(0, "node", join_parts([[part.names for part in parts]])[0])
    return table


def _read_file(file: File, options: ReadOptions) -> Any:
    with open_source(file, options) as source:
        if source.suffix in FORMATS["numpy"].suffixes:
            return numpy_files.read_array(source)
        for name, read_columns in TYPED_TABLES.items():
            if source.suffix in FORMATS[name].suffixes:
                return _as_frame(_typed_rows(read_columns(source, 1), source), source)
        if source.suffix in excel.SUFFIXES:
            excel.open_sheet(source)
        features = _as_frame(_text_rows(source), source)
        source.report.say()
        return features


def read_node_features(features: Any, graph_options: ReadOptions) -> Any:
    """Return the option `node_features` as `Graph` takes it, with each file in it read.

    It is a file, an object, or a pair of them for the two sides of a bipartite graph.
    """
    if isinstance(features, str | os.PathLike):
        options = ReadOptions(
            comments=graph_options.comments, encoding=graph_options.encoding, memory=graph_options.memory
        )
        return _read_file(features, options)
    if isinstance(features, tuple | list) and any(isinstance(side, str | os.PathLike) for side in features):
        return tuple(read_node_features(side, graph_options) for side in features)
    return features
