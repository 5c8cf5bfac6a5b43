"""Reading and spreading the rows of sparse matrices inside a kernel."""

from tplink_kernels.arrays import Array, SparseMatrix
from tplink_kernels.cpu.lists import positions
from tplink_kernels.cpu.row import Row
from tplink_kernels.cpu.runtime import helper, inlined, unsigned


@helper
def row_length(matrix: SparseMatrix[Array], node: int) -> int:
    """Return the number of entries in the node's row."""
    return matrix.spans[node, 1] - matrix.spans[node, 0]


@helper
def entries(matrix: SparseMatrix[Array], node: int) -> range:
    """Return the positions of the entries of the node's row."""
    return positions(matrix.spans[node, 0], matrix.spans[node, 1])


@inlined
def dot(columns: Array, values: Array, span: range, dense_row: Array) -> float:
    """Return the dot product of a dense row with the entries at the positions in `span`."""
    total = 0.0
    for position in span:
        total += dense_row[columns[position]] * values[position]
    return total


@inlined
def spread_weighted(
    columns: Array, values: Array, span: range, factor: float, track: bool, row: Row, used: int
) -> int:
    """Add `factor` ≥ 0 times the entries in `span` to the row, as `row.spread` does for a list of ones."""
    sums = row.sums
    if not track:
        for position in span:
            sums[columns[position]] += factor * values[position]
        return used
    for position in span:
        y = columns[position]
        term = factor * values[position]
        row.touched[unsigned(used)] = y
        used += (sums[y] == 0) & (term != 0)  # Only a new column stays listed; this needs no branch.
        sums[y] += term
    return used
