"""The weighted and directed forms as dense NumPy. w[x, y] is the weight of the link x → y."""

import numpy as np

import oracle_bipartite
from oracle import over

TWO_STEP = ["cn", "ra", "aa", "jaccard", "salton", "sorensen", "hpi", "hdi", "lhn"]
ONE_KIND = [*TWO_STEP, "pa", "l3", "lp", "pic"]
PROJECTED = ["plp", "bpr", "cosine", "pmis"]


def _two_step(w, name, paths="forward"):
    from_x, from_y = {"forward": (w, w.T), "out": (w, w), "in": (w.T, w.T)}[paths]
    n, qx, qy = from_x @ from_y.T, (from_x**2).sum(1)[:, None], (from_y**2).sum(1)
    return {
        "cn": lambda: n,
        "ra": lambda: over(from_x, from_y.sum(0)) @ from_y.T,
        "aa": lambda: over(from_x, np.log(np.maximum((from_y > 0).sum(0), 1))) @ from_y.T,
        "jaccard": lambda: over(n, qx + qy - n),
        "salton": lambda: over(n, np.sqrt(qx * qy)),
        "sorensen": lambda: over(2 * n, qx + qy),
        "hpi": lambda: over(n, np.minimum(qx, qy)),
        "hdi": lambda: over(n, np.maximum(qx, qy)),
        "lhn": lambda: over(n, qx * qy),
    }[name]()


def _capacity(lists, links, beta, direct):
    """IC between the rows of `lists`, by the columns that they share."""
    a = lists > 0
    widest = np.array([(a * row * a.sum(0)).max(1) for row in a])
    capacity = (direct * links + over(lists @ lists.T, widest - 1)) ** beta
    return capacity * (1 - np.eye(len(a)))


def _pic(w, beta=0.9, direct=1.0):
    return _capacity(w, w, beta, direct) @ w + w @ _capacity(w.T, w, beta, direct)


def _projected(w, name, side="source"):
    if side == "target":
        return _projected(w.T, name).T
    s, q, spread = w.sum(1), (w**2).sum(1), over(w, w.sum(0)) @ w.T
    similarity = {
        "pmis": lambda: sum(oracle_bipartite.pattern_terms((w > 0) * 1.0)[:2]) + w @ w.T,
        "plp": lambda: over(2 * spread, s[:, None] + s),
        "bpr": lambda: over(spread, (w > 0).sum()),
        "cosine": lambda: over(w @ w.T, np.sqrt(np.outer(q, q))),
    }[name]()
    return similarity * (1 - np.eye(len(w))) @ w


def scores(w, index):
    name, *settings = index.split(":")
    settings = {
        key: value if value.isalpha() else float(value) for key, value in (s.split("=") for s in settings)
    }
    w = np.where(w > 0, np.where(w > 0, w, 1) ** settings.pop("power", 1), 0)
    relative = w / w[w > 0].mean()
    if name in TWO_STEP:
        return _two_step(w, name, **settings)
    if name in PROJECTED:
        return _projected(w, name, **settings)
    return {
        "pa": lambda: np.outer(w.sum(1), w.sum(0)),
        "l3": lambda: over(over(w, np.sqrt(w.sum(0))) @ w.T, np.sqrt(w.sum(1))) @ w,
        "lp": lambda: relative @ relative @ (np.eye(len(w)) + settings.get("alpha", 0.001) * relative),
        "pic": lambda: _pic(relative, **settings),
    }[name]()
