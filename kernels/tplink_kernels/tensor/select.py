"""The wanted entries of rows, whether those come as a table, as a dense block or as entries."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from tplink_kernels.arrays import Entries, Wanted, beats_threshold
from tplink_kernels.ragged import links_of, offsets_in_lists, slices
from tplink_kernels.tensor.contenders import Groups, contenders
from tplink_kernels.tensor.elementwise import round_scores
from tplink_kernels.tensor.intersect import linked
from tplink_kernels.tensor.lists import own_lists, single_columns
from tplink_kernels.tensor.table import GROUP, SLOT_BYTES, WORKSPACE_FRACTION, Table


def column_stops(wanted: Wanted[Tensor], sources: Tensor) -> Tensor:
    """Return for each source the id below which its wanted columns lie."""
    return torch.where(wanted.target[sources] & wanted.once, sources, len(wanted.target))


def _best_of_rows(wanted: Wanted[Tensor], sources: Tensor, cells: Entries) -> Entries:
    """Round the cells, test them exactly, and sort what is left. Their x is the number of the row."""
    x, y, rounded = sources[cells.x], cells.y, round_scores(cells.value)
    passes = beats_threshold(wanted, x, y, rounded)
    if wanted.mirrored:
        passes |= beats_threshold(wanted, y, x, rounded)
    order = (passes & (rounded != 0)).nonzero().squeeze(1)
    if wanted.keep:
        order = order[wanted.name_rank[y[order]].int().argsort()]
        order = order[rounded[order].argsort(descending=True, stable=True)]
        rows, by_row = cells.x[order].int().sort(stable=True)
        order = order[by_row[offsets_in_lists(rows) < wanted.keep]]
    return Entries(x, y, cells.value if wanted.raw else rounded).take(order)


def select_table(
    wanted: Wanted[Tensor], sources: Tensor, table: Table, values: Tensor, signed: bool = False
) -> Entries:
    """Return the wanted cells of a table, whose `values` are used up. Only if `signed` may any be below 0."""
    rows = torch.arange(len(sources), device=sources.device)
    table.clear(values, own_lists(wanted.known, sources))
    table.clear(values, single_columns(rows, sources))
    absent = -torch.inf if signed else 0.0
    if signed:
        values.masked_fill_(values == 0, absent)
    groups = Groups(table.row_of_group, table.columns.view(-1, GROUP), values.view(-1, GROUP), absent)
    return _best_of_rows(wanted, sources, contenders(wanted, sources, groups))


def select(entries: Entries, wanted: Wanted[Tensor]) -> Entries:
    sources, rows, counts = torch.unique_consecutive(entries.x, return_inverse=True, return_counts=True)
    # Each row is padded to whole groups, so that long rows can be thinned out before they are sorted.
    row_of_group = torch.repeat_interleave((counts + GROUP - 1) // GROUP)
    if len(entries.x) <= GROUP * wanted.keep * len(sources) or GROUP * len(row_of_group) > 2 * len(entries.x):
        is_open = (entries.x != entries.y) & ~linked(wanted.known, entries.x, entries.y)
        return _best_of_rows(wanted, sources, entries._replace(x=rows).take(is_open))
    cells = GROUP * torch.searchsorted(row_of_group, rows) + offsets_in_lists(rows)
    is_closed = (entries.x == entries.y) | linked(wanted.known, entries.x, entries.y) | (entries.value == 0)
    values = entries.value.new_full((len(row_of_group), GROUP), -torch.inf)
    columns = torch.zeros_like(values, dtype=torch.int32)
    values.view(-1)[cells] = entries.value.masked_fill(is_closed, -torch.inf)
    columns.view(-1)[cells] = entries.y.int()
    groups = Groups(row_of_group, columns, values, -torch.inf)
    return _best_of_rows(wanted, sources, contenders(wanted, sources, groups))


def _block_groups(
    sources: Tensor, columns: Tensor, first: Tensor, block: Tensor, wanted: Wanted[Tensor]
) -> Groups:
    """Lay a dense block out in groups, without the cells of known pairs."""
    (num_rows, width), device = block.shape, block.device
    values = pad(block, (0, -width % GROUP))
    offsets = torch.arange(values.shape[1], device=device).clamp_(max=width - 1)
    position = torch.full_like(wanted.name_rank, -1)
    position[columns] = torch.arange(len(columns), device=device)

    rows = torch.arange(num_rows, device=device)
    known_rows, links = links_of(wanted.known, sources)
    closed_rows = torch.cat([known_rows, rows])
    closed = position[torch.cat([wanted.known.neighbours[links], sources])] - first[closed_rows]
    is_inside = (closed >= 0) & (closed < width)
    values = values.masked_fill(values == 0, -torch.inf).contiguous()
    values.view(-1).index_fill_(0, (closed_rows * values.shape[1] + closed)[is_inside], -torch.inf)

    nodes = columns.int()[first[:, None] + offsets]
    row_of_group = rows.repeat_interleave(values.shape[1] // GROUP)
    return Groups(row_of_group, nodes.view(-1, GROUP), values.view(-1, GROUP), -torch.inf)


def select_block(
    rows: Tensor, columns: Tensor, first: Tensor, block: Tensor, wanted: Wanted[Tensor], workspace: int
) -> Entries:
    found = [Entries.none(rows.device)]
    row_bytes = torch.full_like(rows, SLOT_BYTES * (block.shape[1] + GROUP))
    for batch in slices(row_bytes, WORKSPACE_FRACTION * workspace) if block.numel() else []:
        groups = _block_groups(rows[batch], columns, first[batch], block[batch], wanted)
        found.append(_best_of_rows(wanted, rows[batch], contenders(wanted, rows[batch], groups)))
    return Entries.join(found)
