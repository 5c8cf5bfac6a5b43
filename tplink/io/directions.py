"""The undirected links of a file that is read as directed. Each becomes two links, one each way."""

import numpy as np
import pandas as pd

from tplink.graph.interop import IndexedLinks
from tplink.io.links import Links


def _lists_both_ways(rows: pd.DataFrame) -> bool:
    """Return whether the file has the reverse of each row already, so that adding it would double weights."""
    reverse = rows.rename(columns={"x": "y", "y": "x"})
    return not rows.duplicated().any() and bool(pd.concat([rows, reverse]).duplicated(keep=False).all())


def with_reverse_links(links: Links) -> Links:
    """Return the links, and after them the reverse of each that the file calls undirected."""
    rows = links.rows
    if isinstance(rows, IndexedLinks):
        x, y = np.asarray(rows.x), np.asarray(rows.y)
    else:
        x, y = np.asarray(rows.pairs).T
    undirected = np.flatnonzero(links.is_undirected & (x != y))
    table = pd.DataFrame({"x": x, "y": y, "weight": links.weights, "time": links.times})
    if _lists_both_ways(table.iloc[undirected]):
        return links
    origin = np.concatenate([np.arange(len(x)), undirected])  # the file's row for each row of the result
    x, y = np.concatenate([x, y[undirected]]), np.concatenate([y, x[undirected]])
    if isinstance(rows, IndexedLinks):
        rows = rows._replace(x=x, y=y)
    else:
        is_link = None if rows.is_link is None else rows.is_link[origin]
        rows = rows._replace(pairs=pd.DataFrame({0: x, 1: y}), is_link=is_link)
    return links._replace(
        rows=rows,
        weights=None if links.weights is None else links.weights[origin],
        times=None if links.times is None else links.times.take(origin),
        is_undirected=False,
    )
