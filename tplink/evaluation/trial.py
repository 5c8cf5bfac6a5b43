"""A trial: one training graph, and the probe links that an index is asked to find in it.

A pair is cold if one of its ends has no training link. No index can know anything about such a pair, and a
learner can cheat on it: a node that the data names, but that has no training link, must have a probe link.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tplink.core.csr import symmetric_csr
from tplink.core.rebuild import without_isolated_nodes
from tplink.core.topology import Topology
from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import all_links, degrees


def is_cold(graph: Topology, x: Tensor, y: Tensor) -> Tensor:
    """Mark the pairs that have an end with no link, in either direction."""
    return ~(graph.has_link[x] & graph.has_link[y])


class Trial(NamedTuple):
    """A training graph and its probe links. Every pair that is a link in neither is a negative."""

    train: Topology
    x: Tensor  # the ids of the probe links' ends, [P]; in a bipartite or directed graph, x has the sources
    y: Tensor
    known: Csr[Tensor]  # the training links, the probe links and, if directed, each node with its twin
    skipped_links: int = 0  # probe links that were left out because they are cold
    skipped_negatives: int = 0

    @classmethod
    def of(cls, train: Topology, x: Tensor, y: Tensor) -> "Trial":
        """Make the trial of the probe links (x, y), with cold pairs kept."""
        a, b = all_links(train.never_listed)
        known = symmetric_csr(torch.cat([a[a < b], x]), torch.cat([b[a < b], y]), train.num_nodes)
        return cls(train, x, y, known)

    @property
    def negatives(self) -> int:
        """The number of negatives."""
        twin_pairs = self.train.num_nodes // 2 if self.train.directed else 0
        return self.train.pair_space.count - (len(self.known.neighbours) // 2 - twin_pairs)

    def negatives_of(self, nodes: Tensor) -> Tensor:
        """Return the number of negatives in the list of each of these nodes."""
        twins = 1 if self.train.directed else 0
        return self.train.pair_space.targets_per_source - (degrees(self.known, nodes) - twins)

    def without_cold_pairs(self) -> "Trial":
        """Drop the nodes that have no training link, so that no metric or learner meets a cold pair."""
        is_warm = ~is_cold(self.train, self.x, self.y)
        train = without_isolated_nodes(self.train)
        if train is self.train and is_warm.all():
            return self
        warm = Trial.of(train, self.x[is_warm], self.y[is_warm])
        return warm._replace(
            skipped_links=len(self.x) - len(warm.x), skipped_negatives=self.negatives - warm.negatives
        )
