"""Indices of the two ends and their common neighbours.

k is a degree, and n the number of common neighbours. With weights, each common neighbour counts the product
of the weights of its two links, and q is the sum of the squares of a node's weights.
"""

from abc import abstractmethod

import torch
from torch import Tensor

from tplink.core.adjacency import IN, OUT, Adjacency
from tplink.core.ops import TRIANGLE_BYTES
from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.path_weights import finite
from tplink.core.topology import Topology, per_graph
from tplink.indices.base import Index
from tplink.indices.registry import register
from tplink.indices.tags import AUTO, EVALUATE, SHORTLIST, STACK, Tag, has_few_links
from tplink.indices.terms import Terms, common_neighbours, in_proportion, through, two_step_terms
from tplink.indices.weighted import TwoStep, Weighted, is_directed
from tplink.scans import CommunityScan, DegreeScan, Scan, two_step_scan


class Local(TwoStep):
    """An index that is built from the sum of a weight ≥ 0 over the common neighbours."""

    kinds = (UNIPARTITE, DIRECTED)
    reach = 2

    def weight(self, adjacency: Adjacency) -> Tensor:
        """Return the weight of each node as a common neighbour, [n]."""
        return torch.ones_like(adjacency.strength)

    @per_graph
    def weights(self, graph: Topology) -> Tensor:
        """Return `weight`, with 0 where the formula is not finite."""
        return finite(self.weight(self.adjacency(graph)))

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.through(self.adjacency(pairs.graph)).common_sum(self.weights(pairs.graph))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [two_step_scan(self.adjacency(graph), self.weights(graph))]

    def terms(self, pair: Pairs) -> list[Terms]:
        paths = two_step_terms(pair.through(self.adjacency(pair.graph)), self.weights(pair.graph))
        return in_proportion([paths], self.checked_score(pair))


class Ratio(Local):
    """An index of the form n / (denominator(kx, ky) - discount · n). With weights, q takes the place of k."""

    bytes_per_link = 32
    discount = 0.0

    @abstractmethod
    def denominator(self, kx: Tensor, ky: Tensor) -> Tensor:
        """Return the part of the denominator that depends on the degrees of the two ends."""

    def score(self, pairs: Pairs) -> Tensor:
        adjacency = self.adjacency(pairs.graph)
        common = pairs.through(adjacency).common
        return common / (self.denominator(*pairs.at_ends(adjacency.end_squares)) - self.discount * common)

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [two_step_scan(self.adjacency(graph), self.weights(graph), self.denominator, self.discount)]


@register
class CommonNeighbours(Local):
    """Common neighbours: n"""

    name = "cn"
    tags = (EVALUATE,)

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.through(self.adjacency(pairs.graph)).common


@register
class ResourceAllocation(Local):
    """Resource allocation: sum of 1/k over the common neighbours"""

    name = "ra"
    tags = (EVALUATE, SHORTLIST, *(Tag(EVALUATE, f"paths={paths}", is_directed) for paths in (OUT, IN)))

    def weight(self, adjacency: Adjacency) -> Tensor:
        return 1 / adjacency.strength


@register
class AdamicAdar(Local):
    """Adamic-Adar: sum of 1/ln k over the common neighbours"""

    name = "aa"
    tags = (EVALUATE,)

    def weight(self, adjacency: Adjacency) -> Tensor:
        return 1 / adjacency.graph.degree.log()


@register
class Jaccard(Ratio):
    """Jaccard: n / (kx + ky - n)"""

    name = "jaccard"
    tags = (EVALUATE, STACK, SHORTLIST)
    discount = 1.0

    def denominator(self, kx: Tensor, ky: Tensor) -> Tensor:
        return kx + ky


@register
class Salton(Ratio):
    """Salton (cosine): n / sqrt(kx ky)"""

    name = "salton"

    def denominator(self, kx: Tensor, ky: Tensor) -> Tensor:
        return (kx * ky).sqrt()


@register
class Sorensen(Ratio):
    """Sorensen: 2n / (kx + ky)"""

    name = "sorensen"

    def denominator(self, kx: Tensor, ky: Tensor) -> Tensor:
        return (kx + ky) / 2


@register
class HubPromoted(Ratio):
    """Hub promoted: n / min(kx, ky)"""

    name = "hpi"
    tags = (STACK,)

    def denominator(self, kx: Tensor, ky: Tensor) -> Tensor:
        return torch.minimum(kx, ky)


@register
class HubDepressed(Ratio):
    """Hub depressed: n / max(kx, ky)"""

    name = "hdi"

    def denominator(self, kx: Tensor, ky: Tensor) -> Tensor:
        return torch.maximum(kx, ky)


@register
class LeichtHolmeNewman(Ratio):
    """Leicht-Holme-Newman: n / (kx ky)"""

    name = "lhn"
    tags = (STACK,)

    def denominator(self, kx: Tensor, ky: Tensor) -> Tensor:
        return kx * ky


@register
class PreferentialAttachment(Weighted):
    """Preferential attachment: kx ky"""

    name = "pa"
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)
    takes_newcomers = True
    tags = (EVALUATE,)

    def score(self, pairs: Pairs) -> Tensor:
        return torch.mul(*pairs.at_ends(self.adjacency(pairs.graph).strength))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [DegreeScan(graph, torch.mul, strength=self.adjacency(graph).strength)]


@register
class Car(Index):
    """Cannistraci-Alanis-Ravasi: n times the links among the common neighbours"""

    name = "car"
    tags = (Tag(AUTO, only_if=has_few_links),)
    kinds = (UNIPARTITE,)
    reach = 2
    bytes_per_link = TRIANGLE_BYTES

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.common * pairs.links_among_common

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [CommunityScan(graph)]

    def terms(self, pair: Pairs) -> list[Terms]:
        """Divide the score among the common neighbours, in proportion to their links to each other."""
        common = common_neighbours(pair)
        is_common = torch.zeros_like(pair.degree).index_fill_(0, common, 1)
        links = pair.graph.sum_over_neighbours(is_common)[common]
        return in_proportion([through(common, links)], self.checked_score(pair))
