"""Scans of the pairs that are up to three steps apart."""

from functools import cached_property, partial

from torch import Tensor

from tplink.core import ops
from tplink.core.path_weights import AnyPathWeights, is_listed
from tplink.core.topology import Topology, per_graph
from tplink.runtime.backends import uses_numba
from tplink.scans.base import Scan, summing_error
from tplink.scans.ceilings import SharedSum, first_half_ceilings, largest_shared_sum, second_half_ceilings
from tplink_kernels.arrays import PRUNING_MARGIN, Entries, PathWeights, WalkWeights, Wanted

POWER_ERROR = 2.0**-48  # the most, as a fraction
FEWEST_SWEPT_ROWS = 32
LEAST_SWEPT_STEPS = 1e7  # a smaller job does not repay the scoring of all its proposals
LINKS_PER_SWEPT_STEP = 64  # sweeping the whole graph takes a row one step for so many links; measured
# Tight ceilings take a two-step pass, with this many more steps for each node. They pay if many rows are
# left, as searching a row takes this many times its two-step walks.
TIGHTENING_STEPS = 500
EXPANSION_FACTOR = 10
RESCORING_STEPS = 2000  # for each row


@per_graph
def _walks_up_to_all_links(graph: Topology) -> Tensor:
    """Return the walks of each node, but no more than a pull over all links takes."""
    return graph.walks.clamp(max=len(graph.csr.neighbours))


def _first_half_steps(path_weights: AnyPathWeights, graph: Topology) -> Tensor:
    """Return the steps of each row of F·A. Only directions make them depend on the path weights."""
    if isinstance(path_weights, WalkWeights) and graph.directed:
        return path_weights.walks.clamp(max=len(graph.csr.neighbours))
    return _walks_up_to_all_links(graph)


class ThreeStepScan(Scan):
    """A scan of F·A (the first half), of A·F (the second half) or of their sum, for path weights F.

    The second half uses the transpose of F. A row adds its terms in another order than a single pair does,
    so its values are scaled up by the largest rounding error and serve as bounds.
    """

    exact = False

    def __init__(
        self, graph: Topology, path_weights: AnyPathWeights, halves: tuple[bool, bool] = (True, False)
    ) -> None:
        self.graph = graph
        self.path_weights = path_weights
        self.halves = halves
        self.walks = path_weights.walks if isinstance(path_weights, WalkWeights) else graph.walks
        self.steps = self.walks if halves[1] else _first_half_steps(path_weights, graph)
        error = summing_error(graph)
        if isinstance(path_weights, WalkWeights):
            # Here f is a sum too, and a power multiplies its error and has one of its own.
            error *= 1 + max(path_weights.exponent, 1)
            error += POWER_ERROR if path_weights.exponent != 1 else 0
        self.scale = 1 + error
        self.slack = None if is_listed(path_weights) else 2 * (self.scale - 1)  # a listed f may be negative

    def loosening_pays(self, rows: Tensor) -> bool:
        """Say whether most of the work is in rows that a sweep does faster. Only Numba's kernels have one."""
        graph = self.graph
        if self.transposed:  # such a row proposes pairs for many lists, and scoring them all would cost more
            return False
        if self.halves[1] or len(rows) < FEWEST_SWEPT_ROWS or not uses_numba(graph.device):
            return False
        steps = self.steps[rows].double()
        swept = steps.clamp(max=graph.num_links / LINKS_PER_SWEPT_STEP) + RESCORING_STEPS
        return bool(steps.sum() > LEAST_SWEPT_STEPS + 2 * swept.sum())

    def ceilings(self) -> Tensor:
        if self.halves[1]:
            return super().ceilings()
        return self._ceilings_by(self.graph.sum_over_neighbours)

    def tighter_ceilings(self, rows: Tensor, workspace: int) -> Tensor | None:
        graph = self.graph
        if self.halves[1] or isinstance(self.path_weights, WalkWeights) or is_listed(self.path_weights):
            return None
        cost = graph.wedges.double().sum() + TIGHTENING_STEPS * graph.num_nodes
        if EXPANSION_FACTOR * graph.wedges[rows].double().sum() < cost:
            return None
        return self._ceilings_by(partial(largest_shared_sum, graph, workspace))

    def _ceilings_by(self, shared_sum: SharedSum) -> Tensor:
        """Return the ceilings that follow from a bound on the sums over shared neighbours."""
        return self.scale * first_half_ceilings(self.graph, self.path_weights, shared_sum)

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        return ops.three_step_rows(
            self.graph, rows, self.path_weights, self.scale, self.halves, wanted, workspace
        )


class SeedScan(ThreeStepScan):
    """A scan that gives empty lists a first filling, so that a slower scan after it has thresholds.

    It proposes the pairs with the largest sums, which need not bound their scores.
    """

    def __init__(self, graph: Topology, path_weights: AnyPathWeights) -> None:
        super().__init__(graph, path_weights)
        self.slack = None
        self.is_seed = True


class OppositeScan(ThreeStepScan):
    """A scan of A·F in a bipartite graph, where the lists belong to one side and F compares the other.

    For a few rows, it expands every neighbour of each. For many, it is far cheaper to scan the other side's
    rows of F·A and transpose them.
    """

    def __init__(self, graph: Topology, path_weights: AnyPathWeights, sources: Tensor | None) -> None:
        super().__init__(graph, path_weights)
        if sources is not None and (graph.has_newcomers or self._own_rows_are_cheaper(sources)):
            self.halves = (False, True)
            self.steps = self.walks
        else:
            self.transposed = True

    def _own_rows_are_cheaper(self, sources: Tensor) -> bool:
        """Estimate whether the sources' own rows take less work than all rows of the other side."""
        other_side = self.graph.is_target != self.graph.is_target[sources].any()
        return bool(5 * self.walks[sources].double().sum() <= self.steps[other_side].double().sum())


@per_graph
def _wedges_without_leaves(graph: Topology) -> Tensor:
    """Count the two-step walks that do not start at a leaf."""
    return graph.wedges[graph.degree > 1].double().sum()


class BothWaysScan(ThreeStepScan):
    """A scan of F·A + A·F for path weights F that are counted or come from `walk_paths`.

    A row's first half is cheap and its second is costly. For a few rows, or where paths seldom share their
    ends, the scan computes both. Otherwise it relies on a sum being at most twice its larger half: twice the
    first half is a bound in one of the pair's two rows.
    """

    def __init__(self, graph: Topology, path_weights: AnyPathWeights, sources: Tensor | None) -> None:
        super().__init__(graph, path_weights)
        if sources is not None and (graph.has_newcomers or self._whole_rows_are_cheaper(sources)):
            self.halves = (True, True)
            self.steps = self.walks
        else:
            self.one_sided = True
            self.scale = 2 * self.scale
            self.slack = None

    def _ceilings_by(self, shared_sum: SharedSum) -> Tensor:
        """Tighten the ceilings of small nodes, whose second half has only one term for each neighbour."""
        twice = super()._ceilings_by(shared_sum)
        if isinstance(self.path_weights, WalkWeights):
            return twice
        return twice.minimum(twice / 2 + self._second_half_ceilings)

    @cached_property
    def _second_half_ceilings(self) -> Tensor:
        """A bound on the entries of each row of A·F."""
        assert isinstance(self.path_weights, PathWeights)
        return second_half_ceilings(self.graph, self.path_weights.counted)

    def tightened(self, entries: Entries, workspace: int) -> Tensor:
        """Add the second half, which expands the column, to the bound of the first."""
        x, y, twice_first_half = entries
        second_half = ops.three_step_pairs(self.graph, y, x, [self.path_weights], workspace)[0]
        return second_half.add_(twice_first_half, alpha=0.5).mul_(1 + PRUNING_MARGIN)

    def _whole_rows_are_cheaper(self, sources: Tensor) -> bool:
        """Estimate whether computing both halves takes less work than bounding by the first.

        Half rows take two passes over the sources and one over every other node. The factors are measured.
        Leaves count as free there, as a ranking skips most where they are many. In the second half of their
        hub it cannot.
        """
        own_rows = (self.steps[sources] * (self.graph.degree[sources] > 1)).double().sum()
        halves = 2 * own_rows + 8 * float(_wedges_without_leaves(self.graph))
        return bool(2.5 * self.walks[sources].double().sum() <= halves)
