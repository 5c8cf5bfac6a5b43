"""Products with a dense matrix that has a row for each node."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import degrees, links_of, offsets


def neighbour_sums(graph: Csr[Tensor], rows: Tensor | None, dense: Tensor) -> Tensor:
    if rows is not None:
        graph = Csr(offsets(degrees(graph, rows)), graph.neighbours[links_of(graph, rows)[1]])
    return embedding_bag(graph.neighbours.long(), dense.contiguous(), graph.starts[:-1], mode="sum")


def column_dots(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(0)


def row_dots(dense: Tensor, x: Tensor, y: Tensor, workspace: int) -> Tensor:
    size = max(workspace // (64 * dense.shape[1]), 1)
    return torch.cat([(dense[a] * dense[b]).sum(1) for a, b in zip(x.split(size), y.split(size))])
