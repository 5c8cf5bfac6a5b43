"""How kernels are compiled, fed and spread over threads."""

import ctypes
import logging
import threading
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
from numba.core import event

from tplink_kernels.arrays import Array

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
Result = TypeVar("Result")
Scratch = TypeVar("Scratch")

SERIAL_STEPS = 400_000  # less work than this is done before threads have started
TASKS_PER_THREAD = 8
RUN_ITEMS = 1024
TASK_STEPS = 300_000_000  # a task cannot be interrupted, so keep it to a fraction of a second

# Casts within kernels. Numba checks a signed index for being negative, and compiles a kernel anew for each
# type, or literal, that it is called with.
signed: Callable[[Any], int] = cast(Any, np.int64)
unsigned: Callable[[Any], int] = cast(Any, np.uint64)
node_id: Callable[[Any], int] = cast(Any, np.uint32)

# Kernels allocate nothing, so reference counting is off: threads would queue on its atomics.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_OPENMP_PARALLEL = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
_HERE = Path(__file__).parent
_SOURCES = zlib.crc32(
    b"".join(p.read_bytes() for p in [_HERE.parent / "arrays.py", *sorted(_HERE.glob("*.py"))])
)


class _CompileNote(event.Listener):
    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and str(compiling.data["dispatcher"].py_func.__module__).startswith(__package__):
            self.said = True
            logging.getLogger("tplink.progress").info("compiling kernels; later runs will reuse them")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNote())


def kernel(function: Kernel) -> Kernel:
    """Compile on first use, and keep the result on disk.

    Numba's cache misses a change to a helper in another file, so the name carries all sources' hash.
    """
    function.__qualname__ += f"_{_SOURCES:08x}"
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return numba.njit(function, **_OPTIONS)


def helper(function: Kernel, inline: bool = False) -> Kernel:
    """For kernels to call, never Python: the wrapper for that would take longer to compile than the rest."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=inline, **_OPTIONS)


def inlined(function: Kernel) -> Kernel:
    """A helper of an inner loop: a real call would copy every field of its tuples."""
    return helper(function, inline=True)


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


def kept(build: Kernel) -> Kernel:
    """For scratch arrays that kernels leave as they found them. A thread keeps its last, so that a small
    call does no work for each node."""
    last = threading.local()

    def scratch(*sizes: int) -> Any:
        if getattr(last, "sizes", None) != sizes:
            last.arrays, last.sizes = build(*sizes), sizes
        return last.arrays

    return cast(Kernel, scratch)


def _next(waiting: deque[tuple[int, int]]) -> tuple[int, int] | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


def _on_threads(work: Callable[[object], None], threads: int) -> None:
    """Use torch's own threads where its OpenMP lets us: they spin after each of its operations, and would
    take half of the time of any others."""
    if _OPENMP_PARALLEL:
        _OPENMP_PARALLEL(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(work), None, threads, 0)
    else:
        with ThreadPoolExecutor(threads) as pool:
            pool.map(work, range(threads - 1))
            work(None)


def in_parallel(
    task: Callable[[int, int, Scratch], Result], steps_before: Array, new_scratch: Callable[[], Scratch]
) -> list[Result]:
    """Run task(first, last, the thread's scratch) over ranges of about equal work; results come in order.

    `steps_before` [items + 1] is the running total of the work.
    """
    items, steps, threads = len(steps_before) - 1, int(steps_before[-1]), torch.get_num_threads()
    if steps < SERIAL_STEPS:
        return [task(0, items, new_scratch())]
    tasks = max(min(threads * TASKS_PER_THREAD, 2 * steps // SERIAL_STEPS), steps // TASK_STEPS)
    cuts = np.searchsorted(steps_before, np.arange(1, tasks) * (steps // tasks))
    waiting = deque(pairwise(sorted({0, *cuts.tolist(), items})))
    results: dict[int, Result] = {}

    failures: list[BaseException] = []
    finished: set[int] = set()

    def work(_: object) -> None:
        try:
            scratch = new_scratch()
            while bounds := _next(waiting):
                results[bounds[0]] = task(bounds[0], bounds[1], scratch)
            finished.add(threading.get_ident())
        except BaseException as failure:  # after an error or Ctrl-C, the other threads stop too
            waiting.clear()
            failures.append(failure)

    _on_threads(work, threads)
    if failures or threading.get_ident() not in finished:
        raise failures[0] if failures else KeyboardInterrupt  # one that came before `try`, which ctypes drops
    return [results[first] for first in sorted(results)]


def in_equal_parts(task: Callable[[slice], object], items: int, steps_each: int) -> None:
    if items * steps_each < SERIAL_STEPS:
        task(slice(None))
        return
    runs = np.arange(items // RUN_ITEMS + 2) * RUN_ITEMS
    in_parallel(lambda first, last, _: task(slice(runs[first], runs[last])), runs * steps_each, tuple)


def running_total(steps: Array) -> Array:
    return np.concatenate([[0], np.cumsum(steps, dtype=np.int64)])
