"""The first two steps of a three-step sum over links with weights or directions: f(x, z) of WalkWeights."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr, Entries, SparseMatrix, WalkWeights, end_factors
from tplink_kernels.tensor.kernels.arguments import Lists
from tplink_kernels.tensor.lists import matrix_rows, single_columns, two_step_products
from tplink_kernels.tensor.table import GROUP, Table


class WeightedArrivals:
    """The values of f for one formula or several. Its methods are those of `Arrivals`."""

    def __init__(self, graph: Csr[Tensor], all_walk_weights: Sequence[WalkWeights[Tensor]]) -> None:
        self.graph = graph
        self.all_walk_weights = all_walk_weights
        self.num_nodes = len(graph.starts) - 1
        self.last_weights = [walk.last for walk in all_walk_weights]

    @cached_property
    def most_squares(self) -> Tensor:
        return self.all_walk_weights[0].squares.flip(0).cummax(0).values.flip(0)

    def lists_per_row(self, sources: Tensor) -> Tensor:
        first, end = self.all_walk_weights[0].step.spans[sources].unbind(1)
        return end - first + 1

    def _values(
        self,
        walk: WalkWeights[Tensor],
        table: Table,
        sources: Tensor,
        totals: Tensor,
        paths: Lists,
        direct: Lists,
    ) -> Tensor:
        """Turn the `totals` [S] of the paths into f."""
        if len(walk.by_hub_degree):
            totals *= walk.by_hub_degree[table.longest_lists(paths)]
        if len(walk.by_end):
            ends = table.by_row(walk.by_start[sources]), table.by_column(walk.by_end)
            totals.view(-1, GROUP).mul_(end_factors(*ends, walk.is_additive))
        direct_factors = totals.new_full((1, len(sources)), walk.direct_factor)
        table.spread(direct, direct_factors, totals[None])  # each slot gets one term, so no order shows
        if not walk.backtrack:
            table.clear(totals, single_columns(torch.arange(len(sources), device=sources.device), sources))
        return totals if walk.exponent == 1 else totals.pow_(walk.exponent)

    def at(self, table: Table, sources: Tensor) -> Iterator[Tensor]:
        for walk in self.all_walk_weights:
            paths, factors = two_step_products(walk.step, walk.by_middle, walk.step, sources)
            totals = table.exact_products(paths, factors)
            yield self._values(walk, table, sources, totals, paths, matrix_rows(walk.direct, sources))

    def _everywhere(self, direct: SparseMatrix[Tensor], sources: Tensor) -> tuple[Table, Tensor]:
        walk = self.all_walk_weights[0]
        paths, factors = two_step_products(walk.step, walk.by_middle, walk.step, sources)
        direct_lists = matrix_rows(direct, sources)
        table = Table([paths, direct_lists], torch.full_like(sources, self.num_nodes))
        totals = table.spread(paths, factors[None], table.zeros(1))[0]  # a bound may vary in its last bits
        return table, self._values(walk, table, sources, totals, paths, direct_lists).abs_()

    def everywhere(self, sources: Tensor) -> tuple[Table, Tensor]:
        return self._everywhere(self.all_walk_weights[0].direct, sources)

    def entries_towards(self, sources: Tensor) -> Entries:
        table, values = self._everywhere(self.all_walk_weights[0].direct_transposed, sources)
        return table.entries(values)
