"""Indices of the two ends and their common neighbours. k is a degree, n the number of common neighbours."""

from abc import abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from tplink.indices.base import Index, finite
from tplink.indices.registry import register
from tplink.pairs import Pairs
from tplink.scans import DegreeScan, NearbyScan, Scan, WeightScan
from tplink.topology import Topology, per_graph


@dataclass(frozen=True)
class WeightSum(Index):
    """The sum of a weight ≥ 0 over the common neighbours."""

    @abstractmethod
    def weight(self, degree: Tensor) -> Tensor: ...

    @per_graph
    def weights(self, graph: Topology) -> Tensor:
        return finite(self.weight(graph.degree))

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.common_sum(self.weights(pairs.graph))

    def scan(self, graph: Topology, sources: Tensor | None) -> Scan:
        return WeightScan(graph, self.weights(graph))


class Local(Index):
    needs_common_neighbour = True


@register
class CommonNeighbours(Index):
    """Common neighbours: n"""

    name = "cn"

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.common

    def scan(self, graph: Topology, sources: Tensor | None) -> Scan:
        return WeightScan(graph, torch.ones_like(graph.degree))


@register
class ResourceAllocation(WeightSum):
    """Resource allocation: sum of 1/k over the common neighbours"""

    name = "ra"

    def weight(self, degree: Tensor) -> Tensor:
        return 1 / degree


@register
class AdamicAdar(WeightSum):
    """Adamic-Adar: sum of 1/ln k over the common neighbours"""

    name = "aa"

    def weight(self, degree: Tensor) -> Tensor:
        return 1 / degree.log()


@register
class Jaccard(Local):
    """Jaccard: n / (kx + ky - n)"""

    name = "jaccard"

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.common / (pairs.kx + pairs.ky - pairs.common)


@register
class Salton(Local):
    """Salton (cosine): n / sqrt(kx ky)"""

    name = "salton"

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.common / (pairs.kx * pairs.ky).sqrt()


@register
class Sorensen(Local):
    """Sorensen: 2n / (kx + ky)"""

    name = "sorensen"

    def score(self, pairs: Pairs) -> Tensor:
        return 2 * pairs.common / (pairs.kx + pairs.ky)


@register
class HubPromoted(Local):
    """Hub promoted: n / min(kx, ky)"""

    name = "hpi"

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.common / torch.minimum(pairs.kx, pairs.ky)


@register
class HubDepressed(Local):
    """Hub depressed: n / max(kx, ky)"""

    name = "hdi"

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.common / torch.maximum(pairs.kx, pairs.ky)


@register
class LeichtHolmeNewman(Local):
    """Leicht-Holme-Newman: n / (kx ky)"""

    name = "lhn"

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.common / (pairs.kx * pairs.ky)


@register
class PreferentialAttachment(Index):
    """Preferential attachment: kx ky"""

    name = "pa"

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.kx * pairs.ky

    def scan(self, graph: Topology, sources: Tensor | None) -> Scan:
        return DegreeScan(graph, torch.mul)


@register
class Car(Index):
    """Cannistraci-Alanis-Ravasi: n times the links among the common neighbours"""

    name = "car"

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.common * pairs.links_among_common

    def scan(self, graph: Topology, sources: Tensor | None) -> Scan:
        def if_all_were_linked(pairs: Pairs) -> Tensor:
            return pairs.common.square() * (pairs.common - 1) / 2

        return NearbyScan(graph, if_all_were_linked, exact=False)
