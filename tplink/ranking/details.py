"""What a ranking's table says beside its scores: the columns of `details=True`, and pairs below a cut."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from tplink.core import ops
from tplink.errors import counted, quote
from tplink.graph.graph import Graph
from tplink.graph.inputs import node_column
from tplink.indices import Index
from tplink.ranking.evidence import TWO_STEPS, PathSearch, shapes_for
from tplink.ranking.selection import ids_or_minus_one
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log

LISTED_PATHS = 5  # in the column `via`
LONGEST_NAME = 80  # characters of a name in that column
BYTES_PER_ROW = 2500  # for a row's paths, as Python objects
BYTES_PER_LINK = 150  # for the tables of the search


class Evidence(NamedTuple):
    """The paths between the ends of one pair, which all have one shape."""

    shape: str  # a sign for each link of a path, or "" if there is no short path
    total: int
    main: list[tuple[str, ...]]  # for each main path, the names of the nodes between the ends

    def text(self) -> str:
        """Name the nodes on the main paths, and count the others."""
        if not self.total:
            return ""
        paths = [[shortened(name, LONGEST_NAME) for name in path] for path in self.main[:LISTED_PATHS]]
        if self.shape[0] == self.shape[-1]:
            texts = [f" {self.shape[1]} ".join(path) for path in paths]
        else:  # the path runs against the link at one end, so both arrows are shown
            texts = [
                "".join(f"{arrow} {name} " for arrow, name in zip(self.shape, path)) + self.shape[-1]
                for path in paths
            ]
        more = self.total - len(paths)
        separator = ", " if self.shape in (TWO_STEPS, "→→") else "; "
        return separator.join(texts) + (f" and {more:,} more" if more else "")


def shortened(name: str, length: int) -> str:
    """Put a name on one line of at most so many characters."""
    name = " ".join(name.split())
    return name if len(name) <= length else name[: length - 1] + "…"


def _ids(graph: Graph, table: pd.DataFrame) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the ids of the sources and of the targets, with -1 for a name that the graph lacks."""
    if not len(table):
        return graph.topology.ids[:0], graph.topology.ids[:0]
    return (
        ids_or_minus_one(graph, node_column(table["source"], "source"), False),
        ids_or_minus_one(graph, node_column(table["target"], "target"), True),
    )


def _names(graph: Graph, ids: torch.Tensor, targets: bool) -> list[str]:
    """Return the names of some nodes as text. Their side matters only in a bipartite graph."""
    return list(map(str, graph.names_of(ids, targets and graph.bipartite).tolist()))


def are_links(graph: Graph, table: pd.DataFrame) -> np.ndarray:
    """Return whether each pair of a table is a link of the graph."""
    x, y = _ids(graph, table)
    return (
        ((x >= 0) & (y >= 0) & ops.linked(graph.topology.csr, x.clamp(min=0), y.clamp(min=0))).cpu().numpy()
    )


def left_out_values(graph: Graph, table: pd.DataFrame) -> np.ndarray | None:
    """Return the column `left_out`, or None if no rows that a condition left out are known."""
    if graph.origin is None or not graph.origin.left_out:
        return None
    values = graph.origin.left_out_values(table, either_way=not graph.topology.two_sided)
    marked = np.flatnonzero(values != "")
    values[marked[are_links(graph, table.iloc[marked])]] = ""  # another row of the pair met the conditions
    return values


def details_of(
    graph: Graph, table: pd.DataFrame, index: Index | None, most_paths: int, memory: Memory
) -> tuple[pd.DataFrame, list[Evidence]]:
    """Return the columns that describe each pair of a table, and each pair's evidence.

    A pair gets the paths of the first shape of which it has any. A name that the graph lacks has no links.
    """
    topology = graph.topology
    needed = BYTES_PER_ROW * len(table) + BYTES_PER_LINK * topology.num_links
    job = f"finding the evidence of {counted(len(table), 'pair')}"
    search = PathSearch(topology, claim(graph.device, memory, needed, job))
    x, y = _ids(graph, table)
    columns = {
        "source_degree": topology.degree[x].long() * (x >= 0),
        "target_degree": topology.degree[y].long() * (y >= 0),
    }
    rows = ((x >= 0) & (y >= 0)).nonzero().squeeze(1)
    if not graph.bipartite:
        shared = search.count_two_steps(x[rows], y[rows], "→→" if graph.directed else TWO_STEPS)
        columns["shared_neighbours"] = torch.zeros_like(x).index_copy_(0, rows, shared)
    evidence = [Evidence("", 0, [])] * len(table)
    for shape in shapes_for(topology, index):
        paths = search.paths(x[rows], y[rows], shape, most_paths)
        has_paths = paths.total > 0
        for row, total in zip(rows[has_paths].tolist(), paths.total[has_paths].tolist()):
            evidence[row] = Evidence(shape, total, [])
        names = [_names(graph, paths.inner[:, step], step == 0) for step in range(len(shape) - 1)]
        for row, path in zip(rows[paths.pair].tolist(), zip(*names)):
            evidence[row].main.append(path)
        rows = rows[~has_paths]
    if graph.bipartite:
        columns["paths"] = x.new_tensor([found.total for found in evidence])
    details = pd.DataFrame({title: column.cpu().numpy() for title, column in columns.items()})
    details["via"] = pd.Series([found.text() for found in evidence], dtype=str)
    return details, evidence


def ranks(table: pd.DataFrame, owner: str | None) -> np.ndarray:
    """Return each row's place in its list. `owner` is the column whose nodes have a list each, if any."""
    if owner is None:
        return np.arange(1, len(table) + 1)
    return table.groupby(owner, sort=False).cumcount().to_numpy() + 1


def with_details(
    graph: Graph, table: pd.DataFrame, index: Index, owner: str | None, memory: Memory
) -> pd.DataFrame:
    """Add the ranks, the degrees and the evidence to a table of whole lists."""
    details, _ = details_of(graph, table, index, LISTED_PATHS, memory)
    return table.assign(rank=ranks(table, owner), **details)


def marked(graph: Graph, tables: Iterable[pd.DataFrame], details: bool) -> Iterator[pd.DataFrame]:
    """Yield the parts of a result, and note how many of its pairs are in rows that a condition left out.

    With `details`, the parts get the column `left_out`.
    """
    num_marked = num_rows = 0
    for table in tables:
        if (values := left_out_values(graph, table)) is not None:
            num_marked += int(np.count_nonzero(values != ""))
            num_rows += len(table)
            if details:
                table["left_out"] = pd.Series(values, dtype=str)
        yield table
    if num_marked and graph.origin is not None:
        log.warning(
            "%s already holds %s of the %s, in rows that do not meet %s; %s",
            graph.origin.name,
            f"{num_marked:,}",
            counted(num_rows, "listed pair"),
            " and ".join(map(quote, graph.origin.conditions)),
            "see the column left_out" if details else "--details (details=True) marks them",
        )
