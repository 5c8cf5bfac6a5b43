"""The caller's pairs and nodes, as columns of names."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.errors import TplinkError, quote
from tplink.graph.carried import is_title
from tplink.graph.sides import TIME_TITLES, WEIGHT_TITLES, plain_title

Column = Tensor | pd.Index  # int64 on any device, or names of any other kind

EXACT_FLOATS = {2: 2**8, 4: 2**24, 8: 2**53}  # by item size: from here on, a float may be a rounded id
MOST_DIGITS = 600  # Python may refuse to convert longer integers to or from text


class LinkTable(NamedTuple):
    """Pairs of names, with what their table says about them."""

    pairs: Any
    titles: list[str] | None = None  # of the two columns
    is_link: np.ndarray | None = None  # a row that is no link still makes nodes of its ends
    is_ordered: bool = False  # the caller chose the columns, so their titles say nothing of direction


def _require_short_integers(names: pd.Index, what: str) -> None:
    """Refuse a name that is an integer of too many digits."""
    if names.inferred_type == "string":
        return
    too_large = 10**MOST_DIGITS
    if any(isinstance(name, int) and abs(name) >= too_large for name in names):
        raise TplinkError(f"{what}: an integer name has at most {MOST_DIGITS} digits; pass it as text")


def _whole_numbers(values: Tensor, what: str) -> Column:
    """Return a tensor of any numeric type as integer names."""
    if values.dtype == torch.bool or values.is_complex():
        raise TplinkError(f"{what} must hold node names, not {values.dtype} values")
    if values.is_floating_point():
        bad = ~((values == values.floor()) & (values.abs() < EXACT_FLOATS[values.element_size()]))
        if bad.any():
            raise TplinkError(
                f"{what}: the float {values[bad][0].item()} is no node name; use integers or text"
            )
    integers = values.detach().long()
    if values.dtype == torch.uint64 and (integers < 0).any():  # ids from 2**63 up do not fit an int64
        return pd.Index(values.cpu().numpy())
    return integers


def as_column(values: Any, what: str) -> Column:
    """Return names as an int64 tensor if they fit one, else as an Index. `what` names them in messages."""
    if isinstance(values, Tensor):
        return _whole_numbers(values, what)
    if (
        isinstance(values, np.ndarray | pd.Series)
        and isinstance(values.dtype, np.dtype)
        and values.dtype.kind == "i"
    ):
        return torch.from_numpy(np.array(values, np.int64))
    if isinstance(values, list) and not all(isinstance(name, Hashable) for name in values[:1]):
        raise TplinkError(f"{what}: {quote(values[0])} is no node name")
    if isinstance(values, list) and np.uint64 in set(map(type, values)):
        # Beside a signed integer, pandas would make floats of these.
        values = [int(name) if isinstance(name, np.integer) else name for name in values]
    try:
        names = pd.Index(values, tupleize_cols=False)
    except OverflowError:  # some versions of pandas try to make a float of a huge integer
        names = pd.Index(values, dtype=object, tupleize_cols=False)
    if names.dtype == object:
        _require_short_integers(names, what)
    if isinstance(names, pd.CategoricalIndex):
        names = pd.Index(np.asarray(names), tupleize_cols=False)
    missing = names.isna() | (names == "" if names.inferred_type == "string" else False)
    if missing.any():
        raise TplinkError(f"{what}: row {missing.argmax()} (counting from 0) has an empty or missing name")
    if not len(names) or (
        names.inferred_type == "integer" and -(2**63) <= names.min() <= names.max() < 2**63
    ):
        return torch.from_numpy(names.to_numpy(np.int64, copy=True))
    if names.inferred_type in ("floating", "mixed-integer-float", "boolean"):
        return _whole_numbers(torch.from_numpy(np.array(names.infer_objects())), what)
    if names.dtype == object and len(names) and isinstance(names[0], Tensor):
        return _whole_numbers(torch.stack(list(names)), what)
    return names


def _listed(values: Any, what: str) -> list[Any]:
    """Return the caller's values as a list, and refuse objects whose items are not what they seem."""
    if hasattr(values, "adjacency") or hasattr(values, "tocoo"):  # iterating would give nodes or rows
        raise TplinkError(
            f"{what} cannot be a {type(values).__name__}; pass its pairs, such as tp.Graph(it).to_pandas()"
        )
    if isinstance(values, str | bytes | os.PathLike | Mapping) or not isinstance(values, Iterable):
        hint = "; tp.load reads files" if what == "edges" and isinstance(values, str | os.PathLike) else ""
        raise TplinkError(f"{what} must be a list, array, DataFrame or tensor, not {quote(values)}{hint}")
    return list(values)


def _label_title(frame: pd.DataFrame) -> Hashable | None:
    """Return the title of the table's label column, or None if it has none."""
    titles = [title for title in frame.columns if plain_title(title) == "label"]
    return titles[0] if len(titles) == 1 and frame.shape[1] > 2 else None


def pair_frame(frame: pd.DataFrame, value_titles: Sequence[Any] = ()) -> pd.DataFrame:
    """Return the columns of the two ends.

    They are source and target if those stand side by side. Otherwise they are all columns but the label, the
    `value_titles`, and those with a usual title for weights or times.
    """
    if ("source", "target") in pairwise(frame.columns):
        return frame[["source", "target"]]
    of_series = [values.name for values in value_titles if isinstance(values, pd.Series)]
    dropped = [
        _label_title(frame),
        *filter(is_title, value_titles),
        *(of_series if frame.shape[1] > 2 else []),
    ]
    titles = [title for title in frame.columns if title not in dropped]
    unusual = [title for title in titles if plain_title(title) not in WEIGHT_TITLES + TIME_TITLES]
    if len(unusual) == 2:
        titles = unusual
    if titles == ["target", "source"]:
        return frame[["source", "target"]]
    return frame.loc[:, frame.columns.isin(titles)]


def link_table(pairs: Any, labels: bool = True, value_titles: Sequence[Any] = ()) -> LinkTable:
    """Return pairs with their titles and, if `labels`, which rows a 0/1 column `label` calls links.

    `value_titles` holds the caller's `weights` and `times`, which may be columns of the table, or titles.
    """
    if isinstance(pairs, LinkTable):
        return pairs
    if not isinstance(pairs, pd.DataFrame):
        return LinkTable(pairs)
    ends = pair_frame(pairs, value_titles)
    is_link = None
    if labels and (title := _label_title(pairs)) is not None:
        values = pd.to_numeric(pairs[title], errors="coerce")
        if values.isin([0, 1]).all():
            is_link = values.to_numpy(bool)
    return LinkTable(ends, [str(title) for title in ends.columns], is_link)


def split_by_label(pairs: Any) -> tuple[Any, pd.DataFrame | None]:
    """Return the links and the negatives of a table with a 0/1 column `label`.

    Any other pairs, and a table with no row labelled 0, are all links, and their negatives are None.
    """
    table = link_table(pairs)
    if table.is_link is None or table.is_link.all():
        return pairs, None
    if isinstance(pairs, pd.DataFrame):  # the links keep their weights and times
        return pairs[table.is_link], table.pairs[~table.is_link]
    return table.pairs[table.is_link], table.pairs[~table.is_link]


def pair_columns(pairs: Any, what: str) -> tuple[Column, Column]:
    """Return both ends of each pair, from a [2, P] tensor or anything else with a pair in each row."""
    ends: tuple[Any, Any]
    if isinstance(pairs, Tensor):
        if pairs.layout != torch.strided or pairs.ndim != 2 or len(pairs) != 2:
            turn = "; pass its transpose, tensor.T" if pairs.ndim == 2 and pairs.shape[1] == 2 else ""
            raise TplinkError(
                f"{what} as a tensor must be dense with shape [2, E], not {list(pairs.shape)}{turn}"
            )
        ends = pairs[0], pairs[1]
    elif isinstance(pairs, pd.DataFrame | np.ndarray):
        pairs = pair_frame(pairs) if isinstance(pairs, pd.DataFrame) else pairs
        if pairs.ndim != 2 or pairs.shape[1] != 2:
            turn = (
                "pass its transpose, array.T" if pairs.ndim == 2 and len(pairs) == 2 else "pick two columns"
            )
            raise TplinkError(
                f"{what} must have one pair in each row, shape [E, 2], not {list(pairs.shape)}; {turn}"
            )
        table = pairs.iloc if isinstance(pairs, pd.DataFrame) else np.asarray(pairs)
        ends = table[:, 0], table[:, 1]
    else:
        rows = _listed(pairs, what)
        for number, row in enumerate(rows):
            if isinstance(row, str | bytes | Mapping) or not hasattr(row, "__len__") or len(row) != 2:
                raise TplinkError(
                    f"{what} must have one pair in each row, as in [(a, b), (c, d)];"
                    f" row {number} is {quote(row)}. Turn two lists of names with zip(sources, targets)"
                )
        ends = [a for a, _ in rows], [b for _, b in rows]
    return as_column(ends[0], what), as_column(ends[1], what)


def node_column(nodes: Any, what: str) -> Column:
    """Return a collection of node names, or a single name, as a column."""
    if isinstance(nodes, str | int | np.integer) or (isinstance(nodes, Tensor) and not nodes.ndim):
        nodes = [nodes]
    if not isinstance(nodes, Tensor | np.ndarray | pd.Index | pd.Series | pd.DataFrame):
        nodes = _listed(nodes, what)
    elif nodes.ndim != 1:
        raise TplinkError(f"{what} must be a flat list of node names, not of shape {list(nodes.shape)}")
    return as_column(nodes, what)
