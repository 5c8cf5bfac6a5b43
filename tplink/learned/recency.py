"""Ages and half-lives that suit any graph with times, whatever their unit and however uneven its growth.

Both are measured in links: an event's age is the fraction of the graph's links that appeared after it.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE
from tplink.core.topology import TIME, Topology
from tplink.indices import Index, resolve_index

HALFLIVES = [0.01, 0.04, 0.15]
# An old link keeps some weight under the square root, and a link of many events does not drown the rest.
POWER = 0.5


class Ages(NamedTuple):
    """The ages of a graph's E events and m links, from 0 for the latest to nearly 1."""

    link: Tensor  # int64 [E], the position of each event's link in `Topology.named_links`
    of_events: Tensor  # float64 [E]
    of_links: Tensor  # float64 [m], the age of each link's first event

    @classmethod
    def of(cls, graph: Topology) -> "Ages":
        """Measure the ages. A graph that knows only the order of its links has one event for each."""
        if graph.events is None:
            link = torch.arange(graph.num_links, device=graph.device)
            first_times = times = graph.link_attributes[TIME]
        else:
            link = graph.events.link
            times = graph.events.time
            first_times = graph.events.first_times(graph.num_links)
        in_order = first_times.sort().values

        def age(moments: Tensor) -> Tensor:
            """Return the fraction of the links that appeared after each moment."""
            return 1 - torch.searchsorted(in_order, moments, right=True).double() / graph.num_links

        return cls(link, age(times), age(first_times))


def _in_own_unit(graph: Topology, halflives: list[float]) -> list[float]:
    """Return how long the graph took to gain each of these fractions of its links, at its end."""
    assert graph.events is not None
    durations = (graph.events.time.max() - graph.events.first_times(graph.num_links)).sort().values
    durations = durations[int((durations == 0).sum()) :]  # a half-life must be above 0
    if not len(durations):  # all events are at one time, so any half-life gives the same weights
        return [1.0 for _ in halflives]
    return [float(f"{float(durations[int(fraction * len(durations))]):.3g}") for fraction in halflives]


def recent_indices(graph: Topology, halflives: list[float]) -> list[Index]:
    """Return some indices that favour recent events, with each of the half-lives; none without events."""
    if graph.events is None or not graph.num_links:
        return []
    names = ["l3", "pa", "plp" if graph.kind == BIPARTITE else "ra"]
    return [
        resolve_index(f"{name}:power={POWER}:halflife={halflife}", graph.kind, ranking=False)
        for halflife in _in_own_unit(graph, halflives)
        for name in names
    ]
