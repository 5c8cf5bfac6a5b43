"""The index and parameters that do best on inner splits: PIC-Max without looking at the probe links."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from tplink.errors import counted, whole_number
from tplink.evaluation.measure import Metric, Request, measure
from tplink.evaluation.usual import SMALL_LINKS, usual_indices
from tplink.indices import Index, Pairs, register, resolve_index
from tplink.indices.base import Job, require_choice
from tplink.learned.inner import inner_trials
from tplink.memory import Memory
from tplink.progress import held_notes, log
from tplink.topology import Topology, remember

HIDDEN_LINKS, MOST_TRIALS = 4000, 40
BETAS = {True: [0, 0.01, 0.1, 0.4, 0.9, 2, 4, 8], False: [0.1, 0.4, 0.9, 2]}  # by whether the graph is small
MORE = {
    False: ["lp:alpha=0.01", "car"],
    True: ["jaccard", "cjc", "caa", "plp:side=target", "cosine:side=target", "bpr:side=target", "nmf:rank=4"],
}


def candidates(graph: Topology) -> list[str]:
    is_small = graph.num_links <= SMALL_LINKS
    pic = (
        []
        if graph.bipartite
        else [f"pic:beta={beta}{direct}" for beta in BETAS[is_small] for direct in ("", ":direct=0")]
    )
    texts = [*usual_indices(graph), *pic, *MORE[graph.bipartite] * is_small]
    return list(
        dict.fromkeys(
            str(resolve_index(text, graph.bipartite, False))
            for text in texts
            if text != "pic:beta=0:direct=0"
        )
    )


@register
@dataclass(frozen=True)
class Auto(Index):
    """The index that does best, by auc or precision, when some of the graph's own links are hidden"""

    name = "auto"
    metric: str = "auc"
    top: int = 100
    seed: int = 0
    choice: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        require_choice(self, "metric", ["auc", "precision"])
        whole_number("auto: top", self.top)
        whole_number("auto: seed", self.seed, 0)

    def _choose(self, graph: Topology, memory: Memory) -> str:
        names = candidates(graph)
        indices = [resolve_index(name, graph.bipartite, False) for name in names]
        request = Request(
            [Metric(self.metric, None)], self.top, "uniform", None if graph.num_nodes < 300 else False, memory
        )
        most = (
            MOST_TRIALS
            if self.metric == "auc"
            else max(min(MOST_TRIALS, 200_000 // (len(graph.csr.neighbours) + 1)), 1)
        )
        hidden = HIDDEN_LINKS if self.metric == "auc" else most * len(graph.csr.neighbours)
        with held_notes():
            values = [
                [
                    found.values[self.metric]
                    for found in measure(trial, indices, request, [self.seed, number, 3])
                ]
                for number, trial in enumerate(inner_trials(graph, hidden, most, self.seed, "choosing"))
            ]
        means = np.mean(values, axis=0) if values else np.full(1, math.nan)
        best = int(means.argmax())
        log.warning(
            "%s chose %s, with %s %.3f on %s",
            self,
            names[best],
            self.metric,
            means[best],
            counted(len(values), "inner split"),
        )
        return names[best]

    def choices(self, graph: Topology, job: Job) -> dict[str, Any]:
        return {"choice": str(self.fitted(graph, job.memory))}

    def fitted(self, graph: Topology, memory: Memory) -> Index:
        choice = self.choice or remember(graph, Auto, self, lambda: self._choose(graph, memory))
        return resolve_index(choice, graph.bipartite, False)

    def score(self, pairs: Pairs) -> Tensor:
        return self.fitted(pairs.graph, None).score(pairs)
