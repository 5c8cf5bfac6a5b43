"""A batch of pairs, as an index sees it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import Adjacency, adjacency_of
from tplink.core.path_weights import AnyPathWeights, finite, weighted_paths
from tplink.core.topology import Topology
from tplink.errors import TplinkError


class Pairs:
    """A batch of P pairs of distinct nodes, with the facts that a score is built from.

    Each fact, such as `kx` or `common`, is a float64 tensor [P] on the graph's device. It is computed when
    first asked for and shared by all indices of a call, so a user's index gets copies. Every link weighs 1,
    unless the batch comes from `through`.

    Attributes:
        x: The id of one end of each pair, int64 [P]. In a bipartite or directed graph, this is the source.
        y: The id of the other end. In such a graph, this is the target.
        graph: The topology that the ids belong to.
        workspace: The bytes that one computation on the batch may take.
    """

    def __init__(self, graph: Topology, x: Tensor, y: Tensor, workspace: int) -> None:
        if not graph.pair_space.is_symmetric:
            x, y = graph.pair_space.canonical(x, y)
        self.graph = graph
        self.x = x
        self.y = y
        self.workspace = workspace
        self._common: Tensor | None = None
        self._shared: dict[Callable[[Pairs], Tensor], Tensor] = {}
        self._views: dict[Adjacency, Pairs] = {}

    @cached_property
    def adjacency(self) -> Adjacency:
        """The weights of the links, and the directed paths, that the facts are computed from."""
        return adjacency_of(self.graph)

    def through(self, adjacency: Adjacency) -> "Pairs":
        """Return the same pairs, with facts that follow these weights and paths."""
        if adjacency.is_plain:
            return self
        if adjacency not in self._views:
            self._views[adjacency] = Pairs(self.graph, self.x, self.y, self.workspace)
            self._views[adjacency].adjacency = adjacency
        return self._views[adjacency]

    def shared(self, compute: Callable[["Pairs"], Tensor]) -> Tensor:
        """Return `compute(self)`, which is computed only once however many indices ask for it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]

    def with_common(self, common: Tensor) -> "Pairs":
        """Store the numbers of common neighbours that a scan has already found, and return this batch."""
        self._common = common
        return self

    @property
    def degree(self) -> Tensor:
        """The degree of every node, [n], in the order that `common_sum` expects of its weights."""
        return self.graph.degree

    @cached_property
    def kx(self) -> Tensor:
        """The degree of x, which is the source in a bipartite or directed graph."""
        return self.degree.index_select(0, self.x)

    @cached_property
    def ky(self) -> Tensor:
        """The degree of y, the other end."""
        return self.degree.index_select(0, self.y)

    def at_ends(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Return the values [n] of x and those of y."""
        if values is self.degree:
            return self.kx, self.ky
        return values.index_select(0, self.x), values.index_select(0, self.y)

    @cached_property
    def linked(self) -> Tensor:
        """The adjacency of each pair: 1 if it is a link, and otherwise 0."""
        return ops.linked(self.graph.csr, self.x, self.y).double()

    @cached_property
    def link_weight(self) -> Tensor:
        """The weight of each pair's link, or 0 if it has none."""
        if self.adjacency.weights is None:
            return self.linked
        links = self.linked.nonzero().squeeze(1)
        return self.linked.index_copy(0, links, self.adjacency.weight_of(self.x[links], self.y[links]))

    @property
    def common(self) -> Tensor:
        """The number of common neighbours. With weights, each counts the product of its two links'."""
        if self._common is None and self.adjacency.is_plain:
            self._common = ops.intersect(self.graph, self.x, self.y).size
        elif self._common is None:
            self._common = self.common_sum(torch.ones_like(self.degree))
        return self._common

    @cached_property
    def links_among_common(self) -> Tensor:
        """The number of links among the common neighbours."""
        return ops.links_among_common(self.graph, self.x, self.y, self.workspace)

    @cached_property
    def distance(self) -> Tensor:
        """The length of a shortest path between the two ends, or 0 if there is none."""
        lengths = torch.where(self.linked > 0, self.linked, 2 * self.common.sign())
        component = self.graph.components
        is_connected = component.index_select(0, self.x) == component.index_select(0, self.y)
        far = ((lengths == 0) & is_connected).nonzero().squeeze(1)
        x, y = self.x[far], self.y[far]
        # The smaller id is the larger hub, and one search from it serves all its pairs.
        far_lengths = ops.distances(self.graph, x.minimum(y), x.maximum(y), self.workspace)
        return lengths.index_put_((far,), far_lengths)

    def common_sum(self, weights: Tensor) -> Tensor:
        """Sum a weight over the common neighbours of each pair.

        Args:
            weights: A weight for each node, [n]. Make it from `degree`, as in `1 / pairs.degree`.

        Returns:
            The sum for each pair, float64 [P].
        """
        if weights.shape != self.degree.shape:
            raise TplinkError(f"common_sum takes one weight for each node, not shape {list(weights.shape)}")
        weights = weights.to(self.degree)
        if not self.adjacency.is_plain:  # an infinite weight times a missing link would not be 0
            return ops.weighted_intersect(
                self.adjacency.to_middles, self.x, self.y, finite(weights), self.workspace
            )
        overlap = ops.intersect(self.graph, self.x, self.y, weights)
        self._common = overlap.size
        return overlap.weight

    def path_sum(self, first: Tensor, second: Tensor) -> Tensor:
        """Sum first[u] · second[v] over the three-step walks x - u - v - y.

        Args:
            first: The weight of each node as the one next to x, [n], made from `degree`.
            second: The weight of each node as the one next to y, [n]. It must depend only on the degree.

        Returns:
            The sum for each pair, float64 [P].
        """
        if first.shape != self.degree.shape or second.shape != self.degree.shape:
            raise TplinkError(
                "path_sum takes two tensors with one weight for each node; make them from degree"
            )
        first, second = (finite(weights.to(self.degree)) for weights in (first, second))
        distinct, group = self.graph.degree_groups
        by_degree = torch.zeros_like(distinct).index_put_((group,), second)
        if not torch.allclose(by_degree[group], second, rtol=1e-12, atol=0):
            raise TplinkError("path_sum: the second weights must be the same for all nodes of one degree")
        path_weights = weighted_paths(self.graph, first, lambda kx, kv: by_degree, backtrack=True)
        return self.three_step_from(targets=False, path_weights=path_weights)

    def three_step(self, path_weights: AnyPathWeights) -> Tensor:
        """Return (F·A)[x, y] for path weights F that make this product symmetric."""
        hub, other = torch.minimum(self.x, self.y), torch.maximum(self.x, self.y)
        return ops.three_step_pairs(self.graph, hub, other, [path_weights], self.workspace)[0]

    def three_step_from(self, targets: bool, path_weights: AnyPathWeights) -> Tensor:
        """Return (F·A)[x, y] for the path weights F or, if `targets` is true, (F·A)[y, x]."""
        start, end = (self.y, self.x) if targets else (self.x, self.y)
        return ops.three_step_pairs(self.graph, start, end, [path_weights], self.workspace)[0]

    def halves(self, *all_path_weights: AnyPathWeights) -> Tensor:
        """Return (F·A)[x, y] and (F·A)[y, x] for each set F of path weights, as [sets, 2, P]."""
        x, y = torch.cat([self.x, self.y]), torch.cat([self.y, self.x])
        return ops.three_step_pairs(self.graph, x, y, all_path_weights, self.workspace).unflatten(
            1, (2, len(self.x))
        )

    def three_step_both_ways(self, *all_path_weights: AnyPathWeights) -> Tensor:
        """Return (F·A)[x, y] + (F·A)[y, x] for each set F of path weights, as [sets, P]."""
        return torch.add(*self.halves(*all_path_weights).unbind(1))


class CopiedPairs:
    """A view of pairs that copies each tensor, so that `w = pairs.degree; w += 1` spoils nothing."""

    def __init__(self, pairs: Pairs) -> None:
        self._pairs = pairs

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._pairs, name)
        return value.clone() if isinstance(value, Tensor) else value
