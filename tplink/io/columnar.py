"""Tables whose columns have titles and types: Parquet and JSON Lines."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, quote
from tplink.io.ends import CHOOSE, given_columns
from tplink.io.header import name_columns
from tplink.io.layout import Layout, Report
from tplink.io.opening import DAMAGED, File, read_whole, reading, suffix_of
from tplink.io.rows import Chunk, Selection
from tplink.io.separators import SAMPLE_LINES

BATCH_ROWS = 2**18
EXACT_FLOAT = 2**53


def _cells(column: pa.Array, is_name: bool, label: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        if is_name:  # as pandas keeps integers with gaps
            if len(
                bad := column.filter(
                    pc.or_(
                        pc.not_equal(column, pc.floor(column)),
                        pc.greater_equal(pc.abs(column), float(EXACT_FLOAT)),
                    )
                )
            ):
                raise TplinkError(
                    f"{label}: the float {quote(bad[0].as_py())} is no node name; use integers or text"
                )
            column = column.cast(pa.int64())
    if pa.types.is_signed_integer(column.type) and not column.null_count:
        return column
    return column.cast(pa.large_string()).fill_null("")


def _is_matrix(file: Any) -> bool:
    first = next(file.iter_batches(SAMPLE_LINES), None)
    columns = [] if first is None else first.columns
    flags = [
        c
        for c in columns
        if c.type in (pa.bool_(), pa.int64(), pa.float64()) and {*c.to_pylist()} <= {0, 1, None}
    ]
    return len(flags) >= max(len(columns) - 1, 3)


def _json_lines(file: File, layout: Layout) -> pa.Table:
    import pyarrow.json

    data = read_whole(file, 4, layout.memory)
    schema = pyarrow.json.read_json(io.BytesIO(data)).schema
    as_written = [
        field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field for field in schema
    ]
    return pyarrow.json.read_json(
        io.BytesIO(data), parse_options=pyarrow.json.ParseOptions(pa.schema(as_written))
    )


def columnar_chunks(file: File, width: int, layout: Layout, report: Report) -> Iterator[Chunk]:
    with reading(report.label, (*DAMAGED, pa.ArrowException)):
        source: Any
        if suffix_of(file) == ".jsonl":
            header = (source := _json_lines(file, layout)).schema.names
        else:
            from pyarrow.parquet import ParquetFile

            header = (source := ParquetFile(Path(file).expanduser())).schema_arrow.names
            index = (source.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            if layout.columns is None and (
                lost := [part["name"] for part in index if isinstance(part, dict) and part["name"]]
            ):
                raise TplinkError(
                    f"{report.label} has no column for its index {quote(lost[0])}; save it with index=True"
                )
            header.sort(key=lambda title: title not in index or title.startswith("__"))  # pandas puts it last
            if layout.columns is None and _is_matrix(source):
                raise TplinkError(f"{report.label} looks like a matrix; save it as .csv or, {CHOOSE}")
        wanted = (
            name_columns(header or [""], width)
            if layout.columns is None
            else given_columns(layout.columns, header)
        )
        selection = Selection(wanted, header, layout)
        if selection.columns[-1] >= len(header):
            raise TplinkError(
                f"{report.label} needs {selection.columns[-1] + 1} columns, but has {quote(header)}"
            )
        selection.describe(report, header, len(header))
        titles, before = [header[i] for i in selection.columns], 0

        def complain(row: int, problem: str) -> TplinkError:
            return TplinkError(f"{report.label}, row {before + row + 1}: {problem}")

        is_table = isinstance(source, pa.Table)
        for batch in (
            source.to_batches(BATCH_ROWS) if is_table else source.iter_batches(BATCH_ROWS, columns=titles)
        ):
            cells = {i: _cells(batch[header[i]], i in wanted, report.label) for i in selection.columns}
            yield selection.chunk(cells, complain)
            before += len(batch)
