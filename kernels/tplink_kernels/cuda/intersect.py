"""The common neighbours of given pairs.

A warp's lanes walk the shorter list of a pair and search the longer. Pairs are sorted by the shorter list,
so that those of one program end together.
"""

from itertools import zip_longest

import torch
import triton
import triton.language as tl
from torch import Tensor

from tplink_kernels.arrays import Csr, Overlap
from tplink_kernels.cuda.exact_sums import exact_parts
from tplink_kernels.cuda.lists import has_link, locate, program_lists
from tplink_kernels.cuda.runtime import ITEM_BYTES, LANES, LISTS, launch
from tplink_kernels.ragged import degrees, links_of, slices


@triton.jit(do_not_specialize=["count"])
def _intersect(
    starts: tl.tensor,
    neighbours: tl.tensor,
    order: tl.tensor,
    walked: tl.tensor,
    searched: tl.tensor,
    also_searched: tl.tensor | None,
    weights: tl.tensor | None,
    finer_weights: tl.tensor | None,
    out: tl.tensor,
    count: int,
    LISTS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    item, live, first, last = program_lists(starts, order, walked, count, LISTS)
    place = first[:, None] + tl.arange(0, LANES)[None, :]
    zeros = tl.zeros((LISTS, LANES), tl.int64)
    other = tl.load(searched + item, mask=live, other=0)[:, None] + zeros
    if also_searched is not None:
        third = tl.load(also_searched + item, mask=live, other=0)[:, None] + zeros
    size = tl.zeros((LISTS, LANES), tl.int32)
    total = tl.zeros((LISTS, LANES), tl.float64)
    finer = tl.zeros((LISTS, LANES), tl.float64)
    left = tl.max(last - first)
    while left > 0:
        inside = place < last[:, None]
        z = tl.load(neighbours + place, mask=inside, other=0)
        common = has_link(starts, neighbours, other, z, inside)
        if also_searched is not None:
            common = has_link(starts, neighbours, third, z, common)
        size += common.to(tl.int32)
        if weights is not None:
            total += tl.load(weights + z, mask=common, other=0.0)
        if finer_weights is not None:
            finer += tl.load(finer_weights + z, mask=common, other=0.0)
        place += LANES
        left -= LANES
    tl.store(out + 3 * item, tl.sum(size, 1).to(tl.float64), mask=live)
    tl.store(out + 3 * item + 1, tl.sum(total, 1), mask=live)
    tl.store(out + 3 * item + 2, tl.sum(finer, 1), mask=live)


def _launch(graph: Csr[Tensor], order: Tensor, *lists_and_weights: Tensor | None) -> tuple[Tensor, ...]:
    """The counts, and the sums of both weights."""
    count = len(order)
    out = torch.empty((count, 3), dtype=torch.float64, device=order.device)
    launch(_intersect, count, LISTS, *graph, order, *lists_and_weights, out, count, LISTS=LISTS, LANES=LANES)
    return out.unbind(1)


def intersect(graph: Csr[Tensor], x: Tensor, y: Tensor, weights: Tensor) -> Overlap:
    short, long = torch.maximum(x, y), torch.minimum(x, y)
    order = short.int().argsort()
    parts = exact_parts(graph, weights) if len(weights) else []
    sums = []
    for two in [*zip_longest(parts[::2], parts[1::2])] or [(None, None)]:  # one launch, but for odd weights
        size, *more = _launch(graph, order, short, long, None, *two)
        sums += more
    return Overlap(size, sum(sums[1:], sums[0]))


def linked(graph: Csr[Tensor], x: Tensor, y: Tensor) -> Tensor:
    if not len(graph.neighbours):
        return torch.zeros(len(x), dtype=torch.bool, device=x.device)
    place = locate(graph, x, y)
    return (place < graph.starts[x + 1]) & (graph.neighbours[place.clamp(max=len(graph.neighbours) - 1)] == y)


def links_among_common(graph: Csr[Tensor], x: Tensor, y: Tensor, workspace: int) -> Tensor:
    """Half the sum, over the common neighbours u, of the neighbours that x, y and u all share."""
    short, long = torch.maximum(x, y), torch.minimum(x, y)
    ends = torch.zeros(len(x), dtype=torch.float64, device=x.device)
    for batch in slices(degrees(graph, short), workspace / ITEM_BYTES):
        pair, place = links_of(graph, short[batch])
        pair, u = pair + batch.start, graph.neighbours[place].long()
        common = linked(graph, long[pair], u).nonzero().squeeze(1)
        pair, u = pair[common], u[common]
        walked, searched = torch.maximum(short[pair], u), torch.minimum(short[pair], u)
        ends.index_add_(
            0, pair, _launch(graph, walked.int().argsort(), walked, searched, long[pair], None, None)[0]
        )
    return ends / 2
