"""Searching adjacency lists."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from tplink_kernels.arrays import Csr
from tplink_kernels.cuda.runtime import BLOCK, launch


@triton.jit
def lower_bound(values: tl.tensor, low: tl.tensor, high: tl.tensor, bound: tl.tensor) -> tl.tensor:
    """In each lane, the first place in [low, high) whose value is at least `bound`, or `high`."""
    # Counting the halvings up front spares a reduction across the program in each.
    span = tl.max(high - low)
    while span > 0:
        searching = low < high
        middle = (low + high) >> 1
        less = tl.load(values + middle, mask=searching, other=0) < bound
        low = tl.where(searching & less, middle + 1, low)
        high = tl.where(searching & ~less, middle, high)
        span = span >> 1
    return low


@triton.jit
def has_link(
    starts: tl.tensor, neighbours: tl.tensor, x: tl.tensor, y: tl.tensor, live: tl.tensor
) -> tl.tensor:
    first = tl.load(starts + x, mask=live, other=0)
    last = tl.load(starts + x + 1, mask=live, other=0)
    place = lower_bound(neighbours, first, last, y)
    return live & (tl.load(neighbours + place, mask=place < last, other=-1) == y)


@triton.jit
def program_lists(
    starts: tl.tensor, order: tl.tensor, nodes: tl.tensor, count: int, LISTS: tl.constexpr
) -> tuple[tl.tensor, ...]:
    """This program's items, which of them exist, and the first and last places of their nodes' lists."""
    slot = tl.program_id(0).to(tl.int64) * LISTS + tl.arange(0, LISTS)
    live = slot < count
    item = tl.load(order + slot, mask=live, other=0)
    node = tl.load(nodes + item, mask=live, other=0)
    return (
        item,
        live,
        tl.load(starts + node, mask=live, other=0),
        tl.load(starts + node + 1, mask=live, other=0),
    )


@triton.jit(do_not_specialize=["count"])
def _locate(
    starts: tl.tensor,
    neighbours: tl.tensor,
    nodes: tl.tensor,
    bounds: tl.tensor,
    out: tl.tensor,
    count: int,
    BLOCK: tl.constexpr,
) -> None:
    item = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    live = item < count
    node = tl.load(nodes + item, mask=live, other=0)
    first = tl.load(starts + node, mask=live, other=0)
    last = tl.load(starts + node + 1, mask=live, other=0)
    bound = tl.load(bounds + item, mask=live, other=0)
    tl.store(out + item, lower_bound(neighbours, first, last, bound), mask=live)


def locate(graph: Csr[Tensor], nodes: Tensor, bounds: Tensor) -> Tensor:
    """The place of each node's first neighbour that is at least its bound, or the end of its list."""
    out = torch.empty(len(nodes), dtype=torch.int64, device=nodes.device)
    launch(_locate, len(nodes), BLOCK, *graph, nodes, bounds, out, len(nodes), BLOCK=BLOCK)
    return out
