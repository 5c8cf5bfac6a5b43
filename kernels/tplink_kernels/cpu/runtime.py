"""How kernels are compiled, fed and spread over threads."""

import zlib
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import torch

from tplink_kernels.arrays import Array

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Result = TypeVar("Result")
Scratch = TypeVar("Scratch")

SERIAL_STEPS = 400_000  # less work than this is done before threads have started
TASKS_PER_THREAD = 8
TASK_STEPS = 300_000_000  # a task cannot be interrupted, so keep it to a fraction of a second

# Casts within kernels. Numba checks a signed index for being negative, and compiles a kernel anew for each
# type, or literal, that it is called with.
signed: Callable[[Any], int] = cast(Any, np.int64)
unsigned: Callable[[Any], int] = cast(Any, np.uint64)
node_id: Callable[[Any], int] = cast(Any, np.uint32)

_HERE = Path(__file__).parent
_SOURCES = zlib.crc32(
    b"".join(p.read_bytes() for p in [_HERE.parent / "arrays.py", *sorted(_HERE.glob("*.py"))])
)


def kernel(function: Kernel, inline: bool = False) -> Kernel:
    """Compile on first use, and keep the result on disk.

    Kernels allocate nothing, so reference counting is off: its atomics would make threads queue on shared
    arrays. Numba's cache misses a change to a helper in another file, so the name carries all sources' hash.
    """
    function.__qualname__ += f"_{_SOURCES:08x}"
    return numba.njit(function, nogil=True, cache=True, error_model="numpy", forceinline=inline, _nrt=False)


def inlined(function: Kernel) -> Kernel:
    """A helper of an inner loop: a real call would copy every field of its tuples."""
    return kernel(function, inline=True)


def host(value: Any) -> Any:
    """A tensor, or a named tuple of them, as NumPy views.

    Node ids become unsigned, which spares Numba a check for negative indices in every inner loop.
    """
    if isinstance(value, tuple):
        return type(value)(*map(host, value))
    if isinstance(value, torch.Tensor):
        array = value.contiguous().numpy()
        return array.view(np.uint32) if array.dtype == np.int32 else array
    return value


def _next(waiting: deque[tuple[int, int]]) -> tuple[int, int] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def in_parallel(
    task: Callable[[int, int, Scratch], Result], steps_before: Array, new_scratch: Callable[[], Scratch]
) -> list[Result]:
    """Run task(first, last, the thread's scratch) over ranges of about equal work; results come in order.

    `steps_before` [items + 1] is the running total of the work. A pool lasts one call, so a fork is safe.
    """
    items, steps, threads = len(steps_before) - 1, int(steps_before[-1]), torch.get_num_threads()
    if steps < SERIAL_STEPS:
        return [task(0, items, new_scratch())]
    tasks = max(min(threads * TASKS_PER_THREAD, 2 * steps // SERIAL_STEPS), steps // TASK_STEPS)
    cuts = np.searchsorted(steps_before, np.arange(1, tasks) * (steps // tasks))
    waiting = deque(pairwise(sorted({0, *cuts.tolist(), items})))
    results: dict[int, Result] = {}

    def work() -> None:
        scratch = new_scratch()
        try:
            while bounds := _next(waiting):
                results[bounds[0]] = task(bounds[0], bounds[1], scratch)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    # The caller works as well: it has a core already, while a new thread may have to wait for one.
    with ThreadPoolExecutor(threads) as pool:
        helpers = [pool.submit(work) for _ in range(min(threads, len(waiting)) - 1)]
        work()
    for helper in helpers:
        helper.result()
    return [results[first] for first in sorted(results)]


def running_total(steps: Array) -> Array:
    return np.concatenate([[0], np.cumsum(steps, dtype=np.int64)])
