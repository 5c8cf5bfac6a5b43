"""Scores from a graph filter, which computes whole rows at a time: for rankings, and for given pairs."""

import torch
from torch import Tensor

from tplink.core import ops
from tplink.runtime.progress import with_progress
from tplink.scans.base import Scan
from tplink.solvers.graph_filter import GraphFilter
from tplink.solvers.pieces import CELL_BYTES, CPU_CELLS, GPU_CELLS, LEAST_WIDTH, MOST_WIDTH
from tplink_kernels.arrays import Entries, Wanted


class FilterScan(Scan):
    """A scan of all the pairs of a bipartite or directed graph. A row takes `row_steps` steps."""

    def __init__(self, graph_filter: GraphFilter, row_steps: int) -> None:
        self.graph = graph_filter.graph
        self.filter = graph_filter
        self.steps = (self.graph.degree > 0) * (row_steps + self.graph.num_nodes)

    def _block_size(self, workspace: int) -> int:
        """Return how many rows to compute at once."""
        preferred_cells = CPU_CELLS if self.graph.device.type == "cpu" else GPU_CELLS
        rows_that_fit = min(preferred_cells, workspace // CELL_BYTES) // self.graph.num_nodes
        return min(max(rows_that_fit - rows_that_fit % LEAST_WIDTH, LEAST_WIDTH), MOST_WIDTH)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        found = [Entries.none(rows.device)]
        sides = self.filter.sides
        for nodes in rows.split(self._block_size(workspace)) if len(rows) else []:
            columns = sides.sources if self.graph.is_target[nodes[0]] else sides.targets
            block = self.filter.rows(nodes)
            found.append(ops.select_block(nodes, columns, torch.zeros_like(nodes), block, wanted, workspace))
        return Entries.join(found)

    def entries(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        """Return the score of each pair from the row of its source x, which is computed only once."""
        scores = torch.zeros_like(x, dtype=torch.float64)
        sorted_x, order = x.sort()
        sources, row = sorted_x.unique_consecutive(return_inverse=True)
        column = self.filter.sides.local_id[y[order]]
        size = self._block_size(workspace)
        cuts = [*torch.searchsorted(sorted_x, sources[::size].contiguous()).tolist(), len(x)]
        for number in with_progress(range(len(cuts) - 1), "filtering"):
            block = self.filter.rows(sources[number * size : (number + 1) * size])
            pairs = slice(cuts[number], cuts[number + 1])
            scores[order[pairs]] = block[row[pairs] % size, column[pairs]]
        return scores
