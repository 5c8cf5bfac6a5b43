"""Running a kernel on all threads, in tasks that are short enough for Ctrl-C.

A compiled kernel cannot be interrupted, so a call is cut into tasks by its counted steps. A count can be
far too low, so each thread starts with a small task, and sizes the next by how long the last one took.
"""

import ctypes
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from tplink_kernels.arrays import Array
from tplink_kernels.clock import working_seconds

Result = TypeVar("Result")
Scratch = TypeVar("Scratch")
Item = TypeVar("Item")

SERIAL_STEPS = 400_000  # Less work than this is finished sooner than threads can start.
ITEM_STEPS = 50_000_000  # Within `each`, less work than this is one task.
TASKS_PER_THREAD = 8  # Several tasks for each thread even out their loads.
LARGEST_TASK_STEPS = 300_000_000  # No task is planned to be larger, however long the whole call is.
FIRST_TASK_FRACTION = 1 / 256  # A thread's first task is this fraction of the usual size.
TASK_SECONDS = 0.25  # Later tasks are sized to take at most about this long.
ITEMS_PER_RUN = 1024  # `in_equal_parts` hands out items in runs of at most this many.

# The function that runs a callback on torch's OpenMP threads, or None if this build of torch lacks it.
_OPENMP_PARALLEL = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)


class _ThisThread(threading.local):
    """What a thread knows about itself."""

    has_own_item = False  # true within `each`, whose other items keep the other threads busy


_THIS_THREAD = _ThisThread()


class Unfinished(NamedTuple):
    """What a task returns if it stopped early, because its items took more steps than could be foreseen."""

    next_item: int


class _Queue:
    """The ranges of items that no thread has taken yet."""

    def __init__(self, steps_before: Array, fewest_items: int) -> None:
        """Start with one range of all items. `steps_before` is the running total of their work."""
        self.steps_before = steps_before
        self.fewest_items = fewest_items
        self.ranges = [(0, len(steps_before) - 1)]
        self.lock = threading.Lock()
        self.is_cancelled = False

    def take(self, steps: float) -> tuple[int, int] | None:
        """Return the next range of about `steps` steps, or more if that has too few items. None ends them."""
        with self.lock:
            if self.is_cancelled or not self.ranges:
                return None
            first, end = self.ranges.pop()
            cut = int(self.steps_before.searchsorted(self.steps_before[first] + int(steps)))
            cut = max(cut, first + self.fewest_items)
            if cut < end:
                self.ranges.append((cut, end))
            return first, min(cut, end)

    def put_back(self, first: int, end: int) -> None:
        """Return a range that a task did not finish to the queue."""
        with self.lock:
            self.ranges.append((first, end))


def _on_threads(work: Callable[[object], None], threads: int) -> None:
    """Run `work` once on each thread. Torch's own threads are preferred, as they are already started."""
    if _OPENMP_PARALLEL:
        _OPENMP_PARALLEL(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(work), None, threads, 0)
    else:
        with ThreadPoolExecutor(threads) as pool:
            pool.map(work, range(threads - 1))
            work(None)


def in_parallel(
    task: Callable[[int, int, Scratch], Result],
    steps_before: Array,
    new_scratch: Callable[[], Scratch],
    fewest_items: int = 1,
    most_threads: int | None = None,
) -> list[Result]:
    """Run task(first item, end, the thread's scratch) over all items, and return the results in order.

    `steps_before` [items + 1] is the running total of the items' work. A task that returns `Unfinished` has
    no result, and its other items are done later. A task has `fewest_items`, if there are enough for all
    threads. `most_threads` limits the memory of their scratch arrays.
    """
    items = len(steps_before) - 1
    steps = int(steps_before[-1])
    threads = 1 if _THIS_THREAD.has_own_item else torch.get_num_threads()
    threads = min(threads, most_threads or threads)
    queue = _Queue(steps_before, min(fewest_items, max(items // threads, 1)))
    if steps < (ITEM_STEPS if _THIS_THREAD.has_own_item else SERIAL_STEPS):
        result = task(0, items, new_scratch())
        if not isinstance(result, Unfinished):
            return [result]
        queue.ranges = [(result.next_item, items)]
    usual_size = min(max(steps / (threads * TASKS_PER_THREAD), SERIAL_STEPS / 2), LARGEST_TASK_STEPS)
    results: dict[int, Any] = {}
    failures: list[BaseException] = []
    finished_threads: set[int] = set()

    def work(_: object) -> None:
        """Run tasks on one thread until the queue is empty, sizing each by the speed of the one before."""
        try:
            scratch = new_scratch()
            size = max(FIRST_TASK_FRACTION * usual_size, SERIAL_STEPS / 2)
            while taken := queue.take(size):
                first, end = taken
                began = working_seconds()
                result = task(first, end, scratch)
                if isinstance(result, Unfinished):
                    queue.put_back(result.next_item, end)
                else:
                    results[first] = result
                speed = (steps_before[end] - steps_before[first]) / max(working_seconds() - began, 1e-6)
                size = min(max(speed * TASK_SECONDS, size / 2), usual_size)
            finished_threads.add(threading.get_ident())
        except BaseException as failure:  # after an error or Ctrl-C, the other threads stop too
            queue.is_cancelled = True
            failures.append(failure)

    _on_threads(work, threads)
    if failures:
        raise failures[0]
    if threading.get_ident() not in finished_threads:
        raise KeyboardInterrupt  # Ctrl-C came before the `try` in `work`, and ctypes dropped it.
    return [results[first] for first in sorted(results)]


def each(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return the function of each item. A thread does all the primitives of one item.

    For a long chain of small primitives, that keeps the data in one core's cache, and no thread waits.
    """
    if len(items) < torch.get_num_threads():
        return list(map(function, items))

    def task(first: int, end: int, _: object) -> list[Result]:
        """Do some of the items on this thread."""
        _THIS_THREAD.has_own_item = True
        try:
            return list(map(function, items[first:end]))
        finally:
            _THIS_THREAD.has_own_item = False

    parts = in_parallel(task, np.arange(len(items) + 1) * SERIAL_STEPS, tuple)
    return [result for part in parts for result in part]


def in_equal_parts(task: Callable[[slice], object], items: int, steps_each: int) -> None:
    """Run task(a slice of the items) over items that all take about the same steps."""
    if items * steps_each < SERIAL_STEPS:
        task(slice(None))
        return
    items_per_run = max(min(ITEMS_PER_RUN, SERIAL_STEPS // steps_each), 1)
    num_runs = (items + items_per_run - 1) // items_per_run
    runs = np.arange(num_runs + 1) * items_per_run  # the first item of each run, and then an end
    in_parallel(lambda first, end, _: task(slice(runs[first], runs[end])), runs * steps_each, tuple)


def running_total(steps: Array) -> Array:
    """Return the sum before each element, and then the sum of all."""
    return np.concatenate([[0], np.cumsum(steps, dtype=np.int64)])
