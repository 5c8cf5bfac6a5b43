"""The values f(x, z) of WalkWeights for one source x.

For each source, call `expand`, read the values with `arrival`, and then call `forget`.

As in `arrivals`, each node has a cell that needs no clearing. It holds a *tag*, which names the first middle
node that reached it, beside the total of its paths. Tags rise from one source to the next, so a tag at or
below the source's *base* shows that the total is stale.
"""

from typing import NamedTuple

import numpy as np

from tplink_kernels.arrays import Array, SparseMatrix, WalkWeights
from tplink_kernels.cpu.powers import PowerTables, raised
from tplink_kernels.cpu.runtime import inlined, kept, signed, unsigned
from tplink_kernels.cpu.weighted_lists import entries, row_length

# The columns of `WeightedArrivals.cells`.
TAG = 0
TOTAL = 1
# The positions in `WeightedArrivals.bases`.
BASE = 0
NEXT_BASE = 1


class WeightedArrivals(NamedTuple):
    """One thread's record of the walks that have arrived at each node from the current source."""

    cells: Array  # float64 [n, 2]; a float counts tags exactly up to 2**53
    direct: Array  # float64 [n], the direct term; all 0 between sources
    factors: Array  # float64 [largest degree + 1], the hub's factor by tag - base; the first is always 0
    bases: Array  # float64 [2]
    nodes: Array  # uint32 [n + 1], room for a list of nodes
    values: Array  # float64 [n], and for a value of each


@kept
def weighted_arrivals_scratch(num_nodes: int, max_degree: int) -> WeightedArrivals:
    """Return one thread's arrays."""
    return WeightedArrivals(
        cells=np.zeros((num_nodes, 2)),
        direct=np.zeros(num_nodes),
        factors=np.zeros(max_degree + 1),
        bases=np.zeros(2),
        nodes=np.empty(num_nodes + 1, np.uint32),
        values=np.empty(num_nodes),
    )


@inlined
def expand(
    walk: WalkWeights[Array], direct: SparseMatrix[Array], x: int, state: WeightedArrivals, is_listed: bool
) -> int:
    """Record the walks from x. If `is_listed`, list their ends in `state.nodes` and return how many."""
    step = walk.step
    cells = state.cells
    num_middles = row_length(step, x)
    base = state.bases[NEXT_BASE]
    state.bases[BASE] = base
    state.bases[NEXT_BASE] = base + num_middles
    count = signed(0)
    for j in range(num_middles):
        link = step.spans[x, 0] + j
        middle = step.columns[link]
        factor = step.values[link] * walk.by_middle[middle]
        tag = base + (num_middles - j)
        has_hub_factors = len(walk.by_hub_degree) > 0
        state.factors[num_middles - j] = (
            walk.by_hub_degree[row_length(step, middle)] if has_hub_factors else 1
        )
        for position in entries(step, middle):
            z = step.columns[position]
            old_tag = cells[z, TAG]
            # Multiplying by the comparison drops the total of an old source without a branch.
            cells[z, TOTAL] = cells[z, TOTAL] * (old_tag > base) + factor * step.values[position]
            cells[z, TAG] = max(old_tag, tag)
            if is_listed:
                state.nodes[unsigned(count)] = z
                count += old_tag <= base
    for position in entries(direct, x):
        z = direct.columns[position]
        state.direct[z] = walk.direct_factor * direct.values[position]
        if is_listed:
            state.nodes[unsigned(count)] = z
            count += cells[z, TAG] <= base
    if not walk.backtrack:
        cells[x, TOTAL] = 0
    return count


@inlined
def arrival(walk: WalkWeights[Array], powers: PowerTables, x: int, z: int, state: WeightedArrivals) -> float:
    """Return f(x, z) for the current source x."""
    tag = unsigned(signed(max(state.cells[z, TAG] - state.bases[BASE], 0.0)))
    value = state.factors[tag] * state.cells[z, TOTAL]
    if len(walk.by_end) and walk.is_additive:
        value /= walk.by_start[x] + walk.by_end[z]
    elif len(walk.by_end):
        value *= walk.by_start[x] * walk.by_end[z]
    return raised(value + state.direct[z], powers)


@inlined
def forget(direct: SparseMatrix[Array], x: int, state: WeightedArrivals) -> None:
    """Clear what `expand` wrote that has no tag."""
    for position in entries(direct, x):
        state.direct[direct.columns[position]] = 0
