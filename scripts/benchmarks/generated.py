"""Graphs that need no file, as [E, 2] links."""

import numpy as np

EXPONENT, MEAN_DEGREE = 2.7, 10


def grid(side):
    node = np.arange(side * side).reshape(side, side)
    ends = [(node[:, :-1], node[:, 1:]), (node[:-1], node[1:])]
    return np.concatenate([np.stack([a.ravel(), b.ravel()], axis=1) for a, b in ends])


def heavy_tailed(links):
    """Chung-Lu: both ends are drawn by weights that give degrees a power law. Names are shuffled."""
    random, n = np.random.default_rng(0), 2 * links // MEAN_DEGREE
    weights = np.arange(1, n + 1) ** (-1 / (EXPONENT - 1))
    ends = np.repeat(random.permutation(n), random.multinomial(2 * links, weights / weights.sum()))
    return random.permutation(ends).reshape(-1, 2)


def clustered(links):
    """A social graph: half of the links lie within groups of a few to some hundred nodes."""
    random = np.random.default_rng(1)
    edges = heavy_tailed(links)
    n = 2 * links // MEAN_DEGREE
    ends = np.cumsum(np.minimum(8 * (1 + random.pareto(1.5, n)), 500).astype(int))
    starts = np.concatenate([[0], ends])
    inside = edges[: links // 2]
    group = ends.searchsorted(inside[:, 0], side="right")
    inside[:, 1] = random.integers(starts[group], np.minimum(ends[group], n))
    return edges


def dense(nodes, links):
    """Uniform pairs. At the size of STRING's human network, a batch takes over 2³¹ steps."""
    return np.random.default_rng(0).integers(0, nodes, (links, 2))


GENERATED = {
    "dense-6M": lambda: dense(19_600, 7_000_000),
    "heavy-100K": lambda: heavy_tailed(10**5),
    "grid": lambda: grid(708),
    "clustered-1M": lambda: clustered(10**6),
    "heavy-1M": lambda: heavy_tailed(10**6),
    "heavy-10M": lambda: heavy_tailed(10**7),
}
