"""What the kernels take: lists of columns, and the layout of a table that they are added into."""

from typing import NamedTuple

from torch import Tensor

EMPTY = -1  # the column of a slot that holds none, and the slot of a column that the row lacks
GOLDEN_RATIO_BITS = 0x9E3779B1  # 2³² over the golden ratio: its multiples spread evenly over 32 bits
FRACTION_STEPS = 2**22  # `spread_products` counts fractions in these steps, so 2³¹ of them add up exactly


class Lists(NamedTuple):
    """L lists of columns, each meant for one row of a table. Visiting one column of one list is a *step*."""

    columns: Tensor  # int32; the lists are stretches of this array, which is usually a graph's neighbours
    first: Tensor  # int64 [L], where each list starts in `columns`
    length: Tensor  # int64 [L]
    row: Tensor  # int64 [L]
    weights: Tensor | None = None  # float64, one for each of `columns`; None if all are 1

    def take(self, which: Tensor | slice) -> "Lists":
        """Return some of the lists."""
        return Lists(self.columns, self.first[which], self.length[which], self.row[which], self.weights)


class Layout(NamedTuple):
    """Which slot of a table holds which cell. Each of the R rows owns a stretch of the S slots.

    A dense row has column c in its slot c. A hashed row is an ordered hash table (Amble and Knuth 1974):
    the search for a column starts at its hash, and passes only larger columns until it finds it. So the
    layout does not depend on the order of insertion, and a search for an absent column ends early.
    """

    starts: Tensor  # int64 [R + 1], the first slot of each row
    is_hashed: Tensor  # bool [R]
    columns: Tensor  # int32 [S], the column in each slot, or EMPTY
