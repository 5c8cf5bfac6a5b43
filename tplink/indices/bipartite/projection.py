"""The projection of a bipartite graph on one side: a "pattern" joins nodes that share a neighbour."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.csr import assemble, inverse
from tplink.core.topology import Topology, per_graph
from tplink.runtime.backends import uses_numba
from tplink.runtime.progress import with_progress
from tplink_kernels.arrays import Entries, Wanted
from tplink_kernels.ragged import slices, sort_stably

ENTRY_BYTES = 64  # the working memory for each entry of a batch of rows
SAMPLED_ROWS = 1000  # the rows from which the number of patterns is estimated
LEAST_WORKSPACE = 2**25  # in bytes, however few patterns there are
NUMBA_WORKSPACE_BYTES = 4  # the workspace for each pattern on the Numba back end
TENSOR_WORKSPACE_BYTES = 64  # the same on the tensor back end, as a GPU needs large batches


class Projection(NamedTuple):
    """The graph of one side's nodes, whose T links are the patterns."""

    graph: Topology  # its name ranks are positions within the side
    members: Tensor  # the id in the bipartite graph of each of its nodes
    a: Tensor  # int32 [T], the patterns with a > b, sorted
    b: Tensor
    shared: Tensor  # int32 [T], the neighbours that the two share
    link_at: Tensor  # int32 [2T], the pattern at each position of the lists


def _pairs_that_share(graph: Topology, rows: Tensor, once: bool, workspace: int) -> Iterator[Entries]:
    """Yield in batches the pairs of these rows that share neighbours, and how many they share."""
    ones = torch.ones_like(graph.degree)
    everything = Wanted.everything(graph.csr, graph.name_rank)._replace(once=once)
    batches = list(slices(graph.wedges[rows].clamp(max=graph.num_nodes), workspace / ENTRY_BYTES))
    for batch in with_progress(batches, "projecting"):
        yield ops.two_step_rows(graph, rows[batch], ones, None, everything, workspace)


@per_graph
def estimated_patterns(on_targets: bool, graph: Topology) -> int:
    """Estimate the number of patterns from rows of all sizes. For a small side, it is exact."""
    side = graph.side(on_targets)
    stride = -(-len(side) // SAMPLED_ROWS)
    sample = side[graph.wedges[side].argsort(stable=True)[stride // 2 :: stride]]
    found = sum(len(part.x) for part in _pairs_that_share(graph, sample, False, LEAST_WORKSPACE))
    return found * len(side) // (2 * len(sample))


def workspace_for(on_targets: bool, graph: Topology) -> int:
    """Return the bytes that the batches of a projection may take."""
    each = NUMBA_WORKSPACE_BYTES if uses_numba(graph.device) else TENSOR_WORKSPACE_BYTES
    return max(LEAST_WORKSPACE, each * estimated_patterns(on_targets, graph))


def alike_together(graph: Topology, projection: Projection) -> Tensor:
    """Return the nodes of the projection by their largest neighbour. Those that share it are all linked."""
    members = projection.members
    if not graph.num_links:
        return projection.graph.ids
    first = graph.csr.starts[members].clamp(max=len(graph.csr.neighbours) - 1)
    return graph.csr.neighbours[first].argsort(stable=True)


def project(graph: Topology, on_targets: bool, workspace: int) -> Projection:
    """Build the projection of a bipartite graph on its targets or on its sources."""
    side = graph.side(on_targets)
    parts = [[column.int() for column in part] for part in _pairs_that_share(graph, side, True, workspace)]
    x, y, shared = (torch.cat(column) for column in zip(*parts))
    del parts
    degree = x.bincount(minlength=graph.num_nodes) + y.bincount(minlength=graph.num_nodes)
    name_rank = (-degree[side]).argsort(stable=True)
    new_id = torch.zeros_like(degree, dtype=torch.int32).index_put_((side,), inverse(name_rank).int())
    x, y = new_id.index_select(0, x), new_id.index_select(0, y)
    id_bits = len(side).bit_length()  # shorter keys than those of `pack` sort faster
    keys = x.maximum(y).long().bitwise_left_shift_(id_bits).add_(x.minimum(y))
    del x, y  # these arrays set the peak of memory
    keys, order = sort_stably(keys)
    a = (keys >> id_bits).int()
    b = keys.bitwise_and_(2**id_bits - 1).int()
    shared = shared.index_select(0, order)
    del keys, order
    lists, link_at = assemble(a, b, len(side))
    return Projection(Topology(lists, name_rank), side[name_rank], a, b, shared, link_at)
