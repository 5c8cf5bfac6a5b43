"""Launching a Triton kernel, and the shapes that all kernels share."""

from typing import Any

import torch
import triton

# These are the fastest on an H100. The loops of all kernels end when no lane has work left, and with one warp
# for a program, that test needs no barrier.
WARPS = 1
BLOCK = 128  # the items of a program that has one lane for each
LISTS = 4  # the lists of a program that walks whole lists
LANES = 16  # how many neighbours of each list it takes at a time


def launch(kernel: Any, items: int, per_program: int, *arguments: Any, **constants: Any) -> None:
    """Start enough programs for the items, on the GPU that holds the first argument.

    Inputs are made contiguous here. Outputs must be so already, or the kernel would write to a copy.
    """
    if items:
        dense = [value.contiguous() if isinstance(value, torch.Tensor) else value for value in arguments]
        with torch.cuda.device_of(dense[0]):
            kernel[(triton.cdiv(items, per_program),)](*dense, num_warps=WARPS, **constants)
