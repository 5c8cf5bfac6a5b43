"""Matrix Market, MATLAB and NumPy files. Nodes are numbered as each format does; nothing is unpickled."""

import io
import re
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from tplink.encoding import BUILD_BYTES_PER_NODE, BUILD_BYTES_PER_ROW, require_room_for
from tplink.errors import TplinkError, quote, unknown
from tplink.foreign import Coded, coded
from tplink.io.layout import Layout, Report
from tplink.io.opening import claim_to_read

BANNER = re.compile(rb"\s*%+MatrixMarket", re.IGNORECASE)


def _counted_from_one(graph: Coded) -> Coded:
    return graph._replace(names=[pd.RangeIndex(1, len(side) + 1) for side in graph.names])


def _matrix(matrix: Any, layout: Layout) -> Coded:
    from scipy.sparse import coo_array

    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy trusts the offsets of a damaged file
    found = coded(coo_array(matrix), layout.bipartite)
    assert found is not None
    return found


def read_matrix_market(data: bytes, layout: Layout, report: Report) -> Coded:
    from scipy.io import mminfo, mmread

    data = BANNER.sub(b"%%MatrixMarket", data.removeprefix(b"\xef\xbb\xbf"), 1)
    rows, columns, entries = mminfo(io.BytesIO(data))[:3]
    require_room_for(max(rows, columns), f"{report.label} claims")
    if entries > 2 * len(data):
        raise TplinkError(f"{report.label} claims {entries:,} entries, but is too short for them")
    claim_to_read(
        report.label, 2 * BUILD_BYTES_PER_ROW * entries + BUILD_BYTES_PER_NODE * rows, layout.memory
    )
    return _counted_from_one(_matrix(mmread(io.BytesIO(data + b"\n")), layout))


def _chosen(arrays: Mapping[str, Any], likely: list[str], layout: Layout, report: Report) -> Any:
    if layout.part is not None and layout.part not in arrays:
        raise unknown("array", layout.part, arrays)
    if layout.part is None and len(likely := likely or list(arrays)) != 1:
        raise TplinkError(
            f"{report.label} holds {quote(likely) if likely else 'no matrix'}; pick one (--part, part=)"
        )
    report.notes.append(f"read {quote(name := layout.part or likely[0])}")
    return arrays[name]


def _edge_list(array: Any) -> np.ndarray | None:
    """Pairs of ids, perhaps with a weight each; None for a matrix."""
    if not isinstance(array, np.ndarray) or array.ndim != 2:
        return None
    pairs = array[:, :2] if array.shape[1] == 2 or array.shape[1] == 3 != len(array) else array.T
    return pairs if pairs.shape[1] == 2 and not np.isin(pairs, [0, 1]).all() else None


def read_matlab(data: bytes, layout: Layout, report: Report) -> Coded | np.ndarray:
    from scipy.io import loadmat, whosmat

    if data.startswith(b"MATLAB 7.3"):
        raise TplinkError(f"{report.label} is in the HDF5 format of MATLAB 7.3; save it with -v7")
    dense = (np.prod(shape, dtype=float) for _, shape, kind in whosmat(io.BytesIO(data)) if kind != "sparse")
    claim_to_read(report.label, 16 * sum(dense), layout.memory)
    variables = {
        name: value for name, value in loadmat(io.BytesIO(data)).items() if not name.startswith("__")
    }
    for name, value in list(variables.items()):  # SuiteSparse keeps its matrix in Problem.A
        if value.dtype.names and value.size == 1:
            variables.update({f"{name}.{field}": value[field].item() for field in value.dtype.names})
    arrays = {
        name: value
        for name, value in variables.items()
        if value.dtype.kind in "biufc" and min(value.shape) > 1
    }
    sparse = [name for name, value in arrays.items() if hasattr(value, "tocoo")]
    square = [name for name, value in arrays.items() if len({*value.shape}) == 1 and not layout.bipartite]
    array = _chosen(arrays, [name for name in square if name in sparse] or square + sparse, layout, report)
    return _counted_from_one(_matrix(array, layout)) if (pairs := _edge_list(array)) is None else pairs


def read_numpy(data: bytes, layout: Layout, report: Report) -> Coded | np.ndarray:
    from scipy.sparse import csr_array, load_npz

    if data.startswith(b"PK"):
        claim_to_read(
            report.label,
            2 * sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()),
            layout.memory,
        )
    elif not data.startswith(b"\x93NUMPY"):
        raise TplinkError(f"{report.label} is not a NumPy file")
    array = np.load(io.BytesIO(data), allow_pickle=False)
    if isinstance(array, Mapping):
        if "format" in array and "shape" in array:
            array = load_npz(io.BytesIO(data))
        elif "adj_indptr" in array and layout.part is None:  # as the graph-learning benchmarks have it
            array = csr_array(
                tuple(array[f"adj_{key}"] for key in ("data", "indices", "indptr")), tuple(array["adj_shape"])
            )
        else:
            array = _chosen(
                array, [name for name in array if name in ("edge_index", "edges")], layout, report
            )
    return _matrix(array, layout) if (pairs := _edge_list(array)) is None else pairs
