"""PMIS (Kumar and Sharma, Scientific Reports 2020): potential energy and mutual information of patterns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.path_weights import AnyPathWeights, stored_paths
from tplink.core.topology import Topology, is_remembered, per_graph
from tplink.indices.base import require_choice, snapped
from tplink.indices.bipartite.projected import Projected
from tplink.indices.bipartite.projection import (
    Projection,
    alike_together,
    estimated_patterns,
    project,
    workspace_for,
)
from tplink.indices.energy import clustering, potential_energy
from tplink.indices.information import STEPS_PER_BIT, Information
from tplink.indices.registry import register
from tplink.indices.tags import EVALUATE, Tag, is_small

PATTERN_BYTES = 84  # the peak for each pattern, from the projection to the path weights
PATH_WEIGHT_BYTES = 44  # the part of that which each scale needs anew
CHUNK_BYTES = 128  # the working memory for each pattern of a chunk


class Patterns(NamedTuple):
    """A projection, with the potential energy and the mutual information of each of its T patterns."""

    projection: Projection
    pe: Tensor  # float64 [T]
    mi: Tensor


@per_graph
def patterns_of(on_targets: bool, graph: Topology) -> Patterns:
    """Project the graph on its targets or on its sources, and score every pattern."""
    workspace = workspace_for(on_targets, graph)
    projection = project(graph, on_targets, workspace)
    projected = projection.graph
    a = projection.a
    b = projection.b
    order = alike_together(graph, projection)
    common = ops.link_sums(projected, a, b, order, None, workspace)
    # Each triangle at a node is counted by both of its links there.
    twice_triangles = torch.zeros_like(projected.name_rank)
    twice_triangles.index_add_(0, a, common.long()).index_add_(0, b, common.long())
    coefficients = clustering(projected, twice_triangles.double() / 2)
    information = Information(projected, coefficients)
    sums = ops.link_sums(
        projected, a, b, order, torch.stack([coefficients, information.of_neighbour], dim=1), workspace
    )
    pe, mi = sums.unbind(1)
    size = workspace // CHUNK_BYTES
    for part in (slice(first, first + size) for first in range(0, len(a), size)):
        degree_a = projected.degree.index_select(0, a[part])
        degree_b = projected.degree.index_select(0, b[part])
        pe[part] = potential_energy(degree_a, degree_b, common[part], pe[part])
        mi[part] = snapped(mi[part] - information.of_link(a[part], b[part]), STEPS_PER_BIT)
    return Patterns(projection, pe, mi)


def _to_unit_range(values: Tensor) -> Tensor:
    """Scale values to the range from 0 to 1.

    They are rounded first, or noise in the last bits of a constant term would fill the range.
    """
    values = ops.round_scores(values)
    return values.sub_(values.min()).div_(values.max()).nan_to_num_(0) if len(values) else values


@register
@dataclass(frozen=True)
class Pmis(Projected):
    """PMIS: S = potential energy + mutual information + shared neighbours, in the projection"""

    name = "pmis"
    tags = (Tag(EVALUATE, only_if=is_small),)
    takes_newcomers = False  # a new node brings new patterns
    scale: str = "none"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self, "scale", ["none", "minmax"])

    def table_bytes(self, graph: Topology) -> int:
        if is_remembered(Pmis.path_weights, self, graph):
            return 0
        each = PATH_WEIGHT_BYTES if is_remembered(patterns_of, self.on_targets, graph) else PATTERN_BYTES
        return each * estimated_patterns(self.on_targets, graph) + workspace_for(self.on_targets, graph)

    def memory_hint(self, graph: Topology) -> str:
        here, there = (estimated_patterns(side, graph) for side in (self.on_targets, not self.on_targets))
        other = "source" if self.on_targets else "target"
        return f"the projection has about {here:,} patterns, and with pmis:side={other} about {there:,}"

    def _shared(self, projection: Projection, graph: Topology) -> Tensor:
        """Return each pattern's shared neighbours. With weights, each counts the product of its links'."""
        adjacency = self.adjacency(graph)
        if adjacency.weights is None:
            return projection.shared
        workspace = workspace_for(self.on_targets, graph)
        ones = torch.ones_like(graph.degree)
        shared = torch.empty_like(projection.a, dtype=torch.float64)
        size = workspace // CHUNK_BYTES
        for part in (slice(first, first + size) for first in range(0, len(shared), size)):
            a, b = (projection.members.index_select(0, end[part]) for end in (projection.a, projection.b))
            shared[part] = ops.weighted_intersect(adjacency.matrix, a, b, ones, workspace)
        return shared

    def pattern_terms(self, graph: Topology) -> Iterator[Tensor]:
        """Yield each pattern's potential energy, mutual information and shared neighbours, as summed."""
        projection, pe, mi = patterns_of(self.on_targets, graph)
        for term in (pe, mi, self._shared(projection, graph)):
            yield _to_unit_range(term.double()) if self.scale == "minmax" else term

    @per_graph
    def path_weights(self, graph: Topology) -> AnyPathWeights:
        projection = patterns_of(self.on_targets, graph).projection
        weights = torch.zeros_like(projection.a, dtype=torch.float64)
        for term in self.pattern_terms(graph):
            weights += term
        return stored_paths(
            self.adjacency(graph),
            projection.members,
            projection.graph.csr,
            weights.index_select(0, projection.link_at),
        )
