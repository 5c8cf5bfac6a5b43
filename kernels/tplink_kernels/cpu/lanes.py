"""A sum of eight floats at a time that stays in vector registers.

Numba vectorises only loops over arrays, with checks for overlap and a store at every step. For short rows,
that takes twice as long as the additions.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8  # Eight float64 values fill one cache line.
_POINTER = ir.VectorType(ir.DoubleType(), LANES).as_pointer()  # the LLVM type of a pointer to the lanes


@intrinsic
def new_lanes(typing: Any) -> Any:
    """Reserve room for LANES floats on the stack, and return a pointer to it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the allocation."""
        return cgutils.alloca_once(builder, ir.DoubleType(), LANES)

    return types.CPointer(types.float64)(), generate


@intrinsic
def add_lanes(typing: Any, lanes: Any, values: Any, first: Any, factor: Any) -> Any:
    """Add `factor * values[first : first + LANES]` to the lanes. `values` must be contiguous.

    A constant factor of 1 costs nothing, as the compiler drops the multiplication.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emit one vector multiplication and one vector addition."""
        start = builder.gep(context.make_array(values)(context, builder, arguments[1]).data, [arguments[2]])
        total, term = (builder.bitcast(pointer, _POINTER) for pointer in (arguments[0], start))
        factors = ir.Constant(_POINTER.pointee, ir.Undefined)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[3], ir.IntType(32)(lane))
        product = builder.fmul(builder.load(term, align=8), factors)
        builder.store(builder.fadd(builder.load(total, align=8), product), total, align=8)

    return types.void(lanes, values, first, types.float64), generate
