"""PMIS for a sample of a graph's sources, beside python-graphblas doing its core products."""

import logging

import numpy as np
import scipy.sparse as sp

from benchmarks.peers.graphblas import link_information, told_by_neighbours
from benchmarks.tools import Tplink
from benchmarks.verify import assert_same
from benchmarks.workload import bipartite_workload, markdown, timed

SAMPLED_SOURCES, SAMPLED_PAIRS, CHECKED_SOURCES = 8000, 200_000, 100


def assert_pmis(scores, b, pairs):
    """The pairs of sampled sources, against PMIS in dense NumPy."""
    shared = (b @ b.T).toarray()
    np.fill_diagonal(shared, 0)
    pattern = (shared > 0).astype(np.float32)  # counts stay exact
    d = pattern.sum(1, dtype=float)
    clustering = ((pattern @ pattern) * pattern).sum(1, dtype=float) / np.maximum(d * (d - 1), 1)
    bits, group = link_information(d)
    told = told_by_neighbours(sp.csr_array(pattern), clustering, bits, group)
    for x in np.random.default_rng(0).integers(0, len(d), CHECKED_SOURCES):
        common = pattern[:, pattern[x] > 0].astype(float)
        count, energy, information = (common @ np.stack([d > 0, clustering, told], axis=1)[pattern[x] > 0]).T
        weights = (
            d[x] * d * np.where(count > 0, energy, 0.1) + information - bits[group[x], group] + shared[x]
        )
        mine = pairs[:, 0] == x
        assert_same(scores[mine], (weights * pattern[x] @ b)[pairs[mine, 1]])


def core_products(b, threads):
    """The projection, and over its lower triangle the common neighbours' count and two sums of weights."""
    import graphblas as gb

    gb.ss.config["nthreads"] = threads
    b = gb.io.from_scipy_sparse(b)
    projection = gb.semiring.plus_pair(b @ b.T).new().select("offdiag").new()
    lower = projection.select("tril").new()
    gb.semiring.plus_pair(projection @ projection.T).new(mask=lower.S).wait()
    for seed in range(2):
        weights = gb.Vector.from_dense(np.random.default_rng(seed).random(b.nrows)).diag()
        weighted = gb.semiring.any_second(projection @ weights).new()
        gb.semiring.plus_first(weighted @ projection.T).new(mask=lower.S).wait()


def run(source, num_pairs, threads):
    logging.disable(logging.WARNING)
    work = bipartite_workload(source, SAMPLED_PAIRS, SAMPLED_SOURCES)
    tool, b = Tplink(work, threads), sp.csr_array((np.ones(len(work.edges)), tuple(work.edges.T)))
    assert_pmis(tool.score("pmis", work.pairs), b, work.pairs)
    tool.forget()
    ours, theirs = (
        timed(lambda: tool.score("pmis", work.pairs))[1],
        timed(lambda: core_products(b, threads))[1],
    )
    row = [f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}"]
    return f"{work}\n\n{markdown(['tplink s', 'python-graphblas s', 'ratio'], [row])}"
