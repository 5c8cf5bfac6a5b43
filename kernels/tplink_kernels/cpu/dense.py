"""Products with a dense float64 matrix X that has a row for each node: A·X, and dot products.

The obvious method for A·X adds each neighbour's whole row to the output, with a store for every addition.
Here eight columns at a time are summed in vector registers, and stored once.
"""

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import Addends, Array, Csr
from tplink_kernels.cpu.lanes import LANES, add_lanes, new_lanes
from tplink_kernels.cpu.lists import links, positions
from tplink_kernels.cpu.parallel import in_equal_parts, in_parallel, running_total
from tplink_kernels.cpu.runtime import host, kernel, unsigned

ROW_STEPS = 6  # Starting and storing a row take as long as this many links.
DOT_BLOCK = 256  # `column_dots` adds at least this many products in one vectorised loop.


@kernel
def _neighbour_sums(graph: Csr[Array], weights: Array | None, rows: Array, cells: Array, out: Array) -> None:
    """Write the given rows of A·X to `out`. `cells` is X flattened, which has at least LANES columns.

    Numba compiles this once with weights and once without, so the test for None is not in the loop.
    """
    total = new_lanes()
    width = unsigned(out.shape[1])
    for i in positions(0, len(rows)):
        for start in range(unsigned(0), width, unsigned(LANES)):
            first = min(start, width - unsigned(LANES))  # the last lanes may overlap those before
            for lane in range(LANES):
                total[lane] = 0
            for position in links(graph, rows[i]):
                weight = 1.0 if weights is None else weights[position]
                add_lanes(total, cells, graph.neighbours[position] * width + first, weight)
            for lane in range(LANES):
                out[i, first + unsigned(lane)] = total[lane]


def _on_cache_lines(rows: int, columns: int) -> Array:
    """Return an uninitialised matrix that starts on a cache line.

    NumPy would start it anywhere, and the next product would then fetch two lines for each row.
    """
    room = np.empty(rows * columns + LANES)
    padding = -room.ctypes.data // room.itemsize % LANES
    return room[padding : padding + rows * columns].reshape(rows, columns)


def neighbour_sums(
    graph: Csr[Tensor], rows: Tensor | None, dense: Tensor, weights: Tensor | None = None
) -> Tensor:
    """Return for each of `rows` the weighted sum of its neighbours' rows of `dense`. None means all rows."""
    lists = host(graph)
    factors = host(weights)
    width = dense.shape[1]
    terms = host(torch.nn.functional.pad(dense, (0, LANES - width)) if width < LANES else dense)
    if rows is None:
        rows_before = np.arange(len(lists.starts))
        nodes = rows_before[:-1]
        steps_before = lists.starts + ROW_STEPS * rows_before
    else:
        nodes = host(rows)
        steps_before = running_total(lists.starts[nodes + 1] - lists.starts[nodes] + ROW_STEPS)
    out = _on_cache_lines(len(nodes), terms.shape[1])
    in_parallel(
        lambda first, end, _: _neighbour_sums(
            lists, factors, nodes[first:end], terms.ravel(), out[first:end]
        ),
        steps_before * (terms.shape[1] // LANES),
        tuple,
    )
    return torch.from_numpy(out[:, :width])


@kernel
def _scaled_sums(
    graph: Csr[Array],
    weights: Array | None,
    cells: Array,
    factors: Array,
    addends: Addends[Array] | None,
    first_row: int,
    end_row: int,
    out: Array,
) -> None:
    """Write some rows of the result of `scaled_sums` to `out`. All matrices are flattened."""
    total = new_lanes()
    result = new_lanes()
    width = unsigned(len(out) // len(factors))
    for row in positions(first_row, end_row):
        for first in range(unsigned(0), width, unsigned(LANES)):
            for lane in range(LANES):
                total[lane] = result[lane] = 0
            for position in links(graph, row):
                weight = 1.0 if weights is None else weights[position]
                add_lanes(total, cells, graph.neighbours[position] * width + first, weight)
            cell = row * width + first
            if addends is not None:
                add_lanes(result, addends.current, cell, addends.factor)
                add_lanes(result, addends.previous, cell, -1.0)
            factor = factors[row]
            for lane in range(LANES):
                out[cell + unsigned(lane)] = factor * total[lane] + result[lane]


def scaled_sums(
    graph: Csr[Tensor],
    weights: Tensor | None,
    dense: Tensor,
    factors: Tensor,
    addends: Addends[Tensor] | None,
) -> Tensor:
    """Return diag(factors)·W·dense, plus any addends. The width of `dense` is a multiple of LANES."""
    lists = host(graph)
    width = dense.shape[1]
    flat_addends = None
    if addends is None:
        out = _on_cache_lines(len(factors), width)
    else:
        factor, current, out = host(addends)  # a cell of `previous` is read just before it is overwritten
        flat_addends = Addends(factor, current.ravel(), out.ravel())
    arguments = lists, host(weights), host(dense).ravel(), host(factors), flat_addends
    in_parallel(
        lambda first, end, _: _scaled_sums(*arguments, first, end, out.ravel()),
        lists.starts if width == LANES else lists.starts * (width // LANES),
        tuple,
    )
    return torch.from_numpy(out)


@kernel
def _column_dots(a: Array, b: Array, out: Array) -> None:
    """Add the products of two flattened matrices into `out`, wrapping around at its end.

    `out` is as long as several rows, so that the inner loop is long enough to be vectorised.
    """
    for first in range(unsigned(0), unsigned(len(a)), unsigned(len(out))):
        left, right = a[first:], b[first:]
        for i in positions(0, min(len(out), len(left))):
            out[i] += left[i] * right[i]


def column_dots(a: Tensor, b: Tensor) -> Tensor:
    """Return the dot product of each column of `a` with the same column of `b`."""
    width = a.shape[1]
    rows_per_block = (DOT_BLOCK + width - 1) // width
    out = np.zeros((rows_per_block, width))
    _column_dots(host(a).ravel(), host(b).ravel(), out.ravel())
    return torch.from_numpy(out.sum(0))


@kernel
def _row_dots(dense: Array, x: Array, y: Array, out: Array) -> None:
    """Write the dot product of each pair's two rows to `out`."""
    for i in positions(0, len(x)):
        first, second = dense[x[i]], dense[y[i]]
        total = 0.0
        for column in positions(0, len(first)):
            total += first[column] * second[column]
        out[i] = total


def row_dots(dense: Tensor, x: Tensor, y: Tensor, workspace: int) -> Tensor:
    """Return the dot product of rows x and y of `dense` for each pair, as float64 [P]."""
    rows = host(dense)
    xs, ys = host(x), host(y)
    out = np.empty(len(x))
    in_equal_parts(lambda part: _row_dots(rows, xs[part], ys[part], out[part]), len(x), dense.shape[1])
    return torch.from_numpy(out)
