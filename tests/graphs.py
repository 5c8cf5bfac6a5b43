"""Small graphs of different shapes, as (edges, number of nodes)."""

import networkx as nx
import numpy as np

WORKED = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (3, 4), (2, 4), (4, 5), (5, 6), (1, 7)]


def shuffled(graph, isolated=0):
    """Names that say nothing of degree or age."""
    n = len(graph) + isolated
    name = dict(zip(graph, np.random.default_rng(n).permutation(n).tolist()))
    return [(name[x], name[y]) for x, y in graph.edges], n


def mixed():
    """A clustered part, a star, a clique, a lone link and isolated nodes: ties and special cases."""
    parts = [
        nx.powerlaw_cluster_graph(16, 3, 0.6, seed=1),
        nx.star_graph(4),
        nx.complete_graph(3),
        nx.path_graph(2),
    ]
    return shuffled(nx.disjoint_union_all(parts), isolated=2)


SHAPES = {
    "hubs": shuffled(nx.powerlaw_cluster_graph(150, 4, 0.5, seed=2), isolated=3),
    "dense": shuffled(nx.gnp_random_graph(90, 0.6, seed=3)),
    "grid": shuffled(nx.grid_2d_graph(9, 9)),
    "tree": shuffled(nx.barabasi_albert_graph(120, 1, seed=4)),
    "two-sided": shuffled(nx.complete_bipartite_graph(5, 70)),
    "complete": shuffled(nx.complete_graph(6)),
    "no-links": ([], 4),
}
