"""Asking for memory before it is needed. Pairs come in no order, so each would wait for its lists."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tplink_kernels.arrays import Array, Csr
from tplink_kernels.cpu.lists import links
from tplink_kernels.cpu.runtime import inlined, unsigned

AHEAD = 8  # items


@intrinsic
def _prefetch(typing: Any, values: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cell = builder.gep(context.make_array(values)(context, builder, arguments[0]).data, [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        to_read_data = map(cgutils.int32_t, (0, 3, 1))
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [builder.bitcast(cell, cgutils.voidptr_t), *to_read_data])

    return types.void(values, place), generate


@inlined
def fetch_list(graph: Csr[Array], node: int) -> None:
    _prefetch(graph.neighbours, graph.starts[unsigned(node)])


@inlined
def fetch_lists(graph: Csr[Array], nodes: Array, now: int) -> None:
    """For a loop over the nodes: the start of a later one's list, and the list of one less late."""
    if now + 2 * AHEAD < len(nodes):
        _prefetch(graph.starts, unsigned(nodes[now + 2 * AHEAD]))
        fetch_list(graph, nodes[now + AHEAD])


@inlined
def fetch_rows(graph: Csr[Array], nodes: Array, weights: Array, now: int) -> None:
    """Likewise, with the weights and lists of their neighbours."""
    fetch_lists(graph, nodes, now)
    if now + 2 < len(nodes):
        for place in links(graph, nodes[now + 2]):
            _prefetch(graph.starts, graph.neighbours[place])
            _prefetch(weights, graph.neighbours[place])
        for place in links(graph, nodes[now + 1]):
            fetch_list(graph, graph.neighbours[place])
