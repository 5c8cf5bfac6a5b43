"""Negatives to learn from: uniform pairs, pairs by degree, and the ends of short random walks.

Walks find the hard ones, near the top of any ranking. The chance of drawing each pair is known, so a model
of hidden link against drawn pair, times that chance, is a model of hidden link against any pair.
"""

import numpy as np
import torch
from torch import Tensor

from tplink import ops
from tplink.evaluation.splits import Trial
from tplink.topology import Topology

# Of the draws: uniform, by degree, by two steps, by three steps.
SHARES = {False: (0.25, 0.2, 0.25, 0.3), True: (0.3, 0.2, 0, 0.5)}  # by whether the graph is bipartite


def draw(trial: Trial, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Those of `count` draws that are negatives."""
    graph, (starts, neighbours) = trial.train, trial.train.csr
    uniform, by_degree, two, three = (round(count * share) for share in SHARES[graph.bipartite])

    def below(limit: Tensor | int, size: int) -> Tensor:
        return (torch.from_numpy(random.random(size)).to(graph.device) * limit).long()

    def link_end(size: int) -> Tensor:
        return neighbours[below(len(neighbours), size)].long()

    def step(nodes: Tensor) -> Tensor:
        return neighbours[starts[nodes] + below(graph.degree[nodes], len(nodes))].long()

    ends = [[(side := graph.side(targets))[below(len(side), uniform)] for targets in (False, True)]]
    if len(neighbours):
        twice, middle, start = by_degree * (1 + graph.bipartite), link_end(two), link_end(three)
        ends += [
            [link_end(twice), link_end(twice)],
            [step(middle), step(middle)],
            [step(start), step(step(start))],
        ]
    x, y = (torch.cat(parts) for parts in zip(*ends))
    is_pair = graph.is_target[x] != graph.is_target[y] if graph.bipartite else x != y
    is_negative = is_pair & ~ops.linked(trial.known, x, y)
    return x[is_negative], y[is_negative]


def chance(graph: Topology, signals: dict[str, Tensor]) -> Tensor:
    """That one draw gives the pair."""
    uniform, by_degree, two, three = SHARES[graph.bipartite]
    links, sides = max(graph.num_links, 1), len(graph.side(False)) * len(graph.side(True))
    ways = 1 if graph.bipartite else 2
    return (
        uniform * ways / sides
        + by_degree * signals["pa"] / (ways * links**2)
        + (two * signals.get("ra", 0) + three * signals["ra3"]) / links
    )
