"""The wanted entries of rows of scale·F·A, of scale·A·F, or of their sum.

A is the adjacency matrix, and F holds the absolute values |f(x, z)| of the path weights. The lists must be
ascending, with ids in order of falling degree.

The obvious method follows every three-step walk from x. But by Cauchy-Schwarz, an entry of F·A is at most
√(degree(y) · Σ f(x, z)²). A threshold therefore rules out all columns below some degree, and often the whole
row, before the costly third step. That step either *pushes* each f(x, z) along the links of z, or *pulls* the
values into each column that is left, whichever is less work. If loose bounds will do, the costliest rows
are left to a `sweep`.
"""

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import PRUNING_MARGIN, STORED, Array, Csr, Entries, PathWeights, Wanted
from tplink_kernels.cpu.arrivals import (
    Arrivals,
    arrival,
    arrivals_scratch,
    begin,
    expand,
    finish,
    gather,
    host_path_weights,
)
from tplink_kernels.cpu.lists import degree, largest_degree, links
from tplink_kernels.cpu.row import ALL_COLUMNS, Row, column_stop, harvest, spread, wanted_columns
from tplink_kernels.cpu.runtime import helper, host, kernel, signed
from tplink_kernels.cpu.sweep import (
    Block,
    SweptColumns,
    add_row,
    collect_swept,
    is_full,
    new_block,
    push_steps,
    sweep,
    sweeping_pays,
    swept_columns,
)

LEVEL = 3.0  # the first level over the root mean square of the values, and the second over the first


@helper
def _list_arrivals(
    graph: Csr[Array],
    path_weights: PathWeights[Array],
    x: int,
    scale: float,
    state: Arrivals,
    reached: Array,
    values: Array,
) -> int:
    """List the nodes z that x reaches in `reached` and scale·|f(x, z)| in `values`. Return their number."""
    begin(graph, path_weights, x, state)
    count = expand(graph, path_weights, x, state, reached)
    count = finish(graph, path_weights, x, state, reached, count)
    for i in range(count):
        values[i] = scale * abs(arrival(path_weights, path_weights.kind, reached[i], state))
    return count


@helper
def _columns_in_reach(graph: Csr[Array], values: Array, threshold: float, stop: int) -> int:
    """Return the end of the columns below `stop` whose degree is high enough to reach the threshold."""
    squares = 0.0
    for value in values:
        squares += value * value
    least_degree = threshold * threshold / squares
    # A column's sum is also at most its degree times any level, plus all that the values exceed the level by.
    level = LEVEL * np.sqrt(squares / len(values))
    excess = higher_excess = 0.0
    for value in values:
        excess += max(value - level, 0.0)
        higher_excess += max(value - LEVEL * level, 0.0)
    least_degree = max(
        least_degree, (threshold - excess) / level, (threshold - higher_excess) / (LEVEL * level)
    )
    least_degree *= 1 - PRUNING_MARGIN
    # Degrees fall as ids rise, so a binary search finds the first column whose degree is too low.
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
    path_weights: PathWeights[Array],
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Array],
    columns: SweptColumns,
    row: Row,
    state: Arrivals,
    reached: Array,
    values: Array,
    block: Block,
) -> int:
    """Sum and harvest each of the rows, and return the number of entries written."""
    has_first_half, has_second_half = halves
    output_end = signed(0)
    for x in rows:
        threshold = columns.lowest_threshold if wanted.mirrored else wanted.threshold[x]
        stop = column_stop(wanted, x)
        used = signed(0)
        if has_first_half:
            count = _list_arrivals(graph, path_weights, x, scale, state, reached, values)
            if threshold > 0 and not has_second_half:
                stop = _columns_in_reach(graph, values[:count], threshold, stop)
            if stop == 0:
                continue
            pushes = 0
            for i in range(count):
                pushes += degree(graph, reached[i])
            # Only the links that end below `stop` are pushed along, so estimate their number.
            pushes = int(pushes * (graph.starts[stop] / len(graph.neighbours)))
            # Stored values are always pushed, because a pull would add them with their signs.
            steps = push_steps(count, pushes)
            is_pulled = columns.pulls_below[stop] < steps and path_weights.kind != STORED
            steps = columns.pulls_below[stop] if is_pulled else steps
            if not has_second_half and sweeping_pays(block, columns, values[:count], stop, steps):
                if is_full(block, count):
                    output_end = sweep(graph, None, block, columns, wanted, row, output_end)
                add_row(block, columns, wanted, x, stop, reached, values[:count])
                continue
            if is_pulled:
                for y in columns.ids:
                    if y >= stop:
                        break
                    row.touched[used] = y
                    row.sums[y] = scale * gather(graph, path_weights, y, state)
                    used += row.sums[y] != 0  # Only a nonzero column stays listed; this needs no branch.
            else:
                track = pushes <= stop
                for i in range(count):
                    used = spread(graph, signed(reached[i]), values[i], stop, track, row, used)
                used = used if track else ALL_COLUMNS
        if has_second_half:
            # Row x of A·F is the sum of the rows of F of the neighbours of x.
            for link in links(graph, x):
                z = signed(graph.neighbours[link])
                for i in range(_list_arrivals(graph, path_weights, z, scale, state, reached, values)):
                    if reached[i] < stop and values[i] > 0:
                        if used != ALL_COLUMNS:
                            row.touched[used] = reached[i]
                            used += row.sums[reached[i]] == 0
                        row.sums[reached[i]] += values[i]
        output_end = harvest(wanted, x, threshold, row, used, stop, output_end)
    return sweep(graph, None, block, columns, wanted, row, output_end)


def three_step_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    wedges: Tensor,
    walks: Tensor,
    path_weights: PathWeights[Tensor],
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    """Return the entries of `rows` that pass `wanted`, row after row. Every row must have links.

    `halves` says whether to include F·A and whether to include A·F. `walks` [n] is the work of each node's
    row, and at least its number of entries. `wedges` is needed only by the tensor back end.
    """
    lists = host(graph)
    nodes = host(rows)
    tables = host_path_weights(path_weights)
    filters = host(wanted)
    num_nodes = len(walks)
    max_degree = largest_degree(lists)
    degrees = np.diff(lists.starts).astype(float) if wanted.loose else np.empty(0)
    columns = swept_columns(*wanted_columns(lists, nodes, filters), degrees, max_degree, filters)
    common_arguments = tables, scale, halves, filters, columns

    return collect_swept(
        lambda first, end, *scratch: _three_step_rows(lists, nodes[first:end], *common_arguments, *scratch),
        nodes,
        host(walks)[nodes],
        filters,
        lambda: (*arrivals_scratch(num_nodes, max_degree)[:3], new_block(filters, workspace)),
    )
