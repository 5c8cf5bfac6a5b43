"""Functions of one number whose last bit must not depend on its place in a batch."""

import math

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import DIGITS, HALF, POWERS_OF_TEN, Array
from tplink_kernels.cpu.runtime import host, kernel


@kernel
def round_score(value: float) -> float:
    size = abs(value)
    if not size > np.floor(size):  # whole, or not finite
        return value + 0.0  # no negative zero
    decimals = min(max(DIGITS - 1 - math.floor(math.log10(size)), 0), len(POWERS_OF_TEN) - 1)
    scale = POWERS_OF_TEN[decimals]
    return math.copysign(np.floor(size * scale + HALF) / scale, value)


@kernel
def _round_all(values: Array, out: Array) -> None:
    for i in range(len(values)):
        out[i] = round_score(values[i])


def round_scores(values: Tensor) -> Tensor:
    out = np.empty(len(values))
    _round_all(host(values), out)
    return torch.from_numpy(out)


def power(values: Tensor, exponent: float) -> Tensor:
    # torch computes the tail of each thread's share with another routine than the rest.
    return torch.from_numpy(np.power(host(values), exponent))
