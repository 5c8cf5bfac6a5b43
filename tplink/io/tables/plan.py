"""How a delimited text is laid out, worked out from its first block."""

from dataclasses import replace
from typing import NamedTuple

from tplink.errors import counted, quote
from tplink.io.lines import BLANKS, Lines
from tplink.io.options import ReadOptions
from tplink.io.report import Report
from tplink.io.source import Source
from tplink.io.tables.conditions import asked_titles
from tplink.io.tables.ends import guess_ends, with_row_names
from tplink.io.tables.header import IF_DATA, MOST_CAPTIONS, IsKnown, TableStart, find_start
from tplink.io.tables.rows import Selection
from tplink.io.tables.separators import (
    SAMPLE_LINES,
    SPACE,
    fields_of,
    find_separator,
    parse_separator,
    sample,
    split,
)
from tplink.io.tables.shapes import IF_EDGES, refuse_names_with_spaces, refuse_other_shapes
from tplink.io.tables.titles import NUMBER, Row, given_columns, has_end_titles, link_type_column

IF_PAIRS = "if it does have a pair on each line, keep only those two columns"


class Plan(NamedTuple):
    sep: str
    comments: bool | None
    start: TableStart
    top_line: Lines  # the header or, if there is none, the first row
    first_line: int  # the number of the first line of data
    repeated_header: str | None  # a line to skip, since files that are joined end to end repeat it
    commented_header: int | None  # the number of a comment line that is the header
    num_fields: int  # that a row should have
    selection: Selection


def _separator(lines: Lines, width: int, given: str | None, is_known: IsKnown | None) -> tuple[Lines, str]:
    if is_known:
        last = lines.text[-1].as_py()
        if width == 1 and is_known(last.strip(BLANKS)):  # a list of whole names, commas and all
            given = "\t"
        elif given is not None and parse_separator(given) not in last:  # it was meant for the graph's file
            given = None
    return find_separator(lines, width, given)


def _commented_header(comments: Lines, first: Row, sep: str, width: int, options: ReadOptions) -> Row | None:
    """Return the last comment above the data if it is the header, as in files of BioGRID and SNAP."""
    if not len(comments) or options.header is False:
        return None
    row = fields_of(comments.text[-1].as_py().lstrip("#% "), sep)
    if len(row) != len(first) or not row:
        return None
    is_asked = asked_titles(options) & {field.lower() for field in [*row, "#" + row[0]]}
    is_wide = sep != SPACE and len(row) > 2 and not any(map(NUMBER.fullmatch, row))
    return row if is_asked or is_wide or has_end_titles(row, width) else None


def _describe_captions_and_data(lines: Lines, start: TableStart, has_titles: bool, report: Report) -> None:
    if start.captions:
        report.doubts.append(
            f"skipped {counted(start.captions, 'title row')}, from {quote(lines.text[0].as_py())}"
        )
    if start.doubt and not has_titles:
        first = quote(lines.text[start.captions].as_py())
        report.doubts.append(
            f"line {lines.numbers[start.captions]}: {first} was read as a link; {start.doubt}"
        )


def describe_header(plan: Plan, report: Report) -> None:
    """Say which line was taken for the header. It is a warning if that line could be data."""
    if not plan.start.has_header:
        return
    said = f"line {plan.top_line.numbers[0]} is the header {quote(plan.top_line.text[0].as_py())}"
    if plan.start.doubt:
        report.doubts.append(f"{said} ({plan.start.doubt})")
    else:
        report.notes.append(said)


def make_plan(source: Source, width: int, is_known: IsKnown | None = None) -> Plan:
    """Work out the layout of a table with `width` names in each row."""
    options, report = source.options, source.report
    lines, comments = source.text.head.lines().split_comments(options.comments)
    lines, sep = _separator(lines, width, options.sep, is_known)
    if sep == SPACE and options.columns is None and options.format != "edges":
        refuse_names_with_spaces(lines[:SAMPLE_LINES])
    lines, rows = split(lines, sep)

    # A title has one cell, and may stand above a header that is written as a comment.
    first_rows = sample(rows[:MOST_CAPTIONS])
    first = next((number for number, row in enumerate(first_rows) if sum(map(bool, row)) >= width), 0)
    comments = comments[comments.numbers < lines.numbers[first]]
    header = _commented_header(comments, first_rows[first], sep, width, options)
    commented_header = int(comments.numbers[-1]) if header else None
    # The options that imply a header are satisfied by one in a comment.
    still_open = options
    if header:
        still_open = replace(options, header=None, columns=None, where=(), weight=None, time=None)
    start = find_start(lines, rows, width, still_open, is_known)
    top_line = lines[start.captions : start.captions + 1]
    top_text = top_line.text[0].as_py()
    first_row = start.captions + 1 if start.has_header else start.captions
    repeated_header = None
    if start.has_header:
        header = sample(rows[start.captions : first_row])[0]
        if not all(map(NUMBER.fullmatch, header)):  # a header of numbers could come again as a link
            repeated_header = top_text
        if len(lines) == first_row and not is_known:
            raise top_line.error(0, f"is a header with no rows below; {IF_DATA}")
    elif header:
        report.notes.append(f"the comment on line {commented_header} is the header")
    _describe_captions_and_data(lines, start, header is not None, report)

    lines, top = lines[first_row:], sample(rows[first_row:])
    if header:
        header = with_row_names(header, top, top_text.startswith('"'))
    if options.columns is not None:
        ends = given_columns(options.columns, header)
    else:
        ends = guess_ends(lines, header, top, width, is_known)
        if options.format != "edges":
            refuse_other_shapes(lines, header, top, ends, IF_PAIRS if is_known else IF_EDGES)
    filled_columns = (column for row in top for column, cell in enumerate(row, start=1) if cell)
    selection = Selection(ends, header, max(filled_columns, default=0), options)
    selection.describe(report)
    kind = link_type_column(header)
    if kind is not None and any(cell.lower() == "directed" for row in top for cell in row[kind : kind + 1]):
        report.offers["directed"] = f"the column {selection.header[kind]!r}"
    return Plan(
        sep=sep,
        comments=options.comments,
        start=start,
        top_line=top_line,
        first_line=int(top_line.numbers[0]) + (1 if start.has_header else 0),
        repeated_header=repeated_header,
        commented_header=commented_header,
        num_fields=len(header) if header else min(map(len, top)),
        selection=selection,
    )
