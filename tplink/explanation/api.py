"""`explain`: from a pair of names to a table of its terms."""

import re
from typing import Any

import pandas as pd
import torch

from tplink.batches import prepare
from tplink.errors import counted, whole_number
from tplink.explanation.terms import ANY, Terms, terms
from tplink.graph import Graph, require_graph
from tplink.indices import Index, Pairs, resolve_index
from tplink.learned.signals import ENDS
from tplink.learned.stack import Blend
from tplink.memory import Memory
from tplink.ops import round_scores

COLUMNS = ["term", "first", "second", "contribution"]
TERM_BYTES = 100  # for each two-step path of either end


def _path_rows(graph: Graph, pair: Pairs, parts: list[Terms]) -> list[tuple[Any, ...]]:
    """The same path, found from both ends, is one row."""
    if not (parts := [part for part in parts if part.inner is not None]):
        return []
    inner, which = (
        torch.cat([part.inner for part in parts if part.inner is not None])
        .cpu()
        .unique(dim=0, return_inverse=True)
    )
    values = which.bincount(torch.cat([part.values for part in parts]).cpu(), len(inner))
    ids = torch.cat([pair.x, pair.y, inner[inner >= 0].unique().to(pair.x.device)])
    is_target, name = graph.topology.is_target[ids], dict[int, Any]()
    for side in (False, True):
        name.update(
            zip(ids[is_target == side].tolist(), graph.names_of(ids[is_target == side], side).tolist())
        )
    x, y, rows = name[int(pair.x)], name[int(pair.y)], []
    for (first, second), value in zip(inner.tolist(), values.tolist()):
        steps = (
            []
            if first == int(pair.y) and second == ANY
            else [name[first], *(["…"] if second == ANY else [name[second]] if second >= 0 else [])]
        )
        rows.append(
            (" – ".join(map(str, [x, *steps, y])), name[first] if steps else None, name.get(second), value)
        )
    return rows


def explain(
    graph: Graph,
    x: Any,
    y: Any,
    index: str | Index | None = None,
    top: int | None = None,
    *,
    memory: Memory = None,
) -> pd.DataFrame:
    """The paths that make up the score of one pair, largest first: term, first, second and contribution.

    `first` and `second` are the nodes between x and y. The contributions add up to `.attrs["score"]`; for
    `stack` they are its signals', and add up to the score's log odds. With `top`, the rest is one row.

    >>> explain(Graph([(1, 2), (2, 3), (1, 4), (4, 3), (4, 5)]), 1, 3, "ra").term.tolist()
    ['1 – 2 – 3', '1 – 4 – 3']
    """
    require_graph(graph)
    asked, topology = resolve_index(index, graph.bipartite, ranking=False), graph.topology
    (a, b), fitted = graph.distinct_pair_ids([(x, y)], "the pair"), asked.fitted(topology, memory)
    workspace = prepare(
        topology, [fitted], a, b, memory, TERM_BYTES * int(topology.wedges[a] + topology.wedges[b])
    )
    pair = Pairs(topology, a, b, workspace)
    parts, score = terms(fitted, pair), round_scores(fitted.checked(fitted.score(pair), pair)).item()
    rows = _path_rows(graph, pair, parts)
    rows += [
        (label, None, None, value)
        for part in parts
        for label, value in zip(part.labels or [], part.values.tolist())
    ]
    names = [graph.names_of(end, side).tolist()[0] for end, side in [(a, False), (b, True)]]
    ends = dict(zip(ENDS, map(str, names if graph.bipartite or a < b else names[::-1])))
    if isinstance(fitted, Blend):
        rows = [(re.sub("|".join(ENDS), lambda end: ends[end[0]], row[0]), *row[1:]) for row in rows]
    rows = sorted((row for row in rows if row[3]), key=lambda row: (-float(f"{abs(row[3]):.9e}"), row[0]))
    if top is not None and len(rest := rows[whole_number("top", top) :]) > 1:
        rows[top:] = [(counted(len(rest), "other"), None, None, sum(row[3] for row in rest))]
    table = pd.DataFrame(rows, columns=COLUMNS, dtype=object).astype({"term": str, "contribution": float})
    table.attrs.update(pair=names, index=str(asked), chosen=str(fitted), score=score)
    table.attrs["unit"] = "log odds" if isinstance(fitted, Blend) else "score"
    return table
