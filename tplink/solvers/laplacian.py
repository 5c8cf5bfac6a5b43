"""Iterative solves with the Laplacian L = S - W. S holds the strengths or, without weights, the degrees."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tplink.errors import TplinkError
from tplink.runtime.progress import with_progress
from tplink.solvers.coarse import Coarse
from tplink.solvers.conjugate import Goal, Solved, solve
from tplink.solvers.inverse import Iterative, busier_end_first, distinct
from tplink.solvers.pieces import LEAST_WIDTH, Piece

ENTRY_ERROR = 1e-11  # of √(l_xx l_yy); entries are subtracted from each other, and should tie when equal
RESISTANCE_ERROR = 5e-7  # relative
PAIRS_PER_SOLVE = 3  # a resistance takes a third of the steps of a column
UNRESOLVED = 1e-3  # of the weight, about 1 or more, that a random vector gives to each eigenvector


class LaplacianSolver(Iterative):
    """A solver for L⁺ by conjugate gradients with a preconditioner P.

    A residual r bounds the error in bᵀL⁺b by rᵀPr / gap.
    """

    def __init__(self, piece: Piece) -> None:
        self.piece = piece
        self.inverse_strength = 1 / piece.strength
        self.known_diagonal = torch.full_like(piece.strength[:, 0], torch.nan)  # NaN until solved for

    def _product(self, block: Tensor) -> Tensor:
        """Return L·block."""
        return self.piece.spread(block).neg_().addcmul_(block, self.piece.strength)

    @cached_property
    def _coarse(self) -> Coarse:
        """The graph of clusters that the preconditioner solves exactly."""
        return Coarse(self.piece)

    def _precondition(self, residual: Tensor) -> Tensor:
        """Divide by the strengths and, in a piece with one component, add the solution on the clusters."""
        if self.piece.count > 1:
            return residual * self.inverse_strength
        return self._coarse.solution(residual).addcmul_(residual, self.inverse_strength)

    def _balance(self, block: Tensor) -> Tensor:
        """Make each column sum to 0 in each component, in place, and return the block."""
        return self.piece.centre(block)

    def _iterate(self, block: Tensor, goal: Goal, with_solution: bool) -> Solved:
        """Run conjugate gradients on a block, which is overwritten."""
        return solve(self._product, block, self._precondition, goal, with_solution, self._balance)

    def _solve(self, block: Tensor, goal: Goal, with_solution: bool) -> Solved:
        """Solve for a block, which is overwritten. Raise an error if that does not converge."""
        solved = self._iterate(block, goal, with_solution)
        if not solved.converged:
            raise TplinkError(
                f"conjugate gradients did not converge in {solved.steps:,} steps on a component of"
                f" {self.piece.size:,} nodes; give it the memory (--memory, memory=) to be factorised"
            )
        return solved

    def _noise(self) -> Tensor:
        """Return random columns that hold about as much of every eigenvector."""
        noise = np.random.default_rng(0).standard_normal((len(self.known_diagonal), LEAST_WIDTH))
        return self._balance(torch.from_numpy(noise).to(self.piece.device) * self.piece.strength.sqrt())

    @cached_property
    def _trial(self) -> Solved:
        """A solve for random columns, from which the steps and the gap are estimated."""
        return self._solve(self._noise(), Goal(absolute=UNRESOLVED), with_solution=False)

    @cached_property
    def gap(self) -> float:
        """A lower bound on the least positive eigenvalue of PL.

        The trial cannot have left as much as half of that eigenvector in its residual.
        """
        return 0.5 / float(self._trial.slope.max())

    def steps(self) -> float:
        return 2.5 * self._trial.steps

    def solution(self, block: Tensor, relative: float = 0, absolute: float = 0) -> Tensor:
        """Return L⁺·block for centred columns, to within the given errors in the norm of L."""
        goal = Goal(relative**2 * self.gap, absolute**2 * self.gap)
        return self.piece.centre(self._solve(block, goal, with_solution=True).solution)

    def _forms(self, block: Tensor, error: float) -> Tensor:
        """Return bᵀL⁺b for each column b, to within a relative error."""
        return self._solve(block, Goal(error * self.gap), with_solution=False).form

    def _columns(self, x: Tensor) -> Tensor:
        """Return the columns x of L⁺, and remember their diagonal entries."""
        columns = self.solution(self.piece.centre(self.piece.units(x)), ENTRY_ERROR)
        self.known_diagonal[x] = columns.gather(0, x[None])[0]
        return columns

    def rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        blocks = x.split(self.piece.width(workspace))
        return torch.cat([self.piece.own_rows(block, self._columns(block)) for block in blocks])

    def entries(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        values = self.known_diagonal.new_empty(len(x))
        for block, which, other, column in self.by_column(*busier_end_first(x, y), workspace):
            values[which] = self._columns(block)[other, column]
        return values

    def diagonal(self, x: Tensor, workspace: int) -> Tensor:
        missing = x[self.known_diagonal[x].isnan()].unique()
        if len(missing):
            for block in with_progress(missing.split(self.piece.width(workspace)), "solving"):
                units = self.piece.centre(self.piece.units(block))
                self.known_diagonal[block] = self._forms(units, ENTRY_ERROR)
        return self.known_diagonal[x]

    def row_solves(self, x: Tensor, _: Tensor) -> float:
        """Estimate the solves for the rows x. Each unknown diagonal entry counts as half of one."""
        return len(x) + int(self.known_diagonal.isnan().sum()) / 2

    def gram_solves(self, x: Tensor, y: Tensor) -> float:
        """Count the solves that `gram` needs: one for each distinct node."""
        return distinct(torch.cat([x, y]))

    def resistance_solves(self, x: Tensor, y: Tensor) -> float:
        """Estimate the solves for resistances, by node or by pair, whichever takes fewer."""
        return min(self.gram_solves(x, y), len(x) / PAIRS_PER_SOLVE)

    def resistances(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        if self.resistance_solves(x, y) == self.gram_solves(x, y):
            return self._resistances_by_node(x, y, workspace)
        return self._resistances_by_pair(x, y, workspace)

    def _resistances_by_node(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        """Return the resistances from the entries of L⁺, with one solve for each node."""
        return super().resistances(x, y, workspace)

    def _resistances_by_pair(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        """Return the resistances with one solve for each pair."""
        blocks = with_progress(torch.stack([x, y]).split(self.piece.width(workspace), dim=1), "solving")
        units = self.piece.units
        return torch.cat([self._forms(units(a).sub_(units(b)), RESISTANCE_ERROR) for a, b in blocks])
