"""Σ f(x, z) over the neighbours z of y, for given pairs: each source is expanded once, into a tile."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr, Relay
from tplink_kernels.cuda.relay import Arrivals
from tplink_kernels.cuda.tile import pairs_by_source


def three_step_pairs(
    graph: Csr[Tensor], x: Tensor, y: Tensor, wedges: Tensor, relays: Sequence[Relay[Tensor]], workspace: int
) -> Tensor:
    arrivals = [Arrivals(graph, relay) for relay in relays]
    out = torch.empty((len(relays), len(x)), dtype=torch.float64, device=x.device)
    for tile, sources, row, pair in pairs_by_source(graph, x, wedges + arrivals[0].degree, workspace):
        for sums, arrival in zip(out, arrivals):
            touched = arrival.fill(tile, sources)
            sums[pair] = tile.gather(row, y[pair])
            tile.cells.index_fill_(0, touched, 0)
    return out
