"""Excel workbooks, in and out. A sheet is read as the text that it shows, by the rules for text."""

import csv
import datetime
import io
import math
import re
import warnings
import zipfile
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO, Any

import pandas as pd

from tplink.errors import TplinkError, quote, unknown
from tplink.io.lines import BLOCK, LONGEST_LINE, Block, Text
from tplink.io.source import Source
from tplink.io.tables.conditions import asked_titles
from tplink.io.tables.header import MOST_CAPTIONS
from tplink.io.tables.titles import NUMBER, Row, has_end_titles
from tplink.io.unpacking import reading

SUFFIXES = (".xlsx", ".xlsm")
MOST_ROWS = 2**20 - 1  # below the header
LONGEST_TEXT = 32_767
SAMPLE_ROWS = 50
TABLE_SHEET = "tplink"
SETTINGS_SHEET = "settings"
MEASURED_ROWS = 1000  # from which the widths of the columns are taken
NARROWEST, WIDEST = 8, 70  # of a column, in characters
ESCAPE = re.compile("_x((?![Dd][89A-Fa-f])[0-9A-Fa-f]{4})_")
NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def _text(value: Any) -> str:
    if isinstance(value, str):
        return ESCAPE.sub(lambda match: chr(int(match[1], 16)), value) if "_x" in value else value
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _rows(sheet: Any, label: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs record them wrongly
    with reading(label, (Exception,)):
        for number, values in enumerate(sheet.iter_rows(values_only=True)):
            row = list(map(_text, values))
            if number > MOST_ROWS or sum(map(len, row)) > LONGEST_LINE:
                raise TplinkError(
                    f"{label}, row {number + 1}: a sheet has at most {MOST_ROWS + 1:,} rows of"
                    f" {LONGEST_LINE:,} characters, the limit"
                )
            yield row


def _likeness(sheet: Any, source: Source) -> int:
    """Rate how much a sheet looks like the table that is wanted, from 0 to 3."""
    rows = [[cell for cell in row if cell] for row in islice(_rows(sheet, source.label), SAMPLE_ROWS)]
    rows = [row for row in rows if row]
    asked = asked_titles(source.options)
    if asked and any(asked <= {cell.strip().lower() for cell in row} for row in rows):
        return 3
    pairs = [row for row in rows if len(row) > 1]
    if not pairs or 2 * len(pairs) < len(rows):
        return 0
    firsts, seconds = ({row[column] for row in pairs} for column in (0, 1))
    are_numbers = len(pairs) > 1 and all(NUMBER.fullmatch(cell) for row in pairs[1:] for cell in row[:2])
    # A sheet of nodes, headed `id, name`, has one row for each of them.
    is_titled = any(
        has_end_titles(row, 2) and "id" not in map(str.lower, row[:2]) for row in pairs[:MOST_CAPTIONS]
    )
    return 2 if is_titled or are_numbers or len(firsts | seconds) < 2 * len(pairs) - 1 else 1


def _choose_sheet(book: Any, source: Source) -> Any:
    part = source.options.part
    if part is not None:
        if part not in book.sheetnames:
            raise unknown("sheet", str(part), book.sheetnames)
        return book[part]
    if len(book.worksheets) == 1 or book.sheetnames == [TABLE_SHEET, SETTINGS_SHEET]:
        return book.worksheets[0]
    sheet = max(book.worksheets, key=lambda sheet: _likeness(sheet, source))  # of equals, the first
    source.report.doubts.append(f"read the sheet {quote(sheet.title)} (--part, part= picks another)")
    return sheet


def _blocks(rows: Iterator[Row], label: str) -> Iterator[Block]:
    """Yield the rows as CSV. Short rows are padded, since a sheet does not store empty cells."""
    line = 1
    width = 0
    while True:
        some: list[Row] = []
        characters = 0
        for row in rows:
            some.append(row)
            width = max(width, len(row))
            characters += sum(map(len, row))
            if characters + 3 * width * len(some) > BLOCK:
                break
        if not some:
            return
        text = io.StringIO()
        padded = (row + [""] * (width - len(row)) if any(row) else [] for row in some)
        csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(padded)
        yield Block(label, text.getvalue().encode(), line)
        line += len(some)


def open_sheet(source: Source) -> None:
    """Make a workbook's table the text of the source."""
    from openpyxl import load_workbook

    data = io.BytesIO(source.read_whole(2))
    with reading(source.label, (Exception,)), warnings.catch_warnings(action="ignore"):
        parts = zipfile.ZipFile(data).infolist()
        source.claim(8 * sum(part.file_size for part in parts if "worksheets/" not in part.filename))
        sheet = _choose_sheet(load_workbook(data, read_only=True, data_only=True), source)
        source.options = replace(source.options, sep=",")
        source.text = Text(
            _blocks(_rows(sheet, source.label), source.label), source.label, source.options.comments
        )


def _cell(sheet: Any, value: Any) -> Any:
    """Return a value as a sheet takes it. Text stays text, and an empty text or NaN is an empty cell."""
    from openpyxl.cell import WriteOnlyCell

    if not isinstance(value, str) and (not isinstance(value, float) or not math.isinf(value)):
        return None if value != value else value
    if len(text := NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))) > LONGEST_TEXT:
        raise TplinkError(f"a cell holds at most {LONGEST_TEXT:,} characters, fewer than {quote(value)}")
    made = WriteOnlyCell(sheet, text or None)
    made.data_type = "s"  # never a formula
    made.number_format = "@"  # nor a date, when it is edited
    return made


def _write_header(sheet: Any, frame: pd.DataFrame) -> None:
    """Start a sheet with a bold header that stays in view, and with columns that fit the first rows."""
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    for number, (title, values) in enumerate(frame.head(MEASURED_ROWS).items(), 1):
        shown = [f"{value:.10g}" if isinstance(value, float) else str(value) for value in [title, *values]]
        width = min(max(NARROWEST, *map(len, shown)), WIDEST)
        sheet.column_dimensions[get_column_letter(number)].width = 1.15 * width + 2  # capitals are wide
    sheet.freeze_panes = "A2"
    header = [_cell(sheet, title) for title in frame.columns]
    for cell in header:
        if hasattr(cell, "font"):  # a title may be a plain number
            cell.font = Font(name="Calibri", size=11, bold=True)
    sheet.append(header)


def _write_rows(sheet: Any, frame: pd.DataFrame, name_columns: Container[object]) -> None:
    """Add the rows of a table to a sheet."""
    columns = [
        [name if name is None else str(name) for name in values] if title in name_columns else values.tolist()
        for title, values in frame.items()
    ]
    for row in zip(*columns):
        sheet.append([_cell(sheet, value) for value in row])


def write_sheet(frames: Iterable[pd.DataFrame], stream: IO[bytes], name_columns: Container[object]) -> None:
    """Write tables as one sheet, and any `.attrs["settings"]` of theirs as a second.

    The `name_columns` become text cells, whatever they look like.
    """
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    rows = 0
    sheet = book.create_sheet(TABLE_SHEET)
    settings = {}
    try:
        for number, frame in enumerate(frames):
            if (rows := rows + len(frame)) > MOST_ROWS:
                raise TplinkError(f"a sheet holds at most {MOST_ROWS:,} rows; write .parquet or .tsv instead")
            if not number:
                _write_header(sheet, frame)
                settings = frame.attrs.get("settings", {})
            _write_rows(sheet, frame, name_columns)
        if settings and isinstance(settings, dict):
            sheet = book.create_sheet(SETTINGS_SHEET)
            frame = pd.DataFrame(settings.items(), columns=["setting", "value"])
            _write_header(sheet, frame)
            _write_rows(sheet, frame, ())
    finally:
        book.save(stream)  # which also removes its temporary file
