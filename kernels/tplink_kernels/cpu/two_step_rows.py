"""The wanted entries of rows of A·diag(weights)·A, where A is the adjacency matrix.

The weights must be ≥ 0, and the lists ascending, with ids in order of falling degree. A thread holds one row
at a time.

The obvious method *spreads* every neighbour of x, called a middle node: it adds that node's weight to each
column next to it. Most of that work goes to a few hubs, so the middle nodes are spread from the lowest degree
up. Once the hubs that remain weigh less in total than the best sums so far, they cannot bring in a new column
(MaxScore; Turtle and Flood 1995). The few columns that can still be kept, the *contenders*, then look those
hubs up in their own lists, where hubs come first. The last hub need not be spread either: the columns that
only it reaches all tie, so the first few by name are enough.
"""

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import Array, Csr, Entries, Rescaling, Wanted
from tplink_kernels.cpu.lists import degree, largest_degree, links
from tplink_kernels.cpu.prefetch import fetch_rows
from tplink_kernels.cpu.row import ALL_COLUMNS, Row, collect, column_stop, harvest, rescale, spread
from tplink_kernels.cpu.runtime import host, inlined, kernel, signed
from tplink_kernels.cpu.skipping import (
    SAMPLE_FACTOR,
    Scratch,
    add_first_by_name,
    find_contenders,
    keep_only,
    least_sum,
    look_up,
    lookup_steps,
    raise_threshold,
    skipping_scratch,
)

# Skipping hubs pays only if it saves this many steps, plus one for each column in use.
LEAST_SAVING = 250
# The threshold must exceed the remaining weight by this many times the next hub's weight. Otherwise too many
# columns are contenders.
LEAST_LEAD = 4
# After a cheap check has failed, the next waits until the remaining weight falls to this fraction.
RETRY_AFTER_CHECK = 0.8
# After a costly search for contenders has failed, the next check waits for this fraction.
RETRY_AFTER_SEARCH = 0.6
# Harvesting a listed column costs this many times as much as harvesting one in a run.
COLUMN_STEPS = 4
# This sum stays the same whatever is added. It is never 0, so its column is never listed.
HIDDEN = -np.inf


@inlined
def _start_skipping(
    known: Csr[Array], x: int, middles: Array, weights: Array, row: Row, weight_before: Array
) -> None:
    """Fill in the running total of the middle nodes' weights, and hide x and its known pairs.

    Those columns are never wanted, so their sums must not raise the threshold.
    """
    for j in range(len(middles)):
        weight_before[j + 1] = weight_before[j] + weights[middles[j]]
    for position in links(known, x):
        row.sums[known.neighbours[position]] = HIDDEN
    row.sums[x] = HIDDEN


@inlined
def _sum_row(
    graph: Csr[Array],
    x: int,
    wedges: int,
    weights: Array,
    by_name: Array,
    is_plain: bool,
    wanted: Wanted[Array],
    row: Row,
    output_end: int,
    scratch: Scratch,
) -> int:
    """Add up row x in `row.sums`, and return the number of listed columns, or ALL_COLUMNS.

    Columns that cannot be kept may be missing. Hubs are skipped only if the row `is_plain`, which means that
    its sums will not be rescaled.
    """
    middles = graph.neighbours[graph.starts[x] : graph.starts[x + 1]]
    stop = column_stop(wanted, x)
    fraction_below_stop = graph.starts[stop] / len(graph.neighbours)  # of the ends of all links
    steps = wedges * fraction_below_stop  # an estimate of the spreading that is still to do
    threshold = max(wanted.threshold[x], 0.0)
    weight_before = scratch.weight_before
    may_skip = is_plain and steps > LEAST_SAVING and (wanted.keep > 0 or threshold > 0)
    if may_skip:
        _start_skipping(wanted.known, x, middles, weights, row, weight_before)
    listed = signed(0)
    track = True
    sample_size = SAMPLE_FACTOR * wanted.keep if may_skip else 0
    # The next attempt to skip comes when the remaining weight falls below this.
    check_below = max(weight_before[len(middles)] / 2, threshold)
    for j in range(len(middles) - 1, -1, -1):
        hub = signed(middles[j])
        remaining_weight = weight_before[j + 1]  # of this hub and all that are still to come
        used = listed if track else ALL_COLUMNS
        # The columns that only the last hub reaches all tie, which helps if `by_name` has its list.
        all_tie = j == 0 and track and wanted.keep > 0 and graph.starts[hub + 1] <= len(by_name)
        skipping_pays = may_skip and steps > LEAST_SAVING + (listed if track else stop / COLUMN_STEPS)
        if skipping_pays and (all_tie or remaining_weight < check_below):
            threshold = raise_threshold(
                wanted, row, row.touched[: min(listed, sample_size)], output_end, threshold
            )
            check_below = max(RETRY_AFTER_CHECK * remaining_weight, min(threshold, remaining_weight))
            if all_tie or least_sum(threshold, remaining_weight) > LEAST_LEAD * weights[hub]:
                count, threshold = find_contenders(
                    wanted, row, used, stop, output_end, threshold, remaining_weight, scratch.contenders
                )
                columns = scratch.contenders[:count]
                check_below = RETRY_AFTER_SEARCH * remaining_weight
                if lookup_steps(graph, columns, hub) < steps:
                    look_up(graph, middles[: j + 1], weights, columns, row.sums, scratch)
                    if least_sum(threshold, remaining_weight) > 0:
                        return keep_only(row, columns, used, stop, scratch)
                    return add_first_by_name(graph, by_name, hub, remaining_weight, wanted, stop, row, used)
        if may_skip and all_tie:
            # There are too many contenders to look up, so add the hub to the columns already in use.
            # Multiplying by the comparison leaves the others at 0 without a branch.
            for position in links(graph, hub):
                row.sums[graph.neighbours[position]] += remaining_weight * (
                    row.sums[graph.neighbours[position]] != 0
                )
            return add_first_by_name(graph, by_name, hub, remaining_weight, wanted, stop, row, used)
        # Stop listing columns once harvesting all is cheaper, unless rescaling needs the list.
        track = track and (not is_plain or listed < sample_size or COLUMN_STEPS * listed + steps < stop)
        listed = spread(graph, hub, weights[hub], stop, track, row, listed)
        steps -= fraction_below_stop * degree(graph, hub)
    return listed if track else ALL_COLUMNS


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
    """Sum, rescale and harvest each of the rows, and return the number of entries written."""
    output_end = signed(0)
    is_plain = len(rescaling.group) == 0
    for i in range(len(rows)):
        fetch_rows(graph, rows, weights, i)
        x = rows[i]
        used = _sum_row(graph, x, wedges[x], weights, by_name, is_plain, wanted, row, output_end, scratch)
        if not is_plain:
            rescale(rescaling, x, row, used)
        output_end = harvest(wanted, x, wanted.threshold[x], row, used, column_stop(wanted, x), output_end)
    return output_end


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
    """Return the rescaled entries of `rows` that pass `wanted`, row after row.

    `wedges` [n] is the number of two-step walks from each node, and `weights` [n] is each node's weight as a
    middle node. `by_name` holds the first lists of `graph.neighbours`, each sorted by name rank.
    """
    lists = host(graph)
    nodes = host(rows)
    steps = host(wedges)
    filters = host(wanted)
    common_arguments = steps, host(by_name), host(weights), host(rescaling), filters
    return collect(
        lambda first, end, *scratch: _two_step_rows(lists, nodes[first:end], *common_arguments, *scratch),
        steps[nodes],
        filters,
        lambda: [skipping_scratch(len(steps), largest_degree(lists))],
    )
