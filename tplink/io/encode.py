"""Tables as bytes. A row's bytes depend on that row alone, so a result can be written in any parts."""

import json
from collections.abc import Iterable, Iterator
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError

NAME_COLUMNS = {"source", "target", "a", "b", "first", "second"}
BATCH_ROWS = 2**17
TEXT = pa.large_string()


def arrow_table(frame: pd.DataFrame) -> pa.Table:
    """Names that Arrow has no one type for become text."""
    columns = [
        pa.array([None if name is None else str(name) for name in c], TEXT)
        if c.dtype == object
        else pa.array(c)
        for _, c in frame.items()
    ]
    return pa.table(columns, names=list(map(str, frame.columns)))


def _is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), TEXT)


def _joined(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(
        *(pa.scalar(p, TEXT) if isinstance(p, str) else p for p in [*parts, ""])
    )


def _bytes(lines: pa.Array) -> pa.Buffer:
    starts = np.frombuffer(lines.buffers()[1], np.int64)[lines.offset :]
    return lines.buffers()[2][starts[0] : starts[len(lines)]]


def _batches(frames: Iterable[pd.DataFrame]) -> Iterator[pa.RecordBatch]:
    return (batch for frame in frames for batch in arrow_table(frame).to_batches(BATCH_ROWS) if len(batch))


def _delimited_cells(column: pa.Array, sep: str) -> pa.Array:
    """A name that starts like a comment is quoted too, so that the table can be read back."""
    cells = column.cast(TEXT).fill_null("")
    if (
        not _is_text(column)
        or not pc.any(needs := pc.match_substring_regex(cells, f'[{sep}"\\r\\n]|^[#%]')).as_py()
    ):
        return cells
    return pc.if_else(needs, _joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)


def write_delimited(frames: Iterable[pd.DataFrame], stream: IO[bytes], sep: str = "\t") -> None:
    for number, frame in enumerate(frames):
        titles = pd.DataFrame([list(map(str, frame.columns))])
        for batch in _batches([frame] if number else [titles, frame]):
            cells = [part for column in batch.columns for part in (sep, _delimited_cells(column, sep))]
            stream.write(_bytes(_joined(*cells[1:], "\n")))


def _json_cells(column: pa.Array) -> pa.Array:
    if _is_text(column):
        coded = column.dictionary_encode()
        quoted = pa.array(
            [json.dumps(name, ensure_ascii=False) for name in coded.dictionary.to_pylist()], TEXT
        )
        return quoted.take(coded.indices).fill_null("null")
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    return column.cast(TEXT).fill_null("null")


def write_json_lines(frames: Iterable[pd.DataFrame], stream: IO[bytes]) -> None:
    for batch in _batches(frames):
        keys = [
            f"{', ' if number else '{'}{json.dumps(title)}: "
            for number, title in enumerate(batch.schema.names)
        ]
        stream.write(
            _bytes(
                _joined(
                    *(part for pair in zip(keys, map(_json_cells, batch.columns)) for part in pair), "}\n"
                )
            )
        )


def write_parquet(frames: Iterable[pd.DataFrame], stream: IO[bytes]) -> None:
    """Row groups have one size, whatever that of the frames."""
    from pyarrow.parquet import ParquetWriter

    tables = map(arrow_table, frames)
    waiting = next(tables)
    with ParquetWriter(stream, waiting.schema) as writer:
        for table in tables:
            whole = len(waiting) // BATCH_ROWS * BATCH_ROWS
            if whole:
                writer.write_table(waiting[:whole].combine_chunks(), BATCH_ROWS)
            try:
                waiting = pa.concat_tables([waiting[whole:], table.cast(waiting.schema)])
            except pa.ArrowInvalid as error:
                raise TplinkError(
                    f"a Parquet column cannot hold both numbers and text ({error}); write .tsv"
                ) from None
        writer.write_table(waiting.combine_chunks(), BATCH_ROWS)
