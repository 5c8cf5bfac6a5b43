"""Scores from a graph filter, which computes whole rows at a time: for rankings, and for given pairs."""

import torch
from torch import Tensor

from tplink.core import ops
from tplink.runtime.progress import with_progress
from tplink.scans.base import Scan
from tplink.solvers.graph_filter import GraphFilter
from tplink.solvers.pieces import CELL_BYTES, CPU_CELLS, GPU_CELLS, LEAST_WIDTH, MOST_WIDTH
from tplink_kernels.arrays import Entries, Wanted

BLOCKS_PER_THREAD = 8  # between two reports of progress


class FilterScan(Scan):
    """A scan of all the pairs of a bipartite or directed graph. A row takes `row_steps` steps."""

    def __init__(self, graph_filter: GraphFilter, row_steps: int) -> None:
        self.graph = graph_filter.graph
        self.filter = graph_filter
        self.steps = (self.graph.degree > 0) * (row_steps + self.graph.num_nodes)

    def _block_size(self, workspace: int) -> int:
        """Return how many rows to compute at once."""
        preferred_cells = GPU_CELLS
        if self.graph.device.type == "cpu":
            preferred_cells = CPU_CELLS
            workspace //= torch.get_num_threads()  # each has a block
        rows_that_fit = min(preferred_cells, workspace // CELL_BYTES) // self.graph.num_nodes
        return min(max(rows_that_fit - rows_that_fit % LEAST_WIDTH, LEAST_WIDTH), MOST_WIDTH)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        if not len(rows):
            return Entries.none(rows.device)
        sides = self.filter.sides
        columns = sides.sources if self.graph.is_target[rows[0]] else sides.targets

        def best_of_block(nodes: Tensor) -> Entries:
            """Compute the rows of some nodes, and return their wanted entries."""
            block = self.filter.rows(nodes)
            return ops.select_block(nodes, columns, torch.zeros_like(nodes), block, wanted, workspace)

        return Entries.join(ops.each(best_of_block, rows.split(self._block_size(workspace)), rows.device))

    def entries(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        """Return the score of each pair from the row of its source x, which is computed only once."""
        scores = torch.zeros_like(x, dtype=torch.float64)
        sorted_x, order = x.sort()
        sources, row = sorted_x.unique_consecutive(return_inverse=True)
        column = self.filter.sides.local_id[y[order]]
        size = self._block_size(workspace)
        cuts = [*torch.searchsorted(sorted_x, sources[::size].contiguous()).tolist(), len(x)]

        def score_block(number: int) -> None:
            """Compute one block of rows, and store the scores of its pairs."""
            block = self.filter.rows(sources[number * size : (number + 1) * size])
            pairs = slice(cuts[number], cuts[number + 1])
            scores[order[pairs]] = block[row[pairs] % size, column[pairs]]

        blocks = range(len(cuts) - 1)
        at_once = BLOCKS_PER_THREAD * torch.get_num_threads()
        for first in with_progress(blocks[::at_once], "filtering"):
            ops.each(score_block, blocks[first : first + at_once], x.device)
        return scores
