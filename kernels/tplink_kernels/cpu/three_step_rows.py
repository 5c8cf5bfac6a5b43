"""The wanted entries of rows of scale·F·A, or with `both_halves` of scale·(F·A + A·F), F being a Relay.

By Cauchy-Schwarz an entry of F·A is at most √(k_y Σ f(x, z)²), so a floor rules out all columns below some
degree, and often the whole row, before the costly third step. That step pushes each f(x, z) along the
links of z, or pulls it into each column that is left, whichever is shorter.
"""

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import PRUNING_MARGIN, Array, Csr, Entries, Relay, Wanted
from tplink_kernels.cpu.lists import degree, links
from tplink_kernels.cpu.relay import Arrivals, arrival, begin, expand, finish, gather, host_relay
from tplink_kernels.cpu.runtime import host, kernel, running_total, signed
from tplink_kernels.cpu.select import Row, collect, column_stop, harvest, spread

PUSH_STEPS = 12  # starting on a list, in steps of a pull


@kernel
def _arrivals(
    graph: Csr[Array],
    relay: Relay[Array],
    x: int,
    scale: float,
    state: Arrivals,
    reached: Array,
    values: Array,
) -> int:
    begin(graph, relay, x, state)
    count = finish(graph, relay, x, state, reached, expand(graph, relay, x, state, reached))
    for i in range(count):
        values[i] = scale * arrival(relay, reached[i], state)
    return count


@kernel
def _first_below(graph: Csr[Array], least_degree: float, stop: int) -> int:
    low = 0
    while low < stop:
        middle = (low + stop) >> 1
        if degree(graph, middle) >= least_degree:
            low = middle + 1
        else:
            stop = middle
    return low


@kernel
def _three_step_rows(
    graph: Csr[Array],
    rows: Array,
    relay: Relay[Array],
    scale: float,
    both_halves: bool,
    wanted: Wanted[Array],
    lowest_floor: float,
    columns: Array,
    pulls_below: Array,
    row: Row,
    state: Arrivals,
    reached: Array,
    values: Array,
) -> int:
    end = signed(0)
    for x in rows:
        count = _arrivals(graph, relay, x, scale, state, reached, values)
        squares, pushes = 0.0, 0
        for i in range(count):
            squares += values[i] * values[i]
        floor = lowest_floor if wanted.mirrored else wanted.floor[x]
        stop = last_column = column_stop(wanted, x)
        if floor > 0 and not both_halves:
            stop = _first_below(graph, floor * floor / squares * (1 - PRUNING_MARGIN), stop)
        if stop == 0:
            continue
        for i in range(count):
            pushes += degree(graph, reached[i])
        pushes = int(pushes * (graph.starts[stop] / len(graph.neighbours)))
        used = signed(0)
        if pulls_below[stop] < pushes + PUSH_STEPS * count and not both_halves:
            for y in columns:
                if y >= stop:
                    break
                row.touched[used], row.sums[y] = y, scale * gather(graph, relay, y, state)
                used += 1
        else:
            used = spread(graph, reached[:count], values, stop, pushes, row, used)
        if both_halves:
            for link in links(graph, x):
                z = signed(graph.neighbours[link])
                for i in range(_arrivals(graph, relay, z, scale, state, reached, values)):
                    if reached[i] < last_column and values[i] > 0:
                        row.touched[used] = reached[i]
                        used += row.sums[reached[i]] == 0
                        row.sums[reached[i]] += values[i]
        end = harvest(wanted, x, floor, row, used, end)
    return end


def three_step_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    walks: Tensor,
    relay: Relay[Tensor],
    scale: float,
    both_halves: bool,
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    lists, nodes, tables, filters = host(graph), host(rows), host_relay(relay), host(wanted)
    num_nodes, has_list = len(walks), filters.floor < np.inf
    is_column = filters.target & has_list[nodes].any() | has_list & filters.mirrored
    columns = np.flatnonzero(is_column).astype(np.uint32)
    pulls_below = running_total((np.diff(lists.starts) + 1) * is_column)
    fixed = tables, scale, both_halves, filters, filters.floor.min(), columns, pulls_below

    return collect(
        lambda first, last, *scratch: _three_step_rows(lists, nodes[first:last], *fixed, *scratch),
        host(walks)[nodes],
        filters,
        lambda: (Arrivals.new(lists, tables), np.empty(num_nodes + 1, np.uint32), np.empty(num_nodes)),
    )
