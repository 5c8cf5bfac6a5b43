"""The common neighbours of given pairs.

Pairs are grouped by their end of higher degree. Its neighbours are marked once, and each pair scans only
its shorter list, without a branch. Sums run in ascending id, as those of `two_step_rows` do.
"""

import numpy as np
import torch
from torch import Tensor

from tplink_kernels.arrays import Array, Csr, Overlap
from tplink_kernels.cpu.grouping import Groups, group
from tplink_kernels.cpu.lists import degree, has_link, links, places
from tplink_kernels.cpu.runtime import host, in_parallel, kernel, running_total, signed, unsigned

PAIR_STEPS = 40  # the cache misses of one pair, in steps of a scan
FEW_PAIRS = 200
COMMON = 2  # the mark of a common neighbour; 1 marks a neighbour of the head


@kernel
def _links_among(graph: Csr[Array], common: Array, size: int, marks: Array) -> int:
    for i in range(size):
        marks[common[i]] = COMMON
    found = 0
    for i in range(1, size):
        # Each link is seen from its end of lower degree, whose list of higher ones is short.
        for place in links(graph, common[i]):
            if graph.neighbours[place] > common[i - 1]:
                break
            found += marks[graph.neighbours[place]] == COMMON
    for i in range(size):
        marks[common[i]] = 1
    return found


@kernel
def _intersect(
    graph: Csr[Array],
    groups: Groups,
    first: int,
    last: int,
    weights: Array,
    count_links: bool,
    out: Array,
    marks: Array,
    common: Array,
) -> None:
    for g in range(first, last):
        for place in links(graph, groups.heads[g]):
            marks[graph.neighbours[place]] = 1
        for member in places(groups.starts[g], groups.starts[g + 1]):
            size = 0
            for place in links(graph, groups.members[member, 0]):
                z = graph.neighbours[place]
                common[unsigned(size)] = z
                size += marks[z]
            if size:
                total = 0.0
                if count_links:
                    total = _links_among(graph, common, size, marks)
                elif len(weights):
                    for i in range(size):
                        total += weights[common[i]]
                pair = groups.members[member, 1]
                out[pair, 0] = size
                out[pair, 1] = degree(graph, common[0])
                out[pair, 2] = total
        for place in links(graph, groups.heads[g]):
            marks[graph.neighbours[place]] = 0


@kernel
def _count_steps(graph: Csr[Array], groups: Groups, steps: Array) -> None:
    for g in range(len(groups.heads)):
        total = 2 * degree(graph, groups.heads[g])
        for member in places(groups.starts[g], groups.starts[g + 1]):
            total += PAIR_STEPS + degree(graph, groups.members[member, 0])
        steps[g] = total


def _launch(graph: Csr[Array], x: Array, y: Array, weights: Array, count_links: bool) -> Tensor:
    num_nodes = len(graph.starts) - 1
    groups = group(np.minimum(x, y), np.maximum(x, y), num_nodes)
    steps = np.empty_like(groups.heads)
    _count_steps(graph, groups, steps)
    out = np.zeros((len(x), 3))

    in_parallel(
        lambda first, last, scratch: _intersect(
            graph, groups, first, last, weights, count_links, out, *scratch
        ),
        running_total(steps),
        lambda: (np.zeros(num_nodes, np.uint8), np.empty(num_nodes, np.uint32)),
    )
    return torch.from_numpy(out)


@kernel
def _intersect_few(graph: Csr[Array], x: Array, y: Array, weights: Array, out: Array) -> None:
    """By searching the longer list, so with no scratch array to set up."""
    for pair in range(len(x)):
        for place in links(graph, max(x[pair], y[pair])):
            z = signed(graph.neighbours[place])
            if has_link(graph, min(x[pair], y[pair]), z):
                out[0, pair] += 1
                out[1, pair] = max(out[1, pair], degree(graph, z))
                out[2, pair] += weights[z] if len(weights) else 0


def intersect(graph: Csr[Tensor], x: Tensor, y: Tensor, weights: Tensor) -> Overlap:
    if len(x) <= FEW_PAIRS:
        _intersect_few(host(graph), host(x), host(y), host(weights), out := np.zeros((3, len(x))))
        return Overlap(*map(torch.from_numpy, out))
    return Overlap(*_launch(host(graph), host(x), host(y), host(weights), False).unbind(1))


def links_among_common(graph: Csr[Tensor], x: Tensor, y: Tensor, workspace: int) -> Tensor:
    return _launch(host(graph), host(x), host(y), np.empty(0), True)[:, 2]


@kernel
def _linked(graph: Csr[Array], x: Array, y: Array, out: Array) -> None:
    for pair in range(len(x)):
        out[pair] = has_link(graph, max(x[pair], y[pair]), min(x[pair], y[pair]))


def linked(graph: Csr[Tensor], x: Tensor, y: Tensor) -> Tensor:
    out = np.empty(len(x), np.bool_)
    _linked(host(graph), host(x), host(y), out)
    return torch.from_numpy(out)
