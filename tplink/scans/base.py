"""The base class of scans, and a scan that applies a formula to the values of another."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.pairs import Pairs
from tplink.core.path_weights import OfDegrees
from tplink.core.topology import Topology
from tplink_kernels.arrays import PRUNING_MARGIN, Entries, Rescaling, Wanted

Formula = Callable[[Pairs], Tensor]


def summing_error(graph: Topology) -> float:
    """Return the most, as a fraction, by which two orders of adding a pair's terms can differ."""
    return (4 * graph.max_degree + 16) * 2.0**-53


def rescaling_by_degrees(
    graph: Topology, divisor: OfDegrees, discount: float = 0.0, shift: OfDegrees | None = None
) -> Rescaling[Tensor]:
    """Return the tables that turn a sum s into s / (divisor(kx, ky) - discount · s) - shift(kx, ky)."""
    distinct, group = graph.degree_groups
    kx, ky = torch.meshgrid(distinct, distinct, indexing="ij")
    return Rescaling(group, divisor(kx, ky), discount, shift(kx, ky) if shift else kx[:0])


class Scan(ABC):
    """A way to find the best entries of some rows. A pair that it leaves out scores 0 or is not wanted."""

    graph: Topology
    steps: Tensor  # [n], the work of each row, and a bound on its entries; 0 for a row that has none
    exact = True  # the values are the scores; otherwise they are upper bounds
    slack: float | None = None  # if known, the fraction by which a bound can exceed its score
    transposed = False  # a pair shows in the row of its target instead
    one_sided = False  # a pair's bound holds in at least one of its two rows, not in both
    is_seed = False  # its pairs are only a good start, and it need not find all that beat a threshold
    # [n]; if given, it may miss the pairs of a searched row that score at most this.
    rests: Tensor | None = None

    @abstractmethod
    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        """Return the wanted entries of these rows, row after row, using up to `workspace` bytes."""

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        """Return the most entries of each row that are in memory at once."""
        return self.steps[rows].clamp(max=wanted.keep)

    def work(self, rows: Tensor, held: Tensor) -> Tensor:
        """Estimate the steps that each row takes, given the result of `held`."""
        return self.steps[rows].double()

    def scratch_bytes(self, top: int) -> int:
        """Return the memory that it needs for lists of this length, however small its batches are."""
        return 0

    def tightened(self, entries: Entries, workspace: int) -> Tensor:
        """Return bounds for some of its entries that hold in both rows, at less cost than their scores."""
        return torch.full_like(entries.value, torch.inf)

    def loosening_pays(self, rows: Tensor) -> bool:
        """Say whether these rows are searched much faster if its bounds may be loose."""
        return False

    def ceilings(self) -> Tensor:
        """Return a cheap upper bound on the values of each row, [n]."""
        return torch.full_like(self.graph.degree, torch.inf)

    def tighter_ceilings(self, rows: Tensor, workspace: int) -> Tensor | None:
        """Return costlier ceilings [n], if it has any that repay their cost when these rows are left."""
        return None


class FormulaScan(Scan):
    """A scan that applies a formula to another scan's values. It is slower, as it holds all of them."""

    def __init__(
        self,
        inner: Scan,
        formula: Callable[[Pairs, Tensor], Tensor],
        exact: bool,
        least: OfDegrees | None = None,
    ) -> None:
        """Wrap the scan `inner`.

        If given, `least(threshold, kx)` returns an inner value below which the formula cannot reach a
        threshold ≥ 0. The inner scan can then drop those entries.
        """
        self.graph = inner.graph
        self.steps = inner.steps
        self.inner = inner
        self.formula = formula
        self.exact = exact
        self.least = least

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        return self.steps[rows].clamp(max=wanted.target.sum())

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        thresholds = torch.zeros_like(wanted.threshold)
        if self.least:
            least_values = self.least(wanted.threshold[rows].clamp(min=0), self.graph.degree[rows])
            thresholds[rows] = least_values * (1 - PRUNING_MARGIN)
        x, y, values = self.inner.rows(
            rows, wanted._replace(threshold=thresholds, keep=0, raw=True), workspace
        )
        return ops.select(Entries(x, y, self.formula(Pairs(self.graph, x, y, workspace), values)), wanted)
