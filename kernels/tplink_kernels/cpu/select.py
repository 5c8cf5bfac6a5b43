"""The wanted entries of a row, chosen while the row is still in a scratch array.

Most entries fail one comparison with the weakest that is kept. Only the others meet the heap,
which lives in the output itself.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import DIGITS, Array, Csr, Entries, Wanted
from tplink_kernels.cpu.elementwise import round_score
from tplink_kernels.cpu.lists import links, locate, places
from tplink_kernels.cpu.runtime import (
    host,
    in_parallel,
    inlined,
    kernel,
    node_id,
    running_total,
    signed,
    unsigned,
)

ROUNDING = 10.0 ** (1 - DIGITS)  # no value rises by this share when it is rounded
RUN = 64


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

    `steps` is about how many additions that makes. If they are many, listing all columns is cheaper
    than keeping track.
    """
    sums, touched, everything = row.sums, row.touched, steps > stop
    for i in range(len(nodes)):
        node, value = signed(nodes[i]), values[i]
        if value == 0:
            continue
        first, last = graph.starts[node], graph.starts[node + 1]
        if stop < len(sums) and graph.neighbours[last - 1] >= stop:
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
    for column in places(0, stop):
        touched[column] = column
    return stop


@kernel
def _ties(value: float, other: float) -> bool:
    """Rounding is slow, and matters only between values that are very close."""
    close = abs(value - other) <= ROUNDING * abs(value)
    return close and (value == other or round_score(value) == round_score(other))


@kernel
def _beats(wanted: Wanted[Array], x: int, y: int, value: float) -> bool:
    if not wanted.target[y]:
        return False
    return (
        wanted.name_rank[y] < wanted.floor_name[x]
        if _ties(value, wanted.floor[x])
        else value > wanted.floor[x]
    )


@kernel
def _worse(value: float, rank: int, other_value: float, other_rank: int) -> bool:
    return rank > other_rank if _ties(value, other_value) else value < other_value


@kernel
def _sink(keys: Array, values: Array, size: int, slot: int, key: int, value: float) -> None:
    """Put an entry at `slot` of the heap, or below; the worst entry is at the root."""
    while 2 * slot + 1 < size:
        child = unsigned(2 * slot + 1)
        if 2 * slot + 2 < size:
            right = unsigned(2 * slot + 2)
            child = right if _worse(values[right], keys[right], values[child], keys[child]) else child
        if not _worse(values[child], keys[child], value, key):
            break
        keys[unsigned(slot)], values[unsigned(slot)] = keys[child], values[child]
        slot = signed(child)
    keys[unsigned(slot)], values[unsigned(slot)] = key, value


@kernel
def _heapify(keys: Array, values: Array, size: int) -> None:
    for slot in range(size // 2 - 1, -1, -1):
        _sink(keys, values, size, slot, keys[slot], values[slot])


@inlined
def _clear_if_below(sums: Array, first: int, bar: float) -> bool:
    """A whole run at once, in vector instructions."""
    found = 0
    for i in range(RUN):
        found += (sums[unsigned(first + i)] >= bar) & (sums[unsigned(first + i)] != 0)
    if not found:
        for i in range(RUN):
            sums[unsigned(first + i)] = 0
    return not found


@kernel
def harvest(wanted: Wanted[Array], x: int, floor: float, row: Row, used: int, stop: int, start: int) -> int:
    """Move the wanted entries of row x to the output at `start`, clear the row, and return the new end.

    The row uses columns below `stop`, and nothing below `floor` is wanted.
    Until the end, an entry's key is [name rank : 32 bits | y : 32 bits].
    """
    sums, keys, values, root = row.sums, row.y[start:], row.value[start:], signed(0)
    sums[x] = 0
    for place in links(wanted.known, x):
        sums[wanted.known.neighbours[place]] = 0
    size, bar = 0, floor - abs(floor) * ROUNDING
    for first in range(0, used, RUN):
        last = min(first + RUN, used)
        if used == stop and last == first + RUN and _clear_if_below(sums, first, bar):
            continue
        for i in places(first, last):
            y = node_id(i) if used == stop else row.touched[i]
            value, sums[y] = sums[y], 0
            if (value < bar) | (value == 0):
                continue
            key, full = wanted.name_rank[y] << 32 | y, size == wanted.keep > 0
            if full and not _worse(values[0], keys[0], value, key):
                continue
            other = signed(y)
            if not (_beats(wanted, x, other, value) or (wanted.mirrored and _beats(wanted, other, x, value))):
                continue
            if full:
                _sink(keys, values, size, root, key, value)
            else:
                keys[size], values[size] = key, value
                size += 1
                if size != wanted.keep:
                    continue
                _heapify(keys, values, size)
            bar = values[0] - abs(values[0]) * ROUNDING
    if wanted.keep:
        if size < wanted.keep:
            _heapify(keys, values, size)
        for last in range(size - 1, 0, -1):
            key, value = keys[last], values[last]
            keys[last], values[last] = keys[0], values[0]
            _sink(keys, values, last, root, key, value)
    for i in range(size):
        row.x[start + i], keys[i] = x, node_id(keys[i])
        values[i] = values[i] if wanted.raw else round_score(values[i])
    return start + size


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
        end = harvest(wanted, x[first], wanted.floor[x[first]], row, used, len(row.sums), end)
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


@kernel
def _select_block(
    rows: Array, columns: Array, first: Array, block: Array, wanted: Wanted[Array], row: Row
) -> int:
    end, used = signed(0), block.shape[1]
    for i in range(len(rows)):
        nodes = columns[first[i] :]
        for place in places(0, used):
            row.touched[place] = nodes[place]
            row.sums[row.touched[place]] = block[i, place]
        end = harvest(wanted, rows[i], wanted.floor[rows[i]], row, used, len(row.sums), end)
    return end


def select_block(
    rows: Tensor, columns: Tensor, first: Tensor, block: Tensor, wanted: Wanted[Tensor]
) -> Entries:
    nodes, names, starts, values, filters = map(host, (rows, columns, first, block, wanted))
    return collect(
        lambda a, b, row: _select_block(nodes[a:b], names, starts[a:b], values[a:b], filters, row),
        np.full(len(nodes), values.shape[1]),
        filters,
    )
