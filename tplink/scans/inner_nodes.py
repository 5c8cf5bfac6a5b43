"""A scan of the inner nodes of the three-step paths in a bipartite graph, for many rows at once."""

from torch import Tensor

from tplink.core.path_weights import OfDegrees
from tplink.core.topology import Topology
from tplink.runtime.backends import uses_numba
from tplink.scans.base import Scan, rescaling_by_degrees
from tplink_kernels.arrays import Entries, Wanted

WALKS_PER_STEP = 0.3  # One step of a sweep takes as long as following so many walks; measured.
LEAST_WALKS = 1e6  # A smaller job is soon done either way.


class InnerNodeScan(Scan):
    """A scan of |C| / divisor(kx, ky), times L if it `counts_paths`. Only Numba's kernels have its sweep.

    L is the number of three-step paths, and C the set of their inner nodes.
    """

    def __init__(self, graph: Topology, divisor: OfDegrees, counts_paths: bool) -> None:
        self.graph = graph
        self.steps = graph.walks.clamp(max=graph.num_links)
        self.rescaling = rescaling_by_degrees(graph, divisor)
        self.counts_paths = counts_paths

    @staticmethod
    def pays(graph: Topology, sources: Tensor | None) -> bool:
        """Say whether sweeping the whole graph for these sources is faster than following their walks."""
        if not uses_numba(graph.device):
            return False
        from tplink_kernels.cpu.inner_nodes import sweep_steps

        rows = graph.side(False) if sources is None else sources
        steps = sweep_steps(graph.degree[rows].long().numpy(), graph.num_nodes, graph.num_links)
        return bool(graph.walks[rows].double().sum() > LEAST_WALKS + WALKS_PER_STEP * steps)

    def scratch_bytes(self, top: int) -> int:
        from tplink_kernels.cpu.inner_nodes import scratch_bytes

        return scratch_bytes(self.graph.num_nodes, min(top, self.graph.num_nodes))

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        from tplink_kernels.cpu.inner_nodes import inner_node_rows

        return inner_node_rows(self.graph.csr, rows, self.counts_paths, self.rescaling, wanted, workspace)
