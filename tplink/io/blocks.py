"""The rows of a block of delimited text. Arrow reads a regular block; any other is taken line by line."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tplink.errors import TplinkError
from tplink.io.header import NUMBER, has_column_names
from tplink.io.lines import BLANKS, Block, Lines, mask
from tplink.io.plan import Plan, without_comments
from tplink.io.rows import Chunk, is_integer
from tplink.io.separators import COLONS, SPACE, UNIT, fields_of, split


def _has(data: bytes, pattern: str) -> bool:
    return bool(pc.match_substring_regex(pa.scalar(data), pattern).as_py())


def _is_regular(data: bytes, plan: Plan, sep: str) -> bool:
    """Whether Arrow would see the same fields as we do. It checks their number itself."""
    if not sep.isascii() or (plan.header_line and plan.header_line.encode() in data):
        return False
    if plan.comments is not False and (b"#" in data or b"%" in data) and _has(data, r"(?m)^\s*[#%]"):
        return False
    if sep == SPACE and _has(data, r"(?m)^ | $|  |[\t\v\f]"):
        return False
    code = f"\\x{ord(sep):02x}"
    plain_quotes = f'^(("[^"\\n]*"|[^"\\n{code}]*)[\\n{code}])*$'
    return b'"' not in data or _has(data, plain_quotes)


def _regular_chunk(block: Block, plan: Plan) -> Chunk | None:
    data, sep = (
        (block.data.replace(b"::", UNIT.encode()), UNIT) if plan.sep == COLONS else (block.data, plan.sep)
    )
    if (
        block.first_line < plan.first_line
        or plan.selection.columns[-1] >= plan.fields
        or not _is_regular(data, plan, sep)
    ):
        return None
    used = list(map(str, plan.selection.columns))
    has_blanks = any(blank.encode()[-1:] in data for blank in BLANKS if blank != sep or b'"' in data)
    with suppress(pa.ArrowInvalid, TplinkError):  # the other way knows the line's number
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data), column_names=list(map(str, range(plan.fields)))
            ),
            pyarrow.csv.ParseOptions(delimiter=sep),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(used, pa.large_string()), include_columns=used
            ),
        )
        cells = {
            int(i): table[i].chunk(0) if table[i].num_chunks == 1 else table[i].combine_chunks() for i in used
        }
        trimmed = {i: pc.utf8_trim(column, BLANKS) if has_blanks else column for i, column in cells.items()}
        return plan.selection.chunk(trimmed, lambda row, problem: TplinkError(problem))
    return None


def _check_comments(comments: Lines, plan: Plan, numbered: bool) -> None:
    """Among text names, `#a b` may be a row as well as a comment; so may a spreadsheet's `#N/A 5`."""
    suspect = r"#(N/A|[A-Z/0]+[!?])" if numbered else r"\s*[#%]\w"
    for row, line in enumerate(comments.text.to_pylist()):
        if re.match(suspect, line) and comments.numbers[row] != plan.commented_header:
            cells = fields_of(line, plan.sep)
            if len(cells) == plan.fields and not has_column_names(cells, len(plan.selection.wanted)):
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


def parse_block(block: Block, plan: Plan) -> Chunk:
    if (chunk := _regular_chunk(block, plan)) is not None:
        return chunk
    lines, comments = without_comments(block.lines(), plan.comments)
    lines = lines[lines.numbers >= plan.first_line]
    lines, rows = split(lines[mask(pc.not_equal(lines.text, plan.header_line or ""))], plan.sep)
    widths, needed = pc.list_value_length(rows).to_numpy(), plan.selection.columns[-1] + 1
    if (widths < needed).any():
        raise lines.error(int((widths < needed).argmax()), f"is too short: a row needs {needed} fields")
    cells = {i: pc.utf8_trim(pc.list_element(rows, i), BLANKS) for i in plan.selection.columns}
    chunk = plan.selection.chunk(cells, lines.error)
    if not all(map(is_integer, chunk.names)):
        _check_widths(lines, rows, widths, plan.fields)
    if plan.comments is None:
        _check_comments(comments, plan, is_integer(chunk.names[0]))
    chunk.counts["comment"] = len(comments)
    return chunk
