"""The leading right singular vectors of a sparse matrix, which SciPy finds on the host."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from tplink.runtime.threads import interruptible
from tplink.solvers.biadjacency import Rectangle

DENSE_SIZE = 500  # a Gram matrix of up to this many rows is decomposed whole
LEAST_EIGENVALUE = 1e-10  # the vector of a smaller one is rounding noise
BYTES_PER_CELL = 48  # the peak for each node and vector, most of it for the Lanczos basis


def _leading_eigenpairs(wide: Any, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `rank` of the largest eigenvalues of wide · wideᵀ, and their vectors as columns."""
    from scipy.sparse.linalg import aslinearoperator, eigsh

    size = wide.shape[0]
    if size <= max(DENSE_SIZE, 2 * rank + 1):
        values, vectors = np.linalg.eigh((wide @ wide.T).toarray())
        return values[-rank:], vectors[:, -rank:]
    gram = aslinearoperator(wide) @ aslinearoperator(wide.T)
    values, vectors = eigsh(gram, rank, which="LA", v0=np.random.default_rng(0).standard_normal(size))
    return values, vectors


def right_singular_vectors(matrix: Rectangle, rank: int) -> Tensor:
    """Return the vectors of the `rank` largest singular values as columns, without those of the value 0.

    The matrix must have values, and its largest singular value must be about 1.
    """
    from scipy.sparse import csr_array

    assert matrix.values is not None
    starts, columns = matrix.lists
    parts = tuple(part.cpu().numpy() for part in (matrix.values, columns, starts))
    on_host = csr_array(parts, shape=(len(starts) - 1, matrix.num_columns))
    is_wide = on_host.shape[0] < on_host.shape[1]  # the smaller of the two Gram matrices is decomposed
    values, vectors = interruptible(lambda: _leading_eigenpairs(on_host if is_wide else on_host.T, rank))
    is_kept = values > LEAST_EIGENVALUE
    vectors = vectors[:, is_kept]
    if is_wide:  # these are the left vectors
        vectors = on_host.T @ (vectors / np.sqrt(values[is_kept]))
    return torch.from_numpy(vectors).to(starts.device)
