"""Products with a dense matrix X that has a row for each node: A·X, and dot products.

The obvious method for A·X is `embedding_bag`, with a bag for each list. But one thread adds a whole bag, so a
hub would hold up the product. Lists are therefore summed in chunks, and then the chunks are summed.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag
from torch.utils.weak import WeakIdKeyDictionary

from tplink_kernels.arrays import Addends, Csr
from tplink_kernels.ragged import degrees, links_of, offsets, unroll

CHUNK_LINKS = 128  # the most links in one chunk
# The chunks of a graph are kept while its lists live, as a solver makes hundreds of products.
_CHUNKS = WeakIdKeyDictionary()


def _chunks(starts: Tensor) -> tuple[Tensor, Tensor]:
    """Return where each chunk starts in the lists, and the number of each list's first chunk."""
    if starts not in _CHUNKS:
        counts = (starts.diff() + CHUNK_LINKS - 1) // CHUNK_LINKS
        owner, chunk_number = unroll(counts.clamp_(min=1))
        _CHUNKS[starts] = starts[owner] + CHUNK_LINKS * chunk_number, offsets(counts)[:-1]
    return _CHUNKS[starts]


def neighbour_sums(
    graph: Csr[Tensor], rows: Tensor | None, dense: Tensor, weights: Tensor | None = None
) -> Tensor:
    """Return for each of `rows` the weighted sum of its neighbours' rows of `dense`. None means all rows."""
    if rows is not None:
        _, positions = links_of(graph, rows)
        graph = Csr(offsets(degrees(graph, rows)), graph.neighbours[positions])
        weights = None if weights is None else weights[positions]
    chunk_starts, first_chunks = _chunks(graph.starts)
    sums = embedding_bag(
        graph.neighbours.long(), dense.contiguous(), chunk_starts, mode="sum", per_sample_weights=weights
    )
    if len(sums) == len(first_chunks):
        return sums
    return embedding_bag(torch.arange(len(sums), device=sums.device), sums, first_chunks, mode="sum")


def scaled_sums(
    graph: Csr[Tensor],
    weights: Tensor | None,
    dense: Tensor,
    factors: Tensor,
    addends: Addends[Tensor] | None,
) -> Tensor:
    """Return diag(factors)·W·dense, plus any addends."""
    sums = neighbour_sums(graph, None, dense, weights).mul_(factors[:, None])
    if addends is not None:
        sums.add_(addends.current, alpha=addends.factor).sub_(addends.previous)
    return sums


def column_dots(a: Tensor, b: Tensor) -> Tensor:
    """Return the dot product of each column of `a` with the same column of `b`."""
    return (a * b).sum(0)


def row_dots(dense: Tensor, x: Tensor, y: Tensor, workspace: int) -> Tensor:
    """Return the dot product of rows x and y of `dense` for each pair, as float64 [P]."""
    batch_size = max(workspace // (64 * dense.shape[1]), 1)
    return torch.cat([(dense[a] * dense[b]).sum(1) for a, b in zip(x.split(batch_size), y.split(batch_size))])
