"""Scans of all pairs within components, and of those between them."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.scans.base import Formula, Scan
from tplink.solvers.choice import Inverses
from tplink.solvers.inverse import Inverse, Iterative
from tplink_kernels.arrays import Entries, Wanted
from tplink_kernels.ragged import degrees, offsets_in_lists, unroll

BLOCK_CELL_BYTES = 400  # far more than a cell takes on a CPU, so that a block stays in the cache
SOLVE_STEPS = 100  # a solved cell's work, against that of a stored one

# It takes an inverse and the arguments of `Inverse.rows`, and returns those rows as scores.
RowScores = Callable[[Inverse, Tensor, Tensor, int], Tensor]


class InverseScan(Scan):
    """A scan of the pairs within components, from rows of an inverse. `bounds` [n] are its ceilings."""

    def __init__(
        self, graph: Topology, inverses: Inverses, scores: RowScores, bounds: Tensor | None = None
    ) -> None:
        self.graph = graph
        self.inverses = inverses
        self.scores = scores
        self.bounds = bounds
        solved = any(isinstance(inverse, Iterative) for inverse in inverses.made.values())
        self.steps = (inverses.pieces.component_size - 1) * (SOLVE_STEPS if solved else 1)

    def ceilings(self) -> Tensor:
        return super().ceilings() if self.bounds is None else self.bounds

    def _by_inverse(self, rows: Tensor) -> Iterator[tuple[Inverse, Tensor]]:
        """Yield each inverse that holds some of the rows, and their local ids.

        In a directed graph, the row of a target is a row of the transposed inverse.
        """
        for number, which, local_ids, _ in self.inverses.pieces.grouped(rows, rows):
            inverse = self.inverses[number]
            if not self.graph.directed:
                yield inverse, local_ids
                continue
            is_target = self.graph.is_target[rows[which]]
            if not is_target.all():
                yield inverse, local_ids[~is_target]
            if is_target.any():
                yield inverse.transposed(), local_ids[is_target]

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        found = [Entries.none(rows.device)]
        for inverse, local_ids in self._by_inverse(rows):
            piece = inverse.piece
            columns = piece.transposed.nodes  # if directed, these are the ids on the other side
            rows_that_fit = workspace // (BLOCK_CELL_BYTES * len(piece.nodes))
            block_rows = max(rows_that_fit // 8, 1) * 8 * piece.count  # kernels take eight columns at a time
            for x in local_ids.split(block_rows):
                nodes = piece.nodes[x]
                block = self.scores(inverse, x, wanted.threshold[nodes], workspace)
                found.append(ops.select_block(nodes, columns, x - x % piece.size, block, wanted, workspace))
        entries = Entries.join(found)
        row = torch.zeros_like(self.steps)
        row[rows] = torch.arange(len(rows), device=rows.device)
        return entries.take(row[entries.x].argsort(stable=True))


class ApartScan(Scan):
    """A scan of the pairs whose ends are in different parts, where `part` [n] labels each node.

    `order` lists all ids so that a row's scores never rise along it, with ties in the order of the names. No
    score exceeds `ceiling`.
    """

    def __init__(
        self, graph: Topology, formula: Formula, part: Tensor, order: Tensor, ceiling: float
    ) -> None:
        self.graph = graph
        self.formula = formula
        self.part = part
        self.order = order
        # Thresholds are rounded, so the ceiling that is compared with them must be too.
        self.ceiling = float(ops.round_scores(torch.full_like(graph.degree[:1], ceiling)))
        self.steps = graph.num_nodes - part.bincount()[part]

    def ceilings(self) -> Tensor:
        return torch.full_like(self.graph.degree, self.ceiling)

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        excluded = degrees(wanted.known, rows) - degrees(self.graph.csr, rows)
        return self.steps[rows].minimum(excluded + (wanted.keep or self.graph.num_nodes))

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        n = self.graph.num_nodes
        columns = self.order[wanted.target[self.order]]
        # A part's member with j outsiders before it moves the outsiders from the j-th on by one position.
        part, position = self.part[columns].sort(stable=True)
        members = part * n + position - offsets_in_lists(part)
        row, outsider = unroll(self.held(rows, wanted) * (wanted.threshold[rows] <= self.ceiling))
        x = rows[row]
        first = self.part[x] * n
        position = outsider + torch.searchsorted(members, first + outsider, right=True)
        position -= torch.searchsorted(members, first)
        x, y = x[position < len(columns)], columns[position[position < len(columns)]]
        return ops.select(Entries(x, y, self.formula(Pairs(self.graph, x, y, workspace))), wanted)
