"""A table as JSON: an array of rows, or one row on each line (JSON Lines)."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from tplink.errors import TplinkError, quote
from tplink.io.lines import Block
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.tables.reader import read_links
from tplink.io.tables.separators import SAMPLE_LINES
from tplink.io.tables.titles import has_end_titles
from tplink.io.tables.typed import TypedColumns, typed_table

Record = dict[str, Any]

START = re.compile(r'\s*(\[\s*(\{\s*"|\[\s*["\d-])|\{\s*"[^"\n]*"\s*:)')
OBJECT_ON_EACH_LINE = re.compile(r"\s*\{.*\}[ \t]*\n\s*\{")
MEMORY_PER_BYTE = 30
BATCH_ROWS = 2**15
# Integers stay text, so that none is too long for Python. Ctrl-C is heard within the hooks.
DECODER = json.JSONDecoder(parse_int=lambda digits: digits, object_hook=lambda fields: fields)


def as_record(row: Any) -> Record | None:
    """Return an object as it is, and an array with its positions from 1 as keys."""
    if isinstance(row, list):
        return {str(position): value for position, value in enumerate(row, start=1)}
    return row if isinstance(row, dict) else None


def as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _column(values: list[Any]) -> pa.Array:
    if all(value is None or isinstance(value, float) for value in values):
        return pa.array(values, pa.float64())
    return pa.array(
        [value if isinstance(value, str) else as_text(value) for value in values], pa.large_string()
    )


def _refuse_lists_of_neighbours(records: list[Record], header: list[str], source: Source) -> None:
    """Stop if each record is a node, with a list that names other records, as in D3's examples."""
    nodes = {as_text(record.get(header[0])) for record in records}
    if any(as_text(record.get(header[1])) in nodes for record in records):
        return  # the first two fields share nodes, so they are the ends of a link
    for title in header[1:]:
        lists = (record[title] for record in records if isinstance(record.get(title), list))
        if any(isinstance(name, str) and name in nodes for names in lists for name in names):
            raise TplinkError(
                f"{source.label}: {quote(title)} lists each node's neighbours, but tplink needs a record for"
                " each link (in pandas, explode that column); if the records are links, name the fields"
                " of their ends (--columns, columns=)"
            )


def _records_columns(batches: Iterator[list[Record]], source: Source, width: int) -> TypedColumns:
    """Return records as a table. Its titles are the keys of the first two batches."""
    head = list(islice(batches, 2))
    header = list({key: None for records in head for record in records for key in record})
    if width == 2 and len(header) > 1 and source.options.columns is None and not has_end_titles(header, 2):
        _refuse_lists_of_neighbours(head[0][:SAMPLE_LINES], header, source)

    def read_columns(titles: list[str]) -> Iterable[pa.RecordBatch]:
        for records in chain(head, batches):
            columns = {title: _column([record.get(title) for record in records]) for title in titles}
            yield pa.RecordBatch.from_pydict(columns)

    return TypedColumns(header, read_columns)


def json_lines_columns(source: Source, width: int) -> TypedColumns:
    def records(block: Block) -> list[Record]:
        source.claim(MEMORY_PER_BYTE * len(block.data))
        lines = block.lines()
        found = []
        for row, line in enumerate(lines.text.to_pylist()):
            try:
                record = as_record(DECODER.decode(line))
            except (ValueError, RecursionError):
                record = None
            if record is None:
                raise lines.error(row, "is not a JSON object")
            found.append(record)
        return found

    return _records_columns(map(records, source.text), source, width)


def _array_columns(rows: list[Any], source: Source, width: int) -> TypedColumns:
    first = rows[0] if rows else None
    is_titled = isinstance(first, list) and all(isinstance(title, str) for title in first)
    if (
        is_titled
        and source.options.header is not False
        and (source.options.header or has_end_titles(rows[0], width))
    ):
        rows = [dict(zip(rows[0], row)) if isinstance(row, list) else row for row in rows[1:]]

    def records(start: int) -> list[Record]:
        found = []
        for number, row in enumerate(rows[start : start + BATCH_ROWS], start + 1):
            record = as_record([row] if width == 1 and not isinstance(row, dict | list) else row)
            if record is None:
                raise TplinkError(f"{source.label}, row {number}: {quote(row)} is not an object or an array")
            found.append(record)
        return found

    return _records_columns(map(records, range(0, len(rows), BATCH_ROWS)), source, width)


def _rows_of_columns(document: Record) -> list[Any] | None:
    """Return the rows of a table that pandas saved with orient="columns" or "split", or None."""
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        titles = list(map(as_text, document["columns"]))
        return [dict(zip(titles, row)) if isinstance(row, list) else row for row in document["data"]]
    columns = [as_record(column) for column in document.values()]
    if has_end_titles(list(document), 2) and columns[0] and None not in columns:
        return [
            {title: (column or {}).get(key) for title, column in zip(document, columns)} for key in columns[0]
        ]
    return None


def parse_document(source: Source) -> Any:
    text = source.read_whole_text(MEMORY_PER_BYTE)
    try:
        return DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise TplinkError(f"cannot read {source.label} as JSON: {error}") from None


def document_columns(document: Any, source: Source, width: int) -> TypedColumns:
    """Return a parsed JSON file as a table with `width` names in each row."""
    rows = document
    if isinstance(document, dict):
        rows = _rows_of_columns(document)
        if rows is None and has_end_titles(list(document), width):  # JSON Lines of one line
            rows = [document]
    if not isinstance(rows, list):
        raise TplinkError(
            f'{source.label} is JSON, but neither an array of links nor an object with "nodes" and "links"'
        )
    return _array_columns(rows, source, width)


def json_columns(source: Source, width: int) -> TypedColumns:
    if OBJECT_ON_EACH_LINE.match(source.start):
        return json_lines_columns(source, width)
    return document_columns(parse_document(source), source, width)


def read_json_lines(source: Source) -> Links:
    return read_links(typed_table(json_lines_columns(source, 2), source, 2), source)
