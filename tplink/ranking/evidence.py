"""The short paths between the ends of many pairs at once: how many there are, and the main ones.

Paths through nodes with few links say the most. With k for a node's degree, or its strength if links have
weights, the path x - z - y counts 1 / kz and the path x - u - v - y counts 1 / sqrt(ku kv). Each is
multiplied by the weights of its links. These are the terms of the indices `ra` and `l3`. As in those, a
directed graph counts the links into u, and those of z or v that run the way of the last step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import FORWARD, Adjacency
from tplink.core.csr import pack, unpack
from tplink.core.pair_space import BIPARTITE, UNIPARTITE
from tplink.core.topology import WEIGHT, Topology
from tplink.indices import Index
from tplink.indices.terms import ARROWS, FORWARD_ARROWS, NONE, SHARED_NEIGHBOUR_ARROWS
from tplink_kernels.ragged import degrees, links_of, offsets_in_lists, slices

BYTES_PER_STEP = 200  # for each neighbour that a batch visits
# The shape of a path has a sign for each of its links.
TWO_STEPS = "––"
THREE_STEPS = "–––"
DIRECTED_SHAPES = ["→→", FORWARD_ARROWS, SHARED_NEIGHBOUR_ARROWS, "→←", "←→"]


class Paths(NamedTuple):
    """The paths of one shape, for some pairs."""

    total: Tensor  # [P], the number of paths of each pair
    pair: Tensor  # [T], for each main path the position of its pair; ascending, and the best path first
    inner: Tensor  # [T, 2], the ids of the nodes between the ends. With two steps, the second is NONE.


def shapes_for(graph: Topology, index: Index | None) -> list[str]:
    """List the shapes of path to look for, starting with the one that the index counts."""
    counts_three_steps = index is not None and index.name == "l3"
    if graph.kind == BIPARTITE:
        return [THREE_STEPS]
    if not graph.directed:
        return [THREE_STEPS, TWO_STEPS] if counts_three_steps else [TWO_STEPS, THREE_STEPS]
    if counts_three_steps or (index is not None and UNIPARTITE not in index.kinds):
        first = SHARED_NEIGHBOUR_ARROWS
    else:
        first = ARROWS[getattr(index, "paths", FORWARD)][:2]
    return list(dict.fromkeys([first, *DIRECTED_SHAPES]))


class PathSearch:
    """Finds paths in one graph, in batches that fit a workspace of so many bytes."""

    def __init__(self, graph: Topology, workspace: int) -> None:
        self.graph = graph
        self.workspace = workspace
        weights = graph.link_attributes.get(WEIGHT)
        self.plain = Adjacency(graph)
        self.weighted = self.plain if weights is None else Adjacency(graph, graph.in_list_order(weights))
        self.inverse_strength = self.weighted.strength.reciprocal().nan_to_num(posinf=0)

    def _as(self, nodes: Tensor, targets: bool) -> Tensor:
        """Return the ids that nodes have as targets or as sources. Only a directed graph has two."""
        if not self.graph.directed:
            return nodes
        return torch.where(self.graph.is_target[nodes] == targets, nodes, self.graph.twin[nodes])

    def _of_middles(self, shape: str) -> Tensor:
        """Return 1 / k of each node as the last inner one of a path. Twins have the same value."""
        nodes = torch.arange(self.graph.num_nodes, device=self.graph.device)
        return self.inverse_strength[self._as(nodes, shape[-1] == "←")]

    def _weights(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the weight with which each y is in the list of its x, or 0 if it is not there."""
        starts, neighbours = self.graph.csr
        position = self.graph.positions_of_links(x, y)
        inside = position.clamp(max=len(neighbours) - 1)
        return self.weighted.matrix.values[inside] * ((position < starts[x + 1]) & (neighbours[inside] == y))

    def _batches(self, steps: Tensor) -> Iterator[slice]:
        """Cut the pairs, which take so many steps each, into batches."""
        return slices(steps + 1, self.workspace // BYTES_PER_STEP)

    def _sums(self, adjacency: Adjacency, x: Tensor, y: Tensor, shape: str, by_middle: Tensor) -> Tensor:
        """Sum, over each pair's two-step paths, the product of the links' weights and `by_middle`."""
        matrix = adjacency.to_middles if shape == "→→" else adjacency.matrix
        x, y = self._as(x, shape[0] == "←"), self._as(y, shape[1] == "→")
        return ops.weighted_intersect(matrix, x, y, by_middle, self.workspace)

    def count_two_steps(self, x: Tensor, y: Tensor, shape: str) -> Tensor:
        """Count each pair's two-step paths of one shape."""
        return self._sums(self.plain, x, y, shape, torch.ones_like(self.graph.degree)).round().long()

    def _best(self, pair: Tensor, nodes: Tensor, values: Tensor, most: int) -> Tensor:
        """Return the positions of the `most` largest values of each pair. Ties go by the nodes' names."""
        order = self.graph.node_rank(self.graph.name_rank[nodes]).argsort(stable=True)
        order = order[ops.round_scores(values)[order].argsort(descending=True, stable=True)]
        order = order[pair[order].argsort(stable=True)]
        return order[offsets_in_lists(pair[order]) < most]

    def _middles(
        self, x: Tensor, y: Tensor, shape: str, by_middle: Tensor, most: int
    ) -> tuple[Tensor, Tensor]:
        """Return the `most` best middle nodes of each pair's two-step paths, as pair positions and ids."""
        csr = self.graph.csr
        x, y = self._as(x, shape[0] == "←"), self._as(y, shape[1] == "→")
        is_shorter = degrees(csr, x) <= degrees(csr, y)
        walked, searched = x.where(is_shorter, y), y.where(is_shorter, x)
        pairs, middles = [x[:0]], [x[:0]]
        for batch in self._batches(degrees(csr, walked)):
            pair, position = links_of(csr, walked[batch])
            middle = csr.neighbours[position].long()
            if shape == "→→":
                middle = self.graph.twin[middle]
            second_weight = self._weights(searched[batch][pair], middle)
            found = second_weight.nonzero().squeeze(1)
            pair, middle = pair[found], middle[found]
            values = self.weighted.matrix.values[position[found]] * second_weight[found] * by_middle[middle]
            best = self._best(pair, middle, values, most)
            pairs.append(pair[best] + batch.start)
            middles.append(middle[best])
        return torch.cat(pairs), self._as(torch.cat(middles), False)

    def _two_steps(self, x: Tensor, y: Tensor, shape: str, most: int) -> Paths:
        """Find the two-step paths of one shape."""
        pair, middle = self._middles(x, y, shape, self._of_middles(shape), most)
        inner = torch.stack([middle, torch.full_like(middle, NONE)], dim=1)
        return Paths(self.count_two_steps(x, y, shape), pair, inner)

    def _three_steps(self, x: Tensor, y: Tensor, shape: str, most: int) -> Paths:
        """Find the neighbours u of x whose paths x - u - v - y add up to the most, and the best v of each."""
        csr = self.graph.csr
        rest = shape[1:]
        by_node = self._of_middles(shape).sqrt()
        pair, position = links_of(csr, x)
        u = csr.neighbours[position].long()
        # Many pairs share a neighbour of the source and a target, so each such couple is summed once.
        couples, couple = pack(y[pair], u).unique(return_inverse=True)
        ends, starts = unpack(couples)
        counts = self.count_two_steps(starts, ends, rest)[couple]
        sums = self._sums(self.weighted, starts, ends, rest, by_node)[couple]
        # If the pair is a link already, a walk may come back to x or pass y. Neither is a path.
        back_to_x = self._weights(self._as(u, rest[0] == "←"), self._as(x[pair], rest[0] == "→"))
        back_to_x *= (self._weights(x, y) * by_node[x])[pair]
        counts = (counts - (back_to_x > 0).long()) * (u != y[pair])
        found = counts.nonzero().squeeze(1)
        values = (sums - back_to_x) * self.weighted.matrix.values[position] * self.inverse_strength[u].sqrt()
        best = found[self._best(pair[found], u[found], values[found], most)]

        couples, couple = couples[couple[best]].unique(return_inverse=True)
        ends, starts = unpack(couples)
        owner, middles = self._middles(starts, ends, rest, by_node, 2)
        first = torch.searchsorted(owner, couple)
        v = middles[first + (middles[first] == x[pair[best]])]  # the second best, where the best is x itself
        inner = torch.stack([self._as(u[best], False), v], dim=1)
        return Paths(torch.zeros_like(x).index_add_(0, pair, counts), pair[best], inner)

    def paths(self, x: Tensor, y: Tensor, shape: str, most: int) -> Paths:
        """Count the paths of one shape from each source x to its target y, and find the `most` main ones."""
        if len(shape) == 2:
            return self._two_steps(x, y, shape, most)
        by_target = y.argsort(stable=True)  # a batch then has few targets, and its pairs share more work
        count = torch.zeros_like(x)
        pairs, inner = [x[:0]], [x.new_zeros(0, 2)]
        for batch in self._batches(degrees(self.graph.csr, x[by_target])):
            some = by_target[batch]
            found = self._three_steps(x[some], y[some], shape, most)
            count[some] = found.total
            pairs.append(some[found.pair])
            inner.append(found.inner)
        pair, order = torch.cat(pairs).sort(stable=True)
        return Paths(count, pair, torch.cat(inner)[order])
