"""NumPy's .npy and .npz files, and SciPy's sparse matrices. Nothing is unpickled."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from tplink.errors import TplinkError
from tplink.io.arrays import array_links, choose_array
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.unpacking import reading

MAGIC = b"\x93NUMPY"


def _sparse_matrix(arrays: Mapping[str, Any], name: str) -> Any:
    """Return a matrix that is stored as four arrays, as the graph-learning benchmarks have it."""
    from scipy.sparse import csr_array

    parts = tuple(arrays[f"{name}_{key}"] for key in ("data", "indices", "indptr"))
    matrix = csr_array(parts, tuple(arrays[f"{name}_shape"]))
    matrix.check_format()  # SciPy trusts the offsets of a damaged file
    return matrix


def _from_archive(data: io.BytesIO, source: Source) -> tuple[Any, Mapping[str, Any]]:
    from scipy.sparse import load_npz

    source.claim(2 * sum(part.file_size for part in zipfile.ZipFile(data).infolist()))
    data.seek(0)
    arrays = np.load(data, allow_pickle=False)
    if "format" in arrays and "shape" in arrays:
        data.seek(0)
        matrix = load_npz(data)
        if hasattr(matrix, "check_format"):
            matrix.check_format()
        return matrix, {}
    if "adj_indptr" in arrays and source.options.part is None:
        has_features = "attr_indptr" in arrays
        return _sparse_matrix(arrays, "adj"), {
            "attr": _sparse_matrix(arrays, "attr")
        } if has_features else arrays
    likely = [name for name in arrays if name in ("edge_index", "edges")]
    return choose_array(arrays, likely, source), arrays


def _read_arrays(source: Source) -> tuple[Any, Mapping[str, Any]]:
    """Return the file's main array, dense or sparse, and any that lie beside it."""
    if not source.start_bytes.startswith((MAGIC, b"PK")):
        raise TplinkError(f"{source.label} is not a NumPy file")
    with reading(source.label, (Exception,)):  # NumPy and SciPy fail in many ways on a damaged file
        data = io.BytesIO(source.read_whole(3))
        if source.start_bytes.startswith(MAGIC):
            return np.load(data, allow_pickle=False), {}
        return _from_archive(data, source)


def read_array(source: Source) -> Any:
    """Return the file's dense or sparse array."""
    return _read_arrays(source)[0]


def read_numpy(source: Source) -> Links:
    array, others = _read_arrays(source)
    with reading(source.label, (Exception,)):
        return array_links(array, others, 0, source)
