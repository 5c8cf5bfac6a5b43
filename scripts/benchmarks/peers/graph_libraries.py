"""The libraries that have some of the indices built in. Pairs go in blocks, so that a call can be stopped."""

import numpy as np

from benchmarks.tools import Tool

BLOCK_PAIRS = 50_000


class GraphLibrary(Tool):
    most_links = np.inf

    @classmethod
    def takes(cls, work):
        return not work.bipartite and len(work.edges) <= cls.most_links

    def score(self, index, pairs):
        blocks = (pairs[first : first + BLOCK_PAIRS] for first in range(0, len(pairs), BLOCK_PAIRS))
        return np.concatenate([self.score_block(index, block) for block in blocks])


class Igraph(GraphLibrary):
    scores = ("jaccard",)

    def __init__(self, work, threads):
        import igraph

        super().__init__(work, threads)
        self.graph = igraph.Graph(work.num_nodes, work.edges)

    def score_block(self, index, pairs):
        return self.graph.similarity_jaccard(pairs=pairs.tolist(), loops=False)


def networkit_graph(num_nodes, edges, threads):
    import networkit

    networkit.setNumberOfThreads(threads)
    graph = networkit.Graph(num_nodes)
    graph.addEdges(tuple(np.ascontiguousarray(edges.T, np.uint64)))
    return graph


PREDICTORS = {
    "cn": "CommonNeighborsIndex",
    "ra": "ResourceAllocationIndex",
    "aa": "AdamicAdarIndex",
    "jaccard": "JaccardIndex",
}


class NetworKit(GraphLibrary):
    scores = (*PREDICTORS, "pe")

    def __init__(self, work, threads):
        import networkit

        super().__init__(work, threads)
        self.nk, self.graph = networkit, networkit_graph(work.num_nodes, work.edges, threads)

    def _energy(self, x, y):
        graph, nk = self.graph, self.nk
        clustering = self.once(
            "pe", lambda: nk.centrality.LocalClusteringCoefficient(graph, True).run().scores()
        )
        around = set(graph.iterNeighbors(x))
        common, distance = around.intersection(graph.iterNeighbors(y)), 1 if y in around else 2
        if not common and distance > 1:
            distance = nk.distance.BidirectionalBFS(graph, x, y, False).run().getDistance()  # wrong if reused
        energy = len(around) * graph.degree(y) * (sum(clustering[z] for z in common) if common else 0.1)
        return energy / distance if distance < graph.numberOfNodes() else 0

    def score_block(self, index, pairs):
        if index == "pe":
            return [self._energy(x, y) for x, y in pairs.tolist()]
        order, scores = np.lexsort(pairs.T[::-1]), np.empty(len(pairs))  # runOn returns the pairs sorted
        predictor = getattr(self.nk.linkprediction, PREDICTORS[index])(self.graph)
        scores[order] = [value for _, value in predictor.runOn(pairs[order].tolist())]
        return np.nan_to_num(scores)


class NetworkX(GraphLibrary):
    scores, most_links = ("ra", "aa", "jaccard"), 2_000_000

    def __init__(self, work, threads):
        import networkx

        super().__init__(work, threads)
        self.nx, self.graph = networkx, networkx.empty_graph(work.num_nodes)
        self.graph.add_edges_from(work.edges.tolist())

    def score_block(self, index, pairs):
        name = {
            "ra": "resource_allocation_index",
            "aa": "adamic_adar_index",
            "jaccard": "jaccard_coefficient",
        }
        return [value for *_, value in getattr(self.nx, name[index])(self.graph, pairs.tolist())]
