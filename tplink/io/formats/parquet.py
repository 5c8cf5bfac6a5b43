"""Parquet tables of links."""

from typing import Any

import pyarrow as pa

from tplink.errors import TplinkError, quote
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.tables.reader import read_links
from tplink.io.tables.separators import SAMPLE_LINES
from tplink.io.tables.shapes import IF_EDGES
from tplink.io.tables.titles import has_source_and_target
from tplink.io.tables.typed import TypedColumns, typed_table
from tplink.io.unpacking import reading

MAGIC = b"PAR1"
BATCH_ROWS = 2**18


def _refuse_matrix(file: Any, label: str) -> None:
    first = next(file.iter_batches(SAMPLE_LINES), None)
    columns = [] if first is None else first.columns
    numeric = (column for column in columns if column.type in (pa.bool_(), pa.int64(), pa.float64()))
    num_flags = sum(set(column.to_pylist()) <= {0, 1, None} for column in numeric)
    if num_flags >= max(len(columns) - 1, 3):
        raise TplinkError(f"{label} looks like a matrix; save it as .csv or, {IF_EDGES}")


def _header(file: Any, source: Source) -> list[str]:
    """Return the titles, with a pandas index first, where it stood before it was saved."""
    index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    lost = [part["name"] for part in index if isinstance(part, dict) and part["name"]]
    if lost and source.options.columns is None:
        raise TplinkError(
            f"{source.label} has no column for its index {quote(lost[0])}; save it with index=True"
        )
    return sorted(file.schema_arrow.names, key=lambda title: title not in index or title.startswith("__"))


def parquet_columns(source: Source, width: int) -> TypedColumns:
    from pyarrow.parquet import ParquetFile

    with reading(source.label, (Exception,)):
        content = source.path or pa.py_buffer(source.read_whole(2))
        schema = ParquetFile(content).schema_arrow
        # As dictionaries, their size is known before they are spelled out.
        texts = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
        file = ParquetFile(content, read_dictionary=texts)
        header = _header(file, source)
        if (
            width == 2
            and source.options.columns is None
            and source.options.format != "edges"
            and not has_source_and_target(header)
        ):
            _refuse_matrix(file, source.label)
    return TypedColumns(header, lambda titles: file.iter_batches(BATCH_ROWS, columns=titles))


def read_parquet(source: Source) -> Links:
    return read_links(typed_table(parquet_columns(source, 2), source, 2), source)
