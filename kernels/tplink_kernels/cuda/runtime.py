"""Launching a kernel, and the shapes that all kernels share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import torch
import triton
from torch.utils.weak import WeakIdKeyDictionary

Builder = TypeVar("Builder", bound=Callable[..., Any])

BLOCK = 512  # items of a program that has one lane for each
LISTS = 16  # lists of a program that walks whole lists...
LANES = 32  # ...so many neighbours at a time
ITEM_BYTES = 128  # an entry or a link, with the temporaries that torch makes for it


def per_tensor(build: Builder) -> Builder:
    """Remember the result for as long as the first argument lives, which nothing may change."""
    results = WeakIdKeyDictionary()

    @wraps(build)
    def remembered(key: torch.Tensor, *others: Any) -> Any:
        if key not in results:
            results[key] = build(key, *others)
        return results[key]

    return cast(Builder, remembered)


def launch(kernel: Any, items: int, per_program: int, *arguments: Any, **constants: Any) -> None:
    """Start enough programs for the items, on the GPU that holds the first argument."""
    if items:
        dense = [value.contiguous() if isinstance(value, torch.Tensor) else value for value in arguments]
        with torch.cuda.device_of(dense[0]):
            kernel[(triton.cdiv(items, per_program),)](*dense, **constants)
