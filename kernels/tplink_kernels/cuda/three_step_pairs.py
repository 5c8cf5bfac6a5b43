"""Σ f(x, z) over the neighbours z of y, for given pairs: each source is expanded once, into a tile."""

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr, Relay
from tplink_kernels.cuda.relay import Arrivals
from tplink_kernels.cuda.tile import Tile
from tplink_kernels.ragged import offsets


def three_step_pairs(
    graph: Csr[Tensor], x: Tensor, y: Tensor, wedges: Tensor, relay: Relay[Tensor], workspace: int
) -> Tensor:
    x, order = x.sort()
    sources, row, sizes = torch.unique_consecutive(x, return_inverse=True, return_counts=True)
    arrivals = Arrivals(graph, relay)
    tile, batches = Tile.for_batches(graph, wedges[sources] + arrivals.degree[sources], workspace)
    pairs_before = offsets(sizes)
    out = torch.empty(len(x), dtype=torch.float64, device=x.device)
    for batch in batches:
        pairs = slice(int(pairs_before[batch.start]), int(pairs_before[batch.stop]))
        touched = arrivals.fill(tile, sources[batch])
        out[order[pairs]] = tile.gather(row[pairs] - batch.start, y[order[pairs]])
        tile.cells.index_fill_(0, touched, 0)
    return out
