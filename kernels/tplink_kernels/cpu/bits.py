"""Operations on bits that the processor has instructions for, but Numba has no functions."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tplink_kernels.cpu.lanes import address_of

_LINE = ir.VectorType(ir.IntType(64), 8)  # the 512 bits of a cache line


def bit_counts(builder: Any, words: Any) -> Any:
    """Emit the number of set bits in each word of a vector."""
    vector = words.type
    name = f"llvm.ctpop.v{vector.count}{vector.element}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector]), name), [words]
    )


@intrinsic
def count_common_bits(typing: Any, values: Any, first: Any, second: Any) -> Any:
    """Count the bits that are set both in the 512 from `values[first]` on and in those from `second` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the AND, the counts of its words, and their sum."""
        one, other = (
            builder.load(address_of(context, builder, values, arguments[0], start, _LINE), align=1)
            for start in arguments[1:]
        )
        function_type = ir.FunctionType(_LINE.element, [_LINE])
        add_up = cgutils.get_or_insert_function(builder.module, function_type, "llvm.vector.reduce.add.v8i64")
        return builder.call(add_up, [bit_counts(builder, builder.and_(one, other))])

    return types.int64(values, types.int64, types.int64), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """Return the position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        """Emit the count of trailing zeros."""
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.uint64(types.uint64), generate
