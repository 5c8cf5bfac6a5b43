"""Files of node features: a table whose first column names the nodes, or a dense or sparse matrix."""

import os
import re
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
from tplink.io.tables.header import find_start
from tplink.io.tables.matrix_layout import CELL
from tplink.io.tables.numbers import NO_VALUE, RowError, as_numbers
from tplink.io.tables.separators import find_separator, sample, split
from tplink.io.tables.titles import NODE_WORDS, Row
from tplink.io.tables.typed import TypedColumns, cells_of
from tplink.io.unpacking import reading

ROW_NUMBER_TITLES = ("", "unnamed0")  # as pandas and R head the column that they add
NAME_TITLE = re.compile(f"({NODE_WORDS}|code|label)(id|name)?")
PANDAS_INDEX = "__index_level_0__"  # the title in Parquet of an index that has no name
TOTAL = re.compile("(grand )?total|sum", re.IGNORECASE)


class _Rows(NamedTuple):
    """Some rows of a table of features."""

    names: pa.Array
    values: np.ndarray  # [rows, features]


def _parse_rows(names: pa.Array, cells: pa.Array, titles: Row, row_error: RowError) -> _Rows:
    """Parse the `cells` of the features, which come row after row."""

    def cell_error(cell: int, problem: str) -> TplinkError:
        row, column = divmod(cell, len(titles))
        return row_error(row, f"in column {titles[column]} {problem}")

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
            f"has the feature {quote(cells[cell].as_py())}, which is not a finite number. Only the first"
            " column may hold names; give each category a column of 0 and 1",
        )
    return _Rows(as_integers_if_plain(names), values.reshape(len(names), len(titles)))


def _filled_columns(rows: list[Row]) -> list[int]:
    return sorted({column for row in rows for column, cell in enumerate(row) if cell})


def _starts_with_row_numbers(header: Row | None, rows: list[Row], filled: list[int]) -> bool:
    """Return whether the first of the `filled` columns only numbers the rows, and the next has the names."""
    if not header or len(filled) < 3 or filled[1] >= len(header):
        return False
    first, second = filled[:2]
    if plain_title(header[first]) not in ROW_NUMBER_TITLES or not all(
        row[first:] and row[first].isdecimal() for row in rows
    ):
        return False
    cells = [row[second] for row in rows if len(row) > second]
    are_names = len(set(cells)) == len(cells) and not any(map(CELL.fullmatch, cells))
    return are_names or bool(NAME_TITLE.fullmatch(plain_title(header[second])))


def _no_features_error(source: Source) -> TplinkError:
    return TplinkError(f"{source.label} has no features; each row needs a node's name, and then numbers")


def _header_and_first_row(lines: Lines, rows: pa.Array, options: ReadOptions) -> tuple[Row | None, int]:
    """Return the header of a table's first block, if it has one, and the position of its first node."""
    top = sample(rows)
    captions = int(np.argmax([sum(map(bool, row)) > 1 for row in top]))  # which have one field at most
    margin = min((_filled_columns(top[captions:]) or [0])[0], len(top[captions]))  # empty columns
    start = find_start(lines[captions:], pc.list_slice(rows[captions:], margin), 1, options, None)
    first_row = captions + start.captions
    # Features may have numbers for titles, as in `gene,2020,2021`.
    is_titled = any(NAME_TITLE.fullmatch(plain_title(cell)) for cell in top[first_row][margin : margin + 1])
    if not (start.has_header or is_titled):
        return None, first_row
    header, *body = top[first_row:]
    if body and all(len(row) == len(header) + 1 and row[-1] for row in body):
        header = ["", *header]  # R gives the column of names no title
    return header, first_row + 1


def _text_rows(source: Source) -> Iterator[_Rows]:
    """Yield the rows of a delimited text or a sheet, a block at a time."""
    blocks = data_lines(source)
    lines, sep = find_separator(next(blocks), 2, source.options.sep)
    lines, rows = split(lines, sep)
    header, first_row = _header_and_first_row(lines, rows, source.options)
    top = sample(rows[first_row:])
    filled = _filled_columns([header or [], *top])
    if len(filled) < 2 or not top:
        raise _no_features_error(source)
    name_column, *columns = filled[1:] if _starts_with_row_numbers(header, top, filled) else filled
    num_fields = max(len(top[0]), filled[-1] + 1)
    titles = [
        quote(header[column]) if header and column < len(header) else str(column + 1) for column in columns
    ]

    def parse(lines: Lines, rows: pa.Array) -> _Rows:
        is_uneven = pc.list_value_length(rows).to_numpy() != num_fields
        lines.refuse(is_uneven, f"does not have {num_fields:,} fields, but every node needs every feature")
        cells = pc.utf8_trim(rows.flatten(), BLANKS)
        row_starts = np.arange(len(rows)) * num_fields
        features = cells.take((row_starts[:, None] + columns).ravel())
        return _parse_rows(cells.take(row_starts + name_column), features, titles, lines.error)

    yield parse(lines[first_row:], rows[first_row:])
    yield from (parse(*split(block, sep)) for block in blocks)


def _typed_name_title(batch: pa.RecordBatch) -> str:
    """Return the title of the names: the first, or pandas's untitled index if the first holds a feature."""
    first = batch.schema.field(0)
    value_type = first.type.value_type if pa.types.is_dictionary(first.type) else first.type
    has_names = value_type in (pa.string(), pa.large_string()) or NAME_TITLE.fullmatch(
        plain_title(first.name)
    )
    return PANDAS_INDEX if PANDAS_INDEX in batch.schema.names and not has_names else str(first.name)


def _spread_lists(title: str, column: pa.Array, row_error: RowError) -> dict[str, pa.Array]:
    """Return a column by its title or, if it holds lists such as embeddings, a column for each position."""
    if not isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return {quote(title): column}
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    if (is_odd := (lengths != lengths[0]) | (lengths == 0)).any():
        raise row_error(
            int(is_odd.argmax()), f"has an empty list in {quote(title)}, or one of another length"
        )
    return {f"{quote(title)}[{index}]": pc.list_element(column, index) for index in range(lengths[0])}


def _typed_rows(table: TypedColumns, source: Source) -> Iterator[_Rows]:
    """Yield the rows of a table in Parquet or JSON, a batch at a time."""
    rows_before = 0

    def row_error(row: int, problem: str) -> TplinkError:
        return TplinkError(f"{source.label}, row {rows_before + row + 1}: {problem}")

    with reading(source.label):
        for batch in table.read_columns(table.header) if table.header else []:
            name_title = _typed_name_title(batch)
            columns: dict[str, pa.Array] = {}
            for title in table.header:
                if title not in (name_title, PANDAS_INDEX):
                    columns |= _spread_lists(title, batch[title], row_error)
            if not columns:
                raise _no_features_error(source)
            texts = [cells_of(column, False, source).cast(pa.large_string()) for column in columns.values()]
            row_after_row = np.arange(len(texts) * len(batch)).reshape(len(texts), -1).T.ravel()
            cells = pa.concat_arrays(texts).take(row_after_row)
            yield _parse_rows(cells_of(batch[name_title], True, source), cells, list(columns), row_error)
            rows_before += len(batch)


def _without_total(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Drop the last row if it is a spreadsheet's total, by its name and by its values."""
    name, *values = table.iloc[-1]
    if len(table) < 3 or not TOTAL.fullmatch(str(name)) or not np.allclose(table.iloc[:-1, 1:].sum(), values):
        return table
    source.report.doubts.append(f"skipped the last row, {quote(name)}, which adds up the others")
    return table.iloc[:-1]


def _as_frame(blocks: Iterable[_Rows], source: Source) -> pd.DataFrame:
    """Join the rows to a table whose first column has the names."""
    parts: list[_Rows] = []
    for rows in blocks:
        parts.append(rows)
        source.claim(2 * sum(part.values.nbytes for part in parts))
    if not parts:
        raise _no_features_error(source)
    if len({part.values.shape[1] for part in parts}) > 1:
        raise TplinkError(f"{source.label} has lists of several lengths, but every node needs every feature")
    table = pd.DataFrame(np.concatenate([part.values for part in parts]), copy=False)
    table.insert(0, "node", join_parts([[part.names for part in parts]])[0])
    return _without_total(table, source)


def _table_rows(source: Source) -> Iterator[_Rows]:
    for name, read_columns in TYPED_TABLES.items():
        if source.suffix in FORMATS[name].suffixes:
            return _typed_rows(read_columns(source, 1), source)
    if source.suffix in excel.SUFFIXES:
        excel.open_sheet(source)
    return _text_rows(source)


def _read_file(file: File, options: ReadOptions) -> Any:
    with open_source(file, options) as source:
        if source.suffix in FORMATS["numpy"].suffixes:
            return numpy_files.read_array(source)
        features = _as_frame(_table_rows(source), source)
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
