"""The caller's node features, checked and put in the order of the graph's names."""

import os
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.errors import TplinkError, counted, quote
from tplink.graph.build import BUILD_BYTES_PER_NODE, Encoded
from tplink.graph.inputs import as_column
from tplink.graph.names import Names, as_index
from tplink.graph.values import as_floats
from tplink.runtime.devices import CPU
from tplink.runtime.memory import Memory, claim, on_host
from tplink.runtime.notes import log

BYTES_PER_VALUE = 32  # the peak while features are converted and sorted
FIRST_COLUMN = "its first column must name the nodes, each once"


def _cell_error(what: str, row: int, column: Any, value: Any) -> TplinkError:
    """Return the error for a feature that is not a finite number."""
    return TplinkError(
        f"{what}: row {row} (counting from 0) has {quote(value)} in column {quote(column)}, but features must"
        " be finite numbers. Fill in missing values, and give each category a column of 0 and 1"
    )


def _table_as_floats(table: pd.DataFrame, what: str) -> np.ndarray:
    """Return the cells of a table as a new float64 array, and refuse any that is not a finite number."""
    if all(dtype.kind in "biuf" for dtype in table.dtypes):
        numbers = table.to_numpy(float, copy=True, na_value=np.nan)
    else:
        numbers = np.stack([as_floats(column) for _, column in table.items()], axis=1)
    if not (is_finite := np.isfinite(numbers)).all():
        row, column = divmod(int(is_finite.argmin()), numbers.shape[1])
        value = table.iloc[row : row + 1, column].tolist()[0]
        raise _cell_error(what, row, table.columns.tolist()[column], value)
    return np.ascontiguousarray(numbers)


def _sparse_as_floats(matrix: Any, what: str) -> Any:
    """Return a sparse matrix as a new float64 CSR array, and refuse a cell that is not a finite number."""
    from scipy.sparse import csr_array

    if matrix.dtype.kind not in "biuf":
        raise TplinkError(f"{what} must be real numbers, not {matrix.dtype} values")
    numbers = csr_array(matrix.astype(float), copy=True)
    numbers.sum_duplicates()
    if not (is_finite := np.isfinite(numbers.data)).all():
        cell = int(is_finite.argmin())
        row = int(np.searchsorted(numbers.indptr, cell, side="right")) - 1
        raise _cell_error(what, row, int(numbers.indices[cell]), float(numbers.data[cell]))
    return numbers


def _as_matrix(features: Any, what: str) -> Any:
    """Return a tensor, array or list of rows as a NumPy array or a SciPy sparse matrix of two dimensions."""
    from scipy.sparse import coo_array

    if isinstance(features, Tensor):
        features = features.detach().cpu()
        features = features.double() if features.is_floating_point() else features
        if features.layout == torch.strided or features.ndim != 2:
            features = features.to_dense().numpy()
        else:
            cells = features.to_sparse_coo().coalesce()
            features = coo_array((cells.values().numpy(), cells.indices().numpy()), shape=cells.shape)
    elif isinstance(features, list | tuple):
        widths = [len(row) if isinstance(row, list | tuple | np.ndarray) else None for row in features]
        if (odd := next((row for row, width in enumerate(widths) if width != widths[0]), None)) is not None:
            raise TplinkError(f"{what}: row {odd} (counting from 0) is not as long as row 0")
        features = np.array(features, dtype=object)
    elif not (isinstance(features, np.ndarray) or hasattr(features, "tocsr")):
        hint = "; tp.load(node_features=) reads files" if isinstance(features, str | os.PathLike) else ""
        raise TplinkError(
            f"{what} must be a matrix, or a DataFrame whose first column names the nodes, not"
            f" {type(features).__name__}{hint}"
        )
    if features.ndim != 2 or not features.shape[1]:
        raise TplinkError(
            f"{what} must have a row for each node and a column for each feature, not the shape"
            f" {list(features.shape)}"
        )
    return features


def _with_names_first(table: pd.DataFrame, names: Names) -> pd.DataFrame:
    """Move the index into the first column if it names the nodes, as after `set_index`.

    An index of row numbers has no title, and a first column of text cannot be a feature.
    """
    index = table.index
    if index.nlevels > 1 or not table.shape[1] or (index.name is None and index.dtype.kind in "iu"):
        return table
    first = table.iloc[:, 0]
    if first.dtype.kind not in "biuf" or first.name == index.name or not (names.find(index) >= 0).any():
        return table
    return table.reset_index(allow_duplicates=True)


def _of_table(
    table: pd.DataFrame, names: Names, what: str, may_add_nodes: bool
) -> tuple[Names, Tensor, np.ndarray]:
    """Place the rows of a table by the names in its first column. A node without a row gets zeros."""
    table = _with_names_first(table, names)
    if table.shape[1] < 2:
        raise TplinkError(f"{what} has no column of features; {FIRST_COLUMN}")
    try:
        column = as_column(table.iloc[:, 0], what)
    except TplinkError as error:
        raise TplinkError(f"{error}. In a table of features, {FIRST_COLUMN}") from None
    numbers = _table_as_floats(table.iloc[:, 1:], what)
    if not (names.find(column) >= 0).any():
        raise TplinkError(
            f"{what} names none of the graph's nodes, which have names such as"
            f" {quote(names.index[:1].tolist()[0])}, and not {quote(table.iloc[:3, 0].tolist())};"
            f" {FIRST_COLUMN}"
        )
    all_names, new_position = names.extended([column] if may_add_nodes else [])
    positions = all_names.positions(column, f"{what}, with the nodes fixed by num_nodes").cpu().numpy()
    if (is_repeat := pd.Index(positions).duplicated()).any():
        row = int(is_repeat.argmax())
        name = as_index(column)[row : row + 1].tolist()[0]
        raise TplinkError(f"{what}: row {row} (counting from 0) names {quote(name)} again; {FIRST_COLUMN}")
    if missing := len(all_names.index) - len(positions):
        example = all_names.index.delete(positions)[:1].tolist()[0]
        log.warning(
            "%s: took zeros for %s with no row, such as %s", what, counted(missing, "node"), quote(example)
        )
    features = np.zeros((len(all_names.index), numbers.shape[1]))
    features[positions] = numbers
    return all_names, new_position, features


def _of_matrix(matrix: Any, names: Names, what: str, may_add_nodes: bool) -> tuple[Names, Tensor, Any]:
    """Take a matrix in the order of the names or, if it is larger, one whose row i is the node i."""
    rows = matrix.shape[0]
    count = len(names.index)
    is_numbered = names.index.dtype == np.int64 and names.index[0] >= 0
    if rows != count and not (may_add_nodes and is_numbered and names.index[-1] < rows):
        if is_numbered and names.index[-1] >= rows:
            problem = f"it has no row {names.index[names.index >= rows][0]}"
        elif rows < count:
            problem = f"row {rows} (counting from 0), for {quote(names.index[rows:].tolist()[0])}, is missing"
        else:
            problem = f"row {count} (counting from 0) belongs to no node"
        raise TplinkError(
            f"{what} has {counted(rows, 'row')} for {counted(count, 'node')}: {problem}. Give a row for each"
            " of g.nodes, in that order, or a DataFrame whose first column names the nodes"
        )
    if isinstance(matrix, np.ndarray):
        numbers = _table_as_floats(pd.DataFrame(matrix, copy=False), what)
    else:
        numbers = _sparse_as_floats(matrix, what)
    return *names.extended([] if rows == count else [torch.arange(rows)]), numbers


def _of_side(
    features: Any, names: Names, what: str, may_add_nodes: bool, memory: Memory
) -> tuple[Names, Tensor, Any]:
    """Return one side's names with any that the features add, the old ones' new positions, and the rows."""
    is_table = isinstance(features, pd.DataFrame)
    features = features if is_table else _as_matrix(features, what)
    rows, width = features.shape
    values = features.nnz if hasattr(features, "tocsr") else (rows + is_table * len(names.index)) * width
    needed = BYTES_PER_VALUE * values + BUILD_BYTES_PER_NODE * rows
    claim(CPU, on_host(names.device, memory), needed, "holding the node features")
    place = _of_table if is_table else _of_matrix
    all_names, new_position, numbers = place(features, names, what, may_add_nodes)
    if added := len(all_names.index) - len(names.index):
        log.info("%s: took %s that no link names as isolated", what, counted(added, "node"))
    return all_names, new_position, numbers


def with_node_features(
    encoded: Encoded, features: Any, may_add_nodes: bool, memory: Memory
) -> tuple[Encoded, Any]:
    """Return the rows among all nodes that they or the features name, and the features of those nodes.

    The features are a float64 array or CSR array, with the sources before the targets if there are two sides.
    """
    from scipy.sparse import csr_array, vstack

    if encoded.sources is encoded.targets:
        names, moved, numbers = _of_side(features, encoded.sources, "node_features", may_add_nodes, memory)
        return Encoded(names, names, moved[encoded.x], moved[encoded.y]), numbers
    if not isinstance(features, tuple | list) or len(features) != 2 or any(side is None for side in features):
        raise TplinkError(
            "node_features of a bipartite graph is a pair (features of the sources, features of the targets),"
            " with the same columns in both"
        )
    sources, moved_sources, of_sources = _of_side(
        features[0], encoded.sources, "node_features of the sources", may_add_nodes, memory
    )
    targets, moved_targets, of_targets = _of_side(
        features[1], encoded.targets, "node_features of the targets", may_add_nodes, memory
    )
    if of_sources.shape[1] != of_targets.shape[1]:
        raise TplinkError(
            f"node_features: the sources have {counted(of_sources.shape[1], 'feature')} and the targets"
            f" {of_targets.shape[1]:,}, but both sides need the same ones, so that they can be compared"
        )
    if isinstance(of_sources, np.ndarray) and isinstance(of_targets, np.ndarray):
        numbers = np.concatenate([of_sources, of_targets])
    else:
        numbers = vstack([csr_array(of_sources), csr_array(of_targets)], format="csr")
    return Encoded(sources, targets, moved_sources[encoded.x], moved_targets[encoded.y]), numbers
