"""`predict` and `recommend`: from the caller's request to the lists to fill."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import pandas as pd

from tplink.distributed.workers import Workers
from tplink.errors import TplinkError, counted, quote, whole_number
from tplink.graph.graph import Graph, require_graph
from tplink.ranking.details import marked, with_details
from tplink.ranking.lists import ListOptions, Ranking, note_short
from tplink.ranking.newcomers import Newcomers
from tplink.ranking.selection import Selection, report_unknown, select_nodes
from tplink.ranking.settings import settings_of
from tplink.ranking.top_k import GlobalTopK
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory
from tplink.scoring.model import Model
from tplink.scoring.requests import OneIndex, Requested, resolve_one
from tplink.scoring.start import fit_once, job_on, name_job


@public
def predict(
    graph: Graph,
    index: OneIndex = None,
    top: int = 100,
    *,
    candidates: Any = None,
    exclude: Any = None,
    fill: bool = False,
    keep_links: bool = False,
    per_node: int | None = None,
    details: bool = False,
    memory: Memory = None,
    distributed: Any = False,
) -> pd.DataFrame:
    """List the most likely missing links of the whole graph.

    The result is that of scoring every pair that is not a link, and sorting by score and then by the names.

    Args:
        graph: The graph.
        index: An index or a model. The default is `pic:beta=0.4`, or `plp` on a bipartite graph.
        top: How many pairs to list.
        candidates: Names of nodes. A pair needs one end among them, which is shown as its target.
        exclude: Pairs that are never listed. In a directed graph, their reverses still may be.
        fill: Pairs that score 0 are left out, unless this tops a short list up with them, by degree.
        keep_links: Whether the graph's links are ranked too, by the scores that `score` gives them.
        per_node: The most pairs that one node may be in, at either end. Going down the sorted pairs, each
            with an end that has reached this cap is skipped.
        details: Whether to add each pair's evidence: the columns rank, source_degree, target_degree,
            shared_neighbours (or, if bipartite, paths) and via, which names the nodes on the main paths. If
            the graph was loaded with `where`, left_out has the values of the pair's row that did not meet it.
        memory: The most memory that the process may hold, such as "4G".
        distributed: True or a process group, whose ranks all make this call and share its work.

    Returns:
        The columns source, target and score, with the best pair first.

    >>> predict(Graph([("a", "b"), ("b", "c"), ("c", "d")]), "cn", top=2).values.tolist()
    [['a', 'c', 1.0], ['b', 'd', 1.0]]
    """
    require_graph(graph)
    requested = resolve_one(graph, index, ranking=True)
    top = whole_number("top", top)
    if per_node is not None:
        per_node = whole_number("per_node", per_node)
    workers = Workers.of(distributed)
    options = ListOptions(
        top, candidates, exclude, fill, memory=memory, keep_links=keep_links, per_node=per_node
    )
    ranking = Ranking(graph, options)
    ranking.name_job(workers, requested, one_list=True)
    job = job_on(graph, [fit_once(graph, requested, memory, workers)], memory, workers)
    table = ranking.table(job, GlobalTopK(job.graph, ranking.known, ranking.allowed, top), str(requested))
    if table is None:
        return pd.DataFrame()
    if table.attrs["short"]:
        within_cap = "" if per_node is None else f", with at most {per_node:,} for each node"
        note_short(f"listed {len(table):,} of {counted(top, 'pair')}{within_cap}", options)
    if details:
        table = with_details(graph, table, job.index, None, memory)
    (table,) = marked(graph, [table], details)
    table.attrs["settings"] = settings_of("predict", graph, table.attrs, options)
    return table


@public
def recommend(
    graph: Graph,
    index: OneIndex = None,
    top: int = 10,
    nodes: Any = None,
    *,
    by: str = "source",
    new: Any = None,
    candidates: Any = None,
    exclude: Any = None,
    fill: bool = False,
    keep_links: bool = False,
    unknown: str = "skip",
    details: bool = False,
    memory: Memory = None,
    distributed: Any = False,
) -> pd.DataFrame:
    """List the most likely missing links of each node.

    Args:
        graph, index, exclude, fill, keep_links, details, memory, distributed: As in `predict`.
        top: How many pairs to list for each node.
        nodes: The names of the nodes that get a list. By default all do, unless `new` is given.
        by: On a bipartite or directed graph, "target" lists sources for each target. Then `nodes` and `new`
            are targets, and `candidates` are sources.
        new: Nodes that the graph lacks, which get lists without joining it: a dict from each one's name to
            the names of its neighbours, or a table of such pairs. On a weighted graph, the neighbours may be
            a dict of weights, and the table may have a column `weight`.
        candidates: The names of the only nodes that may be listed.
        unknown: What becomes of a name in `nodes` that the graph lacks: "skip" it with a warning, take it as
            "isolated", which with `fill` gets the most popular targets, or raise an "error".

    Returns:
        The columns source, target and score: the lists of `nodes` in their order, and then those of `new`.

    >>> recommend(Graph([("a", "b"), ("b", "c"), ("c", "d")]), "ra", top=1, nodes=["d", "a"]).values.tolist()
    [['d', 'b', 0.5], ['a', 'c', 0.5]]
    >>> recommend(Graph([("a", "b"), ("b", "c"), ("c", "d")]), "ra", top=1, new={"e": ["b"]}).values.tolist()
    [['e', 'a', 0.5]]
    """
    options = ListOptions(
        top, candidates, exclude, fill, by, unknown, memory, keep_links=keep_links, details=details
    )
    return one_table(recommendations(graph, index, nodes, new, options, Workers.of(distributed)))


def one_table(parts: Iterator[pd.DataFrame]) -> pd.DataFrame:
    """Join the parts of a result. A process that does not get the result gets an empty table."""
    tables = list(parts)
    if len(tables) < 2:
        return tables[0] if tables else pd.DataFrame()
    table = pd.concat(tables, ignore_index=True)
    table.attrs = {**tables[0].attrs, "short": sum(part.attrs["short"] for part in tables)}
    return table


def lists_of_nodes(
    graph: Graph, requested: Requested, nodes: Any, options: ListOptions, workers: Workers
) -> Iterator[pd.DataFrame]:
    """Yield the lists of the graph's nodes with these names or, with None, of all on one side."""
    by_target = options.by == "target"
    if nodes is None:
        selection = Selection(graph.names[by_target].index, graph.topology.side(by_target))
    else:
        selection = select_nodes(graph, nodes, by_target, "nodes")
        report_unknown(graph, selection, by_target, "nodes", options.unknown)
    ranking = Ranking(graph, options)
    ranking.name_job(workers, requested, one_list=False)
    job = job_on(graph, [fit_once(graph, requested, options.memory, workers)], options.memory, workers)
    yield from ranking.tables_of_nodes(job, selection, str(requested))


def _lists_of_newcomers(
    graph: Graph, requested: Requested, new: Any, options: ListOptions, workers: Workers
) -> Iterator[pd.DataFrame]:
    """Yield the lists of the nodes in `new`, which are not part of the graph."""
    by_target = options.by == "target"
    memory = options.memory
    newcomers = Newcomers(graph, new, by_target)
    name_job(workers, graph, [requested], "fit")
    fitted = fit_once(graph, requested, memory, workers)
    index = fitted.fit.index if isinstance(fitted, Model) else fitted
    joined, selection = newcomers.joined(index.takes_newcomers, memory)
    as_listed = joined.topology.twin[selection.ids] if joined.directed else selection.ids
    ranking = Ranking(joined, options, never_listed=as_listed)
    ranking.name_job(workers, fitted, one_list=False)
    for table in ranking.tables_of_nodes(
        job_on(joined, [fitted], memory, workers), selection, str(requested)
    ):
        yield table.infer_objects()  # the new names may be of another kind than the graph's


def recommendations(
    graph: Graph, index: OneIndex, nodes: Any, new: Any, options: ListOptions, workers: Workers
) -> Iterator[pd.DataFrame]:
    """Yield the table of `recommend` in parts."""
    require_graph(graph)
    requested = resolve_one(graph, index, ranking=True)
    options = options._replace(top=whole_number("top", options.top))
    if options.by not in (["source", "target"] if graph.topology.two_sided else ["source"]):
        raise TplinkError(
            f"by must be 'source' or, on a bipartite or directed graph, 'target'; not {quote(options.by)}"
        )
    if options.unknown not in ("skip", "isolated", "error"):
        raise TplinkError(f"unknown must be 'skip', 'isolated' or 'error', not {quote(options.unknown)}")
    if options.keep_links and new is not None:
        raise TplinkError(
            "keep_links (--keep-links) ranks the links of the graph, which the nodes of new (--new) do not"
            " join; add them with g.with_edges (--with-edges) instead"
        )
    if nodes is not None and new is not None:  # both read these, and an iterator can be read only once
        candidates, exclude = (
            list(given) if isinstance(given, Iterator) else given
            for given in (options.candidates, options.exclude)
        )
        options = options._replace(candidates=candidates, exclude=exclude)
    parts = []
    if nodes is not None or new is None:
        parts.append(lists_of_nodes(graph, requested, nodes, options, workers))
    if new is not None:
        parts.append(_lists_of_newcomers(graph, requested, new, options, workers))
    for table in marked(graph, chain(*parts), options.details):
        table.attrs["settings"] = settings_of("recommend", graph, table.attrs, options, nodes=nodes, new=new)
        yield table
