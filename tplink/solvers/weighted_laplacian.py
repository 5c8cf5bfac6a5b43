"""Iterative solves with a weighted Laplacian, which refuse what rounding would spoil.

Weights can tie a group of nodes so loosely to the rest that L·u, a difference of large terms, keeps none of
its digits. Conjugate gradients cannot see that from their residual, so a trial measures it first.
"""

import math
from functools import cached_property

import torch
from torch import Tensor

from tplink.core.ops import column_dots
from tplink.errors import TplinkError
from tplink.solvers.conjugate import Goal, Solved
from tplink.solvers.inverse import resistance
from tplink.solvers.laplacian import ENTRY_ERROR, RESISTANCE_ERROR, UNRESOLVED, LaplacianSolver
from tplink.solvers.pieces import Piece

ROUNDING = 2.0**-52  # the relative error of one operation
MOST_AMPLIFICATION = 1e8  # the largest factor by which a solve may multiply that error
MOST_CENTRING_LOSS = 1e4  # the largest l_xx·s_x of the strongest node, which is about 1 without weights
MOST_TRIAL_STEPS = 1000  # a trial that takes more is given up
STEPS_PER_TRIAL_STEP = 50  # a later solve is given up after this many steps for each step of the trial


class WeightedLaplacianSolver(LaplacianSolver):
    """A solver for L⁺ of a piece with weights."""

    def _balance(self, block: Tensor) -> Tensor:
        """Remove each column's sum in proportion to the strengths, as equal parts would swamp weak nodes."""
        piece = self.piece
        shape = (piece.count, piece.size)
        excess = piece.means(block) / piece.means(piece.strength)
        block.unflatten(0, shape).addcmul_(piece.strength.unflatten(0, shape), excess, value=-1)
        return block

    @cached_property
    def _attempt(self) -> Solved | None:
        """The trial with its solution, or None if it fails."""
        goal = Goal(absolute=UNRESOLVED, longest=MOST_AMPLIFICATION, most_steps=MOST_TRIAL_STEPS)
        try:
            solved = self._iterate(self._noise(), goal, with_solution=True)
        except torch.linalg.LinAlgError:  # even the graph of clusters cannot be factorised
            return None
        return solved if solved.converged else None

    @cached_property
    def _amplification(self) -> float:
        """About the factor by which a solve multiplies rounding errors: uᵀSu / uᵀLu for the trial's u."""
        if self._attempt is None:
            return math.inf
        solution = self._attempt.solution
        return float((column_dots(solution, solution * self.piece.strength) / self._attempt.form).max())

    @cached_property
    def _is_safe(self) -> bool:
        """Whether solves will be accurate.

        A node that hangs by a very light link adds its huge resistance, over size², to every entry of L⁺.
        That shows in the diagonal entry of the strongest node.
        """
        if self._attempt is None or not self._amplification <= MOST_AMPLIFICATION:
            return False
        piece = self.piece
        goal = Goal(relative=0.1 / float(self._attempt.slope.max()), most_steps=MOST_TRIAL_STEPS)
        for nodes in piece.strongest.split(piece.width(workspace=0)):
            solved = self._iterate(piece.centre(piece.units(nodes)), goal, with_solution=False)
            if not (
                solved.converged and (solved.form * piece.strength[nodes, 0]).max() <= MOST_CENTRING_LOSS
            ):
                return False
        return True

    def refusal(self) -> str | None:
        if self._is_safe:
            return None
        assert self.piece.weights is not None
        least, largest = map(float, self.piece.weights.aminmax())
        return (
            f"a component of {self.piece.size:,} nodes, with weights from {least:.3g} to {largest:.3g}, has"
            " parts that are tied too loosely to be solved iteratively or sketched; use a power nearer to 0"
            " or a longer halflife, or let it be factorised: leave out sketch and dense, and give it the"
            " memory (--memory, memory=)"
        )

    @cached_property
    def _trial(self) -> Solved:
        if refusal := self.refusal():
            raise TplinkError(refusal)
        assert self._attempt is not None
        return self._attempt

    def steps(self) -> float:
        return super().steps() if self._is_safe else math.inf

    def _solve(self, block: Tensor, goal: Goal, with_solution: bool) -> Solved:
        most_steps = STEPS_PER_TRIAL_STEP * self._trial.steps
        return super()._solve(block, goal._replace(most_steps=most_steps), with_solution)

    def _checked_resistances(
        self, x: Tensor, y: Tensor, gram: tuple[Tensor, Tensor, Tensor], workspace: int
    ) -> Tensor:
        """Return the resistances from entries of L⁺, but solve anew for the pairs where those cancel."""
        _, xx, yy = gram
        resistances = resistance(*gram)
        errors = (xx + yy).mul_(max(ENTRY_ERROR, ROUNDING * self._amplification))
        x, y = torch.broadcast_tensors(x, y)
        is_unsure = (errors > RESISTANCE_ERROR * resistances) & (x != y)
        if is_unsure.any():
            resistances[is_unsure] = self._resistances_by_pair(x[is_unsure], y[is_unsure], workspace)
        return resistances

    def _resistances_by_node(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        return self._checked_resistances(x, y, self.gram(x, y, workspace), workspace)

    def resistance_rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        size = self.piece.size
        y = (x - x % size)[:, None] + self.piece.local_ids[:size]
        return self._checked_resistances(x[:, None], y, self.gram_rows(x, threshold, workspace), workspace)


def laplacian_solver(piece: Piece) -> LaplacianSolver:
    """Return the iterative solver that suits a piece."""
    return LaplacianSolver(piece) if piece.weights is None else WeightedLaplacianSolver(piece)
