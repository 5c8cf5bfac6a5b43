"""The dense inverse of diag(d) - εW: by Cholesky or, if W is directed, by elimination without pivoting.

Off the diagonal, every sum here has terms of one sign, so the least entry is as accurate as the largest.
"""

import torch
from torch import Tensor

from tplink.runtime.threads import interruptible
from tplink.solvers.pieces import Piece

PLAIN_SIZE = 400  # up to this, eliminating nodes first gains nothing
ROUNDS = 3  # the passes that add nodes to the independent set
LONG_SIZE = 2000  # from here on, inverting a matrix takes long enough to hold up Ctrl-C


def definite_inverse(matrices: Tensor) -> Tensor:
    """Return the inverse of each positive definite matrix."""

    def invert() -> Tensor:
        return torch.cholesky_inverse(torch.linalg.cholesky(matrices))

    is_long = matrices.device.type == "cpu" and matrices.shape[-1] > LONG_SIZE
    inverse = interruptible(invert) if is_long else invert()
    return inverse if inverse.is_contiguous() else inverse.mT.contiguous()  # LAPACK's order, with no copy


def _invert_in_place(matrices: Tensor) -> Tensor:
    """Invert M-matrices [count, size, size] that need not be symmetric, by halves, and return them.

    `torch.linalg.inv` would exchange rows. That mixes the signs, and leaves rounding errors in the cells of
    the pairs that no walk joins, which must be exactly 0.
    """
    half = matrices.shape[1] // 2
    if not half:
        return matrices.reciprocal_()
    top_left = _invert_in_place(matrices[:, :half, :half])
    top_right = matrices[:, :half, half:]
    bottom_left = matrices[:, half:, :half]
    bottom_right = matrices[:, half:, half:]
    right_factor = top_left @ top_right
    left_factor = bottom_left @ top_left
    _invert_in_place(bottom_right.baddbmm_(bottom_left, right_factor, alpha=-1))  # the Schur complement
    top_right.baddbmm_(right_factor, bottom_right, beta=0, alpha=-1)
    bottom_left.baddbmm_(bottom_right, left_factor, beta=0, alpha=-1)
    top_left.baddbmm_(top_right, left_factor, alpha=-1)
    return matrices


def _independent(piece: Piece) -> Tensor:
    """Return a mask of many nodes of which no two are linked, preferring those of least degree."""
    x, y = piece.links()
    if piece.directed:
        x, y = torch.cat([x, y]), torch.cat([y, x])
    chosen = torch.zeros_like(piece.local_ids, dtype=torch.bool)
    is_open = ~chosen
    for _ in range(ROUNDS):
        chosen |= is_open.index_fill(0, x[is_open[y] & (y > x)], False)
        is_open = (~chosen).index_fill_(0, x[chosen[y]], False)
    return chosen


def inverse_matrices(piece: Piece, diagonal: Tensor, epsilon: float) -> Tensor:
    """Return the inverse of diag(diagonal) - εW for each component, as [count, size, size].

    Nodes that are not linked to each other are eliminated by sparse products. In most real graphs they are
    half of all, which spares seven eighths of the dense work.
    """
    invert = _invert_in_place if piece.directed else definite_inverse
    if piece.count > 1 or piece.size <= PLAIN_SIZE:
        return invert(piece.matrices(diagonal.view(piece.count, piece.size), -epsilon))
    is_outer = _independent(piece)
    outer = is_outer.nonzero().squeeze(1)
    core = (~is_outer).nonzero().squeeze(1)
    step = (epsilon / diagonal)[:, None]
    column = (~is_outer).cumsum(0) - 1
    # Products make columns, so the core's rows are found as the columns of the transposed inverse.
    transposed = piece.transposed
    x, y = transposed.links()
    from_outer = is_outer[x].nonzero().squeeze(1)
    x, y = x[from_outer], y[from_outer]
    block = diagonal.new_zeros((piece.size, len(core)))
    block[core, column[core]] = 1
    block[x, column[y]] = step[x, 0] * transposed.weights_at(from_outer)
    # The inverse of the Schur complement is the core's part of the whole inverse.
    complement = transposed.spread(block, core).mul_(-epsilon)
    complement.diagonal().add_(diagonal[core])
    block.index_copy_(0, core, invert(complement[None])[0])
    del complement
    block.index_copy_(0, outer, transposed.spread(block, outer).mul_(step[outer]))
    inverse = diagonal.new_empty((piece.size, piece.size)).index_copy_(0, core, block.T.contiguous())
    del block
    # The outer rows follow from those of the core.
    inverse.index_copy_(0, outer, piece.spread(inverse, outer).mul_(step[outer]))
    inverse.diagonal().add_(is_outer / diagonal)
    return inverse[None]
