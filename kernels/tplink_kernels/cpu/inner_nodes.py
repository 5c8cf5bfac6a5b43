"""The wanted entries of rows of |C| / divisor or of |C|·L / divisor, in a bipartite graph.

L is the number of the paths x-v-u-y, and C the set of their inner nodes v and u. The obvious method follows
every path, as only a set can tell whether a node has been counted. Here each v is a bit, and the *mask* of u
holds the bits of its neighbours v. The masks of the neighbours u of y then say all: those that are not 0
count the u, their OR has a bit for each v, and their bits are the paths. One sweep over the links combines
the masks of 32 rows at once. A mask has 31 bits, so a row with more neighbours takes several *layers*.
"""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import Array, Csr, Entries, Rescaling, Wanted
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
from tplink_kernels.cpu.lists import degree, links, positions
from tplink_kernels.cpu.row import Row, collect, column_stop, wanted_columns
from tplink_kernels.cpu.runtime import aligned_zeros, helper, host, inlined, kernel, signed, unsigned
from tplink_kernels.cpu.tally import LANES, MASK_BITS, new_tally, store_counts, tally_masks

NODE_STEPS = 4  # In a layer, a node takes as long as this many links.


class Layer(NamedTuple):
    """One thread's masks, and the counts of the layers so far."""

    masks: Array  # uint32 [n * LANES], by node u and lane; all 0 between layers
    reached: Array  # uint32 [n], a bit for each lane in which u has had a mask; all 0 between blocks
    sizes: Array  # uint32 [n * LANES], |C| by column and lane
    paths: Array  # uint32 [n * LANES], L
    factors: Array  # float32 [LANES], 1 / divisor for the current column


def sweep_steps(degrees: Array, num_nodes: int, num_links: int) -> int:
    """Return the steps that rows of these degrees take."""
    layers = -(-np.sort(degrees)[::-LANES] // MASK_BITS)
    return int(layers.sum()) * (num_links + NODE_STEPS * num_nodes)


def scratch_bytes(num_nodes: int, keep: int) -> int:
    """Return the memory that each thread needs."""
    return (3 * LANES + 1) * 4 * num_nodes + LANES * room_for(keep) * HIT_BYTES


@helper
def _set_masks(graph: Csr[Array], rows: Array, number: int, layer: Layer) -> None:
    """Fill in the masks of the layer with this number. Each of the rows has a lane."""
    for lane in positions(0, len(rows)):
        x = rows[lane]
        middles = graph.neighbours[graph.starts[x] : graph.starts[x + 1]][number * MASK_BITS :][:MASK_BITS]
        for bit in positions(0, len(middles)):
            for position in links(graph, middles[bit]):
                u = unsigned(graph.neighbours[position])
                is_first = ~layer.reached[u] >> lane & unsigned(1)
                layer.reached[u] |= unsigned(1) << lane
                layer.masks[u * unsigned(LANES) + lane] |= unsigned(1) << bit | is_first << unsigned(
                    MASK_BITS
                )


@inlined
def _count_column(graph: Csr[Array], y: int, counts_paths: bool, layer: Layer, source: int, to: int) -> None:
    """Add the layer's counts for column y to those at `source`, and store them at `to`."""
    tally = new_tally()
    for position in links(graph, y):
        tally_masks(tally, layer.masks, unsigned(graph.neighbours[position] * LANES), counts_paths)
    store_counts(tally, layer.sizes, layer.paths, source, to)


@inlined
def _rough_value(layer: Layer, counts_paths: bool, first: int, lane: int) -> Any:
    """Return a lane's value in float32, from the counts that start at `first`."""
    value = np.float32(layer.sizes[unsigned(first + lane)]) * layer.factors[lane]
    return value * np.float32(layer.paths[unsigned(first + lane)]) if counts_paths else value


@inlined
def _sweep_block(
    graph: Csr[Array],
    rows: Array,
    columns: Array,
    counts_paths: bool,
    rescaling: Rescaling[Array],
    wanted: Wanted[Array],
    row: Row,
    layer: Layer,
    hits: Hits,
    output_end: int,
) -> None:
    """Find the hits of up to LANES rows, of which the first has the most layers."""
    num_layers = (degree(graph, rows[0]) + MASK_BITS - 1) // MASK_BITS
    for number in range(num_layers):
        _set_masks(graph, rows, number, layer)
        is_last = number == num_layers - 1
        y_group = -1
        for y in columns:
            # The counts of the last layer are used at once, so they all go to one place that stays cached.
            first = signed((columns[0] if is_last else y) * LANES)
            _count_column(graph, y, counts_paths, layer, y * LANES if number else -1, first)
            if not is_last:
                continue
            if rescaling.group[y] != y_group:
                y_group = rescaling.group[y]
                for lane in range(len(rows)):
                    layer.factors[lane] = 1 / rescaling.divisor[rescaling.group[rows[lane]], y_group]
            num_hits = 0
            for lane in range(LANES):
                num_hits += _rough_value(layer, counts_paths, first, lane) >= hits.limits[lane]
            for lane in range(len(rows) if num_hits else 0):
                if _rough_value(layer, counts_paths, first, lane) >= hits.limits[lane]:
                    value = float(layer.sizes[first + lane])
                    value *= layer.paths[first + lane] if counts_paths else 1
                    if add_hit(
                        hits, lane, y, value / rescaling.divisor[rescaling.group[rows[lane]], y_group]
                    ):
                        make_room(hits, lane, 1.0, wanted, row, output_end)
        for u in positions(0, len(layer.reached)):
            for lane in positions(0, LANES if layer.reached[u] else 0):
                layer.masks[u * unsigned(LANES) + lane] = 0
    for u in positions(0, len(layer.reached)):
        layer.reached[u] = 0


@kernel
def _inner_node_rows(
    graph: Csr[Array],
    all_rows: Array,
    columns: Array,
    counts_paths: bool,
    rescaling: Rescaling[Array],
    wanted: Wanted[Array],
    row: Row,
    layer: Layer,
    hits: Hits,
) -> int:
    """Sweep and harvest the rows, those with most layers first. Return the number of entries written."""
    output_end = signed(0)
    for first in range(0, len(all_rows), LANES):
        rows = all_rows[first : first + LANES]
        for lane in range(len(rows)):
            x = rows[lane]
            threshold = wanted.threshold[x]
            open_lane(hits, lane, x, column_stop(wanted, x), threshold, limit_for(threshold, 1.0))
        _sweep_block(graph, rows, columns, counts_paths, rescaling, wanted, row, layer, hits, output_end)
        for lane in range(len(rows)):
            output_end = close_lane(hits, lane, wanted, row, output_end)
    return output_end


def inner_node_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    counts_paths: bool,
    rescaling: Rescaling[Tensor],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    """Return the entries of `rows` that pass `wanted`, row after row. Every row must have links.

    They are |C|, times L if `counts_paths`, over the divisor of `rescaling`. `wanted` must have a `keep`, and
    must not be mirrored. The `scratch_bytes` of the first thread come on top of the workspace.
    """
    lists = host(graph)
    given = host(rows)
    filters = host(wanted)
    num_nodes = len(filters.target)
    layers = -(-(lists.starts[given + 1] - lists.starts[given]) // MASK_BITS)
    # Rows with the same largest neighbour reach the same nodes, so fewer masks have to stay cached.
    order = np.lexsort([lists.neighbours[lists.starts[given]], -layers])
    nodes = given[order]
    columns, _ = wanted_columns(lists, nodes, filters)
    common_arguments = columns, counts_paths, host(rescaling), filters

    def new_scratch() -> tuple[Layer, Hits]:
        """Return the arrays of one thread."""
        masks, sizes, paths = (aligned_zeros(num_nodes * LANES, np.uint32) for _ in range(3))
        layer = Layer(masks, np.zeros(num_nodes, np.uint32), sizes, paths, np.zeros(LANES, np.float32))
        return layer, new_hits(LANES, room_for(filters.keep))

    found = collect(
        lambda first, end, *scratch: _inner_node_rows(lists, nodes[first:end], *common_arguments, *scratch),
        np.maximum(layers[order] * len(lists.neighbours) // LANES, num_nodes),
        filters,
        new_scratch,
        FEWEST_BLOCKS * LANES,
        most_threads=1 + workspace // scratch_bytes(num_nodes, filters.keep),
    )
    return in_order_of(given, found, num_nodes)
