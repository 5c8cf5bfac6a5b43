"""Splitting lines into fields, and finding which separator a file uses."""

import csv
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, quote
from tplink.io.lines import BLANKS, Lines, mask
from tplink.io.tables.titles import INTEGER, Row, has_end_titles

SPACE = " "  # stands for any run of blanks
COLONS = "::"  # as in MovieLens
COLONS_STAND_IN = "\x1f"  # CSV parsers take a separator of one character only
SEPARATORS = ["\t", ",", ";", "|", SPACE]
SPELLED = {"tab": "\t", "\\t": "\t", "space": SPACE, "comma": ",", "semicolon": ";"}
SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 2**13  # of each line, from which the separator is judged
MOST_COLUMNS = 2**16
QUOTED = re.compile(r'"[^"]*"|\{[^{]*(\{[^{]*)?\}$')  # or the attributes that NetworkX writes
OWN_HEADER = re.compile(r"source([\t,])target(\1|$)", re.MULTILINE)  # as tplink writes it
EXCEL_HINT = re.compile(r'"?sep=([^"])"?')
QUOTE_ADVICE = 'put a name that holds a quote in quotes, and double the quote: "5"" nail"'


def parse_separator(sep: str) -> str:
    sep = SPELLED.get(sep, sep)
    if sep != COLONS and (len(sep) != 1 or sep in '"\r\n'):
        raise TplinkError(f"the separator must be one character, ::, tab or space, not {quote(sep)}")
    return sep


def _csv_reader(lines: list[str], sep: str, strict: bool) -> Any:
    if sep == COLONS:
        lines = [line.replace(COLONS, COLONS_STAND_IN) for line in lines]
        sep = COLONS_STAND_IN
    texts = (line.strip().replace("\t", " ") if sep == SPACE else line for line in lines)
    return csv.reader((text + "\n" for text in texts), delimiter=sep, skipinitialspace=True, strict=strict)


def fields_of(line: str, sep: str) -> Row:
    """Split one line, to look at it. `split` reads whole blocks."""
    line = line[: csv.field_size_limit() - 1].replace("\r", " ")
    return [field.strip() for field in next(_csv_reader([line], sep, strict=False), [])]


def _split_quoted(lines: Lines, sep: str) -> tuple[Lines, pa.Array]:
    texts = [line.rstrip(" ") for line in lines.text.to_pylist()]
    reader = _csv_reader(texts, sep, strict=True)
    rows = []
    starts_row = np.zeros(len(lines), bool)
    first = 0  # the line on which the next row starts
    try:
        for row in reader:
            spanned = texts[first : reader.line_num]
            # Two stray quotes would swallow the rows between them.
            if len(spanned) > 1 and all(text.count(sep) >= max(len(row) - 1, 1) for text in spanned):
                raise lines.error(first, f"has a quote that runs over the rows below; {QUOTE_ADVICE}")
            rows.append(row)
            starts_row[first] = True
            first = reader.line_num
    except csv.Error as error:
        if "field limit" in str(error) and reader.line_num == first + 1:
            problem = f"has a field longer than {csv.field_size_limit():,} characters, the limit among quotes"
        else:
            problem = f"has a quote that is not closed where its field ends; {QUOTE_ADVICE}"
        raise lines.error(first, problem) from None
    return lines[starts_row], pa.array(rows, pa.list_(pa.large_string()))


def split_any_width(lines: Lines, sep: str) -> tuple[Lines, pa.Array]:
    """Return the line on which each row starts, and each row's list of fields."""
    if len(lines) and b'"' in lines.text.buffers()[2].to_pybytes():
        return _split_quoted(lines, sep)
    if sep == SPACE:
        return lines, pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines.text))
    return lines, pc.split_pattern(lines.text, sep)


def split(lines: Lines, sep: str) -> tuple[Lines, pa.Array]:
    """Split the lines of a table, as `split_any_width` does, but refuse too many columns."""
    if len(long := lines[pc.binary_length(lines.text).to_numpy() >= MOST_COLUMNS]):
        if sep == SPACE:
            separators = pc.count_substring_regex(pc.ascii_trim_whitespace(long.text), r"\s+")
        else:
            separators = pc.count_substring(long.text, sep)
        long.refuse(
            separators.to_numpy() >= MOST_COLUMNS,
            f"has more than {MOST_COLUMNS:,} columns, the limit; an adjacency list needs --format adjacency",
        )
    return split_any_width(lines, sep)


def cells_or_empty(rows: pa.Array, column: int) -> pa.Array:
    """Return one field of each row, with "" for a row that is too short."""
    return pc.list_slice(rows, column, column + 1, return_fixed_size_list=True).values.fill_null("")


def sample(rows: pa.Array) -> list[Row]:
    """Return the first rows as lists of fields, without blanks around them."""
    return [[field.strip(BLANKS) for field in row] for row in rows[:SAMPLE_LINES].to_pylist()]


def _with_believable_names(rows: dict[str, list[Row]]) -> list[str]:
    """Among separators that all split the lines, return those that leave believable names."""
    names = {}
    for sep, found in rows.items():
        below_header = found[1:] or found
        names[sep] = [name for row in below_header for name in row[:2]]
    if numbered := [sep for sep in rows if all(map(INTEGER.fullmatch, names[sep]))]:
        return numbered
    marks = [sep for sep in rows if sep != SPACE]
    clean = [sep for sep in rows if not any(mark in name for name in names[sep] for mark in marks)]
    # Blanks within names are common, but so are bars, as in sp|P04637|P53_HUMAN.
    if clean == ["|"] and SPACE in rows and len(set(map(len, rows[SPACE]))) == 1:
        return ["|", SPACE]
    return clean


def _guess_separator(lines: Lines, width: int) -> str:
    texts = [QUOTED.sub("name", line[:SAMPLE_CHARACTERS]) for line in lines.text[:SAMPLE_LINES].to_pylist()]
    if width == 1:  # a list of names: blanks and bars belong to them
        return next((sep for sep in "\t,;" if all(len(fields_of(text, sep)) > 1 for text in texts)), "\t")
    rows: dict[str, list[Row]] = {}  # for each separator, the lines that it splits
    for sep in SEPARATORS:
        candidates = (fields_of(text, sep) for text in texts if sep in text or sep == SPACE)
        rows[sep] = [row for row in candidates if len(row) > 1]
        if sep != SPACE and len(rows[sep]) == len(texts) and has_end_titles(rows[sep][0], width):
            return sep
    with_colons = sum(COLONS in text for text in texts)
    most = max(map(len, rows.values()))
    if 2 * with_colons >= len(texts) and with_colons > most:
        return COLONS
    rows = {sep: found for sep, found in rows.items() if found and 2 * len(found) >= most}
    if "\t" in rows:
        # Tabs and spaces may be mixed by hand; but between tabs alone, a field may hold a space or be empty.
        is_mixed = len(rows["\t"]) < len(rows.get(SPACE, [])) and len(set(map(len, rows[SPACE]))) == 1
        return SPACE if is_mixed else "\t"
    if len(rows) <= 1:
        return next(iter(rows), "\t")
    choices = _with_believable_names(rows)
    if len(choices) == 1:
        return choices[0]
    splitting_most = [sep for sep in choices or rows if len(rows[sep]) == most]
    if len(splitting_most) == 1 and splitting_most != [SPACE]:
        return splitting_most[0]
    listed = " or at ".join("spaces" if sep == SPACE else repr(sep) for sep in choices or rows)
    raise lines.error(0, f"could be split at {listed}; name the separator (--sep, sep=)")


def find_separator(lines: Lines, width: int, given: str | None) -> tuple[Lines, str]:
    """Return the lines without Excel's line `sep=;`, and their separator. A row has `width` names."""
    first = lines.text[0].as_py()
    hint = EXCEL_HINT.fullmatch(first)
    if hint and len(lines) > 1:
        lines = lines[1:]
    if given is not None:
        return lines, parse_separator(given)
    if hint:
        return lines, parse_separator(hint[1])
    if (own := OWN_HEADER.match(first)) and mask(pc.match_substring(lines.text[1:], own[1])).any():
        return lines, own[1]
    return lines, _guess_separator(lines, width)
