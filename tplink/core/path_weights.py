"""Builders that turn a formula for f(x, z), the two-step part of a three-step index, into tables.

The kernels read only those tables. In each builder, `backtrack` says whether z may be x itself.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.topology import Topology, per_graph
from tplink_kernels.arrays import (
    COUNTED,
    STORED,
    WEIGHTED,
    CountedPaths,
    Csr,
    PathWeights,
    SparseMatrix,
    WeightedPaths,
)

OfDegrees = Callable[[Tensor, Tensor], Tensor]


def finite(values: Tensor) -> Tensor:
    """Replace weights such as 1/0 and 1/log 1 by 0."""
    return torch.nan_to_num(values, posinf=0)


def _without_tables(graph: Topology, kind: int, backtrack: bool) -> PathWeights[Tensor]:
    """Return path weights whose tables are all empty, for a builder to fill in those of its kind."""
    no_values = graph.degree[:0]
    no_ids = graph.csr.neighbours[:0]
    no_table = no_values.view(0, 0)
    return PathWeights(
        kind=kind,
        backtrack=backtrack,
        per_path=no_values,
        counted=CountedPaths(0.0, 1.0, no_values, no_values, no_table),
        weighted=WeightedPaths(no_values, no_ids, no_table),
        stored=SparseMatrix(graph.csr.starts[:0].view(0, 2), no_ids, no_values),
    )


def counted_paths(
    graph: Topology,
    backtrack: bool,
    of_count: Callable[[Tensor], Tensor],
    of_hub_degree: Callable[[Tensor], Tensor] = torch.ones_like,
    direct: float = 0,
    exponent: float = 1,
) -> PathWeights[Tensor]:
    """Return the path weights f = (direct · a + of_count(n) · of_hub_degree(k)) ** exponent.

    Here a is 1 if x and z are linked and otherwise 0, n is the number of their common neighbours, and k is
    the largest degree among those. Nothing may be negative, and of_count(0) must be 0.
    """
    values = torch.arange(graph.max_degree + 1, device=graph.device).double()
    bases = torch.stack([of_count(values), of_hub_degree(values)])
    by_count, by_hub_degree = ops.power(bases, exponent)
    tables = CountedPaths(float(direct), float(exponent), by_count, by_hub_degree, bases)
    return _without_tables(graph, COUNTED, backtrack)._replace(counted=tables)


def weighted_paths(
    graph: Topology, first: Tensor, of_degrees: OfDegrees, backtrack: bool, per_path: Tensor | None = None
) -> PathWeights[Tensor]:
    """Return f = of_degrees(kx, kz) · Σ first[w] + per_path[z] · n, over the n common neighbours w."""
    distinct, group = graph.degree_groups
    by_groups = finite(of_degrees(distinct[:, None], distinct[None, :])).expand(len(distinct), len(distinct))
    return _without_tables(graph, WEIGHTED, backtrack)._replace(
        weighted=WeightedPaths(first, group, by_groups.contiguous()),
        per_path=first[:0] if per_path is None else per_path,
    )


def stored_paths(graph: Topology, members: Tensor, lists: Csr[Tensor], values: Tensor) -> PathWeights[Tensor]:
    """Return path weights that are the values on another graph's links. Its nodes are `members` here."""
    spans = lists.starts.new_zeros((graph.num_nodes, 2))
    spans[members] = torch.stack([lists.starts[:-1], lists.starts[1:]], dim=1)
    columns = members.int().index_select(0, lists.neighbours)
    return _without_tables(graph, STORED, False)._replace(stored=SparseMatrix(spans, columns, values))


@per_graph
def short_walks(graph: Topology) -> PathWeights[Tensor]:
    """Return the f whose three-step sum counts the walks of two and of three steps."""
    return counted_paths(graph, True, lambda common: common, direct=1)
