"""A sum of 64 float32 values at a time that stays in vector registers.

Its terms are stored in 16 bits, as the upper half of a float32 (bfloat16). A term has 32 words of 32 bits:
lane i is in the upper half of word i, and lane 32 + i in the lower half.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tplink_kernels.cpu.lanes import address_of, in_every_lane

WIDE_LANES = 64
WORDS = WIDE_LANES // 2
_INT = ir.IntType(32)
_WORDS = ir.VectorType(_INT, WORDS)
_FLOATS = ir.VectorType(ir.FloatType(), WIDE_LANES)
_HANDLE = types.CPointer(types.float32)


@intrinsic
def new_sums(typing: Any) -> Any:
    """Return a handle to WIDE_LANES sums, which start at 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the allocation."""
        sums = cgutils.alloca_once(builder, _FLOATS)
        builder.store(ir.Constant(_FLOATS, None), sums)
        return builder.bitcast(sums, ir.FloatType().as_pointer())

    return _HANDLE(), generate


@intrinsic
def add_term(typing: Any, sums: Any, words: Any, first: Any, factor: Any) -> Any:
    """Add `factor` times the term at `words[first]` to the sums. A constant factor of 1 costs nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emit the unpacking and the addition."""
        packed = builder.load(
            address_of(context, builder, words, arguments[1], arguments[2], _WORDS), align=4
        )
        upper = builder.and_(packed, ir.Constant(_WORDS, 0xFFFF0000))
        lower = builder.shl(packed, ir.Constant(_WORDS, 16))
        in_order = ir.Constant(ir.VectorType(_INT, WIDE_LANES), list(range(WIDE_LANES)))
        term = builder.bitcast(builder.shuffle_vector(upper, lower, in_order), _FLOATS)
        total = builder.bitcast(arguments[0], _FLOATS.as_pointer())
        product = builder.fmul(term, in_every_lane(builder, arguments[3], _FLOATS))
        builder.store(builder.fadd(builder.load(total), product), total)

    return types.void(sums, words, first, types.float32), generate


@intrinsic
def lanes_that_reach(typing: Any, sums: Any, limits: Any, common_limit: Any, out: Any) -> Any:
    """Return a bit for each sum that reaches its own limit or the common one, and copy the sums to `out`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the comparisons."""
        values = builder.load(builder.bitcast(arguments[0], _FLOATS.as_pointer()))
        own = builder.load(address_of(context, builder, limits, arguments[1], _INT(0), _FLOATS), align=4)
        reaches_own = builder.fcmp_ordered(">=", values, own)
        reaches_common = builder.fcmp_ordered(">=", values, in_every_lane(builder, arguments[2], _FLOATS))
        bits = builder.bitcast(builder.or_(reaches_own, reaches_common), ir.IntType(WIDE_LANES))
        with builder.if_then(builder.icmp_unsigned("!=", bits, bits.type(0)), likely=False):
            builder.store(values, address_of(context, builder, out, arguments[3], _INT(0), _FLOATS), align=4)
        return bits

    return types.uint64(sums, limits, types.float32, out), generate


@intrinsic
def rounded_up(typing: Any, value: Any) -> Any:
    """Return the 16 bits of a bfloat16 that is at least a float32 ≥ 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the rounding."""
        return builder.lshr(builder.add(builder.bitcast(arguments[0], _INT), _INT(0xFFFF)), _INT(16))

    return types.uint32(types.float32), generate
