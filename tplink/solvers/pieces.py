"""A graph cut along its components, where an inverse is 0, into pieces that are solved one at a time."""

import copy
from collections.abc import Iterator
from functools import cached_property

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.csr import connected_labels, pack
from tplink.core.topology import Topology, per_graph
from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import all_links, degrees, links_of, offsets

BATCH_CELLS = 2**20  # components of one size share a piece until their matrices hold this much
CPU_CELLS = 2**19  # the cells of a block of columns on a CPU, where it should stay in the cache
GPU_CELLS = 2**25  # the cells of a block of columns on a GPU
LEAST_WIDTH = 8  # the columns of a block are a multiple of this
MOST_WIDTH = 256  # the most columns in a block
CELL_BYTES = 64  # a cell of a block, in all the arrays of a solver


class Piece:
    """A run of `count` components of `size` nodes each. A node's *local id* is its position in `nodes`.

    All methods take and return local ids. A *block* is a dense matrix with a row for each node of the piece.

    Attributes:
        nodes: The ids whose lists are the rows of the piece's matrix W.
        weights: The weight at each position of `lists`, or None if all are 1.
        strength: The sum of each row of W, [nodes, 1].
        transposed: The piece of the same nodes with every link turned round. If undirected, it is this one.
    """

    def __init__(
        self, lists: Csr[Tensor], weights: Tensor | None, nodes: Tensor, size: int, local_id: Tensor
    ) -> None:
        self.nodes = nodes
        self.size = size
        self.count = len(nodes) // size
        self.device = nodes.device
        _, positions = links_of(lists, nodes)
        neighbours = lists.neighbours.index_select(0, positions)
        self.lists = Csr(offsets(degrees(lists, nodes)), local_id.index_select(0, neighbours).int())
        self.weights = None if weights is None else weights.index_select(0, positions)
        self.strength = self.lists.starts.diff().double()[:, None]
        if weights is not None:
            self.strength = self.spread(torch.ones_like(self.strength)).contiguous()
        self.transposed = self

    @property
    def directed(self) -> bool:
        """Whether W may differ from its transpose."""
        return self.transposed is not self

    @cached_property
    def local_ids(self) -> Tensor:
        """The local ids of all nodes, in ascending order."""
        return torch.arange(len(self.nodes), device=self.device)

    @cached_property
    def strongest(self) -> Tensor:
        """The node of the largest strength in each component, [count]."""
        return self.strength.view(self.count, self.size).argmax(1) + self.local_ids[:: self.size]

    def links(self) -> tuple[Tensor, Tensor]:
        """Return the row and the column at each position of the lists."""
        return all_links(self.lists)

    def weights_at(self, positions: Tensor | slice) -> Tensor | float:
        """Return the weights at some positions of the lists, or just 1 if there are no weights."""
        return 1.0 if self.weights is None else self.weights[positions]

    def weights_between(self, x: Tensor, y: Tensor) -> Tensor:
        """Return W[x, y] for each pair of an undirected piece."""
        is_link = ops.linked(self.lists, x, y)
        if self.weights is None:
            return is_link.double()
        positions = torch.searchsorted(self._link_keys, pack(x, y) * is_link)
        return self.weights[positions] * is_link

    @cached_property
    def _link_keys(self) -> Tensor:
        """The packed ends at each position of the lists. In an undirected piece, they ascend."""
        return pack(*self.links())

    def add_by_group(self, sums: Tensor, group: Tensor, values: Tensor) -> Tensor:
        """Add each of the values, which come from the weights, to `sums[group]`, and return `sums`."""
        if self.weights is None:  # whole numbers have the same sum in any order
            return sums.index_add_(0, group, values)
        return sums.index_put_((group,), values, accumulate=True)  # slower, but in a fixed order on a GPU too

    def matrices(self, diagonal: Tensor | float, factor: float) -> Tensor:
        """Return diag(diagonal) + factor·W as a dense matrix for each component, [count, size, size]."""
        x, y = self.links()
        cells = self.strength.new_zeros((len(self.nodes), self.size))
        cells.view(-1)[x * self.size + y % self.size] = factor * self.weights_at(slice(None))
        matrices = cells.view(self.count, self.size, self.size)
        matrices.diagonal(dim1=1, dim2=2).add_(diagonal)
        return matrices

    def spread(self, block: Tensor, rows: Tensor | None = None) -> Tensor:
        """Return W·block, or only some rows of it."""
        return ops.neighbour_sums(self.lists, rows, block, self.weights)

    def units(self, x: Tensor) -> Tensor:
        """Return the columns x of the identity matrix, [nodes, len(x)]."""
        return self.strength.new_zeros((len(self.nodes), len(x))).scatter_(0, x[None], 1)

    def means(self, block: Tensor) -> Tensor:
        """Return the means over each component, [count, 1, columns]."""
        return block.unflatten(0, (self.count, self.size)).mean(1, keepdim=True)

    def centre(self, block: Tensor) -> Tensor:
        """Subtract each component's mean from each column, in place, and return the block."""
        block.unflatten(0, (self.count, self.size)).sub_(self.means(block))
        return block

    def own_rows(self, x: Tensor, block: Tensor) -> Tensor:
        """Take from the column of each node of x the part in its own component, as [len(x), size]."""
        columns = torch.arange(len(x), device=self.device)
        return block.unflatten(0, (self.count, self.size))[x // self.size, :, columns]

    def width(self, workspace: int) -> int:
        """Return how many columns to solve for at once."""
        preferred_cells = CPU_CELLS if self.device.type == "cpu" else GPU_CELLS
        cells = min(preferred_cells, workspace // CELL_BYTES)
        return min(max(cells // len(self.nodes) // LEAST_WIDTH, 1) * LEAST_WIDTH, MOST_WIDTH)


def _weak_components(graph: Topology) -> Tensor:
    """Label each id of a directed graph with its component, where links count in either direction."""
    # Joining each node's two ids merges the components that the adjacency lists already have.
    return connected_labels(graph.components, graph.components[graph.twin], graph.num_nodes)[graph.components]


class Pieces:
    """The pieces of a graph, numbered from the smallest components up and built when first asked for.

    In a directed graph, a piece holds each node once, and the node's two ids share one local id.
    """

    def __init__(self, graph: Topology) -> None:
        self.lists = graph.csr
        self.weights: Tensor | None = None
        self.twin = graph.twin if graph.directed else None
        if graph.directed:
            component = _weak_components(graph)
            nodes = graph.pair_space.source_ids()
        else:
            component = graph.components
            nodes = torch.arange(graph.num_nodes, device=graph.device)
        self.component = component.int()
        self.component_size = component[nodes].bincount()[component]
        order = nodes[(self.component_size * graph.num_nodes + component)[nodes].argsort(stable=True)]
        self.sizes: list[int] = []
        lengths = []
        sizes, totals = self.component_size[nodes].unique(return_counts=True)
        for size, total in zip(sizes.tolist(), totals.tolist()):
            most = max(BATCH_CELLS // size**2, 1) * size
            lengths += [min(most, total - first) for first in range(0, total, most)]
            self.sizes += [size] * (len(lengths) - len(self.sizes))
        self.members = order.split(lengths)
        position = torch.empty_like(component)
        position[order] = torch.arange(len(order), device=graph.device)
        if self.twin is not None:
            position[self.twin[order]] = position[order]
        starts = offsets(torch.tensor(lengths)).to(graph.device)
        number = torch.bucketize(position, starts, right=True) - 1
        self.number = number.int()
        self.local_id = position - starts[number]
        self.built: dict[int, Piece] = {}

    def with_weights(self, weights: Tensor | None) -> "Pieces":
        """Return the same pieces with a weight for each position of the graph's lists."""
        if weights is None:
            return self
        weighted = copy.copy(self)
        weighted.weights = weights
        weighted.built = {}
        return weighted

    def __getitem__(self, number: int) -> Piece:
        if number not in self.built:
            size = self.sizes[number]
            piece = Piece(self.lists, self.weights, self.members[number], size, self.local_id)
            if self.twin is not None:
                piece.transposed = Piece(
                    self.lists, self.weights, self.twin[piece.nodes], size, self.local_id
                )
                piece.transposed.transposed = piece
            self.built[number] = piece
        return self.built[number]

    def together(self, x: Tensor, y: Tensor) -> Tensor:
        """Return whether the two ends of each pair are in the same component."""
        return self.component.index_select(0, x) == self.component.index_select(0, y)

    def grouped(self, x: Tensor, y: Tensor) -> Iterator[tuple[int, Tensor, Tensor, Tensor]]:
        """Group the pairs by piece, and leave out those whose ends are in different components.

        Yield the piece's number, the positions of its pairs in x, and the local ids of their two ends.
        """
        number = self.number.index_select(0, x)
        together = self.together(x, y)
        last = len(self.sizes) - 1
        in_largest = number == last  # most pairs are, and need no sorting
        others = (together & ~in_largest).nonzero().squeeze(1)
        numbers, order = number[others].sort(stable=True)
        numbers, counts = numbers.unique_consecutive(return_counts=True)
        groups = [*zip(numbers.tolist(), others[order].split(counts.tolist()))]
        for piece, which in [(last, (together & in_largest).nonzero().squeeze(1)), *groups[::-1]]:
            if len(which):
                first, second = (self.local_id.index_select(0, end.index_select(0, which)) for end in (x, y))
                yield piece, which, first, second


@per_graph
def pieces_of(graph: Topology) -> Pieces:
    """Return the pieces of a graph without weights, which all its solvers share."""
    return Pieces(graph)
