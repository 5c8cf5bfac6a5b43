"""Excel workbooks, in and out. A sheet is read as the text that it shows, by the rules for text."""

import csv
import datetime
import io
import math
import re
import warnings
import zipfile
from collections.abc import Container, Iterable, Iterator
from itertools import islice
from typing import IO, Any

import pandas as pd

from tplink.errors import TplinkError, quote, unknown
from tplink.io.layout import Layout, Report
from tplink.io.lines import Block
from tplink.io.opening import File, claim_to_read, read_whole, reading

MOST_ROWS, LONGEST_TEXT = 2**20 - 1, 32_767
BLOCK_ROWS = 20_000
ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")
NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def _text(value: Any) -> str:
    if isinstance(value, str):
        return ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime.date):
        return value.isoformat()
    return (
        "" if value is None else str(int(value) if isinstance(value, float) and value.is_integer() else value)
    )


def sheet_blocks(file: File, layout: Layout, report: Report) -> Iterator[Block]:
    from openpyxl import load_workbook

    data = io.BytesIO(read_whole(file, 2, layout.memory))
    with reading(report.label, (Exception,)):
        held = (
            part.file_size for part in zipfile.ZipFile(data).infolist() if "worksheets/" not in part.filename
        )
        claim_to_read(report.label, 8 * sum(held), layout.memory)
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(data, read_only=True, data_only=True)
        if layout.part not in (None, *book.sheetnames):
            raise unknown("sheet", str(layout.part), book.sheetnames)
        sheet = book[layout.part] if layout.part else book.worksheets[0]
        if len(book.worksheets) > 1 and not layout.part:
            report.doubts.append(f"read the first sheet, {quote(sheet.title)} (--part, part= picks another)")
        sheet.reset_dimensions()  # some programs record them wrongly
        rows, line, width = sheet.iter_rows(values_only=True), 1, 0
        while some := list(islice(rows, BLOCK_ROWS)):
            width = max(width, *map(len, some))
            text = io.StringIO()
            csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(
                [*map(_text, row), *[""] * (width - len(row))] for row in some
            )
            yield Block(report.label, text.getvalue().encode(), line)
            line += len(some)


def write_sheet(frames: Iterable[pd.DataFrame], stream: IO[bytes], name_columns: Container[object]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book, rows = Workbook(write_only=True), 0
    sheet = book.create_sheet("tplink")

    def cell(value: Any) -> Any:
        if not isinstance(value, str) and (not isinstance(value, float) or not math.isinf(value)):
            return None if value != value else value
        if len(text := NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))) > LONGEST_TEXT:
            raise TplinkError(f"a cell holds at most {LONGEST_TEXT:,} characters, fewer than {quote(value)}")
        made = WriteOnlyCell(sheet, text)
        made.data_type, made.number_format = "s", "@"  # never a formula, nor a date when it is edited
        return made

    try:
        for number, frame in enumerate(frames):
            if (rows := rows + len(frame)) > MOST_ROWS:
                raise TplinkError(f"a sheet holds at most {MOST_ROWS:,} rows; write .parquet or .tsv instead")
            if not number:
                sheet.append(list(map(cell, frame.columns)))
            columns = [
                [name if name is None else str(name) for name in values]
                if title in name_columns
                else values.tolist()
                for title, values in frame.items()
            ]
            for row in zip(*columns):
                sheet.append(list(map(cell, row)))
    finally:
        book.save(stream)  # which also removes its temporary file
