"""The lists that are added into a table or looked up in it: a graph's neighbours, or a matrix's rows."""

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr, SparseMatrix
from tplink_kernels.ragged import degrees, links_of, unroll
from tplink_kernels.tensor import kernels
from tplink_kernels.tensor.kernels.arguments import Lists


def neighbour_lists(graph: Csr[Tensor], nodes: Tensor, rows: Tensor, stops: Tensor | None = None) -> Lists:
    """Return the neighbours of each node as a list for its row; with `stops`, only those below stops[row]."""
    first = graph.starts[nodes]
    if stops is None:
        return Lists(graph.neighbours, first, degrees(graph, nodes), rows)
    end = kernels.on(nodes.device).locate(graph, nodes, stops[rows])
    return Lists(graph.neighbours, first, end - first, rows)


def own_lists(graph: Csr[Tensor], sources: Tensor) -> Lists:
    """Return the neighbours of each source as the list of its row."""
    return neighbour_lists(graph, sources, torch.arange(len(sources), device=sources.device))


def two_step_lists(graph: Csr[Tensor], sources: Tensor, stops: Tensor | None = None) -> tuple[Lists, Tensor]:
    """Return for each source's row the lists of its neighbours, and the neighbour that each belongs to."""
    rows, position = links_of(graph, sources)
    middles = graph.neighbours[position].long()
    return neighbour_lists(graph, middles, rows, stops), middles


def matrix_rows(matrix: SparseMatrix[Tensor], nodes: Tensor) -> Lists:
    """Return the row of each node in a matrix as a list with weights, for a row of its own."""
    first, end = (bounds[nodes] for bounds in matrix.spans.unbind(1))
    rows = torch.arange(len(nodes), device=nodes.device)
    return Lists(matrix.columns, first, end - first, rows, matrix.values)


def two_step_products(
    first: SparseMatrix[Tensor],
    by_middle: Tensor,
    second: SparseMatrix[Tensor],
    sources: Tensor,
    cut: tuple[Csr[Tensor], Tensor] | None = None,
) -> tuple[Lists, Tensor]:
    """Return the lists, and the factor of each, that add up to rows of first·diag(by_middle)·second.

    `cut` is the graph whose lists `second` has, and the column at which each source's row stops.
    """
    own = matrix_rows(first, sources)
    rows, offset = unroll(own.length)
    position = own.first[rows] + offset
    middles = first.columns[position].long()
    lists = neighbour_lists(cut[0], middles, rows, cut[1]) if cut else matrix_rows(second, middles)
    return lists._replace(row=rows, weights=second.values), first.values[position] * by_middle[middles]


def single_columns(rows: Tensor, columns: Tensor) -> Lists:
    """Return each cell (row, column) as a list of its own."""
    return Lists(columns.int(), torch.arange(len(rows), device=rows.device), torch.ones_like(rows), rows)
