"""Sums over the two-step paths of sparse matrices with values ≥ 0: for given pairs, or the best of rows.

For pairs, the obvious method merges two sorted lists each. Here the longer list is written into a scratch row
once for all its pairs, and each pair reads only its shorter list. A row is summed in the obvious way, by
spreading the list of each middle node.
"""

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import Array, Csr, Entries, Rescaling, SparseMatrix, Wanted
from tplink_kernels.cpu.grouping import Groups, group
from tplink_kernels.cpu.lists import locate, positions
from tplink_kernels.cpu.parallel import in_equal_parts, in_parallel, running_total
from tplink_kernels.cpu.prefetch import fetch_matrix_rows
from tplink_kernels.cpu.row import ALL_COLUMNS, Row, collect, column_stop, harvest, rescale
from tplink_kernels.cpu.runtime import host, kept, kernel, signed
from tplink_kernels.cpu.weighted_lists import dot, entries, row_length, spread_weighted

PAIR_STEPS = 40  # Grouping a pair and fetching its list take as long as this many steps.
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


@kernel
def _weighted_two_step_rows(
    graph: Csr[Array],
    first: SparseMatrix[Array],
    second: SparseMatrix[Array],
    rows: Array,
    wedges: Array,
    weights: Array,
    rescaling: Rescaling[Array],
    wanted: Wanted[Array],
    row: Row,
) -> int:
    """Sum, rescale and harvest each of the rows, and return the number of entries written."""
    output_end = signed(0)
    is_rescaled = len(rescaling.group) > 0
    for x in rows:
        stop = column_stop(wanted, x)
        track = is_rescaled or 4 * wedges[x] < len(wedges)  # Otherwise harvesting all columns is cheaper.
        used = signed(0)
        # Small nodes come last, and their neighbours are the likely winners, so they are spread first.
        for position in range(first.spans[x, 1] - 1, first.spans[x, 0] - 1, -1):
            middle = signed(first.columns[position])
            end = second.spans[middle, 1] if stop == len(wedges) else locate(graph, middle, stop)
            span = positions(second.spans[middle, 0], end)
            factor = first.values[position] * weights[middle]
            used = spread_weighted(second.columns, second.values, span, factor, track, row, used)
        if is_rescaled:
            rescale(rescaling, x, row, used)
        used = used if track else ALL_COLUMNS
        output_end = harvest(wanted, x, wanted.threshold[x], row, used, stop, output_end)
    return output_end


def weighted_two_step_rows(
    graph: Csr[Tensor],
    first: SparseMatrix[Tensor],
    second: SparseMatrix[Tensor],
    rows: Tensor,
    wedges: Tensor,
    weights: Tensor,
    rescaling: Rescaling[Tensor],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    """Return the rescaled entries of rows of first·diag(weights)·second that pass `wanted`.

    `wedges` [n] is the number of steps of each row. Where a row stops short of the last column, which happens
    only in a unipartite graph, `second` must have the lists of `graph`.
    """
    matrices = host(graph), host(first), host(second)
    nodes = host(rows)
    steps = host(wedges)
    filters = host(wanted)
    common_arguments = steps, host(weights), host(rescaling), filters
    return collect(
        lambda start, end, row: _weighted_two_step_rows(*matrices, nodes[start:end], *common_arguments, row),
        steps[nodes],
        filters,
    )
