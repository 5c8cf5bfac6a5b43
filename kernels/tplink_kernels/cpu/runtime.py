"""The decorators that compile kernels, and the conversion of tensors into their arguments."""

import logging
import threading
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import torch
from numba.core import event

from tplink_kernels.arrays import Array
from tplink_kernels.clock import add_compile_time

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

ALIGNMENT_BYTES = 128

# Casts for use within kernels. An unsigned index spares Numba's check for negative indices. A cast to
# `signed` stops Numba from compiling a helper again for each integer type, or literal, that it is given.
signed: Callable[[Any], int] = cast(Any, np.int64)
unsigned: Callable[[Any], int] = cast(Any, np.uint64)
node_id: Callable[[Any], int] = cast(Any, np.uint32)  # also takes the low 32 bits of a packed integer

# Kernels allocate nothing, so reference counting is off: threads would queue on its atomics.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_HERE = Path(__file__).parent
# This changes whenever any source that a kernel could depend on changes.
_SOURCES_HASH = zlib.crc32(
    b"".join(path.read_bytes() for path in [_HERE.parent / "arrays.py", *sorted(_HERE.glob("*.py"))])
)


class _CompileListener(event.Listener):
    """A listener that reports once that kernels are compiling, and takes that time off the clock."""

    has_said = False
    depth = 0  # a kernel's helpers are compiled within its own compilation
    began = 0.0

    def on_start(self, compiling: Any) -> None:
        """Start timing the outermost compilation, and tell the user about the first one of ours."""
        if not self.depth:
            self.began = time.monotonic()
        self.depth += 1
        if not self.has_said and str(compiling.data["dispatcher"].py_func.__module__).startswith(__package__):
            self.has_said = True
            logging.getLogger("tplink.progress").info("compiling kernels; later runs will reuse them")

    def on_end(self, compiling: Any) -> None:
        """Record the time taken once the outermost compilation ends."""
        self.depth -= 1
        if not self.depth:
            add_compile_time(time.monotonic() - self.began)


event.register("numba:compile", _CompileListener())


def kernel(function: Kernel) -> Kernel:
    """Mark a function that Python calls. It is compiled on first use and cached on disk.

    Numba's cache misses a change to a helper in another file, so the name carries a hash of all sources.
    """
    function.__qualname__ += f"_{_SOURCES_HASH:08x}"
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return numba.njit(function, **_OPTIONS)


def helper(function: Kernel, inline: bool = False) -> Kernel:
    """Mark a function that only kernels call. It gets no Python wrapper, which is slow to compile."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=inline, **_OPTIONS)


def inlined(function: Kernel) -> Kernel:
    """Mark a helper of an inner loop, where a real call would copy every field of its tuples."""
    return helper(function, inline=True)


def host(value: Any) -> Any:
    """Return a tensor, or a named tuple of tensors, as NumPy views. Other values pass unchanged.

    Node ids become unsigned, which spares Numba a check for negative indices in every inner loop.
    """
    if isinstance(value, tuple):
        return type(value)(*map(host, value))
    if isinstance(value, torch.Tensor):
        array = value.contiguous().numpy()
        return array.view(np.uint32) if array.dtype == np.int32 else array
    return value


def aligned_zeros(size: int, dtype: type) -> Array:
    """Return zeros that start on a pair of cache lines, so that no vector of them straddles two."""
    itemsize = np.dtype(dtype).itemsize
    zeros: Array = np.zeros(size + ALIGNMENT_BYTES // itemsize, dtype)
    return zeros[-zeros.ctypes.data % ALIGNMENT_BYTES // itemsize :][:size]


def kept(build: Kernel) -> Kernel:
    """Cache the scratch arrays that `build` returns, so that a small call does no work for each node.

    Each thread keeps the arrays for the sizes that it last asked for. Kernels must leave them fit for reuse.
    """
    cache = threading.local()

    def scratch(*sizes: int) -> Any:
        """Return this thread's arrays, which are built anew only if the sizes have changed."""
        if getattr(cache, "sizes", None) != sizes:
            cache.arrays = build(*sizes)
            cache.sizes = sizes
        return cache.arrays

    return cast(Kernel, scratch)
