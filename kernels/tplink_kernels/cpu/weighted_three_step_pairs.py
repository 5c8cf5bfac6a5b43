"""The three-step sum Σ f(x, z) · W[z, y] of WalkWeights, for given pairs (x, y).

As in `three_step_pairs`, pairs are grouped by x, whose walks are followed once. Only the values of f that a
pair needs are raised to their exponent.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import (
    Array,
    Csr,
    WalkWeights,
)
from tplink_kernels.cpu.grouping import Groups, group
from tplink_kernels.cpu.lists import largest_degree, links
from tplink_kernels.cpu.parallel import in_parallel, running_total
from tplink_kernels.cpu.powers import PowerTables, power_tables
from tplink_kernels.cpu.prefetch import fetch_lists
from tplink_kernels.cpu.runtime import host, kernel
from tplink_kernels.cpu.weighted_arrivals import (
    WeightedArrivals,
    arrival,
    expand,
    forget,
    weighted_arrivals_scratch,
)

LIST_STEPS = 24  # Fetching a list from memory takes as long as this many steps.


@kernel
def _weighted_pairs(
    graph: Csr[Array],
    walk: WalkWeights[Array],
    powers: PowerTables,
    groups: Groups,
    first: int,
    end: int,
    out: Array,
    state: WeightedArrivals,
) -> None:
    """Write the sums of the groups from `first` to `end` to `out` [P]."""
    others = groups.members[:, 0]
    for group_index in range(first, end):
        x = groups.heads[group_index]
        expand(walk, walk.direct, x, state, False)
        for member in range(groups.starts[group_index], groups.starts[group_index + 1]):
            fetch_lists(graph, others, member)
            total = 0.0
            for position in links(graph, others[member]):
                total += arrival(walk, powers, x, graph.neighbours[position], state) * walk.last[position]
            out[groups.members[member, 1]] = total
        forget(walk.direct, x, state)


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
    out = np.empty((len(walks), len(x)))

    def task(first: int, end: int, state: WeightedArrivals) -> None:
        """Compute each formula for a range of groups."""
        for walk, sums in zip(walks, out):
            _weighted_pairs(lists, walk, power_tables(walk.exponent), groups, first, end, sums, state)

    in_parallel(
        task,
        steps_before * len(walks),
        lambda: weighted_arrivals_scratch(len(lists.starts) - 1, largest_degree(lists)),
    )
    return torch.from_numpy(out)
