"""Every index as dense NumPy, straight from its definition. It shares nothing with tplink."""

import numpy as np

LOCAL = ["cn", "ra", "aa", "jaccard", "salton", "sorensen", "hpi", "hdi", "lhn", "pa", "car"]
INDICES = ["pic", *LOCAL, "lp", "l3"]
VARIANTS = [
    "pic:beta=0.4",
    "pic:beta=0",
    "pic:direct=0",
    "pic:beta=2.5:direct=0.3",
    "lp:alpha=0.5",
    "lp:alpha=0",
]


def adjacency(edges, n):
    a = np.zeros((n, n))
    for x, y in edges:
        if x != y:
            a[x, y] = a[y, x] = 1
    return a


def _over(top, bottom):
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0)


def _pic(a, beta=0.9, direct=1.0):
    k = a.sum(1)
    widest = np.array([(a * row * k).max(1) for row in a])
    capacity = (direct * a + _over(a @ a, widest - 1)) ** beta
    np.fill_diagonal(capacity, 0)
    return capacity @ a + a @ capacity


def _car(a):
    return (a @ a) * np.array([((a * row) @ a * (a * row)).sum(1) / 2 for row in a])


def scores(a, index):
    name, *settings = index.split(":")
    settings = {key: float(value) for key, value in (setting.split("=") for setting in settings)}
    k, n = a.sum(1), a @ a
    kx, ky, root = k[:, None], k[None, :], np.diag(_over(1, np.sqrt(k)))
    return {
        "pic": lambda: _pic(a, **settings),
        "cn": lambda: n,
        "ra": lambda: a @ np.diag(_over(1, k)) @ a,
        "aa": lambda: a @ np.diag(_over(1, np.log(np.maximum(k, 1)))) @ a,
        "jaccard": lambda: _over(n, kx + ky - n),
        "salton": lambda: _over(n, np.sqrt(kx * ky)),
        "sorensen": lambda: _over(n, (kx + ky) / 2),
        "hpi": lambda: _over(n, np.minimum(kx, ky)),
        "hdi": lambda: _over(n, np.maximum(kx, ky)),
        "lhn": lambda: _over(n, kx * ky),
        "pa": lambda: kx * ky,
        "car": lambda: _car(a),
        "lp": lambda: n + settings.get("alpha", 0.001) * (n @ a),
        "l3": lambda: a @ root @ a @ root @ a,
    }[name]()


def _best(rows, top):
    """Scores that agree to ten digits tie, and go by name. The nudge keeps an exact half off the edge."""
    return sorted(rows, key=lambda row: (-float(f"{row[2] * (1 + 1e-13):.9e}"), row[0], row[1]))[:top]


def _open_pairs(a, s, exclude):
    return (a + adjacency(exclude or [], len(a)) + np.eye(len(a)) == 0) & (s != 0)


def predict(a, s, top, candidates=None, exclude=None):
    allowed = set(range(len(a)) if candidates is None else candidates)
    pairs = zip(*_open_pairs(a, s, exclude).nonzero())
    return _best([(x, y, s[x, y]) for x, y in pairs if y in allowed and (x < y or x not in allowed)], top)


def recommend(a, s, top, nodes=None, candidates=None, exclude=None):
    is_open, allowed = _open_pairs(a, s, exclude), set(range(len(a)) if candidates is None else candidates)
    sources = range(len(a)) if nodes is None else nodes
    return [row for x in sources for row in _best([(x, y, s[x, y]) for y in allowed if is_open[x, y]], top)]


def assert_same(table, expected):
    assert list(table.columns) == ["source", "target", "score"]
    assert list(zip(table.source, table.target)) == [row[:2] for row in expected]
    np.testing.assert_allclose(table.score, [row[2] for row in expected], rtol=1e-9)
