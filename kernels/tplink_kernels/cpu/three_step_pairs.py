"""The three-step sum Σ f(x, z) over the neighbours z of y, for given pairs (x, y).

The lists must be ascending, with ids in order of falling degree. Several formulas can be computed in one call
only if all are of the counted kind.

The obvious method intersects the lists of x and of every z, for each pair. Here pairs are grouped by x. A
source with many pairs is *expanded*: all its two-step paths are followed once. A source with few is *probed*:
only the paths that its pairs need are followed. A source with pairs at several hubs is expanded, and takes
`hub_sums`. All ways add the same terms in the same order, so the choice never shows in a result.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import STORED, Array, CountedPaths, Csr, PathWeights
from tplink_kernels.cpu.arrivals import (
    SEARCH_STEPS,
    Arrivals,
    arrivals_scratch,
    begin,
    expand,
    finish,
    gather,
    host_path_weights,
    probe,
    set_factors,
)
from tplink_kernels.cpu.grouping import Groups, group
from tplink_kernels.cpu.hub_sums import HUBS, hub_masks, hub_steps, sort_nodes, sum_for_hubs
from tplink_kernels.cpu.lists import degree, largest_degree, links, positions
from tplink_kernels.cpu.parallel import in_parallel, running_total
from tplink_kernels.cpu.prefetch import fetch_lists
from tplink_kernels.cpu.runtime import host, kept, kernel, signed

LIST_STEPS = 24  # Fetching a list from memory takes as long as this many steps.
FEWEST_PAIRS_FOR_HUBS = 5000  # A smaller call does not repay the masks of `hub_sums`.

# The ways to do a group.
EXPANDED = 0
PROBED = 1
WITH_HUB_SUMS = 2


@kernel
def _plan(
    graph: Csr[Array],
    wedges: Array,
    groups: Groups,
    can_probe: bool,
    has_masks: bool,
    steps: Array,
    ways: Array,
) -> None:
    """Choose the cheapest way for each group, and write the choice to `ways` and its cost to `steps`."""
    for group_index in range(len(groups.heads)):
        x = groups.heads[group_index]
        expanding = wedges[x] + LIST_STEPS * degree(graph, x)
        probing = gathering = of_hubs = 0.0  # floats, as the products can pass 64 bits
        for member in positions(groups.starts[group_index], groups.starts[group_index + 1]):
            y = groups.members[member, 0]
            y_degree = float(degree(graph, y))
            probing += (
                min(float(wedges[y]), SEARCH_STEPS * y_degree * degree(graph, x)) + LIST_STEPS * y_degree
            )
            gathering += 2 * y_degree + LIST_STEPS
            of_hubs += y_degree if y < HUBS else 0.0
        saved_at_hubs = of_hubs - hub_steps(len(wedges), wedges[x]) if has_masks else 0.0
        if can_probe and probing < expanding:
            ways[group_index] = PROBED
            steps[group_index] = probing + gathering
        elif saved_at_hubs > 0:
            ways[group_index] = WITH_HUB_SUMS
            steps[group_index] = expanding + gathering - 2 * saved_at_hubs
        else:
            ways[group_index] = EXPANDED
            steps[group_index] = expanding + gathering
        steps[group_index] += 4 * degree(graph, x)


@kernel
def _three_step_pairs(
    graph: Csr[Array],
    path_weights: PathWeights[Array],
    counted: Any,  # CountedPaths, with a row in each field for each of the formulas
    per_path: Array,
    groups: Groups,
    ways: Array,
    masks: Array,
    first: int,
    end: int,
    out: Array,
    state: Arrivals,
    reached: Array,
    _: Array,
    link_number: Array,
    bits: Array,
    hub_sums: Array,
) -> None:
    """Write the sums of the groups from `first` to `end` into `out` [formulas, P]."""
    others = groups.members[:, 0]
    for group_index in range(first, end):
        x = groups.heads[group_index]
        members = positions(groups.starts[group_index], groups.starts[group_index + 1])
        for member in members:
            fetch_lists(graph, others, signed(member))
        begin(graph, path_weights, x, state)
        count = signed(0)
        has_hub_sums = ways[group_index] == WITH_HUB_SUMS
        if ways[group_index] == PROBED:
            # Number the neighbours of x from 1, so that `probe` recognises them at once.
            for j in range(degree(graph, x)):
                link_number[graph.neighbours[graph.starts[x] + j]] = j + 1
            for member in members:
                for position in links(graph, groups.members[member, 0]):
                    probe(graph, path_weights, x, signed(graph.neighbours[position]), link_number, state)
            for position in links(graph, x):
                link_number[graph.neighbours[position]] = 0
        elif has_hub_sums:
            count = expand(graph, path_weights, x, state, reached)
        else:
            expand(graph, path_weights, x, state, None)
        count = finish(graph, path_weights, x, state, reached, count)
        if has_hub_sums:
            sort_nodes(reached[:count], bits)
        for formula in range(len(out)):
            formula_counted = CountedPaths(
                counted.direct[formula],
                counted.exponent[formula],
                counted.by_count[formula],
                counted.by_hub_degree[formula],
                counted.bases[formula],
            )
            formula_weights = PathWeights(
                path_weights.kind,
                path_weights.backtrack,
                per_path[formula],
                formula_counted,
                path_weights.weighted,
                path_weights.stored,
            )
            # `finish` has already set the factors of the first formula.
            if formula > 0:
                set_factors(graph, formula_weights, x, state)
            if has_hub_sums:
                sum_for_hubs(formula_weights, reached[:count], masks, state, hub_sums)
            for member in members:
                y = groups.members[member, 0]
                is_summed = has_hub_sums and y < HUBS
                total = hub_sums[y] if is_summed else gather(graph, formula_weights, y, state)
                out[formula, groups.members[member, 1]] = total


@kept
def _hub_scratch(num_nodes: int) -> tuple[Array, Array]:
    """Return a bit for each node, and room for the sums of the hubs."""
    return np.zeros(num_nodes // 64 + 1, np.uint64), np.empty(HUBS)


def _stacked(rows: Sequence[Any]) -> Any:
    """Stack arrays or numbers on a new first axis. A single array is not copied, which saves time."""
    return np.stack(rows) if len(rows) > 1 else np.asarray(rows[0])[None]


def three_step_pairs(
    graph: Csr[Tensor],
    x: Tensor,
    y: Tensor,
    wedges: Tensor,
    all_path_weights: Sequence[PathWeights[Tensor]],
    workspace: int,
) -> Tensor:
    """Return the sums as float64 [formulas, P], with a row for each of `all_path_weights`.

    `wedges` [n] is the number of two-step walks from each node.
    """
    lists = host(graph)
    num_nodes = len(wedges)
    all_tables = [host_path_weights(path_weights) for path_weights in all_path_weights]
    tables = all_tables[0]
    counted = CountedPaths(*map(_stacked, zip(*(each.counted for each in all_tables))))
    per_path = _stacked([each.per_path for each in all_tables])
    groups = group(host(x), host(y), num_nodes)
    steps = np.empty_like(groups.heads)
    ways = np.empty(len(groups.heads), np.uint8)
    _plan(lists, host(wedges), groups, tables.kind != STORED, len(x) >= FEWEST_PAIRS_FOR_HUBS, steps, ways)
    has_hub_sums = len(x) >= FEWEST_PAIRS_FOR_HUBS and ways.max() == WITH_HUB_SUMS
    masks = hub_masks(lists) if has_hub_sums else lists.neighbours[:0]
    out = np.empty((len(all_path_weights), len(x)))

    in_parallel(
        lambda first, end, scratch: _three_step_pairs(
            lists, tables, counted, per_path, groups, ways, masks, first, end, out, *scratch
        ),
        running_total(steps),
        lambda: (*arrivals_scratch(num_nodes, largest_degree(lists)), *_hub_scratch(num_nodes)),
    )
    return torch.from_numpy(out)
