"""Text cells as numbers, with a point or a comma before the decimals, and with or without thousands marks."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError
from tplink.io.lines import mask, matches
from tplink.io.tables.titles import NUMBER

RowError = Callable[[int, str], TplinkError]  # makes an error from a row's position and what is wrong with it

NO_VALUE = "|-|na|n/a|nan|null|none"
SPACES = "[ \xa0\u202f']"  # these mark thousands with either kind of decimals
MINUS_SIGN = "\N{MINUS SIGN}"
FIRST_GROUP = r"[-+]?[1-9]\d{0,2}"
UNCLEAR = rf"{FIRST_GROUP}[.,]\d{{3}}"  # 1,234 or 1.234, whose mark may be either kind


def _grouped(thousands_mark: str, decimal_mark: str) -> str:
    """Return the pattern of a number that has marks between its thousands."""
    return rf"{FIRST_GROUP}({thousands_mark}\d{{3}})+({decimal_mark}\d+)?"


def _without_marks(cells: pa.Array, thousands_mark: str, decimal_mark: str) -> pa.Array:
    is_grouped = matches(cells, _grouped(thousands_mark, decimal_mark))
    return pc.if_else(is_grouped, pc.replace_substring_regex(cells, thousands_mark, ""), cells)


def _without_thousands_marks(cells: pa.Array) -> pa.Array:
    """Remove the marks between thousands, if the clear cells agree on which mark comes before decimals."""
    cells = _without_marks(cells, SPACES, "[.,]")
    clear = cells.filter(~matches(cells, UNCLEAR))
    has_decimal_points = matches(clear, rf"[-+]?\d*\.\d+(e.*)?|{_grouped(',', '[.]')}").any()
    has_decimal_commas = matches(clear, rf"[-+]?\d*,\d+(e.*)?|{_grouped('[.]', ',')}").any()
    if has_decimal_points and not has_decimal_commas:
        return _without_marks(cells, ",", "[.]")
    if has_decimal_commas and not has_decimal_points:
        return pc.replace_substring(_without_marks(cells, "[.]", ","), ",", ".")
    return cells


def _in_plain_spelling(cells: pa.Array, row_error: RowError) -> pa.Array:
    """Return the cells with their numbers written as Python would read them."""
    cells = pc.replace_substring(pc.utf8_trim_whitespace(cells), MINUS_SIGN, "-")
    cells = _without_thousands_marks(cells)
    if (unclear := matches(cells, rf"{FIRST_GROUP},\d{{3}}")).any():
        raise row_error(int(unclear.argmax()), "has a comma that may mark decimals or thousands; use a point")
    return pc.replace_substring(cells, ",", ".")


def as_numbers(cells: pa.Array, row_error: RowError) -> np.ndarray:
    """Return cells of text or integers as floats, with NaN for those that are no numbers."""
    try:
        return mask(cells.cast(pa.float64(), safe=False))  # a large integer may be rounded
    except pa.ArrowInvalid:
        if pc.any(pc.match_substring_regex(cells, f",|{SPACES}|{MINUS_SIGN}")).as_py():
            cells = _in_plain_spelling(cells, row_error)
        return mask(pc.if_else(matches(cells, NUMBER.pattern), cells, "nan").cast(pa.float64()))
