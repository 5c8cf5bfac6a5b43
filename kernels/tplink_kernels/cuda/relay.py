"""f(x, ·) of a Relay for a block of sources."""

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr, Entries, Relay
from tplink_kernels.cuda.exact_sums import exact_parts
from tplink_kernels.cuda.tile import Tile
from tplink_kernels.ragged import links_of


class Arrivals:
    def __init__(self, graph: Csr[Tensor], relay: Relay[Tensor]) -> None:
        self.graph, self.relay = graph, relay
        self.degree = graph.starts.diff()
        self.weighted = len(relay.first) > 0
        self.parts = (
            exact_parts(graph, relay.first) if self.weighted else [torch.ones_like(self.degree).double()]
        )

    def fill(self, tile: Tile, rows: Tensor) -> Tensor:
        """Write f(x, ·) of each row into a clear tile, and return the cells in use."""
        touched, total = tile.two_steps(rows, self.parts)
        if self.weighted:
            tile.cells[touched] = total * self.relay.second[touched % tile.width]
        else:
            row, place = links_of(self.graph, rows)
            middle = self.graph.neighbours[place].long()
            tile.spread(Entries(row, middle, self.degree[middle]), track=False)
            hub_degree = tile.cells.view(torch.int64)[touched]
            on_links = row * tile.width + middle
            touched_by_link_only = on_links[tile.cells.view(torch.int64)[on_links] == 0]
            tile.cells[touched] = self.relay.by_count[total.long()] * self.relay.by_hub_degree[hub_degree]
            tile.cells[on_links] = self.relay.on_links[place]
            touched = torch.cat([touched, touched_by_link_only])
        if not self.relay.backtrack:
            tile.cells.index_fill_(0, torch.arange(len(rows), device=rows.device) * tile.width + rows, 0)
        return touched

    def entries(self, tile: Tile, rows: Tensor) -> Entries:
        """The f(x, z) > 0 of the rows; x is a place in `rows`. The tile is left clear."""
        touched = self.fill(tile, rows)
        found = tile.entries(touched, tile.drain(touched))
        return found.take(found.value > 0)
