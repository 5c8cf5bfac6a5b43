"""Indices that sum a similarity S(x, u) of two sources over the sources u ≠ x of the target."""

from abc import abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE, DIRECTED
from tplink.core.pairs import Pairs
from tplink.core.path_weights import AnyPathWeights, scaled_paths
from tplink.core.topology import Topology, per_graph
from tplink.indices.base import require_choice
from tplink.indices.registry import register
from tplink.indices.tags import AUTO, EVALUATE, SHORTLIST, STACK, Tag, has_few_links, is_small
from tplink.indices.terms import Terms, three_step_terms
from tplink.indices.weighted import Weighted
from tplink.scans import OppositeScan, Scan, ThreeStepScan


@dataclass(frozen=True)
class Projected(Weighted):
    """An index that sums a similarity S over the nodes of one side.

    By default it sums S(x, u) over the other sources u of the target. With `side=target` it sums S(y, v) over
    the other targets v of the source.
    """

    kinds = (BIPARTITE, DIRECTED)
    reach = 3
    bytes_per_link = 32
    side: str = "source"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self, "side", ["source", "target"])

    @property
    def on_targets(self) -> bool:
        """Whether S compares targets instead of sources."""
        return self.side == "target"

    @abstractmethod
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        """Return the similarity S, which must be symmetric."""

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.three_step_from(self.on_targets, self.path_weights(pairs.graph))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        lists_on_targets = sources is not None and bool(graph.is_target[sources].any())
        if lists_on_targets == self.on_targets:
            return [ThreeStepScan(graph, self.path_weights(graph))]
        return [OppositeScan(graph, self.path_weights(graph), sources)]

    def terms(self, pair: Pairs) -> list[Terms]:
        return three_step_terms(pair, self.path_weights(pair.graph), backwards=self.on_targets)


@register
class Plp(Projected):
    """Potential link prediction: S = 2/(ka + kb) times the sum of 1/k over shared neighbours"""

    name = "plp"
    tags = (
        EVALUATE,
        Tag(AUTO, "side=target", has_few_links),
        STACK,
        Tag(STACK, "side=target"),
        SHORTLIST,
        Tag(SHORTLIST, "side=target"),
    )

    @per_graph
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        adjacency = self.adjacency(graph)
        half = adjacency.strength / 2
        return scaled_paths(
            adjacency, False, by_middle=1 / adjacency.strength, by_start=half, by_end=half, is_additive=True
        )


@register
class RandomWalkProjection(Projected):
    """Bipartite projection by random walk: S = the sum of 1/k over shared neighbours, over the links"""

    name = "bpr"
    tags = (Tag(EVALUATE, only_if=is_small), Tag(AUTO, "side=target", has_few_links))

    @per_graph
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        adjacency = self.adjacency(graph)
        ones = torch.ones_like(graph.degree)
        return scaled_paths(
            adjacency, False, by_middle=1 / adjacency.strength, by_start=ones / graph.num_links, by_end=ones
        )


@register
class Cosine(Projected):
    """Cosine: S = shared neighbours / sqrt(ka kb)"""

    name = "cosine"
    tags = (EVALUATE, Tag(AUTO, "side=target", has_few_links), SHORTLIST)

    @per_graph
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        adjacency = self.adjacency(graph)
        ends = 1 / adjacency.squares.sqrt()
        return scaled_paths(adjacency, False, by_middle=torch.ones_like(ends), by_start=ends, by_end=ends)
