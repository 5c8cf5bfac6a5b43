"""Sums over the two-step paths of sparse matrices with values ≥ 0: for given pairs, or the best of rows."""

import torch
from torch import Tensor

from tplink_kernels.arrays import Entries, Rescaling, SparseMatrix, TwoSteps, Wanted
from tplink_kernels.ragged import offsets
from tplink_kernels.tensor.lists import matrix_rows, two_step_products
from tplink_kernels.tensor.select import column_stops
from tplink_kernels.tensor.table import Table, batches_of_rows, slots_needed
from tplink_kernels.tensor.two_step_rows import best_of_sums, row_batches


def weighted_intersect(
    matrix: SparseMatrix[Tensor], x: Tensor, y: Tensor, weights: Tensor, workspace: int
) -> Tensor:
    """Put the longer list of each pair into a table, once for all its pairs, and gather along the shorter."""
    lengths = matrix.spans.diff().squeeze(1)
    low, high = x.minimum(y), x.maximum(y)
    longer = torch.where(lengths[low] >= lengths[high], low, high)
    shorter = low + high - longer
    longer, order = longer.int().sort()
    heads, row, num_pairs = torch.unique_consecutive(longer, return_inverse=True, return_counts=True)
    heads = heads.long()
    steps = lengths[heads]
    pairs_before = offsets(num_pairs)
    sums = torch.empty(len(x), dtype=torch.float64, device=x.device)
    for batch in batches_of_rows(slots_needed(steps, len(weights)), num_pairs, steps, workspace):
        pairs = slice(*pairs_before[batch.start : batch.stop + 1 : batch.stop - batch.start].tolist())
        lists = matrix_rows(matrix, heads[batch])
        table = Table([lists], torch.full_like(lists.row, len(weights)))
        values = table.spread(lists, weights.new_ones((1, len(lists.row))), table.zeros(1))[0]
        values *= table.by_column(weights).view(-1)
        others = matrix_rows(matrix, shorter[order[pairs]])._replace(row=row[pairs] - batch.start)
        sums[order[pairs]] = table.gather(others, values)
    return sums


def weighted_two_step_rows(
    two_steps: TwoSteps[Tensor],
    rows: Tensor,
    rescaling: Rescaling[Tensor],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    """The sums are added in no fixed order, so their last bits vary. Callers take them as bounds."""
    graph, first, second, weights, _, wedges = two_steps
    found = [Entries.none(rows.device)]
    for sources in row_batches(rows, wedges, first.spans[rows].diff().squeeze(1), wanted, workspace):
        stops = column_stops(wanted, sources)
        cut = (graph, stops) if wanted.once and bool(wanted.target[sources].any()) else None
        lists, factors = two_step_products(first, weights, second, sources, cut)
        table = Table([lists], stops)
        sums = table.spread(lists, factors[None], table.zeros(1))[0]
        found.append(best_of_sums(table, sums, sources, rescaling, wanted))
    return Entries.join(found)
