"""Potential information capacity (Li et al., Entropy 2019, Eq. 5 and 6).

The information capacity of two nodes is IC(x, z) = (direct · a + n / (kmax - 1))^β. Here a is 1 if they are
linked, n is the number of their common neighbours, and kmax is the largest degree among those. The score of
(x, y) sums IC(x, z) over the neighbours z of y, and IC(y, z) over the neighbours z of x.

With weights, which are first divided by their mean, a is the link's weight, each common neighbour counts the
product of its two links', and each term is multiplied by the weight of the link from z. In a directed graph,
x and z share successors, and y and z share predecessors.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from tplink.core.pair_space import DIRECTED, UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.path_weights import AnyPathWeights, walk_paths
from tplink.core.topology import Topology, per_graph
from tplink.errors import TplinkError
from tplink.indices.base import TOGETHER, require_between
from tplink.indices.registry import register
from tplink.indices.tags import AUTO, EVALUATE, SHORTLIST, Tag, has_few_links
from tplink.indices.terms import Terms, both_ways_terms
from tplink.indices.weighted import Weighted, is_directed
from tplink.scans import BothWaysScan, DegreeScan, Scan
from tplink_kernels.arrays import Contribution, PathWeights

LARGEST_TERM = 1e140  # terms are squared for bounds, and must then still fit a float64


def _tags_for_auto() -> Iterator[Tag]:
    """Yield the settings that `auto` tries. A large graph gets only the likely values of beta."""
    for beta in [0, 0.01, 0.1, 0.4, 0.9, 2, 4, 8]:
        only_if = None if 0.1 <= beta <= 2 else has_few_links
        yield Tag(AUTO, f"beta={beta}", only_if)
        if beta:  # at 0, `direct` has no effect
            yield Tag(AUTO, f"beta={beta}:direct=0", only_if)


def hub_factor(kmax: Tensor) -> Tensor:
    """Return 1 / (kmax - 1), the capacity of a path when the largest common neighbour has degree kmax."""
    return 1 / (kmax - 1).clamp(min=1)


@register
@dataclass(frozen=True)
class Pic(Weighted):
    """Potential information capacity: what each end can send to the other's neighbours"""

    name = "pic"
    tags = (
        EVALUATE,
        Tag(EVALUATE, "beta=0.4"),
        Tag(EVALUATE, "direct=0", is_directed),
        Tag(SHORTLIST, "beta=0.4"),
        *_tags_for_auto(),
    )
    kinds = (UNIPARTITE, DIRECTED)
    takes_newcomers = True
    bytes_per_link = 32
    beta: float = 0.9
    direct: float = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "beta", 0, 1e6)
        require_between(self, "direct", 0, 1e6)

    @per_graph
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        """Return the tables of IC(x, z). Refuse a beta that would overflow on this graph."""
        inverse_direct = 1 / self.direct if self.direct else 2
        adjacency = self.adjacency(graph).over_mean
        largest_base = float(adjacency.squares.max()) + self.direct * adjacency.largest_weight
        widest_ratio = max(largest_base, inverse_direct, 2)
        limit = math.log(LARGEST_TERM, widest_ratio)
        if self.beta > limit:
            raise TplinkError(f"pic: beta={self.beta:g} overflows on this graph; keep it below {limit:.1f}")
        # IC = (direct·a + n / (kmax - 1))^β: the widest common neighbour limits all paths, as the shortest
        # stave limits a barrel.
        return walk_paths(adjacency, False, of_hub_degree=hub_factor, direct=self.direct, exponent=self.beta)

    @property
    def reach(self) -> int:
        return 3 if self.beta else 0

    @classmethod
    def score_each(cls, indices: Sequence[Self], pairs: Pairs) -> Iterator[Tensor]:
        for first in range(0, len(indices), TOGETHER):
            some = indices[first : first + TOGETHER]
            all_path_weights = [index.path_weights(pairs.graph) for index in some if index.beta]
            sums = iter(pairs.three_step_both_ways(*all_path_weights).unbind() if all_path_weights else ())
            for index in some:
                yield next(sums) if index.beta else index._at_beta_0(pairs)

    def _at_beta_0(self, pairs: Pairs) -> Tensor:
        """Return the scores when every IC is 1, but for a node's own."""
        adjacency = self.adjacency(pairs.graph).over_mean
        return torch.add(*pairs.at_ends(adjacency.strength)) - 2 * pairs.through(adjacency).link_weight

    def half(self, graph: Topology) -> AnyPathWeights | None:
        return self.path_weights(graph) if self.beta else None

    def score(self, pairs: Pairs) -> Tensor:
        return next(self.score_each([self], pairs))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        if self.beta == 0:
            return [DegreeScan(graph, torch.add, strength=self.adjacency(graph).over_mean.strength)]
        return [BothWaysScan(graph, self.path_weights(graph), sources)]

    def contribution(self, graph: Topology) -> Contribution[Tensor] | None:
        if not 0 < self.beta <= 1 or not isinstance(path_weights := self.path_weights(graph), PathWeights):
            return None
        # The half from y is a sum of IC(w, y). In the half from x, a power of up to 1 of a sum is at most the
        # sum of the powers, so each path x-w-z may count as if it were the only one.
        alone = path_weights.counted.by_hub_degree[graph.degree.long()]
        return Contribution(path_weights, alone, float(self.direct**self.beta))

    def terms(self, pair: Pairs) -> list[Terms]:
        return both_ways_terms(pair, self.path_weights(pair.graph)) if self.beta else super().terms(pair)
