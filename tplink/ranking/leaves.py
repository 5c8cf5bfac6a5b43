"""Leaves that cannot be among the best pairs of a graph.

The leaves of one hub have the same neighbours, so they score the same with any node, and their ties go by
name. A pair with a later leaf therefore loses to as many pairs as there are earlier leaves. Without this, a
hub of k leaves would cost k² steps.
"""

import torch
from torch import Tensor

from tplink.ranking.top_k import TopK
from tplink_kernels.ragged import offsets_in_lists

LEAST_HUB_DEGREE = 1000  # smaller hubs cost too little to look for their leaves


def surplus_leaves(top_k: TopK) -> Tensor:
    """Return the ids of the leaves that have more than `top` such leaves before them."""
    graph = top_k.graph
    if graph.max_degree < LEAST_HUB_DEGREE + top_k.top:
        return graph.ids[:0]
    # A leaf with an excluded pair, or one that differs in being a candidate, is not like the others.
    is_plain_leaf = (graph.degree == 1) & (top_k.known.starts.diff() == 1)
    leaves = (is_plain_leaf & (top_k.threshold < torch.inf)).nonzero().squeeze(1)  # and not left out already
    hubs = graph.csr.neighbours[graph.csr.starts[leaves]]
    family, order = torch.add(top_k.target[leaves], hubs.long(), alpha=2).sort(stable=True)
    return leaves[order[offsets_in_lists(family) > top_k.top]]  # the ids of one degree follow the names
