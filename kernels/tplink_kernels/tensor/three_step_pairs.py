"""Σ f(x, z) over the neighbours z of y, for given pairs.

Each source x is expanded once, into a row of a table. The row has slots only for the neighbours of the y
that x is paired with, so a path that ends anywhere else costs one look-up and no memory.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr, PathWeights, WalkWeights
from tplink_kernels.ragged import degrees, offsets
from tplink_kernels.tensor.arrivals import Arrivals
from tplink_kernels.tensor.lists import neighbour_lists
from tplink_kernels.tensor.table import Table, batches_of_rows, slots_needed
from tplink_kernels.tensor.weighted_arrivals import WeightedArrivals


def _sums(
    arrivals: Arrivals | WeightedArrivals, x: Tensor, y: Tensor, wedges: Tensor, workspace: int
) -> Tensor:
    graph, num_nodes = arrivals.graph, arrivals.num_nodes
    x, order = x.int().sort()
    sources, row, num_pairs = torch.unique_consecutive(x, return_inverse=True, return_counts=True)
    sources, y = sources.long(), y[order]
    last_steps = torch.zeros_like(sources).index_add_(0, row, degrees(graph, y))
    slots, lists = slots_needed(last_steps, num_nodes), arrivals.lists_per_row(sources) + num_pairs
    pairs_before = offsets(num_pairs)

    sums = torch.empty((len(arrivals.last_weights), len(x)), dtype=torch.float64, device=x.device)
    for batch in batches_of_rows(slots, lists, wedges[sources] + last_steps, workspace):
        pairs = slice(int(pairs_before[batch.start]), int(pairs_before[batch.stop]))
        ends = neighbour_lists(graph, y[pairs], row[pairs] - batch.start)
        table = Table([ends], torch.full_like(sources[batch], num_nodes))
        for own_sums, weights, values in zip(sums, arrivals.last_weights, arrivals.at(table, sources[batch])):
            own_sums[order[pairs]] = table.gather(ends._replace(weights=weights), values)
    return sums


def three_step_pairs(
    graph: Csr[Tensor],
    x: Tensor,
    y: Tensor,
    wedges: Tensor,
    all_path_weights: Sequence[PathWeights[Tensor]],
    workspace: int,
) -> Tensor:
    return _sums(Arrivals(graph, all_path_weights), x, y, wedges, workspace)


def weighted_three_step_pairs(
    graph: Csr[Tensor], x: Tensor, y: Tensor, all_walk_weights: Sequence[WalkWeights[Tensor]], workspace: int
) -> Tensor:
    return _sums(WeightedArrivals(graph, all_walk_weights), x, y, all_walk_weights[0].wedges, workspace)
