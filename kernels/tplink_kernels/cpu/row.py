"""A row of sums in a scratch array, and the choice of its wanted entries.

A kernel adds values into `Row.sums`, and `harvest` moves the entries that pass `Wanted` to the output. The
sums must be all 0 when a row begins, and `harvest` leaves them so. Throughout, `used` is the number of
columns listed in `Row.touched`, or ALL_COLUMNS, and `stop` is the exclusive end of the row's columns.

The obvious method rounds, filters and sorts every entry. Here most entries fail one comparison with the
weakest that is kept. Only the others are rounded and meet the heap, which lives in the output itself.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from tplink_kernels.arrays import ALMOST_ZERO, DIGITS, Array, Csr, Entries, Rescaling, Wanted
from tplink_kernels.cpu.elementwise import round_score
from tplink_kernels.cpu.heap import heapify, sink, sort_heap, worse
from tplink_kernels.cpu.lists import degree, links, locate, positions
from tplink_kernels.cpu.parallel import in_parallel, running_total
from tplink_kernels.cpu.runtime import helper, inlined, kept, kernel, node_id, signed, unsigned

ROUNDING_MARGIN = 10.0 ** (1 - DIGITS)  # Rounding never raises a value by this fraction.
RUN_LENGTH = 64  # This many consecutive columns are tested at once, with vector instructions.
ALL_COLUMNS = -1  # As a value of `used`, it means that columns are not listed, so any may hold a sum.


class Row(NamedTuple):
    """One thread's current row, and the entries chosen from its rows so far."""

    sums: Array  # float64 [n], all 0 between rows
    touched: Array  # uint32 [n + 1], the columns in use
    x: Array  # int64, the row of each chosen entry
    y: Array  # int64, its column
    value: Array  # float64, its value


@helper
def column_stop(wanted: Wanted[Array], x: int) -> int:
    """Return the exclusive end of row x's columns. It is x where larger ids list the pair themselves."""
    return x if wanted.once and wanted.target[x] else len(wanted.target)


@inlined
def spread(graph: Csr[Array], node: int, value: float, stop: int, track: bool, row: Row, used: int) -> int:
    """Add a value ≥ 0 to the columns below `stop` that are neighbours of `node`, and return the new `used`.

    With `track`, new columns are listed in `row.touched`. Where a row takes more additions than it has
    columns, harvesting all columns is cheaper than keeping track.
    """
    sums = row.sums
    first, end = graph.starts[node], graph.starts[node + 1]
    if value == 0:
        return used
    if stop < len(sums) and graph.neighbours[end - 1] >= stop:
        end = locate(graph, node, stop)
    if not track:
        for position in positions(first, end):
            sums[graph.neighbours[position]] += value
        return used
    for position in positions(first, end):
        y = graph.neighbours[position]
        row.touched[unsigned(used)] = y
        used += sums[y] == 0  # Only a new column stays listed; this needs no branch.
        sums[y] += value
    return used


@inlined
def rescale(rescaling: Rescaling[Array], x: int, row: Row, used: int) -> None:
    """Apply the rescaling to the sums of the listed columns."""
    x_group = rescaling.group[x]
    for y in row.touched[:used]:
        total = row.sums[y]
        y_group = rescaling.group[y]
        total /= rescaling.divisor[x_group, y_group] - rescaling.discount * total
        if len(rescaling.shift):
            total = (total - rescaling.shift[x_group, y_group]) or ALMOST_ZERO
        row.sums[y] = total


@inlined
def _beats(wanted: Wanted[Array], x: int, y: int, value: float) -> bool:
    """Return whether y is a target and the rounded value beats the threshold of x."""
    tie_won = value == wanted.threshold[x] and wanted.name_rank[y] < wanted.threshold_name[x]
    return wanted.target[y] and (value > wanted.threshold[x] or tie_won)


@inlined
def run_reaches(sums: Array, first: int, raw_threshold: float) -> bool:
    """Return whether any nonzero sum among the RUN_LENGTH columns from `first` reaches the threshold.

    The loop counts instead of returning early, so that it compiles to vector instructions.
    """
    found = 0
    for i in range(RUN_LENGTH):
        found += (sums[unsigned(first + i)] >= raw_threshold) & (sums[unsigned(first + i)] != 0)
    return found > 0


@helper
def harvest(
    wanted: Wanted[Array], x: int, threshold: float, row: Row, used: int, stop: int, output_start: int
) -> int:
    """Move the wanted entries of row x to the output, clear the row, and return the output's new end.

    The entries are written from `output_start` on. Nothing below `threshold` is wanted. While an entry is in
    the heap, its key is [name rank : 32 bits | y : 32 bits], and its raw value stays in the row.
    """
    sums = row.sums
    keep = wanted.keep
    keys, values = row.y[output_start:], row.value[output_start:]
    # Neither x itself nor a known pair is ever listed.
    sums[x] = 0
    for position in links(wanted.known, x):
        sums[wanted.known.neighbours[position]] = 0
    size = 0
    own_threshold = wanted.threshold[x]
    # A sum below this cannot reach the threshold even if it is rounded up.
    raw_threshold = threshold - abs(threshold) * ROUNDING_MARGIN
    for first in range(0, stop if used == ALL_COLUMNS else used, RUN_LENGTH):
        end = min(first + RUN_LENGTH, stop if used == ALL_COLUMNS else used)
        if used == ALL_COLUMNS and end == first + RUN_LENGTH and not run_reaches(sums, first, raw_threshold):
            for i in range(RUN_LENGTH):
                sums[unsigned(first + i)] = 0
            continue
        for i in positions(first, end):
            y = node_id(i) if used == ALL_COLUMNS else row.touched[i]
            raw = sums[y]
            sums[y] = 0
            if (raw < raw_threshold) | (raw == 0):  # `|` makes one branch, where `or` makes two.
                continue
            if wanted.mirrored and raw + abs(raw) * ROUNDING_MARGIN < min(own_threshold, wanted.threshold[y]):
                continue
            key = wanted.name_rank[y] << 32 | y
            value = round_score(raw)
            is_full = size == keep and keep > 0
            if is_full and not worse(values[0], keys[0], value, key):
                continue
            other = signed(y)
            if not (_beats(wanted, x, other, value) or (wanted.mirrored and _beats(wanted, other, x, value))):
                continue
            sums[y] = raw
            if is_full:
                # The new entry replaces the worst, whose raw value is no longer needed.
                sums[node_id(keys[0])] = 0
                sink(keys, values, keep, size, signed(0), key, value)
            else:
                keys[size], values[size] = key, value
                size += 1
                if size != keep:
                    continue
                heapify(keys, values, keep, size)
            # The heap is full, so later entries must beat its worst.
            raw_threshold = values[0] - abs(values[0]) * ROUNDING_MARGIN
    if keep:
        if size < keep:
            heapify(keys, values, keep, size)
        sort_heap(keys, values, keep, size)
    for i in positions(0, size):
        y = node_id(keys[i])
        row.x[output_start + signed(i)] = x
        keys[i] = y
        values[i] = sums[y] if wanted.raw else values[i]
        sums[y] = 0
    return output_start + size


@kernel
def _list_columns(
    graph: Csr[Array], has_lists: bool, wanted: Wanted[Array], columns: Array, steps_before: Array
) -> int:
    """Fill in the two results of `wanted_columns`, and return the number of columns."""
    count = steps = steps_before[0] = 0
    for y in positions(0, len(wanted.target)):
        # A column matters if it can enter the list of one of the rows, or if a row can enter its own list.
        is_column = (wanted.target[y] & has_lists) | (wanted.mirrored & (wanted.threshold[y] < np.inf))
        columns[unsigned(count)] = y
        count += is_column
        steps += is_column * (degree(graph, signed(y)) + 1)
        steps_before[y + unsigned(1)] = steps
    return count


def wanted_columns(graph: Csr[Array], rows: Array, wanted: Wanted[Array]) -> tuple[Array, Array]:
    """Return the columns that could be wanted, and for each id the steps of reading those below it."""
    columns = np.empty(len(graph.starts), np.uint32)
    steps_before = np.empty_like(graph.starts)
    count = _list_columns(graph, bool((wanted.threshold[rows] < np.inf).any()), wanted, columns, steps_before)
    return columns[:count], steps_before


@kept
def _row_scratch(num_nodes: int) -> tuple[Array, Array]:
    """Return the arrays for `Row.sums` and `Row.touched`."""
    return np.zeros(num_nodes), np.empty(num_nodes + 1, np.uint32)


def collect(
    fill: Callable[..., int],
    steps: Array,
    wanted: Wanted[Array],
    new_scratch: Callable[[], Any] = tuple,
    fewest_rows: int = 1,
    most_threads: int | None = None,
) -> Entries:
    """Run a row kernel on all threads, and return the entries of all rows in order.

    `fill(first, end, row, *scratch)` does a range of rows and returns how many entries it wrote. `steps`
    [rows] is the work of each row, and must be at least its number of entries. `new_scratch` makes the other
    arrays that a thread needs. A range has `fewest_rows`, if there are enough for all threads, of which
    there are at most `most_threads`.
    """
    num_nodes = len(wanted.target)
    room = running_total(np.minimum(steps, wanted.keep or num_nodes))

    def task(first: int, end: int, scratch: Any) -> tuple[Array, ...]:
        """Fill a range of rows, and return the x, y and value of their entries."""
        size = room[end] - room[first]
        sums, touched, *kernel_scratch = scratch
        output = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
        output_end = fill(first, end, Row(sums, touched, *output), *kernel_scratch)
        return tuple(column[:output_end] for column in output)

    parts = in_parallel(
        task,
        running_total(steps),
        lambda: (*_row_scratch(num_nodes), *new_scratch()),
        fewest_rows,
        most_threads,
    )
    return Entries(*(torch.from_numpy(np.concatenate(column)) for column in zip(*parts)))
