"""How a delimited text is laid out, worked out from its first block."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, counted, quote
from tplink.io.conditions import CONDITION
from tplink.io.ends import given_columns, guessed_columns, with_row_names
from tplink.io.header import NUMBER, TITLE_ROWS, Row, find_header, has_column_names
from tplink.io.layout import Layout, Report
from tplink.io.lines import BLANKS, Lines, mask
from tplink.io.rows import Selection
from tplink.io.separators import (
    COLONS,
    SAMPLE_LINES,
    SPACE,
    fields_of,
    find_separator,
    parse_separator,
    split,
)

Known = Callable[[str], bool]  # tells a graph's nodes, for a file that refers to one

KONECT = re.compile(r"% *(bip|sym|asym)\b")
FOURTH = 3  # where KONECT and MovieLens have times


class Plan(NamedTuple):
    sep: str
    first_line: int  # of data
    header_line: str | None  # files joined end to end repeat it
    commented_header: int | None  # the number of its line
    fields: int  # that a row should have
    selection: Selection
    comments: bool | None


def without_comments(lines: Lines, comments: bool | None) -> tuple[Lines, Lines]:
    text = pc.ascii_ltrim_whitespace(lines.text)
    is_comment = mask(pc.or_(pc.starts_with(text, "#"), pc.starts_with(text, "%"))) & (comments is not False)
    return lines[~is_comment], lines[is_comment]


def separated(lines: Lines, width: int, layout: Layout, known: Known | None) -> tuple[Lines, str]:
    if hint := re.fullmatch(r'"?sep=(.)"?', lines.text[0].as_py()):  # as Excel writes
        lines = lines[len(lines) > 1 :]
    last = lines.text[-1].as_py()
    if known and width == 1 and known(last.strip(BLANKS)):  # a list of whole names, commas and all
        return lines, "\t"
    if layout.sep is not None and (not known or parse_separator(layout.sep) in last):
        return lines, parse_separator(layout.sep)
    return lines, hint[1] if hint else find_separator(lines, width)


def sample(rows: pa.Array) -> list[Row]:
    return [[field.strip(BLANKS) for field in row] for row in rows[:SAMPLE_LINES].to_pylist()]


def _asked_titles(layout: Layout) -> set[str]:
    asked = [
        *(layout.columns or []),
        *(match[1] for text in layout.where if (match := CONDITION.fullmatch(str(text)))),
    ]
    titles = (str(title).strip().lower() for title in [*asked, *[layout.time] * isinstance(layout.time, str)])
    return {title for title in titles if not title.isdecimal()}


def _commented_header(comments: Lines, first: Row, sep: str, width: int, layout: Layout) -> Row | None:
    """BioGRID, SNAP and others start their header with #."""
    if not len(comments) or layout.header is False:
        return None
    row = fields_of(comments.text[-1].as_py().lstrip("#% "), sep)
    asked = _asked_titles(layout) & {field.lower() for field in [*row, "#" + "".join(row[:1])]}
    is_wide = sep != SPACE and len(row) > 2 and not any(map(NUMBER.fullmatch, row))
    return row if len(row) == len(first) and (asked or is_wide or has_column_names(row, width)) else None


def _header_row(
    lines: Lines, rows: pa.Array, width: int, layout: Layout, known: Known | None
) -> tuple[int, bool, str | None]:
    """The number of title rows, whether a header follows them, and any doubt of that."""
    top = sample(rows)

    def is_node(name: str, row: int) -> bool:
        if known:  # a word with digits in it is likelier a mistyped node than a title
            return known(name) or (any(map(str.isdigit, name)) and not has_column_names(top[row], width))
        others = mask(pc.not_equal(lines.text[row + 1 :], lines.text[row]))
        return bool(pc.index(rows[row + 1 :].filter(others).flatten(), name).as_py() >= 0)

    def is_title(at: int) -> bool:
        filled = [field for field in top[at] if field]
        return len(filled) < width and not any(NUMBER.fullmatch(name) or is_node(name, at) for name in filled)

    titles = next((at for at in range(min(TITLE_ROWS, len(top))) if not is_title(at)), 0)
    if layout.header is False and not known:
        return titles, False, None
    asked = _asked_titles(layout)
    if (
        asked
        and (at := next((at for at, row in enumerate(top) if asked & {field.lower() for field in row}), None))
        is not None
    ):
        return at, True, None
    if (found := find_header(top, width, layout.bipartite, is_node)) is not None:
        is_sure = layout.header or has_column_names(top[found], width)
        return found, True, None if is_sure else "if that is data, pass --no-header (header=False)"
    if layout.header or asked:
        return titles, not (known and any(map(known, top[titles]))), None
    if (
        top[titles][:2] == ["0", "1"]
        and len(top) > 2
        and not known
        and not any(is_node(name, titles) for name in "01")
    ):
        return titles, False, "if it is a header, as pandas writes one, pass --header (header=True)"
    numbered = all(map(NUMBER.fullmatch, (name for row in top[titles : titles + 2] for name in row[:width])))
    if (
        known
        or len(top) < titles + 2
        or numbered
        or any(is_node(name, titles) for name in top[titles][:width])
    ):
        return titles, False, None
    return titles, False, "if it is a header, pass --header (header=True)"


def make_plan(everything: Lines, width: int, layout: Layout, known: Known | None, report: Report) -> Plan:
    lines, comments = without_comments(everything, layout.comments)
    lines, sep = separated(lines, width, layout, known)
    lines, rows = split(lines, sep)
    konect, comments = KONECT.match(everything.text[0].as_py()), comments[comments.numbers < lines.numbers[0]]
    header, header_line = _commented_header(comments, sample(rows[:1])[0], sep, width, layout), None
    titles, has_header, doubt = _header_row(
        lines,
        rows,
        width,
        replace(layout, header=None, columns=None, where=(), time=None) if header else layout,
        known,
    )
    commented = comments.numbers[-1] if header else None
    if titles:
        report.doubts += [f"skipped {counted(titles, 'title row')}, from {quote(lines.text[0].as_py())}"]
    first, number = lines.text[titles].as_py(), lines.numbers[titles]
    if has_header:
        header, header_line = sample(rows[titles : titles + 1])[0], first
        said = f"line {number} is the header {quote(first)}"
        (report.doubts if doubt else report.notes).append(f"{said} ({doubt})" if doubt else said)
        if len(lines) == titles + 1 and not known:
            raise lines.error(
                titles, "is a header with no rows below; if it is data, pass --no-header (header=False)"
            )
    elif header:
        report.notes.append(f"the comment on line {comments.numbers[-1]} is the header")
    elif doubt:
        report.doubts.append(f"line {number}: {quote(first)} was read as a link; {doubt}")
    lines, top = lines[titles + has_header :], sample(rows[titles + has_header :])
    header = header and with_row_names(header, top, first.startswith('"'))
    if layout.columns is None:
        wanted, header = guessed_columns(lines, header, top, width)
    else:
        wanted = given_columns(layout.columns, header)
    is_movielens = sep == COLONS and not header and len(top[0]) > 2 and all(map(NUMBER.fullmatch, top[0]))
    if not (report.bipartite or known) and (is_movielens or (konect and konect[1] == "bip")):
        report.bipartite = True
        report.notes.append("read as bipartite, as " + ("its first line says" if konect else "ratings are"))
    selection = Selection(wanted, header, layout, FOURTH if konect or is_movielens else None)
    selection.describe(
        report, header, max((len(np.trim_zeros([*map(len, row)], "b")) for row in top), default=0)
    )
    fields = len(header) if header else min(map(len, top))
    return Plan(sep, number + has_header, header_line, commented, fields, selection, layout.comments)


def require_content(lines: Lines, layout: Layout) -> None:
    if not len(without_comments(lines, layout.comments)[0]):
        raise TplinkError(f"{lines.label} is empty{', but for comments' if len(lines) else ''}")
