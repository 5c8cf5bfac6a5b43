"""The wanted entries of rows of A·diag(weights)·A, for weights ≥ 0, a tile of rows at a time."""

from torch import Tensor

from tplink_kernels.arrays import Csr, Entries, Wanted
from tplink_kernels.cuda.elementwise import round_scores
from tplink_kernels.cuda.exact_sums import exact_parts
from tplink_kernels.cuda.select import column_stops, harvest
from tplink_kernels.cuda.tile import Tile
from tplink_kernels.ragged import links_of


def two_step_rows(
    graph: Csr[Tensor], rows: Tensor, wedges: Tensor, weights: Tensor, wanted: Wanted[Tensor], workspace: int
) -> Entries:
    parts = exact_parts(graph, weights)
    row, place = links_of(graph, rows)
    # The first part is rounded up, so this bounds every entry of a row.
    ceiling = weights.new_zeros(len(rows)).index_add_(0, row, parts[0][graph.neighbours[place].long()])
    rows = rows[round_scores(ceiling) >= wanted.floor[rows]]
    tile, batches = Tile.for_batches(graph, wedges[rows], workspace)
    found = [Entries.none(rows.device)]
    for batch in batches:
        cells = tile.entries(*tile.two_steps(rows[batch], parts, column_stops(wanted, rows[batch])))
        found.append(harvest(wanted, rows[batch], cells))
    return Entries.join(found)
