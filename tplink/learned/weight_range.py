"""Leaving out the settings that a graph's weights are too extreme for."""

from tplink.core.pairs import Pairs
from tplink.core.topology import WEIGHT, Topology
from tplink.errors import TplinkError
from tplink.indices import Index
from tplink.indices.fitting import Trainable
from tplink.indices.weighted import Weighted
from tplink.runtime.memory import LEAST_WORKSPACE


def within_range(graph: Topology, indices: list[Index]) -> list[Index]:
    """Return the indices that do not refuse the graph's weights as too large or too small.

    The user has not asked for any of them by name, and the same index at a lower power can stand in.
    """
    if WEIGHT not in graph.link_attributes:
        return indices
    no_ids = graph.ids[:0]

    def accepts_weights(index: Weighted) -> bool:
        """Prepare the index's tables, which is where it checks for an overflow."""
        try:
            index.adjacency(graph)
            if index.reach and not isinstance(index, Trainable):  # the others would solve or train
                index.score(Pairs(graph, no_ids, no_ids, LEAST_WORKSPACE))
        except TplinkError:
            return False
        return True

    return [index for index in indices if not isinstance(index, Weighted) or accepts_weights(index)]
