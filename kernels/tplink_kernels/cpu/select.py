"""The wanted entries of a row, chosen while the row is still in a scratch array.

Most entries fail one comparison with the weakest that is kept. Only the others are rounded and meet the
heap, which lives in the output itself.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import DIGITS, Array, Csr, Entries, Wanted
from tplink_kernels.cpu.elementwise import round_score
from tplink_kernels.cpu.lists import links, locate, places
from tplink_kernels.cpu.runtime import host, in_parallel, kernel, running_total, signed, unsigned

ROUNDING = 10.0 ** (1 - DIGITS)  # no value rises by this share when it is rounded


class Row(NamedTuple):
    """One thread's current row, and the entries chosen from its rows so far."""

    sums: Array  # float64 [n], all 0 between rows
    touched: Array  # uint32 [n + 1], the columns in use
    x: Array
    y: Array
    value: Array


@kernel
def column_stop(wanted: Wanted[Array], x: int) -> int:
    return x if wanted.once and wanted.target[x] else len(wanted.target)


@kernel
def spread(graph: Csr[Array], nodes: Array, values: Array, stop: int, steps: int, row: Row, used: int) -> int:
    """Add each value (≥ 0) to the columns below `stop` next to its node; return the columns now in use.

    `steps` is about how many additions that makes. If they outnumber the columns, listing all is cheaper
    than keeping track.
    """
    sums, touched, everything = row.sums, row.touched, steps > 2 * stop
    for i in range(len(nodes)):
        node, value = signed(nodes[i]), values[i]
        if value == 0:
            continue
        first, last = graph.starts[node], graph.starts[node + 1]
        if graph.neighbours[last - 1] >= stop:
            last = locate(graph, node, stop)
        if everything:
            for place in places(first, last):
                sums[graph.neighbours[place]] += value
        else:
            for place in places(first, last):
                y = graph.neighbours[place]
                touched[unsigned(used)] = y
                used += sums[y] == 0
                sums[y] += value
    if not everything:
        return used
    used = 0
    for column in places(0, stop):
        touched[unsigned(used)] = column
        used += sums[column] != 0
    return used


@kernel
def _beats(wanted: Wanted[Array], x: int, y: int, value: float) -> bool:
    floor = wanted.floor[x]
    return wanted.target[y] and (
        value > floor or (value == floor and wanted.name_rank[y] < wanted.floor_name[x])
    )


@kernel
def _worse(name_rank: Array, value: float, y: int, other_value: float, other_y: int) -> bool:
    return value < other_value or (value == other_value and name_rank[y] > name_rank[other_y])


@kernel
def _sink(name_rank: Array, row: Row, root: int, size: int, slot: int, y: int, value: float) -> None:
    """Put an entry at `slot` of the heap, or below; the worst entry is at the root."""
    ys, values = row.y, row.value
    while 2 * slot + 1 < size:
        child = root + 2 * slot + 1
        if 2 * slot + 2 < size:
            child += _worse(name_rank, values[child + 1], ys[child + 1], values[child], ys[child])
        if not _worse(name_rank, values[child], ys[child], value, y):
            break
        ys[root + slot], values[root + slot] = ys[child], values[child]
        slot = child - root
    ys[root + slot], values[root + slot] = y, value


@kernel
def _heapify(name_rank: Array, row: Row, root: int, size: int) -> None:
    for slot in range(size // 2 - 1, -1, -1):
        _sink(name_rank, row, root, size, slot, row.y[root + slot], row.value[root + slot])


@kernel
def harvest(wanted: Wanted[Array], x: int, floor: float, row: Row, used: int, root: int) -> int:
    """Move the wanted entries of row x to the output at `root`, clear the row, and return the new end.

    Nothing below `floor` is wanted.
    """
    sums, name_rank = row.sums, wanted.name_rank
    sums[x] = 0
    for place in links(wanted.known, x):
        sums[wanted.known.neighbours[place]] = 0
    top = signed(0)
    size, bar = 0, floor - abs(floor) * ROUNDING
    last_sum = value = 0.0
    for i in range(used):
        total = sums[row.touched[i]]
        sums[row.touched[i]] = 0
        if total < bar or total == 0:
            continue
        y = signed(row.touched[i])
        if wanted.mirrored:
            least = min(wanted.floor[x], wanted.floor[row.touched[i]])
            if total < least - abs(least) * ROUNDING:
                continue
        if total != last_sum:  # ties come in runs
            last_sum, value = total, round_score(total)
        full = size == wanted.keep > 0
        if full and not _worse(name_rank, row.value[root], row.y[root], value, y):
            continue
        if not (_beats(wanted, x, y, value) or (wanted.mirrored and _beats(wanted, y, x, value))):
            continue
        if full:
            _sink(name_rank, row, root, size, top, y, value)
        else:
            row.x[root + size], row.y[root + size], row.value[root + size] = x, y, value
            size += 1
            if size != wanted.keep:
                continue
            _heapify(name_rank, row, root, size)
        bar = row.value[root] - abs(row.value[root]) * ROUNDING
    if wanted.keep:
        if size < wanted.keep:
            _heapify(name_rank, row, root, size)
        for last in range(size - 1, 0, -1):
            y, value = row.y[root + last], row.value[root + last]
            row.y[root + last], row.value[root + last] = row.y[root], row.value[root]
            _sink(name_rank, row, root, last, top, y, value)
    return root + size


def collect(
    fill: Callable[..., int], steps: Array, wanted: Wanted[Array], new_scratch: Callable[[], Any] = tuple
) -> Entries:
    """Run fill(first, last, row, *scratch) over ranges of rows, none with more entries than `steps`."""
    num_nodes = len(wanted.target)
    room = running_total(np.minimum(steps, wanted.keep or num_nodes))

    def task(first: int, last: int, scratch: Any) -> tuple[Array, ...]:
        size, (sums, touched, *more) = room[last] - room[first], scratch
        output = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
        end = fill(first, last, Row(sums, touched, *output), *more)
        return tuple(column[:end] for column in output)

    parts = in_parallel(
        task,
        running_total(steps),
        lambda: (np.zeros(num_nodes), np.empty(num_nodes + 1, np.uint32), *new_scratch()),
    )
    return Entries(*(torch.from_numpy(np.concatenate(column)) for column in zip(*parts)))


@kernel
def _select(x: Array, y: Array, values: Array, starts: Array, wanted: Wanted[Array], row: Row) -> int:
    end = signed(0)
    for run in range(len(starts) - 1):
        first, used = starts[run], starts[run + 1] - starts[run]
        for i in range(used):
            row.touched[i] = y[first + i]
            row.sums[row.touched[i]] = values[first + i]
        end = harvest(wanted, x[first], wanted.floor[x[first]], row, used, end)
    return end


def select(entries: Entries, wanted: Wanted[Tensor]) -> Entries:
    if not len(entries.x):
        return entries
    (x, y, values), filters = host(entries), host(wanted)
    starts = np.concatenate([[0], np.flatnonzero(x[1:] != x[:-1]) + 1, [len(x)]])
    return collect(
        lambda first, last, row: _select(x, y, values, starts[first : last + 1], filters, row),
        np.diff(starts),
        filters,
    )
