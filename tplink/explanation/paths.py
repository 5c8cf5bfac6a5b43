"""The rows of an explanation that are paths."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from tplink.errors import counted
from tplink.graph.graph import Graph
from tplink.indices import Pairs
from tplink.indices.terms import ANY, NONE, Terms
from tplink.runtime.memory import Memory, claim, on_host

ROW_BYTES = 700  # for each path that is found, as Python objects


class Row(NamedTuple):
    """One term of an explanation."""

    term: str
    first: Any  # the names of the nodes between x and y, or None
    second: Any
    contribution: float
    meaning: str | None = None


def _names_by_id(graph: Graph, ids: Tensor) -> dict[int, Any]:
    """Return the name of each of these ids, which may be on either side."""
    names: dict[int, Any] = {}
    for targets in (False, True):
        on_side = ids[graph.topology.is_target[ids] == targets]
        names.update(zip(on_side.tolist(), graph.names_of(on_side, targets).tolist()))
    return names


def path_rows(graph: Graph, pair: Pairs, parts: list[Terms], memory: Memory) -> list[Row]:
    """Make a row for each path, and show the direction of its links if they have one."""
    paths_by_arrows: dict[str, list[tuple[Tensor, Tensor]]] = {}
    for part in parts:
        if part.inner is not None:
            arrows = part.arrows if graph.directed else "–––"
            paths_by_arrows.setdefault(arrows, []).append((_as_sources(graph, part.inner), part.values))
    return [
        row
        for arrows, paths in paths_by_arrows.items()
        for row in _rows_of(graph, pair, paths, arrows, memory)
    ]


def _as_sources(graph: Graph, ids: Tensor) -> Tensor:
    """Give each node of a directed graph just one id, that of its source. Negative marks stay as they are."""
    if not graph.directed:
        return ids
    topology = graph.topology
    return torch.where((ids >= 0) & topology.is_target[ids], topology.twin[ids], ids)


def _rows_of(
    graph: Graph, pair: Pairs, paths: list[tuple[Tensor, Tensor]], arrows: str, memory: Memory
) -> list[Row]:
    """Make the rows of paths of one shape. A path that was found from both ends gets the sum of its terms."""
    found, found_values = (torch.cat(column).cpu() for column in zip(*paths))
    inner, number = found.unique(dim=0, return_inverse=True)
    values = number.bincount(found_values, len(inner))
    job = f"listing {counted(len(inner), 'path')}"
    claim(inner.device, on_host(graph.device, memory), ROW_BYTES * len(inner), job)
    names = _names_by_id(graph, torch.cat([pair.x, pair.y, inner[inner >= 0].unique().to(graph.device)]))
    x, y = int(pair.x), int(pair.y)
    y_as_inner = int(_as_sources(graph, pair.y))
    rows = []
    for (first, second), value in zip(inner.tolist(), values.tolist()):
        if second == NONE:
            steps = [names[first]]
        elif second != ANY:
            steps = [names[first], names[second]]
        elif first != y_as_inner:
            steps = [names[first], "…"]
        else:  # the pair's own link
            steps = []
        term = f"{names[x]}" + "".join(f" {arrow} {name}" for arrow, name in zip(arrows, [*steps, names[y]]))
        rows.append(Row(term, names[first] if steps else None, names.get(second), value))
    return rows


def by_size(rows: list[Row]) -> list[Row]:
    """Drop the terms that are 0, and sort the others by size to ten digits, largest first."""
    rows = [row for row in rows if row.contribution]
    return sorted(rows, key=lambda row: (-float(f"{abs(row.contribution):.9e}"), row.term))


def arrows_of(row: Row, x: Any) -> list[str]:
    """Read back from a path's term the mark of each link. The last is "…" if the term leaves the way open."""
    marks = []
    rest = row.term
    for name in [x, row.first] if row.second is None else [x, row.first, row.second]:
        rest = rest.removeprefix(f"{name} ")
        marks.append(rest[0])
        rest = rest[2:]
    return [*marks[:-1], "…"] if rest.startswith(f"… {marks[-1]} ") else marks
