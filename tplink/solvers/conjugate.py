"""Conjugate gradients for a block of right-hand sides, each with step lengths of its own."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from tplink.core.ops import column_dots

STEPS_PER_UNKNOWN = 10  # a solve gives up after this many steps for each unknown, plus the spare ones
SPARE_STEPS = 100  # so that a small system has steps enough
TIDY_EVERY = 32  # the steps between calls of `tidy`
GPU_LOOK_EVERY = 4  # the steps between tests of convergence on a GPU


class Goal(NamedTuple):
    """Stop a column once rᵀ·precondition(r) ≤ absolute + relative·bᵀu, for the residual r of M·u = b."""

    relative: float = 0.0
    absolute: float = 0.0
    longest: float = torch.inf  # a longer step shows an eigenvalue below 1 / longest: give up
    most_steps: float = torch.inf  # give up after these, even if the size of the system allows more


class Solved(NamedTuple):
    """The outcome of a solve for a block of columns."""

    converged: bool
    steps: int
    solution: Tensor  # u [unknowns, columns], if asked for
    form: Tensor  # bᵀu [columns]. Its error is the square of that of u, and it needs no u.
    slope: Tensor  # [columns]: the steps left at least 1 - slope·λ of an eigenvector of the preconditioned M


def solve(
    product: Callable[[Tensor], Tensor],
    residual: Tensor,
    precondition: Callable[[Tensor], Tensor],
    goal: Goal,
    with_solution: bool = True,
    tidy: Callable[[Tensor], object] = lambda residual: None,
) -> Solved:
    """Solve M·u = b for each column of b, where `product` multiplies a block by M.

    `residual` holds b at the start, and is overwritten. `tidy` removes from it, in place, what rounding has
    added in the null space of M.
    """
    direction = precondition(residual)
    solution = torch.zeros_like(residual) if with_solution else residual[:0]
    energy = column_dots(residual, direction)
    form = torch.zeros_like(energy)
    slope = torch.zeros_like(energy)
    at_zero = torch.ones_like(energy)
    active = energy > goal.absolute
    converged = energy <= goal.absolute
    steps = 0
    # Looking makes the host wait for a GPU, and a step past the goal changes nothing.
    look_every = 1 if residual.device.type == "cpu" else GPU_LOOK_EVERY
    most_steps = min(goal.most_steps, STEPS_PER_UNKNOWN * len(residual) + SPARE_STEPS)
    while (steps % look_every or active.any()) and steps < most_steps:
        image = product(direction)
        steps += 1
        length = energy / column_dots(direction, image)
        active &= (length > 0) & (length < goal.longest)
        length = torch.where(active, length, 0)
        if with_solution:
            solution.addcmul_(direction, length)
        residual.addcmul_(image, length, value=-1)
        if steps % TIDY_EVERY == 0:
            tidy(residual)
        form = form.addcmul(length, energy)
        slope = slope.addcmul(length, at_zero)
        scaled = precondition(residual)
        last = energy
        energy = column_dots(residual, scaled)
        # A column that has stopped stays converged, though `tidy` may lift its energy just above the goal.
        converged |= energy <= goal.absolute + goal.relative * form
        active &= ~converged
        ratio = torch.where(active, energy / last, 0)
        direction = torch.addcmul(scaled, direction, ratio, out=direction)
        at_zero = 1 + ratio * at_zero
    return Solved(bool(converged.all()), steps, solution, form, slope)
