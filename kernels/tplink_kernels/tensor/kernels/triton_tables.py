"""The Triton kernels that fill and read a table of rows.

The obvious way gives each list to one program, but then a hub's list holds up the whole launch. So most of
these kernels deal out steps instead: a program takes BLOCK consecutive steps, of whichever lists.
Only `gather` walks whole lists, because its sums must be added in a fixed order.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from tplink_kernels.ragged import offsets
from tplink_kernels.tensor.kernels import arguments
from tplink_kernels.tensor.kernels.arguments import Layout, Lists
from tplink_kernels.tensor.kernels.triton_launch import BLOCK, LANES, LISTS, launch
from tplink_kernels.tensor.kernels.triton_lists import lower_bound

EMPTY = tl.constexpr(arguments.EMPTY)
GOLDEN_RATIO_BITS = tl.constexpr(arguments.GOLDEN_RATIO_BITS)
FRACTION_STEPS = tl.constexpr(arguments.FRACTION_STEPS)


@triton.jit
def _own_steps(
    columns: tl.tensor,
    first: tl.tensor,
    rows: tl.tensor,
    steps_before: tl.tensor,
    first_list: tl.tensor,
    steps: tl.tensor,
    BLOCK: tl.constexpr,
) -> tuple[tl.tensor, ...]:
    """Return this program's steps, which of them exist, and the list, row, column and position of each."""
    program = tl.program_id(0).to(tl.int64)
    step = program * BLOCK + tl.arange(0, BLOCK)
    live = step < steps
    zeros = tl.zeros((BLOCK,), tl.int64)
    low = tl.load(first_list + program) + zeros
    high = tl.load(first_list + program + 1) + zeros
    owner = lower_bound(steps_before + 1, low, high, step + 1)
    position = tl.load(first + owner, mask=live, other=0) + step
    position -= tl.load(steps_before + owner, mask=live, other=0)
    row = tl.load(rows + owner, mask=live, other=0)
    return step, live, owner, row, tl.load(columns + position, mask=live, other=0), position


def _launch_by_steps(kernel: Any, layout: Layout, lists: Lists, *more: Any, **constants: Any) -> None:
    steps_before = offsets(lists.length)
    steps = int(steps_before[-1])
    first_steps = torch.arange(0, steps + BLOCK, BLOCK, device=steps_before.device)
    first_list = torch.searchsorted(steps_before[1:], first_steps, right=True)
    work = lists.columns, lists.first, lists.row, steps_before, first_list, steps
    launch(kernel, steps, BLOCK, *layout, *work, *more, BLOCK=BLOCK, **constants)


@triton.jit
def _hash(column: tl.tensor, size: tl.tensor) -> tl.tensor:
    """Return the slot, counted from the start of its row, where the search for a column begins."""
    hashed = column.to(tl.uint32) * GOLDEN_RATIO_BITS  # wraps round at 32 bits
    return (hashed.to(tl.int64) * size) >> 32


@triton.jit
def _search(
    starts: tl.tensor,
    is_hashed: tl.tensor,
    slot_columns: tl.tensor,
    row: tl.tensor,
    column: tl.tensor,
    live: tl.tensor,
) -> tl.tensor:
    """Return the slot of each lane's column, or EMPTY."""
    start = tl.load(starts + row, mask=live, other=0)
    size = tl.load(starts + row + 1, mask=live, other=0) - start
    searching = live & (tl.load(is_hashed + row, mask=live, other=0) != 0)
    found = tl.where(live & ~searching & (column < size), start + column, EMPTY)
    offset = _hash(column, size)
    while tl.max(searching.to(tl.int32)) > 0:
        held = tl.load(slot_columns + start + offset, mask=searching, other=EMPTY)
        found = tl.where(searching & (held == column), start + offset, found)
        searching = searching & (held > column)
        offset = tl.where(offset + 1 == size, 0, offset + 1)
    return found


@triton.jit(do_not_specialize=["steps"])
def _insert(
    starts: tl.tensor,
    is_hashed: tl.tensor,
    slot_columns: tl.tensor,
    columns: tl.tensor,
    first: tl.tensor,
    rows: tl.tensor,
    steps_before: tl.tensor,
    first_list: tl.tensor,
    steps: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    _, moving, _, row, column, _ = _own_steps(columns, first, rows, steps_before, first_list, steps, BLOCK)
    start = tl.load(starts + row, mask=moving, other=0)
    size = tl.load(starts + row + 1, mask=moving, other=0) - start
    offset = _hash(column, size)
    # One atomic both claims a slot and tells which column lost it, so programs can interleave in any way.
    while tl.max(moving.to(tl.int32)) > 0:
        before = tl.atomic_max(slot_columns + start + offset, column, mask=moving, sem="relaxed")
        moving = moving & (before != EMPTY) & (before != column)
        column = tl.minimum(before, column)
        offset = tl.where(offset + 1 == size, 0, offset + 1)


def insert(layout: Layout, lists: Lists) -> None:
    _launch_by_steps(_insert, layout, lists)


@triton.jit(do_not_specialize=["steps"])
def _find(
    starts: tl.tensor,
    is_hashed: tl.tensor,
    slot_columns: tl.tensor,
    columns: tl.tensor,
    first: tl.tensor,
    rows: tl.tensor,
    steps_before: tl.tensor,
    first_list: tl.tensor,
    steps: tl.int64,
    out: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    step, live, _, row, column, _ = _own_steps(columns, first, rows, steps_before, first_list, steps, BLOCK)
    tl.store(out + step, _search(starts, is_hashed, slot_columns, row, column, live), mask=live)


def find(layout: Layout, lists: Lists) -> Tensor:
    out = torch.empty(int(lists.length.sum()), dtype=torch.int64, device=lists.row.device)
    _launch_by_steps(_find, layout, lists, out)
    return out


@triton.jit(do_not_specialize=["steps", "num_lists", "num_slots"])
def _spread(
    starts: tl.tensor,
    is_hashed: tl.tensor,
    slot_columns: tl.tensor,
    columns: tl.tensor,
    first: tl.tensor,
    rows: tl.tensor,
    steps_before: tl.tensor,
    first_list: tl.tensor,
    steps: tl.int64,
    values: tl.tensor,
    sums: tl.tensor,
    sizes: tl.tensor | None,
    largest: tl.tensor | None,
    num_lists: tl.int64,
    num_slots: tl.int64,
    VALUES: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    _, live, owner, row, column, _ = _own_steps(columns, first, rows, steps_before, first_list, steps, BLOCK)
    slot = _search(starts, is_hashed, slot_columns, row, column, live)
    present = slot != EMPTY
    for number in tl.static_range(VALUES):
        value = tl.load(values + number * num_lists + owner, mask=present, other=0.0)
        tl.atomic_add(sums + number * num_slots + slot, value, mask=present, sem="relaxed")
    if largest is not None:
        size = tl.load(sizes + owner, mask=present, other=0)
        # Long lists come first, so a plain load mostly shows that the costly atomic is not needed.
        is_larger = present & (tl.load(largest + slot, mask=present, other=0) < size)
        tl.atomic_max(largest + slot, size, mask=is_larger, sem="relaxed")


def spread(
    layout: Layout, lists: Lists, values: Tensor, sums: Tensor, sizes: Tensor | None, largest: Tensor | None
) -> None:
    counts = values.shape[1], sums.shape[1]
    _launch_by_steps(_spread, layout, lists, values, sums, sizes, largest, *counts, VALUES=len(values))


@triton.jit(do_not_specialize=["steps", "num_slots"])
def _spread_products(
    starts: tl.tensor,
    is_hashed: tl.tensor,
    slot_columns: tl.tensor,
    columns: tl.tensor,
    first: tl.tensor,
    rows: tl.tensor,
    steps_before: tl.tensor,
    first_list: tl.tensor,
    steps: tl.int64,
    weights: tl.tensor,
    factors: tl.tensor,
    sums: tl.tensor | None,
    units: tl.tensor | None,
    largest: tl.tensor | None,
    num_slots: tl.int64,
    BLOCK: tl.constexpr,
) -> None:
    _, live, owner, row, column, position = _own_steps(
        columns, first, rows, steps_before, first_list, steps, BLOCK
    )
    slot = _search(starts, is_hashed, slot_columns, row, column, live)
    present = slot != EMPTY
    product = tl.load(factors + owner, mask=present, other=0.0)
    product *= tl.load(weights + position, mask=present, other=0.0)
    if largest is not None:  # the bits of floats that are not negative sort as integers do
        tl.atomic_max(largest + slot, product.to(tl.int64, bitcast=True), mask=present, sem="relaxed")
    if units is not None:
        in_units = product / tl.load(units + slot, mask=present, other=1.0)
        product = tl.floor(in_units)
        rest = tl.floor((in_units - product) * FRACTION_STEPS)
        tl.atomic_add(sums + num_slots + slot, rest, mask=present & (rest > 0), sem="relaxed")
    if sums is not None:
        tl.atomic_add(sums + slot, product, mask=present, sem="relaxed")


def spread_products(
    layout: Layout, lists: Lists, factors: Tensor, sums: Tensor, units: Tensor | None
) -> None:
    _launch_by_steps(
        _spread_products, layout, lists, lists.weights, factors, sums, units, None, sums.shape[1]
    )


def largest_products(layout: Layout, lists: Lists, factors: Tensor, largest: Tensor) -> None:
    as_bits = largest.view(torch.int64)
    _launch_by_steps(
        _spread_products, layout, lists, lists.weights, factors, None, None, as_bits, len(largest)
    )


@triton.jit(do_not_specialize=["count"])
def _gather(
    starts: tl.tensor,
    is_hashed: tl.tensor,
    slot_columns: tl.tensor,
    columns: tl.tensor,
    first: tl.tensor,
    length: tl.tensor,
    rows: tl.tensor,
    weights: tl.tensor | None,
    order: tl.tensor,
    values: tl.tensor,
    out: tl.tensor,
    count: tl.int64,
    LISTS: tl.constexpr,
    LANES: tl.constexpr,
) -> None:
    turn = tl.program_id(0).to(tl.int64) * LISTS + tl.arange(0, LISTS)
    live = turn < count
    owner = tl.load(order + turn, mask=live, other=0)
    start = tl.load(first + owner, mask=live, other=0)
    end = start + tl.load(length + owner, mask=live, other=0)
    row = tl.load(rows + owner, mask=live, other=0)[:, None] + tl.zeros((LISTS, LANES), tl.int64)
    position = start[:, None] + tl.arange(0, LANES)[None, :]
    total = tl.zeros((LISTS, LANES), tl.float64)
    left = tl.max(end - start)
    while left > 0:
        inside = position < end[:, None]
        column = tl.load(columns + position, mask=inside, other=0)
        slot = _search(starts, is_hashed, slot_columns, row, column, inside)
        value = tl.load(values + slot, mask=slot != EMPTY, other=0.0)
        if weights is not None:
            value *= tl.load(weights + position, mask=slot != EMPTY, other=0.0)
        total += value
        position += LANES
        left -= LANES
    tl.store(out + owner, tl.sum(total, 1), mask=live)


def gather(layout: Layout, lists: Lists, values: Tensor) -> Tensor:
    count = len(lists.row)
    out = torch.empty(count, dtype=torch.float64, device=values.device)
    order = lists.length.int().argsort(descending=True)  # the lists of one program then end together
    launch(_gather, count, LISTS, *layout, *lists, order, values, out, count, LISTS=LISTS, LANES=LANES)
    return out
