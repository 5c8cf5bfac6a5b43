"""`explain`: from a pair of names to a table of the terms of its score."""

from typing import Any

import pandas as pd

from tplink.core.ops import round_scores
from tplink.distributed.workers import Workers
from tplink.errors import counted, whole_number
from tplink.explanation.labels import labelled_rows, main_paths, topic_row
from tplink.explanation.paths import Row, by_size, path_rows
from tplink.graph.graph import Graph, require_graph
from tplink.indices import Index, Pairs
from tplink.indices.terms import Terms
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory
from tplink.runtime.notes import log
from tplink.scoring.requests import OneIndex, resolve_one
from tplink.scoring.start import fit_once, job_on

SEARCH_BYTES = 100  # for each two-step path of either end


def _terms(index: Index, pair: Pairs) -> list[Terms]:
    """Return the index's terms. Those that a class inherits are of no use if it has another formula."""
    classes = type(index).__mro__
    scoring, explaining = (next(cls for cls in classes if name in vars(cls)) for name in ("score", "terms"))
    is_own_formula = scoring.__module__.startswith("tplink.") or issubclass(explaining, scoring)
    return index.terms(pair) if is_own_formula else Index.terms(index, pair)


def _as_table(rows: list[Row], top: int | None) -> pd.DataFrame:
    """Lay out the terms, largest first, and merge those after `top` into one row."""
    rows = by_size(rows)
    listed = len(rows) if top is None or len(rows) <= top + 1 else top
    facts = {"num_terms": len(rows), "num_listed": listed, "total": sum(row.contribution for row in rows)}
    columns = list(Row._fields if any(row.meaning for row in rows) else Row._fields[:-1])
    if rest := rows[listed:]:
        total = sum(row.contribution for row in rest)
        rows[listed:] = [Row(counted(len(rest), "other"), None, None, total, "The sum of the smaller terms.")]
    table = pd.DataFrame(rows, columns=list(Row._fields), dtype=object)[columns]
    types = {"term": str, "contribution": float, "meaning": str}
    table = table.astype({column: types[column] for column in columns if column in types})
    table.attrs.update(facts)
    return table


@public
def explain(
    graph: Graph,
    x: Any,
    y: Any,
    index: OneIndex = None,
    top: int | None = None,
    *,
    each_signal: bool = False,
    memory: Memory = None,
) -> pd.DataFrame:
    """List the terms that make up the score of one pair, largest first.

    Args:
        graph: The graph.
        x, y: The names of two nodes; in a bipartite graph, a source and a target.
        index: An index or a model. The default is `pic:beta=0.4`, or `plp` on a bipartite graph.
        top: List this many terms, and the rest as one row.
        each_signal: For `stack`, list each of its dozens of signals, and not their sums by topic.
        memory: The most memory to use, such as "4G".

    Returns:
        The columns term, first, second and contribution. Most terms are paths, and `first` and `second` are
        the nodes between x and y. The contributions add up to `.attrs["score"]`, and `.attrs["index"]` names
        the index. For `stack` the terms are topics, such as the shared partners, and add up to the score's
        log odds. A fifth column, meaning, then says what each is.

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
    rows = path_rows(graph, pair, parts, memory)
    named_paths: list[Row] = []
    for part in parts:
        paths = [] if part.topic is None else main_paths(graph, pair, part.topic, memory)
        named_paths += paths
        if part.topic is None or each_signal:
            rows += labelled_rows(part, names)
        else:
            rows.append(topic_row(part.topic, float(part.values.sum()), paths, names))
    unit = fitted.terms_add_up_to if rows else "score"
    table = _as_table(rows, top)
    table.attrs.update(pair=names, index=str(asked), chosen=str(fitted), score=score, unit=unit)
    table.attrs.update(bipartite=graph.bipartite, paths=[tuple(row[:3]) for row in named_paths])
    return table
