"""The wanted entries of rows of A·diag(weights)·A, for weights ≥ 0. A thread holds one row at a time."""

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import Array, Csr, Divisor, Entries, Wanted
from tplink_kernels.cpu.runtime import host, kernel, signed
from tplink_kernels.cpu.select import Row, collect, column_stop, harvest, spread


@kernel
def _two_step_rows(
    graph: Csr[Array],
    rows: Array,
    wedges: Array,
    weights: Array,
    divisor: Divisor[Array],
    wanted: Wanted[Array],
    row: Row,
    values: Array,
) -> int:
    end = signed(0)
    for x in rows:
        middles = graph.neighbours[graph.starts[x] : graph.starts[x + 1]]
        for j in range(len(middles)):
            values[j] = weights[middles[j]]
        stop = column_stop(wanted, x)
        steps = 0 if len(divisor.group) else wedges[x]  # dividing needs the very columns in use
        used = spread(graph, middles, values, stop, steps, row, signed(0))
        if len(divisor.group):
            by_group = divisor.table[divisor.group[x]]
            for i in range(used):
                y = row.touched[i]
                row.sums[y] /= by_group[divisor.group[y]] - divisor.discount * row.sums[y]
        end = harvest(wanted, x, wanted.floor[x], row, used, stop, end)
    return end


def two_step_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    wedges: Tensor,
    weights: Tensor,
    divisor: Divisor[Tensor],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    lists, nodes, steps, filters = host(graph), host(rows), host(wedges), host(wanted)
    fixed = steps, host(weights), host(divisor), filters
    return collect(
        lambda first, last, *scratch: _two_step_rows(lists, nodes[first:last], *fixed, *scratch),
        steps[nodes],
        filters,
        lambda: [np.empty(lists.starts[1])],
    )
