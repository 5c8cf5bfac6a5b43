"""Indices that sum a similarity S(x, u) of two sources over the sources u ≠ x of the target."""

from abc import abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from tplink.indices.base import BIPARTITE, Index, finite, require_choice
from tplink.indices.registry import register
from tplink.indices.relays import weighted_relay
from tplink.pairs import Pairs
from tplink.scans import OppositeScan, RelayScan, Scan
from tplink.topology import Topology, per_graph
from tplink_kernels.arrays import Relay


@dataclass(frozen=True)
class Projected(Index):
    """`side=target` compares targets instead: it sums S(y, v) over the other targets v of the source."""

    kinds = (BIPARTITE,)
    reach = 3
    bytes_per_link = 32
    side: str = "source"

    def __post_init__(self) -> None:
        require_choice(self, "side", ["source", "target"])

    @property
    def on_targets(self) -> bool:
        return self.side == "target"

    @abstractmethod
    def relay(self, graph: Topology) -> Relay[Tensor]:
        """S, which is symmetric."""

    def score(self, pairs: Pairs) -> Tensor:
        return pairs.three_step_from(self.on_targets, self.relay(pairs.graph))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        lists_on_targets = sources is not None and bool(graph.is_target[sources].any())
        if lists_on_targets == self.on_targets:
            return [RelayScan(graph, self.relay(graph))]
        return [OppositeScan(graph, self.relay(graph), sources)]


@register
class Plp(Projected):
    """Potential link prediction: S = 2/(ka + kb) times the sum of 1/k over shared neighbours"""

    name = "plp"

    @per_graph
    def relay(self, graph: Topology) -> Relay[Tensor]:
        return weighted_relay(graph, finite(1 / graph.degree), lambda ka, kb: 2 / (ka + kb), backtrack=False)


@register
class RandomWalkProjection(Projected):
    """Bipartite projection by random walk: S = the sum of 1/k over shared neighbours, over the links"""

    name = "bpr"

    @per_graph
    def relay(self, graph: Topology) -> Relay[Tensor]:
        per_link = 2 / graph.degree.sum()
        return weighted_relay(graph, finite(1 / graph.degree), lambda ka, kb: per_link, backtrack=False)


@register
class Cosine(Projected):
    """Cosine: S = shared neighbours / sqrt(ka kb)"""

    name = "cosine"

    @per_graph
    def relay(self, graph: Topology) -> Relay[Tensor]:
        ones = torch.ones_like(graph.degree)
        return weighted_relay(graph, ones, lambda ka, kb: 1 / (ka * kb).sqrt(), backtrack=False)
