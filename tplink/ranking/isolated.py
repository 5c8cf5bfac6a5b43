"""Lists for nodes that the graph lacks. They have no links, so all that can be listed is what is popular."""

import numpy as np
import pandas as pd
from torch import Tensor

from tplink.errors import counted
from tplink.graph.graph import Graph
from tplink.graph.names import as_index
from tplink.ranking.ranker import RESULT_BYTES
from tplink.ranking.selection import Exclusions, Selection
from tplink.runtime.memory import Memory, claim


def _excluded_pairs(graph: Graph, exclusions: Exclusions, by_target: bool) -> pd.MultiIndex:
    """Return (name as text, id of the other end) for the excluded pairs whose own end is unknown."""
    names = []
    others = []
    for own in [int(by_target)] if graph.topology.two_sided else [0, 1]:
        is_unknown = (exclusions.ids[own] < 0).cpu().numpy()
        names.append(as_index(exclusions.names[own])[is_unknown].astype(str).to_numpy())
        others.append(exclusions.ids[1 - own].cpu().numpy()[is_unknown])
    return pd.MultiIndex.from_arrays([np.concatenate(names), np.concatenate(others)])


def with_isolated_nodes(
    graph: Graph,
    table: pd.DataFrame,
    selection: Selection,
    *,
    by_target: bool,
    allowed: Tensor,
    exclusions: Exclusions | None,
    top: int,
    fill: bool,
    memory: Memory,
) -> pd.DataFrame:
    """Add the lists of unknown nodes to the `table` of the known ones, in the order of `selection`.

    With `fill`, each gets the `top` most popular of the `allowed` nodes (bool [n]) that are not excluded for
    it. Without, their lists are empty, and are only counted as short.
    """
    unknown = selection.unknown_names
    facts = dict(table.attrs)
    if not fill:
        table.attrs["short"] += len(unknown)
        return table
    popular = allowed.nonzero().squeeze(1)  # ids fall with degree, and then follow the names
    excluded = None if exclusions is None else _excluded_pairs(graph, exclusions, by_target)
    spare = 0  # the most candidates that exclusions take from one list
    if excluded is not None and not excluded.empty:
        spare = int(excluded.get_level_values(0).value_counts().max())
    popular = popular[: min(top + spare, len(popular))]
    size = len(unknown) * len(popular)
    claim(graph.device, memory, RESULT_BYTES * size, f"listing {counted(size, 'pair')}")

    own, other = ("target", "source") if by_target else ("source", "target")
    position = np.tile(np.arange(len(popular)), len(unknown))
    lists = pd.DataFrame(
        {
            own: unknown.repeat(len(popular)),
            other: graph.names_of(popular, not by_target)[position],
            "score": 0.0,
        }
    )
    if excluded is not None:
        pairs = pd.MultiIndex.from_arrays([lists[own].astype(str), popular.cpu().numpy()[position]])
        lists = lists[~pairs.isin(excluded)]
    lists = lists.groupby(own, sort=False).head(top)
    facts["short"] += len(unknown) - int((lists[own].value_counts() == top).sum())

    both = pd.concat([table, lists], ignore_index=True) if len(table) else lists[table.columns]
    order = selection.names.astype(str).get_indexer(pd.Index(both[own].astype(str))).argsort(kind="stable")
    both = both.iloc[order].reset_index(drop=True)
    both.attrs = facts
    return both
