"""Indices of the walks of up to three steps."""

from abc import abstractmethod
from dataclasses import dataclass

from torch import Tensor

from tplink.indices.base import UNIPARTITE, Index, finite, require_between
from tplink.indices.registry import register
from tplink.indices.relays import counted_relay, weighted_relay
from tplink.pairs import Pairs
from tplink.scans import RelayScan, Scan
from tplink.topology import Topology, per_graph
from tplink_kernels.arrays import Relay


@dataclass(frozen=True)
class WalkSum(Index):
    """(F·A)[x, y], for a relay that makes it symmetric."""

    reach = 3
    bytes_per_link = 32

    @abstractmethod
    def relay(self, graph: Topology) -> Relay[Tensor]: ...

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.three_step(self.relay(pairs.graph))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [RelayScan(graph, self.relay(graph))]


@register
@dataclass(frozen=True)
class LocalPath(WalkSum):
    """Local path: two-step walks + alpha times three-step walks"""

    name = "lp"
    kinds = (UNIPARTITE,)
    alpha: float = 0.001

    def __post_init__(self) -> None:
        require_between(self, "alpha", 0, 1e6)

    @per_graph
    def relay(self, graph: Topology) -> Relay[Tensor]:
        # A² + αA³ = (A + αA²)·A
        return counted_relay(graph, True, lambda common: self.alpha * common, direct=1)


@register
class L3(WalkSum):
    """L3: sum of 1/sqrt(ku kv) over the three-step walks x-u-v-y"""

    name = "l3"

    @per_graph
    def relay(self, graph: Topology) -> Relay[Tensor]:
        weights = finite(1 / graph.degree.sqrt())
        return weighted_relay(graph, weights, lambda kx, kv: 1 / kv.sqrt(), backtrack=True)
