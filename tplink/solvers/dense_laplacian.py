"""The whole pseudo-inverse L⁺ of the Laplacian.

The obvious method inverts L by Cholesky, and takes each resistance as l_xx + l_yy - 2·l_xy. Both steps
subtract, and where weights span many orders of magnitude, they can lose every digit. Such a piece gets its
resistances from a slower elimination that is accurate for any weights, and L⁺ from those.
"""

import torch
from torch import Tensor

from tplink.runtime.progress import with_progress
from tplink.solvers.factorise import inverse_matrices
from tplink.solvers.inverse import Dense
from tplink.solvers.pieces import Piece

MOST_AMPLIFICATION = 1e7  # Cholesky's result is kept if it multiplies rounding errors by no more than this
PANEL = 96  # the nodes that are eliminated one by one, between two matrix products


def dense_pseudo_inverse(piece: Piece) -> Dense:
    """Return L⁺ whole."""
    if piece.weights is None or piece.size == 1:
        return _by_cholesky(piece)[0]
    try:
        inverse, amplification = _by_cholesky(piece)
        if amplification <= MOST_AMPLIFICATION:
            return inverse
        del inverse  # its memory is needed
    except torch.linalg.LinAlgError:  # rounding has made the matrix singular
        pass
    return StoredResistances(piece)


def _by_cholesky(piece: Piece) -> tuple[Dense, Tensor]:
    """Return L⁺, and a bound on the factor by which rounding errors have grown.

    Grounding each component's strongest node makes L definite, and centring undoes that.
    """
    strength = piece.strength[:, 0]
    diagonal = strength.clone()
    diagonal[piece.strongest] = 2 * strength[piece.strongest] if piece.size > 1 else 1
    inverse = inverse_matrices(piece, diagonal, 1)
    grounded_diagonal = inverse.diagonal(dim1=1, dim2=2).abs()
    means = inverse.mean(1, keepdim=True)
    means -= means.mean(2, keepdim=True) / 2
    dense = Dense(piece, inverse.sub_(means).sub_(means.mT))
    magnitudes = grounded_diagonal + dense.own.abs().view_as(grounded_diagonal)
    return dense, (magnitudes * strength.view_as(magnitudes)).sum(1).max()


def _eliminate(conductances: Tensor) -> Tensor:
    """Remove the nodes from the last down to the second, and return each one's strength when it goes.

    `conductances` [count, size, size] starts as W. Removing a node links its neighbours to each other (the
    star-mesh transform), which takes no subtraction. In the end, the cells left of the diagonal in row v hold
    the probabilities that a random walk from v steps to each of the nodes that were left.
    """
    size = conductances.shape[1]
    strengths = conductances.new_ones(conductances.shape[:2])
    for end in with_progress(range(size, 1, -PANEL), "factorising"):
        start = max(end - PANEL, 1)
        for node in range(end - 1, start - 1, -1):
            row = conductances[:, node : node + 1, :node]
            removed = conductances[:, node + 1 : end]  # the rows of this panel that are already probabilities
            to_node = removed[:, :, node] * strengths[:, node + 1 : end]
            row += to_node[:, None] @ removed[:, :, :node]
            strengths[:, node] = row.sum((1, 2))
            row /= strengths[:, node, None, None]
        steps = conductances[:, start:end, :start]
        conductances[:, :start, :start].baddbmm_(steps.mT * strengths[:, None, start:end], steps)
    return strengths


def _all_resistances(piece: Piece) -> Tensor:
    """Return the resistance of every pair, [count, size, size].

    The nodes are put back in the reverse order of `_eliminate`. If v has the strength s and the step
    probabilities p, then R[v, y] = 1/s + (pR)[y] - pRp/2. What is subtracted is at most size/s, and the
    result is at least 1/s, so few digits are lost.
    """
    cells = piece.matrices(0, 1)
    strengths = _eliminate(cells)
    cells[:, 0, 0] = 0
    # The resistances replace the probabilities, in a square that grows from the top left corner.
    for start in with_progress(range(1, piece.size, PANEL), "factorising"):
        end = min(start + PANEL, piece.size)
        from_earlier_panels = cells[:, start:end, :start] @ cells[:, :start, :start]
        for node in range(start, end):
            steps = cells[:, node : node + 1, :node]
            to_earlier = from_earlier_panels[:, node - start, None].baddbmm(
                steps[:, :, start:], cells[:, start:node, :start]
            )
            row = torch.cat([to_earlier, steps @ cells[:, start:node, :node].mT], dim=2)
            row += 1 / strengths[:, node, None, None] - (row * steps).sum(2, keepdim=True) / 2
            cells[:, node, :node] = cells[:, :node, node] = row[:, 0]
            cells[:, node, node] = 0
    return cells


class StoredResistances(Dense):
    """L⁺ of a piece, whose cells hold the resistances instead: l_xy = (l_xx + l_yy - R[x, y]) / 2."""

    def __init__(self, piece: Piece) -> None:
        resistances = _all_resistances(piece)
        super().__init__(piece, resistances)
        means = resistances.mean(2)
        self.own = (means - means.mean(1, keepdim=True) / 2).flatten()

    def resistance_rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        return super().rows(x, threshold, workspace)

    def resistances(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        return super().entries(x, y, workspace)

    def rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        yy = self.own.view(-1, self.piece.size)[x // self.piece.size]
        return (self.own[x, None] + yy - self.resistance_rows(x, threshold, workspace)) / 2

    def entries(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        return (self.own[x] + self.own[y] - self.resistances(x, y, workspace)) / 2
