"""The wanted entries of rows of A·diag(weights)·A, for weights ≥ 0. A thread holds one row at a time.

The middle nodes are spread from the smallest up. Once the hubs that are left weigh less in all than the best
sums so far, they can bring no new column in (MaxScore; Turtle and Flood 1995). The few columns still in the
running then look those hubs up in their own lists, where they come first. The last hub never needs spreading:
the columns that only it reaches all tie, so the first by name are enough.
"""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import ALMOST_ZERO, PRUNING_MARGIN, Array, Csr, Entries, Rescaling, Wanted
from tplink_kernels.cpu.lists import degree, links, places
from tplink_kernels.cpu.prefetch import fetch_list, fetch_rows
from tplink_kernels.cpu.runtime import host, inlined, kernel, node_id, signed, unsigned
from tplink_kernels.cpu.select import ALL, RUN, Row, collect, column_stop, harvest, reaches, sink, spread

LEAST_SAVING = 250  # steps, beside one for each column in use; with fewer left, no short cut pays
LOOKUP_STEPS = 20  # fetching a column's list
SAMPLE = 16  # the first columns reached, so many for each that is kept, give a first bar
GAP = 4  # with a bar of fewer times a hub's weight above the rest, too many columns stay in the running
HIDDEN = -np.inf  # a sum that is never 0, so that its column is never listed


class Scratch(NamedTuple):
    weight_before: Array  # float64 [largest degree + 1], of the middles before each
    is_hub: Array  # uint8 [n], all 0 between rows
    hubs_found: Array  # uint32 [largest degree + 1]
    running: Array  # uint32 [n + 1], the columns that can still be kept
    values: Array  # float64 [n]


@kernel
def _raise_bar(wanted: Wanted[Array], row: Row, columns: Array, end: int, bar: float) -> float:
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


@kernel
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
def _lookup_steps(graph: Csr[Array], columns: Array, last_hub: int) -> float:
    ends = 0
    for y in columns:
        ends += degree(graph, y)
    return LOOKUP_STEPS * len(columns) + ends * (graph.starts[last_hub + 1] / len(graph.neighbours))


@inlined
def _look_up(
    graph: Csr[Array], hubs: Array, weights: Array, columns: Array, sums: Array, scratch: Scratch
) -> None:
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
def _keep_only(row: Row, columns: Array, used: int, stop: int, scratch: Scratch) -> int:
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
def _add_first(columns: Array, weight: float, wanted: Wanted[Array], stop: int, row: Row, used: int) -> int:
    full = used + wanted.keep
    for y in columns:
        if row.sums[y] == 0 and y < stop and wanted.target[y]:
            row.touched[used], row.sums[y] = y, weight
            used += 1
            if used == full:
                break
    return used


@inlined
def _sum_row(
    graph: Csr[Array],
    x: int,
    steps: float,
    weights: Array,
    by_name: Array,
    is_plain: bool,
    wanted: Wanted[Array],
    row: Row,
    end: int,
    scratch: Scratch,
) -> int:
    """Return the columns in use. Those that cannot be kept may be missing."""
    middles, stop = graph.neighbours[graph.starts[x] : graph.starts[x + 1]], column_stop(wanted, x)
    share, before, bar = (
        graph.starts[stop] / len(graph.neighbours),
        scratch.weight_before,
        max(wanted.floor[x], 0.0),
    )
    may_skip = is_plain and steps * share > LEAST_SAVING and (wanted.keep > 0 or bar > 0)
    if may_skip:
        for j in range(len(middles)):
            before[j + 1] = before[j] + weights[middles[j]]
        for place in links(wanted.known, x):
            row.sums[wanted.known.neighbours[place]] = HIDDEN
        row.sums[x] = HIDDEN
    listed, track, sample = signed(0), True, SAMPLE * wanted.keep
    check_below = max(before[len(middles)] / 2, bar)
    for j in range(len(middles) - 1, -1, -1):
        hub, rest, used = signed(middles[j]), before[j + 1], listed if track else ALL
        ties = j == 0 and track and wanted.keep > 0 and graph.starts[hub + 1] <= len(by_name)
        if (
            may_skip
            and steps * share > LEAST_SAVING + (listed if track else stop / 4)
            and (ties or rest < check_below)
        ):
            bar = _raise_bar(wanted, row, row.touched[: min(listed, sample)], end, bar)
            check_below = max(0.8 * rest, min(bar, rest))
            least = bar * (1 - PRUNING_MARGIN) - rest
            if least > GAP * weights[hub] or ties:
                count = _at_least(least, row.sums, row.touched, used, stop, scratch.running)
                if listed > sample or not track:
                    bar = _raise_bar(wanted, row, scratch.running[:count], end, bar)
                    least = bar * (1 - PRUNING_MARGIN) - rest
                    count = _at_least(least, row.sums, scratch.running, count, stop, scratch.running)
                columns, check_below = scratch.running[:count], 0.6 * rest
                if _lookup_steps(graph, columns, hub) < steps * share:
                    _look_up(graph, middles[: j + 1], weights, columns, row.sums, scratch)
                    if least > 0:
                        return _keep_only(row, columns, used, stop, scratch)
                    return _add_first(
                        by_name[graph.starts[hub] : graph.starts[hub + 1]], rest, wanted, stop, row, used
                    )
        # Rescaling needs the very columns in use.
        track = track and (not is_plain or listed < sample * may_skip or 4 * listed + steps * share < stop)
        listed = spread(graph, hub, weights[hub], stop, track, row, listed)
        steps -= degree(graph, hub)
    return listed if track else ALL


@inlined
def _rescale(rescaling: Rescaling[Array], x: int, row: Row, used: int) -> None:
    own = rescaling.group[x]
    for y in row.touched[:used]:
        total, other = row.sums[y], rescaling.group[y]
        total /= rescaling.divisor[own, other] - rescaling.discount * total
        row.sums[y] = (total - rescaling.shift[own, other] or ALMOST_ZERO) if len(rescaling.shift) else total


@kernel
def _two_step_rows(
    graph: Csr[Array],
    rows: Array,
    wedges: Array,
    by_name: Array,
    weights: Array,
    rescaling: Rescaling[Array],
    wanted: Wanted[Array],
    row: Row,
    scratch: Scratch,
) -> int:
    end, is_plain = signed(0), len(rescaling.group) == 0
    for i in range(len(rows)):
        fetch_rows(graph, rows, weights, i)
        x = rows[i]
        used = _sum_row(graph, x, float(wedges[x]), weights, by_name, is_plain, wanted, row, end, scratch)
        if not is_plain:
            _rescale(rescaling, x, row, used)
        end = harvest(wanted, x, wanted.floor[x], row, used, column_stop(wanted, x), end)
    return end


def two_step_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    wedges: Tensor,
    by_name: Tensor,
    weights: Tensor,
    rescaling: Rescaling[Tensor],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    lists, nodes, steps, filters = host(graph), host(rows), host(wedges), host(wanted)
    fixed, most = (steps, host(by_name), host(weights), host(rescaling), filters), lists.starts[1] + 1
    n = len(steps)
    return collect(
        lambda first, last, *scratch: _two_step_rows(lists, nodes[first:last], *fixed, *scratch),
        steps[nodes],
        filters,
        lambda: [
            Scratch(
                np.zeros(most),
                np.zeros(n, np.uint8),
                np.empty(most, np.uint32),
                np.empty(n + 1, np.uint32),
                np.empty(n),
            )
        ],
    )
