"""Conditions such as score>=700 or organism=9606, on a column of text cells."""

import operator
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, quote
from tplink.io.lines import mask, matches
from tplink.io.options import ReadOptions
from tplink.io.tables.dates import parse_dates
from tplink.io.tables.numbers import NO_VALUE, RowError, as_numbers
from tplink.io.tables.titles import NUMBER, Row, given_column

COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
CONDITION = re.compile(rf"(.+?)({'|'.join(COMPARISONS)})(?![<>=])(.*)")
ISO_DAY = r"\d{4}-\d\d-\d\d"
# Digits that identify and do not count: with a leading zero, or more of them than a float holds.
CODE = r"[-+]?(0\d.*|\d{16,})"


def asked_titles(options: ReadOptions) -> set[str]:
    """Return the column titles that the options name, in lower case. A table with them has a header."""
    asked = [*(options.columns or [])]
    asked += [match[1] for text in options.where if (match := CONDITION.fullmatch(str(text)))]
    asked += [title for title in (options.weight, options.time) if isinstance(title, str)]
    titles = (str(title).strip().lower() for title in asked)
    return {title for title in titles if not title.isdecimal()}


def _is_number(value: str) -> bool:
    return bool(NUMBER.fullmatch(value)) and "," not in value


class Condition(NamedTuple):
    text: str
    column: int
    comparison: str
    value: str
    time_format: str | None

    @classmethod
    def parse(cls, text: str, header: Row | None, time_format: str | None) -> "Condition":
        match = CONDITION.fullmatch(str(text))
        if not match or match[1].endswith(tuple("<>=!")):
            raise TplinkError(
                f"cannot read the condition {quote(text)}; write one such as 'score>=700' or 'type=physical'"
            )
        title, comparison = match[1].strip().strip("\"'`"), match[2]
        value = re.sub(r"""^(["'])(.*)\1$""", r"\2", match[3].strip())
        if comparison[0] in "<>" and not (re.fullmatch(ISO_DAY, value) or _is_number(value)):
            raise TplinkError(
                f"{quote(text)}: {comparison} needs a number such as 0.5, or a date such as 2020-12-31"
            )
        return cls(text, given_column(title, header), comparison, value, time_format)

    def _as_days(self, cells: pa.Array) -> pa.Array:
        """Return the day of each date as ISO text, which sorts as the days do."""
        is_iso = matches(cells, f"{ISO_DAY}.*")
        days = pc.utf8_slice_codeunits(cells, 0, len(self.value))
        if self.time_format is None and (is_iso | matches(cells, NO_VALUE)).all():
            return days
        dates = parse_dates(cells.to_pandas(), self.time_format, quote(self.text))
        return pa.array(dates.dt.strftime("%Y-%m-%d").fillna(""), days.type)

    def holds(self, cells: pa.Array, row_error: RowError) -> np.ndarray:
        """Return whether each cell meets the condition. An empty one is neither less nor more."""
        compare = COMPARISONS[self.comparison]
        is_order = self.comparison[0] in "<>"
        if _is_number(self.value) and (is_order or not re.fullmatch(CODE, self.value)):
            values = as_numbers(cells, row_error)
            if not is_order:
                values = np.where(matches(cells, CODE), np.nan, values)
            is_valid = ~np.isnan(values)
            holds = compare(values, float(self.value))
        elif re.fullmatch(ISO_DAY, self.value):
            days = self._as_days(cells)
            is_valid = matches(days, ISO_DAY)
            holds = compare(mask(days), self.value)
        else:
            return compare(mask(pc.equal(cells, self.value)), True)
        if not is_order or is_valid.all():
            return holds
        if (is_bad := ~is_valid & ~matches(cells, NO_VALUE)).any():
            row = int(is_bad.argmax())
            raise row_error(
                row, f"has {quote(cells[row].as_py())}, which cannot be compared in {quote(self.text)}"
            )
        return holds & is_valid
