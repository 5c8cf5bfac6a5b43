"""A connected graph shrunk to a few hundred clusters, on which the Laplacian is solved exactly.

What slows conjugate gradients is regions that hang on by few links, and long distances. Both remain in the
small graph, so adding its solution to each step cuts the steps to a third on BioGRID, and a tenth on a grid.

With weights, even two nodes can be such a region, if the link between them is much heavier than their others.
So the loosely tied clusters of each round of merging get a correction too.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.csr import connected_labels
from tplink.solvers.factorise import definite_inverse
from tplink.solvers.pieces import Piece
from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import offsets, scattered

MOST_CLUSTERS = 800  # keeps the dense inverse of the small graph cheap
NODES_PER_CLUSTER = 16  # the average to aim for, where that limit allows
MOST_MERGING = 0.7  # the largest fraction of clusters that join another in one round
LEAST_MERGING = 0.1  # the smallest such fraction
LOOSE = 0.5  # a cluster gets a correction if less than this fraction of its volume leads out of it
VERY_LOOSE = 0.03  # a round's corrections pay for their time only if some cluster is below this fraction


def _merged(a: Tensor, b: Tensor, links: Tensor, volume: Tensor, goal: int) -> Tensor:
    """Merge the most tightly tied clusters with a neighbour, and return each cluster's new number.

    `links[i]` is the total weight between the clusters a[i] and b[i]. `volume` sums each cluster's strengths.
    """
    count = len(volume)
    first = volume.index_select(0, a)
    second = volume.index_select(0, b)
    jitter = 1 + scattered(len(a), a.device) / 100  # ties would chain
    looseness = first * second / (first + second) / links * jitter
    least = torch.full_like(volume, torch.inf)
    least.scatter_reduce_(0, a, looseness, "amin").scatter_reduce_(0, b, looseness, "amin")
    merging = int(min(MOST_MERGING * count, max(count - goal, LEAST_MERGING * count)))
    least = least.masked_fill(least > least.sort().values[max(merging, 1) - 1], -1)
    joins = (looseness == least.index_select(0, a)) | (looseness == least.index_select(0, b))
    a, b = a[joins], b[joins]
    return connected_labels(torch.cat([a, b]), torch.cat([b, a]), count).unique(return_inverse=True)[1]


def _sums(piece: Piece, group: Tensor, values: Tensor) -> Tensor:
    """Sum the values in each group. A weighted `bincount` is refused where CUDA must be deterministic."""
    return piece.add_by_group(values.new_zeros(int(group.max()) + 1), group, values)


def _members(cluster: Tensor) -> Csr[Tensor]:
    """Return the list of the members of each cluster."""
    return Csr(offsets(cluster.bincount()), cluster.argsort(stable=True).int())


class _Level(NamedTuple):
    """The clusters after some rounds of merging, in terms of those of the level before, or of the nodes."""

    cluster: Tensor  # the cluster that each of those is in
    members: Csr[Tensor]
    step: Tensor  # [clusters, 1]; the correction of a cluster is this times its residual


class Coarse:
    """The clusters of a piece with one component, and the inverse of the Laplacian between them."""

    def __init__(self, piece: Piece) -> None:
        a, b = piece.links()
        volume = piece.strength[:, 0]
        cluster = piece.local_ids
        self.levels: list[_Level] = []
        goal = min(piece.size // NODES_PER_CLUSTER + 1, MOST_CLUSTERS)
        down = (a > b).nonzero().squeeze(1)  # each link once
        a = a.index_select(0, down)
        b = b.index_select(0, down)
        links = volume.new_ones(len(down)) * piece.weights_at(down)
        while len(volume) > goal:
            number = _merged(a, b, links, volume, goal)
            cluster = number[cluster]
            volume = _sums(piece, number, volume)
            a = number.index_select(0, a)
            b = number.index_select(0, b)
            count = len(volume)
            keys, link = (a.maximum(b) * count + a.minimum(b)).unique(return_inverse=True)
            a = keys // count
            b = keys % count
            links = _sums(piece, link, links)
            between = (a != b).nonzero().squeeze(1)
            a, b, links = (values.index_select(0, between) for values in (a, b, links))
            if piece.weights is not None and count > goal:
                outside = _sums(piece, torch.cat([a, b]), links.repeat(2))
                is_loose = (outside < LOOSE * volume) & (number.bincount() > 1)
                if (is_loose & (outside < VERY_LOOSE * volume)).any():
                    step = torch.where(is_loose, 1 / outside, 0)
                    self.levels.append(_Level(cluster, _members(cluster), step[:, None]))
                    cluster = torch.arange(count, device=piece.device)
        laplacian = volume.new_zeros((len(volume), len(volume)))
        laplacian[a, b] = laplacian[b, a] = -links
        laplacian.diagonal().sub_(laplacian.sum(1))
        ground = piece.strongest  # grounding this node's cluster makes the matrix invertible
        for level in self.levels:
            ground = level.cluster[ground]
        ground = cluster[ground]
        laplacian[ground, ground] += volume[ground]
        self.inverse = definite_inverse(laplacian)
        self.cluster = cluster
        self.members = _members(cluster)

    def solution(self, block: Tensor, depth: int = 0) -> Tensor:
        """Sum a block over each cluster, solve on the small graph, and give each node its cluster's row.

        The corrections of the levels from `depth` on are added on the way back.
        """
        if depth == len(self.levels):
            return (self.inverse @ ops.neighbour_sums(self.members, None, block)).index_select(
                0, self.cluster
            )
        level = self.levels[depth]
        sums = ops.neighbour_sums(level.members, None, block)
        return self.solution(sums, depth + 1).addcmul_(sums, level.step).index_select(0, level.cluster)
