"""An array from NumPy or MATLAB as a graph: a list of links, or a matrix."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tplink.errors import TplinkError, quote, unknown
from tplink.graph.inputs import LinkTable
from tplink.graph.interop import IndexedLinks
from tplink.io.extras import lacks
from tplink.io.links import Links, claim_nodes, is_triangle
from tplink.io.options import no_columns_error
from tplink.io.source import Source
from tplink.io.tables.dates import parse_times
from tplink.io.tables.numbers import RowError
from tplink.io.tables.titles import TIME_TITLE, WEIGHT_TITLE, titled
from tplink.io.weights import checked_weights, parse_weights

MOST_EDGE_COLUMNS = 16  # a wider array is a matrix
MANY_IDS = 12  # ratings and small counts have fewer distinct values
# The usual names of the arrays that lie beside a list of links, by the option that reads them.
USUAL_NAMES = {
    "weight": WEIGHT_TITLE,
    "time": re.compile(f"{TIME_TITLE.pattern}|timestamps|t|ts"),
    "node_features": re.compile("x|(node)?feat(ure)?s?|attr(ibutes|matrix)?"),
}


def choose_array(arrays: Mapping[str, Any], likely: list[str], source: Source) -> Any:
    """Return the array that the option `part` names, or else the only likely one."""
    name = source.options.part
    if name is None:
        likely = likely or list(arrays)
        if len(likely) != 1:
            held = quote(likely) if likely else "no matrix"
            raise TplinkError(f"{source.label} holds {held}; pick one (--part, part=)")
        name = likely[0]
    if name not in arrays:
        raise unknown("array", name, arrays)
    source.report.notes.append(f"read {quote(name)}")
    return arrays[name]


def _as_weights(values: np.ndarray, row_error: RowError, source: Source) -> np.ndarray:
    """Return an array of numbers, or of numbers as text, as checked weights."""
    if values.dtype.kind in "US":
        return parse_weights(pa.array(values.astype(str)), row_error)
    if values.dtype.kind not in "biuf":
        raise TplinkError(f"{source.label} has values of the type {values.dtype}, which cannot be weights")
    return checked_weights(values.astype(float), row_error)


def matrix_links(matrix: Any, first_node: int, source: Source) -> Links:
    """Return the cells of a dense or sparse matrix that are not 0. Nodes are numbered from `first_node`."""
    from scipy.sparse import coo_array

    if hasattr(matrix, "check_format"):
        matrix.check_format()  # SciPy trusts the offsets of a damaged file
    claim_nodes(max(matrix.shape, default=0), source)
    if isinstance(matrix, np.ndarray):
        source.claim(32 * int(np.count_nonzero(matrix)))
    if source.options.names_columns:
        raise no_columns_error(source.label, source.options)
    cells = coo_array(matrix)
    is_link = (cells.data != 0) & (cells.data == cells.data)  # NaN is no link either
    x, y, values = cells.row[is_link], cells.col[is_link], cells.data[is_link]
    rows = IndexedLinks.of_matrix(x, y, cells.shape, source.options.bipartite)
    rows = rows._replace(names=[pd.RangeIndex(first_node, first_node + len(side)) for side in rows.names])

    def cell_error(link: int, problem: str) -> TplinkError:
        row, column = x[link] + first_node, y[link] + first_node
        return TplinkError(f"{source.label}: the cell in row {row} and column {column} {problem}")

    weights = None
    if source.options.weight is not None:
        weights = _as_weights(values, cell_error, source)
    elif (values != 1).any():
        source.report.offers["weight"] = "its cells"
    return Links(rows, weights=weights, may_be_asymmetric=not is_triangle(x, y))


def _is_edge_list(array: np.ndarray, rows: np.ndarray, source: Source) -> bool:
    """Tell a list of links from a matrix. `rows` is the array, turned so that a link would be a row."""
    ends, width = rows[:, :2], rows.shape[1]
    if array.dtype.kind in "US":
        return True
    if not 2 <= width <= MOST_EDGE_COLUMNS or len(rows) == width > 2:
        return False
    if np.isin(ends, [0, 1]).all() or (width > 2 and (ends % 1 != 0).any()):
        return False
    if width == 2 or (width == 3 and rows is array):
        return True
    zeros = np.mean(ends == 0)
    if zeros >= 1 / 3:
        return False
    if zeros < 0.1 and len(np.unique(ends[:10_000])) >= MANY_IDS:
        return True
    raise TplinkError(
        f"{source.label} has the shape {list(array.shape)}, and may list links or be a matrix; say which with"
        " --format edges or --format matrix (format=)"
    )


def _usual_array(option: str, arrays: Mapping[str, Any], source: Source) -> str | None:
    """Return the name of the array that the value True of an option means, and offer it in the report."""
    names = list(arrays)
    if not (found := titled(USUAL_NAMES[option], names)):
        return None
    source.report.offers[option] = f"the array {quote(names[found[0]])}"
    return names[found[0]]


def _values_of_links(option: str, rows: np.ndarray, arrays: Mapping[str, Any], source: Source) -> Any:
    """Return what the option `weight` or `time` asks for: a column of the `rows`, or another array."""
    asked = getattr(source.options, option)
    usual = _usual_array(option, arrays, source)
    if asked is None:
        return None
    if asked is True:
        asked = 3 if usual is None and rows.shape[1] == 3 else usual
    if asked is None and rows.shape[1] == 2:
        raise lacks(source.label, option)
    positions = [str(position) for position in range(3, rows.shape[1] + 1)]
    if str(asked) in positions:
        return rows[:, int(asked) - 1]
    if asked not in arrays:
        raise TplinkError(
            f"cannot tell where {source.label} has its {option}s; name a column or an array, one of"
            f" {quote([*positions, *arrays])} (--{option}, {option}=)"
        )
    values = np.asarray(arrays[asked])
    if values.size != len(rows):
        raise TplinkError(
            f"{source.label}: {quote(asked)} has the shape {list(values.shape)}, and not one {option} for"
            f" each of the {len(rows):,} links"
        )
    return values.ravel()


def _listed_links(rows: np.ndarray, arrays: Mapping[str, Any], source: Source) -> Links:
    """Return the links of an array with a link in each row."""

    def row_error(row: int, problem: str) -> TplinkError:
        return TplinkError(f"{source.label}: link {row + 1}, {quote(rows[row, :2].tolist())}, {problem}")

    weights = _values_of_links("weight", rows, arrays, source)
    if weights is not None:
        weights = _as_weights(weights, row_error, source)
    times = _values_of_links("time", rows, arrays, source)
    if times is not None:
        times = parse_times(pd.Series(times), source.options.time_format, source.label)
    return Links(LinkTable(rows[:, :2]), times, weights)


def array_links(array: Any, arrays: Mapping[str, Any], first_node: int, source: Source) -> Links:
    """Return the links of an array. A list of links has its ends in the first two columns, or rows.

    `arrays` are the others in the same file, which may hold weights, times and node features.
    """
    features_name = _usual_array("node_features", arrays, source)
    features = arrays[features_name] if features_name and source.options.own_features else None
    if isinstance(array, np.ndarray) and array.ndim == 2 and source.options.format != "matrix":
        is_tall = array.shape[1] in (2, 3) or array.shape[1] <= len(array)
        if source.options.format == "edges":
            is_tall = array.shape[1] == 2 or len(array) != 2
        rows = array if is_tall else array.T
        if source.options.format == "edges" or _is_edge_list(array, rows, source):
            return _listed_links(rows, arrays, source)._replace(node_features=features)
    return matrix_links(array, first_node, source)._replace(node_features=features)
