"""A sum of eight floats at a time that stays in vector registers.

Numba vectorises only loops over arrays, with checks for overlap and a store at every step. For short rows,
that takes twice as long as the additions.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8  # a cache line
_POINTER = ir.VectorType(ir.DoubleType(), LANES).as_pointer()


@intrinsic
def new_lanes(typing: Any) -> Any:
    """Room for LANES floats on the stack."""
    return types.CPointer(types.float64)(), lambda context, builder, *_: cgutils.alloca_once(
        builder, ir.DoubleType(), LANES
    )


@intrinsic
def add_lanes(typing: Any, lanes: Any, values: Any, first: Any) -> Any:
    """lanes += values[first:][:LANES], for a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = builder.gep(context.make_array(values)(context, builder, arguments[1]).data, [arguments[2]])
        total, term = (builder.bitcast(pointer, _POINTER) for pointer in (arguments[0], start))
        builder.store(builder.fadd(builder.load(total, align=8), builder.load(term, align=8)), total, align=8)

    return types.void(lanes, values, first), generate
