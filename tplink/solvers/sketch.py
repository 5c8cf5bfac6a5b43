"""L⁺ from a few solves: exact for the first steps of a random walk, and a random projection for the rest.

For vectors that sum to 0, L⁺ = S⁻¹ + S⁻¹WS⁻¹ + S⁻¹W·L⁺·WS⁻¹. The first two terms are most of a resistance,
and only the third is sampled, so the error is several times less than that of projecting all of L⁺.
"""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.runtime.progress import with_progress
from tplink.solvers.inverse import Inverse
from tplink.solvers.pieces import LEAST_WIDTH, Piece
from tplink.solvers.weighted_laplacian import laplacian_solver

SOLVE_ERROR = 0.1  # in all directions together, where the noise is 1 in each of them
SAMPLED_NODES = 32  # the error is measured on all pairs of this many nodes
SAMPLE_ERROR = 1e-4  # the relative error of the solves that it is measured against


class Sketch(Inverse):
    """An estimate of L⁺ within a piece, from `columns` solves for random vectors."""

    def __init__(self, piece: Piece, columns: int, seed: int) -> None:
        self.piece = piece
        self.solver = laplacian_solver(piece)
        self.seed = seed
        self.inverse_strength = self.solver.inverse_strength[:, 0]
        self.factors = self.inverse_strength.new_empty((len(self.inverse_strength), columns))
        random = np.random.default_rng(seed)
        x, y = piece.links()
        currents = piece.weights_at(x > y) ** 0.5
        x, y = x[x > y], y[x > y]
        for first in with_progress(range(0, columns, LEAST_WIDTH), "sketching"):
            flows = self._random_flows(x, y, currents, random)[:, : columns - first].contiguous()
            potentials = self.solver.solution(flows, absolute=SOLVE_ERROR)
            smoothed = piece.centre(piece.spread(potentials) * self.solver.inverse_strength)
            self.factors[:, first : first + LEAST_WIDTH] = smoothed / columns**0.5
        # Centring the exact terms takes an offset for each end off every entry.
        sums = (1 + piece.spread(self.solver.inverse_strength)) * self.solver.inverse_strength / piece.size
        self.offset = (sums.view(piece.count, piece.size, 1) - piece.means(sums) / 2).flatten()
        self.diagonal_entries = self.inverse_strength - 2 * self.offset + self.factors.square().sum(1)

    def _random_flows(
        self, x: Tensor, y: Tensor, currents: Tensor | float, random: np.random.Generator
    ) -> Tensor:
        """Return eight columns of what each node gains when the links carry `currents` with random signs.

        If the currents are the square roots of the weights, the covariance of a column is L.
        """
        bits = torch.from_numpy(random.integers(0, 256, len(x), np.uint8)).to(x.device)
        gains = self.inverse_strength.new_zeros((LEAST_WIDTH, len(self.inverse_strength)))
        for bit, gain in enumerate(gains):
            flows = (bits >> bit & 1).double().mul_(2).sub_(1).mul_(currents)
            self.piece.add_by_group(gain, x, flows)
            self.piece.add_by_group(gain, y, flows.neg_())
        return gains.T

    def rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        piece = self.piece
        block = torch.addmm(self.offset[x, None] + self.offset, self.factors[x], self.factors.T, beta=-1)
        return block if piece.count == 1 else piece.own_rows(x, block.T)

    def entries(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        direct = self.piece.weights_between(x, y) * self.inverse_strength[x] * self.inverse_strength[y]
        return direct - self.offset[x] - self.offset[y] + ops.row_dots(self.factors, x, y, workspace)

    def diagonal(self, x: Tensor, workspace: int) -> Tensor:
        return self.diagonal_entries.index_select(0, x)

    @cached_property
    def sample(self) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor, Tensor]]:
        """The pairs (x, y) of some random nodes, and the exact values of their `gram`."""
        piece = self.piece
        chosen = np.random.default_rng(self.seed).choice(piece.size, min(SAMPLED_NODES, piece.size), False)
        nodes = torch.from_numpy(chosen).to(piece.device)
        blocks = (piece.centre(piece.units(block)) for block in nodes.split(LEAST_WIDTH))
        exact = torch.cat([self.solver.solution(block, SAMPLE_ERROR)[nodes] for block in blocks], dim=1)
        a, b = torch.triu_indices(len(nodes), len(nodes), 1, device=piece.device)
        return nodes[a], nodes[b], (exact[a, b], exact[a, a], exact[b, b])
