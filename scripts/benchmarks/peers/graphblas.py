"""python-graphblas: masked products, over blocks of rows where a whole product would not fit."""

import numpy as np
import scipy.sparse as sp

from benchmarks.peers.scipy import ALPHA, THREE_STEP, WEIGHTED, Scipy, runs
from benchmarks.workload import beta_of

BLOCK_WEDGES = 1e6  # the best overall from 5e5 to 2e7


def link_information(degree):
    """-log2 of the chance that two distinct degrees are linked, and each node's place among them."""
    distinct, group = np.unique(degree.astype(int), return_inverse=True)
    links = degree.sum() / 2
    steps = np.log1p(-distinct[:, None] / (links - np.arange(distinct[-1])))
    no_link = np.pad(np.cumsum(steps, axis=1), [(0, 0), (1, 0)])[:, distinct]
    return -np.log2(np.where(no_link < 0, -np.expm1(no_link), 1 / links)), group


def told_by_neighbours(a, clustering, bits, group):
    """I_z of mutual information."""
    degree, n = np.diff(a.indptr), len(group)
    around = a @ sp.csr_array((np.ones(n), (np.arange(n), group)))
    blocks = (around[first : first + 2000] for first in range(0, n, 2000))
    total = np.concatenate([(block * (block @ bits)).sum(1) for block in blocks]) - around @ bits.diagonal()
    return total / np.maximum(degree * (degree - 1.0), 1) + np.log2(np.where(clustering > 0, clustering, 1))


def values_at(matrix, x, y):
    """The cells (x, y) of a matrix, with 0 for those that it lacks."""
    rows, columns, values = matrix.to_coo()
    keys = np.append(rows.astype(np.int64) * matrix.ncols + columns.astype(np.int64), 2**62)
    wanted = x * matrix.ncols + y
    order = np.argsort(wanted)
    places = np.empty_like(order)
    places[order] = np.searchsorted(keys, wanted[order])
    return np.where(keys[places] == wanted, np.append(values, 0)[places], 0)


class GraphBlas(Scipy):
    scores, ranks = (*WEIGHTED, "jaccard", "mi", "pic", *THREE_STEP), ()

    def __init__(self, work, threads):
        import graphblas

        super().__init__(work, threads)
        graphblas.ss.config["nthreads"] = threads
        self.gb = graphblas
        self.matrix = graphblas.Matrix.from_csr(self.a.indptr, self.a.indices, True, ncols=self.n)

    def _diagonal(self, values):
        return self.gb.Vector.from_dense(values).diag()

    def common_sum(self, weights, x, y):
        gb, a = self.gb, self.matrix
        mask = gb.Matrix.from_coo(x, y, True, nrows=self.n, ncols=self.n)
        weighted = self.once(id(weights), lambda: gb.semiring.any_second(a @ self._diagonal(weights)).new())
        return values_at(gb.semiring.plus_first(weighted @ a.T).new(mask=mask.S), x, y)

    def capacity(self, nodes, beta):
        """These rows of IC."""
        gb, a = self.gb, self.matrix
        by_degree = self.once("pic", lambda: gb.semiring.any_first(self._diagonal(self.degree - 1) @ a).new())
        rows = a[nodes, :].new()
        own = gb.Matrix.from_coo(np.arange(len(nodes)), nodes, True, nrows=len(nodes), ncols=self.n)
        capacity = gb.semiring.plus_pair[float](rows @ a).new()
        widest = gb.semiring.max_second(rows @ by_degree).new()
        capacity(gb.binary.truediv) << widest
        capacity(gb.binary.plus) << rows
        capacity(~own.S, replace=True) << capacity.apply(gb.binary.pow, right=beta)
        widest.clear()  # reference cycles would keep it
        return capacity

    def _path_weights(self, index, nodes):
        gb = self.gb
        if index.startswith("pic"):
            return self.capacity(nodes, beta_of(index))
        if index != "lp":
            return gb.io.from_scipy_sparse(self.path_weights(index, nodes))
        rows = self.matrix[nodes, :].new()
        walks = gb.semiring.plus_pair[float](rows @ self.matrix).new()
        walks << ALPHA * walks
        walks(gb.binary.plus) << rows
        return walks

    def three_steps(self, index, x, y):
        gb, (nodes, row), blocks = self.gb, np.unique(x, return_inverse=True), []
        mask = gb.Matrix.from_coo(row, y, True, nrows=len(nodes), ncols=self.n)
        for run in runs(self.wedges[nodes], BLOCK_WEDGES):
            path_weights = self._path_weights(index, nodes[run])
            blocks.append(
                [gb.semiring.plus_first(path_weights @ self.matrix.T).new(mask=mask[run, :].new().S)]
            )
            path_weights.clear()
        return values_at(gb.ss.concat(blocks), row, y)

    def _information(self):
        gb, a, k = self.gb, self.matrix, self.degree
        common = gb.semiring.plus_pair[float](a @ a.T).new(mask=a.select("tril").new().S)
        twice = sum(sums.new().to_dense(0) for sums in (common.reduce_rowwise(), common.reduce_columnwise()))
        bits, group = link_information(k)
        return told_by_neighbours(self.a, twice / np.maximum(k * (k - 1), 1), bits, group), bits, group

    def score(self, index, pairs):
        x, y = pairs.T
        if index == "mi":
            told, bits, group = self.once("mi", self._information)
            return self.common_sum(told, x, y) - bits[group[x], group[y]]
        return super().score(index, pairs)
