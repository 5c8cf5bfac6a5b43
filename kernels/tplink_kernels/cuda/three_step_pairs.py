"""Σ f(x, z) over the neighbours z of y, for given pairs: each source is expanded once, into a tile."""

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr, Relay
from tplink_kernels.cuda.relay import Arrivals
from tplink_kernels.cuda.tile import pairs_by_source


def three_step_pairs(
    graph: Csr[Tensor], x: Tensor, y: Tensor, wedges: Tensor, relay: Relay[Tensor], workspace: int
) -> Tensor:
    arrivals, out = Arrivals(graph, relay), torch.empty(len(x), dtype=torch.float64, device=x.device)
    for tile, sources, row, pair in pairs_by_source(graph, x, wedges + arrivals.degree, workspace):
        touched = arrivals.fill(tile, sources)
        out[pair] = tile.gather(row, y[pair])
        tile.cells.index_fill_(0, touched, 0)
    return out
