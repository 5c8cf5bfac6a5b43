"""What a format's reader returns, and helpers for formats that number their nodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tplink.graph.build import BUILD_BYTES_PER_NODE, require_room_for
from tplink.graph.inputs import LinkTable
from tplink.graph.interop import IndexedLinks
from tplink.graph.origin import LeftOutRows
from tplink.io.lines import Lines, matches
from tplink.io.source import Source


class Links(NamedTuple):
    """The rows of a graph's file, and whatever else the file says about each row."""

    rows: LinkTable | IndexedLinks
    times: pd.Series | None = None
    weights: np.ndarray | None = None
    node_features: Any = None  # as `Graph` takes them
    is_undirected: np.ndarray | bool = False  # whether a row stands for both directions; for all, or for each
    # True for a matrix or the like, whose directions are worth a note only if some link lacks its reverse.
    may_be_asymmetric: bool = False
    # Called with the distinct names of each side, which are known only when the graph is built.
    check_names: Callable[[pd.Index, Source], None] | None = None
    left_out: tuple[LeftOutRows, ...] = ()  # the rows that did not meet the conditions

    def num_rows(self) -> int:
        return len(self.rows.x if isinstance(self.rows, IndexedLinks) else self.rows.pairs)

    def num_links(self) -> int:
        """Return the number of rows that are links, loops and repeats included."""
        is_link = None if isinstance(self.rows, IndexedLinks) else self.rows.is_link
        if self.weights is not None:
            is_link = self.weights > 0 if is_link is None else is_link & (self.weights > 0)
        return self.num_rows() if is_link is None else int(is_link.sum())


def claim_nodes(count: int, source: Source) -> None:
    """Refuse a number of nodes that a file declares, if no graph or no memory can hold them."""
    require_room_for(count, f"{source.label} claims")
    source.claim(BUILD_BYTES_PER_NODE * count)


def node_numbers(cells: pa.Array, rows: np.ndarray, lines: Lines, count: int) -> np.ndarray:
    """Return node numbers from 1 to `count` as positions from 0. Cell i comes from the line `rows[i]`."""
    numbers = pc.if_else(matches(cells, r"\d{1,18}"), cells, "0").cast(pa.int64()).to_numpy()
    if (is_bad := (numbers < 1) | (numbers > count)).any():
        raise lines.error(int(rows[is_bad.argmax()]), f"has a node outside 1 to {count:,}")
    return numbers - 1


def is_triangle(x: np.ndarray, y: np.ndarray) -> bool:
    """Return whether a matrix's cells lie on one side of the diagonal, as an undirected graph's may."""
    return bool((x <= y).all() or (x >= y).all())


def numbered_from_one(x: np.ndarray, y: np.ndarray, count: int, source: Source) -> Links:
    """Return links among the nodes 1 to `count`, whose ends are given as positions from 0."""
    links = IndexedLinks(x, y, [pd.RangeIndex(1, count + 1)])
    return Links(links.two_sided(None) if source.options.bipartite else links)
