"""The interface to the inverse within a piece, and its dense form. Nodes are given by local id."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import torch
from torch import Tensor

from tplink.runtime.progress import with_progress
from tplink.solvers.pieces import Piece


class Inverse(ABC):
    """The inverse of a piece's matrix. Both nodes of a pair must be in one component."""

    piece: Piece

    def transposed(self) -> "Inverse":
        """Return the transpose. A class that serves directed pieces must override this."""
        return self

    @abstractmethod
    def rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        """Return the rows x, each within its own component, as [len(x), size].

        Entries at links, on the diagonal, or below the row's threshold may be inaccurate.
        """

    @abstractmethod
    def entries(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        """Return the entry (x, y) of each pair."""

    def diagonal(self, x: Tensor, workspace: int) -> Tensor:
        """Return the entry (x, x) of each node."""
        return self.entries(x, x, workspace)

    def gram(self, x: Tensor, y: Tensor, workspace: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return the entries (x, y), (x, x) and (y, y)."""
        xy = self.entries(x, y, workspace)
        ends = self.diagonal(torch.cat([x, y]), workspace)
        return xy, ends[: len(x)], ends[len(x) :]

    def gram_rows(self, x: Tensor, threshold: Tensor, workspace: int) -> tuple[Tensor, Tensor, Tensor]:
        """Return `gram` for all pairs of the rows x, as three tensors that broadcast to [len(x), size]."""
        piece = self.piece
        xy = self.rows(x, threshold, workspace)
        diagonal = self.diagonal(piece.local_ids, workspace).view(piece.count, piece.size)
        return xy, diagonal.view(-1)[x, None], diagonal if piece.count == 1 else diagonal[x // piece.size]

    def resistance_rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        """Return `resistances` for all pairs of the rows x, [len(x), size]."""
        return resistance(*self.gram_rows(x, threshold, workspace))

    def resistances(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        """Return the effective resistance of each pair, if this is the Laplacian's pseudo-inverse."""
        return resistance(*self.gram(x, y, workspace))


def resistance(xy: Tensor, xx: Tensor, yy: Tensor) -> Tensor:
    """Return the effective resistance xx + yy - 2·xy, from entries of the Laplacian's pseudo-inverse."""
    return (xx + yy).sub_(xy, alpha=2)


class Dense(Inverse):
    """An inverse that is stored whole, from `matrices` [count, size, size]."""

    def __init__(self, piece: Piece, matrices: Tensor) -> None:
        self.piece = piece
        self.cells = matrices.reshape(-1, piece.size).contiguous()
        self.column = piece.local_ids % piece.size
        self.own = self.cells[piece.local_ids, self.column]

    def rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        return self.cells.index_select(0, x)

    def entries(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        column = y if self.piece.count == 1 else self.column.index_select(0, y)
        return self.cells.view(-1).index_select(0, column.add(x, alpha=self.piece.size))

    def diagonal(self, x: Tensor, workspace: int) -> Tensor:
        return self.own.index_select(0, x)

    def transposed(self) -> Inverse:
        return _TransposedDense(self) if self.piece.directed else self


class _TransposedDense(Inverse):
    """The transpose of a stored inverse, which is read from its columns without a copy."""

    def __init__(self, original: Dense) -> None:
        self.original = original
        self.piece = original.piece.transposed

    def rows(self, x: Tensor, threshold: Tensor, workspace: int) -> Tensor:
        size = self.piece.size
        return self.original.cells.view(-1, size, size)[x // size, :, x % size]

    def entries(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        return self.original.entries(y, x, workspace)


class Iterative(Inverse):
    """An inverse that solves for a block of columns at a time, by products with the sparse matrix."""

    @abstractmethod
    def steps(self) -> float:
        """Return about how many products a column takes."""

    def refusal(self) -> str | None:
        """Return the reason why iterating would give wrong entries for this piece, or None if it is safe."""
        return None

    def by_column(self, x: Tensor, y: Tensor, workspace: int) -> Iterator[tuple[Tensor, ...]]:
        """Split the pairs into blocks, each of which one solve for some of the nodes x answers.

        Yield the nodes to solve for, the positions of the pairs that they answer, the other end of each of
        those pairs, and its column in the block.
        """
        x, order = x.sort()
        sources, column = x.unique_consecutive(return_inverse=True)
        y = y[order]
        width = self.piece.width(workspace)
        cuts = torch.searchsorted(x, sources[::width].contiguous()).tolist()
        for block, first, last in with_progress(
            [*zip(sources.split(width), cuts, [*cuts[1:], len(x)])], "solving"
        ):
            yield block, order[first:last], y[first:last], column[first:last] % width


def busier_end_first(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Put first the end that is in more pairs, since one column answers all pairs of its node."""
    uses = torch.cat([x, y]).bincount()
    turn = (uses[y] > uses[x]) | ((uses[y] == uses[x]) & (y < x))
    return torch.where(turn, y, x), torch.where(turn, x, y)


def distinct(local_ids: Tensor) -> int:
    """Count the distinct nodes."""
    return int(local_ids.bincount().count_nonzero())
