"""The defaults of `evaluate`: which indices it compares, by which metrics, and over how many splits."""

from tplink.core.topology import Topology
from tplink.indices import tagged
from tplink.indices.tags import EVALUATE

MANY_REPEATS = 20
FEW_REPEATS = 3
USUAL_METRICS = ["auc", "precision"]
FOR_LISTS = ["recall@10", "ndcg@10"]  # added where the options are about each node's list
WITH_GIVEN_NEGATIVES = ["auc", "precision", "average_precision", "mrr", "hits@10", "hits@100"]


def usual_indices(graph: Topology) -> list[str]:
    """List the indices that suit the graph's kind and size, by their tags."""
    return [str(index) for index in tagged(graph, EVALUATE)]
