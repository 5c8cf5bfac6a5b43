"""The columns of names in a delimited text file: two for links or pairs, one for nodes."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, counted, quote
from tplink.io.ends import given_column, given_columns, guessed_columns
from tplink.io.header import NUMBER, Row, find_header, has_column_names
from tplink.io.lines import File, Lines, mask, read_lines
from tplink.io.separators import SAMPLE_LINES, fields_of, find_separator, parse_separator, split
from tplink.memory import Memory

Known = Callable[[str], bool]

OTHER_FORMATS = re.compile(
    r"\.(mtx|gml|graphml|gexf|mat|np[yz]|parquet|xlsx|jsonl?)(\.(gz|bz2|xz|zip))?$", re.I
)
NOT_AN_EDGE_LIST = "is not a plain edge list; save it as text with two names on each line"
OTHER_BANNERS = re.compile(r"%%matrixmarket|\*vertices", re.IGNORECASE)
BLANKS = " \t\xa0"
PLAIN_INTEGER = "^(0|-?[1-9][0-9]*)$"


@dataclass(frozen=True)
class Layout:
    """What the caller says of a file; None leaves it to be worked out."""

    sep: str | None = None
    header: bool | None = None
    comments: bool | None = None
    encoding: str = "utf-8"
    bipartite: bool = False  # whether each column has names of its own
    columns: Sequence[str | int] | None = None
    time: str | int | None = None


@dataclass(frozen=True)
class Table:
    label: str
    names: pd.DataFrame  # a row for each row of data; its columns are numbered, or named by the header
    notes: list[str]  # what was skipped or ignored
    doubts: list[str]  # guesses that the user should hear of
    times: pd.Series | None = None


def _starts_comment(lines: Lines) -> np.ndarray:
    text = pc.ascii_ltrim_whitespace(lines.text)
    return mask(pc.or_(pc.starts_with(text, "#"), pc.starts_with(text, "%")))


def _all_integers(columns: list[pa.Array]) -> bool:
    return all(pa.types.is_integer(column.type) for column in columns)


def _check_comments(comments: Lines, sep: str, width: int, fields: int, columns: list[pa.Array]) -> None:
    """Among text names, `#a b` may be a row as well as a comment; so may a spreadsheet's `#N/A 5`."""
    suspect = r"#(N/A|[A-Z/0]+[!?])" if pa.types.is_integer(columns[0].type) else r"\s*[#%]\w"
    for row, line in enumerate(comments.text.to_pylist()):
        if (
            re.match(suspect, line)
            and len(cells := fields_of(line, sep)) == fields
            and not has_column_names(cells, width)
        ):
            raise comments.error(
                row, "may be a comment or data; say which with --comments or --no-comments (comments=)"
            )


def _check_widths(lines: Lines, rows: pa.Array, widths: np.ndarray, expected: int) -> None:
    """Surplus words are the sign of a separator within a name."""
    wide = np.flatnonzero(widths > expected)
    surplus = pc.utf8_trim(pc.list_element(rows.take(wide), expected), BLANKS)
    harmless = mask(pc.match_substring_regex(surplus, f"^({NUMBER.pattern}|[#%{{].*)?$", ignore_case=True))
    if not harmless.all():
        row = wide[harmless.argmin()]
        raise lines.error(
            row, f"has {widths[row]} fields where others have {expected}; quote names that hold the separator"
        )


def _typed(columns: list[pa.Array]) -> list[pa.Array]:
    """As 64-bit integers if all names are written as Python would write them, so that 007 stays text."""
    try:
        numbers = [column.cast(pa.int64()) for column in columns]
    except pa.ArrowInvalid:
        return columns
    return numbers if all(a.cast(b.type).equals(b) for a, b in zip(numbers, columns)) else columns


def _frame(columns: list[pa.Array]) -> pd.DataFrame:
    if pa.types.is_integer(columns[0].type):
        return pd.DataFrame({i: column.to_numpy() for i, column in enumerate(columns)})
    if all(
        pc.all(pc.match_substring_regex(part, PLAIN_INTEGER)).as_py() for c in columns for part in (c[:9], c)
    ):
        return pd.DataFrame(
            {i: pd.Series(map(int, column.to_pylist()), dtype=object) for i, column in enumerate(columns)}
        )
    return pd.DataFrame({i: column.to_pandas() for i, column in enumerate(columns)})


def _names(
    lines: Lines, rows: pa.Array, wanted: list[int], expected: int | None, apart: bool
) -> list[pa.Array]:
    widths = pc.list_value_length(rows).to_numpy()
    if widths.min() <= max(wanted):
        raise lines.error(
            int((widths <= max(wanted)).argmax()), f"is too short: a row needs {max(wanted) + 1} fields"
        )
    columns = [pc.utf8_trim(pc.list_element(rows, i), BLANKS) for i in wanted]
    for column in columns:
        if (empty := pc.index(column, "").as_py()) >= 0:
            raise lines.error(empty, "has an empty name")
    columns = [_typed([column])[0] for column in columns] if apart else _typed(columns)
    if not _all_integers(columns):
        _check_widths(lines, rows, widths, expected or int(widths.min()))
    return columns


def _same_number_twice(columns: list[pa.Array]) -> str | None:
    """A table that went through floats may spell one node both 7 and 7.0."""
    if _all_integers(columns):
        return None
    names = pa.chunked_array(columns).unique()
    floats = names.filter(pc.match_substring_regex(names, r"^-?\d+\.0$"))
    twins = floats.filter(pc.is_in(pc.utf8_slice_codeunits(floats, 0, -2), names))
    return twins[0].as_py() if len(twins) else None


def _content(file: File, layout: Layout, memory: Memory) -> tuple[Lines, Lines]:
    """The lines that hold something, and apart from them the comments."""
    if not isinstance(file, str | os.PathLike):
        raise TplinkError(f"expected the path of a file, not {quote(file)}")
    if OTHER_FORMATS.search(str(file)):
        raise TplinkError(f"{file} {NOT_AN_EDGE_LIST}")
    lines = read_lines(file, layout.encoding, memory)
    lines = lines[mask(pc.binary_length(pc.utf8_trim(lines.text, BLANKS + ',;"'))) > 0]
    if len(lines) and OTHER_BANNERS.match(lines.text[0].as_py()):
        raise lines.error(0, f"shows that this {NOT_AN_EDGE_LIST}")
    if len(lines) and not layout.bipartite and re.match(r"% *bip\b", lines.text[0].as_py()):
        raise lines.error(0, "says that the graph is bipartite; pass --bipartite (bipartite=True)")
    is_comment = np.zeros(len(lines), bool) if layout.comments is False else _starts_comment(lines)
    if is_comment.all():
        raise TplinkError(f"{lines.label} is empty{', but for comments' if len(lines) else ''}")
    return lines[~is_comment], lines[is_comment]


def _separated(lines: Lines, width: int, layout: Layout, known: Known | None) -> tuple[Lines, str]:
    if hint := re.fullmatch(r'"?sep=(.)"?', lines.text[0].as_py()):  # as Excel writes
        lines = lines[len(lines) > 1 :]
    last = lines.text[-1].as_py()
    if known and width == 1 and known(last.strip(BLANKS)):  # a list of whole names, commas and all
        return lines, "\t"
    if layout.sep is not None and (not known or parse_separator(layout.sep) in last):
        return lines, parse_separator(layout.sep)
    return lines, hint[1] if hint else find_separator(lines, width)


def _sample(rows: pa.Array) -> list[Row]:
    return [[field.strip(BLANKS) for field in row] for row in rows[:SAMPLE_LINES].to_pylist()]


def _header_row(
    lines: Lines, rows: pa.Array, width: int, layout: Layout, known: Known | None, doubts: list[str]
) -> int | None:
    top = _sample(rows)

    def is_node(name: str, row: int) -> bool:
        if known:  # a word with digits in it is likelier a mistyped node than a title
            return known(name) or (any(map(str.isdigit, name)) and not has_column_names(top[row], width))
        others = mask(pc.not_equal(lines.text[row + 1 :], lines.text[row]))
        return bool(pc.index(rows[row + 1 :].filter(others).flatten(), name).as_py() >= 0)

    if layout.header is False and not known:
        return None
    if titles := {column.lower() for column in map(str, layout.columns or []) if not column.isdecimal()}:
        return next((at for at, row in enumerate(top) if titles & {field.lower() for field in row}), 0)
    found = find_header(top, width, layout.bipartite, is_node)
    if found is None and layout.header:
        return None if known and any(map(known, top[0])) else 0
    if found is None and not known and len(top) > 1:
        numbered = all(map(NUMBER.fullmatch, top[0][:width] + top[1][:width]))
        if not numbered and not any(is_node(name, 0) for name in top[0][:width]):
            doubts.append(
                str(lines.error(0, "was read as a link; if it is a header, pass --header (header=True)"))
            )
    return found


def read_table(file: File, width: int, layout: Layout, memory: Memory, known: Known | None = None) -> Table:
    """`known` tells a graph's nodes, for a file that refers to one. The layout then holds where it fits."""
    lines, comments = _content(file, layout, memory)
    lines, sep = _separated(lines, width, layout, known)
    lines, rows = split(lines, sep)
    notes = [f"skipped {counted(len(comments), 'comment')}"] if len(comments) else []
    doubts: list[str] = []
    header = None
    if (at := _header_row(lines, rows, width, layout, known, doubts)) is not None:
        notes += [f"skipped {counted(at, 'title row')}"] * (at > 0)
        notes.append(f"line {lines.numbers[at]} is the header {quote(lines.text[at].as_py())}")
        # Files joined end to end repeat their header.
        is_data = mask(pc.not_equal(lines.text, lines.text[at])) & (np.arange(len(lines)) > at)
        if not is_data.any() and known:
            return Table(lines.label, pd.DataFrame(columns=range(width)), notes, doubts)
        if not is_data.any():
            raise lines.error(
                at, "is a header with no rows below; if it is data, pass --no-header (header=False)"
            )
        header, lines, rows = _sample(rows[at : at + 1])[0], lines[is_data], rows.filter(is_data)
    top = _sample(rows)
    if layout.columns is None:
        wanted, header = guessed_columns(lines, header, top, width)
    else:
        wanted = given_columns(layout.columns, header)
    columns = _names(lines, rows, wanted, len(header or []), layout.bipartite)
    if layout.comments is None:
        _check_comments(comments, sep, width, len(top[-1]), columns)
    if any(any(row[width:]) for row in top):
        notes.append(f"used only column {' and '.join(str(i + 1) for i in wanted)}")
    groups = [[column] for column in columns] if layout.bipartite else [columns]  # that share their names
    for twin in filter(None, map(_same_number_twice, groups)):
        doubts.append(
            f"{lines.label}: {twin} and {twin[:-2]} were read as two nodes; if they are one, write them alike"
        )
    titles = [header[i] for i in wanted if i < len(header)] if header else []
    names = pd.concat([_frame(group) for group in groups], axis=1)
    names.columns = pd.Index(titles if len({*titles}) == width and layout.columns is None else range(width))
    if layout.time is None:
        return Table(lines.label, names, notes, doubts)
    times = _names(lines, rows, [given_column(layout.time, header)], len(header or []), True)[0]
    return Table(lines.label, names, notes, doubts, times.to_pandas())
