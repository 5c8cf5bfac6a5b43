"""A·X for a dense X, with no array of ones for A."""

from torch import Tensor
from torch.nn.functional import embedding_bag

from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import degrees, links_of, offsets


def neighbour_sums(graph: Csr[Tensor], rows: Tensor, dense: Tensor) -> Tensor:
    neighbours = graph.neighbours[links_of(graph, rows)[1]].long()
    return embedding_bag(neighbours, dense, offsets(degrees(graph, rows))[:-1], mode="sum")
