"""The Chebyshev filter's lists for all sources, against the same filter in SciPy on the same threads."""

import logging
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp

from benchmarks.tools import Tplink
from benchmarks.verify import assert_same
from benchmarks.workload import bipartite_workload, markdown, peak_megabytes, timed

TOP = 20
SCIPY_BLOCK = 16  # sources at a time. Wider blocks leave the cache, and are slower.
NEGLIGIBLE_SCORE = 1e-12
COLUMNS = ["tplink s", "our peak MB", "SciPy s", "ratio"]


def scipy_lists(work, threads):
    """Return the (source, target, score) arrays of `chebyshev`. Sparse products release the GIL."""
    from tplink.indices.bipartite.chebyshev import Chebyshev, coefficients

    settings = Chebyshev()
    polynomial = coefficients(settings.order, settings.flatness)
    links = sp.csr_array((np.ones(len(work.edges)), tuple(work.edges.T)), shape=work.num_nodes)
    target_degree = links.sum(0)
    normalised = (sp.diags_array(links.sum(1) ** -0.5) @ links @ sp.diags_array(target_degree**-0.5)).tocsr()
    back = (-4 * normalised.T).tocsr()
    scale = target_degree[:, None] ** settings.beta
    top = min(TOP, links.shape[1])

    def lists_from(first):
        """Filter one block of sources, and pick the best targets of each."""
        rows = links[first : first + SCIPY_BLOCK]
        previous = np.ascontiguousarray(rows.T.toarray()) / scale
        current = previous + back @ (normalised @ previous) / 2
        total = polynomial[0] * previous + polynomial[1] * current
        for coefficient in polynomial[2:]:
            following = back @ (normalised @ current)
            following += 2 * current
            following -= previous
            total += coefficient * following
            previous, current = current, following
        scores = np.ascontiguousarray((total * scale).T)
        scores[scores == 0] = -np.inf
        scores[rows.nonzero()] = -np.inf
        row = np.repeat(np.arange(len(scores)), top)
        target = np.argpartition(scores, -top)[:, -top:].ravel()
        values = scores[row, target]
        is_listed = values > -np.inf
        return first + row[is_listed], target[is_listed], values[is_listed]

    with ThreadPoolExecutor(threads) as pool:
        blocks = pool.map(lists_from, range(0, links.shape[0], SCIPY_BLOCK))
        return tuple(np.concatenate(column) for column in zip(*blocks))


def our_lists(work, threads):
    """Return tplink's lists, their seconds with all that is prepared for them, and the peak of memory."""
    logging.disable(logging.WARNING)
    tool = Tplink(work, threads)
    tool.tp.recommend(tool.graph, "chebyshev", TOP, nodes=[0])  # loads the kernels
    tool.forget()
    table, seconds = timed(lambda: tool.tp.recommend(tool.graph, "chebyshev", TOP))
    return tuple(column.to_numpy() for _, column in table.items()), seconds, peak_megabytes()


def run(source, num_pairs, threads):
    work = bipartite_workload(source, 0)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        ours, seconds, peak = process.submit(our_lists, work, threads).result()
    theirs, their_seconds = timed(lambda: scipy_lists(work, threads))
    assert_same(ours, theirs, NEGLIGIBLE_SCORE)
    row = [f"{seconds:.1f}", peak, f"{their_seconds:.1f}", f"{their_seconds / seconds:.1f}"]
    return f"{work}\n\n{markdown(COLUMNS, [row])}"
