"""The cosines between the rows of a matrix. A sparse one stays on the host, and a dense one on the device."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from tplink.core import ops
from tplink.indices.base import snapped
from tplink_kernels.ragged import slices

Matrix = Any  # a float64 NumPy array or SciPy CSR array

ROUNDING_STEPS = 1e12  # features of both signs cancel, so the finer digits of a cosine are noise
SPARSE_ENTRY_BYTES = 48  # the peak for each entry of a sparse matrix in a product, or of a pair in a batch


def unit_length(matrix: Matrix) -> Matrix:
    """Scale each row of a matrix to length 1. A row of zeros stays as it is."""
    from scipy.sparse import diags_array

    lengths = np.sqrt((matrix * matrix).sum(axis=1))
    return diags_array(1 / np.where(lengths > 0, lengths, 1), format="csr") @ matrix


class UnitRows(ABC):
    """The rows of a matrix, each scaled to length 1, so that their dot products are cosines.

    All methods take row numbers, and return tensors on their device.
    """

    @staticmethod
    def of(matrix: Matrix, device: torch.device) -> "UnitRows":
        """Scale the rows of a dense or a sparse matrix."""
        unit = unit_length(matrix)
        if isinstance(unit, np.ndarray):
            return DenseRows(torch.from_numpy(unit).to(device))
        return SparseRows(unit)

    @abstractmethod
    def cosines(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        """Return the cosine of each pair of rows, [P]."""

    @abstractmethod
    def as_columns(self, rows: Tensor) -> Any:
        """Return some rows in the form in which `fill_block` takes its columns."""

    @abstractmethod
    def fill_block(self, rows: Tensor, columns: Any, margin: float, block: Tensor) -> None:
        """Write the cosines of some rows with the first columns, plus a margin, to `block` [rows, width]."""

    @abstractmethod
    def products(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the part of one pair's cosine that is due to each column."""


class DenseRows(UnitRows):
    """Unit rows in a tensor."""

    def __init__(self, matrix: Tensor) -> None:
        self.matrix = matrix.contiguous()

    def cosines(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        return snapped(ops.row_dots(self.matrix, x, y, workspace), ROUNDING_STEPS)

    def as_columns(self, rows: Tensor) -> Tensor:
        # With one more feature that is 1, the product adds the margin, which saves a pass over the block.
        return pad(self.matrix[rows], (0, 1), value=1)

    def fill_block(self, rows: Tensor, columns: Tensor, margin: float, block: Tensor) -> None:
        torch.mm(pad(self.matrix[rows], (0, 1), value=margin), columns[: block.shape[1]].T, out=block)

    def products(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.matrix[x] * self.matrix[y])[0]


class SparseRows(UnitRows):
    """Unit rows in a SciPy CSR array."""

    def __init__(self, matrix: Matrix) -> None:
        matrix.sort_indices()  # SciPy then multiplies two rows by merging them
        self.matrix = matrix
        self.row_entries = torch.from_numpy(np.diff(matrix.indptr)).long()

    def _rows(self, rows: Tensor) -> Matrix:
        """Return some rows as a matrix."""
        return self.matrix[rows.cpu().numpy()]

    def cosines(self, x: Tensor, y: Tensor, workspace: int) -> Tensor:
        first, second = x.cpu(), y.cpu()
        dots = np.zeros(len(x))
        for batch in slices(
            self.row_entries[first] + self.row_entries[second], workspace / SPARSE_ENTRY_BYTES
        ):
            dots[batch] = (self._rows(first[batch]) * self._rows(second[batch])).sum(axis=1)
        return snapped(torch.from_numpy(dots).to(x.device), ROUNDING_STEPS)

    def as_columns(self, rows: Tensor) -> Matrix:
        return self._rows(rows).T.tocsr()

    def fill_block(self, rows: Tensor, columns: Matrix, margin: float, block: Tensor) -> None:
        cosines = torch.from_numpy((self._rows(rows) @ columns).toarray())
        torch.add(cosines[:, : block.shape[1]].to(block.device), margin, out=block)

    def products(self, x: Tensor, y: Tensor) -> Tensor:
        return torch.from_numpy((self._rows(x) * self._rows(y)).toarray()[0]).to(x.device)
