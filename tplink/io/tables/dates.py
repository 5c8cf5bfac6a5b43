"""Dates in the usual spellings. pandas parses them; this module settles the order of day and month."""

import re
import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from tplink.errors import TplinkError, quote

DAY_AND_MONTH = r"^(?:[^\W\d]+,? )?(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(\d{4}|\d\d)\b"  # in either order
HAS_YEAR = r"\d{4}|\w+[-/., ]+\w+[-/., ]+\d\d(?:$|[ ,T])"  # for less, such as "May", pandas would make one up
BATCH_ROWS = 2**16
ADVICE = "name the format, as in --time-format %d/%m/%Y or %m/%d/%Y (time_format=)"


def _is_day_first(texts: pd.Series, label: str) -> bool:
    """Return whether dates such as 03/02/2024 start with the day. Only one order may fit all of them."""
    parts = texts.str.extract(DAY_AND_MONTH).dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    may_start_with_year = (parts[1] == "-") & (parts[3].str.len() == 2)
    if may_start_with_year.any():
        example = quote(texts[parts.index[may_start_with_year]].iloc[0])
        raise TplinkError(f"{label}: the date {example} may start or end with its year; {ADVICE}")
    fits_day_first, fits_month_first = (second <= 12).all(), (first <= 12).all()
    if fits_day_first == fits_month_first and (first != second).any():
        example = quote(texts[parts.index[first != second]].iloc[0])
        raise TplinkError(f"{label}: cannot tell the day from the month in dates such as {example}; {ADVICE}")
    return not fits_month_first


def _parse(texts: pd.Series, time_format: str, day_first: bool = False) -> pd.Series:
    starts = range(0, max(len(texts), 1), BATCH_ROWS)  # in batches, so that Ctrl-C is heard
    batches = (texts.iloc[start : start + BATCH_ROWS] for start in starts)
    dates = (
        pd.to_datetime(batch, format=time_format, dayfirst=day_first, errors="coerce", utc=True)
        for batch in batches
    )
    return pd.concat([batch.dt.as_unit("us") for batch in dates])


def parse_dates(cells: pd.Series, time_format: str | None, label: str) -> pd.Series:
    """Return the cells as dates in UTC, with NaT for a cell that is no date."""
    codes, distinct = cells.astype(str).factorize()
    texts = pd.Series(distinct)
    try:
        dates = _parse(texts, time_format or "ISO8601")
    except (ValueError, re.error) as error:
        raise TplinkError(f"cannot use the time format {quote(time_format)}: {error}") from None
    others = texts[dates.isna() & texts.str.contains(HAS_YEAR)]
    if time_format is None and len(others):
        day_first = _is_day_first(others, label)
        with warnings.catch_warnings(action="ignore"):
            # One format for all rows is much faster than "mixed", which looks at each on its own.
            if guessed := guess_datetime_format(others.iloc[0], dayfirst=day_first):
                dates = dates.fillna(_parse(others, guessed))
            dates = dates.fillna(_parse(others[dates.isna()[others.index]], "mixed", day_first))
    return dates.take(codes).reset_index(drop=True)


def parse_times(cells: pd.Series, time_format: str | None, label: str) -> pd.Series:
    """Return a column of times as numbers if all are, and else as dates."""
    numbers = pd.to_numeric(cells, errors="coerce")
    if time_format is None and numbers.notna().all():
        # `to_numeric` may round the last digit of a fraction, and `astype` does not.
        return cells.astype(float) if numbers.dtype.kind == "f" else numbers
    dates = parse_dates(cells, time_format, label)
    if dates.notna().all():
        return dates
    best = dates if time_format else max(numbers, dates, key=pd.Series.count)
    bad = quote(str(cells[best.isna()].iloc[0]))
    if time_format:
        raise TplinkError(f"{label}: the time {bad} does not fit the format {quote(time_format)}")
    if (numbers.notna() | dates.notna()).all():
        number, date = (quote(str(cells[mask].iloc[0])) for mask in (dates.isna(), numbers.isna()))
        raise TplinkError(f"{label}: times must be all numbers, or all dates, but it has {number} and {date}")
    raise TplinkError(
        f"{label}: times must be all numbers, or all dates such as 2020-12-31; not {bad}."
        f" For other dates, {ADVICE}"
    )
