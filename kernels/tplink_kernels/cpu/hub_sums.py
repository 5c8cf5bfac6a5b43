"""The sums Σ f(x, z) over the neighbours z of each of the largest hubs, for one source x.

The best pairs of most nodes are with the same few hubs. The obvious method reads each hub's long list, though
x reaches few of its nodes. Here each node that x reaches is added to all its hubs by one masked vector
addition. The nodes come in ascending order, as in a list, so the sums are the very same.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from tplink_kernels.arrays import Array, Csr, PathWeights
from tplink_kernels.cpu.arrivals import Arrivals, arrival
from tplink_kernels.cpu.bits import lowest_bit
from tplink_kernels.cpu.lanes import address_of, in_every_lane
from tplink_kernels.cpu.lists import positions
from tplink_kernels.cpu.runtime import helper, inlined, unsigned

HUBS = 32
ARRIVAL_STEPS = 5  # Sorting and adding an arrival take as long as this many steps of reading a list.
_SUMS = ir.VectorType(ir.DoubleType(), HUBS)


def hub_masks(graph: Csr[Array]) -> Array:
    """Return for each node a bit for each of the first HUBS nodes that has it as a neighbour, uint32 [n]."""
    masks = np.zeros(len(graph.starts) - 1, np.uint32)
    for hub in range(min(HUBS, len(masks))):
        masks[graph.neighbours[graph.starts[hub] : graph.starts[hub + 1]]] |= np.uint32(1 << hub)
    return masks


@intrinsic
def _add_where(typing: Any, sums: Any, mask: Any, value: Any) -> Any:
    """Add a value to those of HUBS sums whose bit is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emit the masked addition."""
        total = address_of(context, builder, sums, arguments[0], ir.IntType(32)(0), _SUMS)
        is_set = builder.bitcast(arguments[1], ir.VectorType(ir.IntType(1), HUBS))
        old = builder.load(total, align=8)
        new = builder.fadd(old, in_every_lane(builder, arguments[2], _SUMS))
        builder.store(builder.select(is_set, new, old), total, align=8)

    return types.void(sums, types.uint32, types.float64), generate


@inlined
def hub_steps(num_nodes: int, wedges: int) -> int:
    """Return the most steps that the sums take for a source with so many two-step paths."""
    return ARRIVAL_STEPS * wedges + num_nodes // 32


@helper
def sort_nodes(nodes: Array, bits: Array) -> None:
    """Sort distinct nodes, by way of a bit for each node of the graph. The bits start and end as 0."""
    for z in nodes:
        bits[z >> 6] |= unsigned(1) << unsigned(z & 63)
    count = unsigned(0)
    for word in positions(0, len(bits)):
        while bits[word]:
            nodes[count] = word * unsigned(64) + lowest_bit(bits[word])
            count += unsigned(1)
            bits[word] &= bits[word] - unsigned(1)


@helper
def sum_for_hubs(
    path_weights: PathWeights[Array], reached: Array, masks: Array, state: Arrivals, sums: Array
) -> None:
    """Write the sum of each hub to `sums`. `reached` lists the arrivals in ascending order."""
    for hub in range(HUBS):
        sums[hub] = 0
    for z in reached:
        _add_where(sums, masks[z], arrival(path_weights, path_weights.kind, z, state))
