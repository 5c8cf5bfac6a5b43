"""The cheap indices whose best pairs `stack` ranks on a large graph."""

from dataclasses import replace

from tplink.core.topology import WEIGHT, Topology
from tplink.indices import Index
from tplink.indices.paths import L3
from tplink.indices.weighted import Weighted
from tplink.learned.groups.directions import LinkBack
from tplink.learned.recency import HALFLIVES, recent_indices
from tplink.learned.uses import Uses
from tplink.learned.weight_range import within_range


def proposers_for(graph: Topology, uses: Uses, tagged: list[Index]) -> list[Index]:
    """Return the `tagged` indices without weights, and those that suit what else the model uses."""
    found = tagged
    if WEIGHT in graph.link_attributes:
        found = [replace(index, power=0) if isinstance(index, Weighted) else index for index in tagged]
    if graph.directed:
        found = [*found, LinkBack()]
    if uses.weights:
        found = [*found, L3(power=0.5)]
    if uses.times:
        found = [*found, *recent_indices(graph, HALFLIVES[:2])]
    return within_range(graph, found)
