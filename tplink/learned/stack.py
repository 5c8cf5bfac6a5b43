"""Gradient-boosted trees over structural signals, trained to find links hidden from the graph itself."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tplink.errors import counted, whole_number
from tplink.evaluation.splits import SPLIT_BYTES_PER_LINK
from tplink.indices import Index, Pairs, register, resolve_index
from tplink.indices.base import Job
from tplink.learned import examples
from tplink.learned.auto import Auto
from tplink.learned.inner import SHARE, inner_trials
from tplink.learned.signals import Signals, signals_of
from tplink.memory import Memory, claim
from tplink.progress import log
from tplink.topology import Topology, remember

FEWEST_LINKS = 120  # to learn from
HIDDEN_LINKS, MOST_TRIALS, DRAWS_PER_LINK = 12_000, 30, 8
BYTES_PER_NODE, TRAINING_BYTES, PAIR_BYTES = 4000, 300 * 2**20, 2000
ALL_PAIRS = 200_000  # up to so many, a ranking needs no shortlist
TREES, FEWEST_LEAVES, MOST_LEAVES, LINKS_PER_LEAF = 250, 8, 24, 80
BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.08,
    "extra_trees": True,  # random thresholds: the same few links are hidden again and again
    "min_data_in_leaf": 60,
    "lambda_l2": 20,
    "feature_fraction": 0.4,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}
PROPOSERS = {
    False: ["ra", "jaccard", "l3", "pic:beta=0.4"],
    True: ["plp", "cra", "cosine", "plp:side=target"],
}


def _table(signals: dict[str, Tensor], chance: Tensor) -> np.ndarray:
    return torch.stack([values.float() for values in [*signals.values(), chance]], dim=1).cpu().numpy()


class Blend(Index):
    """A trained stack. A score is the chance of being a missing link, were a tenth of all links missing."""

    name = "stack"

    def __init__(self, model: str) -> None:
        from lightgbm import Booster

        self.model, self.trees = model, Booster(model_str=model)

    def table_bytes(self, graph: Topology) -> int:
        return BYTES_PER_NODE * graph.num_nodes + 110 * graph.num_links

    def log_odds(
        self, pairs: Pairs, x: Tensor, y: Tensor, by_signal: bool = False
    ) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        """The signals, the log odds from the chance of being drawn, and those that the trees add."""
        signals = signals_of(pairs.graph).of_pairs(x, y, pairs.workspace)
        chance, links = examples.chance(pairs.graph, signals), pairs.graph.num_links
        added = self.trees.predict(
            _table(signals, chance),
            raw_score=True,
            pred_contrib=by_signal,
            num_threads=torch.get_num_threads(),
        )
        return (
            signals,
            (chance * DRAWS_PER_LINK * SHARE * links).log(),
            torch.from_numpy(np.asarray(added)).to(x.device),
        )

    def score(self, pairs: Pairs) -> Tensor:
        if not len(pairs.x):
            return pairs.kx
        size = max(pairs.workspace // PAIR_BYTES, 1)
        found = (self.log_odds(pairs, x, y) for x, y in zip(pairs.x.split(size), pairs.y.split(size)))
        return torch.cat([(prior + added).sigmoid() for _, prior, added in found])

    def proposers(self, graph: Topology) -> list[Index]:
        pairs = len(graph.side(False)) * len(graph.side(True)) // (1 if graph.bipartite else 2)
        return [resolve_index(name, graph.bipartite, True) for name in PROPOSERS[graph.bipartite]] * (
            pairs > ALL_PAIRS
        )


@register
@dataclass(frozen=True)
class Stack(Index):
    """A gradient-boosted blend of indices, trained to find links that are hidden from the graph itself"""

    name = "stack"
    seed: int = 0
    model: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        whole_number("stack: seed", self.seed, 0)

    def _train(self, graph: Topology, memory: Memory) -> Index:
        import lightgbm

        needed = (
            TRAINING_BYTES
            + BYTES_PER_NODE * graph.num_nodes
            + SPLIT_BYTES_PER_LINK * len(graph.csr.neighbours)
        )
        workspace, random = (
            claim(graph.device, memory, needed, "training stack"),
            np.random.default_rng([self.seed, 4]),
        )
        tables, labels = [], []
        for trial in inner_trials(graph, HIDDEN_LINKS, MOST_TRIALS, self.seed, "training"):
            x, y = examples.draw(trial, DRAWS_PER_LINK * len(trial.x), random)
            signals = Signals(trial.train).of_pairs(
                torch.cat([trial.x, x]), torch.cat([trial.y, y]), workspace
            )
            tables.append(_table(signals, examples.chance(trial.train, signals)))
            labels.append(np.arange(len(tables[-1])) < len(trial.x))
        if not tables:
            return Auto(seed=self.seed).fitted(graph, memory)
        settings = {**BOOSTING, "seed": self.seed % 2**31, "num_threads": torch.get_num_threads()}
        settings["num_leaves"] = min(max(graph.num_links // LINKS_PER_LEAF, FEWEST_LEAVES), MOST_LEAVES)
        trees = lightgbm.train(
            settings, lightgbm.Dataset(np.concatenate(tables), np.concatenate(labels)), TREES
        )
        log.info(
            "%s: trained on %s hidden links, in %s",
            self,
            f"{sum(map(np.sum, labels)):,}",
            counted(len(tables), "inner split"),
        )
        return Blend(trees.model_to_string())

    def fitted(self, graph: Topology, memory: Memory) -> Index:
        if self.model:
            return remember(graph, Stack, self, lambda: Blend(self.model))
        if graph.num_links < FEWEST_LINKS:
            log.info("%s: too few links to learn from, so it is auto", self)
            return Auto(seed=self.seed).fitted(graph, memory)
        return remember(graph, Stack, self, lambda: self._train(graph, memory))

    def choices(self, graph: Topology, job: Job) -> dict[str, Any]:
        return {"model": blend.model} if isinstance(blend := self.fitted(graph, job.memory), Blend) else {}

    def score(self, pairs: Pairs) -> Tensor:
        return self.fitted(pairs.graph, None).score(pairs)
