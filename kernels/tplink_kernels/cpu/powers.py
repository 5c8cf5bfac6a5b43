"""Powers of many numbers, in vector instructions.

Values must be 0 or positive and normal. The obvious method calls the C library's `pow` for each, which takes
longer than following the paths that gave the value. Here the logarithm and the exponential are series with
no call and no branch, so several are computed at once. The relative error is about 1e-16 times the size of
the result's logarithm.
"""

import math

import numpy as np

from tplink_kernels.arrays import Array
from tplink_kernels.cpu.lists import positions
from tplink_kernels.cpu.runtime import helper, inlined

MANTISSA_BITS = 52
EXPONENT_BIAS = 1023
LN_2 = math.log(2)
# Adding this to a float's bits carries into its exponent exactly when its mantissa is at least √2.
CARRY_AT_ROOT_2 = int(np.float64(1).view(np.int64) - np.float64(0.5**0.5).view(np.int64))
# The low bits of this float count whole numbers, which converts between integers and floats in one step.
WHOLE_NUMBERS = 1.5 * 2.0**MANTISSA_BITS
WHOLE_NUMBER_BITS = int(np.float64(WHOLE_NUMBERS).view(np.int64))
LARGEST_LOGARITHM = 690.0  # A result stays below 1e300, and is 0 from 1e-300 down.
# The coefficients of the two series, from the highest power down.
LOGARITHM_SERIES = np.array([2 / (2 * term + 1) for term in range(10, -1, -1)])
EXPONENTIAL_SERIES = np.array([1 / math.factorial(term) for term in range(13, -1, -1)])
LOGARITHM_TERMS = len(LOGARITHM_SERIES)
EXPONENTIAL_TERMS = len(EXPONENTIAL_SERIES)


@inlined
def _logarithm(value: float) -> float:
    """Split the value into 2^e · m with m near 1, and sum the series of ln m in s = (m - 1) / (m + 1)."""
    bits = np.float64(value).view(np.int64)
    binary_exponent = ((bits + CARRY_AT_ROOT_2) >> MANTISSA_BITS) - EXPONENT_BIAS
    mantissa = np.int64(bits - (binary_exponent << MANTISSA_BITS)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    total = 0.0
    for term in range(LOGARITHM_TERMS):
        total = total * (s * s) + LOGARITHM_SERIES[term]
    whole = np.int64(binary_exponent + WHOLE_NUMBER_BITS).view(np.float64) - WHOLE_NUMBERS
    return whole * LN_2 + s * total


@inlined
def _exponential(value: float) -> float:
    """Split the value into e · ln 2 + r with r near 0, and sum the series of exp r."""
    rounded = value * (1 / LN_2) + WHOLE_NUMBERS
    rest = value - (rounded - WHOLE_NUMBERS) * LN_2
    total = 0.0
    for term in range(EXPONENTIAL_TERMS):
        total = total * rest + EXPONENTIAL_SERIES[term]
    binary_exponent = np.float64(rounded).view(np.int64) - WHOLE_NUMBER_BITS
    return total * np.int64((binary_exponent + EXPONENT_BIAS) << MANTISSA_BITS).view(np.float64)


@helper
def raise_to_power(values: Array, count: int, exponent: float) -> None:
    """Replace each of the first `count` values by its power. The exponent must be above 0."""
    for i in positions(0, count):
        logarithm = min(max(exponent * _logarithm(values[i]), -LARGEST_LOGARITHM), LARGEST_LOGARITHM)
        values[i] = _exponential(logarithm) * ((values[i] > 0) & (logarithm > -LARGEST_LOGARITHM))
