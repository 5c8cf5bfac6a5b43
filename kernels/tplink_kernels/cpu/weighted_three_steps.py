"""Three-step sums Σ f(x, z) · W[z, y] of WalkWeights: for given pairs, or the best of rows.

The methods are those of `three_step_pairs` and `three_step_rows`. But f is no longer a look-up by a count, so
its powers must be computed. They are collected in long runs, which `raise_to_power` takes many at a time.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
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
from tplink_kernels.cpu.grouping import Groups, group
from tplink_kernels.cpu.lists import degree, largest_degree, links, locate, positions
from tplink_kernels.cpu.parallel import in_parallel, running_total
from tplink_kernels.cpu.powers import raise_to_power
from tplink_kernels.cpu.prefetch import fetch_lists
from tplink_kernels.cpu.row import ALL_COLUMNS, Row, collect, column_stop, harvest, wanted_columns
from tplink_kernels.cpu.runtime import helper, host, kernel, signed, unsigned
from tplink_kernels.cpu.weighted_arrivals import (
    WeightedArrivals,
    expand,
    forget,
    unpowered,
    weighted_arrivals_scratch,
)
from tplink_kernels.cpu.weighted_lists import dot, spread_weighted

LIST_STEPS = 24  # Fetching a list from memory takes as long as this many steps.
PUSH_STEPS = 12  # Starting to push along a list takes as long as this many steps of a pull.
RUN_TERMS = 512  # The terms of pairs are raised to their power once there are this many.


def _scratch(graph: Csr[Array]) -> WeightedArrivals:
    """Return this thread's arrays for a graph."""
    return weighted_arrivals_scratch(len(graph.starts) - 1, largest_degree(graph), RUN_TERMS)


@helper
def _add_terms(exponent: float, state: WeightedArrivals, count: int, out: Array) -> None:
    """Add the terms that were collected to the sums of their pairs, whose numbers are in `state.nodes`."""
    if exponent != 1:
        raise_to_power(state.values, count, exponent)
    for i in positions(0, count):
        out[state.nodes[i]] += state.values[i] * state.last_weights[i]


@kernel
def _weighted_pairs(
    graph: Csr[Array],
    walk: WalkWeights[Array],
    groups: Groups,
    first: int,
    end: int,
    out: Array,
    state: WeightedArrivals,
) -> None:
    """Add the sums of the groups from `first` to `end` to `out` [P]."""
    others = groups.members[:, 0]
    count = signed(0)
    for group_index in range(first, end):
        x = groups.heads[group_index]
        expand(walk, walk.direct, x, state, False)
        for member in range(groups.starts[group_index], groups.starts[group_index + 1]):
            fetch_lists(graph, others, member)
            for position in links(graph, others[member]):
                value = unpowered(walk, x, graph.neighbours[position], state)
                state.nodes[unsigned(count)] = groups.members[member, 1]
                state.values[unsigned(count)] = value
                state.last_weights[unsigned(count)] = walk.last[position]
                count += value != 0  # Only a nonzero term stays listed; this needs no branch.
            if count >= RUN_TERMS:
                _add_terms(walk.exponent, state, count, out)
                count = signed(0)
        forget(walk.direct, x, state)
    _add_terms(walk.exponent, state, count, out)


def weighted_three_step_pairs(
    graph: Csr[Tensor], x: Tensor, y: Tensor, all_walk_weights: Sequence[WalkWeights[Tensor]], workspace: int
) -> Tensor:
    """Return the sums as float64 [formulas, P], with a row for each of `all_walk_weights`."""
    lists = host(graph)
    walks = [host(walk_weights) for walk_weights in all_walk_weights]
    groups = group(host(x), host(y), len(lists.starts) - 1)
    others = groups.members[:, 0]
    last_steps = lists.starts[1:][others] - lists.starts[others] + LIST_STEPS
    steps_before = running_total(walks[0].wedges[groups.heads]) + running_total(last_steps)[groups.starts]
    out = np.zeros((len(walks), len(x)))

    def task(first: int, end: int, state: WeightedArrivals) -> None:
        """Compute each formula for a range of groups."""
        for walk, sums in zip(walks, out):
            _weighted_pairs(lists, walk, groups, first, end, sums, state)

    in_parallel(task, steps_before * len(walks), lambda: _scratch(lists))
    return torch.from_numpy(out)


class Columns(NamedTuple):
    """What the rows of one call need to know about the columns."""

    ids: Array  # uint32, those that any of the rows may want, ascending
    pulls_below: Array  # int64 [n + 1], the steps of pulling into all those below an id


@helper
def _list_arrivals(
    walk: WalkWeights[Array], direct: SparseMatrix[Array], x: int, scale: float, state: WeightedArrivals
) -> int:
    """List the z that x reaches in `state.nodes`, and scale·|f(x, z)| in `state.values`. Return how many."""
    count = expand(walk, direct, x, state, True)
    for i in positions(0, count):
        state.values[i] = abs(unpowered(walk, x, state.nodes[i], state))
    forget(direct, x, state)
    if walk.exponent != 1:
        raise_to_power(state.values, count, walk.exponent)
    for i in positions(0, count):
        state.values[i] *= scale
    return count


@helper
def _columns_in_reach(most_squares: Array, least_squares: float, stop: int) -> int:
    """Return the id from which on no column has so large a sum of squares, or `stop` if that is less."""
    low = signed(0)
    while low < stop:
        middle = (low + stop) >> 1
        if most_squares[middle] >= least_squares:
            low = middle + 1
        else:
            stop = middle
    return low


@helper
def _third_step(
    graph: Csr[Array],
    walk: WalkWeights[Array],
    columns: Columns,
    state: WeightedArrivals,
    count: int,
    least_squares: float,
    stop: int,
    row: Row,
) -> int:
    """Add the listed arrivals times W to an empty row. Return the columns in use, or ALL_COLUMNS."""
    used = signed(0)
    pushes = 0
    for i in positions(0, count):
        pushes += degree(graph, state.nodes[i])
    pushes = int(pushes * (graph.starts[stop] / len(graph.neighbours)))
    if columns.pulls_below[stop] >= pushes + PUSH_STEPS * count:
        track = pushes <= stop
        for i in positions(0, count):
            z = signed(state.nodes[i])
            end = graph.starts[z + 1] if stop == len(row.sums) else locate(graph, z, stop)
            span = positions(graph.starts[z], end)
            used = spread_weighted(graph.neighbours, walk.last, span, state.values[i], track, row, used)
        return used if track else ALL_COLUMNS
    dense_row = state.direct  # It is free once the arrivals are listed.
    for i in positions(0, count):
        dense_row[state.nodes[i]] = state.values[i]
    for y in columns.ids:
        if y >= stop:
            break
        if walk.squares[y] >= least_squares:
            row.touched[used] = y
            row.sums[y] = dot(graph.neighbours, walk.last, links(graph, y), dense_row)
            used += row.sums[y] != 0
    for i in positions(0, count):
        dense_row[state.nodes[i]] = 0
    return used


@kernel
def _weighted_rows(
    graph: Csr[Array],
    rows: Array,
    walk: WalkWeights[Array],
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Array],
    lowest_threshold: float,
    columns: Columns,
    row: Row,
    state: WeightedArrivals,
) -> int:
    """Sum and harvest each of the rows, and return the number of entries written."""
    has_first_half, has_second_half = halves
    output_end = signed(0)
    for x in rows:
        threshold = lowest_threshold if wanted.mirrored else wanted.threshold[x]
        stop = column_stop(wanted, x)
        used = signed(0)
        if has_first_half:
            count = _list_arrivals(walk, walk.direct, x, scale, state)
            least_squares = 0.0
            if threshold > 0 and not has_second_half:
                squares = LEAST_SQUARES
                for i in positions(0, count):
                    squares += state.values[i] * state.values[i]
                least_squares = threshold * threshold / squares * (1 - PRUNING_MARGIN)
                stop = _columns_in_reach(walk.most_squares, least_squares, stop)
            if stop == 0:
                continue
            used = _third_step(graph, walk, columns, state, count, least_squares, stop, row)
        if has_second_half:
            for link in links(graph, x):
                z = signed(graph.neighbours[link])
                for i in range(
                    _list_arrivals(walk, walk.direct_transposed, z, scale * walk.last[link], state)
                ):
                    y = state.nodes[i]
                    if y < stop and state.values[i] > 0:
                        if used != ALL_COLUMNS:
                            row.touched[used] = y
                            used += row.sums[y] == 0
                        row.sums[y] += state.values[i]
        output_end = harvest(wanted, x, threshold, row, used, stop, output_end)
    return output_end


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
    columns = Columns(*wanted_columns(lists, nodes, filters))
    common_arguments = walk, scale, halves, filters, filters.threshold.min(), columns
    return collect(
        lambda first, end, *scratch: _weighted_rows(lists, nodes[first:end], *common_arguments, *scratch),
        walk.walks[nodes],
        filters,
        lambda: [_scratch(lists)],
    )
