"""Builders that turn a formula for f(x, z), the two-step part of a three-step index, into tables.

The kernels read only those tables. In each builder, `backtrack` says whether z may be x itself. Those that
take an Adjacency serve links with weights and directions too, and give the faster PathWeights if they can.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import Adjacency
from tplink.core.ops import AnyPathWeights
from tplink.core.topology import Topology, per_graph
from tplink_kernels.arrays import (
    COUNTED,
    STORED,
    WEIGHTED,
    CountedPaths,
    Csr,
    PathWeights,
    SparseMatrix,
    WalkWeights,
    WeightedPaths,
    end_factors,
)

OfDegrees = Callable[[Tensor, Tensor], Tensor]


def finite(values: Tensor) -> Tensor:
    """Replace weights such as 1/0 and 1/log 1 by 0."""
    return torch.nan_to_num(values, posinf=0)


def is_listed(path_weights: AnyPathWeights) -> bool:
    """Say whether the path weights come from `stored_paths`, and not from a formula."""
    if isinstance(path_weights, WalkWeights):
        return not len(path_weights.step.columns)
    return path_weights.kind == STORED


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


def _walk_weights(
    adjacency: Adjacency, backtrack: bool, forward: bool, has_direct: bool
) -> WalkWeights[Tensor]:
    """Return f = W², for a builder to add its factors. With `forward`, both steps keep their direction."""
    graph = adjacency.graph
    step = adjacency.onward if forward else adjacency.matrix
    no_values = graph.degree[:0]

    def along(matrix: SparseMatrix[Tensor], counts: Tensor) -> Tensor:
        """Sum counts [n] over the columns of each row of W, or of W with other columns."""
        return graph.sum_by_node(counts.double().index_select(0, matrix.columns)).long()

    wedges, walks = graph.wedges, graph.walks
    if forward and graph.directed:
        wedges = along(step, graph.degree)
        walks = along(step, wedges)
    if has_direct and graph.directed:  # a link can then lead where no path of two steps does
        wedges = wedges + graph.degree.maximum(graph.degree[graph.twin]).long()
        walks = walks + along(adjacency.onward, graph.degree)
    return WalkWeights(
        step=step,
        direct=adjacency.onward if has_direct else _no_entries(graph),
        direct_transposed=adjacency.onward_transposed if has_direct else _no_entries(graph),
        direct_factor=0.0,
        by_middle=torch.ones_like(graph.degree),
        by_hub_degree=no_values,
        by_start=no_values,
        by_end=no_values,
        is_additive=False,
        exponent=1.0,
        backtrack=backtrack,
        last=adjacency.matrix.values,
        strength=adjacency.strength,
        squares=adjacency.squares,
        by_squares=adjacency.by_squares,
        side=graph.is_target if graph.two_sided else graph.is_target[:0],
        wedges=wedges,
        walks=walks,
    )


def _no_entries(graph: Topology) -> SparseMatrix[Tensor]:
    """Return the matrix that is all 0."""
    spans = graph.csr.starts.new_zeros((graph.num_nodes, 2))
    return SparseMatrix(spans, graph.csr.neighbours[:0], graph.degree[:0])


def walk_paths(
    adjacency: Adjacency,
    backtrack: bool,
    *,
    per_path: float = 1,
    of_hub_degree: Callable[[Tensor], Tensor] | None = None,
    direct: float = 0,
    exponent: float = 1,
    forward: bool = False,
) -> AnyPathWeights:
    """Return f = (direct · W[x, z] + per_path · W²[x, z] · of_hub_degree(k)) ** exponent.

    k is the largest degree among the common neighbours of x and z. In a directed graph, the direct link runs
    on from x towards y. So do the two-step paths with `forward`, and otherwise x and z share a neighbour.
    """
    graph = adjacency.graph
    if adjacency.is_plain:
        of_hub = of_hub_degree or torch.ones_like
        return counted_paths(graph, backtrack, lambda common: per_path * common, of_hub, direct, exponent)
    walk = _walk_weights(adjacency, backtrack, forward, has_direct=direct > 0)
    degrees = torch.arange(graph.max_degree + 1, device=graph.device).double()
    return walk._replace(
        direct_factor=float(direct),
        by_middle=per_path * walk.by_middle,
        by_hub_degree=of_hub_degree(degrees) if of_hub_degree else degrees[:0],
        exponent=float(exponent),
    )


def scaled_paths(
    adjacency: Adjacency,
    backtrack: bool,
    *,
    by_middle: Tensor,
    by_start: Tensor,
    by_end: Tensor,
    is_additive: bool = False,
) -> AnyPathWeights:
    """Return f = by_start[x] · by_end[z] · Σ W[x, w] · by_middle[w] · W[w, z], over common neighbours w.

    If `is_additive`, the sum is divided by by_start[x] + by_end[z] instead. The three arrays [n] are made
    from the nodes' strengths or squares, and an infinite value counts as 0.
    """
    graph = adjacency.graph
    by_middle, by_start, by_end = map(finite, (by_middle, by_start, by_end))
    if adjacency.weights is not None:
        return _walk_weights(adjacency, backtrack, forward=False, has_direct=False)._replace(
            by_middle=by_middle, by_start=by_start, by_end=by_end, is_additive=is_additive
        )
    distinct, group = graph.degree_groups
    first_of_group = torch.searchsorted(group, torch.arange(len(distinct), device=graph.device).int())
    table = end_factors(by_start[first_of_group, None], by_end[first_of_group], is_additive)
    return weighted_paths(graph, by_middle, lambda kx, kz: table, backtrack)


def stored_paths(adjacency: Adjacency, members: Tensor, lists: Csr[Tensor], values: Tensor) -> AnyPathWeights:
    """Return path weights that are the values on another graph's links. Its nodes are `members` here."""
    graph = adjacency.graph
    spans = lists.starts.new_zeros((graph.num_nodes, 2))
    spans[members] = torch.stack([lists.starts[:-1], lists.starts[1:]], dim=1)
    stored = SparseMatrix(spans, members.int().index_select(0, lists.neighbours), values)
    if adjacency.weights is None:
        return _without_tables(graph, STORED, False)._replace(stored=stored)
    return _walk_weights(adjacency, False, forward=False, has_direct=False)._replace(
        step=_no_entries(graph), direct=stored, direct_transposed=stored, direct_factor=1.0
    )


@per_graph
def short_walks(graph: Topology) -> PathWeights[Tensor]:
    """Return the f whose three-step sum counts the walks of two and of three steps."""
    return counted_paths(graph, True, lambda common: common, direct=1)
