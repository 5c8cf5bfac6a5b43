"""MATLAB files up to version 7, through SciPy. The nodes of a matrix are numbered from 1."""

import io
from typing import Any

import numpy as np

from tplink.errors import TplinkError
from tplink.io.arrays import array_links, choose_array
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.unpacking import reading


class _InterruptibleBytes(io.BytesIO):
    """SciPy unpacks a variable in one call. Python code in its reads lets Ctrl-C through."""

    def read(self, size: int | None = -1) -> bytes:
        return super().read(size)


def _variables(data: bytearray, source: Source) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    stream = _InterruptibleBytes(data)
    dense_cells = (np.prod(shape, dtype=float) for _, shape, kind in whosmat(stream) if kind != "sparse")
    source.claim(16 * sum(dense_cells))
    variables = {name: value for name, value in loadmat(stream).items() if not name.startswith("__")}
    for name, value in list(variables.items()):  # SuiteSparse keeps its matrix in Problem.A
        if value.dtype.names and value.size == 1:
            variables.update({f"{name}.{field}": value[field].item() for field in value.dtype.names})
    return {name: value for name, value in variables.items() if value.dtype.kind in "biufc"}


def read_matlab(source: Source) -> Links:
    if source.start_bytes.startswith(b"MATLAB 7.3"):
        raise TplinkError(f"{source.label} is in the HDF5 format of MATLAB 7.3; save it with -v7")
    with reading(source.label, (Exception,)):  # SciPy fails in many ways on a damaged file
        variables = _variables(source.read_whole(20), source)
        matrices = {name: value for name, value in variables.items() if min(value.shape) > 1}
        sparse = [name for name, matrix in matrices.items() if hasattr(matrix, "tocoo")]
        square = [name for name, matrix in matrices.items() if len(set(matrix.shape)) == 1]
        if source.options.bipartite:
            square = []
        likely = [name for name in square if name in sparse] or square + sparse
        chosen = choose_array(matrices, likely, source)
        others = {name: value for name, value in variables.items() if value is not chosen}
        return array_links(chosen, others, 1, source)
