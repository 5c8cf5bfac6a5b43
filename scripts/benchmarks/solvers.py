"""Katz, ACT and Cos+ against dense NumPy, SciPy's iterations and NetworKit's projection."""

import logging
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.tools import Tplink, symmetric_matrix
from benchmarks.verify import TOLERANCE
from benchmarks.workload import make_workload, markdown, peak_megabytes, timed

EPSILON, FEW_PAIRS, MEASURED_PAIRS = 0.001, 128, 400
NETWORKIT_TOLERANCE = 0.25  # it then solves for log₂ n / 0.25² columns
SKETCHES = [8, 16, 32, 64, 128, 256]
COLUMNS = ["job", "peer", "peer s", "peer's error", "tplink s", "our error", "our peak MB", "ratio"]


def _ours(work, threads, index, pairs):
    logging.disable(logging.WARNING)
    tool = Tplink(work, threads)
    tool.tp.score(
        tool.tp.load("example:scalefree:nodes=3000"), [(0, 9)], [index, "act:sketch=8"]
    )  # loads kernels
    scores, seconds = timed(lambda: tool.score(index, pairs))
    return scores.numpy(), seconds, peak_megabytes()


def ours(*job):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_ours, *job).result()


def errors(got, exact, floor=1e-280):
    return abs(got - exact) / np.maximum(abs(exact), floor)


def row(job, peer, their_seconds, their_error, seconds, error, peak):
    figures = [f"{their_seconds:.2f}", f"{their_error:.1e}", f"{seconds:.2f}", f"{error:.1e}", peak]
    return [job, peer, *figures, f"{their_seconds / seconds:.1f}"]


def components(a):
    from scipy.sparse.csgraph import connected_components

    return connected_components(a, directed=False)[1]


def dense_numpy(a, index, x, y):
    part, a = components(a), a.toarray()
    if index == "katz":
        return np.linalg.inv(np.eye(len(a)) - EPSILON * a)[x, y]
    inverse = np.linalg.pinv(np.diag(a.sum(1)) - a, 1e-12, hermitian=True)
    xy, xx, yy = inverse[x, y], inverse.diagonal()[x], inverse.diagonal()[y]
    with np.errstate(all="ignore"):
        return np.where(
            part[x] == part[y], 1 / (xx + yy - 2 * xy) if index == "act" else xy / np.sqrt(xx * yy), 0
        )


def all_pairs(work, threads):
    pairs = np.argwhere(np.tri(work.num_nodes, k=-1))
    for index in ["katz", "act", "cosplus"]:
        exact, theirs = timed(lambda index=index: dense_numpy(symmetric_matrix(work), index, *pairs.T))
        got, seconds, peak = ours(work, threads, index, pairs)
        error = errors(got, exact, 1e-4 if index == "cosplus" else 1e-280).max()
        assert error <= TOLERANCE
        yield row(
            f"`{index}`, all pairs",
            f"NumPy `{'inv' if index == 'katz' else 'pinv'}`",
            theirs,
            0,
            seconds,
            error,
            peak,
        )


def scipy_pairs(a, index, pairs, tolerance):
    import scipy.sparse as sp
    from scipy.sparse.linalg import cg

    degree, part, scores = a.sum(1), components(a), np.zeros(len(pairs))
    laplacian, jacobi = (sp.diags_array(degree) - a).tocsr(), sp.diags_array(1 / np.maximum(degree, 1))
    damped = EPSILON * a
    for i in np.flatnonzero(part[pairs[:, 0]] == part[pairs[:, 1]]):
        (x, y), vector, last = pairs[i], np.zeros(len(degree)), 0
        vector[x] = 1
        if index == "act":
            vector[y] = -1
            scores[i] = 1 / (vector @ cg(laplacian, vector, rtol=tolerance, M=jacobi)[0])
            continue
        while last + vector[y] >= tolerance * scores[i]:  # two terms, as every other one may be 0
            last, vector = vector[y], damped @ vector
            scores[i] += vector[y]
    return scores


def few_pairs(work, threads):
    """SciPy gets the loosest power of ten as its tolerance that turns out accurate enough."""
    a, pairs = symmetric_matrix(work), work.pairs[:FEW_PAIRS]
    for index, peer, loosest, tight in [("katz", "SciPy series", 5, 1e-10), ("act", "SciPy `cg`", 3, 1e-6)]:
        exact, (got, seconds, peak) = scipy_pairs(a, index, pairs, tight), ours(work, threads, index, pairs)
        assert errors(got, exact).max() <= TOLERANCE
        for digits in range(loosest, 12):
            result, theirs = timed(lambda i=index, d=digits: scipy_pairs(a, i, pairs, 10.0**-d))
            if (their_error := errors(result, exact).max()) <= TOLERANCE:
                break
        yield row(
            f"`{index}`, {FEW_PAIRS} pairs",
            peer,
            theirs,
            their_error,
            seconds,
            errors(got, exact).max(),
            peak,
        )


def sketched(work, threads):
    """On the largest component, as NetworKit needs. We get the least sketch with no more mean error."""
    import networkit

    part = components(symmetric_matrix(work))
    inside = part == np.bincount(part).argmax()
    number = np.cumsum(inside) - 1
    edges, pairs = (number[ends[inside[ends].all(1)]] for ends in (work.edges, work.pairs))
    work = work._replace(edges=edges, pairs=np.resize(pairs, work.pairs.shape), num_nodes=int(inside.sum()))
    exact = ours(work, threads, "act", work.pairs[:MEASURED_PAIRS])[0]
    networkit.setNumberOfThreads(threads)
    graph = networkit.Graph(work.num_nodes)
    graph.addEdges(tuple(np.ascontiguousarray(edges.T, np.uint64)))

    def commute_times():
        projection = networkit.distance.CommuteTimeDistance(graph, NETWORKIT_TOLERANCE)
        projection.runParallelApproximation()
        return 2 * len(edges) / np.square([projection.distance(x, y) for x, y in work.pairs.tolist()])

    result, theirs = timed(commute_times)
    their_error = errors(result[:MEASURED_PAIRS], exact).mean()
    for size in SKETCHES:
        got, seconds, peak = ours(work, threads, f"act:sketch={size}", work.pairs)
        if (error := errors(got[:MEASURED_PAIRS], exact).mean()) <= their_error:
            break
    assert error <= their_error
    yield row(
        f"`act:sketch={size}`, {len(got):,} pairs", "NetworKit", theirs, their_error, seconds, error, peak
    )


def run(source, num_pairs, threads):
    """A small graph is timed on all pairs, a large one on a few and by sketch."""
    work = make_workload(source, num_pairs, held_out_share=0)
    rows = (
        [*all_pairs(work, threads)]
        if work.num_nodes < 6000
        else [*few_pairs(work, threads), *sketched(work, threads)]
    )
    return f"{work.num_nodes:,} nodes, {len(work.edges):,} links\n\n{markdown(COLUMNS, rows)}"
