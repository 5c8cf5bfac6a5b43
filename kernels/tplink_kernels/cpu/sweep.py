"""The third step for 64 rows at once, which gives upper bounds within about 1% of their entries.

A row whose arrivals f(x, z) include hubs follows a large part of all links in its third step. Such rows wait
in a *block*, each in a lane of its own, with f rounded up to 16 bits. One *sweep* over the columns then pulls
all lanes at once, so each link is read once for 64 rows. The few sums that reach a row's threshold are its
`hits`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch

from tplink_kernels.arrays import Array, Csr, Entries, Wanted
from tplink_kernels.cpu.bits import lowest_bit
from tplink_kernels.cpu.hits import (
    FEWEST_BLOCKS,
    HIT_BYTES,
    Hits,
    add_hit,
    close_lane,
    in_order_of,
    limit_for,
    make_room,
    new_hits,
    open_lane,
    room_for,
)
from tplink_kernels.cpu.lists import links, positions
from tplink_kernels.cpu.row import Row, collect
from tplink_kernels.cpu.runtime import aligned_zeros, helper, inlined, kept, signed, unsigned
from tplink_kernels.cpu.wide_lanes import (
    WIDE_LANES,
    WORDS,
    add_term,
    lanes_that_reach,
    new_sums,
    rounded_up,
)

LINK_STEPS = 2.0  # A link of a sweep takes as long as this many steps of a pull,
ARRIVAL_STEPS = 4  # and putting an arrival into the block as long as this many.
PUSH_STEPS = 3  # A push, with the harvest of its column, takes this many,
LIST_STEPS = 12  # and starting to push along a list this many.
# Terms and weights stay within this factor of 1, so that float32 neither overflows nor loses a product.
LARGEST = 2.0**45
LEAST = 1 / LARGEST  # A product of two of these still reaches the least limit of a lane.
LEAST_MAXIMUM = 2.0**-30  # If all terms are smaller than this, raising them to LEAST spoils their bounds.

# The positions in `Block.sizes`.
LANES_USED = 0
SLOTS_USED = 1


class Block(NamedTuple):
    """One thread's waiting rows. It has no slots where sweeps are not wanted."""

    slot: Array  # uint32 [n], where each node's arrivals are. Slot 0 holds zeros, for the nodes not reached.
    nodes: Array  # uint32 [slots + 1], the node of each slot
    words: Array  # uint32 [(slots + 1) * WORDS], the arrivals of each slot
    sizes: Array  # int64 [2]
    squares: Array  # float64 [WIDE_LANES], Σ f² of each row
    sums: Array  # float32 [WIDE_LANES], those of the current column
    hits: Hits


class SweptColumns(NamedTuple):
    """The columns that a sweep visits."""

    ids: Array  # uint32, ascending
    pulls_below: Array  # int64 [n + 1], the steps of pulling into all those below an id
    squares: Array  # float64 [n], the sum of the squares of each column's weights
    margin: float  # A float32 sum times this is at least the true sum.
    lowest_threshold: float


@kept
def _block_scratch(num_nodes: int, slots: int, room: int) -> Block:
    """Return an empty block."""
    return Block(
        slot=np.zeros(num_nodes, np.uint32),
        nodes=np.zeros(slots + 1, np.uint32),
        words=aligned_zeros((slots + 1) * WORDS, np.uint32),
        sizes=np.zeros(2, np.int64),
        squares=np.zeros(WIDE_LANES),
        sums=np.zeros(WIDE_LANES, np.float32),
        hits=new_hits(WIDE_LANES, room),
    )


def new_block(wanted: Wanted[Array], workspace: int, largest_weight: float = 1.0) -> Block:
    """Return this thread's block, which takes its part of half the workspace at most."""
    num_nodes = len(wanted.target)
    room = room_for(wanted.keep)
    free = workspace // (2 * torch.get_num_threads()) - WIDE_LANES * room * HIT_BYTES
    if not (wanted.loose and wanted.keep and free > 0 and LEAST_MAXIMUM < largest_weight <= LARGEST):
        return _block_scratch(0, 0, 0)
    return _block_scratch(num_nodes, min(num_nodes, free // (4 * WORDS)), room)


def swept_columns(
    ids: Array, pulls_below: Array, squares: Array, max_degree: int, wanted: Wanted[Array]
) -> SweptColumns:
    """Describe the columns. Each addition and each conversion to float32 may lose 2⁻²⁴ of a sum."""
    return SweptColumns(ids, pulls_below, squares, (1 + 2.0**-23) ** (max_degree + 4), wanted.threshold.min())


@inlined
def push_steps(count: int, pushes: int) -> int:
    """Return the time of pushing `count` arrivals along so many links, in steps of a pull."""
    return LIST_STEPS * count + PUSH_STEPS * pushes


@inlined
def sweeping_pays(block: Block, columns: SweptColumns, values: Array, stop: int, steps: int) -> bool:
    """Return whether a row with these arrivals fits a block, and costs less there than `steps` alone."""
    cost = LINK_STEPS * columns.pulls_below[stop] / WIDE_LANES + ARRIVAL_STEPS * len(values)
    if len(values) >= len(block.nodes) or cost >= steps:
        return False
    too_large = large_enough = 0
    for value in values:
        too_large += value > LARGEST
        large_enough += value > LEAST_MAXIMUM
    return too_large == 0 and large_enough > 0


@inlined
def is_full(block: Block, count: int) -> bool:
    """Return whether the block must be swept before it takes a row with `count` arrivals."""
    most_slots = min(block.sizes[SLOTS_USED] + count, len(block.slot))
    return block.sizes[LANES_USED] == WIDE_LANES or most_slots >= len(block.nodes)


@helper
def add_row(
    block: Block,
    columns: SweptColumns,
    wanted: Wanted[Array],
    x: int,
    stop: int,
    reached: Array,
    values: Array,
) -> None:
    """Give row x the next lane. `values` are its arrivals at the nodes `reached`."""
    lane = block.sizes[LANES_USED]
    word = unsigned(lane % WORDS)
    shift = unsigned(16 if lane < WORDS else 0)
    next_slot = unsigned(block.sizes[SLOTS_USED] + 1)
    squares = 0.0
    for i in positions(0, len(values)):
        z = reached[i]
        is_new = block.slot[z] == 0
        slot = next_slot if is_new else unsigned(block.slot[z])
        next_slot += unsigned(is_new)
        block.slot[z] = slot
        block.nodes[slot] = z
        value = max(values[i], LEAST) if values[i] > 0 else 0.0
        squares += value * value
        block.words[slot * unsigned(WORDS) + word] |= rounded_up(np.float32(value)) << shift
    block.sizes[SLOTS_USED] = signed(next_slot) - 1
    block.sizes[LANES_USED] = lane + 1
    block.squares[lane] = squares
    threshold = columns.lowest_threshold if wanted.mirrored else wanted.threshold[x]
    open_lane(block.hits, lane, x, stop, threshold, limit_for(wanted.threshold[x], columns.margin))


@inlined
def _least_squares(block: Block) -> float:
    """Return the least sum of squared weights with which a column could reach any lane's limit."""
    least = np.inf
    for lane in range(block.sizes[LANES_USED]):
        least = min(least, np.float64(block.hits.limits[lane]) ** 2 / block.squares[lane])
    return least


@helper
def sweep(
    graph: Csr[Array],
    weights: Array | None,
    block: Block,
    columns: SweptColumns,
    wanted: Wanted[Array],
    row: Row,
    output_end: int,
) -> int:
    """Harvest the rows of the block and empty it. Return the new end of the output."""
    lanes = block.sizes[LANES_USED]
    stop = 0
    most_squares = 0.0
    for lane in range(lanes):
        stop = max(stop, block.hits.stops[lane])
        most_squares = max(most_squares, block.squares[lane])
    least_squares = _least_squares(block)
    for y in columns.ids:
        if y >= stop:
            break
        # A mirrored entry also counts if it can enter the list of its column.
        column_limit = limit_for(wanted.threshold[y], columns.margin) if wanted.mirrored else np.inf
        # By Cauchy-Schwarz, an entry is at most the root of the product of the two sums of squares.
        squares = columns.squares[y] + LEAST * LEAST
        if squares < least_squares and squares * most_squares < column_limit * column_limit:
            continue
        sums = new_sums()
        for position in links(graph, y):
            weight = np.float32(1) if weights is None else np.float32(max(weights[position], LEAST))
            slot = unsigned(block.slot[graph.neighbours[position]])
            add_term(sums, block.words, slot * unsigned(WORDS), weight)
        hits = lanes_that_reach(sums, block.hits.limits, np.float32(column_limit), block.sums)
        while hits:
            lane = signed(lowest_bit(hits))
            hits &= hits - unsigned(1)
            if add_hit(block.hits, lane, y, block.sums[lane] * columns.margin):
                make_room(block.hits, lane, columns.margin, wanted, row, output_end)
                least_squares = _least_squares(block)
    for lane in range(lanes):
        output_end = close_lane(block.hits, lane, wanted, row, output_end)
    for slot in positions(1, block.sizes[SLOTS_USED] + 1):
        block.slot[block.nodes[slot]] = 0
    for word in positions(0, (block.sizes[SLOTS_USED] + 1) * WORDS):
        block.words[word] = 0
    block.sizes[LANES_USED] = block.sizes[SLOTS_USED] = 0
    return output_end


def collect_swept(
    fill: Callable[..., int], rows: Array, steps: Array, wanted: Wanted[Array], new_scratch: Callable[[], Any]
) -> Entries:
    """Do the work of `collect` for a kernel that may leave rows to sweeps. Those rows come out late."""
    if not wanted.loose:
        return collect(fill, steps, wanted, new_scratch)
    found = collect(fill, steps, wanted, new_scratch, FEWEST_BLOCKS * WIDE_LANES)
    return in_order_of(rows, found, len(wanted.target))
