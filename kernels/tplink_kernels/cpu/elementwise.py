"""Rounding and powers of float64 values, whose last bit must not depend on a value's position in a batch.

The obvious way to round to significant digits takes a logarithm, which would cost three times as much as all
the rest. Here the number of decimals is looked up by the float's binary exponent.
"""

import math

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import DIGITS, HALF, POWERS_OF_TEN, Array
from tplink_kernels.cpu.parallel import in_equal_parts
from tplink_kernels.cpu.runtime import host, inlined, kernel

# These tables are indexed by a float's exponent bits, which are biased by 1023. From 2**53 on, all floats are
# whole and need no rounding. The first has the decimal exponent of the smallest float with those bits.
_DECIMAL_EXPONENTS = np.floor((np.arange(1023 + 53) - 1023) * math.log10(2)).astype(np.int64)
_DECIMALS = DIGITS - 1 - _DECIMAL_EXPONENTS  # how many decimals that float keeps
_NEXT_POWER = 10.0 ** (_DECIMAL_EXPONENTS + 1)  # From this value on, one decimal fewer is kept.
ROUNDING_STEPS = 4  # Rounding a value takes as long as this many steps.


@inlined
def round_score(value: float) -> float:
    """Round a value to DIGITS significant digits. Whole numbers keep all their digits."""
    magnitude = abs(value)
    if not magnitude > np.floor(magnitude):  # whole, or not finite
        return value + 0.0  # Adding 0 turns -0.0 into 0.0.
    binary_exponent = np.float64(magnitude).view(np.int64) >> 52
    decimals = _DECIMALS[binary_exponent] - (magnitude >= _NEXT_POWER[binary_exponent])
    scale = POWERS_OF_TEN[min(max(decimals, 0), len(POWERS_OF_TEN) - 1)]
    return math.copysign(np.floor(magnitude * scale + HALF) / scale, value)


@kernel
def _round_all(values: Array, out: Array) -> None:
    """Write each rounded value to `out`."""
    for i in range(len(values)):
        out[i] = round_score(values[i])


def round_scores(values: Tensor) -> Tensor:
    """Return the values rounded to DIGITS significant digits. Whole numbers keep all their digits."""
    given = host(values)
    out = np.empty(len(values))
    in_equal_parts(lambda part: _round_all(given[part], out[part]), len(out), ROUNDING_STEPS)
    return torch.from_numpy(out)


def power(values: Tensor, exponent: float) -> Tensor:
    """Return each value raised to the exponent."""
    # NumPy does this, as torch uses another routine for the last few values of each thread's part.
    with np.errstate(over="ignore", divide="ignore"):  # callers check for infinity
        return torch.from_numpy(np.power(host(values), exponent))
