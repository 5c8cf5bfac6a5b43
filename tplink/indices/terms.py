"""What an index builds the explanation of a score from: terms that add up to it, most of which are paths."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.adjacency import FORWARD, IN, OUT, Adjacency
from tplink.core.pairs import Pairs
from tplink.core.path_weights import AnyPathWeights, is_listed
from tplink_kernels.arrays import COUNTED, STORED, PathWeights, SparseMatrix, WalkWeights, end_factors
from tplink_kernels.ragged import links_of, unroll

NONE = -1  # instead of the second inner node: the path has only one
ANY = -2  # instead of the second inner node: the term covers all ways on to y
X_NAME = "{x}"  # in a label, this stands for the name of x
Y_NAME = "{y}"  # and this for the name of y
# The direction of each link of a path in a directed graph.
FORWARD_ARROWS = "→→→"
SHARED_NEIGHBOUR_ARROWS = "→←→"
ARROWS = {FORWARD: FORWARD_ARROWS, OUT: "→←", IN: "←→"}


class Topic(NamedTuple):
    """What some terms with labels have in common, so that an explanation can show their sum as one row."""

    label: str
    meaning: str
    paths: tuple[Any, ...] = ()  # Terms of the paths to name after the label, those of large values first


class Terms(NamedTuple):
    """Some terms of the score of one pair. Either they are paths, or they have labels."""

    values: Tensor  # [T]
    inner: Tensor | None = None  # [T, 2], the ids of the two nodes between x and y on each path
    labels: list[str] | None = None
    arrows: str = FORWARD_ARROWS
    meanings: list[str] | None = None  # a sentence for each label
    topic: Topic | None = None


def neighbours_of(pair: Pairs, node: Tensor) -> Tensor:
    """Return the neighbours of one node, which is given as a tensor [1]."""
    return pair.graph.csr.neighbours[links_of(pair.graph.csr, node)[1]].long()


def _linked_to(pair: Pairs, node: Tensor, others: Tensor) -> Tensor:
    """Return whether one node is linked to each of the others."""
    return ops.linked(pair.graph.csr, node.expand_as(others).contiguous(), others)


def common_neighbours(pair: Pairs) -> Tensor:
    """Return the common neighbours of the one pair."""
    around_y = neighbours_of(pair, pair.y)
    return around_y[_linked_to(pair, pair.x, around_y)]


def through(nodes: Tensor, values: Tensor, second: int = NONE) -> Terms:
    """Return a term for the path, or with ANY all the paths, that leave x for each of the nodes."""
    return Terms(values, torch.stack([nodes, torch.full_like(nodes, second)], dim=1))


def whole(score: Tensor) -> list[Terms]:
    """Return a score as its own only term."""
    return [Terms(score, labels=["the whole score"])]


def in_proportion(parts: list[Terms], score: Tensor) -> list[Terms]:
    """Scale terms to add up to the score, for a formula that is their sum times a common factor."""
    total = sum(float(part.values.sum()) for part in parts)
    return [part._replace(values=part.values * score / total) for part in parts] if total else whole(score)


def _entries(matrix: SparseMatrix[Tensor], nodes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the entries of some rows of a matrix: the position of each row in `nodes`, column and value."""
    first, end = matrix.spans[nodes].unbind(1)
    owner, offset = unroll(end - first)
    return owner, matrix.columns[first[owner] + offset].long(), matrix.values[first[owner] + offset]


def _dense_row(matrix: SparseMatrix[Tensor], node: Tensor) -> Tensor:
    """Return the row of one node, which is given as a tensor [1], as float64 [n]."""
    _, columns, values = _entries(matrix, node)
    return values.new_zeros(len(matrix.spans)).index_copy_(0, columns, values)


def two_step_terms(pair: Pairs, weights: Tensor) -> Terms:
    """Split `pair.common_sum(weights)` into a term for each path."""
    to_middles = pair.adjacency.to_middles
    products = _dense_row(to_middles, pair.x) * _dense_row(to_middles, pair.y)
    middles = products.nonzero().squeeze(1)
    return through(middles, (products * weights)[middles])._replace(arrows=ARROWS[pair.adjacency.paths])


class _Split(NamedTuple):
    """f(x, z) for some nodes z, as a part for the link x - z and a part for each path x - w - z."""

    direct: Tensor  # [Z]
    z_number: Tensor  # [paths], the position of each path's z
    w: Tensor  # [paths]
    values: Tensor  # [paths]


def _split_path_weights(pair: Pairs, path_weights: PathWeights[Tensor], x: Tensor, z: Tensor) -> _Split:
    """Split f in a plain graph. Where f is not a sum over the paths, they share it equally."""
    graph = pair.graph
    z_number, position = links_of(graph.csr, z)
    w = graph.csr.neighbours[position].long()
    is_path = _linked_to(pair, x, w)
    z_number = z_number[is_path]
    w = w[is_path]
    num_paths = z_number.bincount(minlength=len(z))
    direct = torch.zeros_like(graph.degree[z])

    if path_weights.kind == COUNTED:
        tables = path_weights.counted
        hub_degree = torch.zeros_like(num_paths).scatter_reduce_(0, z_number, graph.degree[w].long(), "amax")
        direct = tables.direct * _linked_to(pair, x, z).double()
        through_others = tables.bases[0, num_paths] * tables.bases[1, hub_degree]
        factor = _power_over_base(direct + through_others, tables.exponent)
        direct = direct * factor
        values = (through_others * factor / num_paths)[z_number]
    elif path_weights.kind == STORED:
        values = (_dense_row(path_weights.stored, x)[z] / num_paths)[z_number]
    else:
        first, group, by_groups = path_weights.weighted
        values = by_groups[group[x].long(), group[z[z_number]].long()] * first[w]
        if len(path_weights.per_path):
            values = values + path_weights.per_path[z[z_number]]
    return _Split(direct, z_number, w, values)


def _power_over_base(base: Tensor, exponent: float) -> Tensor:
    """Return the factor that turns each part of a base into its part of the power."""
    return (base ** (exponent - 1)).nan_to_num(posinf=0)


def _split_walk_weights(pair: Pairs, walk: WalkWeights[Tensor], x: Tensor, z: Tensor) -> _Split:
    """Split f where links have weights or directions. Paths share it in proportion to their weights."""
    graph = pair.graph
    step = Adjacency(graph, walk.last).matrix if is_listed(walk) else walk.step
    _, middles, first_weights = _entries(step, x)
    middle_number, ends, second_weights = _entries(step, middles)
    number_of = torch.full_like(graph.name_rank, -1).index_copy_(0, z, torch.arange(len(z), device=z.device))
    is_path = number_of[ends] >= 0
    z_number = number_of[ends[is_path]]
    w = middles[middle_number[is_path]]
    values = (first_weights[middle_number] * second_weights)[is_path] * walk.by_middle[w]
    direct = walk.direct_factor * _dense_row(walk.direct, x)[z]
    if is_listed(walk):
        totals = torch.zeros_like(direct).index_add_(0, z_number, values)
        return _Split(torch.zeros_like(direct), z_number, w, values * (direct / totals)[z_number])
    if len(walk.by_hub_degree):
        hub_degree = torch.zeros_like(z).scatter_reduce_(0, z_number, graph.degree[w].long(), "amax")
        values = values * walk.by_hub_degree[hub_degree[z_number]]
    if len(walk.by_end):
        values = values * end_factors(walk.by_start[x], walk.by_end[z[z_number]], walk.is_additive)
    factor = _power_over_base(direct.index_add(0, z_number, values), walk.exponent)
    return _Split(direct * factor, z_number, w, values * factor[z_number])


def three_step_terms(pair: Pairs, path_weights: AnyPathWeights, backwards: bool = False) -> list[Terms]:
    """Split Σ f(x, z) · W[z, y], over the neighbours z of y, into paths x - w - z - y and x - z - y.

    With `backwards`, the sum starts from y.
    """
    graph = pair.graph
    x, y = (pair.y, pair.x) if backwards else (pair.x, pair.y)
    position = links_of(graph.csr, y)[1]
    if not path_weights.backtrack:
        position = position[graph.csr.neighbours[position] != x]
    z = graph.csr.neighbours[position].long()
    arrows = SHARED_NEIGHBOUR_ARROWS
    if isinstance(path_weights, WalkWeights):
        direct, z_number, w, values = _split_walk_weights(pair, path_weights, x, z)
        direct = direct * path_weights.last[position]
        values = values * path_weights.last[position][z_number]
        if not is_listed(path_weights) and path_weights.step.columns is not graph.csr.neighbours:
            arrows = FORWARD_ARROWS
    else:
        direct, z_number, w, values = _split_path_weights(pair, path_weights, x, z)
    inner = [z[z_number], w] if backwards else [w, z[z_number]]
    return [through(z, direct), Terms(values, torch.stack(inner, dim=1), arrows=arrows)]


def both_ways_terms(pair: Pairs, path_weights: AnyPathWeights) -> list[Terms]:
    """Return the terms of a three-step sum from x and of the same sum from y."""
    return three_step_terms(pair, path_weights) + three_step_terms(pair, path_weights, backwards=True)
