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
_ALL_LANES = ir.VectorType(ir.DoubleType(), LANES)
_TWO_LANES = ir.VectorType(ir.DoubleType(), 2)


def address_of(context: Any, builder: Any, array_type: Any, array: Any, first: Any, vector: Any) -> Any:
    """Emit a pointer to the vector that starts at an index of a contiguous array."""
    start = builder.gep(context.make_array(array_type)(context, builder, array).data, [first])
    return builder.bitcast(start, vector.as_pointer())


def in_every_lane(builder: Any, value: Any, vector: Any) -> Any:
    """Emit a vector that repeats a value."""
    first = builder.insert_element(ir.Constant(vector, ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), vector.count), 0))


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
        total = builder.bitcast(arguments[0], _ALL_LANES.as_pointer())
        term = address_of(context, builder, values, arguments[1], arguments[2], _ALL_LANES)
        product = builder.fmul(builder.load(term, align=8), in_every_lane(builder, arguments[3], _ALL_LANES))
        builder.store(builder.fadd(builder.load(total, align=8), product), total, align=8)

    return types.void(lanes, values, first, types.float64), generate


@intrinsic
def add_two_lanes(typing: Any, lanes: Any, lane: Any, values: Any, first: Any) -> Any:
    """Add `values[first : first + 2]` to `lanes[lane : lane + 2]`. `values` must be contiguous."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emit one vector addition."""
        total = builder.bitcast(builder.gep(arguments[0], [arguments[1]]), _TWO_LANES.as_pointer())
        term = address_of(context, builder, values, arguments[2], arguments[3], _TWO_LANES)
        builder.store(builder.fadd(builder.load(total, align=8), builder.load(term, align=8)), total, align=8)

    return types.void(lanes, types.int64, values, first), generate
