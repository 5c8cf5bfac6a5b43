"""Negatives to learn from: uniform pairs, pairs drawn by degree, and the ends of short random walks.

Walks find the hard negatives, which are near the top of any ranking. The chance of drawing each pair is
known, so the odds of a hidden link against a drawn pair can be turned into its odds against any pair.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.topology import Topology
from tplink.evaluation.trial import Trial
from tplink.learned.signals import DEGREE_PRODUCT, THREE_STEP_FLOW, TWO_STEP_FLOW


class Mixture(NamedTuple):
    """The fraction of the draws that is made in each way."""

    uniform: float
    by_degree: float
    two_steps: float
    three_steps: float


def _mixture(graph: Topology) -> Mixture:
    """Return the proportions in which the kinds of negative are drawn on this graph."""
    return Mixture(0.3, 0.2, 0, 0.5) if graph.two_sided else Mixture(0.25, 0.2, 0.25, 0.3)


def draw(trial: Trial, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Draw `count` pairs, and return the ends of those that are negatives."""
    graph = trial.train
    starts, neighbours = graph.csr
    uniform, by_degree, two_steps, three_steps = (round(count * fraction) for fraction in _mixture(graph))

    def below(limit: Tensor | int, size: int) -> Tensor:
        """Draw `size` whole numbers uniformly from 0 to `limit` - 1."""
        return (torch.from_numpy(random.random(size)).to(graph.device) * limit).long()

    def link_end(size: int) -> Tensor:
        """Draw `size` nodes in proportion to their degrees."""
        return neighbours[below(len(neighbours), size)].long()

    def step(nodes: Tensor) -> Tensor:
        """Draw a neighbour of each node."""
        return neighbours[starts[nodes] + below(graph.degree[nodes], len(nodes))].long()

    ends = [[side[below(len(side), uniform)] for side in (graph.side(False), graph.side(True))]]
    if len(neighbours):
        if graph.two_sided:  # half of these draws have both ends on one side, and are dropped
            by_degree *= 2
        middle = link_end(two_steps)
        start = link_end(three_steps)
        ends += [
            [link_end(by_degree), link_end(by_degree)],
            [step(middle), step(middle)],
            [step(start), step(step(start))],
        ]
    x, y = (torch.cat(parts) for parts in zip(*ends))
    is_pair = graph.pair_space.contains(x, y)
    is_negative = is_pair & ~ops.linked(trial.known, x, y)
    return x[is_negative], y[is_negative]


def chance(graph: Topology, signals: dict[str, Tensor]) -> Tensor:
    """Return the chance that one draw gives each pair, from the pairs' signals."""
    mixture = _mixture(graph)
    links = max(graph.num_links, 1)
    space = graph.pair_space
    orders = 2 if space.is_symmetric else 1  # in which a pair's ends can be drawn
    return (
        mixture.uniform * orders / (space.num_sources * space.num_targets)
        + mixture.by_degree * signals[DEGREE_PRODUCT] / (orders * links**2)
        + (mixture.two_steps * signals.get(TWO_STEP_FLOW, 0) + mixture.three_steps * signals[THREE_STEP_FLOW])
        / links
    )
