"""Potential information capacity (Li et al., Entropy 2019, Eq. 5 and 6)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from tplink.errors import TplinkError
from tplink.indices.base import TOGETHER, UNIPARTITE, Index, require_between
from tplink.indices.registry import register
from tplink.indices.relays import counted_relay
from tplink.pairs import Pairs
from tplink.scans import BothWaysScan, DegreeScan, Scan
from tplink.topology import Topology, per_graph
from tplink_kernels.arrays import Relay

LARGEST_TERM = 1e140  # terms are squared for bounds, and must then still fit a float64


def hub_share(kmax: Tensor) -> Tensor:
    return 1 / (kmax - 1).clamp(min=1)


@register
@dataclass(frozen=True)
class Pic(Index):
    """Potential information capacity: what each end can send to the other's neighbours"""

    name = "pic"
    kinds = (UNIPARTITE,)
    bytes_per_link = 32
    beta: float = 0.9
    direct: float = 1

    def __post_init__(self) -> None:
        require_between(self, "beta", 0, 1e6)
        require_between(self, "direct", 0, 1e6)

    @per_graph
    def relay(self, graph: Topology) -> Relay[Tensor]:
        spread = max(graph.max_degree + self.direct, 1 / self.direct if self.direct else 2, 2)
        if self.beta > (limit := math.log(LARGEST_TERM, spread)):
            raise TplinkError(f"pic: beta={self.beta:g} overflows on this graph; keep it below {limit:.1f}")
        # IC = (direct·a + n / (kmax - 1))^β: the widest common neighbour limits all paths, as the shortest
        # stave limits a barrel.
        return counted_relay(graph, False, lambda n: n, hub_share, self.direct, self.beta)

    @property
    def reach(self) -> int:
        return 3 if self.beta else 0

    @classmethod
    def score_each(cls, indices: Sequence[Self], pairs: Pairs) -> Iterator[Tensor]:
        for first in range(0, len(indices), TOGETHER):
            some = indices[first : first + TOGETHER]
            relays = [index.relay(pairs.graph) for index in some if index.beta]
            sums = iter(pairs.three_step_both_ways(*relays).unbind() if relays else ())
            for index in some:  # at beta = 0 every IC is 1, but for a node's own
                yield next(sums) if index.beta else pairs.kx + pairs.ky - 2 * pairs.linked

    def half(self, graph: Topology) -> Relay[Tensor] | None:
        return self.relay(graph) if self.beta else None

    def score(self, pairs: Pairs) -> Tensor:
        return next(self.score_each([self], pairs))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        if self.beta == 0:
            return [DegreeScan(graph, torch.add)]
        return [BothWaysScan(graph, self.relay(graph), sources)]
