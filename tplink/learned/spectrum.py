"""Low-rank scores: functions of the adjacency matrix, from its leading eigenpairs."""

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import Adjacency
from tplink.core.topology import Topology
from tplink.indices.base import snapped
from tplink.solvers.biadjacency import Biadjacency, Rectangle

# Entries are rounded, because many are 0 on paper, and trees would split on the sign of their noise.
ROUNDING_STEPS = 1e10
LEAST_EIGENVALUE = 1e-10  # of a Gram matrix, as a fraction of its largest; smaller ones are rounding noise


class Spectrum:
    """The leading eigenpairs of S·A·S, where A is the adjacency matrix and S the diagonal `scale` [n].

    They come from a seeded subspace iteration, and are sorted by falling magnitude. Any `more_links` are
    added to A.
    """

    def __init__(
        self, graph: Topology, scale: Tensor, rank: int, steps: int, more_links: Rectangle | None = None
    ) -> None:
        def product(block: Tensor) -> Tensor:
            """Multiply a block of vectors [n, width] by S·A·S."""
            scaled = block * scale[:, None]
            sums = ops.neighbour_sums(graph.csr, None, scaled)
            if more_links is not None:
                sums += more_links.times(scaled)
            return sums.mul_(scale[:, None])

        width = min(rank + rank // 4, graph.num_nodes)
        start = np.random.default_rng(0).standard_normal((graph.num_nodes, width))
        basis = torch.from_numpy(start).to(graph.device)
        for _ in range(steps):
            basis = torch.linalg.qr(product(product(basis))).Q.contiguous()
        values, rotation = torch.linalg.eigh(basis.T @ product(basis))
        order = values.abs().argsort(descending=True, stable=True)[:rank]
        self.values = values[order]  # [rank]
        self.vectors = basis @ rotation[:, order]  # [n, rank]

    def damped(self, rank: int) -> Tensor:
        """Return a weight for each eigenvalue: near 1 for about the first `rank`, then fading to 0."""
        squares = self.values.square()
        return squares / (squares + squares[min(rank, len(squares) - 1)] + 1e-9)

    def entries(self, filters: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """Return the entries (x, y) of U·diag(filter)·Uᵀ as [F, P].

        U holds the eigenvectors, and `filters` is [F, rank].
        """
        size = (2**17 if x.device.type == "cpu" else 2**26) // len(self.values)
        products = (
            self.vectors.index_select(0, a).mul_(self.vectors.index_select(0, b))
            for a, b in zip(x.split(size), y.split(size))
        )
        return snapped(torch.cat([filters @ product.T for product in products], dim=1), ROUNDING_STEPS)


def _principal_axes(block: Tensor) -> tuple[Tensor, Tensor]:
    """Return the singular values of a tall block, largest first, and its right vectors as columns."""
    squares, axes = torch.linalg.eigh(block.T @ block)
    is_kept = squares > LEAST_EIGENVALUE * squares[-1]
    return squares[is_kept].sqrt().flip(0), axes[:, is_kept].flip(1)


class TwoSidedSpectrum(Spectrum):
    """The same for a bipartite graph, by its singular values and vectors.

    Its eigenvalues come in pairs of opposite sign, so half of them, found from one side, say as much.
    """

    def __init__(self, graph: Topology, scale: Tensor, rank: int, steps: int) -> None:
        sides = Biadjacency(Adjacency(graph))
        of_sources = sides.of_sources.scaled(scale[sides.sources], scale[sides.targets])
        of_targets = sides.of_targets.scaled(scale[sides.targets], scale[sides.sources])
        start = np.random.default_rng(0).standard_normal((len(sides.targets), rank + rank // 4))
        basis = torch.from_numpy(start).to(graph.device)
        for _ in range(steps):
            basis = of_targets.times(of_sources.times(basis))
            lengths, axes = _principal_axes(basis)
            basis = basis @ (axes / lengths)
        image = of_sources.times(basis)
        values, axes = _principal_axes(image)
        self.values = values[:rank]
        self.vectors = basis.new_empty((graph.num_nodes, len(self.values)))
        self.vectors[sides.sources] = image @ (axes[:, :rank] / self.values)
        self.vectors[sides.targets] = basis @ axes[:, :rank]
