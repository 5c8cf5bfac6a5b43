"""`explain`: from a pair of names to a table of the terms of its score."""

import re
from typing import Any, NamedTuple

import pandas as pd
import torch
from torch import Tensor

from tplink.core.ops import round_scores
from tplink.distributed.workers import Workers
from tplink.errors import counted, whole_number
from tplink.graph.graph import Graph, require_graph
from tplink.indices import Index, Pairs
from tplink.indices.terms import ANY, NONE, X_NAME, Y_NAME, Terms
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory, claim, on_host
from tplink.runtime.notes import log
from tplink.scoring.requests import OneIndex, resolve_one
from tplink.scoring.start import fit_once, job_on

SEARCH_BYTES = 100  # for each two-step path of either end
ROW_BYTES = 700  # for each path that is found, as Python objects


class Row(NamedTuple):
    """One term of an explanation."""

    term: str
    first: Any  # the names of the nodes between x and y, or None
    second: Any
    contribution: float


def _names_by_id(graph: Graph, ids: Tensor) -> dict[int, Any]:
    """Return the name of each of these ids, which may be on either side."""
    names: dict[int, Any] = {}
    for targets in (False, True):
        on_side = ids[graph.topology.is_target[ids] == targets]
        names.update(zip(on_side.tolist(), graph.names_of(on_side, targets).tolist()))
    return names


def _path_rows(graph: Graph, pair: Pairs, parts: list[Terms], memory: Memory) -> list[Row]:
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


def _terms(index: Index, pair: Pairs) -> list[Terms]:
    """Return the index's terms. Those that a class inherits are of no use if it has another formula."""
    classes = type(index).__mro__
    scoring, explaining = (next(cls for cls in classes if name in vars(cls)) for name in ("score", "terms"))
    is_own_formula = scoring.__module__.startswith("tplink.") or issubclass(explaining, scoring)
    return index.terms(pair) if is_own_formula else Index.terms(index, pair)


def _labelled_rows(parts: list[Terms], names: list[Any]) -> list[Row]:
    """Make a row for each term that has a label, with the names of the pair's ends filled in."""
    ends = {X_NAME: str(names[0]), Y_NAME: str(names[1])}
    return [
        Row(re.sub("|".join(map(re.escape, ends)), lambda end: ends[end[0]], label), None, None, value)
        for part in parts
        for label, value in zip(part.labels or [], part.values.tolist())
    ]


def _largest_first(rows: list[Row], top: int | None) -> list[Row]:
    """Drop the terms that are 0, sort the others by size to ten digits, and merge those after `top`."""
    rows = [row for row in rows if row.contribution]
    rows.sort(key=lambda row: (-float(f"{abs(row.contribution):.9e}"), row.term))
    if top is None or len(rows) <= top + 1:
        return rows
    rest = rows[top:]
    return [*rows[:top], Row(counted(len(rest), "other"), None, None, sum(row.contribution for row in rest))]


@public
def explain(
    graph: Graph,
    x: Any,
    y: Any,
    index: OneIndex = None,
    top: int | None = None,
    *,
    memory: Memory = None,
) -> pd.DataFrame:
    """List the terms that make up the score of one pair, largest first.

    Args:
        graph: The graph.
        x, y: The names of two nodes; in a bipartite graph, a source and a target.
        index: An index or a model. The default is `pic:beta=0.4`, or `plp` on a bipartite graph.
        top: List this many terms, and the rest as one row.
        memory: The most memory to use, such as "4G".

    Returns:
        The columns term, first, second and contribution. Most terms are paths, and `first` and `second` are
        the nodes between x and y. The contributions add up to `.attrs["score"]`, and `.attrs["index"]` names
        the index. For `stack` the terms are its signals, and add up to the score's log odds.

    >>> explain(Graph([(1, 2), (2, 3), (1, 4), (4, 3), (4, 5)]), 1, 3, "ra").term.tolist()
    ['1 – 2 – 3', '1 – 4 – 3']
    """
    require_graph(graph)
    topology = graph.topology
    if top is not None:
        top = whole_number("top", top)
    asked = resolve_one(graph, index, ranking=True)
    a, b = graph.distinct_pair_ids([(x, y)], "the pair")
    if index is None:
        log.warning("explaining the score by %s, the default index of predict and recommend", asked)
    workers = Workers()
    job = job_on(graph, [fit_once(graph, asked, memory, workers)], memory, workers)
    fitted = job.index
    search_bytes = SEARCH_BYTES * int(topology.wedges[a] + topology.wedges[b])
    pair = Pairs(topology, a, b, job.prepare(a, b, search_bytes))
    score = round_scores(fitted.checked_score(pair)).item()
    parts = _terms(fitted, pair)
    names = [graph.names_of(a, False).tolist()[0], graph.names_of(b, True).tolist()[0]]
    rows = _path_rows(graph, pair, parts, memory) + _labelled_rows(parts, names)
    unit = fitted.terms_add_up_to if rows else "score"
    table = pd.DataFrame(_largest_first(rows, top), columns=list(Row._fields), dtype=object)
    table = table.astype({"term": str, "contribution": float})
    table.attrs.update(pair=names, index=str(asked), chosen=str(fitted), score=score, unit=unit)
    return table
