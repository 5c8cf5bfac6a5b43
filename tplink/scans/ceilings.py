"""Bounds on whole rows of a three-step sum F·A, which are found without expanding any node.

A walk x-w-z-y needs z to be a neighbour of both w and y. The cheap bounds let z be any neighbour of w. The
tight ones allow only as many as w shares with any one node, which for a hub is a small part of them.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.path_weights import AnyPathWeights, is_listed
from tplink.core.topology import Topology
from tplink_kernels.arrays import (
    PRUNING_MARGIN,
    WEIGHTED,
    CountedPaths,
    Csr,
    PathWeights,
    SparseMatrix,
    WalkWeights,
    Wanted,
)

# Given values [n] ≥ 0, this bounds for each w their sum over the neighbours that w shares with another node.
SharedSum = Callable[[Tensor], Tensor]


def largest_shared_sum(graph: Topology, workspace: int, values: Tensor) -> Tensor:
    """Return a tight SharedSum: about the best entry of each two-step row."""
    # Most entries have one term. Passing those over saves sorting out their ties.
    of_one = graph.largest_by_node(values.index_select(0, graph.csr.neighbours))
    least = of_one * (1 + PRUNING_MARGIN)
    no_pairs = Csr(torch.zeros_like(graph.csr.starts), graph.csr.neighbours[:0])
    best = Wanted.everything(no_pairs, graph.name_rank)._replace(threshold=least, keep=1, raw=True)
    found = ops.two_step_rows(graph, (graph.degree > 1).nonzero().squeeze(1), values, None, best, workspace)
    return least.index_copy(0, found.x, found.value)


def _of_sum_of_two(exponent: float) -> float:
    """Return c such that (a + b) ** exponent is at most c · (a ** exponent + b ** exponent)."""
    return 2 ** max(exponent - 1, 0)


def _largest_from(by_degree: Tensor) -> Tensor:
    """Return for each degree the largest value at that degree or above. A path's hub is no smaller."""
    return by_degree.flip(0).cummax(0).values.flip(0)


def _of_weighted_paths(graph: Topology, path_weights: PathWeights[Tensor], shared_sum: SharedSum) -> Tensor:
    """Sum f over all z, with the largest factor that any x gives it."""
    weighted = path_weights.weighted
    largest_factor = weighted.by_groups.amax(0)[weighted.group]
    sent = weighted.first * shared_sum(largest_factor)
    if len(path_weights.per_path):
        sent += shared_sum(path_weights.per_path)
    return graph.sum_over_neighbours(sent)


def _of_counted_paths(graph: Topology, counted: CountedPaths[Tensor], shared_sum: SharedSum) -> Tensor:
    """Sum f over all z, with each f divided among its paths."""
    degree = graph.degree.long()
    num_paths = torch.arange(len(counted.by_count), device=graph.device).clamp(min=1)
    per_path = (counted.by_count / num_paths).cummax(0).values
    from_hubs = _largest_from(counted.by_hub_degree)
    shared = shared_sum(torch.ones_like(graph.degree))
    through_paths = per_path[degree] * graph.sum_over_neighbours(shared * from_hubs[degree])
    return _of_sum_of_two(counted.exponent) * (through_paths + degree * counted.direct**counted.exponent)


def _of_walks(graph: Topology, walk: WalkWeights[Tensor]) -> Tensor:
    """Sum f times the heaviest link of z over all z. A power of a sum is bounded by its terms' powers."""
    exponent = walk.exponent
    heaviest = graph.largest_by_node(walk.last)
    powers = walk.last**exponent

    def along(matrix: SparseMatrix[Tensor], values: Tensor) -> Tensor:
        """Multiply by the powers of a matrix that has the graph's weights, in the graph's order."""
        return graph.sum_by_node(powers * values.index_select(0, matrix.columns))

    by_start = by_end = torch.ones_like(heaviest)
    if walk.is_additive:  # 1 / (a + b) is at most 1 / (2 √(ab))
        by_start, by_end = (
            (2 * values).rsqrt().nan_to_num(posinf=0) for values in (walk.by_start, walk.by_end)
        )
    elif len(walk.by_end):
        by_start, by_end = walk.by_start, walk.by_end
    by_middle = walk.by_middle
    if len(walk.by_hub_degree):
        by_middle = by_middle * _largest_from(walk.by_hub_degree)[graph.degree.long()]
    sent = along(walk.step, by_middle**exponent * along(walk.step, by_end**exponent * heaviest))
    sent *= by_start**exponent * graph.degree ** max(exponent - 1, 0)
    if walk.direct_factor:
        sent += walk.direct_factor**exponent * along(walk.direct, heaviest)
    return _of_sum_of_two(exponent) * sent


def first_half_ceilings(graph: Topology, path_weights: AnyPathWeights, shared_sum: SharedSum) -> Tensor:
    """Return a bound on the entries of each row of F·A, [n]. For an f that is listed, it is infinite.

    The bound need not hold for the graph's own links.
    """
    if is_listed(path_weights):
        return torch.full_like(graph.degree, torch.inf)
    if isinstance(path_weights, WalkWeights):
        return _of_walks(graph, path_weights).nan_to_num(torch.inf, torch.inf)
    if path_weights.kind == WEIGHTED:
        return _of_weighted_paths(graph, path_weights, shared_sum)
    return _of_counted_paths(graph, path_weights.counted, shared_sum)


def second_half_ceilings(graph: Topology, counted: CountedPaths[Tensor]) -> Tensor:
    """Return a bound on the entries of each row of A·F, [n], from the largest f of each neighbour."""
    z, hub = graph.links()
    # Paths from z through a hub run through that neighbour or a later one.
    most_paths = graph.csr.starts.index_select(0, z + 1) - torch.arange(len(z), device=graph.device)
    by_hub = counted.bases[1, graph.degree.long()].index_select(0, hub)
    terms = counted.bases[0].cummax(0).values.index_select(0, most_paths).mul_(by_hub)
    largest = graph.largest_by_node(terms)
    return graph.sum_over_neighbours((counted.direct + largest) ** counted.exponent)
