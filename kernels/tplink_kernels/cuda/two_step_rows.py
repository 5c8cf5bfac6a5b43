"""The wanted entries of rows of A·diag(weights)·A, for weights ≥ 0, a tile of rows at a time."""

from torch import Tensor

from tplink_kernels.arrays import ALMOST_ZERO, Csr, Entries, Rescaling, Wanted
from tplink_kernels.cuda.exact_sums import exact_parts
from tplink_kernels.cuda.select import column_stops, harvest
from tplink_kernels.cuda.tile import Tile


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
    tile, batches = Tile.for_batches(graph, wedges[rows], workspace)
    found = [Entries.none(rows.device)]
    for batch in batches:
        block = rows[batch]
        touched, totals = tile.two_steps(block, parts, column_stops(wanted, block))
        row, y, total = tile.entries(touched, sum(totals[1:], totals[0]))
        if len(rescaling.group):
            groups = rescaling.group[block][row], rescaling.group[y]
            total /= rescaling.divisor[groups] - rescaling.discount * total
            if len(rescaling.shift):
                total -= rescaling.shift[groups]
                total.masked_fill_(total == 0, ALMOST_ZERO)
        found.append(harvest(wanted, block, Entries(row, y, total)))
    return Entries.join(found)
