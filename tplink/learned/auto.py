"""`auto`: choose the index and parameters that best find links hidden from the training graph itself."""

import math
from dataclasses import dataclass

import numpy as np

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.rebuild import without_isolated_nodes
from tplink.core.topology import Topology
from tplink.errors import whole_number
from tplink.evaluation.limits import MOST_RANKED
from tplink.evaluation.measure import Metric, Request, measure
from tplink.indices import Index, register, tagged
from tplink.indices.base import require_choice
from tplink.indices.fitting import Chooser
from tplink.indices.tags import AUTO, EVALUATE
from tplink.learned.inner import counted_splits, inner_trials, note_unusable_times, time_windows
from tplink.learned.recency import HALFLIVES, recent_indices
from tplink.learned.weight_range import within_range
from tplink.runtime.memory import Memory
from tplink.runtime.notes import held_notes, log
from tplink.scoring.job import Job

HIDDEN_LINKS = 4000  # over all inner splits, for a choice by AUC
MOST_TRIALS = 40
PRECISION_LINKS = 100_000  # a choice by precision ranks graphs of about so many links in all
EXACT_NODES = 300  # from this size on, a sampled AUC is the cheaper one


def candidates(graph: Topology) -> list[str]:
    """List the indices and settings that `auto` tries on this graph, by their tags and by its times."""
    return [str(index) for index in [*_timeless(graph), *_recent(graph, graph)]]


def _timeless(graph: Topology) -> list[Index]:
    """Return the candidates that are the same for every split."""
    return within_range(graph, tagged(graph, EVALUATE, AUTO))


def _recent(graph: Topology, past: Topology) -> list[Index]:
    """Return the candidates with a half-life, if the graph is cut by time.

    A half-life follows the pace of the graph that is scored, so each `past` of the graph gets its own.
    """
    return recent_indices(past, HALFLIVES) if time_windows(graph) else []


@register
@dataclass(frozen=True)
class Auto(Chooser):
    """The index that does best, by auc or precision, when some of the graph's own links are hidden"""

    name = "auto"
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)
    metric: str = "auc"
    top: int = 100
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice(self, "metric", ["auc", "precision"])
        whole_number("auto: top", self.top, most=MOST_RANKED)
        whole_number("auto: seed", self.seed, 0)

    def choose(self, graph: Topology, memory: Memory) -> Index:
        graph = without_isolated_nodes(graph)  # nodes that only a test names must not sway the choice
        note_unusable_times(self, graph)
        timeless = _timeless(graph)
        exact = None if graph.num_nodes < EXACT_NODES else False
        request = Request([Metric(self.metric, None)], self.top, "uniform", exact)
        if self.metric == "auc":
            most_trials = MOST_TRIALS
            hidden_links = HIDDEN_LINKS
        else:  # precision depends on how many links are hidden, so each split hides its full tenth
            most_trials = max(min(MOST_TRIALS, PRECISION_LINKS // (graph.num_links + 1)), 1)
            hidden_links = most_trials * graph.num_links
        values = []
        with held_notes():
            trials = inner_trials(graph, hidden_links, most_trials, self.seed, "choosing")
            for number, trial in enumerate(trials):
                job = Job.fitting(trial.train, [*timeless, *_recent(graph, trial.train)], memory)
                results = measure(trial, job, request, [self.seed, number, 3])
                values.append([result.values[self.metric] for result in results])
        means = np.mean(values, axis=0) if values else np.full(1, math.nan)
        best = int(means.argmax())
        index = [*timeless, *_recent(graph, graph)][best]
        log.warning(
            "%s chose %s, with %s %.3f on %s",
            self,
            index,
            self.metric,
            means[best],
            counted_splits(graph, len(values)),
        )
        return index
