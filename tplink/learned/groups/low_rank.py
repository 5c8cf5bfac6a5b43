"""A signal for graphs whose nodes have hundreds of links each: the adjacency matrix without its noise."""

import torch

from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.learned.groups.base import SignalGroup
from tplink.learned.signals import Named
from tplink.learned.spectrum import Spectrum

RESTORED = "link as restored by a detailed pattern"
RANK = 256
ITERATIONS = 2
BYTES_PER_NODE = 50 * RANK


class LowRankSignals(SignalGroup):
    """The ridge regression of the adjacency matrix on itself, which is near 1 where a link is expected.

    The eigenvalues of a random graph are of the order of √(mean degree), so smaller ones are shrunk away.
    """

    def __init__(self, graph: Topology) -> None:
        self.spectrum = Spectrum(graph, torch.ones_like(graph.degree), RANK, ITERATIONS)
        values = self.spectrum.values
        self.shrunk = values**3 / (values.square() + graph.degree.mean())

    def of_pairs(self, pairs: Pairs) -> Named:
        yield RESTORED, self.spectrum.entries(self.shrunk[None], pairs.x, pairs.y)[0]
