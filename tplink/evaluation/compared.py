"""What an evaluation compares: indices, models and other tools' tables, each under a label."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tplink.errors import TplinkError, quote
from tplink.graph.graph import Graph
from tplink.scoring.requests import OneIndex, Requested, items_of, resolve_labelled, resolve_one

Compared = Requested | pd.DataFrame
SomeCompared = OneIndex | pd.DataFrame | Sequence[Any] | Mapping[Any, Any]
TABLE_LABEL = "table"


def _of_dict(graph: Graph, indices: Mapping[Any, Any]) -> dict[str, Compared]:
    """Check each value of a dict against the graph, and return them by their keys as texts."""
    if not indices:
        raise TplinkError("the dict of indices is empty")
    found: dict[str, Compared] = {}
    for key, index in indices.items():
        if str(key) in found:
            raise TplinkError(f"two indices are both called {quote(str(key))}; give each a label of its own")
        is_table = isinstance(index, pd.DataFrame)
        found[str(key)] = index if is_table else resolve_one(graph, index, ranking=False)
    return found


def labelled_indices(graph: Graph, indices: SomeCompared) -> dict[str, Compared]:
    """Return what the caller wants compared, by its labels. A table with no label comes last."""
    if isinstance(indices, Mapping):
        return _of_dict(graph, indices)
    items = items_of(indices)
    tables = [item for item in items if isinstance(item, pd.DataFrame)]
    others = [item for item in items if not isinstance(item, pd.DataFrame)]
    found: dict[str, Compared] = dict(resolve_labelled(graph, others)) if others else {}
    for table in tables:
        if TABLE_LABEL in found:
            raise TplinkError("several tables need labels; pass a dict, as in {'als': one, 'knn': other}")
        found[TABLE_LABEL] = table
    return found
