"""The popularity baseline, which recommends the same well-linked nodes to everyone."""

import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.topology import Topology, per_graph
from tplink.indices.base import Index
from tplink.indices.registry import register
from tplink.indices.terms import X_NAME, Y_NAME, Terms
from tplink.scans import DegreeScan, Scan


@per_graph
def _popularity(graph: Topology) -> Tensor:
    """Return what each node adds to the score of its pairs, [n]: its degree or, for a source, nothing."""
    return graph.degree * graph.is_target if graph.two_sided else graph.degree


@register
class Popular(Index):
    """Popularity: the degree of the target, or kx + ky where the two ends are alike"""

    name = "popular"
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)
    takes_newcomers = True

    def score(self, pairs: Pairs) -> Tensor:
        return torch.add(*pairs.at_ends(_popularity(pairs.graph)))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [DegreeScan(graph, torch.add, strength=_popularity(graph))]

    def terms(self, pair: Pairs) -> list[Terms]:
        links = "links to" if pair.graph.directed else "links of"
        values = torch.cat(pair.at_ends(_popularity(pair.graph)))
        return [Terms(values, labels=[f"{links} {X_NAME}", f"{links} {Y_NAME}"])]
