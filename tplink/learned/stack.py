"""Gradient-boosted trees over structural signals, trained to find links hidden from the graph itself."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.core.rebuild import REBUILD_BYTES_PER_LINK, without_isolated_nodes
from tplink.core.topology import Topology
from tplink.errors import TplinkError, counted, whole_number
from tplink.evaluation.trial import is_cold
from tplink.indices import Index, Pairs, register, resolve_index, tagged
from tplink.indices.fitting import Chooser, Learned, Learner, chosen
from tplink.indices.tags import SHORTLIST, STACK
from tplink.indices.terms import X_NAME, Y_NAME, Terms
from tplink.learned import calibration, examples
from tplink.learned.auto import Auto
from tplink.learned.inner import inner_trials, split_size
from tplink.learned.signals import ENDS, Signals, signals_of
from tplink.learned.trees import import_lightgbm, read_trees, train_trees
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log

FEWEST_LINKS = 120  # to learn from
FEWEST_EXAMPLES = 30  # hidden links whose ends keep another link, to be expected over all inner splits
HIDDEN_LINKS = 12_000  # over all inner splits
MOST_TRIALS = 30
DRAWS_PER_LINK = 8  # negatives for each hidden link
BYTES_PER_NODE = 4000
TRAINING_BYTES = 300 * 2**20
SIGNAL_BYTES_PER_PAIR = 2000
ALL_PAIRS = 200_000  # up to so many, a ranking needs no shortlist
TREES = 250
FEWEST_LEAVES = 8
MOST_LEAVES = 24
LINKS_PER_LEAF = 80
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
}


def _table(signals: dict[str, Tensor], draw_chance: Tensor) -> np.ndarray:
    """Lay out what the trees read, as float32 [pairs, signals + 1] on the CPU."""
    return torch.stack([values.float() for values in [*signals.values(), draw_chance]], dim=1).cpu().numpy()


class Evidence(NamedTuple):
    """What `stack` knows about some pairs."""

    signals: dict[str, Tensor]
    table: np.ndarray
    # Added to the trees' log odds, this undoes the uneven drawing of negatives, and scales the number of
    # hidden links to the number of missing ones. The sum is the log ratio that `calibration` takes.
    offset: Tensor

    @classmethod
    def of(cls, blend: "Blend", graph: Topology, x: Tensor, y: Tensor, workspace: int) -> "Evidence":
        """Compute it for pairs that are not cold. Isolated nodes elsewhere in the graph change nothing."""
        graph = without_isolated_nodes(graph)
        computed = signals_of(graph).of_pairs(x, y, blend.tagged_indices(graph), workspace)
        signals = {name: computed[name] for name in blend.signal_names}
        draw_chance = examples.chance(graph, signals)
        draws = DRAWS_PER_LINK * calibration.MISSING_PER_LINK * graph.num_links
        # The trees learned on graphs with fewer links, where a walk found a pair like this more often.
        thinning = graph.num_links / max(graph.num_links - split_size(graph, HIDDEN_LINKS), 1)
        return cls(signals, _table(signals, draw_chance), (draw_chance * thinning * draws).log())


class Blend(Index):
    """A trained stack. A score is the chance of being a missing link, were a tenth of all links missing.

    A pair with an isolated end scores 0, as the graph says nothing about it.
    """

    name = "stack"
    terms_add_up_to = "log odds"

    def __init__(self, facts: dict[str, Any]) -> None:
        self.trees = read_trees(facts["trees"])
        self.signal_names: list[str] = facts["signals"]  # the columns that the trees read
        self._tagged: list[str] = facts["tagged"]  # those of them that are the scores of indices
        self._proposers: list[str] = facts["proposers"]

    def tagged_indices(self, graph: Topology) -> list[Index]:
        """Return the indices whose scores are signals."""
        return self._resolved(self._tagged, graph)

    def _resolved(self, texts: list[str], graph: Topology) -> list[Index]:
        """Return the indices that the model names, or an error if one is not registered."""
        try:
            return [resolve_index(text, graph.kind, ranking=False) for text in texts]
        except TplinkError as error:
            raise TplinkError(
                f"this model of stack needs an index that is not registered here: {error}"
            ) from None

    def table_bytes(self, graph: Topology) -> int:
        return BYTES_PER_NODE * graph.num_nodes + 110 * graph.num_links

    def score(self, pairs: Pairs) -> Tensor:
        scores = torch.zeros_like(pairs.kx)
        warm = (~is_cold(pairs.graph, pairs.x, pairs.y)).nonzero().squeeze(1)
        size = max(pairs.workspace // SIGNAL_BYTES_PER_PAIR, 1)
        for first in range(0, len(warm), size):
            batch = warm[first : first + size]
            evidence = Evidence.of(self, pairs.graph, pairs.x[batch], pairs.y[batch], pairs.workspace)
            from_trees = torch.from_numpy(self.trees.log_odds(evidence.table)).to(scores.device)
            scores[batch] = calibration.log_chance(evidence.offset + from_trees).exp()
        return scores

    def proposers(self, graph: Topology) -> list[Index]:
        if without_isolated_nodes(graph).pair_space.count <= ALL_PAIRS:
            return []
        return self._resolved(self._proposers, graph)

    def terms(self, pair: Pairs) -> list[Terms]:
        """Return each signal's term, which is its Shapley value in the trees. A cold pair has no terms."""
        if is_cold(pair.graph, pair.x, pair.y).item():
            return []
        evidence = Evidence.of(self, pair.graph, pair.x, pair.y, pair.workspace)
        shapley = torch.from_numpy(self.trees.shapley_values(evidence.table)[0]).to(pair.x.device)
        # The last two values belong to no signal: the chance of drawing the pair, and the trees' mean.
        baseline = evidence.offset + shapley[-2:].sum()
        log_ratio = evidence.offset + shapley.sum()
        correction = calibration.log_odds(log_ratio) - log_ratio
        x_is_first = bool(pair.graph.pair_space.canonical(pair.x, pair.y)[0] == pair.x)
        ends = dict(zip(ENDS, (X_NAME, Y_NAME) if x_is_first else (Y_NAME, X_NAME)))
        labels = [
            re.sub(rf"\b({'|'.join(ENDS)})\b", lambda end: ends[end[0]], f"{name} = {float(value):.4g}")
            for name, value in evidence.signals.items()
        ]
        labels += ["baseline for these degrees and short paths", "correction for missing links in training"]
        return [Terms(torch.cat([shapley[:-2], baseline, correction]), labels=labels)]


@register
@dataclass(frozen=True)
class Stack(Chooser, Learner):
    """A gradient-boosted blend of indices, trained to find links that are hidden from the graph itself"""

    name = "stack"
    seed: int = 0

    def __post_init__(self) -> None:
        whole_number("stack: seed", self.seed, 0)

    def choose(self, graph: Topology, memory: Memory) -> Index:
        """Leave a graph with too little to learn from to `auto`."""
        x, y = graph.links()
        hideable = int(((graph.degree[x] > 1) & (graph.degree[y] > 1)).sum()) // 2
        expected = hideable * min(HIDDEN_LINKS / max(graph.num_links, 1), 1)
        has_negatives = without_isolated_nodes(graph).pair_space.count > graph.num_links
        if graph.num_links >= FEWEST_LINKS and expected >= FEWEST_EXAMPLES and has_negatives:
            return self
        log.warning("%s: too few links to learn from, so it is auto, and scores are not chances", self)
        return chosen(Auto(seed=self.seed), graph, memory)

    def using(self, learned: Learned, graph: Topology) -> Index:
        return Blend(learned.facts)

    def learn(self, graph: Topology, memory: Memory) -> Learned:
        import_lightgbm()  # if it is missing, say so before the long part
        needed = (
            TRAINING_BYTES
            + BYTES_PER_NODE * graph.num_nodes
            + REBUILD_BYTES_PER_LINK * len(graph.csr.neighbours)
        )
        workspace = claim(graph.device, memory, needed, "training stack")
        random = np.random.default_rng([self.seed, 4])
        signal_indices = tagged(graph, STACK)
        tables = []
        labels = []
        for trial in inner_trials(graph, HIDDEN_LINKS, MOST_TRIALS, self.seed, "training"):
            # The offset in `Evidence` counts every missing link, so the cold ones count here too.
            x, y = examples.draw(trial, DRAWS_PER_LINK * (len(trial.x) + trial.skipped_links), random)
            signals = Signals(trial.train).of_pairs(
                torch.cat([trial.x, x]), torch.cat([trial.y, y]), signal_indices, workspace
            )
            tables.append(_table(signals, examples.chance(trial.train, signals)))
            labels.append(np.arange(len(tables[-1])) < len(trial.x))
        if not tables:
            raise TplinkError("stack found no link to hide that it could learn from; use auto")
        leaves = min(max(graph.num_links // LINKS_PER_LEAF, FEWEST_LEAVES), MOST_LEAVES)
        settings = {**BOOSTING, "seed": self.seed % 2**31, "num_leaves": leaves}
        model = train_trees(np.concatenate(tables), np.concatenate(labels), settings, TREES)
        log.info(
            "%s: trained on %s hidden links, in %s",
            self,
            f"{sum(map(np.sum, labels)):,}",
            counted(len(tables), "inner split"),
        )
        facts = {"trees": model, "signals": list(signals), "tagged": list(map(str, signal_indices))}
        return Learned({**facts, "proposers": list(map(str, tagged(graph, SHORTLIST)))})
