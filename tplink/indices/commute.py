"""Indices of L⁺, the pseudo-inverse of the Laplacian (Klein and Randić 1993; Fouss et al. 2007)."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.pairs import Pairs
from tplink.core.path_weights import finite
from tplink.core.topology import Topology, remember
from tplink.errors import whole_number
from tplink.indices.base import Workload, keep_zeros, require_choice, scores_from, snapped
from tplink.indices.registry import register
from tplink.indices.tags import EVALUATE, Tag, is_small
from tplink.indices.terms import ANY, Terms, in_proportion, neighbours_of, through
from tplink.indices.weighted import Weighted
from tplink.runtime.notes import log
from tplink.scans import ApartScan, InverseScan, Scan
from tplink.solvers.choice import Demand, Inverses, column_steps, dense_cell_bytes, solver_bytes
from tplink.solvers.dense_laplacian import dense_pseudo_inverse
from tplink.solvers.inverse import Inverse, resistance
from tplink.solvers.laplacian import LaplacianSolver
from tplink.solvers.pieces import pieces_of
from tplink.solvers.sketch import Sketch
from tplink.solvers.weighted_laplacian import laplacian_solver
from tplink_kernels.arrays import ALMOST_ZERO

COSINE_STEPS = 1e10  # a cosine is rounded to multiples of 1 / this
WORKSPACE = 2**26  # the bytes for what is solved outside a batch
CURRENT_ERROR = 1e-5  # the currents that explain a weighted score must add up to it this closely


@dataclass(frozen=True)
class LaplacianIndex(Weighted):
    """An index that is a formula of the entries of L⁺.

    Attributes:
        sketch: The number of random columns to estimate L⁺ from, or 0 for exact values.
        seed: The seed of those columns.
        dense: Components of up to this many nodes are factorised. With 0, the cost decides.
    """

    sketch: int = 0
    seed: int = 0
    dense: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        for parameter in ("sketch", "seed", "dense"):
            whole_number(f"{self.name}: {parameter}", getattr(self, parameter), 0)

    @abstractmethod
    def formula(self, xy: Tensor, xx: Tensor, yy: Tensor) -> Tensor:
        """Return the score from the entries (x, y), (x, x) and (y, y) of L⁺."""

    @abstractmethod
    def _error(self, estimate: Tensor, exact: Tensor) -> str:
        """Describe for the user how far a sketch's scores are from the exact ones."""

    def inverses(self, graph: Topology) -> Inverses:
        """Return L⁺ of each piece, which all indices with the same weights and sketch share."""

        def build() -> Inverses:
            pieces = pieces_of(graph).with_weights(self.adjacency(graph).weights)
            if not self.sketch:
                return Inverses(pieces, laplacian_solver, dense_pseudo_inverse)
            sketch = partial(Sketch, columns=self.sketch, seed=self.seed)
            return Inverses(pieces, sketch, dense_pseudo_inverse, self.sketch)

        return remember(graph, LaplacianIndex, (self.power, self.halflife, self.sketch, self.seed), build)

    def table_bytes(self, graph: Topology) -> int:
        width = min(self.sketch, graph.num_nodes)
        sketch_bytes = width * (16 * graph.num_nodes + dense_cell_bytes(graph.device) * width)
        return super().table_bytes(graph) + solver_bytes(graph) + sketch_bytes

    @abstractmethod
    def _pair_demand(self, graph: Topology, x: Tensor, y: Tensor, workload: Workload) -> Demand:
        """Return what scoring these pairs asks of the solvers."""

    def _demand(self, graph: Topology, workload: Workload) -> Demand:
        """Return what a workload asks of the solvers."""
        if workload.y is None:
            return Demand(workload.x, workload.x, LaplacianSolver.row_solves, workload.spare)
        return self._pair_demand(graph, workload.x, workload.y, workload)

    def choices(self, graph: Topology, workload: Workload) -> dict[str, Any]:
        if self.sketch or self.dense:
            return {}
        return {"dense": self.inverses(graph).dense_size(self._demand(graph, workload))}

    def solve_steps(self, graph: Topology) -> float:
        return 0 if self.sketch else 4 * column_steps(graph, self.dense)

    def prepare(self, graph: Topology, workload: Workload) -> None:
        inverses = self.inverses(graph)
        if not self.sketch:
            faster = f"{self.name}:sketch=64 is far faster, and approximate"
            inverses.prepare(self._demand(graph, workload), self.dense, str(self), faster)
        elif isinstance(largest := inverses[len(inverses.pieces.sizes) - 1], Sketch):
            a, b, exact = largest.sample
            error = self._error(self.formula(*largest.gram(a, b, WORKSPACE)), self.formula(*exact))
            log.warning("%s is approximate: on %d random pairs, %s", self, len(a), error)


@register
@dataclass(frozen=True)
class CommuteTime(LaplacianIndex):
    """Average commute time: 1 / the resistance between x and y; sketch=K estimates it"""

    name = "act"
    tags = (Tag(EVALUATE, only_if=is_small),)
    disconnected: str = "zero"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self, "disconnected", ["zero", "pinv"])

    def formula(self, xy: Tensor, xx: Tensor, yy: Tensor) -> Tensor:
        return resistance(xy, xx, yy).reciprocal_()

    def _row_scores(self, inverse: Inverse, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        """Return the scores of the rows x of a piece, [len(x), size]."""
        return inverse.resistance_rows(x, threshold, workspace).reciprocal_()

    def _error(self, estimate: Tensor, exact: Tensor) -> str:
        errors = (estimate / exact - 1).abs().cpu()
        return f"the relative error is {errors.mean():.2%} on average and {errors.max():.2%} at most"

    def _demand(self, graph: Topology, workload: Workload) -> Demand:
        is_every_row = self.disconnected == "pinv" and workload.y is None
        return super()._demand(graph, workload._replace(x=graph.ids) if is_every_row else workload)

    def _diagonal(self, graph: Topology, nodes: Tensor, workspace: int) -> Tensor:
        """Return the diagonal entries of L⁺ for these nodes."""
        return self.inverses(graph).within_components(
            nodes, nodes, lambda inverse, x, _: inverse.diagonal(x, workspace)
        )

    def _pair_demand(self, graph: Topology, x: Tensor, y: Tensor, workload: Workload) -> Demand:
        if self.disconnected == "pinv":  # each end of a pair apart is a pair of its own
            apart = ~pieces_of(graph).together(x, y)
            ends = torch.cat([x[apart], y[apart]])
            x, y = torch.cat([x, ends]), torch.cat([y, ends])
        return Demand(x, y, LaplacianSolver.resistance_solves, workload.spare)

    def score(self, pairs: Pairs) -> Tensor:
        graph = pairs.graph
        x = pairs.x
        y = pairs.y
        resistances = self.inverses(graph).within_components(
            x, y, lambda inverse, x, y: inverse.resistances(x, y, pairs.workspace)
        )
        if self.disconnected == "pinv":
            apart = (~pieces_of(graph).together(x, y)).nonzero().squeeze(1)
            ends = self._diagonal(graph, torch.cat([x[apart], y[apart]]), pairs.workspace)
            resistances[apart] = ends.view(2, len(apart)).sum(0)
        return finite(resistances.reciprocal_())

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        scans: list[Scan] = [InverseScan(graph, self.inverses(graph), self._row_scores)]
        if self.disconnected == "pinv":
            diagonal = ops.round_scores(self._diagonal(graph, graph.ids, WORKSPACE))
            order = graph.ids[diagonal.argsort(stable=True)]
            part = graph.components.clamp(max=(graph.degree > 0).sum())  # two isolated nodes score 0
            scans.append(ApartScan(graph, self.ranking_score, part, order, torch.inf))
        return scans

    def terms(self, pair: Pairs) -> list[Terms]:
        """Split the score, the current from x to y at one volt, among the links that it leaves x by."""
        if self.sketch or pair.graph.components[pair.x] != pair.graph.components[pair.y]:
            return super().terms(pair)
        first = neighbours_of(pair, pair.x)
        score = self.checked_score(pair)
        # These are the resistances from each neighbour of x to the two ends.
        to_x = finite(1 / scores_from(self, pair, pair.x, first))
        to_y = finite(1 / scores_from(self, pair, pair.y, first))
        adjacency = self.adjacency(pair.graph)
        fractions = adjacency.weight_of(pair.x.expand_as(first), first) * (to_x + 1 / score - to_y) / 2
        if adjacency.weights is not None and not abs(float(fractions.sum()) - 1) <= CURRENT_ERROR:
            return super().terms(pair)  # the voltages across x's heavy links are lost in rounding
        return in_proportion([through(first, fractions, ANY)], score)


@register
@dataclass(frozen=True)
class Cosine(LaplacianIndex):
    """Cos+: the cosine of x and y under the Laplacian's pseudo-inverse; sketch=K estimates it"""

    name = "cosplus"
    tags = (Tag(EVALUATE, only_if=is_small),)
    lists_zero = True

    def formula(self, xy: Tensor, xx: Tensor, yy: Tensor) -> Tensor:
        return snapped(xy * (xx * yy).rsqrt_(), COSINE_STEPS)

    def _row_scores(self, inverse: Inverse, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        """Return the scores of the rows x of a piece, [len(x), size]."""
        return keep_zeros(self.formula(*inverse.gram_rows(x, threshold, workspace)))

    def _error(self, estimate: Tensor, exact: Tensor) -> str:
        errors = (estimate - exact).abs().cpu()
        return (
            f"the error is {errors.mean():.2g} on average and {errors.max():.2g} at most,"
            f" where scores are {exact.abs().mean().item():.2g} in size"
        )

    def _pair_demand(self, graph: Topology, x: Tensor, y: Tensor, workload: Workload) -> Demand:
        return Demand(x, y, LaplacianSolver.gram_solves, workload.spare)

    def score(self, pairs: Pairs) -> Tensor:
        return self.inverses(pairs.graph).within_components(
            pairs.x, pairs.y, lambda inverse, x, y: self.formula(*inverse.gram(x, y, pairs.workspace))
        )

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [
            InverseScan(graph, self.inverses(graph), self._row_scores),
            ApartScan(graph, self.ranking_score, graph.components, graph.ids, ALMOST_ZERO),
        ]
