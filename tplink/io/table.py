"""The columns of names in a delimited text file: two for links or pairs, one for nodes."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, counted, quote
from tplink.io.header import NUMBER, find_header, has_column_names, name_columns
from tplink.io.lines import File, Lines, mask, read_lines
from tplink.io.separators import SAMPLE_LINES, fields_of, find_separator, parse_separator, split
from tplink.memory import Memory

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


@dataclass(frozen=True)
class Table:
    label: str
    names: pd.DataFrame  # a row for each row of data; its columns are numbered, or named by the header
    notes: list[str]  # what was skipped or ignored
    doubts: list[str]  # guesses that the user should hear of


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
        raise lines.error(int((widths <= max(wanted)).argmax()), "is too short: a row needs two names")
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


def _separated(lines: Lines, width: int, layout: Layout) -> tuple[Lines, str]:
    if hint := re.fullmatch(r'"?sep=(.)"?', lines.text[0].as_py()):  # as Excel writes
        lines = lines[len(lines) > 1 :]
    if layout.sep is not None:
        return lines, parse_separator(layout.sep)
    return lines, hint[1] if hint else find_separator(lines, width)


def read_table(
    file: File, width: int, layout: Layout, memory: Memory, known: Callable[[str], bool] | None = None
) -> Table:
    """`known` tells the graph's nodes, where the file refers to a graph."""
    lines, comments = _content(file, layout, memory)
    lines, sep = _separated(lines, width, layout)
    lines, rows = split(lines, sep)
    top = [[field.strip(BLANKS) for field in row] for row in rows[:SAMPLE_LINES].to_pylist()]
    if len(top[-1]) > 3 and len(top) > 2 and all({*row[1:]} <= {"0", "1"} for row in top[1:]):
        raise lines.error(1, f"is a row of a 0/1 matrix: this {NOT_AN_EDGE_LIST}")

    def is_node(name: str, row: int) -> bool:
        return known(name) if known else pc.index(rows[row + 1 :].flatten(), name).as_py() >= 0

    header = None if layout.header is False else find_header(top, width, is_node)
    if layout.header and header is None:
        header = 0
    notes, doubts, wanted = [], [], list(range(width))
    if header is not None:
        wanted = name_columns(top[header], width)
        notes += [f"skipped {counted(header, 'title row')}"] * (header > 0)
        notes.append(f"line {lines.numbers[header]} is the header {quote(lines.text[header].as_py())}")
        if header + 1 == len(lines):
            raise lines.error(
                header, "is a header with no rows below; if it is data, pass --no-header (header=False)"
            )
        lines, rows = lines[header + 1 :], rows[header + 1 :]
    elif layout.header is None and not known and len(lines) > 1:
        numbered = all(map(NUMBER.fullmatch, top[0][:width] + top[1][:width]))
        if not numbered and not any(is_node(name, 0) for name in top[0][:width]):
            doubt = lines.error(0, "was read as a link; if it is a header, pass --header (header=True)")
            doubts.append(str(doubt))
    columns = _names(lines, rows, wanted, None if header is None else len(top[header]), layout.bipartite)
    if layout.comments is None:
        _check_comments(comments, sep, width, len(top[-1]), columns)
    groups = [[column] for column in columns] if layout.bipartite else [columns]  # that share their names
    for twin in filter(None, map(_same_number_twice, groups)):
        doubts.append(
            f"{lines.label}: {twin} and {twin[:-2]} were read as two nodes; if they are one, write them alike"
        )
    if len(comments):
        notes.append(f"skipped {counted(len(comments), 'comment')}")
    if any(top[-1][width:]):
        notes.append(f"used only column {' and '.join(str(i + 1) for i in wanted)}")
    names = pd.concat([_frame(group) for group in groups], axis=1)
    titles = [] if header is None else [top[header][i] for i in wanted if i < len(top[header])]
    return Table(
        lines.label,
        names.set_axis(titles if len({*titles}) == width else range(width), axis=1),
        notes,
        doubts,
    )
