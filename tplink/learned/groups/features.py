"""Signals from node features: how alike the two ends are, alone and together with their neighbours."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.indices.features import (
    averaged,
    averaging_bytes,
    feature_row,
    in_unit_range,
    neighbourhoods,
)
from tplink.indices.unit_rows import SPARSE_ENTRY_BYTES, Matrix, UnitRows, unit_length
from tplink.learned.examples import orders_of_a_pair
from tplink.learned.groups.base import DrawingGroup, at_both_ends
from tplink.learned.signals import ENDS, Named
from tplink_kernels.ragged import degrees, unroll

SIMILARITY = "feature similarity"
SPARSE_DENSITY = 0.25  # below this share of values that are not 0, features are treated like words
FEW_FEATURES = 16  # up to so many, each is a signal of its own: a cosine of a few columns says little
AVERAGED_BYTES = 2**29  # features that would take more after two steps are first folded,
FOLDED_WIDTH = 128  # into so many columns
KEPT_MATRICES = 5  # at three numbers of steps, and at two with the columns weighed by the links
PRIOR_LINKS = 4  # a feature's weight starts as that of so many average links
COMPARED_NEIGHBOURS = 10  # of each end, for the best similarity; those of the lowest degrees are taken
SAMPLED_NODES = 2500  # of each side, among whose pairs the most similar ones are drawn as negatives
SAMPLE_BLOCK = 250
SAMPLE_BYTES = 32 * SAMPLED_NODES**2
TOP_FRACTIONS = [0.03, 0.003, 0.0003]  # of those pairs; each gets an equal part of the draws


def _stacked(matrices: list[Matrix]) -> Matrix:
    """Join dense or sparse matrices, one below the other."""
    from scipy.sparse import vstack

    return np.vstack(matrices) if isinstance(matrices[0], np.ndarray) else vstack(matrices, format="csr")


def _scaled_columns(matrix: Matrix, factors: np.ndarray) -> Matrix:
    """Multiply each column of a matrix by its factor."""
    from scipy.sparse import diags_array

    return matrix @ diags_array(factors, format="csr")


def _in_suitable_form(features: Matrix) -> Matrix:
    """Store features by their content, so that a dense and a sparse copy give the same signals."""
    from scipy.sparse import csr_array

    if (features != 0).sum() >= SPARSE_DENSITY * features.shape[0] * features.shape[1]:
        return features if isinstance(features, np.ndarray) else features.toarray()
    sparse = csr_array(features, copy=True)
    sparse.eliminate_zeros()
    return sparse


def _balanced(features: Matrix) -> Matrix:
    """Keep common or large features from deciding a cosine: by tf-idf if sparse, else by standard scores."""
    if not isinstance(features, np.ndarray):
        nodes_with_it = np.bincount(features.indices, minlength=features.shape[1])
        return _scaled_columns(features, np.log((1 + features.shape[0]) / (1 + nodes_with_it)))
    has_features = np.count_nonzero(features, axis=1) > 0
    given = features[has_features]
    spread = given.std(axis=0)
    varies = (given.max(axis=0) > given.min(axis=0)) & (spread > 0)  # rounding gives a constant some spread
    return (features - given.mean(axis=0)) / np.where(varies, spread, np.inf) * has_features[:, None]


def _folded(features: Matrix) -> np.ndarray:
    """Add each column, with a random sign, to one of FOLDED_WIDTH. That keeps cosines to about ±0.1."""
    from scipy.sparse import csr_array

    width = features.shape[1]
    random = np.random.default_rng(0)
    cells = np.arange(width), random.permutation(width) % FOLDED_WIDTH
    folded = features @ csr_array((random.choice([-1.0, 1.0], width), cells), shape=(width, FOLDED_WIDTH))
    return folded if isinstance(folded, np.ndarray) else folded.toarray()


class Tier(NamedTuple):
    """The sampled pairs whose similarity is at least `threshold`."""

    threshold: float
    fraction: float  # of all sampled pairs
    cells: np.ndarray  # their positions in the flattened table of sampled sources × sampled targets


class FeatureTables:
    """What follows from the features alone. All splits of a graph keep its nodes, and so share this."""

    def __init__(self, graph: Topology) -> None:
        self.features = _in_suitable_form(graph.node_features)
        scaled = in_unit_range(self.features)
        balanced = unit_length(_balanced(scaled))
        self.as_given = UnitRows.of(scaled, graph.device)
        self.balanced = UnitRows.of(balanced, graph.device)
        self.for_averaging = balanced
        if balanced.shape[1] > FOLDED_WIDTH and averaging_bytes(balanced, 2, graph) > AVERAGED_BYTES:
            self.for_averaging = unit_length(_folded(balanced))
        random = np.random.default_rng(0)
        # The positions of the sampled sources and targets in their sides.
        self.sampled = [random.permutation(len(side))[:SAMPLED_NODES] for side in graph.side_ids]
        rows = [
            feature_row(graph)[side].cpu().numpy()[some] for side, some in zip(graph.side_ids, self.sampled)
        ]
        self.tiers = _tiers(balanced, *rows)


def _tiers(features: Matrix, sources: np.ndarray, targets: np.ndarray) -> list[Tier]:
    """Find the most similar pairs of some rows, for each of TOP_FRACTIONS."""
    of_targets = features[targets].T
    cosines = np.empty((len(sources), len(targets)))
    for first in range(0, len(sources), SAMPLE_BLOCK):
        block = features[sources[first : first + SAMPLE_BLOCK]] @ of_targets
        cosines[first : first + SAMPLE_BLOCK] = block if isinstance(block, np.ndarray) else block.toarray()
    cosines[sources[:, None] == targets] = -1  # a node with itself is no pair
    tiers = []
    for quantile in np.quantile(cosines, [1 - fraction for fraction in TOP_FRACTIONS], method="higher"):
        threshold = float(quantile) - 1e-9  # so that pairs that tie with it count in spite of rounding
        cells = np.flatnonzero(cosines >= threshold).astype(np.int32)
        tiers.append(Tier(threshold, len(cells) / cosines.size, cells))
    return tiers


def feature_bytes(graph: Topology) -> int:
    """Estimate the peak bytes of the tables and signals of a graph's features."""
    features = graph.node_features
    rows, width = features.shape
    as_given = min(SPARSE_ENTRY_BYTES * int((features != 0).sum()), 24 * rows * width)
    when_folded = 24 * rows * min(width, FOLDED_WIDTH)
    after_steps = max(min(averaging_bytes(features, 2, graph), AVERAGED_BYTES), when_folded)
    sample = min(SAMPLE_BYTES, 32 * rows**2)
    return sample + 2 * as_given + KEPT_MATRICES * after_steps // 2


class FeatureSignals(DrawingGroup):
    """Cosines of the ends' features, after 0, 1 and 2 steps of averaging over this graph's links."""

    def __init__(self, graph: Topology, tables: FeatureTables) -> None:
        self.graph = graph
        self.tables = tables
        self.row_of = feature_row(graph)
        own = tables.for_averaging
        one_step = averaged(own, graph)
        self.num_rows = own.shape[0]
        self.by_steps = UnitRows.of(_stacked([own, one_step, averaged(one_step, graph)]), graph.device)

        with_neighbours = neighbourhoods(graph)
        num_neighbours = np.diff(with_neighbours.indptr) - 1
        squares = own * own
        shared = own * (with_neighbours @ own) - squares  # for each node and feature, over the node's links
        weights = self._link_weights(squares, shared, num_neighbours)
        weighted = unit_length(_scaled_columns(own, weights))
        self.telling = UnitRows.of(_stacked([weighted, averaged(weighted, graph)]), graph.device)

        of_rows = {
            "feature similarity of {end} to its own neighbours": shared.sum(axis=1)
            / num_neighbours.clip(min=1),
            "feature similarity of {end} to the average node": own @ own.mean(axis=0),
            "number of features of {end}": (tables.features != 0).sum(axis=1),
        }
        self.of_nodes = {name: self._by_id(values) for name, values in of_rows.items()}
        self.columns = {}
        if tables.features.shape[1] <= FEW_FEATURES:
            dense = tables.features if isinstance(tables.features, np.ndarray) else tables.features.toarray()
            self.columns = {
                f"feature {number + 1}": self._by_id(column) for number, column in enumerate(dense.T)
            }

    def _by_id(self, of_rows: np.ndarray) -> Tensor:
        """Turn a value for each row of the features into one for each id."""
        return torch.tensor(of_rows, dtype=torch.float64, device=self.graph.device)[self.row_of]

    @staticmethod
    def _link_weights(squares: Matrix, shared: Matrix, num_neighbours: np.ndarray) -> np.ndarray:
        """Weigh each feature by the square root of its correlation between the two ends of a link."""
        agreement = shared.sum(axis=0)
        most_possible = num_neighbours @ squares
        overall = agreement.sum() / (most_possible.sum() or 1)
        prior = PRIOR_LINKS * squares.sum(axis=0) / (squares != 0).sum(axis=0).clip(min=1)
        total = most_possible + prior
        return np.sqrt(((agreement + prior * overall) / np.where(total > 0, total, 1)).clip(min=0))

    def _best_among_neighbours(self, nodes: Tensor, others: Tensor, workspace: int) -> Tensor:
        """Return the largest similarity of each node to some neighbours of the other, or 0 with none."""
        lists = self.graph.csr
        pair, offset = unroll(degrees(lists, others).clamp(max=COMPARED_NEIGHBOURS))
        neighbours = lists.neighbours[lists.starts[others + 1][pair] - 1 - offset].long()
        cosines = self.tables.balanced.cosines(self.row_of[nodes[pair]], self.row_of[neighbours], workspace)
        return cosines.new_zeros(len(nodes)).scatter_reduce_(0, pair, cosines, "amax", include_self=False)

    def of_pairs(self, pairs: Pairs) -> Named:
        x, y = self.row_of[pairs.x], self.row_of[pairs.y]

        def cosines(matrices: UnitRows, steps_of_x: int, steps_of_y: int) -> Tensor:
            """Return the cosines of the ends' features, after so many steps of averaging each."""
            rows = x + steps_of_x * self.num_rows, y + steps_of_y * self.num_rows
            return matrices.cosines(*rows, pairs.workspace)

        yield SIMILARITY, cosines(self.tables.balanced, 0, 0)
        yield "cosine of the features as given", cosines(self.tables.as_given, 0, 0)
        for steps, area in [(1, "neighbourhood"), (2, "wider neighbourhood")]:
            yield f"feature similarity of the {area}s", cosines(self.by_steps, steps, steps)
            yield f"feature similarity of first to the other's {area}", cosines(self.by_steps, 0, steps)
            yield f"feature similarity of second to the other's {area}", cosines(self.by_steps, steps, 0)
        yield "similarity in the features that linked nodes share", cosines(self.telling, 0, 0)
        yield (
            "neighbourhoods' similarity in the features that linked nodes share",
            cosines(self.telling, 1, 1),
        )
        for end, own, other in zip(ENDS, (pairs.x, pairs.y), (pairs.y, pairs.x)):
            best = self._best_among_neighbours(own, other, pairs.workspace)
            yield f"best feature similarity of {end} to the other's neighbours", best
        yield from at_both_ends(self.of_nodes, pairs)
        for name, values in self.columns.items():
            yield from at_both_ends({name + " of {end}": values}, pairs)
            difference = values[pairs.x] - values[pairs.y]
            yield f"difference in {name}", difference.abs()

    def draw(self, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Draw uniformly within each tier of the most similar pairs."""
        tiers = self.tables.tiers
        cells = np.concatenate([random.choice(tier.cells, count // len(tiers)) for tier in tiers])
        positions = np.divmod(cells, len(self.tables.sampled[1]))
        x, y = (
            side[torch.from_numpy(sampled[position]).to(side.device)]
            for side, sampled, position in zip(self.graph.side_ids, self.tables.sampled, positions)
        )
        return x, y

    def chance(self, signals: dict[str, Tensor]) -> Tensor:
        """Return the chance over all samples, in which any pair of a tier is as likely as another."""
        space = self.graph.pair_space
        uniform = orders_of_a_pair(self.graph) / (space.num_sources * space.num_targets)
        by_tier = [
            (signals[SIMILARITY] >= tier.threshold).double() / tier.fraction for tier in self.tables.tiers
        ]
        return uniform * torch.stack(by_tier).mean(0)
