"""The wanted entries of rows of scale·F·A, scale·A·F or their sum, F being a PathWeights's absolute values.

The first half F·A takes two tables: one for f(x, ·), and one that its entries are spread into. Between the
two, Cauchy-Schwarz rules out the columns of low degree, as on the CPU. The second half A·F adds up f(z, ·)
of each neighbour z of x.

The last step adds floats in no fixed order, so its last bits vary. Callers take the result as a bound, with
the margin in `scale`.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from tplink_kernels.arrays import (
    LEAST_SQUARES,
    PRUNING_MARGIN,
    Csr,
    Entries,
    PathWeights,
    WalkWeights,
    Wanted,
)
from tplink_kernels.ragged import degrees, links_of
from tplink_kernels.tensor.arrivals import Arrivals
from tplink_kernels.tensor.kernels.arguments import Lists
from tplink_kernels.tensor.lists import neighbour_lists, single_columns
from tplink_kernels.tensor.select import column_stops, select_table
from tplink_kernels.tensor.table import GROUP, Table, batches_of_rows, slots_needed, steps_by_row
from tplink_kernels.tensor.weighted_arrivals import WeightedArrivals

AnyArrivals = Arrivals | WeightedArrivals


class Terms(NamedTuple):
    """Lists in the order of their rows, and the value that each adds to its columns."""

    lists: Lists
    values: Tensor

    @staticmethod
    def of_entries(entries: Entries) -> "Terms":
        return Terms(single_columns(entries.x, entries.y), entries.value)

    def of_rows(self, rows: slice) -> "Terms":
        """Return the terms of these rows, which are numbered from 0 again."""
        some = slice(*(int(torch.searchsorted(self.lists.row, end)) for end in (rows.start, rows.stop)))
        lists = self.lists.take(some)
        return Terms(lists._replace(row=lists.row - rows.start), self.values[some])


def _added_up(all_terms: Sequence[Terms], stops: Tensor) -> tuple[Table, Tensor]:
    table = Table([terms.lists for terms in all_terms], stops)
    sums = table.zeros(1)
    for terms in all_terms:
        table.spread(terms.lists, terms.values[None], sums)
    return table, sums[0]


def _columns_in_reach(of_columns: Tensor, table: Table, values: Tensor, thresholds: Tensor) -> Tensor:
    """Return how many columns of each row can reach its threshold: an entry is at most √(q_y Σ f²).

    q is the sum of the squares of a column's weights, and `of_columns` [n] its largest from each id on.
    """
    group_squares = torch.linalg.vector_norm(values.view(-1, GROUP), dim=1).square_()
    squares = torch.segment_reduce(group_squares, "sum", offsets=table.layout.starts // GROUP, unsafe=True)
    least = thresholds.clamp(min=0).square() / (squares + LEAST_SQUARES) * (1 - PRUNING_MARGIN)
    return torch.searchsorted(-of_columns, -least, right=True)


def _first_half(
    arrivals: AnyArrivals, sources: Tensor, stops: Tensor, thresholds: Tensor | None
) -> tuple[Terms, Tensor]:
    """Return the terms of F·A, and the stops as the `thresholds` lower them."""
    table, values = arrivals.everywhere(sources)
    if thresholds is not None:
        stops = stops.minimum(_columns_in_reach(arrivals.most_squares, table, values, thresholds))
    # Most z have no neighbour below a low stop. Their first neighbour shows that without a search.
    graph = arrivals.graph
    first_neighbour = graph.neighbours[graph.starts[:-1].clamp(max=len(graph.neighbours) - 1)]
    is_out_of_reach = table.by_column(first_neighbour) >= table.by_row(stops.int())
    sent = table.entries(values.masked_fill_(is_out_of_reach.view(-1), 0))
    lists = neighbour_lists(graph, sent.y, sent.x, stops)._replace(weights=arrivals.last_weights[0])
    return Terms(lists, sent.value), stops


def _second_half(
    arrivals: AnyArrivals, sources: Tensor, stops: Tensor, wedges: Tensor, workspace: int
) -> Iterator[Terms]:
    """Yield the terms of A·F, for as many neighbours at a time as fit."""
    rows, position = links_of(arrivals.graph, sources)
    middles = arrivals.graph.neighbours[position].long()
    for batch in _two_step_batches(arrivals, middles, wedges, workspace):
        sent = arrivals.entries_towards(middles[batch])
        if (weights := arrivals.last_weights[0]) is not None:
            sent.value.mul_(weights[position[batch]][sent.x])
        sent = sent._replace(x=rows[batch][sent.x])
        yield Terms.of_entries(sent.take(sent.y < stops[sent.x]))


def _two_step_batches(
    arrivals: AnyArrivals, sources: Tensor, wedges: Tensor, workspace: int
) -> Iterator[slice]:
    steps = wedges[sources] + degrees(arrivals.graph, sources)
    slots = slots_needed(steps, arrivals.num_nodes)
    return batches_of_rows(slots, arrivals.lists_per_row(sources), steps, workspace)


def _select(
    all_terms: Sequence[Terms],
    sources: Tensor,
    stops: Tensor,
    scale: float,
    wanted: Wanted[Tensor],
    workspace: int,
) -> Iterator[Entries]:
    """Add the terms up and select, in as many tables as the steps that are left need."""
    steps = steps_by_row([terms.lists for terms in all_terms], len(sources))
    if not steps.any():
        return
    lists = degrees(wanted.known, sources)
    for batch in batches_of_rows(slots_needed(steps, stops), lists, steps, workspace):
        table, sums = _added_up([terms.of_rows(batch) for terms in all_terms], stops[batch])
        yield select_table(wanted, sources[batch], table, sums.mul_(scale))


def _rows(
    arrivals: AnyArrivals,
    rows: Tensor,
    wedges: Tensor,
    walks: Tensor,
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    has_first_half, has_second_half = halves
    if has_second_half:  # a row's terms are then all held at once, so its three-step walks set its size
        workspace //= 2
        steps = walks[rows] + wedges[rows]
        batches = batches_of_rows(slots_needed(steps, len(walks)), steps, steps, workspace)
    else:
        batches = _two_step_batches(arrivals, rows, wedges, workspace)
    thresholds = (
        wanted.threshold.min().expand(len(rows)) if wanted.mirrored else wanted.threshold[rows]
    ) / scale

    found = [Entries.none(rows.device)]
    for batch in batches:
        sources, all_terms = rows[batch], []
        stops = column_stops(wanted, sources)
        if has_first_half:
            terms, stops = _first_half(
                arrivals, sources, stops, None if has_second_half else thresholds[batch]
            )
            all_terms.append(terms)
        if has_second_half:
            for number, terms in enumerate(_second_half(arrivals, sources, stops, wedges, workspace)):
                if number:  # a hub's terms do not fit at once, so those so far make way for their sums
                    table, sums = _added_up(all_terms, stops)
                    all_terms = [Terms.of_entries(table.entries(sums))]
                all_terms.append(terms)
        found += _select(all_terms, sources, stops, scale, wanted, workspace)
    return Entries.join(found)


def three_step_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    wedges: Tensor,
    walks: Tensor,
    path_weights: PathWeights[Tensor],
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    return _rows(Arrivals(graph, [path_weights]), rows, wedges, walks, scale, halves, wanted, workspace)


def weighted_three_step_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    walk_weights: WalkWeights[Tensor],
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    arrivals = WeightedArrivals(graph, [walk_weights])
    return _rows(arrivals, rows, walk_weights.wedges, walk_weights.walks, scale, halves, wanted, workspace)
