"""A scan that bounds three-step sums by the largest contributions of each row's neighbours."""

from functools import cached_property
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from tplink.core.topology import Topology
from tplink.scans.base import Scan
from tplink_kernels.arrays import Contribution, Entries, Wanted
from tplink_kernels.ragged import links_of

if TYPE_CHECKING:  # Numba is loaded only once a kernel is needed
    from tplink_kernels.cpu.contributions import Largest

ENTRY_BYTES = 6
NODE_BYTES = 64


class ContributionScan(Scan):
    """A scan of Σ c(w, y) over the neighbours w of x, with the `length` largest c(w, ·) of each w.

    It may miss pairs, but only those that score at most the `rests` of their row. It serves only the lists
    of `sources`, which must be nodes of the graph itself. Only Numba's kernels have it.
    """

    exact = False
    rests: Tensor

    def __init__(
        self, graph: Topology, contribution: Contribution[Tensor], length: int, sources: Tensor
    ) -> None:
        self.graph = graph
        self.contribution = contribution
        # The paths from a leaf run through x, so they end at pairs that are links.
        self.is_unfilled = self._neighbours_of(sources) & (graph.degree > 1)
        self.room = (graph.wedges + graph.degree.long()).clamp_(max=length).mul_(self.is_unfilled)
        self.steps = graph.sum_over_neighbours(self.room.double()).long()
        self.rests = torch.zeros_like(graph.degree)

    def _neighbours_of(self, rows: Tensor) -> Tensor:
        """Return a mask of the nodes that are next to any of the rows."""
        lists = self.graph.csr
        neighbours = lists.neighbours.index_select(0, links_of(lists, rows)[1])
        return torch.zeros_like(self.graph.is_target).index_fill_(0, neighbours.long(), True)

    @cached_property
    def _lists(self) -> "Largest":
        """The lists of contributions, which are filled in when a row first needs them."""
        from tplink_kernels.cpu.contributions import empty_lists

        return empty_lists(self.room)

    def scratch_bytes(self, top: int) -> int:
        return ENTRY_BYTES * int(self.room.sum()) + NODE_BYTES * self.graph.num_nodes

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        from tplink_kernels.cpu.contributions import contribution_rows, fill_lists

        graph = self.graph
        nodes = (self.is_unfilled & self._neighbours_of(rows)).nonzero().squeeze(1)
        fill_lists(graph.csr, nodes, graph.wedges, self.contribution, self._lists)
        self.is_unfilled[nodes] = False
        return contribution_rows(graph.csr, rows, self.steps, self._lists, wanted, self.rests)
