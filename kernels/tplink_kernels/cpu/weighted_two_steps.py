"""Sums over the two-step paths of sparse matrices with values ≥ 0: for given pairs, or the best of rows.

For pairs, the obvious method merges two sorted lists each. Here the longer list is written into a scratch row
once for all its pairs, and each pair reads only its shorter list.

A row is summed by spreading the list of each middle node. Given a threshold, it first leaves out the largest
hubs, as long as they could add only a fraction of it. As in `two_step_rows`, the few columns that come close
enough then look those hubs up in their own lists.
"""

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import (
    PRUNING_MARGIN,
    Array,
    Entries,
    Rescaling,
    SparseMatrix,
    TwoSteps,
    Wanted,
)
from tplink_kernels.cpu.grouping import Groups, group
from tplink_kernels.cpu.lists import locate, positions
from tplink_kernels.cpu.parallel import in_equal_parts, in_parallel, running_total
from tplink_kernels.cpu.prefetch import fetch_matrix_rows
from tplink_kernels.cpu.row import ALL_COLUMNS, Row, collect, column_stop, harvest, rescale
from tplink_kernels.cpu.runtime import host, inlined, kept, kernel, signed
from tplink_kernels.cpu.weighted_lists import dot, entries, row_length, spread_weighted

PAIR_STEPS = 40  # Grouping a pair and fetching its list take as long as this many steps.
SKIPPED_FRACTION = 0.75  # Of the threshold, the most that the hubs left out could add to a column.
ORDERING_STEPS = 4  # Choosing a pair's longer list takes as long as this many steps.


@kernel
def _longer_first(matrix: SparseMatrix[Array], x: Array, y: Array, longer: Array, shorter: Array) -> None:
    """Order the two ends of each pair by the lengths of their rows, and then by their ids."""
    for pair in positions(0, len(x)):
        low, high = min(x[pair], y[pair]), max(x[pair], y[pair])
        longer[pair] = low if row_length(matrix, low) >= row_length(matrix, high) else high
        shorter[pair] = low + high - longer[pair]


@kernel
def _count_steps(matrix: SparseMatrix[Array], groups: Groups, steps: Array) -> None:
    """Write to `steps` the work of each group: writing its row, reading its members' rows, and clearing."""
    for group_index in range(len(groups.heads)):
        total = 2 * row_length(matrix, groups.heads[group_index])
        for member in positions(groups.starts[group_index], groups.starts[group_index + 1]):
            total += PAIR_STEPS + row_length(matrix, groups.members[member, 0])
        steps[group_index] = total


@kernel
def _dots_of_groups(
    matrix: SparseMatrix[Array],
    weights: Array,
    groups: Groups,
    first: int,
    end: int,
    out: Array,
    dense: Array,
) -> None:
    """Write the products of the groups from `first` to `end` to `out`. `dense` [n] is left all 0."""
    others = groups.members[:, 0]
    _, columns, values = matrix
    for group_index in range(first, end):
        head = groups.heads[group_index]
        for position in entries(matrix, head):
            dense[columns[position]] = values[position] * weights[columns[position]]
        for member in range(groups.starts[group_index], groups.starts[group_index + 1]):
            fetch_matrix_rows(matrix, others, member)
            out[groups.members[member, 1]] = dot(columns, values, entries(matrix, others[member]), dense)
        for position in entries(matrix, head):
            dense[columns[position]] = 0


@kept
def _dense_row(num_nodes: int) -> Array:
    """Return a 0 for each node."""
    return np.zeros(num_nodes)


def weighted_intersect(
    matrix: SparseMatrix[Tensor], x: Tensor, y: Tensor, weights: Tensor, workspace: int
) -> Tensor:
    """Return Σ matrix[x, z] · weights[z] · matrix[y, z] for each pair, as float64 [P]."""
    rows = host(matrix)
    middle_weights = host(weights)
    xs, ys = host(x), host(y)
    longer, shorter = np.empty_like(xs), np.empty_like(ys)
    in_equal_parts(
        lambda part: _longer_first(rows, xs[part], ys[part], longer[part], shorter[part]),
        len(xs),
        ORDERING_STEPS,
    )
    groups = group(longer, shorter, len(weights))
    steps = np.empty_like(groups.heads)
    _count_steps(rows, groups, steps)
    out = np.empty(len(x))
    in_parallel(
        lambda first, end, dense: _dots_of_groups(rows, middle_weights, groups, first, end, out, dense),
        running_total(steps),
        lambda: _dense_row(len(weights)),
    )
    return torch.from_numpy(out)


@inlined
def _spread_middles(
    steps: TwoSteps[Array], first: int, end: int, stop: int, track: bool, row: Row, used: int
) -> int:
    """Spread the middle nodes at these positions of `steps.first`, and return the new `used`."""
    second = steps.second
    # Small nodes come last, and their neighbours are the likely winners, so they are spread first.
    for position in range(end - 1, first - 1, -1):
        middle = signed(steps.first.columns[position])
        last = second.spans[middle, 1] if stop == len(row.sums) else locate(steps.graph, middle, stop)
        factor = steps.first.values[position] * steps.weights[middle]
        span = positions(second.spans[middle, 0], last)
        used = spread_weighted(second.columns, second.values, span, factor, track, row, used)
    return used


@inlined
def _hubs_to_skip(steps: TwoSteps[Array], x: int, most_weight: float) -> tuple[int, float, int]:
    """Return where the hubs to leave out end in the row of x, the most that they can add, and their steps."""
    end, weight, num_steps = steps.first.spans[x, 0], 0.0, 0
    for position in entries(steps.first, x):
        hub = steps.first.columns[position]
        more = steps.first.values[position] * steps.weights[hub] * steps.heaviest[hub]
        if not weight + more < most_weight:
            break
        end, weight, num_steps = end + 1, weight + more, num_steps + row_length(steps.second, hub)
    return end, weight, num_steps


@inlined
def _look_up(steps: TwoSteps[Array], hubs: range, least: float, row: Row, used: int, dense: Array) -> None:
    """Add the hubs at these positions of `steps.first` to the columns whose sums are at least `least`."""
    _, columns, values = steps.first
    for position in hubs:
        dense[columns[position]] = values[position] * steps.weights[columns[position]]
    for y in row.touched[:used]:
        if row.sums[y] >= least:
            row.sums[y] += dot(columns, values, entries(steps.first, y), dense)
    for position in hubs:
        dense[columns[position]] = 0


@kernel
def _weighted_two_step_rows(
    steps: TwoSteps[Array],
    rows: Array,
    rescaling: Rescaling[Array],
    wanted: Wanted[Array],
    row: Row,
    dense: Array,
) -> int:
    """Sum, rescale and harvest each of the rows, and return the number of entries written."""
    output_end = signed(0)
    is_rescaled = len(rescaling.group) > 0
    for x in rows:
        stop = column_stop(wanted, x)
        threshold = wanted.threshold[x]
        first, end = steps.first.spans[x, 0], steps.first.spans[x, 1]
        hubs_end, skipped, skipped_steps = _hubs_to_skip(
            steps, x, 0.0 if is_rescaled else SKIPPED_FRACTION * threshold
        )
        # With many steps, harvesting all columns is cheaper than listing those in use.
        track = is_rescaled or hubs_end > first or 4 * steps.wedges[x] < len(row.sums)
        used = _spread_middles(steps, hubs_end, end, stop, track, row, signed(0))
        if hubs_end > first:
            least = threshold * (1 - PRUNING_MARGIN) - skipped
            lookup_steps = 0
            for y in row.touched[:used]:
                lookup_steps += (row.sums[y] >= least) * row_length(steps.first, y)
            if lookup_steps < skipped_steps:
                _look_up(steps, positions(first, hubs_end), least, row, used, dense)
            else:
                used = _spread_middles(steps, first, hubs_end, stop, track, row, used)
        if is_rescaled:
            rescale(rescaling, x, row, used)
        output_end = harvest(wanted, x, threshold, row, used if track else ALL_COLUMNS, stop, output_end)
    return output_end


def weighted_two_step_rows(
    two_steps: TwoSteps[Tensor],
    rows: Tensor,
    rescaling: Rescaling[Tensor],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    """Return the rescaled entries of rows of the product that pass `wanted`, row after row."""
    steps = host(two_steps)
    nodes = host(rows)
    filters = host(wanted)
    common_arguments = host(rescaling), filters
    return collect(
        lambda start, end, *scratch: _weighted_two_step_rows(
            steps, nodes[start:end], *common_arguments, *scratch
        ),
        steps.wedges[nodes],
        filters,
        lambda: [_dense_row(len(steps.wedges))],
    )
