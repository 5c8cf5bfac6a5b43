"""One graph's evaluation: make its trials, and measure each index on them, alone or in shards."""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tplink.core.rebuild import rebuild_bytes
from tplink.distributed.checkpoint import Shard, WorkSoFar
from tplink.distributed.workers import Workers
from tplink.errors import TplinkError, counted, quote, whole_number
from tplink.evaluation.compared import Compared, SomeCompared, labelled_indices
from tplink.evaluation.fixed import fixed_trial
from tplink.evaluation.measure import PER_NODE, Measured, measure
from tplink.evaluation.protocol import Options, checked_request, split_protocol
from tplink.evaluation.results import SplitResult, TrialSize
from tplink.evaluation.score_tables import BYTES_PER_ROW, ScoreTable
from tplink.evaluation.splits import make_split
from tplink.evaluation.tables import graph_table
from tplink.evaluation.trial import Trial
from tplink.evaluation.usual import usual_indices
from tplink.graph.graph import Graph, require_graph
from tplink.graph.inputs import split_by_label
from tplink.indices import Index
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log, notes_once
from tplink.scoring.job import Job
from tplink.scoring.model import Model
from tplink.scoring.requests import Requested, unless_it_has_seen
from tplink.scoring.start import name_job

RESULT_BYTES = 30_000  # for one index on one split: its curves, as text in a shard and again as numbers
METRIC_BYTES = 400  # likewise, for each metric
NODE_BYTES = 300  # likewise, for one node's value of one metric


class Evaluation:
    """A request to evaluate some indices on one graph. Making it checks the request, and `run` does it."""

    def __init__(self, graph: Graph, indices: SomeCompared, options: Options, memory: Memory) -> None:
        require_graph(graph)
        self.graph = graph
        self.memory = memory
        compared = labelled_indices(graph, usual_indices(graph.topology) if indices is None else indices)
        self.labels = list(compared)
        self.best_first = indices is None
        if options.per_split and options.differences:
            raise TplinkError("differences sum the splits up, so they cannot go with per_split")
        if options.cold not in ("skip", "keep"):
            raise TplinkError(f"cold must be 'skip' or 'keep', not {quote(options.cold)}")
        seed = whole_number("seed", options.seed, 0)
        test, labelled_negatives = split_by_label(options.test)
        valid = split_by_label(options.valid)[0]
        negatives = labelled_negatives if options.negatives is None else options.negatives
        self.request = checked_request(options, "uniform" if negatives is None else negatives)
        given_negatives = None if isinstance(self.request.negatives, str | int) else negatives
        if test is None and (given_negatives is not None or valid is not None):
            raise TplinkError(
                "valid, and negatives given as pairs, belong to a fixed split; give its test links too"
            )
        self.protocol = split_protocol(graph, options)
        self.protocol.update(seed=seed, top=options.top, negatives=self.request.negatives, cold=options.cold)
        self.protocol.update(metrics=list(map(str, self.request.metrics)), fill=self.request.fill)
        self.protocol.update(per_split=bool(options.per_split), differences=bool(options.differences))
        if options.differences and self.protocol["repeats"] == 1:
            self.request = replace(self.request, keeps_nodes=True)
        if given_negatives is not None:
            self.protocol.update(negatives="given", cold="keep")
        self._claim_memory(compared)

        # The processes that share a job must agree on these, and on the graph and `requested`.
        self.identity: list[Any] = [self.protocol, options.exact]
        self.requested: list[Requested] = []
        self.fixed: Trial | None = None
        if test is not None:
            self.graph, self.fixed, negative_ends, facts = fixed_trial(graph, test, given_negatives, valid)
            self.request = replace(self.request, negatives=negative_ends or self.request.negatives)
            self.protocol.update(facts)
            self.identity += [self.fixed.x, self.fixed.y, *self.fixed.known, *(negative_ends or [])]
        self.scorers = [self._scorer(label, one) for label, one in compared.items()]

    def _claim_memory(self, compared: dict[str, Compared]) -> None:
        """Refuse a job whose splits, tables and results would not fit in memory."""
        count = self.protocol["repeats"]
        result_bytes = count * len(compared) * (RESULT_BYTES + METRIC_BYTES * len(self.request.metrics))
        if self.request.keeps_nodes:
            values_per_node = len(compared) * len(self.request.names(*PER_NODE))
            result_bytes += NODE_BYTES * values_per_node * self.graph.topology.pair_space.num_sources
        table_rows = sum(len(one) for one in compared.values() if isinstance(one, pd.DataFrame))
        needed = rebuild_bytes(self.graph.topology) + result_bytes + BYTES_PER_ROW * table_rows
        job = f"evaluating {counted(count, 'split')} for {counted(len(compared), 'index setting')}"
        claim(self.graph.device, self.memory, needed, job)

    def _scorer(self, label: str, compared: Compared) -> Index | ScoreTable:
        """Return what will score the trials for one label, and add it to the job's identity."""
        if isinstance(compared, pd.DataFrame):
            table = ScoreTable.of(self.graph, compared, label)
            self.identity += [len(self.requested), *table]
            if self.fixed is None:
                log.warning(
                    "the table %s cannot be fitted again, so it is judged fairly only if it was made without"
                    " the held-out links; to be sure of that, give your own split (--test, test=)",
                    quote(label),
                )
            return table
        test_links = None if self.fixed is None else (self.fixed.x, self.fixed.y)
        requested = unless_it_has_seen(self.graph, compared, test_links)
        self.requested.append(requested)
        # A model that is left scores any split alike. Only on a fixed split can it hold node vectors.
        return requested.scorer(self.graph) if isinstance(requested, Model) else requested

    def _whole_trial(self, number: int) -> Trial:
        """Return the trial with this number, with its cold pairs: the caller's own test, or a split."""
        if self.fixed is not None:
            return self.fixed
        method, probe, seed, folds, cutoff = (
            self.protocol[key] for key in ("split", "probe", "seed", "folds", "cutoff")
        )
        return Trial.of(*make_split(self.graph.topology, method, probe, seed, folds, number, cutoff))

    def _measure(self, number: int, scorers: list[Index | ScoreTable]) -> SplitResult:
        """Measure some of the indices on one trial."""
        whole = self._whole_trial(number)
        trial = whole.without_cold_pairs() if self.protocol["cold"] == "skip" else whole
        size = TrialSize.of(trial)
        if size.is_empty:
            return SplitResult(size, [])
        indices = [
            one.index_on(whole.train, trial.train) if isinstance(one, ScoreTable) else one for one in scorers
        ]
        del whole  # its lists of known pairs are as large as the graph
        job = Job.fitting(trial.train, indices, self.memory)
        return SplitResult(size, measure(trial, job, self.request, [self.protocol["seed"], number, 1]))

    def _measure_all(self, workers: Workers) -> list[SplitResult] | None:
        """Measure all indices on all trials.

        A shard is one trial. With more processes than trials, it is one group of the indices on a trial.
        """
        count = self.protocol["repeats"]
        groups = min(math.ceil(workers.shards_for(0) / count), len(self.scorers))

        def compute(shard: int, so_far: WorkSoFar) -> Shard:
            """Measure one group of indices on one trial."""
            number, group = divmod(shard, groups)
            size, results = self._measure(number, self.scorers[group::groups])
            return {"json": np.array(json.dumps({"size": size, "results": list(map(vars, results))}))}

        shards = workers.run([], count * groups, compute, one_task_each=False)
        if shards is None:
            return None
        splits = []
        for first in range(0, len(shards), groups):
            parts = [json.loads(shard["json"].item()) for shard in shards[first : first + groups]]
            size = TrialSize(*parts[0]["size"])
            measured = range(0 if size.is_empty else len(self.scorers))
            splits.append(
                SplitResult(size, [Measured(**parts[i % groups]["results"][i // groups]) for i in measured])
            )
        return splits

    def run(self, workers: Workers) -> pd.DataFrame | None:
        """Return the graph's table, or None in a process that does not get the result."""
        with notes_once():
            name_job(workers, self.graph, self.requested, *self.identity)
            workers.plan()
            splits = self._measure_all(workers)
        if splits is None:
            return None
        if self.protocol["split"] in ("time", "last"):  # the data decide their size
            size = splits[0].size
            self.protocol["probe"] = (size.probe_links + size.cold_links) / self.graph.num_edges
        return graph_table(self.labels, splits, self.protocol, self.best_first)
