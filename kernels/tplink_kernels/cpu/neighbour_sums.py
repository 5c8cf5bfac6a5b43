"""A·X for a dense X, with no array of ones for A."""

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import Array, Csr
from tplink_kernels.cpu.lists import links
from tplink_kernels.cpu.runtime import host, in_parallel, kernel, running_total


@kernel
def _neighbour_sums(graph: Csr[Array], rows: Array, dense: Array, out: Array) -> None:
    for i in range(len(rows)):
        total = out[i]
        for place in links(graph, rows[i]):
            term = dense[graph.neighbours[place]]
            for column in range(len(total)):
                total[column] += term[column]


def neighbour_sums(graph: Csr[Tensor], rows: Tensor, dense: Tensor) -> Tensor:
    lists, nodes, terms = host(graph), host(rows), host(dense)
    out = np.zeros((len(nodes), terms.shape[1]))
    steps = (lists.starts[nodes + 1] - lists.starts[nodes]) * (terms.shape[1] // 4 + 1)
    in_parallel(
        lambda first, last, _: _neighbour_sums(lists, nodes[first:last], terms, out[first:last]),
        running_total(steps),
        tuple,
    )
    return torch.from_numpy(out)
