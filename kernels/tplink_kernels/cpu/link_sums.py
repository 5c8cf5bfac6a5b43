"""For every link of a graph, the number of its common neighbours or the sums of two weights over them.

The lists must be ascending. The links (a, b) must be all those with b < a, sorted by a and then by b.

The obvious method intersects two lists for each link. Here the possible common neighbours z are taken 512 at
a time, as one *tile* of each node's bitset. A link then costs one AND and a bit count or, with weights, a
look-up in a table of partial sums for each byte in which a has a bit. A tile is built when its turn comes,
and only nodes with a bit in it are visited. So dense parts run as bitsets, sparse ones as lists, and no
n x n array exists.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import Array, Csr
from tplink_kernels.cpu.bits import count_common_bits
from tplink_kernels.cpu.lanes import add_two_lanes, new_lanes
from tplink_kernels.cpu.lists import links, positions
from tplink_kernels.cpu.parallel import in_parallel, running_total
from tplink_kernels.cpu.runtime import aligned_zeros, host, inlined, kernel, unsigned

TILE_BYTES = 64  # one cache line
TILE_BITS = 8 * TILE_BYTES
LINK_STEPS = 4  # A link takes at least as long as this many steps for each tile.
LINKS_AT_ONCE = 4  # Their look-ups share the byte of a, and their additions need not wait for each other.


class Tile(NamedTuple):
    """The current tile, which all threads read."""

    bits: Array  # uint8 [n * TILE_BYTES], all 0 between tiles
    has_bits: Array  # bool [n]
    table: Array  # float64 [TILE_BYTES * 256 * 2], the two total weights for each value of each byte


@kernel
def _build_tile(graph: Csr[Array], members: Array, weights: Array, tile: Tile, touched: Array) -> int:
    """Give bit i to each neighbour of `members[i]`. List those in `touched`, and return their number."""
    used = 0
    for i in range(len(members)):
        byte, bit = i // 8, 1 << i % 8
        for position in links(graph, members[i]):
            node = graph.neighbours[position]
            touched[unsigned(used)] = node
            used += not tile.has_bits[node]  # Only a new node stays listed; this needs no branch.
            tile.has_bits[node] = True
            tile.bits[unsigned(node * TILE_BYTES + byte)] |= bit
        for column in range(weights.shape[1]):
            for lower in range(256 * byte, 256 * byte + bit):
                total = tile.table[2 * lower + column] + weights[members[i], column]
                tile.table[2 * (lower + bit) + column] = total
    return used


@inlined
def _count(a: int, others: Array, tile: Tile, counts: Array) -> None:
    """Add the tile's common neighbours of a and each of the others to `counts`."""
    for j in positions(0, len(others)):
        counts[j] += count_common_bits(tile.bits, a * TILE_BYTES, others[j] * TILE_BYTES)


@inlined
def _weigh(a: int, others: Array, tile: Tile, own_bytes: Array, sums: Array) -> None:
    """Add the weights of the tile's common neighbours of a and each of the others to `sums` [others, 2]."""
    own_first = unsigned(a * TILE_BYTES)
    num_bytes = 0
    for byte in positions(0, TILE_BYTES):
        own_bytes[unsigned(num_bytes)] = byte
        num_bytes += tile.bits[own_first + byte] != 0
    last = len(others) - 1
    totals = new_lanes()  # two for each of the links
    for first in range(0, len(others), LINKS_AT_ONCE):
        for lane in range(2 * LINKS_AT_ONCE):
            totals[lane] = 0
        for byte in own_bytes[:num_bytes]:
            own = tile.bits[own_first + byte]
            for j in range(LINKS_AT_ONCE):
                other = others[unsigned(min(first + j, last))]
                both = own & tile.bits[unsigned(other * TILE_BYTES + byte)]
                add_two_lanes(totals, 2 * j, tile.table, unsigned(2 * (256 * byte + both)))
        for j in range(LINKS_AT_ONCE):
            if first + j <= last:
                sums[unsigned(first + j), 0] += totals[2 * j]
                sums[unsigned(first + j), 1] += totals[2 * j + 1]


@kernel
def _add_tile(
    graph: Csr[Array],
    nodes: Array,
    links_before: Array,
    tile: Tile,
    own_bytes: Array,
    counts: Array,
    sums: Array,
) -> None:
    """Add the tile to the links (a, b) whose a is among `nodes`: to `counts`, or if that is empty to `sums`.

    `links_before[a]` is the position of the first link of a.
    """
    for a in nodes:
        others = graph.neighbours[graph.starts[a] :][: links_before[a + 1] - links_before[a]]
        if len(counts):
            _count(a, others, tile, counts[links_before[a] :])
        else:
            _weigh(a, others, tile, own_bytes, sums[links_before[a] :])


def link_sums(
    graph: Csr[Tensor],
    a: Tensor,
    b: Tensor,
    order: Tensor,
    weights: Tensor | None,
    workspace: int,
    advance: Callable[[float], object],
) -> Tensor:
    """Return the sums of `weights` [n, 2] over each link's common neighbours, as float64 [m, 2].

    Without weights, return the number of common neighbours as int32 [m]. The nodes are dealt into tiles in
    the given `order`. `advance` is called with the fraction of the work that each finished part makes up.
    """
    lists = host(graph)
    num_nodes = len(order)
    links_before = np.searchsorted(host(a), np.arange(num_nodes + 1, dtype=np.uint32))
    steps = LINK_STEPS * np.diff(links_before)
    by_node = np.empty((num_nodes, 0)) if weights is None else host(weights)
    counts = np.zeros(len(a) if weights is None else 0, np.int32)
    sums = np.zeros((len(a) - len(counts), 2))
    tile = Tile(
        bits=aligned_zeros(num_nodes * TILE_BYTES, np.uint8),
        has_bits=np.zeros(num_nodes, bool),
        table=aligned_zeros(TILE_BYTES * 256 * 2, np.float64),
    )
    touched = np.empty(num_nodes + 1, np.uint32)

    def add_tile(nodes: Array) -> None:
        """Add the current tile to the links of the nodes that have bits in it."""
        in_parallel(
            lambda first, end, own_bytes: _add_tile(
                lists, nodes[first:end], links_before, tile, own_bytes, counts, sums
            ),
            running_total(steps[nodes]),
            lambda: np.empty(TILE_BYTES + 1, np.uint8),
        )

    for members in order.split(TILE_BITS):
        used = _build_tile(lists, host(members), by_node, tile, touched)
        nodes = np.sort(touched[:used])
        add_tile(nodes)
        tile.has_bits[nodes] = False
        tile.bits.reshape(num_nodes, TILE_BYTES)[nodes] = 0
        advance(len(members) / num_nodes)
    return torch.from_numpy(counts if weights is None else sums)
