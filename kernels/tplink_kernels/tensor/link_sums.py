"""For every link of a graph, the number of its common neighbours or the sums of two weights over them.

The links (a, b) must have b < a, and be sorted by a.

The obvious method intersects two lists for each link, and is used where a block of rows is sparse. Where it
is dense, a matrix product of dense tiles gives the same sums faster. Each block takes the cheaper way.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr
from tplink_kernels.card import relative_speed
from tplink_kernels.ragged import degrees, links_of
from tplink_kernels.tensor.intersect import intersect
from tplink_kernels.tensor.table import LIST_BYTES

CELL_BYTES = 72  # the memory for one cell of every tile, and for the lists that fill them
PRODUCTS_PER_SEARCH = 1000  # float64 multiply-adds in the time of one binary search, estimated for an H100


def _dense_rows(graph: Csr[Tensor], first: int, end: int) -> Tensor:
    """Return the rows from `first` to `end` of the adjacency matrix, as float64 [rows, n]."""
    row, position = links_of(graph, torch.arange(first, end, device=graph.starts.device))
    width = len(graph.starts) - 1
    tile = torch.zeros((end - first) * width, dtype=torch.float64, device=row.device)
    return tile.index_fill_(0, row * width + graph.neighbours[position], 1).view(-1, width)


def _by_tiles(
    graph: Csr[Tensor], a: Tensor, b: Tensor, weights: Tensor, first: int, end: int, rows_per_tile: int
) -> Tensor:
    """Return the sums [links, weights] of links whose a is from `first` to `end`, by dense products."""
    rows = _dense_rows(graph, first, end)
    weighted = rows * weights.T[:, None, :]  # [weights, rows, n]
    blocks = [
        weighted @ _dense_rows(graph, start, min(start + rows_per_tile, end)).T
        for start in range(0, end, rows_per_tile)
    ]
    return torch.cat(blocks, dim=2)[:, a - first, b].T


def link_sums(
    graph: Csr[Tensor],
    a: Tensor,
    b: Tensor,
    order: Tensor,
    weights: Tensor | None,
    workspace: int,
    advance: Callable[[float], object],
) -> Tensor:
    """Return the sums of `weights` [n, 2] over each link's common neighbours, as float64 [m, 2].

    Without weights, return the number of common neighbours as int32 [m]. `advance` is called with the
    fraction of the work that each finished part makes up. Only the Numba back end needs `order`.
    """
    num_nodes = len(graph.starts) - 1
    columns = torch.ones((num_nodes, 1), dtype=torch.float64, device=a.device) if weights is None else weights
    out = columns.new_empty((len(a), columns.shape[1]))
    links_per_batch = max(workspace // LIST_BYTES, 1)
    rows_per_tile = max(workspace // (CELL_BYTES * num_nodes), 1)
    speed = relative_speed(a.device)
    products_per_search = PRODUCTS_PER_SEARCH * speed.float64 / speed.memory
    for start in range(0, len(a), links_per_batch):
        batch = slice(start, start + links_per_batch)
        x, y = a[batch].long(), b[batch].long()
        part = out[batch]
        first, end = int(x[0]), int(x[-1]) + 1
        if (end - first) * end * num_nodes < products_per_search * int(degrees(graph, x).sum()):
            tops = range(first, end, rows_per_tile)
            cuts = [
                *torch.searchsorted(x, torch.arange(first, end, rows_per_tile, device=x.device)).tolist(),
                len(x),
            ]
            for top, links in zip(tops, map(slice, cuts, cuts[1:])):
                part[links] = _by_tiles(
                    graph, x[links], y[links], columns, top, min(top + rows_per_tile, end), rows_per_tile
                )
        else:
            part[:] = torch.stack([intersect(graph, x, y, column).weight for column in columns.T], dim=1)
        advance(len(x) / len(a))
    return out[:, 0].int() if weights is None else out
