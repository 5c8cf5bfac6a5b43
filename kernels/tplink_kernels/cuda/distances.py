"""The length of a shortest path between the ends of each pair, or 0 with none.

A tile of sources is searched breadth first, all in step. A row stops when it has reached all its pairs.
"""

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr
from tplink_kernels.cuda.tile import pairs_by_source


def distances(graph: Csr[Tensor], x: Tensor, y: Tensor, workspace: int) -> Tensor:
    out = torch.zeros(len(x), dtype=torch.float64, device=x.device)
    everything = torch.full_like(graph.starts, len(graph.starts))
    for tile, sources, row, pair in pairs_by_source(graph, x, everything, workspace):
        shell, level = torch.arange(len(sources), device=x.device) * tile.width + sources, 0
        tile.cells.index_fill_(0, shell, 1)
        lengths, ends = out.new_zeros(len(pair)), row * tile.width + y[pair]
        while len(shell):
            shell, level = tile.spread(tile.entries(shell, out.new_ones(len(shell)))), level + 1
            reached = tile.cells[ends] > 0
            lengths.masked_fill_(reached & (lengths == 0), level)
            pairs_left = torch.zeros_like(sources).index_add_(0, row, (~reached).long())
            shell = shell[pairs_left[shell // tile.width] > 0]
        out[pair] = lengths
        tile.cells.zero_()
    return out
