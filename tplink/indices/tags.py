"""Tags say where an index takes part without being asked for by name."""

from collections.abc import Callable
from typing import NamedTuple

from tplink.core.topology import Topology

EVALUATE = "evaluate"  # `evaluate` compares it by default, and `auto` tries it
AUTO = "auto"  # `auto` tries it
STACK = "stack"  # its score is a signal of `stack`
SHORTLIST = "shortlist"  # its best pairs are among those that `stack` ranks on a large graph
TAG_NAMES = [EVALUATE, AUTO, STACK, SHORTLIST]

SMALL_NODES = 3000  # the most nodes of a graph whose pairs can all be scored quickly
SMALL_DEGREE = 1000  # below this, Katz converges with its default epsilon
COMPARED_NODES = 50_000  # the most nodes whose features are all compared with each other unasked
FEW_LINKS = 100_000  # the most links of a graph on which many indices can be tried quickly


def is_small(graph: Topology) -> bool:
    """Say whether a graph is small enough for indices that work on all its pairs."""
    return graph.num_nodes <= SMALL_NODES and graph.max_degree < SMALL_DEGREE


def has_few_links(graph: Topology) -> bool:
    """Say whether a graph is small enough to try many indices, or many splits, on."""
    return graph.num_links <= FEW_LINKS


def is_unipartite(graph: Topology) -> bool:
    """Say whether a graph has only one kind of node."""
    return not graph.two_sided


def has_features(graph: Topology) -> bool:
    """Say whether the nodes of a graph have features."""
    return graph.node_features is not None


def can_rank_by_features(graph: Topology) -> bool:
    """Say whether a graph has features, and few enough nodes to compare all pairs within a minute or so."""
    return has_features(graph) and graph.num_nodes <= COMPARED_NODES


class Tag(NamedTuple):
    """A tag for other `settings` than the defaults, such as "beta=0.4", or for only some graphs."""

    name: str
    settings: str = ""
    only_if: Callable[[Topology], bool] | None = None
