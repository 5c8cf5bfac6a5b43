"""The base classes of the indices that use the weights, times and directions of links."""

from dataclasses import dataclass, field

from tplink.core.adjacency import FORWARD, IN, OUT, Adjacency, adjacency_of
from tplink.core.link_weights import Halflife, halflife_as_number
from tplink.core.topology import WEIGHT, Topology
from tplink.indices.base import Index, require_between, require_choice

LARGEST_POWER = 100
WEIGHTED_BYTES_PER_LINK = 120  # the peak while weights and directions are laid out for the kernels


def is_directed(graph: Topology) -> bool:
    """Say whether a graph is directed. It is a condition for tags."""
    return graph.directed


@dataclass(frozen=True)
class Weighted(Index):
    """An index whose formula reads each link's weight, raised to `power`.

    With a `halflife`, each event of a link counts for less the older it is.
    """

    power: float = field(default=1, kw_only=True)
    halflife: Halflife = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_between(self, "power", -LARGEST_POWER, LARGEST_POWER)
        halflife_as_number(self.halflife)

    def adjacency(self, graph: Topology) -> Adjacency:
        """Return the graph's adjacency matrix with the weights that this index uses."""
        return adjacency_of(graph, self.power, halflife_as_number(self.halflife))

    def tells_leaves_apart(self, graph: Topology) -> bool:
        return super().tells_leaves_apart(graph) or self.adjacency(graph).weights is not None

    def table_bytes(self, graph: Topology) -> int:
        is_weighted = self.halflife is not None or (self.power != 0 and WEIGHT in graph.link_attributes)
        more = WEIGHTED_BYTES_PER_LINK * graph.num_links if is_weighted or graph.directed else 0
        return super().table_bytes(graph) + more


@dataclass(frozen=True)
class TwoStep(Weighted):
    """An index of the two-step paths between a pair. In a directed graph, `paths` says which count."""

    paths: str = field(default=FORWARD, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self, "paths", [FORWARD, OUT, IN])

    def adjacency(self, graph: Topology) -> Adjacency:
        return adjacency_of(graph, self.power, halflife_as_number(self.halflife), self.paths)
