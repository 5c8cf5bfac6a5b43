"""The cosine of two nodes' features, after each node's have been averaged with its neighbours'.

Features are averaged on the host, by SciPy, whose products serve dense and sparse matrices alike. Sparse
features stay sparse and stay there. Dense ones then move to the graph's device.
"""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.topology import Topology, per_graph
from tplink.errors import TplinkError, whole_number
from tplink.indices.base import Index, keep_zeros, snapped
from tplink.indices.registry import register
from tplink.indices.tags import AUTO, EVALUATE, SHORTLIST, Tag, can_rank_by_features, has_features
from tplink.indices.terms import Terms
from tplink.indices.unit_rows import ROUNDING_STEPS, SPARSE_ENTRY_BYTES, DenseRows, Matrix, UnitRows
from tplink.scans import Scan
from tplink_kernels.arrays import Entries, Wanted

MOST_STEPS = 100
PRODUCT_ERROR = 5e-14  # covers the difference between two ways to add up one dot product
UNROUNDED_ERROR = 0.6 / ROUNDING_STEPS  # covers what rounding can add to a cosine
LEAST_UNROUNDED_CELLS = 10**7
DENSE_CELL_BYTES = 24  # the peak for each cell while dense features are averaged
AVERAGING_BYTES_PER_LINK = 160
CELLS_PER_ENTRY = 8  # a cell of a block takes so many times less memory than an entry of a ranking


def features_of(graph: Topology) -> Matrix:
    """Return the graph's node features, or explain how to give it some."""
    if graph.node_features is None:
        raise TplinkError(
            "feature_cosine needs the features of the nodes: give them when the graph is loaded"
            " (--node-features, node_features=)"
        )
    return graph.node_features


def feature_row(graph: Topology) -> Tensor:
    """Return the row of the features that belongs to each id, [n]. Twins share a row."""
    return graph.node_rank(graph.name_rank)


@per_graph
def neighbourhoods(graph: Topology) -> Matrix:
    """Return A + I over the rows of the features. Links count in both directions, and weigh 1."""
    from scipy.sparse import csr_array

    size = features_of(graph).shape[0]
    a, b = (graph.node_rank(end).cpu().numpy() for end in graph.named_links)
    own = np.arange(size)
    cells = np.concatenate([a, b, own]), np.concatenate([b, a, own])
    return csr_array((np.ones(len(cells[0])), cells), shape=(size, size)).sign()


def averaged(features: Matrix, graph: Topology) -> Matrix:
    """Return D^-½ (A + I) D^-½ · features, where D holds the row sums of A + I."""
    matrix = neighbourhoods(graph)
    inverse_root = 1 / np.sqrt(np.diff(matrix.indptr))
    return (matrix * inverse_root * inverse_root[:, None]).tocsr() @ features


def averaging_bytes(features: Matrix, steps: int, graph: Topology) -> int:
    """Bound the peak bytes of averaging the features so many times, and of keeping the result."""
    for_links = AVERAGING_BYTES_PER_LINK * graph.num_links if steps else 0
    if isinstance(features, np.ndarray):
        return for_links + DENSE_CELL_BYTES * features.size
    row_entries = np.diff(features.indptr)
    for _ in range(steps):
        row_entries = np.minimum(neighbourhoods(graph) @ row_entries, features.shape[1])
    return for_links + SPARSE_ENTRY_BYTES * int(row_entries.sum())


def in_unit_range(features: Matrix) -> Matrix:
    """Divide features by their largest magnitude. That changes no cosine, and no square can overflow."""
    values = features if isinstance(features, np.ndarray) else features.data
    return features / (np.abs(values).max(initial=0) or 1)


def _targets_as_columns(unit_rows: UnitRows, row_of: Tensor, target: Tensor) -> tuple[Tensor, Any]:
    """Return the ids of the targets, and their features as the columns of a block."""
    ids = target.nonzero().squeeze(1)
    return ids, unit_rows.as_columns(row_of[ids])


class CosineScan(Scan):
    """A scan that bounds the cosines of all pairs, in dense blocks."""

    exact = False

    def __init__(self, graph: Topology, unit_rows: UnitRows) -> None:
        self.graph = graph
        self.unit_rows = unit_rows
        self.row_of = feature_row(graph)
        self.steps = torch.full_like(graph.name_rank, graph.num_nodes)
        self._columns = lru_cache(1)(partial(_targets_as_columns, unit_rows, self.row_of))
        self._cells = graph.degree[:0]  # kept between batches, as fresh memory costs more than the products

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        cells = self.graph.num_nodes
        if isinstance(self.unit_rows, DenseRows):  # a block also holds a copy of its own rows
            cells += self.unit_rows.matrix.shape[1]
        return super().held(rows, wanted) + cells // CELLS_PER_ENTRY

    def loosening_pays(self, rows: Tensor) -> bool:
        """Say whether to leave the blocks unrounded at first. Rounding settles only the ties near 0."""
        return self.graph.num_links > 0 and len(rows) * self.graph.num_nodes > LEAST_UNROUNDED_CELLS

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        columns, of_columns = self._columns(wanted.target)
        if len(self._cells) < len(rows) * len(columns):
            self._cells = self._cells.new_empty(len(rows) * len(columns))
        if wanted.once and len(rows) and wanted.target[rows].all():
            columns = columns[: int((columns <= rows.max()).sum())]  # the other pairs are left to later rows
        block = self._cells[: len(rows) * len(columns)].view(len(rows), len(columns))
        margin = PRODUCT_ERROR + (UNROUNDED_ERROR if wanted.loose else 0)
        self.unit_rows.fill_block(self.row_of[rows], of_columns, margin, block)
        bounds = block if wanted.loose else keep_zeros(snapped(block, ROUNDING_STEPS))
        return ops.select_block(rows, columns, torch.zeros_like(rows), bounds, wanted, workspace)


@register
@dataclass(frozen=True)
class FeatureCosine(Index):
    """The cosine of the two nodes' features, after `steps` rounds of averaging over neighbours"""

    name = "feature_cosine"
    lists_zero = True  # 0 is the middle of its scale
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)
    tags = (
        Tag(EVALUATE, only_if=can_rank_by_features),
        Tag(AUTO, only_if=has_features),
        Tag(AUTO, "steps=0", has_features),
        Tag(SHORTLIST, only_if=can_rank_by_features),
        Tag(SHORTLIST, "steps=0", can_rank_by_features),
    )
    steps: int = 1

    def __post_init__(self) -> None:
        whole_number("feature_cosine: steps", self.steps, 0, most=MOST_STEPS)

    @per_graph
    def unit_rows(self, graph: Topology) -> UnitRows:
        """Return the averaged features."""
        features = in_unit_range(features_of(graph))
        for _ in range(self.steps):
            features = averaged(features, graph)
        return UnitRows.of(features, graph.device)

    @per_graph
    def table_bytes(self, graph: Topology) -> int:
        return averaging_bytes(features_of(graph), self.steps, graph)

    def memory_hint(self, graph: Topology) -> str:
        return "feature_cosine needs less with fewer steps or fewer features"

    def score(self, pairs: Pairs) -> Tensor:
        row_of = feature_row(pairs.graph)
        return self.unit_rows(pairs.graph).cosines(row_of[pairs.x], row_of[pairs.y], pairs.workspace)

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [CosineScan(graph, self.unit_rows(graph))]

    def terms(self, pair: Pairs) -> list[Terms]:
        """Return a term for each feature that both ends have after averaging."""
        row_of = feature_row(pair.graph)
        products = self.unit_rows(pair.graph).products(row_of[pair.x], row_of[pair.y])
        columns = products.nonzero().squeeze(1)
        return [Terms(products[columns], labels=[f"feature {column + 1}" for column in columns.tolist()])]
