"""A tally of the masks of `inner_nodes` for 32 lanes at a time, which stays in vector registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tplink_kernels.cpu.bits import bit_counts
from tplink_kernels.cpu.lanes import address_of

LANES = 32
MASK_BITS = 31  # The last bit of a word marks the layer in which its node is reached first.
_WORDS = ir.VectorType(ir.IntType(32), LANES)


@intrinsic
def new_tally(typing: Any) -> Any:
    """Return a handle to three words of 0 for each lane: the OR of some masks, their marks and their bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the allocation, which the compiler keeps in registers."""
        tally = cgutils.alloca_once(builder, _WORDS, 3)
        for part in range(3):
            builder.store(ir.Constant(_WORDS, None), cgutils.gep(builder, tally, part))
        return builder.bitcast(tally, _WORDS.element.as_pointer())

    return types.CPointer(types.uint32)(), generate


def _parts_of(builder: Any, tally: Any) -> list[Any]:
    """Emit pointers to the three vectors of a tally."""
    return [cgutils.gep(builder, builder.bitcast(tally, _WORDS.as_pointer()), part) for part in range(3)]


@intrinsic
def tally_masks(typing: Any, tally: Any, masks: Any, first: Any, counts_paths: Any) -> Any:
    """Add the masks of one node, from `masks[first]` on, to the tally."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emit the OR and the additions."""
        union, marks, bits = _parts_of(builder, arguments[0])
        words = builder.load(address_of(context, builder, masks, arguments[1], arguments[2], _WORDS), align=4)
        builder.store(builder.or_(builder.load(union), words), union)
        is_marked = builder.lshr(words, ir.Constant(_WORDS, MASK_BITS))
        builder.store(builder.add(builder.load(marks), is_marked), marks)
        with builder.if_then(arguments[3]):
            builder.store(builder.add(builder.load(bits), bit_counts(builder, words)), bits)

    return types.void(tally, masks, first, types.boolean), generate


@intrinsic
def store_counts(typing: Any, tally: Any, sizes: Any, paths: Any, source: Any, destination: Any) -> Any:
    """Add the tally's |C| and L to those at `source` and store them at `destination`. -1 stands for zeros."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emit the counts, the additions and the stores."""
        union, marks, bits = map(builder.load, _parts_of(builder, arguments[0]))
        neighbours = bit_counts(builder, builder.and_(union, ir.Constant(_WORDS, 2**MASK_BITS - 1)))
        counts = builder.add(neighbours, marks), builder.sub(bits, marks)
        for array, count in zip(arguments[1:3], counts):
            old, new = (address_of(context, builder, sizes, array, first, _WORDS) for first in arguments[3:])
            with builder.if_else(builder.icmp_signed("<", arguments[3], arguments[3].type(0))) as (
                fresh,
                more,
            ):
                with fresh:
                    builder.store(count, new, align=4)
                with more:
                    builder.store(builder.add(builder.load(old, align=4), count), new, align=4)

    return types.void(tally, sizes, paths, types.int64, types.int64), generate
