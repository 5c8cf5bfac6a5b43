"""The peers' ways to do the bipartite jobs. B is the biadjacency matrix."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.tools import Tool
from benchmarks.workload import TOP_PER_NODE

KNOWN = -1e9  # on the diagonal of a projection, it pushes a source's own targets below 0
BLOCK_ROWS = 256


def biadjacency(work):
    import scipy.sparse

    ends = tuple(work.edges.T.astype(np.int32))
    return scipy.sparse.csr_array((np.ones(len(work.edges)), ends), shape=work.num_nodes)


def scale(matrix, factor):
    """In place, by a function of each entry's row and column."""
    matrix.data *= factor(
        np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr)), matrix.indices
    )
    return matrix


class Scipy(Tool):
    modules = ("scipy.sparse",)

    def __init__(self, work, threads):
        self.b, self.threads = biadjacency(work), threads
        self.bt = self.b.T.tocsr()
        self.ku, self.kv = (np.diff(matrix.indptr).clip(min=1) for matrix in (self.b, self.bt))

    def product(self, left, right):
        return left @ right

    def factors(self, index):
        """Two matrices whose product is the scores; the cheaper order for each index."""
        import scipy.sparse as sp

        b, bt, ku, kv = self.b, self.bt, self.ku, self.kv
        if index == "plp":
            similarity = self.product(scale(b.copy(), lambda x, v: 2 / kv[v]), bt)
            return scale(similarity, lambda x, u: np.where(x == u, KNOWN, 1 / (ku[x] + ku[u]))), b
        if index == "cosine":
            left = scale(b.copy(), lambda x, v: ku[x] ** -0.5)
            targets = self.product(bt, left)
        else:
            left, targets = b, self.product(scale(bt.copy(), lambda v, u: 1 / kv[v] + 1 / ku[u]), b)
        diagonal = targets.indices == np.repeat(np.arange(len(kv), dtype=np.int32), np.diff(targets.indptr))
        targets.data[diagonal] = KNOWN
        return left, sp.csr_array(targets)

    def recommend(self, index):
        left, right = self.factors(index)

        def best(first):
            block = (left[first : first + BLOCK_ROWS] @ right).toarray()
            y = np.argpartition(block, -TOP_PER_NODE)[:, -TOP_PER_NODE:]
            return y, np.take_along_axis(block, y, 1)

        with ThreadPoolExecutor(self.threads) as pool:
            y, values = map(np.concatenate, zip(*pool.map(best, range(0, left.shape[0], BLOCK_ROWS))))
        x, place = (values > 0).nonzero()
        order = np.lexsort((-values[x, place], x))
        return x[order], y[x, place][order], values[x, place][order]


class SparseDotTopn(Scipy):
    modules = ("scipy.sparse", "sparse_dot_topn")

    def product(self, left, right):
        from scipy.sparse import csr_matrix
        from sparse_dot_topn import sp_matmul

        return sp_matmul(csr_matrix(left), csr_matrix(right), n_threads=self.threads)

    def recommend(self, index):
        from scipy.sparse import csr_matrix
        from sparse_dot_topn import sp_matmul_topn

        left, right = map(csr_matrix, self.factors(index))
        best = sp_matmul_topn(left, right, TOP_PER_NODE, threshold=0.0, sort=True, n_threads=self.threads)
        return np.repeat(np.arange(left.shape[0]), np.diff(best.indptr)), best.indices, best.data


class GraphBlas(Scipy):
    modules = ("scipy.sparse", "graphblas.core.matrix", "graphblas.semiring")

    def __init__(self, work, threads):
        import graphblas

        super().__init__(work, threads)
        graphblas.ss.config["nthreads"] = threads
        self.gb = graphblas

    def product(self, left, right):
        left, right = map(self.gb.io.from_scipy_sparse, (left, right))
        return self.gb.io.to_scipy_sparse((left @ right).new())

    def recommend(self, index):
        left, right = map(self.gb.io.from_scipy_sparse, self.factors(index))
        best = []
        for first in range(0, left.nrows, BLOCK_ROWS):
            block = (left[first : first + BLOCK_ROWS, :].new() @ right).new()
            dense = block.to_dense(0.0)
            block.clear()
            best.append(-np.sort(np.partition(-dense, TOP_PER_NODE)[:, :TOP_PER_NODE]))
        values = np.concatenate(best)
        return (values > 0).nonzero()[0], None, values[values > 0]

    def score(self, index, pairs):
        """Only the heart of PMIS: the projection, and three masked products over its lower triangle.

        They are each pattern's common neighbours, and the sums of two weights over them.
        """
        gb, b = self.gb, self.gb.io.from_scipy_sparse(self.b)
        projection = gb.semiring.plus_pair(b @ b.T).new().select("offdiag").new()
        lower = projection.select("tril").new()
        gb.semiring.plus_pair(projection @ projection.T).new(mask=lower.S).wait()
        for seed in range(2):
            weights = gb.Vector.from_dense(np.random.default_rng(seed).random(b.nrows)).diag()
            weighted = gb.semiring.any_second(projection @ weights).new()
            gb.semiring.plus_first(weighted @ projection.T).new(mask=lower.S).wait()


TOOLS = {"python-graphblas": GraphBlas, "SciPy": Scipy, "sparse_dot_topn": SparseDotTopn}
