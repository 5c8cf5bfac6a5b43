"""Testing what a user's index promises: that it is symmetric, and that it scores 0 beyond its reach.

Rankings and exact AUCs skip most pairs on the strength of those promises, so a false one would give a wrong
result that looks exact. A small graph is tested on all its pairs, and a larger one on a sample.
"""

import numpy as np
import torch
from torch import Tensor

from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.errors import TplinkError
from tplink.indices.base import Index
from tplink.runtime.memory import LEAST_WORKSPACE

ALL_PAIRS_NODES = 100  # a graph of up to this many nodes is tested on all its pairs
SAMPLE = 1000  # pairs of each kind
MOST_DISTANCES = 300  # the most pairs whose shortest path is searched for
TOLERANCE = 1e-9  # the relative difference that rounding may cause between the two directions


def _sampled_pairs(graph: Topology) -> tuple[Tensor, Tensor]:
    """Draw pairs of any nodes, of mostly hubs, and at the ends of walks of two, three and four steps."""
    random = np.random.default_rng(0)
    starts, neighbours = graph.csr

    def below(limits: Tensor | int) -> Tensor:
        """Draw SAMPLE whole numbers, each from 0 to below its limit."""
        return (torch.from_numpy(random.random(SAMPLE)).to(graph.device) * limits).long()

    x, y = [below(graph.num_nodes)], [below(graph.num_nodes)]
    if graph.num_links:
        start = end = neighbours[below(len(neighbours))].long()
        x.append(start)
        y.append(neighbours[below(len(neighbours))].long())
        for _ in range(4):
            end = neighbours[starts[end] + below(graph.degree[end])].long()
            x.append(start)
            y.append(end)
    return torch.cat(x), torch.cat(y)


def _test_pairs(graph: Topology) -> Pairs:
    """Return the pairs to test an index on: all of a small graph, and a sample of a larger one."""
    if graph.num_nodes <= ALL_PAIRS_NODES:
        x, y = torch.triu_indices(graph.num_nodes, graph.num_nodes, 1).to(graph.device)
    else:
        x, y = _sampled_pairs(graph)
    is_pair = graph.pair_space.contains(x, y)
    return Pairs(graph, x[is_pair], y[is_pair], LEAST_WORKSPACE)


def _check_symmetry(index: Index, pairs: Pairs, scores: Tensor) -> None:
    """Raise an error if a pair scores differently with its ends swapped."""
    turned = index.checked_score(Pairs(pairs.graph, pairs.y, pairs.x, pairs.workspace))
    differ = (scores - turned).abs() > TOLERANCE * (scores.abs() + TOLERANCE * scores.abs().max())
    if differ.any():
        first = int(differ.nonzero()[0])
        raise TplinkError(
            f"{index}: the score must not depend on which end is x, but a pair scores"
            f" {float(scores[first]):.6g} one way round and {float(turned[first]):.6g} the other"
        )


def _check_reach(index: Index, pairs: Pairs, scores: Tensor) -> None:
    """Raise an error if a pair beyond the index's reach has a score."""
    suspects = ((scores != 0) & (pairs.common == 0) & (pairs.linked == 0)).nonzero().squeeze(1)
    suspects = suspects[:: len(suspects) // MOST_DISTANCES + 1]
    distance = Pairs(pairs.graph, pairs.x[suspects], pairs.y[suspects], pairs.workspace).distance
    too_far = suspects[(distance == 0) | (distance > index.reach)]
    if len(too_far):
        raise TplinkError(
            f"{index}: reach = {index.reach} says that pairs more than {index.reach} steps apart score 0, but"
            f" such a pair scores {float(scores[too_far[0]]):.6g}; remove `reach` from the class"
        )


def check_promises(index: Index, graph: Topology) -> None:
    """Refuse a user's index that is seen to be asymmetric, or to score a pair beyond its reach."""
    if index.is_built_in:
        return
    pairs = _test_pairs(graph)
    if not len(pairs.x):
        return
    scores = index.checked_score(pairs)
    if graph.pair_space.is_symmetric:
        _check_symmetry(index, pairs, scores)
    if index.reach and not graph.directed:
        _check_reach(index, pairs, scores)
