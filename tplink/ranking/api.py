"""`predict` and `recommend`: from the caller's request to the lists to fill, and from those to a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import torch
from torch import Tensor

from tplink.core.csr import symmetric_csr
from tplink.distributed.workers import Workers
from tplink.errors import TplinkError, counted, quote, whole_number
from tplink.graph.graph import Graph, require_graph
from tplink.ranking.isolated import with_isolated_nodes
from tplink.ranking.newcomers import Newcomers
from tplink.ranking.ranker import best_pairs, workload_of
from tplink.ranking.selection import Exclusions, Selection, report_unknown, select_nodes
from tplink.ranking.shards import best_in_shards
from tplink.ranking.top_k import GlobalTopK, PerNodeTopK, TopK
from tplink.runtime.devices import to_numpy
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log
from tplink.runtime.progress import parts
from tplink.scoring.job import Job
from tplink.scoring.model import Model
from tplink.scoring.requests import OneIndex, Requested, resolve_one
from tplink.scoring.start import fit_once, job_on, name_job, with_plan
from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import all_links

WINDOW_ENTRIES = 2**22  # of a result that is streamed
KNOWN_BYTES = 150  # a link or an excluded pair, while both are merged into lists


class ListOptions(NamedTuple):
    """What the caller asks of a ranking, as `predict` and `recommend` describe it."""

    top: int
    candidates: Any = None
    exclude: Any = None
    fill: bool = False
    by: str = "source"
    unknown: str = "skip"
    memory: Memory = None
    is_streamed: bool = False  # whether the lists come some nodes at a time


class _Ranking:
    """One call's lists on one graph."""

    def __init__(self, graph: Graph, options: ListOptions, never_listed: Tensor | None = None) -> None:
        self.graph = graph
        self.options = options
        self.by_target = options.by == "target"
        self.exclusions = None if options.exclude is None else Exclusions.of(graph, options.exclude)
        self.known = self._known_pairs()
        self.allowed = self._allowed_nodes()
        if never_listed is not None:
            self.allowed.index_fill_(0, never_listed, False)

    def _known_pairs(self) -> Csr[Tensor]:
        """Return the pairs that are never listed: the links, and the excluded ones."""
        topology = self.graph.topology
        if self.exclusions is None:
            return topology.never_listed
        more_x, more_y = self.exclusions.known_pairs()
        needed = KNOWN_BYTES * (topology.num_links + len(more_x))
        claim(topology.device, self.options.memory, needed, "excluding pairs")
        x, y = all_links(topology.never_listed)
        return symmetric_csr(torch.cat([x[x > y], more_x]), torch.cat([y[x > y], more_y]), topology.num_nodes)

    def _allowed_nodes(self) -> Tensor:
        """Return a mask of the nodes that may be listed."""
        graph = self.graph
        on_targets = not self.by_target
        ids = graph.topology.side(on_targets)
        if self.options.candidates is not None:
            selection = select_nodes(graph, self.options.candidates, on_targets, "candidates")
            report_unknown(graph, selection, on_targets, "candidates", "skip")
            ids = selection.known_ids
        return torch.zeros_like(graph.topology.is_target).index_fill_(0, ids, True)

    def name_job(self, workers: Workers, requested: Requested, one_list: bool) -> None:
        """Tell the workers which ranking this is, so that they all do and resume the same one."""
        name_job(workers, self.graph, [requested], one_list, self.options.top, self.allowed, *self.known)

    def table(self, job: Job, top_k: TopK, label: str) -> pd.DataFrame | None:
        """Fill some lists. Returns None in a process that does not get the result."""
        job = with_plan(job, lambda: workload_of(job, top_k))
        best = (best_in_shards if job.workers.uses_shards else best_pairs)(job, top_k, self.options.fill)
        if best is None:
            return None
        if proposers := list(map(str, job.index.proposers(job.graph))):
            log.warning("%s ranked a shortlist: the best pairs by %s", label, ", ".join(proposers))
        x, y = (best.y, best.x) if self.by_target else (best.x, best.y)
        columns = {
            "source": self.graph.names_of(x, False),
            "target": self.graph.names_of(y, True),
            "score": to_numpy(best.value),
        }
        table = pd.DataFrame(columns, copy=False)
        table.attrs.update(
            index=label, short=top_k.short_lists(best), shortlist=proposers, chosen=str(job.index)
        )
        return table

    def tables_of_nodes(self, job: Job, selection: Selection, label: str) -> Iterator[pd.DataFrame]:
        """Yield the lists of the selected nodes, all at once or a window of nodes at a time."""
        options = self.options
        num_nodes = len(selection.ids)
        size = max(
            WINDOW_ENTRIES // min(options.top, len(self.allowed)) if options.is_streamed else num_nodes, 1
        )
        windows = [selection.part(slice(first, first + size)) for first in range(0, max(num_nodes, 1), size)]
        short = num_lists = 0
        for window in parts(windows, "ranking", [len(window.ids) for window in windows]):
            sources = window.known_ids
            top_k = PerNodeTopK(job.graph, self.known, self.allowed, options.top, sources)
            if (table := self.table(job, top_k, label)) is None:
                continue
            table.attrs["unknown"] = window.unknown_names.tolist() if len(sources) < len(window.ids) else []
            num_lists += len(window.ids) if options.unknown == "isolated" else len(sources)
            if options.unknown == "isolated" and table.attrs["unknown"]:
                table = with_isolated_nodes(
                    self.graph,
                    table,
                    window,
                    by_target=self.by_target,
                    allowed=self.allowed,
                    exclusions=self.exclusions,
                    top=options.top,
                    fill=options.fill,
                    memory=options.memory,
                )
            short += table.attrs["short"]
            yield table
        if short:
            wanted = counted(options.top, "source" if self.by_target else "target")
            _note_short(f"{short:,} of {counted(num_lists, 'node')} got fewer than {wanted}", options.fill)


def _note_short(what: str, fill: bool) -> None:
    """Tell the user why there are fewer results than were asked for."""
    if fill:
        log.warning("%s: there are no others", what)
    else:
        log.warning("%s: no other pair has a score (--fill or fill=True adds some by degree)", what)


@public
def predict(
    graph: Graph,
    index: OneIndex = None,
    top: int = 100,
    *,
    candidates: Any = None,
    exclude: Any = None,
    fill: bool = False,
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
    workers = Workers.of(distributed)
    ranking = _Ranking(graph, ListOptions(top, candidates, exclude, fill, memory=memory))
    ranking.name_job(workers, requested, one_list=True)
    job = job_on(graph, [fit_once(graph, requested, memory, workers)], memory, workers)
    table = ranking.table(job, GlobalTopK(job.graph, ranking.known, ranking.allowed, top), str(requested))
    if table is None:
        return pd.DataFrame()
    if table.attrs["short"]:
        _note_short(f"listed {len(table):,} of {counted(top, 'pair')}", fill)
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
    unknown: str = "skip",
    memory: Memory = None,
    distributed: Any = False,
) -> pd.DataFrame:
    """List the most likely missing links of each node.

    Args:
        graph, index, exclude, fill, memory, distributed: As in `predict`.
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
    options = ListOptions(top, candidates, exclude, fill, by, unknown, memory)
    tables = list(recommendations(graph, index, nodes, new, options, Workers.of(distributed)))
    if len(tables) < 2:
        return tables[0] if tables else pd.DataFrame()
    table = pd.concat(tables, ignore_index=True)
    table.attrs = {**tables[0].attrs, "short": sum(part.attrs["short"] for part in tables)}
    return table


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
    joined = newcomers.joined(index.takes_newcomers, memory)
    selection = select_nodes(joined, newcomers.names, by_target, "new")
    as_listed = joined.topology.twin[selection.ids] if joined.directed else selection.ids
    ranking = _Ranking(joined, options, never_listed=as_listed)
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
    by_target = options.by == "target"
    if nodes is not None and new is not None:  # both read these, and an iterator can be read only once
        candidates, exclude = (
            list(given) if isinstance(given, Iterator) else given
            for given in (options.candidates, options.exclude)
        )
        options = options._replace(candidates=candidates, exclude=exclude)
    if nodes is not None or new is None:
        if nodes is None:
            selection = Selection(graph.names[by_target].index, graph.topology.side(by_target))
        else:
            selection = select_nodes(graph, nodes, by_target, "nodes")
            report_unknown(graph, selection, by_target, "nodes", options.unknown)
        ranking = _Ranking(graph, options)
        ranking.name_job(workers, requested, one_list=False)
        job = job_on(graph, [fit_once(graph, requested, options.memory, workers)], options.memory, workers)
        yield from ranking.tables_of_nodes(job, selection, str(requested))
    if new is not None:
        yield from _lists_of_newcomers(graph, requested, new, options, workers)
