"""The wanted entries of rows of scale·F·A, scale·A·F or their sum, F being a Relay's absolute values.

Columns are ruled out by Cauchy-Schwarz, as on the CPU. The third step adds floats in no fixed order, so
its last bits vary: callers take the result as a bound, with the margin in `scale`.
"""

import torch
from torch import Tensor

from tplink_kernels.arrays import PRUNING_MARGIN, Csr, Entries, Relay, Wanted
from tplink_kernels.cuda.relay import Arrivals
from tplink_kernels.cuda.select import column_stops, harvest
from tplink_kernels.cuda.tile import Tile
from tplink_kernels.ragged import links_of


def _columns_in_reach(sent: Entries, floors: Tensor, degree: Tensor) -> Tensor:
    squares = torch.zeros_like(floors).index_add_(0, sent.x, sent.value.square())
    least_degree = (floors.clamp(min=0).square() / squares * (1 - PRUNING_MARGIN)).nan_to_num(0)
    return torch.searchsorted(-degree.double(), -least_degree, right=True)


def _add_second_half(
    tile: Tile, rows: Tensor, stops: Tensor, arrivals: Arrivals, walks: Tensor, workspace: int
) -> Tensor:
    """Add f(z, ·) of each neighbour z to the rows, and return the cells that were 0."""
    row, place = links_of(tile.graph, rows)
    middle = tile.graph.neighbours[place].long()
    spare, batches = Tile.for_batches(tile.graph, walks[middle], workspace)
    fresh = [row[:0]]
    for batch in batches:
        sent = arrivals.entries(spare, middle[batch])
        sent = sent._replace(x=row[batch][sent.x])
        sent = sent.take(sent.y < stops[sent.x])
        cells = sent.x * tile.width + sent.y
        fresh.append(cells[tile.cells[cells] == 0].unique())
        tile.cells.index_add_(0, cells, sent.value)
    return torch.cat(fresh)


def three_step_rows(
    graph: Csr[Tensor],
    rows: Tensor,
    walks: Tensor,
    relay: Relay[Tensor],
    scale: float,
    halves: tuple[bool, bool],
    wanted: Wanted[Tensor],
    workspace: int,
) -> Entries:
    arrivals = Arrivals(graph, relay)
    tile, batches = Tile.for_batches(graph, walks[rows], workspace // 2)
    floors = wanted.floor.min().expand(len(rows)) if wanted.mirrored else wanted.floor[rows]
    found = [Entries.none(rows.device)]
    for batch in batches:
        block = rows[batch]
        stops, touched = column_stops(wanted, block), block[:0]
        if halves[0]:
            sent = arrivals.entries(tile, block)
            if not halves[1]:
                stops = stops.minimum(_columns_in_reach(sent, floors[batch] / scale, arrivals.degree))
            touched = tile.spread(sent.take(stops[sent.x] > 0), stops)
        if halves[1]:
            more = _add_second_half(tile, block, stops, arrivals, walks, workspace // 2)
            touched = torch.cat([touched, more])
        found.append(harvest(wanted, block, tile.entries(touched, scale * tile.drain(touched))))
    return Entries.join(found)
