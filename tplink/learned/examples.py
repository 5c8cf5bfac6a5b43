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


class Walker:
    """Draws nodes of a graph, and steps along its links."""

    def __init__(self, graph: Topology, random: np.random.Generator) -> None:
        self.graph = graph
        self.random = random

    def below(self, limit: Tensor | int, size: int) -> Tensor:
        """Draw `size` whole numbers uniformly from 0 to `limit` - 1."""
        return (torch.from_numpy(self.random.random(size)).to(self.graph.device) * limit).long()

    def link_ends(self, size: int) -> Tensor:
        """Draw `size` nodes in proportion to their degrees."""
        neighbours = self.graph.csr.neighbours
        return neighbours[self.below(len(neighbours), size)].long()

    def step(self, nodes: Tensor) -> Tensor:
        """Draw a neighbour of each node."""
        starts, neighbours = self.graph.csr
        return neighbours[starts[nodes] + self.below(self.graph.degree[nodes], len(nodes))].long()


def negatives_among(trial: Trial, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Return those of some drawn pairs of nodes that are negatives."""
    is_negative = trial.train.pair_space.contains(x, y) & ~ops.linked(trial.known, x, y)
    return x[is_negative], y[is_negative]


def draw(trial: Trial, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Draw `count` pairs, and return the ends of those that are negatives."""
    graph = trial.train
    walker = Walker(graph, random)
    uniform, by_degree, two_steps, three_steps = (round(count * fraction) for fraction in _mixture(graph))
    ends = [[side[walker.below(len(side), uniform)] for side in graph.side_ids]]
    if graph.num_links:
        if graph.two_sided:  # half of these draws have both ends on one side, and are dropped
            by_degree *= 2
        middle = walker.link_ends(two_steps)
        start = walker.link_ends(three_steps)
        ends += [
            [walker.link_ends(by_degree), walker.link_ends(by_degree)],
            [walker.step(middle), walker.step(middle)],
            [walker.step(start), walker.step(walker.step(start))],
        ]
    x, y = (torch.cat(parts) for parts in zip(*ends))
    return negatives_among(trial, x, y)


def orders_of_a_pair(graph: Topology) -> int:
    """Return the number of orders in which the two ends of a pair can be drawn."""
    return 2 if graph.pair_space.is_symmetric else 1


def chance(graph: Topology, signals: dict[str, Tensor]) -> Tensor:
    """Return the chance that one draw gives each pair, from the pairs' signals."""
    mixture = _mixture(graph)
    links = max(graph.num_links, 1)
    space = graph.pair_space
    orders = orders_of_a_pair(graph)
    return (
        mixture.uniform * orders / (space.num_sources * space.num_targets)
        + mixture.by_degree * signals[DEGREE_PRODUCT] / (orders * links**2)
        + (mixture.two_steps * signals.get(TWO_STEP_FLOW, 0) + mixture.three_steps * signals[THREE_STEP_FLOW])
        / links
    )
