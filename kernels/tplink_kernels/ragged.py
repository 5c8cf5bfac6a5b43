"""Operations on lists of unequal length that are laid end to end, in plain torch for any device."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import Csr


def scattered(count: int, device: torch.device) -> Tensor:
    """Return `count` numbers that cover [0, 1) evenly, without a random seed.

    They are the fractional parts of the multiples of the golden ratio.
    """
    return torch.arange(count, device=device).double().mul_((5**0.5 - 1) / 2).frac_()


def offsets(lengths: Tensor) -> Tensor:
    """Return where each list starts when they are laid end to end, and then where the last one ends."""
    return torch.cat([lengths.new_zeros(1), lengths.cumsum(0)])


def sorted_distinct(keys: Tensor) -> Tensor:
    """Return the distinct keys in ascending order. This may reorder `keys` itself."""
    if keys.device.type != "cpu":
        return keys.unique()
    # NumPy sorts in place, and three times as fast as torch, which also computes the permutation.
    values = keys.numpy()
    values.sort()
    is_new = values[1:] != values[:-1]
    return keys if is_new.all() else torch.from_numpy(values[np.concatenate([[True], is_new])])


def sort_stably(keys: Tensor) -> tuple[Tensor, Tensor]:
    """Sort whole numbers ≥ 0, with equal ones in their order. Return them and their old positions."""
    position_bits = len(keys).bit_length()
    if keys.device.type != "cpu" or not len(keys) or int(keys.max()).bit_length() + position_bits > 63:
        return tuple(keys.sort(stable=True))  # type: ignore[return-value]
    # With its position in its low bits, each key can go through the faster sort of `sorted_distinct`.
    packed = torch.arange(len(keys)).add_(keys, alpha=2**position_bits)
    packed.numpy().sort()
    return (packed >> position_bits).to(keys.dtype), packed.bitwise_and_(2**position_bits - 1)


def positions_of(values: Tensor, value: int) -> Tensor:
    """Return the ascending positions at which `values` equals `value`."""
    if values.device.type != "cpu":
        return (values == value).nonzero().squeeze(1)
    return torch.from_numpy(np.flatnonzero(values.numpy() == value))  # NumPy is five times as fast here.


def unroll(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return, for each item of lists with these lengths, the number of its list and its offset in it.

    For lengths [2, 0, 1], the lists are [0, 0, 2] and the offsets are [0, 1, 0].
    """
    owner = torch.repeat_interleave(lengths)
    return owner, torch.arange(len(owner), device=lengths.device) - offsets(lengths).index_select(0, owner)


def offsets_in_lists(owner: Tensor) -> Tensor:
    """Return each item's offset in its list, given the ascending numbers of the items' lists."""
    return torch.arange(len(owner), device=owner.device) - torch.searchsorted(owner, owner)


def degrees(graph: Csr[Tensor], nodes: Tensor) -> Tensor:
    """Return the degree of each of the nodes."""
    return graph.starts[nodes + 1] - graph.starts[nodes]


def all_links(graph: Csr[Tensor]) -> tuple[Tensor, Tensor]:
    """Return the two ends of every link, in both directions and in the order of `graph.neighbours`."""
    x = torch.repeat_interleave(graph.starts.diff(), output_size=len(graph.neighbours))
    return x, graph.neighbours.long()


def links_of(graph: Csr[Tensor], nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Return two positions for each link of the nodes: in `nodes`, and in `graph.neighbours`."""
    owner, offset = unroll(degrees(graph, nodes))
    return owner, graph.starts[nodes][owner] + offset


def slices(costs: Tensor, limit: float) -> Iterator[slice]:
    """Cut the items into consecutive slices that each cost at most `limit` beyond their first item."""
    if not len(costs):
        return
    spent = costs.double().cumsum(0).div(limit).floor()
    cuts = (spent[1:] != spent[:-1]).nonzero().squeeze(1).add(1).tolist()
    yield from map(slice, [0, *cuts], [*cuts, len(costs)])
