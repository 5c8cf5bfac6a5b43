"""Which pairs of a graph's nodes could be links, how many there are, and how each is written."""

from abc import ABC, abstractmethod
from typing import ClassVar

import torch
from torch import Tensor

UNIPARTITE = "unipartite"  # the kind of graph in which any two nodes can be linked
BIPARTITE = "bipartite"  # the kind in which each link joins a source to a target
DIRECTED = "directed"  # the kind in which each link runs from one node to another


class PairSpace(ABC):
    """The pairs of one kind of graph. Nodes are ids, and `is_target` [n] marks those that can end a pair."""

    kind: ClassVar[str]
    is_symmetric: ClassVar[bool]  # whether either end of a pair may be taken for its source

    def __init__(self, is_target: Tensor, num_sources: int, num_targets: int) -> None:
        self.is_target = is_target
        self.num_sources = num_sources
        self.num_targets = num_targets

    @property
    def _ids(self) -> Tensor:
        """The ids of all nodes, in ascending order."""
        return torch.arange(len(self.is_target), device=self.is_target.device)

    @property
    @abstractmethod
    def count(self) -> int:
        """The number of pairs."""

    @property
    @abstractmethod
    def targets_per_source(self) -> int:
        """The number of nodes that one source can be paired with."""

    @abstractmethod
    def source_ids(self) -> Tensor:
        """Return the nodes that can start a pair, in ascending order."""

    @abstractmethod
    def contains(self, x: Tensor, y: Tensor) -> Tensor:
        """Say for each two nodes whether they are a pair, in either order."""

    @abstractmethod
    def canonical(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Write each pair in one way, whichever way it came."""

    @abstractmethod
    def in_lists(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Return (owner, entry) for every node's list that these pairs belong in."""

    @abstractmethod
    def row_sizes(self) -> Tensor:
        """Return for each node the number of pairs in its row. Each pair is in exactly one row."""

    @abstractmethod
    def row_masks(self, rows: Tensor) -> Tensor:
        """Return a mask [rows, n] of the columns that are in each of these rows."""


class UnorderedPairs(PairSpace):
    """The pairs of any two different nodes. A pair is in the row of its larger id."""

    kind = UNIPARTITE
    is_symmetric = True

    @property
    def count(self) -> int:
        return self.num_sources * self.targets_per_source // 2

    @property
    def targets_per_source(self) -> int:
        return self.num_targets - 1

    def source_ids(self) -> Tensor:
        return self._ids

    def contains(self, x: Tensor, y: Tensor) -> Tensor:
        return x != y

    def canonical(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return x.minimum(y), x.maximum(y)

    def in_lists(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return torch.cat([x, y]), torch.cat([y, x])

    def row_sizes(self) -> Tensor:
        return self._ids

    def row_masks(self, rows: Tensor) -> Tensor:
        return self._ids < rows[:, None]


class TwoSidedPairs(PairSpace):
    """The pairs of a source and a target. A pair is in the row of its source."""

    kind = BIPARTITE
    is_symmetric = False

    @property
    def count(self) -> int:
        return self.num_sources * self.num_targets

    @property
    def targets_per_source(self) -> int:
        return self.num_targets

    def source_ids(self) -> Tensor:
        return (~self.is_target).nonzero().squeeze(1)

    def contains(self, x: Tensor, y: Tensor) -> Tensor:
        return self.is_target[x] != self.is_target[y]

    def canonical(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        is_turned = self.is_target.index_select(0, x)
        if not is_turned.any():
            return x, y
        return torch.where(is_turned, y, x), torch.where(is_turned, x, y)

    def in_lists(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return self.canonical(x, y)

    def row_sizes(self) -> Tensor:
        return self.num_targets * ~self.is_target

    def row_masks(self, rows: Tensor) -> Tensor:
        return self.is_target.repeat(len(rows), 1)


class DirectedPairs(TwoSidedPairs):
    """The ordered pairs of two different nodes.

    Each node has two ids, one as a source and one as a target, and `twin` [n] leads from either to the other.
    """

    kind = DIRECTED

    def __init__(self, is_target: Tensor, twin: Tensor) -> None:
        super().__init__(is_target, len(twin) // 2, len(twin) // 2)
        self.twin = twin

    @property
    def count(self) -> int:
        return self.num_sources * self.targets_per_source

    @property
    def targets_per_source(self) -> int:
        return self.num_targets - 1

    def contains(self, x: Tensor, y: Tensor) -> Tensor:
        return super().contains(x, y) & (self.twin[x] != y)

    def row_sizes(self) -> Tensor:
        return self.targets_per_source * ~self.is_target

    def row_masks(self, rows: Tensor) -> Tensor:
        return super().row_masks(rows) & (self._ids != self.twin[rows][:, None])
