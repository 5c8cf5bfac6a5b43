"""The wanted entries of rows of A·diag(weights)·A, for weights ≥ 0, a table of rows at a time."""

from collections.abc import Iterator

import torch
from torch import Tensor

from tplink_kernels.arrays import ALMOST_ZERO, Csr, Entries, Rescaling, Wanted
from tplink_kernels.ragged import degrees
from tplink_kernels.tensor.exact_sums import add_parts, exact_parts
from tplink_kernels.tensor.lists import two_step_lists
from tplink_kernels.tensor.select import column_stops, select_table
from tplink_kernels.tensor.table import GROUP, Table, batches_of_rows, slots_needed


def _rescaled(rescaling: Rescaling[Tensor], sources: Tensor, table: Table, sums: Tensor) -> Tensor:
    sums = sums.view(-1, GROUP)
    groups = table.by_row(rescaling.group[sources]), table.by_column(rescaling.group)
    values = sums / (rescaling.divisor[groups] - rescaling.discount * sums)
    if len(rescaling.shift):
        values -= rescaling.shift[groups]
        values.masked_fill_(values == 0, ALMOST_ZERO)
    return values.masked_fill_(sums == 0, 0).view(-1)


def best_of_sums(
    table: Table, sums: Tensor, sources: Tensor, rescaling: Rescaling[Tensor], wanted: Wanted[Tensor]
) -> Entries:
    """Rescale the sums in a table, and return the wanted ones."""
    values = _rescaled(rescaling, sources, table, sums) if len(rescaling.group) else sums
    return select_table(wanted, sources, table, values, signed=len(rescaling.shift) > 0)


def row_batches(
    rows: Tensor, wedges: Tensor, num_middles: Tensor, wanted: Wanted[Tensor], workspace: int
) -> Iterator[Tensor]:
    """Cut rows with so many middle nodes each into batches whose tables fit the workspace."""
    steps = wedges[rows]
    slots = slots_needed(steps, column_stops(wanted, rows))
    lists = torch.maximum(num_middles, degrees(wanted.known, rows))
    return (rows[batch] for batch in batches_of_rows(slots, lists, steps, workspace))


def _batch(
    graph: Csr[Tensor], sources: Tensor, parts: Tensor, rescaling: Rescaling[Tensor], wanted: Wanted[Tensor]
) -> Entries:
    stops = column_stops(wanted, sources)
    lists, middles = two_step_lists(graph, sources, stops if wanted.once else None)
    table = Table([lists], stops)
    sums = add_parts(table.spread(lists, parts[:, middles], table.zeros(len(parts))))
    return best_of_sums(table, sums, sources, rescaling, wanted)


def two_step_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    wedges: Tensor,
    by_name: Tensor,
    weights: Tensor,
    rescaling: Rescaling[Tensor],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    parts = exact_parts(graph, weights)
    found = [Entries.none(rows.device)]
    for sources in row_batches(rows, wedges, degrees(graph, rows), wanted, workspace):
        found.append(_batch(graph, sources, parts, rescaling, wanted))
    return Entries.join(found)
