"""A bipartite graph as sparse matrices between its two sides, for products with dense blocks."""

from functools import cached_property

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import Adjacency
from tplink_kernels.arrays import Addends, Csr
from tplink_kernels.ragged import all_links, degrees, links_of, offsets


class Rectangle:
    """A sparse matrix with `num_columns` columns. Its `values` are None if all are 1."""

    def __init__(self, lists: Csr[Tensor], values: Tensor | None, num_columns: int) -> None:
        self.lists = lists
        self.values = values
        self.num_columns = num_columns

    def times(self, block: Tensor) -> Tensor:
        """Return the product with a dense block [num_columns, width]."""
        return ops.neighbour_sums(self.lists, None, block, self.values)

    def scaled_times(self, by_row: Tensor, block: Tensor, addends: Addends[Tensor] | None = None) -> Tensor:
        """Return diag(by_row) times the product with a block, plus any addends, in one pass."""
        return ops.scaled_sums(self.lists, self.values, block, by_row, addends)

    def scaled(self, by_row: Tensor, by_column: Tensor) -> "Rectangle":
        """Return diag(by_row) · matrix · diag(by_column)."""
        row, column = all_links(self.lists)
        factors = by_row[row] * by_column[column]
        return Rectangle(
            self.lists, factors if self.values is None else factors * self.values, len(by_column)
        )

    @cached_property
    def transposed(self) -> "Rectangle":
        """The transpose of the matrix."""
        row, column = all_links(self.lists)
        order = column.argsort(stable=True)
        lists = Csr(offsets(column.bincount(minlength=self.num_columns)), row[order].int())
        return Rectangle(
            lists, None if self.values is None else self.values[order], len(self.lists.starts) - 1
        )


class Biadjacency:
    """The two sides of a bipartite or directed graph. A node's *local id* is its position in its side.

    Attributes:
        sources, targets: The ids of each side, in ascending order or, if given, by `region` [n].
        of_sources: The matrix R, with a row for each source and a column for each target.
        of_targets: The lists of the targets. It is Rᵀ, except that a newcomer has a row but no column.
    """

    def __init__(self, adjacency: Adjacency, region: Tensor | None = None) -> None:
        graph = adjacency.graph
        ids = torch.arange(graph.num_nodes, device=graph.device)
        in_order = ids if region is None else region.argsort(stable=True)
        self.sources = in_order[~graph.is_target[in_order]]
        self.targets = in_order[graph.is_target[in_order]]
        self.local_id = torch.empty_like(ids)
        for side in (self.sources, self.targets):
            self.local_id[side] = ids[: len(side)]
        self.of_sources = self._rows(adjacency, self.sources, len(self.targets))
        self.of_targets = self._rows(adjacency, self.targets, len(self.sources))

    def _rows(self, adjacency: Adjacency, nodes: Tensor, num_columns: int) -> Rectangle:
        """Return the rows of one side's nodes, with local ids as columns."""
        lists = adjacency.graph.csr
        _, positions = links_of(lists, nodes)
        columns = self.local_id.index_select(0, lists.neighbours[positions]).int()
        values = None if adjacency.weights is None else adjacency.weights[positions]
        return Rectangle(Csr(offsets(degrees(lists, nodes)), columns), values, num_columns)
