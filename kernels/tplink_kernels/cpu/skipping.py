"""The steps of finishing a row of two-step sums without spreading its hubs."""

from typing import NamedTuple

import numpy as np

from tplink_kernels.arrays import PRUNING_MARGIN, Array, Csr, Wanted
from tplink_kernels.cpu.heap import sink
from tplink_kernels.cpu.lists import degree, links, places
from tplink_kernels.cpu.prefetch import fetch_list
from tplink_kernels.cpu.row import ALL, RUN, Row, reaches
from tplink_kernels.cpu.runtime import helper, inlined, node_id, signed, unsigned

LOOKUP_STEPS = 20  # fetching a column's list
SAMPLE = 16  # the first columns reached, so many for each that is kept, give a first bar


class Scratch(NamedTuple):
    weight_before: Array  # float64 [largest degree + 1], of the middles before each
    is_hub: Array  # uint8 [n], all 0 between rows
    hubs_found: Array  # uint32 [largest degree + 1]
    running: Array  # uint32 [n + 1], the columns that can still be kept
    values: Array  # float64 [n]

    @staticmethod
    def new(num_nodes: int, max_degree: int) -> "Scratch":
        found, running = (np.empty(size + 1, np.uint32) for size in (max_degree, num_nodes))
        return Scratch(
            np.zeros(max_degree + 1), np.zeros(num_nodes, np.uint8), found, running, np.empty(num_nodes)
        )


@helper
def raise_bar(wanted: Wanted[Array], row: Row, columns: Array, end: int, bar: float) -> float:
    """To the last that would be kept of these columns. The heap borrows the output's room."""
    if not 0 < wanted.keep <= len(columns):
        return bar
    keys, values, root = row.y[end:], row.value[end:], signed(0)
    for i in range(wanted.keep):
        keys[i], values[i] = 0, bar
    for y in columns:
        if row.sums[y] > values[0] and wanted.target[y]:
            sink(keys, values, wanted.keep, wanted.keep, root, root, row.sums[y])
    return values[0]


@helper
def _at_least(least: float, sums: Array, columns: Array, used: int, stop: int, found: Array) -> int:
    count = 0
    for first in range(0, stop if used == ALL else used, RUN):
        last = min(first + RUN, stop if used == ALL else used)
        if used != ALL or last < first + RUN or reaches(sums, first, least):
            for i in places(first, last):
                y = found[unsigned(count)] = node_id(i) if used == ALL else columns[i]
                count += sums[y] >= least
    return count


@inlined
def lookup_steps(graph: Csr[Array], columns: Array, last_hub: int) -> float:
    ends = 0
    for y in columns:
        ends += degree(graph, y)
    return LOOKUP_STEPS * len(columns) + ends * (graph.starts[last_hub + 1] / len(graph.neighbours))


@inlined
def look_up(
    graph: Csr[Array], hubs: Array, weights: Array, columns: Array, sums: Array, scratch: Scratch
) -> None:
    """Add to each column the weights of the hubs next to it, in falling id."""
    is_hub, found, last_hub = scratch.is_hub, scratch.hubs_found, hubs[-1]
    for y in columns:
        fetch_list(graph, y)
    for hub in hubs:
        is_hub[hub] = 1
    for y in columns:
        size = 0
        for place in links(graph, y):
            z = found[unsigned(size)] = graph.neighbours[place]
            if z > last_hub:
                break
            size += is_hub[z]
        for i in range(size - 1, -1, -1):
            sums[y] += weights[found[unsigned(i)]]
    for hub in hubs:
        is_hub[hub] = 0


@inlined
def keep_only(row: Row, columns: Array, used: int, stop: int, scratch: Scratch) -> int:
    """Clear the row but for the columns, and list those."""
    for i in places(0, len(columns)):
        scratch.values[i] = row.sums[columns[i]]
    if used == ALL:
        for y in places(0, stop):
            row.sums[y] = 0
    for i in places(0, max(used, 0)):
        row.sums[row.touched[i]] = 0
    for i in places(0, len(columns)):
        row.touched[i], row.sums[columns[i]] = columns[i], scratch.values[i]
    return len(columns)


@inlined
def add_first(
    graph: Csr[Array],
    by_name: Array,
    hub: int,
    weight: float,
    wanted: Wanted[Array],
    stop: int,
    row: Row,
    used: int,
) -> int:
    """List the first by name of the columns that only the hub reaches."""
    full = used + wanted.keep
    for y in by_name[graph.starts[hub] : graph.starts[hub + 1]]:
        if row.sums[y] == 0 and y < stop and wanted.target[y]:
            row.touched[used], row.sums[y] = y, weight
            used += 1
            if used == full:
                break
    return used


@inlined
def contenders(
    wanted: Wanted[Array], row: Row, used: int, stop: int, end: int, bar: float, rest: float, found: Array
) -> tuple[int, float]:
    """List the columns that `rest` more could lift to the bar. Return their number, and the bar they set."""
    count = _at_least(least_sum(bar, rest), row.sums, row.touched, used, stop, found)
    if used == ALL or used > SAMPLE * wanted.keep:
        bar = raise_bar(wanted, row, found[:count], end, bar)
        count = _at_least(least_sum(bar, rest), row.sums, found, count, stop, found)
    return count, bar


@inlined
def least_sum(bar: float, rest: float) -> float:
    return bar * (1 - PRUNING_MARGIN) - rest
