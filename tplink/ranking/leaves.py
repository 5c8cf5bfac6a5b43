"""Leaves that need no search.

The leaves of one hub have the same neighbours, so they score the same with any node, and their ties go by
name. A pair with a later leaf therefore loses to as many pairs as there are earlier leaves, and all later
leaves get the same list. Without this, a hub of k leaves would cost k² steps.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from tplink.ranking.top_k import PerNodeTopK, TopK
from tplink_kernels.arrays import Entries
from tplink_kernels.ragged import offsets, offsets_in_lists, unroll

LEAST_HUB_DEGREE = 1000  # smaller hubs cost too little to look for their leaves


def has_large_hub(top_k: TopK) -> bool:
    """Say whether it pays to look for surplus leaves."""
    return top_k.graph.max_degree >= LEAST_HUB_DEGREE + top_k.top


def _surplus_by_family(top_k: TopK, is_searched: Tensor | bool) -> tuple[Tensor, Tensor]:
    """Return the leaves that have more than `top` like them before them, and the number of their family."""
    graph = top_k.graph
    # A leaf with an excluded pair, or one that differs in being a candidate, is not like the others.
    is_plain_leaf = (graph.degree == 1) & (top_k.known.starts.diff() == 1)
    leaves = (is_plain_leaf & is_searched).nonzero().squeeze(1)
    hubs = graph.csr.neighbours[graph.csr.starts[leaves]]
    family, order = torch.add(top_k.target[leaves], hubs.long(), alpha=2).sort(stable=True)
    is_surplus = offsets_in_lists(family) > top_k.top  # the ids of one degree follow the names
    return leaves[order[is_surplus]], family[is_surplus]


def surplus_leaves(top_k: TopK) -> Tensor:
    """Return the ids of the leaves that cannot be in the one list of a graph, and are not left out yet."""
    if not has_large_hub(top_k):
        return top_k.graph.ids[:0]
    return _surplus_by_family(top_k, top_k.threshold < torch.inf)[0]


def with_shared_lists(top_k: PerNodeTopK, search: Callable[[PerNodeTopK], Entries]) -> Entries:
    """Return the lists of a top-k. Of each hub's surplus leaves, `search` gets one source and no target."""
    leaves, family = _surplus_by_family(top_k, True)
    target = top_k.target.index_fill(0, leaves, False)
    has_list = top_k.list_of(leaves) >= 0
    leaves, family = leaves[has_list], family[has_list]
    first_of_family = torch.arange(len(leaves), device=leaves.device) - offsets_in_lists(family)
    stand_in = torch.arange(len(target), device=target.device).index_copy_(0, leaves, leaves[first_of_family])
    stand_ins = stand_in[top_k.rows]
    fewer = PerNodeTopK(top_k.graph, top_k.known, target, top_k.top, top_k.rows[stand_ins == top_k.rows])
    found = search(fewer)

    sizes = fewer.list_of(found.x).bincount(minlength=len(fewer.rows))
    copied_list = fewer.list_of(stand_ins)
    owner, offset = unroll(sizes[copied_list])
    return found.take(offsets(sizes)[copied_list[owner]] + offset)._replace(x=top_k.rows[owner])
