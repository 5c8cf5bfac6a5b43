"""Katz, ACT and Cos+ against dense NumPy and NetworKit's projection."""

import logging
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.peers.graph_libraries import networkit_graph
from benchmarks.peers.scipy import EPSILON, components, symmetric_matrix
from benchmarks.tools import Tplink
from benchmarks.verify import TOLERANCE
from benchmarks.workload import SMALL_NODES, make_workload, markdown, peak_megabytes, timed

MEASURED_PAIRS = 400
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


def sketched(work, threads):
    """On the largest component, as NetworKit needs. We get the least sketch with no more mean error."""
    import networkit

    part = components(symmetric_matrix(work))
    inside = part == np.bincount(part).argmax()
    number = np.cumsum(inside) - 1
    edges, pairs = (number[ends[inside[ends].all(1)]] for ends in (work.edges, work.pairs))
    work = work._replace(edges=edges, pairs=np.resize(pairs, work.pairs.shape), num_nodes=int(inside.sum()))
    exact = ours(work, threads, "act", work.pairs[:MEASURED_PAIRS])[0]
    graph = networkit_graph(work.num_nodes, edges, threads)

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
    """A small graph is timed on all pairs, a large one by sketch."""
    work = make_workload(source, num_pairs, held_out_share=0)
    rows = [*all_pairs(work, threads)] if work.num_nodes <= SMALL_NODES else [*sketched(work, threads)]
    return f"{work.num_nodes:,} nodes, {len(work.edges):,} links\n\n{markdown(COLUMNS, rows)}"
