"""The kernels in Triton. `twins` says what each does.

Every access is masked. Every count and offset has 64 bits: an integer argument is annotated `tl.int64`,
because Triton takes `int` for 32 bits, and is listed in `do_not_specialize`, so that it compiles only once.
"""

from tplink_kernels.tensor.kernels.triton_lists import intersect, locate
from tplink_kernels.tensor.kernels.triton_tables import (
    find,
    gather,
    insert,
    largest_products,
    spread,
    spread_products,
)

__all__ = ["find", "gather", "insert", "intersect", "largest_products", "locate", "spread", "spread_products"]
