"""Every bipartite index as dense NumPy over the biadjacency matrix b, straight from its definition."""

import numpy as np

import oracle
from oracle import over

INDICES = [
    "pa",
    "l3",
    "plp",
    "bpr",
    "cosine",
    "pmis",
    "cn",
    "jaccard",
    "car",
    "cjc",
    "caa",
    "cra",
    *oracle.GLOBAL,
]
VARIANTS = ["pmis:side=target", "pmis:scale=minmax", "plp:side=target", "cosine:side=target"]


def biadjacency(edges, shape):
    b = np.zeros(shape)
    for x, y in edges:
        b[x, y] = 1
    return b


def pattern_terms(b, scale="none"):
    """PE, MI and WP, each 0 where there is no pattern."""
    shared = b @ b.T * (1 - np.eye(len(b)))
    pattern = (shared > 0) * 1.0
    terms = [oracle.energy(pattern), np.round(oracle.information(pattern), 9), shared]
    if scale == "minmax" and pattern.any():
        terms = [np.round(term, 9) - np.round(term, 9)[shared > 0].min() for term in terms]
        terms = [over(term, term[shared > 0].max()) for term in terms]
    return [term * pattern for term in terms]


def _projected(b, name, side="source", scale="none"):
    if side == "target":
        return _projected(b.T, name, scale=scale).T
    k, spread = b.sum(1), over(b, b.sum(0)) @ b.T
    similarity = {
        "pmis": lambda: sum(pattern_terms(b, scale)),
        "plp": lambda: over(2 * spread, k[:, None] + k),
        "bpr": lambda: over(spread, b.sum()),
        "cosine": lambda: over(b @ b.T, np.sqrt(np.outer(k, k))),
    }[name]()
    return similarity * (1 - np.eye(len(b))) @ b


def scores(b, index):
    name, *settings = index.split(":")
    if name in ("pmis", "plp", "bpr", "cosine"):
        return _projected(b, name, **dict(setting.split("=") for setting in settings))
    if name in oracle.GLOBAL:
        whole = np.block([[np.zeros((len(b),) * 2), b], [b.T, np.zeros((len(b.T),) * 2)]])
        return oracle.scores(whole, index)[: len(b), len(b) :]
    ku, kv = b.sum(1), b.sum(0)
    paths, nodes, degrees = b @ b.T @ b, (b @ b.T > 0) @ b + b @ (b.T @ b > 0), ku[:, None] + kv

    def inner(weight):
        return b * weight(kv) @ b.T @ b + b @ b.T * weight(ku) @ b

    return {
        "pa": np.outer(ku, kv),
        "l3": over(over(b, np.sqrt(kv)) @ b.T, np.sqrt(ku)) @ b,
        "cn": nodes,
        "jaccard": over(nodes, degrees),
        "car": nodes * paths,
        "cjc": over(nodes * paths, degrees),
        "cra": inner(lambda k: over(1, k)),
        "caa": inner(lambda k: over(1, np.log2(np.maximum(k, 1)))),
    }[name]


def _open(b, s, candidates, exclude):
    is_open = (b + biadjacency(exclude or [], b.shape) == 0) & (s != 0)
    return is_open & np.isin(
        np.arange(b.shape[1]), list(range(b.shape[1]) if candidates is None else candidates)
    )


def predict(b, s, top, candidates=None, exclude=None):
    return oracle.best([(x, y, s[x, y]) for x, y in np.argwhere(_open(b, s, candidates, exclude))], top)


def recommend(b, s, top, nodes=None, by="source", candidates=None, exclude=None):
    if by == "target":
        rows = recommend(b.T, s.T, top, nodes, "source", candidates, [pair[::-1] for pair in exclude or []])
        return [(x, y, value) for y, x, value in rows]
    is_open, sources = _open(b, s, candidates, exclude), range(len(b)) if nodes is None else nodes
    return [
        row for x in sources for row in oracle.best([(x, y, s[x, y]) for y in is_open[x].nonzero()[0]], top)
    ]
