"""Mutual information (Tan, Xia and Zhu 2014; Kumar and Sharma 2020, Eq. 16), in bits."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.ops import TRIANGLE_BYTES
from tplink.core.pair_space import UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.path_weights import finite
from tplink.core.topology import Topology, per_graph
from tplink.indices.base import Index, keep_zeros, snapped
from tplink.indices.energy import clustering_of
from tplink.indices.registry import register
from tplink.indices.terms import Terms, common_neighbours, through
from tplink.scans import ApartScan, DegreeScan, RescaledScan, Scan

CHUNK_CELLS = 2**18  # the cells of the table that are worked on at once
FIRST_RANK = 48  # the columns of the table that the first attempt to factorise it uses
RESIDUAL = 1e-12  # bits; the factors reproduce every entry of the table to this
NOISE = 2.0**-51  # of the largest eigenvalue: rounding alone makes smaller ones
STEPS_PER_BIT = 1e9  # a difference of informations is rounded to multiples of 1 / this


def _link_information(degrees: Tensor, links: int) -> Tensor:
    """Return the information of a link between each two of the `degrees`, which must be falling.

    With T links, degrees m and n are linked with the chance 1 - C(T - m, n) / C(T, n), and the information is
    -log2 of that. The ratio is Π (1 - m / (T - j)) over j < n. Summing its logarithms loses nothing, however
    large T is.
    """
    table = degrees.new_empty((len(degrees), len(degrees)))
    first = 0
    while first < len(degrees):
        most = int(degrees[first])
        last = first + max(CHUNK_CELLS // (most + 1), 1)
        left = links - torch.arange(most, device=degrees.device)
        sums = (-(degrees[first:last, None] / left).clamp(max=1)).log1p().cumsum(1)
        no_link = torch.nn.functional.pad(sums, (1, 0))[:, degrees[first:].long()]
        nats = torch.where(no_link > -1, (-no_link.expm1()).log(), (-no_link.exp()).log1p())
        bits = (nats / -math.log(2)).nan_to_num(posinf=math.log2(max(links, 1)))  # an isolated node
        table[first:last, first:] = bits
        table[first:, first:last] = bits.T
        first = last
    return table


def _factors(table: Tensor, degrees: Tensor) -> tuple[Tensor, Tensor]:
    """Return (scales, vectors) such that table = vectors·diag(scales)·vectorsᵀ to within rounding.

    The table is smooth in the logarithms of the degrees, so a few dozen of its columns span it.
    """
    rank = FIRST_RANK
    logs = -degrees.log1p()
    while 2 * rank < len(table):
        marks = torch.linspace(float(logs[0]), float(logs[-1]), rank, dtype=logs.dtype, device=logs.device)
        basis = torch.linalg.qr(table[:, torch.searchsorted(logs, marks).clamp(max=len(table) - 1)]).Q
        scales, turn = torch.linalg.eigh(basis.T @ (table @ basis))
        used = scales.abs() > RESIDUAL / rank
        scales = scales[used]
        vectors = basis @ turn[:, used]
        size = CHUNK_CELLS // len(table) + 1
        errors = [
            ((part * scales) @ vectors.T - rows).abs().max()
            for part, rows in zip(vectors.split(size), table.split(size))
        ]
        if torch.stack(errors).max() <= RESIDUAL:
            return scales, vectors
        rank *= 4
    scales, vectors = torch.linalg.eigh(table)
    used = scales.abs() > NOISE * scales.abs().max()
    return scales[used], vectors[:, used]


class Information:
    """The two parts of mutual information on one graph, in bits.

    `table` holds the information of a link by the degree groups of its ends. `of_neighbour` [n] holds what
    each node tells about a link when it is a common neighbour.
    """

    def __init__(self, graph: Topology, clustering: Tensor) -> None:
        self.degrees, self.group = graph.degree_groups
        self.table = _link_information(self.degrees, graph.num_links)
        # I_z: the mean over pairs of z's neighbours is a quadratic form, less each neighbour with itself.
        scales, vectors = _factors(self.table, self.degrees)
        total = -ops.neighbour_sums(graph.csr, None, self.table.diagonal()[self.group, None]).squeeze(1)
        for some_scales, some_vectors in zip(scales.split(16), vectors.split(16, dim=1)):
            total += ops.neighbour_sums(graph.csr, None, some_vectors[self.group]).square() @ some_scales
        mean = torch.where(graph.degree > 1, total / (graph.degree * (graph.degree - 1)), 0)
        self.of_neighbour = mean - finite(-clustering.log2())

    def _of_groups(self, first: Tensor, second: Tensor) -> Tensor:
        """Look up the information of links by the degree groups of their ends."""
        cells = first.minimum(second).long() * len(self.table) + first.maximum(second)
        return self.table.view(-1).index_select(0, cells)

    def of_link(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the information of a link between the nodes x and y."""
        return self._of_groups(self.group.index_select(0, x), self.group.index_select(0, y))

    def of_degrees(self, kx: Tensor, ky: Tensor) -> Tensor:
        """Return the information of a link between nodes of these degrees, which must occur in the graph."""
        return self._of_groups(torch.searchsorted(-self.degrees, -kx), torch.searchsorted(-self.degrees, -ky))


@per_graph
def information_of(graph: Topology) -> Information:
    """Return the information tables, computed once for a graph."""
    return Information(graph, clustering_of(graph))


@register
@dataclass(frozen=True)
class MutualInformation(Index):
    """Mutual information: what the common neighbours tell of a link, less its own information"""

    name = "mi"
    kinds = (UNIPARTITE,)
    bytes_per_link = TRIANGLE_BYTES
    lists_zero = True

    def score(self, pairs: Pairs) -> Tensor:
        information = information_of(pairs.graph)
        bits = pairs.common_sum(information.of_neighbour) - information.of_link(pairs.x, pairs.y)
        return torch.where(pairs.common > 0, snapped(bits, STEPS_PER_BIT), bits)

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        def without_common(kx: Tensor, ky: Tensor) -> Tensor:
            """Return the score of a pair that has no common neighbour."""
            return keep_zeros(-information_of(graph).of_degrees(kx, ky))

        def own_less_a_step(kx: Tensor, ky: Tensor) -> Tensor:
            """Return a link's own information less one rounding step, so that the scan gives bounds."""
            bits = information_of(graph).of_degrees(kx.flatten(), ky.flatten())
            return bits.view(kx.shape) - 1 / STEPS_PER_BIT

        # All pairs of an isolated node tie, so each such node is a part of its own.
        alone = torch.arange(graph.num_nodes, device=graph.device) * (graph.degree == 0)
        least = float(without_common(graph.degree[-1:], graph.degree[-1:]))
        told = information_of(graph).of_neighbour.clamp(min=1 / STEPS_PER_BIT)
        return [
            RescaledScan(graph, told, lambda kx, _: torch.ones_like(kx), shift=own_less_a_step, slack=None),
            DegreeScan(graph, without_common, exact=False, strictly=False, part=alone),
            ApartScan(graph, self.ranking_score, alone, graph.ids, least),
        ]

    def terms(self, pair: Pairs) -> list[Terms]:
        information = information_of(pair.graph)
        common = common_neighbours(pair)
        of_degrees = Terms(-information.of_link(pair.x, pair.y), labels=["the two degrees"])
        return [through(common, information.of_neighbour[common]), of_degrees]
