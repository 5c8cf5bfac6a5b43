"""The primitives. Each is described once, here, and runs on the back end of its device."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor

from tplink.core.topology import Topology, per_graph
from tplink.runtime.backends import primitives, uses_numba
from tplink.runtime.memory import LEAST_WORKSPACE
from tplink.runtime.progress import Task
from tplink_kernels.arrays import (
    Addends,
    Csr,
    Entries,
    Forest,
    Overlap,
    PathWeights,
    Rescaling,
    SparseMatrix,
    TwoSteps,
    WalkWeights,
    Wanted,
)

Result = TypeVar("Result")
AnyPathWeights = PathWeights[Tensor] | WalkWeights[Tensor]

TRIANGLE_BYTES = 110  # the peak for each link while `triangles` runs


def _in_workspace(primitive: Callable[..., Result], *arguments: Any, workspace: int) -> Result:
    """Call a primitive that cuts its work into batches, with smaller ones if a GPU runs out of memory.

    That can happen within the budget, when another process takes memory on the same card.
    """
    while True:
        try:
            return primitive(*arguments, workspace)
        except torch.OutOfMemoryError:
            if workspace <= LEAST_WORKSPACE:
                raise
        workspace = max(workspace // 4, LEAST_WORKSPACE)


def each(function: Callable[[Any], Result], items: Sequence[Any], device: torch.device) -> list[Result]:
    """Return the function of each item. On a CPU, each thread works on an item of its own."""
    return primitives(device).each(function, items)


def linked(lists: Csr[Tensor], x: Tensor, y: Tensor) -> Tensor:
    """Return whether each pair is in the lists."""
    return primitives(x.device).linked(lists, x, y)


def intersect(graph: Topology, x: Tensor, y: Tensor, weights: Tensor | None = None) -> Overlap:
    """Return the number of each pair's common neighbours, and the sum of their weights."""
    return primitives(graph.device).intersect(
        graph.csr, x, y, graph.degree[:0] if weights is None else weights
    )


def weighted_intersect(
    matrix: SparseMatrix[Tensor], x: Tensor, y: Tensor, weights: Tensor, workspace: int
) -> Tensor:
    """Return Σ matrix[x, z] · weights[z] · matrix[y, z] for each pair."""
    return _in_workspace(primitives(x.device).weighted_intersect, matrix, x, y, weights, workspace=workspace)


def links_among_common(graph: Topology, x: Tensor, y: Tensor, workspace: int) -> Tensor:
    """Return the number of links among each pair's common neighbours."""
    return _in_workspace(primitives(graph.device).links_among_common, graph.csr, x, y, workspace=workspace)


def three_step_pairs(
    graph: Topology, x: Tensor, y: Tensor, all_path_weights: Sequence[AnyPathWeights], workspace: int
) -> Tensor:
    """Return Σ f(x, z) · W[z, y] over the neighbours z of y, with a row [P] for each set of path weights.

    If there are several PathWeights, all must be of the counted kind and have the same `backtrack`.
    """
    back_end = primitives(graph.device)
    plain = [each for each in all_path_weights if isinstance(each, PathWeights)]
    weighted = [each for each in all_path_weights if isinstance(each, WalkWeights)]
    if not weighted:
        return _in_workspace(
            back_end.three_step_pairs, graph.csr, x, y, graph.wedges, plain, workspace=workspace
        )
    sums = _in_workspace(back_end.weighted_three_step_pairs, graph.csr, x, y, weighted, workspace=workspace)
    if not plain:
        return sums
    weighted_rows, plain_rows = iter(sums), iter(three_step_pairs(graph, x, y, plain, workspace))
    return torch.stack(
        [next(plain_rows if isinstance(each, PathWeights) else weighted_rows) for each in all_path_weights]
    )


def _no_rescaling(graph: Topology) -> Rescaling[Tensor]:
    """Return the rescaling that leaves sums as they are."""
    no_table = graph.degree[:0].view(0, 0)
    return Rescaling(graph.csr.neighbours[:0], no_table, 0.0, no_table)


def two_step_rows(
    graph: Topology,
    rows: Tensor,
    weights: Tensor,
    rescaling: Rescaling[Tensor] | None,
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    """Return the wanted entries of some rows of A·diag(weights)·A.

    The weights must not be negative. The sums equal those of `intersect`.
    """
    no_ids = graph.csr.neighbours[:0]
    by_name = graph.hubs_by_name if wanted.keep and not rescaling and uses_numba(graph.device) else no_ids
    return _in_workspace(
        primitives(graph.device).two_step_rows,
        graph.csr,
        rows,
        graph.wedges,
        by_name,
        weights,
        rescaling or _no_rescaling(graph),
        wanted,
        workspace=workspace,
    )


def weighted_two_step_rows(
    graph: Topology,
    two_steps: TwoSteps[Tensor],
    rows: Tensor,
    rescaling: Rescaling[Tensor] | None,
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    """Return the wanted entries of some rows of a product of two steps. Their last bits may vary."""
    primitive = primitives(graph.device).weighted_two_step_rows
    return _in_workspace(
        primitive, two_steps, rows, rescaling or _no_rescaling(graph), wanted, workspace=workspace
    )


def three_step_rows(
    graph: Topology,
    rows: Tensor,
    path_weights: AnyPathWeights,
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    """Return the wanted entries of some rows of scale·|F|·W, of scale·W·|F|ᵀ, or of their sum.

    F is given by `path_weights`, and `halves` says which of the two products count. Rows must have links.
    """
    if isinstance(path_weights, WalkWeights):
        primitive = primitives(graph.device).weighted_three_step_rows
        return _in_workspace(
            primitive, graph.csr, rows, path_weights, scale, halves, wanted, workspace=workspace
        )
    return _in_workspace(
        primitives(graph.device).three_step_rows,
        graph.csr,
        rows,
        graph.wedges,
        graph.walks,
        path_weights,
        scale,
        halves,
        wanted,
        workspace=workspace,
    )


def link_sums(
    graph: Topology, a: Tensor, b: Tensor, order: Tensor, weights: Tensor | None, workspace: int
) -> Tensor:
    """Return the number of each link's common neighbours or, given `weights` [n, 2], their sums.

    (a, b) must be all the graph's links, in the form that `assemble` takes. `order` [n] lists the nodes. The
    sums come sooner if nodes with the same neighbours are close together in it.
    """
    with Task("counting triangles" if weights is None else "weighing triangles") as task:
        return _in_workspace(
            partial(primitives(graph.device).link_sums, advance=task.advance),
            graph.csr,
            a,
            b,
            order,
            weights,
            workspace=workspace,
        )


def neighbour_sums(
    lists: Csr[Tensor], rows: Tensor | None, dense: Tensor, weights: Tensor | None = None
) -> Tensor:
    """Return the given rows of W·dense, or all of them if `rows` is None.

    `weights` is the value of W at each position of the lists, as float64. Without it, every link weighs 1.
    """
    return primitives(dense.device).neighbour_sums(lists, rows, dense, weights)


def scaled_sums(
    lists: Csr[Tensor],
    weights: Tensor | None,
    dense: Tensor,
    factors: Tensor,
    addends: Addends[Tensor] | None,
) -> Tensor:
    """Return diag(factors)·W·dense plus any addends, whose `previous` may be overwritten.

    The width of `dense` must be a multiple of 8. `weights` are as for `neighbour_sums`.
    """
    return primitives(dense.device).scaled_sums(lists, weights, dense, factors, addends)


def column_dots(a: Tensor, b: Tensor) -> Tensor:
    """Return the dot product of each column of a with that of b."""
    return primitives(a.device).column_dots(a, b)


def row_dots(dense: Tensor, x: Tensor, y: Tensor, workspace: int) -> Tensor:
    """Return the dot product of dense[x] and dense[y] for each pair."""
    return _in_workspace(primitives(dense.device).row_dots, dense, x, y, workspace=workspace)


def forest_sums(forest: Forest[Tensor], table: Tensor, workspace: int) -> Tensor:
    """Return the sum of the trees for each row of a float32 table, as float64."""
    return _in_workspace(primitives(table.device).forest_sums, forest, table, workspace=workspace)


def distances(graph: Topology, x: Tensor, y: Tensor, workspace: int) -> Tensor:
    """Return the length of each pair's shortest path, or 0 with none."""
    return _in_workspace(primitives(graph.device).distances, graph.csr, x, y, workspace=workspace)


def select(entries: Entries, wanted: Wanted[Tensor]) -> Entries:
    """Return the wanted ones among distinct entries that come row after row."""
    return primitives(entries.x.device).select(entries, wanted)


def select_block(
    rows: Tensor, columns: Tensor, first: Tensor, block: Tensor, wanted: Wanted[Tensor], workspace: int
) -> Entries:
    """Return the wanted cells of a block, whose cell (i, j) is the pair (rows[i], columns[first[i] + j])."""
    return _in_workspace(
        primitives(rows.device).select_block, rows, columns, first, block, wanted, workspace=workspace
    )


def round_scores(values: Tensor) -> Tensor:
    """Round to 10 significant digits, or to a whole number where that is finer."""
    return primitives(values.device).round_scores(values)


def power(values: Tensor, exponent: float) -> Tensor:
    """Return values ** exponent, with last bits that do not depend on the number of threads."""
    return primitives(values.device).power(values, exponent)


@per_graph
def triangles(graph: Topology) -> Tensor:
    """Return the number of links among each node's neighbours, [n]."""
    x, y = graph.links()
    x, y = x[x > y], y[x > y]
    common = intersect(graph, x, y).size
    return torch.zeros_like(graph.degree).index_add_(0, x, common).index_add_(0, y, common) / 2
