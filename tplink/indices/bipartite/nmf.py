"""Non-negative matrix factorisation of the matrix B of sources and targets, under squared loss.

B holds the links' weights. In a directed graph, each node is both a source and a target.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import Adjacency
from tplink.core.pair_space import BIPARTITE, DIRECTED
from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.errors import whole_number
from tplink.indices.base import Index
from tplink.indices.fitting import Learned, Learner
from tplink.indices.registry import register
from tplink.indices.tags import AUTO, EVALUATE, Tag, has_few_links, is_small
from tplink.indices.terms import Terms
from tplink.indices.weighted import Weighted
from tplink.runtime.memory import Memory, claim
from tplink.runtime.progress import with_progress
from tplink.scans import FactorScan, Scan

TOLERANCE = (
    1e-6  # stop when the loss falls by less than this fraction of the links or, with weights, of itself
)
SPARE_VECTORS = 10  # vectors beyond the rank, which make the leading ones converge sooner
POWER_STEPS = 5  # the rounds of subspace iteration
MOST_SWEEPS = 1_000_000  # the largest value that the parameter `sweeps` may take
FOLD_IN_SWEEPS = 100  # the sweeps that fit the factors of a new node
BYTES_PER_FACTOR = 80  # while the start is computed
NEGLIGIBLE = 1e-12  # of the largest factor: what is left of a value on its way to 0
LIGHT = 1e-6  # a node is light if none of its links has this fraction of the largest weight


def _product(adjacency: Adjacency, nodes: Tensor, dense: Tensor) -> Tensor:
    """Return the rows `nodes` of the product of the adjacency matrix with `dense` [n, width]."""
    return ops.neighbour_sums(adjacency.graph.csr, nodes, dense, adjacency.weights)


def _start(adjacency: Adjacency, rank: int, seed: int) -> Tensor:
    """Return starting factors [n, rank] from the larger sign of each leading singular pair (NNDSVD).

    The pairs come from a seeded subspace iteration. From a random start, the loss ends a few percent higher.
    The mean weight must be 1.
    """
    graph = adjacency.graph
    sources, targets = graph.side(targets=False), graph.side(targets=True)
    width = min(rank + SPARE_VECTORS, len(sources), len(targets))
    noise = np.random.default_rng(seed).standard_normal((graph.num_nodes, width))
    basis = torch.from_numpy(noise).to(graph.device)[graph.name_rank]
    for side in [sources, targets] * POWER_STEPS + [sources]:
        basis[side] = torch.linalg.qr(_product(adjacency, side, basis)).Q
    right, values, turn = torch.linalg.svd(_product(adjacency, targets, basis), full_matrices=False)
    basis[sources] = basis[sources] @ turn.T
    basis[targets] = right
    signs = torch.stack([basis, -basis])[:, :, :rank].clamp(min=0) * values[:rank].sqrt()
    weight = signs[:, sources].norm(dim=1) * signs[:, targets].norm(dim=1)
    factors = torch.where(weight[0] >= weight[1], signs[0], signs[1])
    # No factor starts at 0, where a whole component could stay for good.
    density = len(graph.csr.neighbours) / (2 * len(sources) * len(targets))
    return factors.clamp(min=density)


def _improve(own: Tensor, gram: Tensor, pulls: Tensor) -> None:
    """Give each component of `own` [rank, nodes] in turn its best values ≥ 0, in place.

    This is hierarchical least squares. `gram` [rank, rank] is the Gram matrix of the other side's factors,
    and `pulls` [rank, nodes] holds their weighted sums over each node's neighbours.
    """
    lengths = gram.diagonal().clamp(min=NEGLIGIBLE)[:, None]
    gram = gram / lengths
    pulls = pulls / lengths
    for component in range(len(own)):
        own[component].add_(torch.addmv(pulls[component], own.T, gram[component], alpha=-1)).clamp_(min=0)


def _relative_weights(adjacency: Adjacency) -> Tensor:
    """Return each node's heaviest weight as a fraction of the largest of all, [n]."""
    if adjacency.weights is None:
        return torch.ones_like(adjacency.graph.degree)
    return adjacency.heaviest / adjacency.heaviest.max()


def _fold_in(adjacency: Adjacency, factors: Tensor, chosen: Tensor) -> None:
    """Give the nodes of the mask `chosen` the factors that best fit their links, given the present ones."""
    graph = adjacency.graph
    known = factors.nan_to_num(0)
    largest = float(known.max())
    unit = 4.0 ** math.frexp(largest)[1]  # about the largest product, so that NEGLIGIBLE suits any weights
    least_factors = NEGLIGIBLE * largest * _relative_weights(adjacency)
    for on_targets in (False, True):
        nodes = (chosen & (graph.is_target == on_targets)).nonzero().squeeze(1)
        if len(nodes):
            other_side = known[graph.side(not on_targets)]
            gram = other_side.T @ other_side / unit
            pulls = _product(adjacency, nodes, known).T.contiguous() / unit
            own = torch.zeros_like(pulls)
            for _ in range(FOLD_IN_SWEEPS):
                _improve(own, gram, pulls)
            factors[nodes] = own.T * (least_factors[nodes, None] < own.T)


@register
@dataclass(frozen=True)
class Nmf(Learner, Weighted):
    """Non-negative matrix factorisation: (W H)[x, y]"""

    name = "nmf"
    tags = (Tag(EVALUATE, only_if=is_small), Tag(AUTO, "rank=4", has_few_links))
    kinds = (BIPARTITE, DIRECTED)
    learns_nodes = True
    takes_newcomers = True
    rank: int = 16
    seed: int = 0
    sweeps: int = 200

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("nmf: rank", self.rank)
        whole_number("nmf: seed", self.seed, 0)
        whole_number("nmf: sweeps", self.sweeps, most=MOST_SWEEPS)

    def learn(self, graph: Topology, memory: Memory) -> Learned:
        width = min(self.rank, graph.num_nodes) + SPARE_VECTORS
        claim(graph.device, memory, BYTES_PER_FACTOR * width * graph.num_nodes, f"fitting {self}")
        adjacency = self.adjacency(graph)
        factors = self._factorise(adjacency.over_mean)
        if adjacency.weights is not None:
            factors *= (adjacency.strength.max() / adjacency.over_mean.strength.max()).sqrt()  # the mean
            # The loss hardly sees a light node, whose factors are therefore lost in rounding until now.
            is_light = _relative_weights(adjacency) < LIGHT
            for side in (~graph.is_target, graph.is_target):
                _fold_in(adjacency, factors, is_light & side)
        return Learned({}, factors[graph.ids].cpu().numpy())

    def using(self, learned: Learned, graph: Topology) -> Index:
        factors = torch.from_numpy(learned.node_vectors).to(graph.device)[graph.name_rank]
        is_new = factors[:, 0].isnan()
        if is_new.any():
            _fold_in(self.adjacency(graph), factors, is_new)
        return Factors(str(self), factors)

    def _factorise(self, adjacency: Adjacency) -> Tensor:
        """Return each node's row of W or column of H, [n, rank]. B is used only through products with it."""
        graph = adjacency.graph
        sides = [graph.side(targets=False), graph.side(targets=True)]
        sum_of_squares = float(adjacency.squares.sum()) / 2
        factors = _start(adjacency, min(self.rank, *map(len, sides)), self.seed)
        halves = [factors[side].T.contiguous() for side in sides]
        loss = np.inf
        for _ in with_progress(range(self.sweeps), "factorising"):
            for side, own, other in zip(sides, halves, halves[::-1]):
                gram = other @ other.T
                pulls = _product(adjacency, side, factors).T.contiguous()
                _improve(own, gram, pulls)
                factors[side] = own.T
            last = loss
            loss = sum_of_squares + float((gram * (own @ own.T)).sum() - 2 * (own * pulls).sum())
            # One huge weight, once it is fitted, must not end the work on all the others.
            if last - loss <= TOLERANCE * (sum_of_squares if adjacency.weights is None else abs(loss)):
                break
        return factors * (factors > NEGLIGIBLE * factors.max())


class Factors(Index):
    """A fitted nmf: a pair scores the dot product of its ends' vectors."""

    name = "nmf"
    kinds = (BIPARTITE, DIRECTED)

    def __init__(self, label: str, factors: Tensor) -> None:
        self.label = label
        self.factors = factors  # [n, rank], by id

    def __str__(self) -> str:
        return self.label

    def score(self, pairs: Pairs) -> Tensor:
        return ops.row_dots(self.factors, pairs.x, pairs.y, pairs.workspace)

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [FactorScan(graph, self.factors[: graph.num_nodes])]  # a trial may have dropped isolated nodes

    def terms(self, pair: Pairs) -> list[Terms]:
        values = (self.factors[pair.x] * self.factors[pair.y])[0]
        return [Terms(values, labels=[f"component {number + 1}" for number in range(len(values))])]
