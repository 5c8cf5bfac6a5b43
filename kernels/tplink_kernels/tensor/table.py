"""A batch of sparse rows that lists are added into, at a cost that follows the steps and not the nodes.

The obvious table has a dense row of n cells for each source. With millions of nodes, few such rows fit in
memory, and nearly all of their cells stay 0. Here a row is dense only if it takes about as many steps as it
has columns. Any other row is a hash table with a little more room than its steps need.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import torch
from torch import Tensor

from tplink_kernels.arrays import Entries
from tplink_kernels.ragged import offsets, slices
from tplink_kernels.tensor import kernels
from tplink_kernels.tensor.kernels.arguments import EMPTY, FRACTION_STEPS, Layout, Lists

GROUP = 8  # a row has a whole number of groups of so many slots, which is a cache line of sums
SLOT_BYTES = 100  # a slot, with all that is computed from it if every slot holds a wanted entry
LIST_BYTES = 120  # a list, with its values and a launch's arrays
STEP_BYTES = 0.15  # a launch has a few integers for each program
WORKSPACE_FRACTION = 0.6  # for a table; the caller's own arrays take the rest


def steps_by_row(all_lists: Sequence[Lists], num_rows: int) -> Tensor:
    """Return the steps that the lists take in each row. The lists must come in the order of their rows."""
    # A running total is ten times as fast as `index_add_`, whose atomic additions would queue on each row.
    rows = torch.arange(num_rows + 1, device=all_lists[0].row.device)
    steps_before = (offsets(lists.length)[torch.searchsorted(lists.row, rows)] for lists in all_lists)
    return reduce(torch.add, steps_before).diff()


def _is_hashed(steps: Tensor, widths: Tensor | int) -> Tensor:
    # A dense row needs no insertions, so it is the better one even if it is a little larger.
    return (2 * steps < widths) | (steps == 0)


def slots_needed(steps: Tensor, widths: Tensor | int) -> Tensor:
    """Return the slots of rows that take so many steps among so many columns."""
    slots = torch.where(_is_hashed(steps, widths), steps + steps // 2 + 1, widths)
    return (slots + GROUP - 1) // GROUP * GROUP


def batches_of_rows(slots: Tensor, lists: Tensor, steps: Tensor, workspace: int) -> Iterator[slice]:
    """Cut rows into batches that fit the workspace, from the slots, lists and steps of each row."""
    row_bytes = SLOT_BYTES * slots + LIST_BYTES * lists + STEP_BYTES * steps
    return slices(row_bytes, WORKSPACE_FRACTION * workspace)


class Table:
    """R rows with a slot for each column of the given lists. Values are kept beside it, in arrays [S]."""

    def __init__(self, all_lists: Sequence[Lists], widths: Tensor) -> None:
        """Each of `all_lists` must be in the order of its rows. `widths` [R] bounds each row's columns."""
        steps = steps_by_row(all_lists, len(widths))
        is_hashed, slots = _is_hashed(steps, widths), slots_needed(steps, widths)
        starts = offsets(slots)
        self.kernels = kernels.on(widths.device)
        self.num_slots = int(starts[-1])
        self.row_of_group = torch.repeat_interleave(slots // GROUP, output_size=self.num_slots // GROUP)
        self.columns = self._first_columns(starts, widths * ~is_hashed)
        self.layout = Layout(starts, is_hashed, self.columns)
        for lists in all_lists:
            self.kernels.insert(self.layout, lists._replace(length=lists.length * is_hashed[lists.row]))

    def _first_columns(self, starts: Tensor, dense_widths: Tensor) -> Tensor:
        """Number the slots of each row from 0 up to its dense width, and leave the others EMPTY."""
        first_slots = torch.arange(0, self.num_slots, GROUP, device=starts.device)
        first_columns = first_slots.sub_(starts.index_select(0, self.row_of_group)).int()
        columns = first_columns[:, None] + torch.arange(GROUP, dtype=torch.int32, device=starts.device)
        return columns.masked_fill_(columns >= self.by_row(dense_widths.int()), EMPTY).view(-1)

    def zeros(self, count: int) -> Tensor:
        """Return so many arrays of values that are all 0: float64 [count, S]."""
        return torch.zeros((count, self.num_slots), dtype=torch.float64, device=self.columns.device)

    def spread(
        self,
        lists: Lists,
        values: Tensor,
        sums: Tensor,
        sizes: Tensor | None = None,
        largest: Tensor | None = None,
    ) -> Tensor:
        """Add each list's values to `sums` at its columns, as `twins.spread` says, and return `sums`.

        Lists with weights have one value each, which is multiplied by those weights.
        """
        if lists.weights is None:
            self.kernels.spread(self.layout, lists, values, sums, sizes, largest)
        else:
            self.kernels.spread_products(self.layout, lists, values[0], sums, None)
        return sums

    def longest_lists(self, lists: Lists) -> Tensor:
        """Return the length of the longest list that reaches each slot: int32 [S]."""
        longest = torch.zeros_like(self.columns)
        no_values = lists.first.new_empty((0, len(lists.row)), dtype=torch.float64)
        self.kernels.spread(self.layout, lists, no_values, self.zeros(0), lists.length.int(), longest)
        return longest

    def exact_products(self, lists: Lists, factors: Tensor) -> Tensor:
        """Return the sums [S] that `spread` gives for lists with weights, but with the same bits every time.

        A first pass finds each slot's largest term. The second counts all terms in tiny units of that, and
        whole numbers add up to the same in any order.
        """
        units = self.zeros(1)[0]
        self.kernels.largest_products(self.layout, lists, factors, units)
        num_rows = len(self.layout.is_hashed)
        most_terms = steps_by_row([lists._replace(length=torch.ones_like(lists.length))], num_rows)
        # A power of two that leaves room in 53 bits for the longest sum of the row.
        fraction = torch.exp2(torch.frexp(most_terms.double()).exponent.double() - 53)
        units.view(-1, GROUP).mul_(self.by_row(fraction)).clamp_(min=torch.finfo(torch.float64).tiny)
        sums = self.zeros(2)
        self.kernels.spread_products(self.layout, lists, factors, sums, units)
        return sums[0].add_(sums[1], alpha=1 / FRACTION_STEPS).mul_(units)

    def gather(self, lists: Lists, values: Tensor) -> Tensor:
        """Return for each list the sum of `values` at its columns."""
        return self.kernels.gather(self.layout, lists, values)

    def find(self, lists: Lists) -> tuple[Tensor, Tensor]:
        """Return the steps of the lists whose columns have a slot, and those slots."""
        slots = self.kernels.find(self.layout, lists)
        steps = (slots != EMPTY).nonzero().squeeze(1)
        return steps, slots[steps]

    def clear(self, values: Tensor, lists: Lists) -> None:
        """Set `values` to 0 at the columns of the lists."""
        values.index_fill_(0, self.find(lists)[1], 0)

    def by_row(self, of_rows: Tensor) -> Tensor:
        """Turn an array [R] into one [S / GROUP, 1], which broadcasts over the groups of slots."""
        return of_rows[self.row_of_group][:, None]

    def by_column(self, of_nodes: Tensor) -> Tensor:
        """Turn an array [n] into one [S / GROUP, GROUP]. An empty slot gets the last node's element."""
        return of_nodes[self.columns].view(-1, GROUP)

    def entries(self, values: Tensor) -> Entries:
        """Return the cells whose values are not 0, row after row. Their x is the number of the row."""
        slots = values.nonzero().squeeze(1)
        return Entries(self.row_of_group[slots // GROUP], self.columns[slots].long(), values[slots])
