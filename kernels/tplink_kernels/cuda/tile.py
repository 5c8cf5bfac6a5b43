"""A dense block of rows that is filled with atomics, and read and cleared only where it was touched.

Work is dealt out by step, not by row or list, so a hub is shared among many programs.
"""

from collections.abc import Iterator

import torch
import triton
import triton.language as tl
from torch import Tensor

from tplink_kernels.arrays import Csr, Entries
from tplink_kernels.cuda.lists import locate, lower_bound, program_lists
from tplink_kernels.cuda.runtime import BLOCK, ITEM_BYTES, LANES, LISTS, launch
from tplink_kernels.ragged import links_of, offsets, slices


@triton.jit(do_not_specialize=["steps", "width"])
def _spread(
    neighbours: tl.tensor,
    steps_before: tl.tensor,
    first_item: tl.tensor,
    first_place: tl.tensor,
    rows: tl.tensor,
    values: tl.tensor,
    cells: tl.tensor,
    touched: tl.tensor | None,
    used: tl.tensor | None,
    steps: int,
    width: int,
    LARGEST: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    program = tl.program_id(0).to(tl.int64)
    step = program * BLOCK + tl.arange(0, BLOCK)
    live = step < steps
    zeros = tl.zeros((BLOCK,), tl.int64)
    low = tl.load(first_item + program) + zeros
    high = tl.load(first_item + program + 1) + zeros
    item = lower_bound(steps_before + 1, low, high, step + 1)
    place = tl.load(first_place + item, mask=live, other=0) + step
    place -= tl.load(steps_before + item, mask=live, other=0)
    cell = tl.load(rows + item, mask=live, other=0) * width + tl.load(neighbours + place, mask=live, other=0)
    value = tl.load(values + item, mask=live, other=0)
    if LARGEST:
        before = tl.atomic_max(cells + cell, value, mask=live, sem="relaxed")
    else:
        before = tl.atomic_add(cells + cell, value, mask=live, sem="relaxed")
    if touched is not None:
        fresh = live & (before == 0)
        base = tl.atomic_add(used, tl.sum(fresh.to(tl.int32)).to(tl.int64), sem="relaxed")
        tl.store(touched + base + tl.cumsum(fresh.to(tl.int32), 0) - 1, cell, mask=fresh)


@triton.jit(do_not_specialize=["count", "width"])
def _gather(
    starts: tl.tensor,
    neighbours: tl.tensor,
    order: tl.tensor,
    rows: tl.tensor,
    nodes: tl.tensor,
    cells: tl.tensor,
    out: tl.tensor,
    count: int,
    width: int,
    LISTS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    item, live, first, last = program_lists(starts, order, nodes, count, LISTS)
    row = cells + tl.load(rows + item, mask=live, other=0) * width
    place = first[:, None] + tl.arange(0, LANES)[None, :]
    total = tl.zeros((LISTS, LANES), tl.float64)
    left = tl.max(last - first)
    while left > 0:
        inside = place < last[:, None]
        z = tl.load(neighbours + place, mask=inside, other=0)
        total += tl.load(row[:, None] + z, mask=inside, other=0.0)
        place += LANES
        left -= LANES
    tl.store(out + item, tl.sum(total, 1), mask=live)


class Tile:
    """float64 [rows, n], flat. It is all 0 again after each `drain`."""

    def __init__(self, graph: Csr[Tensor], rows: int) -> None:
        self.graph = graph
        self.width = len(graph.starts) - 1
        self.cells = torch.zeros(rows * self.width, dtype=torch.float64, device=graph.starts.device)

    @staticmethod
    def for_batches(graph: Csr[Tensor], entries: Tensor, workspace: int) -> tuple["Tile", list[slice]]:
        """Batches of rows with up to so many entries each, and a tile that holds any one of them."""
        width = len(graph.starts) - 1
        batches = list(slices(8 * width + ITEM_BYTES * entries.clamp(max=width), workspace / 2))
        return Tile(graph, max((batch.stop - batch.start for batch in batches), default=0)), batches

    def spread(self, items: Entries, stops: Tensor | None = None, track: bool = True) -> Tensor:
        """Add each value to its row x, in the columns next to its node y and below stops[x].

        Integer values keep the largest instead. With `track` (values > 0), return the cells that were 0.
        """
        first = self.graph.starts[items.y]
        last = (
            self.graph.starts[items.y + 1] if stops is None else locate(self.graph, items.y, stops[items.x])
        )
        steps_before = offsets(last - first)
        steps = int(steps_before[-1])
        program_starts = torch.arange(triton.cdiv(steps, BLOCK) + 1, device=first.device) * BLOCK
        first_item = torch.searchsorted(steps_before[1:], program_starts, right=True)
        touched, used = first.new_empty(min(steps, len(self.cells)) if track else 0), first.new_zeros(1)
        largest = not items.value.is_floating_point()
        lists = self.graph.neighbours, steps_before, first_item, first, items.x, items.value
        outputs = self.cells.view(items.value.dtype), *((touched, used) if track else (None, None))
        launch(_spread, steps, BLOCK, *lists, *outputs, steps, self.width, LARGEST=largest, BLOCK=BLOCK)
        return touched[: int(used)] if track else touched

    def drain(self, touched: Tensor) -> Tensor:
        values = self.cells[touched]
        self.cells.index_fill_(0, touched, 0)
        return values

    def entries(self, touched: Tensor, values: Tensor) -> Entries:
        return Entries(touched // self.width, touched % self.width, values)

    def two_steps(
        self, rows: Tensor, parts: list[Tensor], stops: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        """The cells of rows of A·diag(part)·A where the first part (≥ 0) reaches, and each part's values."""
        row, place = links_of(self.graph, rows)
        middle = self.graph.neighbours[place].long()
        items = Entries(row, middle, parts[0][middle])
        items = items.take(items.value > 0)
        touched = self.spread(items, stops)
        totals = [self.drain(touched)]
        for part in parts[1:]:
            self.spread(items._replace(value=part[items.y]), stops, track=False)
            totals.append(self.drain(touched))
        return touched, totals

    def gather(self, rows: Tensor, nodes: Tensor) -> Tensor:
        """The sum of each row over its node's neighbours, in an order that depends on the node alone."""
        count, out = len(rows), self.cells.new_empty(len(rows))
        lists = *self.graph, nodes.int().argsort(), rows, nodes
        launch(_gather, count, LISTS, *lists, self.cells, out, count, self.width, LISTS=LISTS, LANES=LANES)
        return out


def pairs_by_source(
    graph: Csr[Tensor], x: Tensor, entries: Tensor, workspace: int
) -> Iterator[tuple[Tile, Tensor, Tensor, Tensor]]:
    """Batches of x, each of up to entries[x]: a tile, its sources, and their pairs' rows and places."""
    x, order = x.sort()
    sources, row, sizes = torch.unique_consecutive(x, return_inverse=True, return_counts=True)
    tile, batches = Tile.for_batches(graph, entries[sources], workspace)
    stops = torch.tensor([0, *(batch.stop for batch in batches)]).to(x.device)
    cuts = offsets(sizes)[stops].tolist()
    for batch, pairs in zip(batches, map(slice, cuts, cuts[1:])):
        yield tile, sources[batch], row[pairs] - batch.start, order[pairs]
