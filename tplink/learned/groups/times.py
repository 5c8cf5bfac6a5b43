"""Signals from the times of links: how active each end has lately been, and paths over recent links."""

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.events import sum_by_link
from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.learned.examples import orders_of_a_pair
from tplink.learned.groups.base import DrawingGroup, at_both_ends
from tplink.learned.groups.weights import STRENGTH_PRODUCT, WeightedSignals
from tplink.learned.recency import HALFLIVES, POWER, Ages
from tplink.learned.signals import Named

LEAST_AGE = 0.01  # added to a node's age, so that a node that has just joined has a finite rate


def _over_links(graph: Topology, of_links: Tensor, reduction: str) -> Tensor:
    """Return the "min" or the "max" of values [m] over each node's links in either direction, [n]."""
    nodes = graph.node_rank(torch.cat(graph.named_links))
    by_rank = torch.zeros_like(graph.degree)
    by_rank.scatter_reduce_(0, nodes, of_links.repeat(2), f"a{reduction}", include_self=False)
    return by_rank[graph.node_rank(graph.name_rank)]


class TimeSignals(DrawingGroup):
    """The ages of the ends, and the weighted signals under each of several ways to favour recent links."""

    def __init__(self, graph: Topology) -> None:
        self.graph = graph
        ages = Ages.of(graph)

        def weighted(weights: Tensor, title: str) -> WeightedSignals:
            """Return the signals under these weights [m]."""
            return WeightedSignals(graph, ops.power(weights, POWER), title)

        def by_events(of_events: Tensor, title: str) -> WeightedSignals:
            """Return the signals under the sums of the weights of each link's events."""
            return weighted(sum_by_link(ages.link, of_events, graph.num_links), title)

        self.groups = [
            *(
                by_events(
                    torch.exp2(-ages.of_events / halflife), f"by recent events (half-life {halflife:.0%})"
                )
                for halflife in HALFLIVES
            ),
            *(
                weighted(torch.exp2(-ages.of_links / halflife), f"by new links (half-life {halflife:.0%})")
                for halflife in HALFLIVES[:2]
            ),
            by_events(torch.ones_like(ages.of_events), "by the number of events"),
        ]
        self.latest = self.groups[0]  # negatives are drawn by its strengths
        last_event = ages.of_links.scatter_reduce(0, ages.link, ages.of_events, "amin")
        age = _over_links(graph, ages.of_links, "max")
        self.waits = {
            "time since the last event of {end}": _over_links(graph, last_event, "min"),
            "time since the last new link of {end}": _over_links(graph, ages.of_links, "min"),
        }
        self.of_nodes = {
            **self.waits,
            "age of {end}": age,
            "rate of new links of {end}": graph.degree / (age + LEAST_AGE),
        }
        self.side_strengths = [self.latest.strength[side].cpu().numpy() for side in graph.side_ids]

    def of_pairs(self, pairs: Pairs) -> Named:
        yield from at_both_ends(self.of_nodes, pairs)
        for name, waits in self.waits.items():
            yield name.format(end="the less active end"), waits[pairs.x].maximum(waits[pairs.y])
        for group in self.groups:
            yield from group.of_pairs(pairs)

    def draw(self, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Draw each end in proportion to its latest activity."""
        x, y = (
            side[
                torch.from_numpy(random.choice(len(side), count, p=strength / strength.sum())).to(side.device)
            ]
            for side, strength in zip(self.graph.side_ids, self.side_strengths)
        )
        return x, y

    def chance(self, signals: dict[str, Tensor]) -> Tensor:
        of_sources, of_targets = (float(strength.sum()) or 1 for strength in self.side_strengths)
        product = signals[self.latest.name_of(STRENGTH_PRODUCT)]
        return orders_of_a_pair(self.graph) * product / (of_sources * of_targets)
