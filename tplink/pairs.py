"""A batch of pairs, as an index sees it."""

from functools import cached_property

import torch
from torch import Tensor

from tplink import ops
from tplink.errors import TplinkError
from tplink.topology import Topology
from tplink_kernels.arrays import Relay


class Pairs:
    """Facts about P pairs of distinct nodes, each a float64 tensor [P] on the graph's device.

    They are computed when first asked for and shared by all indices of a call: never change one in place.
    """

    def __init__(
        self, graph: Topology, x: Tensor, y: Tensor, workspace: int, common: Tensor | None = None
    ) -> None:
        self.graph, self.x, self.y = graph, x, y
        self._workspace, self._common = workspace, common

    @property
    def degree(self) -> Tensor:
        """The degree of every node, [n], in the order that `common_sum` expects of its weights."""
        return self.graph.degree

    @cached_property
    def kx(self) -> Tensor:
        """The degree of one end."""
        return self.degree.index_select(0, self.x)

    @cached_property
    def ky(self) -> Tensor:
        """The degree of the other end."""
        return self.degree.index_select(0, self.y)

    @cached_property
    def linked(self) -> Tensor:
        """1 where the pair is a link, else 0."""
        return ops.linked(self.graph.csr, self.x, self.y).double()

    @property
    def common(self) -> Tensor:
        """The number of common neighbours."""
        if self._common is None:
            self._common = ops.intersect(self.graph, self.x, self.y).size
        return self._common

    @cached_property
    def links_among_common(self) -> Tensor:
        """The number of links among the common neighbours."""
        return ops.links_among_common(self.graph, self.x, self.y, self._workspace)

    def common_sum(self, weights: Tensor) -> Tensor:
        """The sum of node weights [n], made from `degree`, over the common neighbours."""
        if weights.shape != self.degree.shape:
            raise TplinkError(f"common_sum takes one weight for each node, not shape {list(weights.shape)}")
        overlap = ops.intersect(self.graph, self.x, self.y, weights.to(self.degree))
        self._common = overlap.size
        return overlap.weight

    def three_step(self, relay: Relay[Tensor]) -> Tensor:
        """(F·A)[x, y], for a relay that makes it symmetric."""
        hub, other = torch.minimum(self.x, self.y), torch.maximum(self.x, self.y)
        return ops.three_step_pairs(self.graph, hub, other, relay, self._workspace)

    def three_step_both_ways(self, relay: Relay[Tensor]) -> Tensor:
        """(F·A)[x, y] + (F·A)[y, x]."""
        x, y = torch.cat([self.x, self.y]), torch.cat([self.y, self.x])
        forth, back = ops.three_step_pairs(self.graph, x, y, relay, self._workspace).view(2, len(self.x))
        return forth + back
