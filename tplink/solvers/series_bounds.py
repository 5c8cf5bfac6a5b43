"""Bounds on the Katz series Σ (εW)^t of a whole graph, and the proof that it converges.

Vectors have a row for each id. In a directed graph, a source's row is about the walks that start at the node,
and a target's row is about those that end there.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import Adjacency
from tplink.core.topology import remember
from tplink.errors import TplinkError
from tplink.solvers.conjugate import Goal, solve
from tplink.solvers.series import LEAST_ENTRY, LEAST_MARGIN, MOST_STEPS
from tplink_kernels.arrays import Csr

LAST_TERM = 0.01  # the row sums of a directed series are added up until no term exceeds this
LARGEST_SUM = 1e60  # beyond this, the error bounds of the series could overflow
STEPS_BEFORE_EIGENVALUE = 50  # if a directed series takes more steps, λmax says whether to go on
POWER_STEPS = 2000  # the most steps of the power iteration for a directed λmax
EIGENVALUE_ERROR = 1e-5  # relative; a message shows only four digits
TIGHTENING_STEPS = 4  # the steps of a walk for which `entry_bounds` looks at each node's own links


def _step(adjacency: Adjacency, epsilon: float, values: Tensor) -> Tensor:
    """Return εW·values, which makes walks one step longer. Both are [n, 1]."""
    lists = Csr(adjacency.graph.csr.starts, _next_ids(adjacency))
    return epsilon * ops.neighbour_sums(lists, None, values, adjacency.weights)


def _next_ids(adjacency: Adjacency) -> Tensor:
    """Return the id from which a walk goes on, for each position of the adjacency lists."""
    return adjacency.onward.columns if adjacency.graph.directed else adjacency.graph.csr.neighbours


def _on_host(adjacency: Adjacency) -> Any:
    """Return the matrix of `_step`, without ε, as a SciPy array."""
    from scipy.sparse import csr_array

    graph = adjacency.graph
    parts = (adjacency.matrix.values, _next_ids(adjacency), graph.csr.starts)
    return csr_array(tuple(part.cpu().numpy() for part in parts), shape=(graph.num_nodes,) * 2, copy=True)


def _symmetric_eigenvalue(adjacency: Adjacency) -> float:
    """Return λmax of an undirected graph."""
    from scipy.sparse.linalg import eigsh

    start = adjacency.strength.cpu().numpy()
    return float(eigsh(_on_host(adjacency), 1, which="LA", v0=start, tol=EIGENVALUE_ERROR)[0][0])


def _directed_eigenvalue(adjacency: Adjacency) -> float:
    """Return a close upper bound on λmax of a directed graph.

    λmax is the largest of those of the strongly connected components, and for any v > 0, it is at most the
    largest ratio of Wv to v. Averaging v with Wv brings that ratio down, even where the walks are periodic
    and ARPACK would not converge.
    """
    from scipy.sparse.csgraph import connected_components

    sources = adjacency.graph.side(targets=False).cpu().numpy()
    matrix = _on_host(adjacency)[sources][:, sources]
    _, component = connected_components(matrix, connection="strong")
    matrix.data *= np.repeat(component, np.diff(matrix.indptr)) == component[matrix.indices]
    vector = 1 / np.bincount(component)[component]  # it sums to 1 in each component
    bound = math.inf
    for _ in range(POWER_STEPS):
        image = matrix @ vector
        bound = min(bound, float((image / vector).max()))
        growth = np.bincount(component, image)
        if bound <= growth.max() * (1 + EIGENVALUE_ERROR):
            break
        vector = (vector + image / growth.clip(min=LEAST_ENTRY)[component]) / 2
        vector = np.where(growth[component] > 0, vector.clip(min=LEAST_ENTRY), 1)
    return bound


def _too_large(epsilon: float, eigenvalue: float) -> TplinkError:
    """Return the error for a series that diverges."""
    return TplinkError(
        f"katz: epsilon={epsilon} is too large for this graph: the series converges only below"
        f" 1/λmax = {1 / eigenvalue:.4g}"
    )


def _symmetric_row_sums(adjacency: Adjacency, epsilon: float) -> Tensor:
    """Return `row_sums` of an undirected graph.

    Any v > 0 with εWv < v proves that the series converges, and CG finds one exactly when it does.
    """
    ones = torch.ones_like(adjacency.graph.degree)[:, None]
    goal = Goal(absolute=1e-3, longest=1 / LEAST_MARGIN)
    solved = solve(lambda block: block - _step(adjacency, epsilon, block), ones, torch.clone, goal)
    sums = _step(adjacency, epsilon, solved.solution)
    margin = (solved.solution - sums).min()
    if not (solved.converged and solved.solution.min() > 0 and margin > 0):
        raise _too_large(epsilon, _symmetric_eigenvalue(adjacency))
    return sums / margin


def _require_convergence(adjacency: Adjacency, epsilon: float) -> None:
    """Raise an error unless the series of a directed graph can converge within MOST_STEPS."""
    eigenvalue = _directed_eigenvalue(adjacency)
    rate = epsilon * eigenvalue
    if rate >= 1 - LEAST_MARGIN:
        raise _too_large(epsilon, eigenvalue)
    if rate**MOST_STEPS > LAST_TERM:
        raise TplinkError(
            f"katz: epsilon={epsilon} is so near 1/λmax = {1 / eigenvalue:.4g} that the series would take"
            f" over {MOST_STEPS:,} steps; lower it"
        )


def _directed_row_sums(adjacency: Adjacency, epsilon: float) -> Tensor:
    """Return `row_sums` of a directed graph, by adding up the terms.

    If no row of a term sums to more than t < 1, all later terms add at most the fraction t of the whole.
    """
    term = torch.ones_like(adjacency.graph.degree)[:, None]
    sums = torch.zeros_like(term)
    for steps in range(1, MOST_STEPS + 1):
        term = _step(adjacency, epsilon, term)
        sums += term
        largest = float(term.max())
        if largest <= LAST_TERM:
            return sums / (1 - largest)
        if steps == STEPS_BEFORE_EIGENVALUE or largest > LARGEST_SUM:
            _require_convergence(adjacency, epsilon)
        if largest > LARGEST_SUM:
            raise TplinkError(f"katz: with epsilon={epsilon}, scores would exceed {LARGEST_SUM:g}; lower it")
    raise TplinkError(f"katz: the series did not converge in {MOST_STEPS:,} steps; lower epsilon={epsilon}")


def row_sums(adjacency: Adjacency, epsilon: float) -> Tensor:
    """Return a close upper bound on the sum of each row of the series, [n, 1]. Refuse one that diverges."""
    find = _directed_row_sums if adjacency.graph.directed else _symmetric_row_sums
    return remember(adjacency.graph, row_sums, (adjacency, epsilon), lambda: find(adjacency, epsilon))


def entry_bounds(adjacency: Adjacency, epsilon: float, least_length: int) -> Tensor:
    """Bound what the walks of at least `least_length` ≥ 2 steps add to any entry of each row, [n].

    A walk's last step reaches a given node in at most one way, which is at best the heaviest link of the node
    before it.
    """
    bounds = row_sums(adjacency, epsilon)
    if adjacency.weights is not None:
        heaviest = adjacency.heaviest[:, None]
        bounds = bounds * heaviest.max()
        for _ in range(TIGHTENING_STEPS):
            bounds = _step(adjacency, epsilon, heaviest + bounds)
    for _ in range(least_length - 2):
        bounds = _step(adjacency, epsilon, bounds)
        if bounds.max() < LEAST_ENTRY:
            break
    return epsilon * bounds[:, 0]
