"""Personalised PageRank, also called random walk with restart.

π_x = restart · e_x (I - εS⁻¹W)⁻¹, with ε = 1 - restart, is a Katz series of the matrix S⁻¹W. An undirected
graph uses the symmetric S^-½ W S^-½ instead, which halves the work of a dense inverse, and gives both
directions from one entry G[x, y]: π_x(y) = restart · G[x, y] · √(s_y / s_x).
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from tplink.core.adjacency import Adjacency
from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.path_weights import finite
from tplink.core.topology import Topology, per_graph
from tplink.errors import whole_number
from tplink.indices.base import Workload, require_between
from tplink.indices.registry import register
from tplink.indices.terms import ANY, Terms, neighbours_of, through
from tplink.indices.weighted import WEIGHTED_BYTES_PER_LINK, Weighted
from tplink.scans import InverseScan, Scan
from tplink.solvers.choice import Demand, Inverses, column_steps, solver_bytes
from tplink.solvers.inverse import Inverse
from tplink.solvers.pieces import Piece, pieces_of
from tplink.solvers.random_walk import RandomWalkSeries
from tplink.solvers.series import LEAST_ENTRY
from tplink.solvers.series_bounds import row_sums

LEAST_CHANCE = 0.001  # of a restart, and of a step. With rarer restarts, the series would be too long.


def _demand(workload: Workload) -> Demand:
    """Return what a workload asks of the solvers."""
    other_ends = workload.x if workload.y is None else workload.y
    return Demand(workload.x, other_ends, RandomWalkSeries.solves, workload.spare)


@register
@dataclass(frozen=True)
class PageRank(Weighted):
    """Personalised PageRank: how often a random walk that restarts at one end is at the other"""

    name = "pagerank"
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)
    bytes_per_link = WEIGHTED_BYTES_PER_LINK  # its links always carry weights
    restart: float = 0.15
    dense: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "restart", LEAST_CHANCE, 1 - LEAST_CHANCE)
        whole_number("pagerank: dense", self.dense, 0)

    def table_bytes(self, graph: Topology) -> int:
        return super().table_bytes(graph) + solver_bytes(graph)

    @per_graph
    def _normalised(self, graph: Topology) -> Adjacency:
        """Return the matrix of one step: S⁻¹W in a directed graph, and otherwise S^-½ W S^-½."""
        adjacency = self.adjacency(graph)
        if graph.directed:
            divisor = adjacency.strength.masked_fill(graph.is_target, 1)
        else:
            divisor = adjacency.strength.sqrt()
        node, neighbour = graph.links()
        return Adjacency(graph, adjacency.matrix.values / (divisor[node] * divisor[neighbour]))

    @per_graph
    def _inverses(self, graph: Topology) -> Inverses:
        """Return the series G of each piece of the graph."""
        normalised = self._normalised(graph)
        sums = row_sums(normalised, 1 - self.restart)

        def series(piece: Piece) -> RandomWalkSeries:
            return RandomWalkSeries(piece, 1 - self.restart, 0, sums)

        pieces = pieces_of(graph).with_weights(normalised.weights)
        return Inverses(pieces, series, lambda piece: series(piece).dense())

    def _entries(self, graph: Topology, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        """Return G[x, y] for each pair."""
        return self._inverses(graph).within_components(
            x, y, lambda inverse, first, second: inverse.entries(first, second, workspace)
        )

    def _as_scores(self, graph: Topology, x: Tensor, y: Tensor, entries: Tensor) -> Tensor:
        """Turn the entries G[x, y] into scores. The tensors broadcast, and either end may be the source."""
        scores = self.restart * torch.threshold(entries, LEAST_ENTRY, 0)
        if graph.directed:
            return scores
        strength = self.adjacency(graph).strength
        towards_y = finite(strength[y] / strength[x]).sqrt()
        towards_x = finite(strength[x] / strength[y]).sqrt()
        # A walk counts if it ends at a target. Where the ends are alike, both are targets.
        return scores * (towards_y * graph.is_target[y] + towards_x * graph.is_target[x])

    def choices(self, graph: Topology, workload: Workload) -> dict[str, Any]:
        return {} if self.dense else {"dense": self._inverses(graph).dense_size(_demand(workload))}

    def solve_steps(self, graph: Topology) -> float:
        return column_steps(graph, self.dense)

    def prepare(self, graph: Topology, workload: Workload) -> None:
        faster = "fewer nodes or a larger restart are faster, and l3 is far faster"
        self._inverses(graph).prepare(_demand(workload), self.dense, str(self), faster)

    def score(self, pairs: Pairs) -> Tensor:
        entries = self._entries(pairs.graph, pairs.x, pairs.y, pairs.workspace)
        return self._as_scores(pairs.graph, pairs.x, pairs.y, entries)

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        def row_scores(inverse: Inverse, rows: Tensor, threshold: Tensor, workspace: int) -> Tensor:
            """Score whole rows. The threshold is one of scores, so it says nothing of the entries of G."""
            piece = inverse.piece
            columns = piece.nodes.view(piece.count, piece.size)[rows // piece.size]
            entries = inverse.rows(rows, torch.zeros_like(threshold), workspace)
            return self._as_scores(graph, piece.nodes[rows, None], columns, entries)

        return [InverseScan(graph, self._inverses(graph), row_scores)]

    def terms(self, pair: Pairs) -> list[Terms]:
        """Split the score by the link of x that each walk uses first or, coming from y, last."""
        graph = pair.graph
        first = neighbours_of(pair, pair.x)
        first = first[first != pair.y]
        step = (1 - self.restart) * self._normalised(graph).weight_of(pair.x.expand_as(first), first)
        starts = graph.twin[first] if graph.directed else first
        onward = self._entries(graph, starts, pair.y.expand_as(first), pair.workspace)
        values = self._as_scores(graph, pair.x, pair.y, step * onward)
        by_own_link = (self.score(pair) - values.sum()) * pair.linked
        return [through(first, values, ANY), Terms(by_own_link, labels=["walks along the link itself"])]
