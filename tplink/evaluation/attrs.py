"""What the table of an evaluation, of one graph or of several, says about itself in `.attrs`."""

from typing import Any

import pandas as pd

from tplink.errors import TplinkError, quote

Attrs = dict[Any, Any]


class SharedDict(dict[str, Attrs]):
    """A dict that all copies of a table share. pandas would copy it deeply whenever a column is read."""

    def __deepcopy__(self, memo: Any) -> "SharedDict":
        return self


def joined_attrs(by_graph: dict[str, Attrs]) -> Attrs:
    """Return the attrs of a table of several graphs: what they have in common, and each one's own."""
    first, *others = by_graph.values()
    common = {
        key: value
        for key, value in first.items()
        if key != "curves" and all(key in attrs and attrs[key] == value for attrs in others)
    }
    metrics = dict.fromkeys(name for attrs in by_graph.values() for name in attrs["metrics"])
    return {**common, "metrics": list(metrics), "graphs": SharedDict(by_graph)}


def attrs_by_graph(table: pd.DataFrame) -> dict[Any, Attrs]:
    """Return the attrs of each graph that has rows in a table. A single graph with no name is under None."""
    if "graphs" not in table.attrs:
        return {None: table.attrs}
    return {name: table.attrs["graphs"][name] for name in table["graph"].unique()}


def metrics_of(table: pd.DataFrame) -> list[str]:
    """Return the columns of a table that hold metrics."""
    return [name for name in table.attrs.get("metrics", []) if name in table]


def require_evaluation(table: Any, function: str, sources: str = "evaluate or sweep") -> None:
    """Refuse anything but rows of an evaluation's table, with a metric and the columns that name them."""
    if isinstance(table, pd.DataFrame) and len(table) and metrics_of(table) and "index" in table:
        if "graphs" not in table.attrs:
            return
        if "graph" in table and set(table["graph"]) <= set(table.attrs["graphs"]):
            return
    raise TplinkError(f"{function} takes a table from {sources}, not {quote(table)}")
