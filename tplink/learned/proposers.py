"""The cheap indices whose best pairs `stack` ranks on a large graph."""

from dataclasses import replace

from tplink.core.topology import WEIGHT, Topology
from tplink.indices import Index, tagged
from tplink.indices.bipartite.community import Cra
from tplink.indices.bipartite.linkprop import LinkProp
from tplink.indices.bipartite.projected import Cosine, Plp
from tplink.indices.paths import L3
from tplink.indices.tags import SHORTLIST
from tplink.indices.weighted import Weighted
from tplink.learned.groups.directions import LinkBack
from tplink.learned.recency import HALFLIVES, recent_indices
from tplink.learned.uses import Uses
from tplink.learned.weight_range import within_range


def tagged_proposers(graph: Topology, uses: Uses) -> list[Index]:
    """Return the proposers that a model stores."""
    found = tagged(graph, SHORTLIST)
    if uses.lists:  # in a large graph, `linkprop` alone finds more of the best pairs than these three
        return [LinkProp(), *(index for index in found if index not in (Plp(side="target"), Cosine(), Cra()))]
    return found


def proposers_for(graph: Topology, uses: Uses, stored: list[Index]) -> list[Index]:
    """Return the `stored` indices without weights, and those that suit what else the model uses."""
    found = stored
    if WEIGHT in graph.link_attributes:
        found = [replace(index, power=0) if isinstance(index, Weighted) else index for index in stored]
    if graph.directed:
        found = [*found, LinkBack()]
    if uses.weights:
        found = [*found, L3(power=0.5)]
    if uses.times:
        found = [*found, *recent_indices(graph, HALFLIVES[:2])]
    return within_range(graph, found)
