"""The lists that one call asks for: which pairs they may hold, and how they become a table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd
import torch
from torch import Tensor

from tplink.core.csr import symmetric_csr
from tplink.distributed.workers import Workers
from tplink.errors import counted
from tplink.graph.graph import Graph
from tplink.ranking.capped import capped_pairs
from tplink.ranking.details import with_details
from tplink.ranking.isolated import with_isolated_nodes
from tplink.ranking.kept_links import KeptLinks
from tplink.ranking.ranker import best_pairs, workload_of
from tplink.ranking.selection import Exclusions, Selection, report_unknown, select_nodes, with_pairs
from tplink.ranking.shards import best_in_shards
from tplink.ranking.top_k import PerNodeTopK, TopK
from tplink.runtime.devices import to_numpy
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log
from tplink.runtime.progress import parts
from tplink.scoring.job import Job
from tplink.scoring.requests import Requested
from tplink.scoring.start import name_job, with_plan
from tplink_kernels.arrays import Csr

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
    keep_links: bool = False
    per_node: int | None = None  # the most pairs that one node may be in, for the one list of a graph
    within_side: bool = False  # whether a node's list holds nodes of its own side
    details: bool = False


class Ranking:
    """One call's lists on one graph."""

    def __init__(self, graph: Graph, options: ListOptions, never_listed: Tensor | None = None) -> None:
        self.graph = graph
        self.options = options
        self.by_target = options.by == "target"  # whether the nodes that get lists are targets
        self.lists_targets = self.by_target if options.within_side else not self.by_target
        self.exclusions = None if options.exclude is None else Exclusions.of(graph, options.exclude)
        if self.exclusions is not None:
            self._excluded_ids = self.exclusions.known_pairs()
        self.known = self._with_exclusions(graph.topology.never_listed)  # the pairs that scans pass over
        self.kept_links = KeptLinks(self._with_exclusions(self._loops())) if options.keep_links else None
        self.allowed = self._allowed_nodes()
        if never_listed is not None:
            self.allowed.index_fill_(0, never_listed, False)

    def _with_exclusions(self, lists: Csr[Tensor]) -> Csr[Tensor]:
        """Add the caller's excluded pairs to some lists of pairs."""
        if self.exclusions is None:
            return lists
        x, y = self._excluded_ids
        needed = KNOWN_BYTES * (len(lists.neighbours) // 2 + len(x))
        claim(self.graph.device, self.options.memory, needed, "excluding pairs")
        return with_pairs(lists, x, y)

    def _loops(self) -> Csr[Tensor]:
        """Return the pairs of two ids that stand for one node. Only a directed graph has any."""
        topology = self.graph.topology
        sources, targets = topology.side_ids
        if not topology.directed:
            sources = targets = sources[:0]
        return symmetric_csr(sources, targets, topology.num_nodes)

    def _allowed_nodes(self) -> Tensor:
        """Return a mask of the nodes that may be listed."""
        graph = self.graph
        on_targets = self.lists_targets
        is_target = graph.topology.is_target
        if self.options.candidates is None:
            return is_target.clone() if on_targets or not graph.topology.two_sided else ~is_target
        selection = select_nodes(graph, self.options.candidates, on_targets, "candidates")
        report_unknown(graph, selection, on_targets, "candidates", "skip")
        return torch.zeros_like(is_target).index_fill_(0, selection.known_ids, True)

    def name_job(self, workers: Workers, requested: Requested, one_list: bool) -> None:
        """Tell the workers which ranking this is, so that they all do and resume the same one."""
        request = [one_list, self.options.top, self.options.per_node, self.allowed, *self.known]
        if self.kept_links:
            request += self.kept_links.excluded
        name_job(workers, self.graph, [requested], *request)

    def table(self, job: Job, top_k: TopK, label: str) -> pd.DataFrame | None:
        """Fill some lists. Returns None in a process that does not get the result."""
        job = with_plan(job, lambda: workload_of(job, top_k, self.kept_links))
        if self.options.per_node is not None:
            best = capped_pairs(job, top_k, self.options.per_node, self.options.fill, self.kept_links)
        elif job.workers.uses_shards:
            best = best_in_shards(job, top_k, self.options.fill, self.kept_links)
        else:
            best = best_pairs(job, top_k, self.options.fill, self.kept_links)
        if best is None:
            return None
        if proposers := list(map(str, job.index.proposers(job.graph))):
            log.warning("%s ranked a shortlist: the best pairs by %s", label, ", ".join(proposers))
        source = self.graph.names_of(best.x, self.by_target)
        target = self.graph.names_of(best.y, self.lists_targets)
        if self.by_target and not self.options.within_side:
            source, target = target, source
        columns = {"source": source, "target": target, "score": to_numpy(best.value)}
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
            if options.details:
                table = with_details(self.graph, table, job.index, options.by, options.memory)
            yield table
        if short:
            noun = "target" if self.lists_targets else "source"
            wanted = counted(options.top, "similar node" if options.within_side else noun)
            note_short(f"{short:,} of {counted(num_lists, 'node')} got fewer than {wanted}", options)


def note_short(what: str, options: ListOptions) -> None:
    """Tell the user why there are fewer results than were asked for."""
    if options.fill:
        log.warning("%s: there are no others", what)
    elif options.within_side:
        log.warning("%s: no other pair has a score", what)
    else:
        log.warning("%s: no other pair has a score (--fill or fill=True adds some by degree)", what)
