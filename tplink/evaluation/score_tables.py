"""Another tool's lists or scores, as an index that can be evaluated beside tplink's own.

Only the order of the scores matters to a metric. So each is replaced by its rank from 1 upwards, and a pair
that the table lacks scores 0, below all listed ones, even if their scores were negative.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.csr import pack, unpack
from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.errors import TplinkError, counted, quote
from tplink.graph.graph import Graph
from tplink.graph.inputs import pair_columns
from tplink.graph.sides import plain_title
from tplink.graph.values import as_floats
from tplink.indices import Index
from tplink.runtime.notes import log
from tplink.scans import Scan
from tplink_kernels.arrays import Csr, Entries, Wanted
from tplink_kernels.ragged import links_of, offsets

BYTES_PER_ROW = 250  # the peak while a table's rows are mirrored and sorted for one trial
# The plain titles of columns in which the highest is best, and of those in which the lowest is.
SCORE_TITLES = ["score", "scores", "prediction", "probability", "similarity", "weight", "rating", "value"]
RANK_TITLES = ["rank", "ranks", "ranking", "rnk", "position", "pos", "order", "distance"]
ROW_NUMBER_TITLES = ["index", "unnamed0"]


class StoredScan(Scan):
    """A scan of scores that are stored by pair. A pair that is stored twice keeps its higher score."""

    def __init__(self, graph: Topology, entries: Entries) -> None:
        self.graph = graph
        self.keys, number = pack(entries.x, entries.y).unique(return_inverse=True)
        self.values = entries.value.new_zeros(len(self.keys)).scatter_reduce_(
            0, number, entries.value, "amax"
        )
        x, y = unpack(self.keys)
        self.steps = x.bincount(minlength=graph.num_nodes)
        self.columns = Csr(offsets(self.steps), y)

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        return self.steps[rows]

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        row, position = links_of(self.columns, rows)
        entries = Entries(rows[row], self.columns.neighbours[position], self.values[position])
        return ops.select(entries, wanted)

    def look_up(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the stored score of each pair, or 0 if it has none."""
        if not len(self.keys):
            return torch.zeros_like(x).double()
        keys = pack(x, y)
        position = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        return torch.where(self.keys[position] == keys, self.values[position], 0)


class StoredScores(Index):
    """The index that a table stands for on one training graph.

    `of_pairs` has one score for each pair. `of_lists` has each node's own list, in which a pair of an
    undirected graph may score otherwise than in the list of its other end.
    """

    name = "table"

    def __init__(self, of_pairs: StoredScan, of_lists: StoredScan) -> None:
        self.of_pairs = of_pairs
        self.of_lists = of_lists

    def score(self, pairs: Pairs) -> Tensor:
        return self.of_pairs.look_up(*pairs.graph.pair_space.canonical(pairs.x, pairs.y))

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [self.of_pairs if sources is None else self.of_lists]


def orders_pairs(title: Any) -> bool:
    """Say whether a column's title is a usual one for scores or ranks."""
    return plain_title(title) in SCORE_TITLES + RANK_TITLES


def score_column(titles: Sequence[Any], what: str) -> int:
    """Return the position of the column that orders a table's pairs. `what` names the table in messages."""
    plain_titles = [plain_title(title) for title in titles]
    for title in dict.fromkeys(["score", "rank", *RANK_TITLES, *SCORE_TITLES]):
        if title in plain_titles:
            return plain_titles.index(title)
    if len(titles) != 3:
        raise TplinkError(
            f"{what} needs three columns, source, target and either score or rank; it has {len(titles)}."
            " Write one pair in each row, and not a whole list"
        )
    return 2


def _require_no_ranks(sources: pd.Series, values: np.ndarray, title: Any, what: str) -> None:
    """Refuse a column without a telling title if it numbers each source's rows, as ranks would."""
    rows = pd.DataFrame({"source": sources.to_numpy(), "value": values})
    is_numbered = (values % 1 == 0).all() and values.min() in (0, 1) and values.max() > 1
    if is_numbered and not rows.duplicated().any() and rows.source.duplicated().any():
        raise TplinkError(
            f"{what}: the column {quote(title)} may hold ranks or scores. Give it the title rank if the"
            " lowest is best, or score if the highest is"
        )


def _ends_and_scores(table: pd.DataFrame, what: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Split a table into its other columns and its scores. A column of ranks gives scores that fall."""
    titles = list(table.columns)
    column = score_column(titles, what)
    scores = as_floats(table.iloc[:, column])
    if np.isnan(scores).any():
        row = int(np.isnan(scores).argmax())
        value: Any = table.iloc[:, column].tolist()[row]
        raise TplinkError(f"{what}: row {row} (counting from 0) has {quote(value)}, which is no score")
    others = [number for number in range(len(titles)) if number != column]
    if len(others) > 2:  # some may be further scores, or the numbers of the rows
        no_ends = SCORE_TITLES + RANK_TITLES + ROW_NUMBER_TITLES
        others = [number for number in others if plain_title(titles[number]) not in no_ends]
    ends = table.iloc[:, others]
    if len(scores) and not orders_pairs(titles[column]):
        _require_no_ranks(ends.iloc[:, 0], scores, titles[column], what)
        log.warning("%s: the column %s is taken for scores, the highest best", what, quote(titles[column]))
    return ends, -scores if plain_title(titles[column]) in RANK_TITLES else scores


class ScoreTable(NamedTuple):
    """The rows of a table whose two ends a graph knows."""

    source: Tensor  # positions among the sorted names of that side, [R]
    target: Tensor
    score: Tensor  # the ranks of the scores, from 1 for the lowest
    is_one_way: bool  # whether a row belongs only in the list of its source

    @classmethod
    def of(cls, graph: Graph, table: pd.DataFrame, label: str) -> "ScoreTable":
        """Check the caller's table, and find its names in the graph."""
        what = f"the table {quote(label)}"
        ends, scores = _ends_and_scores(table, what)
        if not len(scores):
            raise TplinkError(f"{what} has no rows")
        first, second = pair_columns(graph.in_own_order(ends), what)
        source = graph.names[0].find(first)
        target = graph.names[1].find(second)
        is_known = (source >= 0) & (target >= 0)
        if not is_known.any():
            example = tuple(side.index[:1].tolist()[0] for side in graph.names)
            raise TplinkError(
                f"{what} has no row whose two ends are in the graph. It starts with"
                f" {quote(ends.iloc[0].tolist())}, and the graph's sources and targets have names such as"
                f" {quote(example)}"
            )
        if unknown_rows := int((~is_known).sum()):
            skipped = f"{what}: skipped {unknown_rows:,} of {counted(len(scores), 'row')}"
            log.warning("%s, which name a node that the graph lacks", skipped)
        is_pair = is_known if graph.bipartite else is_known & (source != target)
        source, target = source[is_pair], target[is_pair]
        ranks = torch.from_numpy(1.0 + np.unique(scores, return_inverse=True)[1]).to(graph.device)
        # A table that scores pairs names each of them once, but the lists of two nodes name each other.
        is_one_way = graph.topology.two_sided or bool(
            torch.isin(pack(target, source), pack(source, target)).any()
        )
        return cls(source, target, ranks[is_pair], is_one_way)

    def index_on(self, whole: Topology, train: Topology) -> StoredScores:
        """Return the index for `train`, which is the training graph `whole` or its part that has links."""
        rows = Entries(whole.side(False)[self.source], whole.side(True)[self.target], self.score)
        rows = rows.take((rows.x < train.num_nodes) & (rows.y < train.num_nodes))
        if train.two_sided:
            scan = StoredScan(train, rows)
            return StoredScores(scan, scan)
        both_ways = StoredScan(train, Entries.join([rows, Entries(rows.y, rows.x, rows.value)]))
        return StoredScores(both_ways, StoredScan(train, rows) if self.is_one_way else both_ways)
