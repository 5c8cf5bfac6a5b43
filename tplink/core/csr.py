"""Functions that build adjacency lists from pairs, in plain torch."""

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import offsets, sort_stably, sorted_distinct


def pack(x: Tensor, y: Tensor, out: Tensor | None = None) -> Tensor:
    """Pack each pair into one int64 key. The keys sort in the same order as the pairs."""
    return torch.add(y, x, alpha=2**32, out=out)


def unpack(keys: Tensor) -> tuple[Tensor, Tensor]:
    """Return the pairs (x, y) that `pack` turned into these keys."""
    return keys >> 32, keys & (2**32 - 1)


def symmetric_csr(x: Tensor, y: Tensor, num_nodes: int) -> Csr[Tensor]:
    """Return the adjacency lists of some undirected links, with repeated links merged."""
    keys = x.new_empty(2 * len(x))
    pack(x, y, keys[: len(x)])
    pack(y, x, keys[len(x) :])
    keys = sorted_distinct(keys)
    return Csr(torch.searchsorted(keys, torch.arange(num_nodes + 1, device=keys.device) << 32), keys.int())


def inverse(order: Tensor) -> Tensor:
    """Return the inverse of a permutation: the position of each value in `order`."""
    return torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))


def assemble(a: Tensor, b: Tensor, num_nodes: int) -> tuple[Csr[Tensor], Tensor]:
    """Build adjacency lists from distinct, sorted int32 links with a > b.

    Return the lists, and the number of the link at each of their 2m positions.
    """
    # A node's list has two runs: its neighbours with smaller ids, and then those with larger ids.
    lengths = torch.stack([a.bincount(minlength=num_nodes), b.bincount(minlength=num_nodes)], dim=1)
    downwards = torch.arange(2 * num_nodes, device=a.device).remainder(2).eq(0)
    downwards = downwards.repeat_interleave(lengths.flatten().int(), output_size=2 * len(a))
    by_b = sort_stably(b)[1].int()

    def in_list_order(down: Tensor, up: Tensor) -> Tensor:
        """Merge the values for the smaller and for the larger neighbours into the order of the lists."""
        return down.new_empty(2 * len(a)).masked_scatter_(downwards, down).masked_scatter_(~downwards, up)

    lists = Csr(offsets(lengths.sum(1)), in_list_order(b, a.index_select(0, by_b)))
    return lists, in_list_order(torch.arange(len(a), dtype=torch.int32, device=a.device), by_b)


def connected_labels(x: Tensor, y: Tensor, num_nodes: int) -> Tensor:
    """Return the least node in each node's component, from links listed in both directions."""
    label = torch.arange(num_nodes, device=x.device)
    while len(x):
        label.scatter_reduce_(0, x, y, "amin")
        while not label.equal(jumped := label[label]):
            label = jumped
        x, y = label.index_select(0, x), label.index_select(0, y)
        apart = (x != y).nonzero().squeeze(1)
        x, y = x.index_select(0, apart), y.index_select(0, apart)
    return label
