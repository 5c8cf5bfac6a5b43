"""The parts of finishing a row of two-step sums without spreading its hubs.

`two_step_rows` explains the method and decides when to use it. `remaining_weight` is the total weight of the
hubs that have not been spread. A contender is a column that this weight could lift to the threshold.
"""

from typing import NamedTuple

import numpy as np

from tplink_kernels.arrays import PRUNING_MARGIN, Array, Csr, Wanted
from tplink_kernels.cpu.heap import sink
from tplink_kernels.cpu.lists import degree, links, positions
from tplink_kernels.cpu.prefetch import fetch_list
from tplink_kernels.cpu.row import ALL_COLUMNS, RUN_LENGTH, Row, run_reaches
from tplink_kernels.cpu.runtime import helper, inlined, kept, node_id, signed, unsigned

LOOKUP_STEPS = 20  # Fetching a column's list takes as long as this many steps.
SAMPLE_FACTOR = 16  # The first threshold comes from a sample of this many columns for each that is kept.


class Scratch(NamedTuple):
    """One thread's arrays for skipping hubs."""

    weight_before: Array  # float64 [largest degree + 1], the total weight of the middle nodes before each
    is_hub: Array  # uint8 [n], all 0 between rows
    hubs_found: Array  # uint32 [largest degree + 1], the hubs next to one column
    contenders: Array  # uint32 [n + 1], the columns that can still be kept
    values: Array  # float64 [n], the contenders' sums while the row is cleared


@kept
def skipping_scratch(num_nodes: int, max_degree: int) -> Scratch:
    """Return one thread's arrays for a graph of this size."""
    return Scratch(
        weight_before=np.zeros(max_degree + 1),
        is_hub=np.zeros(num_nodes, np.uint8),
        hubs_found=np.empty(max_degree + 1, np.uint32),
        contenders=np.empty(num_nodes + 1, np.uint32),
        values=np.empty(num_nodes),
    )


@helper
def raise_threshold(
    wanted: Wanted[Array], row: Row, columns: Array, output_end: int, threshold: float
) -> float:
    """Return the threshold, raised to the `wanted.keep`-th largest sum among the targets in `columns`.

    The heap borrows the free part of the output, from `output_end` on.
    """
    if not 0 < wanted.keep <= len(columns):
        return threshold
    keys, values = row.y[output_end:], row.value[output_end:]
    root = signed(0)
    no_key = signed(0)  # Only the values matter here.
    for i in range(wanted.keep):
        keys[i], values[i] = 0, threshold
    for y in columns:
        if row.sums[y] > values[0] and wanted.target[y]:
            sink(keys, values, wanted.keep, wanted.keep, root, no_key, row.sums[y])
    return values[0]


@helper
def _columns_at_least(least: float, sums: Array, columns: Array, used: int, stop: int, found: Array) -> int:
    """List in `found` the columns in use whose sum is at least `least`, and return their number."""
    count = 0
    for first in range(0, stop if used == ALL_COLUMNS else used, RUN_LENGTH):
        end = min(first + RUN_LENGTH, stop if used == ALL_COLUMNS else used)
        if used != ALL_COLUMNS or end < first + RUN_LENGTH or run_reaches(sums, first, least):
            for i in positions(first, end):
                y = node_id(i) if used == ALL_COLUMNS else columns[i]
                found[unsigned(count)] = y
                count += sums[y] >= least  # Counting keeps or drops y without a branch.
    return count


@inlined
def lookup_steps(graph: Csr[Array], columns: Array, last_hub: int) -> float:
    """Estimate the steps of `look_up`, which reads each column's list as far as `last_hub`."""
    total_degree = 0
    for y in columns:
        total_degree += degree(graph, y)
    return LOOKUP_STEPS * len(columns) + total_degree * (graph.starts[last_hub + 1] / len(graph.neighbours))


@inlined
def look_up(
    graph: Csr[Array], hubs: Array, weights: Array, columns: Array, sums: Array, scratch: Scratch
) -> None:
    """Add to each column the weights of the hubs next to it, by falling id, as spreading would."""
    is_hub = scratch.is_hub
    found = scratch.hubs_found
    last_hub = hubs[-1]
    for y in columns:
        fetch_list(graph, y)
    for hub in hubs:
        is_hub[hub] = 1
    for y in columns:
        size = 0
        for position in links(graph, y):
            z = graph.neighbours[position]
            found[unsigned(size)] = z
            if z > last_hub:
                break
            size += is_hub[z]  # Only a hub stays listed; this needs no branch.
        for i in range(size - 1, -1, -1):
            sums[y] += weights[found[unsigned(i)]]
    for hub in hubs:
        is_hub[hub] = 0


@inlined
def keep_only(row: Row, columns: Array, used: int, stop: int, scratch: Scratch) -> int:
    """Clear the row except for `columns`, list those as the columns in use, and return their number."""
    for i in positions(0, len(columns)):
        scratch.values[i] = row.sums[columns[i]]
    if used == ALL_COLUMNS:
        for y in positions(0, stop):
            row.sums[y] = 0
    for i in positions(0, max(used, 0)):
        row.sums[row.touched[i]] = 0
    for i in positions(0, len(columns)):
        row.touched[i] = columns[i]
        row.sums[columns[i]] = scratch.values[i]
    return len(columns)


@inlined
def add_first_by_name(
    graph: Csr[Array],
    by_name: Array,
    hub: int,
    weight: float,
    wanted: Wanted[Array],
    stop: int,
    row: Row,
    used: int,
) -> int:
    """Add the first `wanted.keep` columns, by name, that only the hub reaches. Return the new `used`."""
    most_used = used + wanted.keep
    for y in by_name[graph.starts[hub] : graph.starts[hub + 1]]:
        if row.sums[y] == 0 and y < stop and wanted.target[y]:
            row.touched[used] = y
            row.sums[y] = weight
            used += 1
            if used == most_used:
                break
    return used


@inlined
def find_contenders(
    wanted: Wanted[Array],
    row: Row,
    used: int,
    stop: int,
    output_end: int,
    threshold: float,
    remaining_weight: float,
    found: Array,
) -> tuple[int, float]:
    """List the contenders in `found`. Return their number, and the threshold that their sums give."""
    count = _columns_at_least(
        least_sum(threshold, remaining_weight), row.sums, row.touched, used, stop, found
    )
    # If the threshold came from only a sample, the contenders may raise it and so rule more out.
    if used == ALL_COLUMNS or used > SAMPLE_FACTOR * wanted.keep:
        threshold = raise_threshold(wanted, row, found[:count], output_end, threshold)
        count = _columns_at_least(least_sum(threshold, remaining_weight), row.sums, found, count, stop, found)
    return count, threshold


@inlined
def least_sum(threshold: float, remaining_weight: float) -> float:
    """Return the smallest sum that the remaining weight could still lift to the threshold."""
    return threshold * (1 - PRUNING_MARGIN) - remaining_weight
