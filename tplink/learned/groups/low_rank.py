"""A signal for graphs whose nodes have hundreds of links each: the adjacency matrix without its noise."""

from tplink.core import ops
from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.learned.groups.base import SignalGroup
from tplink.learned.signals import Named
from tplink.learned.spectrum import Spectrum
from tplink.solvers.biadjacency import Rectangle
from tplink_kernels.arrays import Csr, Entries
from tplink_kernels.ragged import offsets

RESTORED = "link as restored by a detailed pattern"
RANK = 256
ITERATIONS = 2
HUB_DAMPING = 0.25  # the power of the degree by which a node's links count less
FILLING_ROUNDS = 3
LEAST_FILLED = 0.4  # a pair that is restored to more than this is filled in
MOST_FILLED_NODES = 20_000  # filling in looks at all pairs
BLOCK_CELLS = 2**22
BYTES_PER_NODE = 50 * RANK
BYTES_PER_LINK = 100


class LowRankSignals(SignalGroup):
    """The ridge regression of the adjacency matrix on itself, which is near 1 where a link is expected.

    The eigenvalues of a random graph are of the order of √(mean degree), so smaller ones are shrunk away.
    Links that are missing in a group hold each other's values down. So the likely ones are filled in, and the
    regression is made again.
    """

    def __init__(self, graph: Topology) -> None:
        self.graph = graph
        self.mean_degree = graph.degree.mean()
        self.scale = ops.power((graph.degree / self.mean_degree + 0.1) / 1.1, -HUB_DAMPING)
        self._fit(None)
        for _ in range(FILLING_ROUNDS if graph.num_nodes <= MOST_FILLED_NODES else 0):
            self._fit(self._likely_links())

    def _fit(self, filled_in: Rectangle | None) -> None:
        """Make the regression, for the graph and some more links."""
        self.spectrum = Spectrum(self.graph, self.scale, RANK, ITERATIONS, filled_in)
        self.spectrum.vectors /= self.scale[:, None]
        values = self.spectrum.values
        self.shrunk = values**3 / (values.square() + self.mean_degree)

    def _likely_links(self) -> Rectangle:
        """Return the restored values above LEAST_FILLED of the pairs that are not links, cut off at 1."""
        graph = self.graph
        vectors = self.spectrum.vectors
        size = max(BLOCK_CELLS // graph.num_nodes, 1)
        parts = []
        for first in range(0, graph.num_nodes, size):
            block = (vectors[first : first + size] * self.shrunk) @ vectors.T
            x, y = (block > LEAST_FILLED).nonzero().T.contiguous()
            found = Entries(x + first, y, block[x, y].clamp_(max=1))
            parts.append(found.take(~ops.linked(graph.csr, found.x, found.y)))
        x, y, values = Entries.join(parts)
        return Rectangle(
            Csr(offsets(x.bincount(minlength=graph.num_nodes)), y.int()), values, graph.num_nodes
        )

    def of_pairs(self, pairs: Pairs) -> Named:
        yield RESTORED, self.spectrum.entries(self.shrunk[None], pairs.x, pairs.y)[0]
