"""The caller's weights and times, checked and turned into a number for each row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core.link_rows import LinkRows
from tplink.errors import TplinkError, counted, quote
from tplink.graph.names import Names
from tplink.runtime.notes import log

RowName = Callable[[int], str]  # describes a row in a message


def _one_for_each_row(values: Any, option: str, rows: int) -> pd.Series:
    """Return the values of an option as a Series, and refuse any other shape than [rows] or [rows, 1]."""
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        values = (values.double() if values.is_floating_point() else values).numpy()
    if isinstance(values, np.ndarray | pd.DataFrame) and values.ndim != 1:
        if values.shape[1:] != (1,):
            raise TplinkError(
                f"{option} must have one value for each row, not the shape {list(values.shape)}"
            )
        values = np.asarray(values)[:, 0]
    if not pd.api.types.is_list_like(values, allow_sets=False) or isinstance(values, dict):
        raise TplinkError(f"{option} must be a value for each row, a title or True, not {quote(values)}")
    series = pd.Series(values).reset_index(drop=True)
    if len(series) != rows:
        raise TplinkError(f"{option} must have one value for each of the {rows:,} rows, not {len(series):,}")
    return series.astype(object) if isinstance(series.dtype, pd.CategoricalDtype) else series


def _as_float(value: Any) -> float:
    """Return a number, or a text of one, as a float. Anything else gives NaN."""
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def as_floats(values: pd.Series) -> np.ndarray:
    """Return a new float64 array of the values, with NaN for each that is no real number."""
    if values.dtype.kind not in "biuf":
        return np.array([_as_float(value) for value in values.tolist()], float)
    return values.to_numpy(float, copy=True, na_value=np.nan)


def _checked_weights(weights: Any, is_link: np.ndarray, row_name: RowName) -> np.ndarray:
    """Return the weights as floats. Those of the rows that are links must be finite and not negative."""
    given = _one_for_each_row(weights, "weights", len(is_link))
    numbers = as_floats(given)
    is_bad = is_link & ~(np.isfinite(numbers) & (numbers >= 0))
    if not is_bad.any():
        return numbers
    row = int(is_bad.argmax())
    if -np.inf < numbers[row] < 0:
        problem = (
            f"has the negative weight {numbers[row]:g}. Keep only the rows with a positive one, as with"
            " --where 'weight>0' (where= of tp.load)"
        )
    elif given.isna()[row]:
        problem = "has no weight; give it one, or drop the row"
    else:
        problem = f"has the weight {quote(given[row : row + 1].tolist()[0])}, which is not a finite number"
    raise TplinkError(f"weights: {row_name(row)} {problem}")


def _checked_times(times: Any, rows: int, row_name: RowName) -> pd.Series:
    """Return the times as numbers or dates. Only ISO dates are read, as 01/02/2020 has two meanings."""
    given = _one_for_each_row(times, "times", rows)
    readings = [given] if given.dtype.kind in "iufmM" else [pd.to_numeric(given, errors="coerce")]
    if readings[0].isna().any() and given.dtype.kind not in "iufmM":
        readings.append(pd.to_datetime(given, format="ISO8601", errors="coerce", utc=True))
    best = max(readings, key=pd.Series.count)
    is_bad = ~np.isfinite(_in_seconds(best))
    if is_bad.any():
        row = int(is_bad.argmax())
        raise TplinkError(
            "times must be all finite numbers, or all dates such as 2020-12-31; but"
            f" {row_name(row)} has {quote(given[row : row + 1].tolist()[0])}"
        )
    return best


def _in_seconds(times: pd.Series) -> np.ndarray:
    """Return each time as a float. A date is its seconds since 1970, and a number stays as it is."""
    if times.dtype.kind == "M":
        times = pd.to_datetime(times, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    return as_floats(times.dt.total_seconds() if times.dtype.kind == "m" else times)


class GivenRows(NamedTuple):
    """All rows of the caller's input: the ends as positions in the sorted names, and unchecked values."""

    names: tuple[Names, Names]
    x: Tensor
    y: Tensor
    is_link: np.ndarray | None  # None if every row is one
    weights: Any
    times: Any
    is_reversed: np.ndarray | None = None  # between two sides, the rows that had their target first

    def _row_name(self, row: int) -> str:
        """Describe a row for a message, by its number and its pair."""
        ends = (side.at(end[row : row + 1]).tolist()[0] for side, end in zip(self.names, (self.x, self.y)))
        return f"row {row} (counting from 0), the pair {quote(tuple(ends))},"

    def links(self, directed: bool) -> tuple[LinkRows, int]:
        """Return the rows that are links, with their values checked, and the number of loops dropped."""
        sources, targets = self.names
        x, y = self.x, self.y
        is_link = self.is_link
        columns: dict[str, np.ndarray] = {}
        if self.weights is not None:
            is_link = np.ones(len(x), bool) if is_link is None else is_link
            columns["weight"] = _checked_weights(self.weights, is_link, self._row_name)
            is_link = is_link & (columns["weight"] > 0)
        if self.times is not None:
            times = _checked_times(self.times, len(x), self._row_name)
            columns["time"] = _in_seconds(times)
            columns["time_rank"] = times.factorize(sort=True)[0]

        is_loop = (x == y) & (sources is targets)
        is_kept = ~is_loop
        if is_link is not None:
            link_mask = torch.tensor(is_link).to(x.device)
            is_loop &= link_mask
            is_kept &= link_mask
        if loops := int(is_loop.count_nonzero()):
            log.warning("dropped %s (a node linked to itself)", counted(loops, "loop"))
        if directed or sources is not targets:  # the name ranks of the targets follow those of the sources
            y = y + len(sources.index)
        if self.is_reversed is not None:  # turned back, to see whether each link is listed once each way
            is_reversed = torch.tensor(self.is_reversed).to(x.device)
            x, y = torch.where(is_reversed, y, x), torch.where(is_reversed, x, y)
        rows = LinkRows(
            x, y, **{key: torch.from_numpy(values).to(x.device) for key, values in columns.items()}
        )
        return (rows if is_kept.all() else rows.take(is_kept.nonzero().squeeze(1))), loops
