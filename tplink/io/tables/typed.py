"""Tables whose columns have titles and types, as in Parquet and JSON."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, quote
from tplink.io.source import Source
from tplink.io.tables.reader import Table
from tplink.io.tables.rows import Chunk, Selection
from tplink.io.tables.titles import Row, end_columns, given_columns
from tplink.io.unpacking import reading

EXACT_FLOAT = 2**53


class TypedColumns(NamedTuple):
    """A table whose columns are read only when they are asked for."""

    header: Row
    read_columns: Callable[[list[str]], Iterable[pa.RecordBatch]]  # yields the columns of the given titles


def _whole_numbers(column: pa.Array, label: str) -> pa.Array:
    """Return floats as integer names, since pandas keeps integers with gaps as floats."""
    has_fraction = pc.not_equal(column, pc.floor(column))
    bad = column.filter(pc.or_(has_fraction, pc.greater_equal(pc.abs(column), float(EXACT_FLOAT))))
    if len(bad):
        raise TplinkError(f"{label}: the float {quote(bad[0].as_py())} is no node name; use integers or text")
    return column.cast(pa.int64())


def cells_of(column: pa.Array, holds_names: bool, source: Source) -> pa.Array:
    """Return a column as integers or text, with "" for a missing value."""
    if pa.types.is_dictionary(column.type):
        if pa.types.is_string(column.type.value_type):  # a few long values can fill many rows
            source.claim(2 * (pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0))
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        if holds_names:
            column = _whole_numbers(column, source.label)
    if pa.types.is_signed_integer(column.type) and not column.null_count:
        return column
    return column.cast(pa.large_string()).fill_null("")


def typed_table(table: TypedColumns, source: Source, width: int) -> Table:
    """Return the rows of a table with `width` names in each. Only the needed columns are read."""
    header, read_columns = table
    options = source.options
    ends = (
        end_columns(header or [""], width)
        if options.columns is None
        else given_columns(options.columns, header)
    )
    selection = Selection(ends, header, len(header), options)
    if selection.columns[-1] >= len(header):
        raise TplinkError(
            f"{source.label} needs {selection.columns[-1] + 1} columns, but has {quote(header)}"
        )
    selection.describe(source.report)

    def chunks() -> Iterator[Chunk]:
        rows_before = 0

        def row_error(row: int, problem: str) -> TplinkError:
            return TplinkError(f"{source.label}, row {rows_before + row + 1}: {problem}")

        with reading(source.label):
            for batch in read_columns([header[column] for column in selection.columns]):
                cells = {
                    column: cells_of(batch[header[column]], column in ends, source)
                    for column in selection.columns
                }
                yield selection.chunk(cells, row_error)
                rows_before += len(batch)

    return Table(selection.titles, chunks())
