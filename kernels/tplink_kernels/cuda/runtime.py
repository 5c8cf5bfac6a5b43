"""Launching a kernel, and the shapes that all kernels share."""

from typing import Any

import torch
import triton

BLOCK = 512  # items of a program that has one lane for each
LISTS = 16  # lists of a program that walks whole lists...
LANES = 32  # ...so many neighbours at a time
ITEM_BYTES = 128  # an entry or a link, with the temporaries that torch makes for it


def launch(kernel: Any, items: int, per_program: int, *arguments: Any, **constants: Any) -> None:
    """Start enough programs for the items, on the GPU that holds the first argument."""
    if items:
        dense = [value.contiguous() if isinstance(value, torch.Tensor) else value for value in arguments]
        with torch.cuda.device_of(dense[0]):
            kernel[(triton.cdiv(items, per_program),)](*dense, **constants)
