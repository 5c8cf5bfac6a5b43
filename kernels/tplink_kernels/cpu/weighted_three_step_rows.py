"""The wanted entries of rows of three-step sums Σ f(x, z) · W[z, y] of WalkWeights.

The method is that of `three_step_rows`, but it needs a tighter bound, because uneven weights loosen that of
Cauchy-Schwarz. With any level τ, and with s and q the sums of a column's weights and of their squares, an
entry is at most τ·s + √(q · Σ (f - τ)²), over the f above τ.
"""

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import (
    LEAST_SQUARES,
    PRUNING_MARGIN,
    Array,
    Csr,
    Entries,
    SparseMatrix,
    WalkWeights,
    Wanted,
)
from tplink_kernels.cpu.lists import degree, largest_degree, links, locate, positions
from tplink_kernels.cpu.powers import PowerTables, power_tables
from tplink_kernels.cpu.row import ALL_COLUMNS, Row, column_stop, harvest, wanted_columns
from tplink_kernels.cpu.runtime import helper, host, kernel, signed, unsigned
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
from tplink_kernels.cpu.weighted_arrivals import (
    WeightedArrivals,
    arrival,
    expand,
    forget,
    weighted_arrivals_scratch,
)
from tplink_kernels.cpu.weighted_lists import dot, spread_weighted

LEVEL = 1.5  # τ over the root mean square of f. It left the fewest columns on BioGRID.


@helper
def _list_arrivals(
    walk: WalkWeights[Array],
    powers: PowerTables,
    direct: SparseMatrix[Array],
    x: int,
    scale: float,
    state: WeightedArrivals,
) -> int:
    """List the z that x reaches in `state.nodes`, and scale·|f(x, z)| in `state.values`. Return how many."""
    count = expand(walk, direct, x, state, True)
    for i in positions(0, count):
        state.values[i] = scale * abs(arrival(walk, powers, x, state.nodes[i], state))
    forget(direct, x, state)
    return count


@helper
def _squares_above(values: Array, level: float) -> float:
    """Return the sum of the squares of what the values have above a level."""
    squares = LEAST_SQUARES
    for value in values:
        squares += max(value - level, 0.0) ** 2
    return squares


@helper
def _columns_in_reach(
    graph: Csr[Array],
    walk: WalkWeights[Array],
    x: int,
    values: Array,
    threshold: float,
    columns: Array,
    stop: int,
    found: Array,
) -> tuple[int, int, int]:
    """List in `found` the columns below `stop` that can reach a threshold above 0.

    `columns` must run from the largest sum of squares down. Return how many were found, the steps of pulling
    into them, and the id after the last.
    """
    threshold *= 1 - PRUNING_MARGIN
    squares = _squares_above(values, 0.0)
    least_squares = threshold * threshold / squares
    count = steps = end = signed(0)
    if not len(columns) or walk.squares[columns[0]] < least_squares:
        return count, steps, end
    level = LEVEL * np.sqrt(squares / len(values))
    squares_above = _squares_above(values, level)
    for y in columns:
        if walk.squares[y] < least_squares:
            break
        missing = max(threshold - level * walk.strength[y], 0.0)
        is_in_reach = (y < stop) & (walk.squares[y] * squares_above >= missing * missing)
        if len(walk.side):
            is_in_reach &= walk.side[y] != walk.side[x]
        found[unsigned(count)] = y
        count += is_in_reach
        steps += is_in_reach * (degree(graph, y) + 1)
        end = max(end, is_in_reach * (signed(y) + 1))
    return count, steps, end


@helper
def _push(
    graph: Csr[Array], last: Array, state: WeightedArrivals, count: int, stop: int, track: bool, row: Row
) -> int:
    """Spread each listed arrival along its links. Return the number of columns in use, or ALL_COLUMNS."""
    used = signed(0)
    for i in positions(0, count):
        z = signed(state.nodes[i])
        end = graph.starts[z + 1] if stop == len(row.sums) else locate(graph, z, stop)
        used = spread_weighted(
            graph.neighbours, last, positions(graph.starts[z], end), state.values[i], track, row, used
        )
    return used if track else ALL_COLUMNS


@helper
def _pull(
    graph: Csr[Array], last: Array, state: WeightedArrivals, count: int, columns: Array, row: Row
) -> int:
    """Sum the listed arrivals into each column, and return the number of columns in use."""
    used = signed(0)
    dense_row = state.direct  # It is free once the arrivals are listed.
    for i in positions(0, count):
        dense_row[state.nodes[i]] = state.values[i]
    for y in columns:  # They may be listed in `row.touched`, which is never written ahead of them.
        row.touched[used] = y
        row.sums[y] = dot(graph.neighbours, last, links(graph, y), dense_row)
        used += row.sums[y] != 0
    for i in positions(0, count):
        dense_row[state.nodes[i]] = 0
    return used


@kernel
def _weighted_rows(
    graph: Csr[Array],
    rows: Array,
    walk: WalkWeights[Array],
    powers: PowerTables,
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Array],
    columns: SweptColumns,
    by_squares: Array,
    row: Row,
    state: WeightedArrivals,
    block: Block,
) -> int:
    """Sum and harvest each of the rows, and return the number of entries written.

    `by_squares` lists the columns from the largest sum of squared weights down.
    """
    has_first_half, has_second_half = halves
    output_end = signed(0)
    for x in rows:
        threshold = columns.lowest_threshold if wanted.mirrored else wanted.threshold[x]
        stop = column_stop(wanted, x)
        used = signed(0)
        if has_first_half:
            count = _list_arrivals(walk, powers, walk.direct, x, scale, state)
            values = state.values[:count]
            pulled = columns.ids[: np.searchsorted(columns.ids, stop)]
            pulls, end = columns.pulls_below[stop], stop
            if threshold > 0 and not has_second_half:
                found, pulls, end = _columns_in_reach(
                    graph, walk, x, values, threshold, by_squares, stop, row.touched
                )
                pulled = row.touched[:found]
                if not found:
                    continue
            pushes = 0
            for i in positions(0, count):
                pushes += degree(graph, state.nodes[i])
            pushes = int(pushes * (graph.starts[end] / len(graph.neighbours)))
            steps = min(pulls, push_steps(count, pushes))
            if not has_second_half and sweeping_pays(block, columns, values, end, steps):
                if is_full(block, count):
                    output_end = sweep(graph, walk.last, block, columns, wanted, row, output_end)
                add_row(block, columns, wanted, x, end, state.nodes, values)
                continue
            if steps == pulls:
                used = _pull(graph, walk.last, state, count, pulled, row)
            else:
                used = _push(graph, walk.last, state, count, end, pushes <= end, row)
        if has_second_half:
            for link in links(graph, x):
                z = signed(graph.neighbours[link])
                factor = scale * walk.last[link]
                for i in range(_list_arrivals(walk, powers, walk.direct_transposed, z, factor, state)):
                    y = state.nodes[i]
                    if y < stop and state.values[i] > 0:
                        if used != ALL_COLUMNS:
                            row.touched[used] = y
                            used += row.sums[y] == 0
                        row.sums[y] += state.values[i]
        output_end = harvest(wanted, x, threshold, row, used, stop, output_end)
    return sweep(graph, walk.last, block, columns, wanted, row, output_end)


def weighted_three_step_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    walk_weights: WalkWeights[Tensor],
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    """Return the entries of rows of scale·|F|·W, of scale·W·|F|ᵀ, or of their sum, that pass `wanted`."""
    lists = host(graph)
    nodes = host(rows)
    walk = host(walk_weights)
    filters = host(wanted)
    max_degree = largest_degree(lists)
    columns = swept_columns(*wanted_columns(lists, nodes, filters), walk.squares, max_degree, filters)
    is_column = np.diff(columns.pulls_below) > 0
    by_squares = walk.by_squares[is_column[walk.by_squares]]
    common_arguments = walk, power_tables(walk.exponent), scale, halves, filters, columns, by_squares
    largest_weight = np.sqrt(walk.squares.max())  # or a little more
    return collect_swept(
        lambda first, end, *scratch: _weighted_rows(lists, nodes[first:end], *common_arguments, *scratch),
        nodes,
        walk.walks[nodes],
        filters,
        lambda: (
            weighted_arrivals_scratch(len(lists.starts) - 1, max_degree),
            new_block(filters, workspace, largest_weight),
        ),
    )
