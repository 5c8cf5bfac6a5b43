"""Signals from one way to weigh the links: by their own weights at some power, or by their recency."""

from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import adjacency_of
from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.topology import WEIGHT, Topology
from tplink.indices import resolve_index
from tplink.learned.groups.base import SignalGroup, at_both_ends
from tplink.learned.groups.directions import LINK_BACK, turned_round
from tplink.learned.signals import Named

POWERS = [0.5, 1]  # the structural signals stand for the power 0
WIDEST_RATIO = 1e9  # of a weight to the median, so that a product of three fits the trees' float32
STRENGTH_PRODUCT = "product of the strengths"
THREE_STEPS = "paths of three steps (l3)"
# The indices whose scores are signals, with the names of those signals.
ONE_SIDED = {
    "cn": "common neighbours",
    "ra": "resource allocation (ra)",
    "salton": "share of common neighbours",
}
TWO_SIDED = {
    "cosine": "likeness of first to the other's neighbours",
    "cosine:side=target": "likeness of second to the other's neighbours",
}
INDICES = {UNIPARTITE: ONE_SIDED, BIPARTITE: TWO_SIDED, DIRECTED: ONE_SIDED | TWO_SIDED}


def reweighted(graph: Topology, weights: Tensor | None) -> Topology:
    """Return the graph with other weights [m], or with none. It shares all that does not depend on them."""
    if weights is None and WEIGHT not in graph.link_attributes:
        return graph
    view = object.__new__(type(graph))
    vars(view).update(vars(graph))
    view.remembered = {}
    view.link_attributes = {name: values for name, values in graph.link_attributes.items() if name != WEIGHT}
    if weights is not None:
        view.link_at = graph.link_at  # computed once for all views
        view.link_attributes[WEIGHT] = weights
    return view


class WeightedSignals(SignalGroup):
    """The strengths of the ends, and the paths between them. `title` ends the name of each signal."""

    def __init__(self, graph: Topology, weights: Tensor, title: str) -> None:
        self.graph = reweighted(graph, weights.clamp(1 / WIDEST_RATIO, WIDEST_RATIO))
        self.title = title
        self.adjacency = adjacency_of(self.graph, power=1)
        self.strength = self.adjacency.strength
        self.of_nodes = {
            "strength of {end}": self.strength,
            "mean link weight of {end}": self.strength / graph.degree,
        }
        if graph.directed:
            self.of_nodes["strength of {end} in the other direction"] = self.strength[graph.twin]

    def name_of(self, signal: str) -> str:
        """Return the full name of one of this group's signals."""
        return f"{signal}, {self.title}"

    def _signals(self, pairs: Pairs) -> Named:
        """Yield the signals under their short names."""
        kind = self.graph.kind
        yield from at_both_ends(self.of_nodes, pairs)
        strengths = self.strength[pairs.x] * self.strength[pairs.y]
        yield STRENGTH_PRODUCT, strengths
        three_steps = resolve_index("l3", kind, ranking=False).score(pairs)
        yield THREE_STEPS, three_steps
        yield f"{THREE_STEPS} / strengths", three_steps / strengths.sqrt()
        for text, name in INDICES[kind].items():
            yield name, resolve_index(text, kind, ranking=False).score(pairs)
        if self.graph.directed:
            backwards = turned_round(pairs)
            is_link = backwards.linked > 0
            weights = self.adjacency.weight_of(backwards.x[is_link], backwards.y[is_link])
            yield LINK_BACK, backwards.linked.masked_scatter(is_link, weights)

    def of_pairs(self, pairs: Pairs) -> Named:
        for name, values in self._signals(Pairs(self.graph, pairs.x, pairs.y, pairs.workspace)):
            yield self.name_of(name), values


def weight_groups(graph: Topology) -> list[WeightedSignals]:
    """Return a group for each power of the graph's own weights. Their unit does not matter."""
    weights = graph.link_attributes[WEIGHT]
    relative = weights / weights.median()
    return [
        WeightedSignals(graph, ops.power(relative, power), f"with weights to the power {power}")
        for power in POWERS
    ]
