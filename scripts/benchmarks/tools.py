"""Each tool's way to do each job, written as its experts would.

A tool is built from a Workload. `score` returns one value for each pair; `predict` and `recommend` return
(source, target, score) arrays. `forget` drops all that calls have prepared.
"""

import numpy as np

from benchmarks.workload import TOP_OVERALL, TOP_PER_NODE, beta_of


def symmetric_matrix(work):
    import scipy.sparse

    x, y = np.concatenate([work.edges, work.edges[:, ::-1]]).T.astype(np.int32)
    return scipy.sparse.csr_array((np.ones(len(x)), (x, y)), shape=(work.num_nodes,) * 2)


def node_weights(degree, index):
    safe = np.maximum(degree, 2)
    return {"cn": np.ones(len(degree)), "ra": 1 / np.maximum(degree, 1), "aa": (degree > 1) / np.log(safe)}[
        index
    ]


class Tool:
    modules = ()  # imported before the clock starts

    def forget(self):
        pass


class Tplink(Tool):
    modules = ("tplink.ranking", "tplink_kernels.cpu")

    def __init__(self, work, threads, device="cpu"):
        import torch

        import tplink

        torch.set_num_threads(threads)
        self.tp, self.work, self.device = tplink, work, device
        self.forget()

    def forget(self):
        self.graph = self.tp.Graph(
            self.work.edges, self.work.num_nodes, bipartite=self.work.bipartite, device=self.device
        )

    def score(self, index, pairs):
        return self.tp.score(self.graph, pairs, index)

    def predict(self, index):
        return tuple(
            column.to_numpy() for _, column in self.tp.predict(self.graph, index, TOP_OVERALL).items()
        )

    def recommend(self, index):
        return tuple(
            column.to_numpy() for _, column in self.tp.recommend(self.graph, index, TOP_PER_NODE).items()
        )


class GraphBlas(Tool):
    modules = ("graphblas.core.matrix", "graphblas.semiring", "scipy.sparse")
    BLOCK_WEDGES = 1e6  # the best overall from 5e5 to 2e7

    def __init__(self, work, threads):
        import graphblas

        graphblas.ss.config["nthreads"] = threads
        matrix = symmetric_matrix(work)
        self.gb, self.n, self.degree = graphblas, work.num_nodes, np.diff(matrix.indptr).astype(float)
        self.a = graphblas.Matrix.from_csr(matrix.indptr, matrix.indices, True, ncols=self.n)
        self.wedges = matrix @ self.degree

    def _scaled_rows(self, values):
        return self.gb.semiring.any_first(self.gb.Vector.from_dense(values).diag() @ self.a).new()

    def _at(self, matrix, x, y):
        rows, columns, values = matrix.to_coo()
        keys, wanted = (
            np.append(rows.astype(np.int64) * self.n + columns.astype(np.int64), 2**62),
            x * self.n + y,
        )
        order = np.argsort(wanted)
        places = np.empty_like(order)
        places[order] = np.searchsorted(keys, wanted[order])
        return np.where(keys[places] == wanted, np.append(values, 0)[places], 0)

    def _pic_half(self, mask, beta):
        gb, a, by_degree = self.gb, self.a, self._scaled_rows(self.degree - 1)
        cuts = np.flatnonzero(np.diff(np.cumsum(self.wedges) // self.BLOCK_WEDGES)) + 1
        blocks = []
        for first, last in zip([0, *cuts], [*cuts, self.n]):
            rows = a[first:last, :].new()
            capacity = gb.semiring.plus_pair[float](rows @ a).new()
            widest = gb.semiring.max_second(rows @ by_degree).new()
            capacity(gb.binary.truediv) << widest
            capacity(gb.binary.plus) << rows
            capacity << capacity.apply(gb.binary.pow, right=beta)
            capacity << capacity.select("offdiag", int(first))
            blocks.append([gb.semiring.plus_first(capacity @ a.T).new(mask=mask[first:last, :].new().S)])
            capacity.clear()  # reference cycles would keep them
            widest.clear()
        return gb.ss.concat(blocks)

    def score(self, index, pairs):
        gb, (x, y) = self.gb, pairs.T
        mask = gb.Matrix.from_coo(x, y, True, nrows=self.n, ncols=self.n)
        if index.startswith("pic"):
            half = self._pic_half((mask | mask.T).new(), beta_of(index))
            return self._at(gb.binary.plus(half | half.T).new(mask=mask.S), x, y)
        weighted = self._scaled_rows(node_weights(self.degree, index)).T.new()
        return self._at(gb.semiring.plus_first(weighted @ self.a.T).new(mask=mask.S), x, y)


class Scipy(Tool):
    modules = ("scipy.sparse",)
    BLOCK_PAIRS = 20_000

    def __init__(self, work, threads):
        self.a, self.threads = symmetric_matrix(work), threads

    def score(self, index, pairs):
        from concurrent.futures import ThreadPoolExecutor

        weights = node_weights(np.diff(self.a.indptr), index)
        blocks = np.array_split(pairs, len(pairs) // self.BLOCK_PAIRS + 1)
        with ThreadPoolExecutor(self.threads) as pool:
            return np.concatenate(
                list(pool.map(lambda p: (self.a[p[:, 0]] * self.a[p[:, 1]]) @ weights, blocks))
            )


class SparseDotTopn(Scipy):
    modules = ("scipy.sparse", "sparse_dot_topn")

    def recommend(self, index):
        """A second block of the product pushes each node and its neighbours below the threshold."""
        import scipy.sparse as sp
        from sparse_dot_topn import sp_matmul_topn

        a, eye = self.a, sp.eye_array(self.a.shape[0], format="csr")
        left = sp.hstack([(a * node_weights(np.diff(a.indptr), index)).tocsr(), -1e9 * eye], format="csr")
        right = sp.vstack([a, a + eye], format="csr")
        best = sp_matmul_topn(
            sp.csr_matrix(left),
            sp.csr_matrix(right),
            TOP_PER_NODE,
            threshold=0.0,
            sort=True,
            n_threads=self.threads,
        )
        return np.repeat(np.arange(a.shape[0]), np.diff(best.indptr)), best.indices, best.data


class NetworKit(Tool):
    modules = ("networkit",)

    def __init__(self, work, threads):
        import networkit

        networkit.setNumberOfThreads(threads)
        self.predictors, self.graph = networkit.linkprediction, networkit.Graph(work.num_nodes)
        self.graph.addEdges(tuple(np.ascontiguousarray(work.edges.T, np.uint64)))

    def score(self, index, pairs):
        name = {"cn": "CommonNeighborsIndex", "ra": "ResourceAllocationIndex", "aa": "AdamicAdarIndex"}[index]
        order = np.lexsort(pairs.T[::-1])  # runOn returns the pairs sorted
        scores = np.empty(len(pairs))
        scores[order] = [
            value for _, value in getattr(self.predictors, name)(self.graph).runOn(pairs[order].tolist())
        ]
        return scores


TOOLS = {
    "tplink": Tplink,
    "python-graphblas": GraphBlas,
    "SciPy": Scipy,
    "NetworKit": NetworKit,
    "sparse_dot_topn": SparseDotTopn,
}
