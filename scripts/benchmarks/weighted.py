"""The main jobs with weights and directions, against those on the plain graph and python-graphblas."""

import logging
from functools import partial

import numpy as np
import scipy.sparse as sp

from benchmarks.peers.graphblas import BLOCK_WEDGES, values_at
from benchmarks.peers.scipy import runs
from benchmarks.tools import Tplink
from benchmarks.verify import assert_same
from benchmarks.workload import TOP_PER_NODE, beta_of, make_workload, markdown, timed

KINDS = {
    "ratings": ("ratings", False),
    "log-normal": ("log-normal", False),
    "directions": (None, True),
    "both": ("log-normal", True),
}
JOBS = [
    *(f"score {index}" for index in ["ra", "jaccard", "l3", "pic"]),
    *(
        f"{kind} {index}"
        for kind in ["predict", "recommend"]
        for index in ["ra", "jaccard", "l3", "pic:beta=0.4"]
    ),
]
CHECKED_ROWS = 3
REPEATS = 3
LONG_SECONDS = 15  # a longer call runs only once, and is far longer than compiling


def inverse(values):
    return np.divide(1, values, out=np.zeros(len(values)), where=values > 0)


def matrix_of(work):
    weights = np.ones(len(work.edges)) if work.weights is None else work.weights
    w = sp.csr_array((weights, tuple(work.edges.T)), shape=(work.num_nodes,) * 2)
    return w if work.directed else w + w.T


def capacities(lists, shared, links, node, beta):
    """IC between a node and all others, by the columns that they share. `shared` is `lists` transposed."""
    own = lists[[node]]
    middles = shared[own.indices]
    widest = ((middles > 0) * np.diff(middles.indptr)[:, None]).max(0).toarray().ravel() if own.nnz else 0
    row = (links[[node]].toarray()[0] + (own @ shared).toarray()[0] / np.maximum(widest - 1, 1)) ** beta
    row[node] = 0
    return row


def scipy_row(w, index, x):
    """The scores of one source with all nodes, straight from the formula."""
    out, into, first = w.sum(1), w.sum(0), w[[x]].toarray()[0]
    if index == "ra":
        return first * inverse(out) @ w
    if index == "jaccard":
        common = first @ w
        return common * inverse(first @ first + (w * w).sum(0) - common)
    if index == "l3":
        return w @ (first * inverse(np.sqrt(into))) * inverse(np.sqrt(out)) @ w
    w, beta = w / w.data.mean(), beta_of(index)
    turned, own = w.T.tocsr(), w[[x]]
    from_targets = sum(weight * capacities(turned, w, w, z, beta) for z, weight in zip(own.indices, own.data))
    return capacities(w, turned, w, x, beta) @ w + from_targets


def verify(work, job, result):
    """Check all that the result says of a few sources: the first that it lists, and random ones."""
    (kind, index), w = job.split(), matrix_of(work)
    sources = work.pairs[:, 0] if kind == "score" else result[0]
    for x in [sources[0], *np.random.default_rng(0).choice(sources, CHECKED_ROWS - 1)]:
        row, is_own = scipy_row(w, index, x), sources == x
        if kind == "score":
            assert_same(result[is_own], row[work.pairs[is_own, 1]])
            continue
        assert_same(result[2][is_own], row[result[1][is_own]])
        row[[x, *w[[x]].indices]] = 0
        best = np.sort(row[row > 0])[::-1]
        if kind == "recommend":
            assert_same(result[2][is_own], best[:TOP_PER_NODE])
        else:
            num_listed = is_own.sum() + (0 if work.directed else (result[1] == x).sum())
            assert (best[num_listed:] <= result[2][-1] * (1 + 1e-9)).all(), "a better pair is missing"


def graphblas_scores(w, index, pairs, threads):
    """Return a function that scores the pairs by masked products, with the matrix converted already."""
    import graphblas as gb

    gb.ss.config["nthreads"] = threads
    a, turned, (x, y) = gb.io.from_scipy_sparse(w), gb.io.from_scipy_sparse(w.T.tocsr()), pairs.T

    def scaled(matrix, by_column):
        return (matrix @ gb.Vector.from_dense(inverse(by_column)).diag()).new()

    def ra():
        mask = gb.Matrix.from_coo(x, y, True, nrows=a.nrows, ncols=a.ncols)
        return values_at((scaled(a, w.sum(1)) @ turned.T).new(mask=mask.S), x, y)

    def l3():
        first, last = scaled(a, np.sqrt(w.sum(0))), scaled(turned, np.sqrt(w.sum(1)))
        (nodes, row), blocks = np.unique(x, return_inverse=True), []
        mask = gb.Matrix.from_coo(row, y, True, nrows=len(nodes), ncols=a.ncols)
        for run in runs(((w > 0) @ (w > 0).sum(0))[nodes], BLOCK_WEDGES):
            two_steps = (first[nodes[run], :].new() @ turned).new()
            blocks.append([(two_steps @ last.T).new(mask=mask[run, :].new().S)])
            two_steps.clear()  # reference cycles would keep it
        return values_at(gb.ss.concat(blocks), row, y)

    return {"ra": ra, "l3": l3}[index]


def best_times(tools, job):
    """Time the tools in turns, each time with nothing prepared. Return their results and best seconds."""
    kind, index = job.split()
    results, seconds = {}, dict.fromkeys(tools, np.inf)
    for repeat in range(1 + REPEATS):  # the first may compile
        for name, tool in tools.items():
            if repeat == 0 or seconds[name] < LONG_SECONDS:
                tool.forget()
                call = partial(getattr(tool, kind), index, *([tool.work.pairs] if kind == "score" else []))
                results[name], took = timed(call)
                seconds[name] = min(seconds[name], took)
    return results, seconds


def run(source, num_pairs, threads):
    logging.disable(logging.WARNING)
    work = make_workload(source, num_pairs)
    works = {"plain": work, **{name: work.with_links(*kind) for name, kind in KINDS.items()}}
    tools = {name: Tplink(each, threads) for name, each in works.items()}
    rows, peer_rows = [], []
    for job in JOBS:
        results, seconds = best_times(tools, job)
        for name, each in works.items():
            verify(each, job, results[name])
        rows.append(
            [
                f"`{job}`",
                f"{seconds['plain']:.3g}",
                *(f"{seconds[name] / seconds['plain']:.1f}" for name in KINDS),
            ]
        )
        if job in ("score ra", "score l3"):
            peer_rows.append([f"`{job}`"])
            for name in KINDS:
                peer = graphblas_scores(matrix_of(works[name]), job.split()[1], work.pairs, threads)
                theirs, took = timed(peer)
                assert_same(results[name], theirs)
                took = min(took, timed(peer)[1]) if took < 2 else took
                peer_rows[-1].append(f"{took / seconds[name]:.1f}")
    own = markdown(["job", "plain s", *KINDS], rows)
    peers = markdown(["python-graphblas / tplink", *KINDS], peer_rows)
    return f"{work}\n\n{own}\n\n{peers}"
