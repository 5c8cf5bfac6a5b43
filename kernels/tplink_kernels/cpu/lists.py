"""Reading adjacency lists inside a kernel."""

from tplink_kernels.arrays import Array, Csr
from tplink_kernels.cpu.runtime import kernel, unsigned


@kernel
def degree(graph: Csr[Array], node: int) -> int:
    return graph.starts[node + 1] - graph.starts[node]


@kernel
def places(first: int, last: int) -> range:
    """An unsigned range: indexing with it needs no check for negative indices."""
    return range(unsigned(first), unsigned(last))


@kernel
def links(graph: Csr[Array], node: int) -> range:
    """The places in `graph.neighbours` of a node's links."""
    return places(graph.starts[node], graph.starts[node + 1])


@kernel
def locate(graph: Csr[Array], node: int, bound: int) -> int:
    """The place of the node's first neighbour that is at least `bound`, or the end of its list."""
    low, high = graph.starts[node], graph.starts[node + 1]
    while low < high:
        middle = (low + high) >> 1
        if graph.neighbours[middle] < bound:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def has_link(graph: Csr[Array], x: int, y: int) -> bool:
    place = locate(graph, x, y)
    return place < graph.starts[x + 1] and graph.neighbours[place] == y
