"""Rows and columns of R D^-β [Σ c_n T_n(I - 2P) + γ V Vᵀ] D^β, a filter on a bipartite graph.

R is the biadjacency matrix, D holds the targets' strengths and E the sources'. P = NᵀN for N = E^-½ R D^-½,
and V holds leading right singular vectors of N.

P is far denser than R, and is never formed. Clenshaw's recurrence applies the polynomial to a block of nodes
with two sparse products for each order. It works with Q = D^-½ P D^½ = D⁻¹ Rᵀ E⁻¹ R, so that all products
are with R itself, and need no weights unless the graph has them.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import Adjacency
from tplink.core.topology import Topology
from tplink.solvers.biadjacency import Biadjacency, Rectangle
from tplink.solvers.pieces import LEAST_WIDTH
from tplink.solvers.singular import right_singular_vectors
from tplink_kernels.arrays import Addends
from tplink_kernels.ragged import links_of

Cells = tuple[Tensor, Tensor]  # the rows and the columns of some distinct cells of a block

REGIONS = 32
REGION_ROUNDS = 6
FEWEST_NODES_FOR_REGIONS = 20_000  # with fewer, a block fits the cache anyway


def _regions(graph: Topology) -> Tensor | None:
    """Number some regions of the graph, so that a product finds most neighbours in the CPU's cache.

    Random values are averaged over neighbours a few times, and a node's region is its largest value. The
    order of the nodes changes no sum, as each list keeps its own.
    """
    if graph.num_nodes < FEWEST_NODES_FOR_REGIONS or graph.device.type != "cpu" or graph.has_newcomers:
        return None
    noise = torch.from_numpy(np.random.default_rng(0).standard_normal((graph.num_nodes, REGIONS)))
    values = noise.mul_(graph.is_target[:, None])
    inverse_degree = 1 / graph.degree.clamp(min=1)
    for _ in range(2 * REGION_ROUNDS):
        values = ops.scaled_sums(graph.csr, None, values, inverse_degree, None)
    return (values + ops.neighbour_sums(graph.csr, None, values)).argmax(1)


class GraphFilter:
    """The filter with the Chebyshev `coefficients` c, and with `rank` vectors that count `vector_weight`.

    A *block* has a row for each target, and a column for each node that is asked about. No column depends on
    another, so a node gets the same values in any block.
    """

    def __init__(
        self,
        adjacency: Adjacency,
        coefficients: Sequence[float],
        beta: float,
        rank: int,
        vector_weight: float,
    ) -> None:
        self.graph = adjacency.graph
        self.coefficients = coefficients
        self.vector_weight = vector_weight
        self.sides = sides = Biadjacency(adjacency, _regions(self.graph))
        strength = adjacency.strength.masked_fill(self.graph.degree == 0, 1)  # spares a division by 0
        source_strength = strength[sides.sources]
        target_strength = strength[sides.targets]
        self.there = sides.of_sources
        self.target_strength = target_strength
        self.by_source = 1 / source_strength
        self.by_target = -4 / target_strength  # the recurrence needs -4Q
        self.scale_in = ops.power(target_strength, -beta - 0.5)
        self.scale_out = ops.power(target_strength, beta + 0.5)
        self.root = target_strength.sqrt()
        self.vectors = None  # V, [targets, rank]
        if rank and self.graph.num_links:
            normalised = self.there.scaled(1 / source_strength.sqrt(), 1 / self.root)
            self.vectors = right_singular_vectors(normalised, rank)

    def _block(self, cells: Cells, values: Tensor, num_nodes: int) -> Tensor:
        """Return a block that is 0 outside the cells. Its width is padded to whole groups of columns."""
        width = num_nodes + -num_nodes % LEAST_WIDTH
        return values.new_zeros((len(self.sides.targets), width)).index_put_(cells, values)

    def _polynomial(
        self, there: Rectangle, back: Rectangle, cells: Cells, values: Tensor, num_nodes: int
    ) -> Tensor:
        """Return Σ c_n T_n(I - 2Q) times a sparse block, with `there` for R and `back` for Rᵀ."""
        current = self._block(cells, self.coefficients[-1] * values, num_nodes)
        previous = torch.zeros_like(current)
        for order in reversed(range(len(self.coefficients) - 1)):
            # T_1(x) is x, where every later step of the recurrence has 2x.
            by_target, factor = (self.by_target, 2.0) if order else (self.by_target / 2, 1.0)
            on_sources = there.scaled_times(self.by_source, current)
            addends = Addends(factor, current, previous)
            previous, current = current, back.scaled_times(by_target, on_sources, addends)
            current.index_put_(cells, self.coefficients[order] * values, accumulate=True)
        return current[:, :num_nodes]

    def _projection(self, vectors: Tensor, cells: Cells, values: Tensor, nodes: Tensor) -> Tensor:
        """Return γ V Vᵀ times a sparse block, whose columns belong to `nodes`, as [targets, len(nodes)]."""
        # The last bits of a dense product depend on its shape, so that is always the same.
        parts = self._block(cells, self.vector_weight * values, len(nodes)).split(LEAST_WIDTH, dim=1)
        projected = torch.cat([vectors @ (vectors.T @ part.contiguous()) for part in parts], dim=1)
        # Between components, the vectors hold only rounding noise.
        component = self.graph.components
        return projected[:, : len(nodes)] * (component[self.sides.targets, None] == component[nodes])

    def _of_sources(self, sources: Tensor) -> Tensor:
        """Return the scores of some sources with every target, [len(sources), targets]."""
        there = self.there
        column, positions = links_of(there.lists, self.sides.local_id[sources])
        row = there.lists.neighbours[positions].long()
        values = self.scale_in[row] if there.values is None else self.scale_in[row] * there.values[positions]
        cells = (row, column)
        block = self._polynomial(there, self.sides.of_targets, cells, values, len(sources))
        if self.vectors is not None:
            projected = self._projection(self.vectors, cells, values * self.root[row], sources)
            block += projected / self.root[:, None]
        return block.mul_(self.scale_out[:, None]).T.contiguous()

    def influences(self, targets: Tensor) -> Tensor:
        """Return what a link of weight 1 to each target adds to a source's score with each of `targets`.

        These are columns of the matrix that R is multiplied by, [all targets, len(targets)].
        """
        row = self.sides.local_id[targets]
        cells = (row, torch.arange(len(targets), device=targets.device))
        values = self.scale_out[row]
        # The transpose of Q is D Q D⁻¹, except that newcomers then have columns instead of rows.
        there, back = self.sides.of_targets.transposed, self.there.transposed
        block = self._polynomial(there, back, cells, values / self.target_strength[row], len(targets))
        block *= self.target_strength[:, None]
        if self.vectors is not None:
            projected = self._projection(self.vectors, cells, values / self.root[row], targets)
            block += projected * self.root[:, None]
        return block * self.scale_in[:, None]

    def rows(self, nodes: Tensor) -> Tensor:
        """Return the scores of nodes of one side with all of the other, [len(nodes), other side]."""
        if self.graph.is_target[nodes[0]]:
            return self.there.times(self.influences(nodes)).T.contiguous()
        return self._of_sources(nodes)
