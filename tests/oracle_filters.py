"""Popularity, LinkProp, the Chebyshev filter and PageRank as dense NumPy. w[x, y] weighs the link x → y."""

import numpy as np

from oracle import over


def _to_power(strength, exponent):
    return np.where(strength > 0, np.where(strength > 0, strength, 1) ** exponent, 0)


def popular(w, kind):
    incoming = np.broadcast_to((w > 0).sum(0), w.shape).astype(float)
    return incoming + incoming.T if kind == "unipartite" else incoming


def linkprop(w, kind, a=0.5, b=0.67, c=0.34):
    of_sources, of_targets = w.sum(1), w.sum(0)
    two_steps = (w * _to_power(of_targets, -a)) @ w.T * _to_power(of_sources, -b)
    return two_steps @ w * _to_power(of_targets, -c)


def chebyshev_matrix(w, order=8, flatness=1.5, beta=0.4, rank=0):
    """The matrix that a source's row is multiplied by, from the eigenvalues of P, with no recurrence."""
    order = int(order)
    normalised = over(w, np.sqrt(np.outer(w.sum(1), w.sum(0))))
    eigenvalues, vectors = np.linalg.eigh(normalised.T @ normalised)
    response = np.zeros_like(eigenvalues)
    for n in range(order + 1):
        total = 0
        for j in range(order + 1):
            x = np.cos((order - j) * np.pi / order) if 2 * j != order else 0
            height = 0.5 - 0.5 * np.sign(x) * abs(x) ** flatness
            total += height * np.cos(n * (order + 0.5 - j) * np.pi / (order + 1))
        coefficient = total * (2 if n else 1) / (order + 1)
        response += coefficient * np.cos(n * np.arccos((1 - 2 * eigenvalues).clip(-1, 1)))
    response += 0.2 * (np.arange(len(response))[::-1] < rank) * (eigenvalues > 1e-10)
    return _to_power(w.sum(0), -beta)[:, None] * ((vectors * response) @ vectors.T) * w.sum(0) ** beta


def chebyshev(w, kind, **settings):
    values = w @ chebyshev_matrix(w, **settings)
    return values * (abs(values) > 1e-13)


def pagerank(w, kind, restart=0.15, dense=0):
    if kind == "bipartite":
        whole = np.block([[np.zeros((len(w),) * 2), w], [w.T, np.zeros((len(w.T),) * 2)]])
        return pagerank(whole, "directed", restart)[: len(w), len(w) :]
    visits = restart * np.linalg.inv(np.eye(len(w)) - (1 - restart) * over(w, w.sum(1, keepdims=True)))
    visits *= np.linalg.matrix_power(np.eye(len(w)) + (w > 0), len(w)) > 0
    return visits + visits.T if kind == "unipartite" else visits


def scores(w, kind, index):
    name, *texts = index.split(":")
    settings = {key: float(value) for key, value in (text.split("=") for text in texts)}
    formula = {"popular": popular, "linkprop": linkprop, "chebyshev": chebyshev, "pagerank": pagerank}[name]
    return formula(_to_power(w, settings.pop("power", 1)), kind, **settings)
