"""Indices of the walks of up to three steps."""

from abc import abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.path_weights import AnyPathWeights, scaled_paths, walk_paths
from tplink.core.topology import Topology, per_graph
from tplink.indices.base import Index, require_between
from tplink.indices.registry import register
from tplink.indices.tags import AUTO, EVALUATE, SHORTLIST, Tag, has_few_links, is_unipartite
from tplink.indices.terms import Terms, three_step_terms
from tplink.indices.weighted import Weighted
from tplink.scans import Scan, ThreeStepScan
from tplink_kernels.arrays import Contribution, PathWeights


class WalkSum(Index):
    """An index of the form (F·A)[x, y], for path weights F that make this product symmetric."""

    reach = 3
    bytes_per_link = 32

    @abstractmethod
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        """Return F, the weights of the first two steps."""

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.three_step(self.path_weights(pairs.graph))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [ThreeStepScan(graph, self.path_weights(graph))]

    def contribution(self, graph: Topology) -> Contribution[Tensor] | None:
        # By symmetry, the score is also the sum of f(y, w) over the neighbours w of x.
        forward = self.path_weights(graph)
        if not isinstance(forward, PathWeights) or len(forward.per_path):
            return None
        backward = forward._replace(
            weighted=forward.weighted._replace(by_groups=forward.weighted.by_groups.T.contiguous())
        )
        return Contribution(backward, torch.zeros_like(graph.degree), 0.0)

    def terms(self, pair: Pairs) -> list[Terms]:
        return three_step_terms(pair, self.path_weights(pair.graph))


@register
@dataclass(frozen=True)
class LocalPath(Weighted, WalkSum):
    """Local path: two-step walks + alpha times three-step walks"""

    name = "lp"
    tags = (EVALUATE, Tag(AUTO, "alpha=0.01", has_few_links))
    kinds = (UNIPARTITE, DIRECTED)
    alpha: float = 0.001

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between(self, "alpha", 0, 1e6)

    @per_graph
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        # A² + αA³ = (A + αA²)·A
        return walk_paths(self.adjacency(graph).over_mean, True, per_path=self.alpha, direct=1, forward=True)


@register
class L3(Weighted, WalkSum):
    """L3: sum of 1/sqrt(ku kv) over the three-step walks x-u-v-y"""

    name = "l3"
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)
    tags = (EVALUATE, Tag(SHORTLIST, only_if=is_unipartite))

    @per_graph
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        adjacency = self.adjacency(graph)
        inner = 1 / adjacency.strength.sqrt()
        return scaled_paths(adjacency, True, by_middle=inner, by_start=torch.ones_like(inner), by_end=inner)
