"""The wanted entries of rows of A·diag(weights)·A, for weights ≥ 0. No more than one row exists at a time."""

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import Array, Csr, Entries, Wanted
from tplink_kernels.cpu.elementwise import round_score
from tplink_kernels.cpu.runtime import host, kernel, signed
from tplink_kernels.cpu.select import Row, collect, column_stop, harvest, spread


@kernel
def _two_step_rows(
    graph: Csr[Array],
    rows: Array,
    steps: Array,
    weights: Array,
    wanted: Wanted[Array],
    values: Array,
    row: Row,
) -> int:
    end = empty = signed(0)
    for i in range(len(rows)):
        x = rows[i]
        middles = graph.neighbours[graph.starts[x] : graph.starts[x + 1]]
        ceiling = 0.0
        for j in range(len(middles)):
            values[j] = weights[middles[j]]
            ceiling += values[j]
        if round_score(ceiling) >= wanted.floor[x]:
            used = spread(graph, middles, values, column_stop(wanted, x), steps[i], row, empty)
            end = harvest(wanted, x, wanted.floor[x], row, used, end)
    return end


def two_step_rows(
    graph: Csr[Tensor], rows: Tensor, wedges: Tensor, weights: Tensor, wanted: Wanted[Tensor], workspace: int
) -> Entries:
    lists, nodes, node_weights, filters = host(graph), host(rows), host(weights), host(wanted)
    steps = host(wedges)[nodes]

    def fill(first: int, last: int, row: Row) -> int:
        values = np.empty(lists.starts[1])
        return _two_step_rows(lists, nodes[first:last], steps[first:last], node_weights, filters, values, row)

    return collect(fill, steps, filters)
