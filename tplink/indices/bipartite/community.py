"""Local-community indices (Daminelli et al. 2015).

C is the set of inner nodes, from both sides, of the three-step paths from x to y. L is the number of paths.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE, DIRECTED
from tplink.core.pairs import Pairs
from tplink.core.path_weights import counted_paths, finite, weighted_paths
from tplink.core.topology import Topology, per_graph
from tplink.indices.base import Index
from tplink.indices.paths import WalkSum
from tplink.indices.registry import register
from tplink.indices.tags import AUTO, EVALUATE, SHORTLIST, Tag, has_few_links, is_small
from tplink.indices.terms import Terms, both_ways_terms, in_proportion
from tplink.scans import BothWaysScan, FormulaScan, InnerNodeScan, Scan, SeedScan, ThreeStepScan
from tplink_kernels.arrays import PathWeights


@per_graph
def reached(graph: Topology) -> PathWeights[Tensor]:
    """Return the path weights that are 1 for every node two steps away, however many paths lead there."""
    return counted_paths(graph, True, torch.sign)


@per_graph
def _paths(graph: Topology) -> PathWeights[Tensor]:
    """Return the path weights that count the two-step paths."""
    return counted_paths(graph, True, lambda common: common)


def _community_size(pairs: Pairs) -> Tensor:
    """Return |C| for each pair."""
    return pairs.three_step_both_ways(reached(pairs.graph))[0]


def _path_count(pairs: Pairs) -> Tensor:
    """Return L for each pair."""
    return pairs.three_step(_paths(pairs.graph))


class Community(Index):
    """An index of the form |C| / divisor(kx, ky), which is multiplied by L if it `counts_paths`."""

    kinds = (BIPARTITE,)
    reach = 3
    bytes_per_link = 32
    counts_paths: ClassVar[bool] = False

    def divisor(self, kx: Tensor, ky: Tensor) -> Tensor:
        """Return what the counts are divided by."""
        return torch.ones_like(kx)

    def of_counts(self, pairs: Pairs, size: Tensor, paths: Tensor | float = 1) -> Tensor:
        """Return the score from |C| and L."""
        return size * paths / self.divisor(pairs.kx, pairs.ky)

    def score(self, pairs: Pairs) -> Tensor:
        paths = pairs.shared(_path_count) if self.counts_paths else 1
        return self.of_counts(pairs, pairs.shared(_community_size), paths)

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        if InnerNodeScan.pays(graph, sources):
            return [InnerNodeScan(graph, self.divisor, self.counts_paths)]
        return self.scans_of_walks(graph, sources)

    @abstractmethod
    def scans_of_walks(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        """Return the scans that follow each row's own walks."""

    def terms(self, pair: Pairs) -> list[Terms]:
        return in_proportion(both_ways_terms(pair, reached(pair.graph)), self.checked_score(pair))


@register
class CommunityNodes(Community):
    """Common neighbours: |C|, the inner nodes of the three-step paths"""

    name = "cn"
    tags = (Tag(EVALUATE, only_if=is_small),)

    def scans_of_walks(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [BothWaysScan(graph, reached(graph), sources)]


@register
class CommunityJaccard(Community):
    """Jaccard: |C| / (kx + ky)"""

    name = "jaccard"
    tags = (Tag(AUTO, only_if=has_few_links),)

    def divisor(self, kx: Tensor, ky: Tensor) -> Tensor:
        return kx + ky

    def scans_of_walks(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        sizes = ThreeStepScan(graph, reached(graph), halves=(True, True))  # a hair above whole numbers
        scan = FormulaScan(
            sizes, lambda pairs, size: self.of_counts(pairs, size.floor()), exact=True, least=torch.mul
        )
        return [scan] if sources is None else [SeedScan(graph, _paths(graph)), scan]


@register
class CommunityCar(Community):
    """Cannistraci-Alanis-Ravasi: |C| times the number of three-step paths"""

    name = "car"
    tags = (Tag(EVALUATE, only_if=is_small),)
    counts_paths = True

    def fewest_paths(self, score: Tensor, kx: Tensor) -> Tensor:
        """Return a number of paths below which a pair cannot reach this score."""
        # The score is at most L · (L + kx), and at most L · 2L.
        return (score / 2).sqrt().maximum(2 * score / (kx + (kx.square() + 4 * score).sqrt()))

    def scans_of_walks(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        def bound(pairs: Pairs, paths: Tensor) -> Tensor:
            """Bound the score from L alone: each path brings at most one new neighbour of each end."""
            paths = paths.floor()
            return self.of_counts(pairs, paths.minimum(pairs.kx) + paths.minimum(pairs.ky), paths)

        scan = FormulaScan(ThreeStepScan(graph, _paths(graph)), bound, exact=False, least=self.fewest_paths)
        return [scan] if sources is None else [SeedScan(graph, _paths(graph)), scan]


@register
class Cjc(CommunityCar):
    """CAR-based Jaccard: car / (kx + ky)"""

    name = "cjc"
    tags = (Tag(AUTO, only_if=has_few_links),)

    def divisor(self, kx: Tensor, ky: Tensor) -> Tensor:
        return kx + ky

    def fewest_paths(self, score: Tensor, kx: Tensor) -> Tensor:
        return score


@dataclass(frozen=True)
class InnerWeightSum(WalkSum):
    """An index that sums the weights of both inner nodes over all three-step paths."""

    kinds = (BIPARTITE, DIRECTED)

    @abstractmethod
    def weight(self, degree: Tensor) -> Tensor:
        """Return the weight of an inner node from its degree."""

    @per_graph
    def path_weights(self, graph: Topology) -> PathWeights[Tensor]:
        weights = finite(self.weight(graph.degree))
        return weighted_paths(
            graph, weights, lambda kx, ku: torch.ones_like(ku), backtrack=True, per_path=weights
        )


@register
class Caa(InnerWeightSum):
    """CAR-based Adamic-Adar: sum of 1/log2 kv + 1/log2 ku over the paths x-v-u-y"""

    name = "caa"
    tags = (Tag(AUTO, only_if=has_few_links),)

    def weight(self, degree: Tensor) -> Tensor:
        return 1 / degree.log2()


@register
class Cra(InnerWeightSum):
    """CAR-based resource allocation: sum of 1/kv + 1/ku over the paths x-v-u-y"""

    name = "cra"
    tags = (EVALUATE, SHORTLIST)

    def weight(self, degree: Tensor) -> Tensor:
        return 1 / degree
