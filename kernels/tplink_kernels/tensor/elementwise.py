"""Rounding and powers of float64 values."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

from tplink_kernels.arrays import DIGITS, HALF, POWERS_OF_TEN


@cache
def _powers_of_ten(device: torch.device) -> Tensor:
    """Return the table of powers of ten, which is copied to each device only once."""
    return torch.from_numpy(POWERS_OF_TEN).to(device)


def round_scores(values: Tensor) -> Tensor:
    """Return the values rounded to DIGITS significant digits. Whole numbers keep all their digits."""
    magnitude = values.abs()
    decimals = (DIGITS - 1 - magnitude.log10().floor()).nan_to_num().clamp(0, len(POWERS_OF_TEN) - 1)
    scale = _powers_of_ten(values.device)[decimals.long()]
    rounded = ((magnitude * scale + HALF).floor() / scale).copysign(values)
    # Adding 0 turns -0.0 into 0.0.
    return torch.where(magnitude > magnitude.floor(), rounded, values + 0.0)


def power(values: Tensor, exponent: float) -> Tensor:
    """Return each value raised to the exponent."""
    return values**exponent


def each(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """Return the function of each item, one after the other, as each uses the whole device."""
    return list(map(function, items))
