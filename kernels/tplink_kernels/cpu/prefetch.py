"""Hints that ask the processor to load memory before it is needed.

Pairs come in no order, so without hints each would wait for its lists. No hint changes a result.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tplink_kernels.arrays import Array, Csr, SparseMatrix
from tplink_kernels.cpu.lists import links
from tplink_kernels.cpu.runtime import inlined, unsigned

AHEAD = 8  # A list is requested this many items before it is read.


@intrinsic
def _prefetch(typing: Any, values: Any, position: Any) -> Any:
    """Ask for the cache line that holds `values[position]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        """Emit a call of LLVM's prefetch instruction."""
        cell = builder.gep(context.make_array(values)(context, builder, arguments[0]).data, [arguments[1]])
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        to_read_data = map(cgutils.int32_t, (0, 3, 1))  # for reading, keep in all caches, data cache
        prefetch = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(prefetch, [builder.bitcast(cell, cgutils.voidptr_t), *to_read_data])

    return types.void(values, position), generate


@inlined
def fetch_list(graph: Csr[Array], node: int) -> None:
    """Ask for the beginning of the node's list."""
    _prefetch(graph.neighbours, graph.starts[unsigned(node)])


@inlined
def fetch_lists(graph: Csr[Array], nodes: Array, current: int) -> None:
    """Ask for the lists that a loop over `nodes`, now at position `current`, will soon read.

    A list's address is itself in memory, so it is requested twice as far ahead as the list.
    """
    if current + 2 * AHEAD < len(nodes):
        _prefetch(graph.starts, unsigned(nodes[current + 2 * AHEAD]))
        fetch_list(graph, nodes[current + AHEAD])


@inlined
def fetch_matrix_rows(matrix: SparseMatrix[Array], nodes: Array, current: int) -> None:
    """Do as `fetch_lists` does, for the rows of a matrix."""
    if current + 2 * AHEAD < len(nodes):
        _prefetch(matrix.spans, 2 * unsigned(nodes[current + 2 * AHEAD]))
        fetch_span(matrix.spans, unsigned(nodes[current + AHEAD]), matrix.columns, matrix.values)


@inlined
def fetch_span(spans: Array, node: int, columns: Array, values: Array) -> None:
    """Ask for the beginning of a node's row, which starts at `spans[node, 0]` in both arrays."""
    _prefetch(columns, spans[node, 0])
    _prefetch(values, spans[node, 0])


@inlined
def fetch_rows(graph: Csr[Array], nodes: Array, weights: Array, current: int) -> None:
    """Do as `fetch_lists` does, and also ask for the weights and lists of the next nodes' neighbours."""
    fetch_lists(graph, nodes, current)
    if current + 2 < len(nodes):
        for position in links(graph, nodes[current + 2]):
            _prefetch(graph.starts, graph.neighbours[position])
            _prefetch(weights, graph.neighbours[position])
        for position in links(graph, nodes[current + 1]):
            fetch_list(graph, graph.neighbours[position])
