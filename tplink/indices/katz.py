"""The Katz index (Katz 1953): walks of every length, each step damped by ε."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from tplink.core.adjacency import Adjacency, adjacency_of
from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.path_weights import AnyPathWeights, walk_paths
from tplink.core.topology import Topology, per_graph
from tplink.errors import TplinkError, quote, whole_number
from tplink.indices.base import Workload, scores_from
from tplink.indices.registry import register
from tplink.indices.tags import EVALUATE, SMALL_DEGREE, Tag, is_small
from tplink.indices.terms import ANY, Terms, neighbours_of, through
from tplink.indices.weighted import Weighted
from tplink.runtime.notes import log
from tplink.scans import InverseScan, Scan, ThreeStepScan
from tplink.solvers.choice import Demand, Inverses, column_steps, solver_bytes
from tplink.solvers.pieces import Piece, pieces_of
from tplink.solvers.series import LEAST_ENTRY, MOST_STEPS, Series
from tplink.solvers.series_bounds import entry_bounds, row_sums

LEADING_ROWS = 100  # the rows with the highest ceilings, from which the work of one list is estimated


def _without_tiny_entries(sums: Tensor) -> Tensor:
    """Set the sums that are too small to be accurate to 0, in place."""
    return torch.threshold_(sums, LEAST_ENTRY, 0)


def _is_small_and_converges(graph: Topology) -> bool:
    """Return whether the graph is small, and no node is so strong that the default epsilon could diverge."""
    return is_small(graph) and bool(adjacency_of(graph, power=1).over_mean.strength.max() < SMALL_DEGREE)


@register
@dataclass(frozen=True)
class Katz(Weighted):
    """Katz: the walks of each length t, times epsilon^t; length=N stops at N steps"""

    name = "katz"
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)
    tags = (Tag(EVALUATE, only_if=_is_small_and_converges),)
    epsilon: float = 0.001
    length: int = 0
    dense: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.epsilon < float("inf"):
            raise TplinkError(f"katz: epsilon must be above 0, not {quote(self.epsilon)}")
        whole_number("katz: length", self.length, 0, MOST_STEPS)
        whole_number("katz: dense", self.dense, 0)

    @property
    def _is_local(self) -> bool:
        """Whether only walks of up to three steps count, so that no solver is needed."""
        return 0 < self.length <= 3

    @property
    def reach(self) -> int:
        return 3 if self._is_local else 0

    def adjacency(self, graph: Topology) -> Adjacency:
        """Return W over its mean, so that epsilon does not depend on the unit of weight."""
        return super().adjacency(graph).over_mean

    def table_bytes(self, graph: Topology) -> int:
        return super().table_bytes(graph) + solver_bytes(graph)

    @per_graph
    def _path_weights(self, graph: Topology) -> AnyPathWeights:
        """Return the path weights that count the walks of two and of three steps."""
        # ε²W² + ε³W³ = (ε²W + ε³W²)·W
        two = self.epsilon**2 if self.length >= 2 else 0.0
        three = self.epsilon**3 if self.length >= 3 else 0.0
        return walk_paths(self.adjacency(graph), True, per_path=three, direct=two, forward=True)

    @per_graph
    def _inverses(self, graph: Topology) -> Inverses:
        """Return the series of each piece of the graph."""
        adjacency = self.adjacency(graph)
        sums = row_sums(adjacency, self.epsilon)

        def series(piece: Piece) -> Series:
            return Series(piece, self.epsilon, self.length, sums)

        pieces = pieces_of(graph).with_weights(adjacency.weights)
        return Inverses(pieces, series, lambda piece: series(piece).dense())

    def _ceilings(self, graph: Topology) -> Tensor:
        """Bound the scores of the pairs in each row that are not links."""
        shortest_walk = 3 if graph.kind == BIPARTITE else 2
        return entry_bounds(self.adjacency(graph), self.epsilon, shortest_walk)

    def _demand(self, graph: Topology, workload: Workload) -> Demand:
        """Return what a workload asks of the solvers."""
        x = workload.x
        if workload.one_list and len(x):  # only rows with ceilings near the highest will be solved
            ceilings = self._ceilings(graph)[x]
            x = x[ceilings >= ceilings.topk(min(LEADING_ROWS, len(x))).values[-1] / 4]
        return Demand(x, x if workload.y is None else workload.y, Series.solves, workload.spare)

    def choices(self, graph: Topology, workload: Workload) -> dict[str, Any]:
        if self._is_local or self.dense:
            return {}
        return {"dense": self._inverses(graph).dense_size(self._demand(graph, workload))}

    def solve_steps(self, graph: Topology) -> float:
        return 0 if self._is_local else column_steps(graph, self.dense)

    def prepare(self, graph: Topology, workload: Workload) -> None:
        if self.length:
            most = float(entry_bounds(self.adjacency(graph), self.epsilon, self.length + 1).max())
            log.warning("%s: longer walks would add at most %.2g to a score", self, most)
        if not self._is_local:
            faster = "katz:length=3 is far faster, and counts only short walks"
            self._inverses(graph).prepare(self._demand(graph, workload), self.dense, str(self), faster)

    def score(self, pairs: Pairs) -> Tensor:
        if self._is_local:
            link_weight = pairs.through(self.adjacency(pairs.graph)).link_weight
            return self.epsilon * link_weight + pairs.three_step(self._path_weights(pairs.graph))
        return _without_tiny_entries(
            self._inverses(pairs.graph).within_components(
                pairs.x, pairs.y, lambda inverse, x, y: inverse.entries(x, y, pairs.workspace)
            )
        )

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        if self._is_local:
            return [ThreeStepScan(graph, self._path_weights(graph))]
        return [
            InverseScan(
                graph,
                self._inverses(graph),
                lambda inverse, *request: _without_tiny_entries(inverse.rows(*request)),
                self._ceilings(graph),
            )
        ]

    def terms(self, pair: Pairs) -> list[Terms]:
        """Split the score by the link that each walk leaves x by. From there on, it is a shorter walk."""
        graph = pair.graph
        first = neighbours_of(pair, pair.x)
        first = first[first != pair.y]
        values = torch.zeros_like(first).double()
        if self.length != 1:
            shorter = replace(self, length=max(self.length - 1, 0), dense=0)
            onward = scores_from(shorter, pair, pair.y, graph.twin[first] if graph.directed else first)
            values = self.epsilon * self.adjacency(graph).weight_of(pair.x.expand_as(first), first) * onward
        by_own_link = (self.score(pair) - values.sum()) * pair.linked
        return [
            through(first, values, ANY),
            Terms(by_own_link, labels=["walks that start with the link itself"]),
        ]
