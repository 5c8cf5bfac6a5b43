"""The kernels in plain torch: the reference for those in Triton, and their stand-in on any device.

A twin unrolls its lists into arrays with an element for each step, a chunk of steps at a time.
"""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import degrees, offsets, slices
from tplink_kernels.tensor.kernels.arguments import EMPTY, FRACTION_STEPS, GOLDEN_RATIO_BITS, Layout, Lists

STEP_BYTES = 100  # of a step in all the arrays of a chunk
_LINK_KEYS = WeakIdKeyDictionary()  # by a graph's neighbours, for as long as those live


def chunk_steps(device: torch.device) -> int:
    """Return how many steps a twin takes at once: what stays in a CPU's cache, or keeps a GPU busy."""
    return 2**17 if device.type == "cpu" else 2**22


def _positions(first: Tensor, length: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Yield (some of the lists, each step's list among those, each step's position)."""
    for some in slices(length, chunk_steps(first.device)):
        steps_before = offsets(length[some])
        owner = torch.repeat_interleave(length[some], output_size=int(steps_before[-1]))
        position = (first[some] - steps_before[:-1]).index_select(0, owner)
        position += torch.arange(len(owner), device=owner.device)
        yield some, owner, position


def _chunks(columns: Tensor, first: Tensor, length: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Yield (some of the lists, each step's list among those, each step's column)."""
    for some, owner, position in _positions(first, length):
        yield some, owner, columns.index_select(0, position)


def _hashed_slot(column: Tensor, start: Tensor, size: Tensor) -> Tensor:
    hashed = column.long().mul_(GOLDEN_RATIO_BITS).bitwise_and_(2**32 - 1)
    return hashed.mul_(size).bitwise_right_shift_(32).add_(start)


def _next_slot(layout: Layout, slot: Tensor, row: Tensor) -> Tensor:
    """Return the slot after each, or the row's first slot after its last."""
    is_last = slot + 1 == layout.starts[1:].index_select(0, row)
    return torch.where(is_last, layout.starts.index_select(0, row), slot + 1)


def _first_slots(layout: Layout, rows: Tensor, owner: Tensor, column: Tensor) -> Tensor:
    """Return where the search for each step's column starts. `rows` has the row of each list."""
    start, size = layout.starts[rows], layout.starts[rows + 1] - layout.starts[rows]
    start, size = start.index_select(0, owner), size.index_select(0, owner)
    is_hashed = layout.is_hashed[rows]
    if is_hashed.all():
        return _hashed_slot(column, start, size)
    dense_slot = torch.minimum(column, size - 1).add_(start)
    if not is_hashed.any():
        return dense_slot
    return torch.where(is_hashed.index_select(0, owner), _hashed_slot(column, start, size), dense_slot)


def _search(layout: Layout, rows: Tensor, owner: Tensor, column: Tensor) -> Tensor:
    """Return the slot of each step's column, or EMPTY."""
    slot = _first_slots(layout, rows, owner, column)
    held = layout.columns.index_select(0, slot)
    found = slot.masked_fill(held != column, EMPTY)
    step = (held > column).nonzero().squeeze(1)  # those that search on
    slot, column = slot.index_select(0, step), column.index_select(0, step)
    row = rows.index_select(0, owner.index_select(0, step))
    while len(step):
        slot = _next_slot(layout, slot, row)
        held = layout.columns.index_select(0, slot)
        found.index_copy_(0, step, slot.masked_fill(held != column, EMPTY))
        goes_on = (held > column).nonzero().squeeze(1)
        step, slot, column, row = (array.index_select(0, goes_on) for array in (step, slot, column, row))
    return found


def insert(layout: Layout, lists: Lists) -> None:
    """Give every column of the lists a slot in its row. The rows must be hashed, with a slot to spare.

    Of two columns that want one slot, the larger takes it and the smaller moves on.
    """
    for some, owner, column in _chunks(lists.columns, lists.first, lists.length):
        slot = _first_slots(layout, lists.row[some], owner, column)
        row = lists.row[some].index_select(0, owner)
        while len(slot):
            before = layout.columns.index_select(0, slot)
            layout.columns.scatter_reduce_(0, slot, column, "amax")
            after = layout.columns.index_select(0, slot)
            loser = torch.where(column == after, before, column)
            moves_on = ((loser != after) & (loser != EMPTY)).nonzero().squeeze(1)
            slot, column, row = (array.index_select(0, moves_on) for array in (slot, loser, row))
            slot = _next_slot(layout, slot, row)


def find(layout: Layout, lists: Lists) -> Tensor:
    """Return the slot of each step's column, or EMPTY where its row lacks it: int64 [steps]."""
    chunks = _chunks(lists.columns, lists.first, lists.length)
    found = [_search(layout, lists.row[some], owner, column) for some, owner, column in chunks]
    return torch.cat([lists.row[:0], *found])


def spread(
    layout: Layout, lists: Lists, values: Tensor, sums: Tensor, sizes: Tensor | None, largest: Tensor | None
) -> None:
    """Add each list's `values` [V, L] to `sums` [V, S], in the slots of its columns.

    A column that its row lacks is skipped. If given, `largest` (int32 [S]) keeps the largest of the `sizes`
    (int32 [L]) of the lists that reach a slot.
    """
    for some, owner, column in _chunks(lists.columns, lists.first, lists.length):
        slot = _search(layout, lists.row[some], owner, column)
        if len(slot) and slot.min() == EMPTY:
            present = (slot != EMPTY).nonzero().squeeze(1)
            slot, owner = slot.index_select(0, present), owner.index_select(0, present)
        for list_values, slot_sums in zip(values, sums):
            slot_sums.scatter_add_(0, slot, list_values[some].index_select(0, owner))
        if sizes is not None and largest is not None:
            largest.scatter_reduce_(0, slot, sizes[some].index_select(0, owner), "amax")


def _products(layout: Layout, lists: Lists, factors: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the slots of the steps that have one, and each step's weight times its list's factor."""
    assert lists.weights is not None
    for some, owner, position in _positions(lists.first, lists.length):
        slot = _search(layout, lists.row[some], owner, lists.columns.index_select(0, position))
        present = (slot != EMPTY).nonzero().squeeze(1)
        slot, owner, position = (array.index_select(0, present) for array in (slot, owner, position))
        yield slot, factors[some].index_select(0, owner) * lists.weights.index_select(0, position)


def spread_products(
    layout: Layout, lists: Lists, factors: Tensor, sums: Tensor, units: Tensor | None
) -> None:
    """Add each step's weight times its list's factor [L] to `sums` [1, S], in the slot of its column.

    With `units` [S], `sums` is [2, S] and gets only whole numbers: how many of its slot's units a product
    holds, and how many steps of 1 / FRACTION_STEPS are left over.
    """
    for slot, product in _products(layout, lists, factors):
        if units is not None:
            in_units = product / units.index_select(0, slot)
            product = in_units.floor()
            sums[1].scatter_add_(0, slot, in_units.sub_(product).mul_(FRACTION_STEPS).floor_())
        sums[0].scatter_add_(0, slot, product)


def largest_products(layout: Layout, lists: Lists, factors: Tensor, largest: Tensor) -> None:
    """Keep in `largest` [S] the largest of the products of `spread_products`, which must not be negative."""
    for slot, product in _products(layout, lists, factors):
        largest.scatter_reduce_(0, slot, product, "amax")


def gather(layout: Layout, lists: Lists, values: Tensor) -> Tensor:
    """Return for each list the sum of `values` [S] over the slots of its columns: float64 [L].

    Each is multiplied by the weight of its step. The order of the additions depends on the list alone.
    """
    sums = values.new_zeros(len(lists.row))
    for some, owner, position in _positions(lists.first, lists.length):
        slot = _search(layout, lists.row[some], owner, lists.columns.index_select(0, position))
        terms = values[slot].masked_fill_(slot == EMPTY, 0)
        if lists.weights is not None:
            terms *= lists.weights.index_select(0, position)
        sums[some] = torch.segment_reduce(terms, "sum", lengths=lists.length[some], unsafe=True)
    return sums


def _link_keys(graph: Csr[Tensor]) -> Tensor:
    """Return x·2³² + y for every link (x, y), in ascending order, and then a key above all."""
    if graph.neighbours not in _LINK_KEYS:
        keys = torch.repeat_interleave(torch.cat([graph.starts.diff(), graph.starts.new_ones(1)]))
        keys.mul_(2**32)[:-1].add_(graph.neighbours)
        _LINK_KEYS[graph.neighbours] = keys
    return _LINK_KEYS[graph.neighbours]


def locate(graph: Csr[Tensor], nodes: Tensor, bounds: Tensor) -> Tensor:
    """Return the position of each node's first neighbour that is at least its bound, or its list's end."""
    return torch.searchsorted(_link_keys(graph), nodes * 2**32 + bounds)


def intersect(
    graph: Csr[Tensor], walked: Tensor, searched: Tensor, also_searched: Tensor | None, weights: Tensor
) -> Tensor:
    """Count the neighbours that the nodes `walked` [P] share with `searched` (and `also_searched`).

    Returns float64 [1 + W, P]: the counts, and then the sums over those neighbours of `weights` [W, n].
    """
    keys = _link_keys(graph)
    sums = weights.new_zeros((1 + len(weights), len(walked)))
    for some, pair, node in _chunks(graph.neighbours, graph.starts[walked], degrees(graph, walked)):
        for others in (searched, also_searched):
            if others is not None:
                wanted = others[some].index_select(0, pair).mul_(2**32).add_(node)
                is_shared = keys.index_select(0, torch.searchsorted(keys, wanted)) == wanted
                pair, node = pair[is_shared], node[is_shared]
        sums[0, some] = pair.bincount(minlength=some.stop - some.start)
        sums[1:, some].index_add_(1, pair, weights.index_select(1, node))
    return sums
