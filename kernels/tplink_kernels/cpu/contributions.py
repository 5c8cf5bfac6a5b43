"""Bounds on rows of a three-step sum, from the largest contributions of each neighbour.

The sum of a pair (x, y) is at most Σ c(w, y) over the neighbours w of x, where the *contribution* c(w, y)
follows from the paths of up to two steps between w and y. The obvious method follows those paths again for
every neighbour x of w. Here they are followed once, and only the largest contributions of w are kept. All
others are at most its *rest*. A row then adds up one short list for each neighbour, however large the hubs
behind that neighbour are.
"""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import Array, Contribution, Csr, Entries, Wanted
from tplink_kernels.cpu.arrivals import (
    BASE,
    Arrivals,
    arrival,
    arrivals_scratch,
    begin,
    expand,
    finish,
    host_path_weights,
)
from tplink_kernels.cpu.hits import (
    Hits,
    add_hit,
    close_lane,
    limit_for,
    make_room,
    new_hits,
    open_lane,
    room_for,
)
from tplink_kernels.cpu.lists import degree, largest_degree, links, positions
from tplink_kernels.cpu.parallel import in_parallel, running_total
from tplink_kernels.cpu.prefetch import fetch_span
from tplink_kernels.cpu.row import Row, collect
from tplink_kernels.cpu.runtime import helper, host, inlined, kept, kernel, node_id, signed, unsigned

MOST_UNITS = 2**16 - 1
LEAST = 2.0**-80  # Smaller contributions and units are raised to this, so that float32 does not lose them.
ROUND_UP = 1 + 2.0**-22  # A value times this is no smaller as a float32 than it was.
CLOSE_ENOUGH = 2**7  # A rest may be too high by so many float32 values, which is 2⁻¹⁶ of it.
FILLING_STEPS = 4  # for each two-step path


class Largest(NamedTuple):
    """The largest contributions of the nodes that have been filled in."""

    spans: (
        Array  # int64 [n, 2], the start and end of each node's list. At first, the end is that of its room.
    )
    columns: Array  # uint32
    excess: Array  # uint16, by how many units a contribution exceeds the rest, rounded up
    unit: Array  # float32 [n]
    rest: Array  # float32 [n]


def empty_lists(room: Tensor) -> Largest:
    """Return lists with so much room [n] for each node."""
    starts = running_total(host(room))
    return Largest(
        spans=np.stack([starts[:-1], starts[1:]], axis=1),
        columns=np.empty(starts[-1], np.uint32),
        excess=np.empty(starts[-1], np.uint16),
        unit=np.zeros(len(room), np.float32),
        rest=np.zeros(len(room), np.float32),
    )


@inlined
def _list_contributions(
    graph: Csr[Array],
    w: int,
    contribution: Contribution[Array],
    state: Arrivals,
    reached: Array,
    values: Array,
) -> int:
    """List the nodes that w reaches, and its contributions to them. Return their number."""
    path_weights = contribution.path_weights
    begin(graph, path_weights, w, state)
    with_paths = expand(graph, path_weights, w, state, reached)
    per_path = ROUND_UP * contribution.per_path[w]
    for i in positions(0, with_paths):
        values[i] = per_path * node_id(state.cells[reached[i]])
    count = finish(graph, path_weights, w, state, reached, with_paths)
    for i in positions(with_paths, count):
        values[i] = 0
    last_middle_tag = state.tags[BASE] + degree(graph, w)
    for i in positions(0, count):
        y = reached[i]
        value = values[i] + contribution.per_link * (state.cells[y] >> 32 > last_middle_tag)
        value += arrival(path_weights, path_weights.kind, y, state)
        values[i] = max(ROUND_UP * value, LEAST) * (y != w)  # The pair of x and w is a link.
    return count


@helper
def _rest_of(bits: Array, largest: int, room: int) -> int:
    """Return a value that at most `room` exceed. All are the bits of float32 ≥ 0, which sort as those do.

    A bisection is faster than a selection here, as counting compiles to vector instructions.
    """
    low, high = 0, largest if len(bits) > room else 0
    while high - low > CLOSE_ENOUGH:
        middle = np.int32((low + high) // 2)
        above = np.int32(0)
        for i in positions(0, len(bits)):
            above = np.int32(above + np.int32(bits[i] > middle))
        low, high = (low, signed(middle)) if above <= room else (signed(middle), high)
    return high


@kernel
def _fill(
    graph: Csr[Array],
    nodes: Array,
    contribution: Contribution[Array],
    lists: Largest,
    state: Arrivals,
    reached: Array,
    values: Array,
    bits: Array,
) -> None:
    """Fill in the lists of some nodes. `bits` is a view of `values` as int32."""
    for w in nodes:
        count = _list_contributions(graph, signed(w), contribution, state, reached, values)
        largest = np.int32(0)
        for i in positions(0, count):
            largest = max(largest, bits[i])
        first, end = lists.spans[w, 0], lists.spans[w, 1]
        rest = np.int32(_rest_of(bits[:count], signed(largest), end - first)).view(np.float32)
        size = unsigned(0)
        for i in positions(0, count):
            value = values[i]
            reached[size], values[size] = reached[i], value
            size += unsigned(value > rest)  # Only a larger one stays listed; this needs no branch.
        highest = np.float64(np.int32(largest).view(np.float32))
        lists.unit[w] = max(ROUND_UP * (highest - rest) / (MOST_UNITS - 1), LEAST)
        per_unit = 1 / np.float64(lists.unit[w])
        for i in positions(0, size):
            lists.columns[unsigned(first) + i] = reached[i]
            lists.excess[unsigned(first) + i] = np.int32((np.float64(values[i]) - rest) * per_unit) + 1
        lists.spans[w, 1] = first + signed(size)
        lists.rest[w] = rest


def fill_lists(
    graph: Csr[Tensor], nodes: Tensor, wedges: Tensor, contribution: Contribution[Tensor], lists: Largest
) -> None:
    """Fill in the lists of some nodes, each of which must be new. `wedges` [n] counts two-step walks."""
    adjacency = host(graph)
    given = host(nodes)
    tables = host(contribution)._replace(path_weights=host_path_weights(contribution.path_weights))

    def new_scratch() -> tuple[Arrivals, Array, Array, Array]:
        """Return the arrays of one thread."""
        state, reached, values, _ = arrivals_scratch(len(wedges), largest_degree(adjacency))
        return state, reached, values.view(np.float32), values.view(np.int32)

    in_parallel(
        lambda first, end, scratch: _fill(adjacency, given[first:end], tables, lists, *scratch),
        running_total(FILLING_STEPS * host(wedges)[given]),
        new_scratch,
    )


@inlined
def _margin(graph: Csr[Array], x: int) -> float:
    """Return the factor by which a float32 sum of row x may be too low."""
    return (1 + 2.0**-23) ** (degree(graph, x) + 4)


@kernel
def _contribution_rows(
    graph: Csr[Array],
    rows: Array,
    lists: Largest,
    wanted: Wanted[Array],
    rests: Array,
    row: Row,
    sums: Array,
    hits: Hits,
) -> int:
    """Add up and harvest each of the rows, and return the number of entries written."""
    output_end = signed(0)
    lane = signed(0)
    for i in range(len(rows)):
        x = rows[i]
        if i + 1 < len(rows):
            for link in links(graph, rows[i + 1]):
                fetch_span(lists.spans, graph.neighbours[link], lists.columns, lists.excess)
        rest = 0.0
        for link in links(graph, x):
            w = graph.neighbours[link]
            rest += lists.rest[w]
            unit = lists.unit[w]
            for position in positions(lists.spans[w, 0], lists.spans[w, 1]):
                sums[lists.columns[position]] += unit * np.float32(lists.excess[position])
        margin = _margin(graph, x)
        rests[x] = rest * margin
        open_lane(hits, lane, x, len(sums), wanted.threshold[x], limit_for(wanted.threshold[x], margin))
        least = np.float32(max(hits.limits[lane] - rest, LEAST))
        # Reading the lists again is faster than keeping track of the columns in use.
        for link in links(graph, x):
            w = graph.neighbours[link]
            for position in positions(lists.spans[w, 0], lists.spans[w, 1]):
                y = lists.columns[position]
                total = sums[y]
                sums[y] = 0
                if total >= least and add_hit(hits, lane, y, (total + rest) * margin):
                    make_room(hits, lane, margin, wanted, row, output_end)
                    least = np.float32(max(hits.limits[lane] - rest, LEAST))
        output_end = close_lane(hits, lane, wanted, row, output_end)
    return output_end


@kept
def _sums_scratch(num_nodes: int, room: int) -> tuple[Array, Hits]:
    """Return a row of float32 sums, of which twice as many stay cached as of float64, and its hits."""
    return np.zeros(num_nodes, np.float32), new_hits(1, room)


def contribution_rows(
    graph: Csr[Tensor], rows: Tensor, steps: Tensor, lists: Largest, wanted: Wanted[Tensor], rests: Tensor
) -> Entries:
    """Return the bounds of `rows` that pass `wanted`, row after row. Their neighbours must be filled in.

    A column that no neighbour lists is left out. `rests` [n] gets the bound for those in each of the rows.
    `steps` [n] is at least the length of the lists that a row reads. `wanted` must have a `keep`, and must
    be neither `once` nor mirrored.
    """
    adjacency, nodes, filters, out = map(host, (graph, rows, wanted, rests))
    return collect(
        lambda first, end, *scratch: _contribution_rows(
            adjacency, nodes[first:end], lists, filters, out, *scratch
        ),
        host(steps)[nodes],
        filters,
        lambda: _sums_scratch(len(out), room_for(filters.keep)),
    )
