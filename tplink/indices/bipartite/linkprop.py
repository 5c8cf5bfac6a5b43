"""LinkProp (Fu et al. 2022): the walks x-v-u-y, each damped by a power of the degrees of v, u and y."""

from dataclasses import dataclass

import torch

from tplink.core import ops
from tplink.core.adjacency import Adjacency
from tplink.core.pair_space import BIPARTITE, DIRECTED
from tplink.core.path_weights import AnyPathWeights, scaled_paths
from tplink.core.topology import Topology, per_graph
from tplink.indices.base import require_between
from tplink.indices.paths import WalkSum
from tplink.indices.registry import register
from tplink.indices.weighted import WEIGHTED_BYTES_PER_LINK, Weighted


@register
@dataclass(frozen=True)
class LinkProp(Weighted, WalkSum):
    """LinkProp: sum of 1/(kv^a ku^b ky^c) over the three-step walks x-v-u-y"""

    name = "linkprop"
    kinds = (BIPARTITE, DIRECTED)
    bytes_per_link = WEIGHTED_BYTES_PER_LINK  # its links always carry weights
    a: float = 0.5
    b: float = 0.67
    c: float = 0.34

    def __post_init__(self) -> None:
        super().__post_init__()
        for exponent in ("a", "b", "c"):
            require_between(self, exponent, 0, 1)

    @per_graph
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        """Return path weights that give the same sum from either end, so that both sides rank quickly.

        Path weights have no factor for the last node of a walk. So k^-c moves into the weight of every link
        of a target. The inner target v then gets that factor twice, which its own factor undoes.
        """
        adjacency = self.adjacency(graph)
        strength = adjacency.strength.masked_fill(graph.degree == 0, 1)  # spares a division by 0
        node, neighbour = graph.links()
        target = torch.where(graph.is_target[node], node, neighbour)
        damped = Adjacency(graph, adjacency.matrix.values * ops.power(strength, -self.c)[target])
        inner = torch.where(
            graph.is_target, ops.power(strength, 2 * self.c - self.a), ops.power(strength, -self.b)
        )
        return scaled_paths(damped, True, by_middle=inner, by_start=torch.ones_like(inner), by_end=inner)
