"""The first two steps of a three-step sum: the path weights f(x, z), in a table with a row for each x."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import torch
from torch import Tensor

from tplink_kernels.arrays import COUNTED, STORED, WEIGHTED, Csr, Entries, PathWeights
from tplink_kernels.ragged import degrees, unroll
from tplink_kernels.tensor.exact_sums import add_parts, exact_parts
from tplink_kernels.tensor.kernels.arguments import Lists
from tplink_kernels.tensor.lists import own_lists, single_columns, two_step_lists
from tplink_kernels.tensor.table import GROUP, Table


class Arrivals:
    """The values of f for one formula, or for several counted ones, whose paths are counted only once."""

    def __init__(self, graph: Csr[Tensor], all_path_weights: Sequence[PathWeights[Tensor]]) -> None:
        self.graph = graph
        self.all_path_weights = all_path_weights
        self.kind = all_path_weights[0].kind
        self.num_nodes = len(graph.starts) - 1
        self.last_weights: list[Tensor | None] = [None] * len(all_path_weights)  # of the third step's links
        # What each path carries from its middle node: 1 to count it, and the parts of that node's weight.
        self.carried = torch.ones((1, self.num_nodes), dtype=torch.float64, device=graph.starts.device)
        if self.kind == WEIGHTED:
            parts = exact_parts(graph, all_path_weights[0].weighted.first)
            self.carried = torch.cat([self.carried, parts]) if len(all_path_weights[0].per_path) else parts

    @cached_property
    def most_squares(self) -> Tensor:
        """The largest sum of a node's squared weights from each id on, [n]."""
        return self.graph.starts.diff().double()

    def lists_per_row(self, sources: Tensor) -> Tensor:
        """Return how many lists, or single columns, the row of each source holds in memory."""
        return self._paths(sources)[0].length if self.kind == STORED else degrees(self.graph, sources)

    def _paths(self, sources: Tensor) -> tuple[Lists, Tensor]:
        """Return the lists of the z that the sources reach, and the node that each list belongs to."""
        if self.kind != STORED:
            return two_step_lists(self.graph, sources)
        first, end = self.all_path_weights[0].stored.spans[sources].unbind(1)
        rows = torch.arange(len(sources), device=sources.device)
        return Lists(self.all_path_weights[0].stored.columns, first, end - first, rows), sources

    def _counted(self, table: Table, sources: Tensor, paths: Lists, middles: Tensor) -> Iterator[Tensor]:
        hub_degree = torch.zeros_like(table.columns)
        counts = table.spread(paths, self.carried[:, middles], table.zeros(1), paths.length.int(), hub_degree)
        counts = counts[0].int()
        _, links = table.find(own_lists(self.graph, sources))
        for path_weights in self.all_path_weights:
            counted = path_weights.counted
            values = counted.by_count[counts].mul_(counted.by_hub_degree[hub_degree])
            through_others = counted.bases[0][counts[links]] * counted.bases[1][hub_degree[links]]
            values[links] = (counted.direct + through_others) ** counted.exponent
            if len(path_weights.per_path):
                values.mul_(table.by_column(path_weights.per_path).view(-1))
            yield values

    def _weighted(self, table: Table, sources: Tensor, paths: Lists, middles: Tensor) -> Iterator[Tensor]:
        (path_weights,) = self.all_path_weights
        sums = table.spread(paths, self.carried[:, middles], table.zeros(len(self.carried)))
        values = add_parts(sums[1:] if len(path_weights.per_path) else sums).view(-1, GROUP)
        values *= path_weights.weighted.by_groups[
            table.by_row(path_weights.weighted.group[sources]), table.by_column(path_weights.weighted.group)
        ]
        if len(path_weights.per_path):
            values += sums[0].view(-1, GROUP) * table.by_column(path_weights.per_path)
        yield values.view(-1)

    def _stored(self, table: Table, sources: Tensor, paths: Lists, middles: Tensor) -> Iterator[Tensor]:
        steps, slots = table.find(paths)
        owner, offset = unroll(paths.length)
        values = table.zeros(1)[0]
        values[slots] = self.all_path_weights[0].stored.values[paths.first[owner[steps]] + offset[steps]]
        yield values

    def _values(self, table: Table, sources: Tensor, paths: Lists, middles: Tensor) -> Iterator[Tensor]:
        compute = {COUNTED: self._counted, WEIGHTED: self._weighted, STORED: self._stored}[self.kind]
        rows = torch.arange(len(sources), device=sources.device)
        for values in compute(table, sources, paths, middles):
            if not self.all_path_weights[0].backtrack:
                table.clear(values, single_columns(rows, sources))
            yield values

    def at(self, table: Table, sources: Tensor) -> Iterator[Tensor]:
        """Yield f [S] of each formula, for the columns that the table has. Other paths are ignored."""
        return self._values(table, sources, *self._paths(sources))

    def everywhere(self, sources: Tensor) -> tuple[Table, Tensor]:
        """Return a table of all the z that the sources reach, and |f| of the first formula in its slots."""
        paths, middles = self._paths(sources)
        links = [own_lists(self.graph, sources)] if self.kind == COUNTED else []
        table = Table([paths, *links], torch.full_like(sources, self.num_nodes))
        values = next(self._values(table, sources, paths, middles))
        return table, values.abs_() if self.kind == STORED else values

    def entries_towards(self, sources: Tensor) -> Entries:
        """Return |f(y, source)| where it is not 0. The x of an entry is the number of its source."""
        table, values = self.everywhere(sources)
        return table.entries(values)
