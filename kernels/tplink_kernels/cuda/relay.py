"""f(x, ·) of a Relay for a block of sources."""

import torch
from torch import Tensor

from tplink_kernels.arrays import COUNTED, STORED, WEIGHTED, Csr, Entries, Relay
from tplink_kernels.cuda.exact_sums import exact_parts
from tplink_kernels.cuda.tile import Tile
from tplink_kernels.ragged import links_of, unroll


class Arrivals:
    def __init__(self, graph: Csr[Tensor], relay: Relay[Tensor]) -> None:
        self.graph, self.relay = graph, relay
        self.degree = graph.starts.diff()
        self.parts = exact_parts(graph, relay.first) if relay.kind == WEIGHTED else []
        if relay.kind == COUNTED or len(relay.per_path):
            self.parts.insert(0, torch.ones_like(self.degree).double())

    def _counted(self, tile: Tile, rows: Tensor) -> Tensor:
        touched, (paths,) = tile.two_steps(rows, self.parts)
        row, place = links_of(self.graph, rows)
        middle = self.graph.neighbours[place].long()
        tile.spread(Entries(row, middle, self.degree[middle]), track=False)
        hub_degrees, on_links = tile.cells.view(torch.int64), row * tile.width + middle
        hubs_of_links, hubs = hub_degrees[on_links], hub_degrees[touched]
        touched_by_link_only, relay = on_links[hubs_of_links == 0], self.relay
        tile.cells[touched] = paths
        through_others = relay.bases[0, tile.cells[on_links].long()] * relay.bases[1, hubs_of_links]
        tile.cells[touched] = relay.by_count[paths.long()] * relay.by_hub_degree[hubs]
        tile.cells[on_links] = (relay.direct + through_others) ** relay.exponent
        touched = torch.cat([touched, touched_by_link_only])
        if len(relay.per_path):
            tile.cells[touched] *= relay.per_path[touched % tile.width]
        return touched

    def _weighted(self, tile: Tile, rows: Tensor) -> Tensor:
        relay, (touched, totals) = self.relay, tile.two_steps(rows, self.parts)
        row, z = touched // tile.width, touched % tile.width
        by_paths = totals.pop(0) * relay.per_path[z] if len(relay.per_path) else 0
        by_groups = relay.by_groups[relay.group[rows][row], relay.group[z]]
        tile.cells[touched] = by_groups * sum(totals[1:], totals[0]) + by_paths
        return touched

    def _stored(self, tile: Tile, rows: Tensor) -> Tensor:
        first, last = self.relay.spans[rows].unbind(1)
        row, place = unroll(last - first)
        place += first[row]
        touched = row * tile.width + self.relay.columns[place]
        tile.cells[touched] = self.relay.values[place]
        return touched

    def fill(self, tile: Tile, rows: Tensor) -> Tensor:
        """Write f(x, ·) of each row into a clear tile, and return the cells in use."""
        touched = {COUNTED: self._counted, WEIGHTED: self._weighted, STORED: self._stored}[self.relay.kind](
            tile, rows
        )
        if not self.relay.backtrack:
            tile.cells.index_fill_(0, torch.arange(len(rows), device=rows.device) * tile.width + rows, 0)
        return touched

    def entries(self, tile: Tile, rows: Tensor) -> Entries:
        """The |f(x, z)| > 0 of the rows; x is a place in `rows`. The tile is left clear."""
        touched = self.fill(tile, rows)
        found = tile.entries(touched, tile.drain(touched).abs())
        return found.take(found.value > 0)
