"""The series Σ (εW)^t of a random walk, whose matrix W has no eigenvalue above 1."""

import math
from functools import cached_property
from typing import Any

from torch import Tensor

from tplink.solvers.series import Series

# The relative error of an entry. It lies far below the ten digits of a score, so that those do not depend on
# which other entries are summed with it, nor on whether the piece is factorised instead.
ERROR = 1e-14


class RandomWalkSeries(Series):
    """A series that is summed until only rounding errors are left."""

    @cached_property
    def _backwards(self) -> Series:
        return RandomWalkSeries(self.piece.transposed, self.epsilon, self.length, self.row_sums)

    @cached_property
    def _rate(self) -> float:
        """The ratio of a late term to the one before it. It is exact unless walks can come to an end."""
        return self.epsilon

    def steps(self) -> float:
        return math.log(ERROR) / math.log(self.epsilon)

    def _sum(self, term: Tensor, cells: tuple[Any, ...], threshold: Tensor | float, error: float) -> Tensor:
        return super()._sum(term, cells, threshold, min(error, ERROR))
