"""Many numbers raised to one exponent, from tables.

The obvious method calls the C library's `pow` for each, which takes longer than following the paths that gave
the value. Here a value is split into 2^e · m · (1 + r), where m has only its leading bits. The powers of the
first two are looked up, and r is so small that a few terms of the binomial series give the third.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tplink_kernels.arrays import Array
from tplink_kernels.cpu.runtime import inlined, unsigned

MANTISSA_BITS = 52
EXPONENT_BIAS = 1023
LEADING_BITS = 9  # Of the mantissa. Then |r| is at most 2**-10, and the tables stay in the first cache.
SERIES_TERMS = 6
LARGEST_EXPONENT = 8  # Up to this, the series errs by less than 1e-16.
BITS_OF_ONE = EXPONENT_BIAS << MANTISSA_BITS


class PowerTables(NamedTuple):
    """What `raised` needs to know about one exponent."""

    exponent: float
    of_two: Array  # [2048], the power of 2^e by a float's exponent bits; 0 for the value 0
    of_leading: Array  # [2**LEADING_BITS, 2], 1 / m and the power of m
    series: Array  # [SERIES_TERMS], the binomial coefficients from the highest term down


@lru_cache(16)
def power_tables(exponent: float) -> PowerTables:
    """Return the tables for an exponent above 0."""
    with np.errstate(over="ignore", under="ignore"):
        of_two = np.exp2(np.arange(2048.0) - EXPONENT_BIAS) ** exponent
    of_two[0] = 0
    leading = 1 + (np.arange(2**LEADING_BITS) + 0.5) / 2**LEADING_BITS
    terms = np.arange(1, SERIES_TERMS)
    series = np.append(1.0, np.cumprod((exponent + 1 - terms) / terms))
    return PowerTables(
        exponent, of_two, np.stack([1 / leading, leading**exponent], axis=1), series[::-1].copy()
    )


@inlined
def raised(value: float, tables: PowerTables) -> float:
    """Return value ** exponent. Unless the exponent is 1, the value must be 0 or above."""
    if tables.exponent == 1:
        return value
    if tables.exponent > LARGEST_EXPONENT:
        return value**tables.exponent
    bits = np.float64(value).view(np.int64)
    mantissa_bits = bits & (2**MANTISSA_BITS - 1)
    leading = unsigned(mantissa_bits >> (MANTISSA_BITS - LEADING_BITS))
    r = np.int64(mantissa_bits | BITS_OF_ONE).view(np.float64) * tables.of_leading[leading, 0] - 1
    total = tables.series[0]
    for term in range(1, SERIES_TERMS):
        total = total * r + tables.series[term]
    return (
        tables.of_two[unsigned(bits >> MANTISSA_BITS) & unsigned(2047)]
        * tables.of_leading[leading, 1]
        * total
    )
