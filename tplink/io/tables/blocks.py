"""The rows of a block of delimited text. Arrow reads a regular block; any other is taken line by line."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tplink.errors import TplinkError
from tplink.io.lines import BLANKS, Block, Lines, count_comments, mask, matches
from tplink.io.tables.cells import is_integer
from tplink.io.tables.plan import Plan
from tplink.io.tables.rows import Chunk
from tplink.io.tables.separators import COLONS, COLONS_STAND_IN, SPACE, cells_or_empty, fields_of, split
from tplink.io.tables.shapes import IF_ADJACENCY
from tplink.io.tables.titles import NUMBER, has_end_titles

SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
NAME_LIKE_COMMENT = re.compile(r"\s*[#%]+[^ #%].*")  # no space follows the sign


def _contains(data: bytes, pattern: str) -> bool:
    return bool(pc.match_substring_regex(pa.scalar(data), pattern).as_py())


def _is_regular(data: bytes, plan: Plan, sep: str) -> bool:
    """Return whether Arrow would see the same fields as we do. It checks their number itself."""
    if not sep.isascii() or (plan.repeated_header and plan.repeated_header.encode() in data):
        return False
    if plan.comments is not False and (b"#" in data or b"%" in data) and _contains(data, r"(?m)^\s*[#%]"):
        return False
    if sep == SPACE and _contains(data, r"(?m)^ | $|  |[\t\v\f]"):
        return False
    escaped = f"\\x{ord(sep):02x}"
    whole_fields_quoted = f'^(("[^"\\n]*"|[^"\\n{escaped}]*)[\\n{escaped}])*$'
    return b'"' not in data or _contains(data, whole_fields_quoted)


def _parse_with_arrow(block: Block, plan: Plan) -> Chunk | None:
    """Return the rows of a regular block, or None if it must be taken line by line."""
    data, sep = block.data, plan.sep
    if sep == COLONS:
        data, sep = data.replace(COLONS.encode(), COLONS_STAND_IN.encode()), COLONS_STAND_IN
    columns = plan.selection.columns
    if (
        block.first_line < plan.first_line
        or columns[-1] >= plan.num_fields
        or not _is_regular(data, plan, sep)
    ):
        return None
    all_titles = [str(column) for column in range(plan.num_fields)]
    titles = [str(column) for column in columns]
    has_blanks = any(blank.encode()[-1:] in data for blank in BLANKS if blank != sep or b'"' in data)
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data), column_names=all_titles),
            pyarrow.csv.ParseOptions(delimiter=sep),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(titles, pa.large_string()),
                include_columns=titles,
            ),
        )
        cells = {}
        for column, parts in zip(columns, table.columns):
            text = parts.chunk(0) if parts.num_chunks == 1 else parts.combine_chunks()
            cells[column] = pc.utf8_trim(text, BLANKS) if has_blanks else text
        return plan.selection.chunk(cells, lambda row, problem: TplinkError(problem))
    except (pa.ArrowInvalid, TplinkError):
        return None  # the other way will meet the same problem, and knows the line's number


def _refuse_comments_like_rows(comments: Lines, plan: Plan, names_are_integers: bool) -> None:
    """Among text names, `#a b` may be a row as well as a comment; so may a spreadsheet's `#N/A 5`."""
    suspect = SPREADSHEET_ERROR if names_are_integers else NAME_LIKE_COMMENT
    for row, line in enumerate(comments.text.to_pylist()):
        if suspect.match(line) and re.search(r"\w", line) and comments.numbers[row] != plan.commented_header:
            cells = fields_of(line, plan.sep)
            if len(cells) == plan.num_fields and not has_end_titles(cells, len(plan.selection.ends)):
                raise comments.error(
                    row, "may be a comment or data; say which with --comments or --no-comments (comments=)"
                )


def _refuse_surplus_words(lines: Lines, rows: pa.Array, widths: np.ndarray, expected: int) -> None:
    """A surplus number, remark or dict of attributes is harmless, but a surplus word may be a lost name."""
    wide = np.flatnonzero(widths > expected)
    surplus = pc.utf8_trim(pc.list_element(rows.take(wide), expected), BLANKS)
    is_harmless = matches(surplus, f"({NUMBER.pattern}|[#%{{].*)?")
    if not is_harmless.all():
        row = wide[is_harmless.argmin()]
        raise lines.error(
            row,
            f"has {widths[row]} fields where others have {expected}; quote names that hold the separator or,"
            f" {IF_ADJACENCY}",
        )


def _parse_by_line(block: Block, plan: Plan) -> Chunk:
    lines, comments = block.lines().split_comments(plan.comments)
    lines = lines[lines.numbers >= plan.first_line]
    if plan.repeated_header:
        lines = lines[mask(pc.not_equal(lines.text, plan.repeated_header))]
    lines, rows = split(lines, plan.sep)
    widths = pc.list_value_length(rows).to_numpy()
    selection = plan.selection
    # A row may lack a column that nobody asked for, and a missing weight has an error of its own.
    optional = {selection.value_columns.get(role) for role in ("label", "undirected", "weight")}
    needed = max(column for column in selection.columns if column not in optional) + 1
    advice = f"; {IF_ADJACENCY}" if needed == 2 and not plan.start.has_header else ""
    lines.refuse(widths < needed, f"is too short: a row needs {needed} fields{advice}")
    cells = {column: pc.list_element(rows, column) for column in selection.columns if column < needed}
    for column in set(selection.columns) - set(cells):
        cells[column] = cells_or_empty(rows, column)
    chunk = selection.chunk(
        {column: pc.utf8_trim(text, BLANKS) for column, text in cells.items()}, lines.error
    )
    if not all(map(is_integer, chunk.names)):
        _refuse_surplus_words(lines, rows, widths, plan.num_fields)
    if plan.comments is None:
        _refuse_comments_like_rows(comments, plan, is_integer(chunk.names[0]))
    chunk.counts.update(count_comments(comments[comments.numbers != plan.commented_header], plan.comments))
    return chunk


def parse_block(block: Block, plan: Plan) -> Chunk:
    return _parse_with_arrow(block, plan) or _parse_by_line(block, plan)
