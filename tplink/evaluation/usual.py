"""What is compared, and how often, unless the caller says."""

from tplink.topology import Topology

SMALL_NODES, SMALL_LINKS = 3000, 100_000
MANY_REPEATS, FEW_REPEATS = 20, 3
USUAL = {
    False: ["cn", "ra", "aa", "jaccard", "pa", "lp", "l3", "pic", "pic:beta=0.4"],
    True: ["pa", "l3", "cra", "cosine", "plp"],
}
WHERE_SMALL = {False: ["act", "cosplus", "katz"], True: ["cn", "car", "bpr", "pmis", "nmf", "katz"]}
USUAL_METRICS = ["auc", "precision"]
WITH_GIVEN_NEGATIVES = ["auc", "precision", "average_precision", "mrr", "hits@10", "hits@100"]


def usual_indices(graph: Topology) -> list[str]:
    small = graph.num_nodes <= SMALL_NODES and graph.max_degree < 1000  # then Katz converges, too
    return USUAL[graph.bipartite] + WHERE_SMALL[graph.bipartite] * small
