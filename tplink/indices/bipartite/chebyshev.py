"""A polynomial graph filter (Kim et al., ChebyCF), which smooths a source's links over related targets."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE, DIRECTED
from tplink.core.pairs import Pairs
from tplink.core.topology import Topology, is_remembered, per_graph
from tplink.errors import whole_number
from tplink.indices.base import require_between
from tplink.indices.registry import register
from tplink.indices.terms import ANY, Terms, neighbours_of, through
from tplink.indices.weighted import Weighted
from tplink.scans import Scan
from tplink.scans.filtered import FilterScan
from tplink.solvers import singular
from tplink.solvers.graph_filter import GraphFilter
from tplink.solvers.pieces import CELL_BYTES, LEAST_WIDTH

LARGEST_ORDER = 100
LARGEST_FLATNESS = 100
VECTOR_WEIGHT = 0.2  # of the projection on the singular vectors, beside the polynomial


def coefficients(order: int, flatness: float) -> list[float]:
    """Return the Chebyshev coefficients c_0 to c_order of the response h(x) = ½ - ½ sign(x) |x|^flatness."""
    steps = np.arange(order + 1)
    # These are cos((order - j) π / order). Written as a sine, the middle one is exactly 0.
    points = np.sin((steps / order - 0.5) * np.pi)
    heights = 0.5 - 0.5 * np.sign(points) * abs(points) ** flatness
    angles = (order + 0.5 - steps) * np.pi / (order + 1)
    found = 2 / (order + 1) * (np.cos(np.outer(steps, angles)) * heights).sum(1)
    found[0] /= 2
    return list(map(float, found))


@register
@dataclass(frozen=True)
class Chebyshev(Weighted):
    """Chebyshev graph filter: the source's links, smoothed over walks of up to 2 order + 1 steps"""

    name = "chebyshev"
    kinds = (BIPARTITE, DIRECTED)
    bytes_per_link = 100
    order: int = 8
    flatness: float = 1.5
    beta: float = 0.4
    rank: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("chebyshev: order", self.order, most=LARGEST_ORDER)
        require_between(self, "flatness", 0, LARGEST_FLATNESS)
        require_between(self, "beta", 0, 1)
        whole_number("chebyshev: rank", self.rank, 0)

    @property
    def takes_newcomers(self) -> bool:
        """True without singular vectors, which belong to the nodes of one graph."""
        return self.rank == 0

    def table_bytes(self, graph: Topology) -> int:
        bytes_per_node = (
            CELL_BYTES * LEAST_WIDTH * (1 if graph.device.type == "cuda" else torch.get_num_threads())
        )
        if not is_remembered(Chebyshev._scan, self, graph):
            bytes_per_node += singular.BYTES_PER_CELL * min(self.rank, *map(len, graph.side_ids))
        return super().table_bytes(graph) + bytes_per_node * graph.num_nodes

    def memory_hint(self, graph: Topology) -> str:
        return "chebyshev needs less with a lower rank" if self.rank else ""

    def solve_steps(self, graph: Topology) -> float:
        # One visit to a link serves a whole group of columns.
        return 2 * self.order * graph.num_links / LEAST_WIDTH

    @per_graph
    def _scan(self, graph: Topology) -> FilterScan:
        """Build the filter, and the scan that computes its rows."""
        polynomial = coefficients(self.order, self.flatness)
        graph_filter = GraphFilter(self.adjacency(graph), polynomial, self.beta, self.rank, VECTOR_WEIGHT)
        return FilterScan(graph_filter, int(self.solve_steps(graph)))

    def score(self, pairs: Pairs) -> Tensor:
        return self._scan(pairs.graph).entries(pairs.x, pairs.y, pairs.workspace)

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [self._scan(graph)]

    def terms(self, pair: Pairs) -> list[Terms]:
        """Split the score by the links of the source, in which it is linear."""
        graph_filter = self._scan(pair.graph).filter
        first = neighbours_of(pair, pair.x)
        influences = graph_filter.influences(pair.y)[graph_filter.sides.local_id[first], 0]
        weights = self.adjacency(pair.graph).weight_of(pair.x.expand_as(first), first)
        return [through(first, weights * influences, ANY)]
