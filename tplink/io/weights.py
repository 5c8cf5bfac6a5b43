"""The weights in a file, as numbers. A bad one is an error that says where it stands."""

import numpy as np
import pyarrow as pa

from tplink.errors import quote
from tplink.io.lines import matches
from tplink.io.tables.numbers import NO_VALUE, RowError, as_numbers


def checked_weights(weights: np.ndarray, row_error: RowError, condition: str | None = None) -> np.ndarray:
    """Return the weights, if all are finite and none is negative.

    `condition` is one that would leave the bad rows out, for a format to which `where` applies.
    """
    is_valid = (weights >= 0) & (weights < np.inf)
    if is_valid.all():
        return weights
    row = int(is_valid.argmin())
    if np.isnan(weights[row]):
        problem = "has no weight"
    elif weights[row] < 0:
        problem = f"has the negative weight {weights[row]:g}"
    else:
        raise row_error(row, "has an infinite weight")
    if condition is None:
        raise row_error(row, f"{problem}; mend it, or leave out --weight (weight=)")
    raise row_error(row, f"{problem}; leave such rows out with --where {quote(condition)} (where=)")


def parse_weights(cells: pa.Array, row_error: RowError, condition: str | None = None) -> np.ndarray:
    """Return cells of text or integers as weights. The arguments are as in `checked_weights`."""
    weights = as_numbers(cells, row_error)
    if (is_nan := np.isnan(weights)).any():
        is_text = is_nan & ~matches(cells, NO_VALUE)
        if is_text.any():
            row = int(is_text.argmax())
            raise row_error(row, f"has the weight {quote(cells[row].as_py())}, which is not a number")
    return checked_weights(weights, row_error, condition)
