"""Gradient-boosted trees over many signals, trained to find links hidden from the graph itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.rebuild import rebuild_bytes, without_isolated_nodes
from tplink.core.topology import WEIGHT, Topology
from tplink.errors import TplinkError, whole_number
from tplink.evaluation.trial import Trial
from tplink.indices import Index, Pairs, register, resolve_index, tagged
from tplink.indices.fitting import Chooser, Learned, Learner, chosen
from tplink.indices.tags import SHORTLIST, STACK
from tplink.indices.terms import Terms
from tplink.learned import calibration
from tplink.learned.all_signals import AllSignals, feature_tables_of, signal_table_bytes, signals_of
from tplink.learned.auto import Auto
from tplink.learned.inner import counted_splits, inner_trials, note_unusable_times, split_size, time_windows
from tplink.learned.proposers import proposers_for
from tplink.learned.signal_terms import signal_terms
from tplink.learned.trees import import_lightgbm, read_trees, train_trees
from tplink.learned.uses import Uses, has_link_or_feature
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log

FEWEST_LINKS = 120  # to learn from
FEWEST_EXAMPLES = 30  # hidden links whose ends keep another link, to be expected over all inner splits
HIDDEN_LINKS = 12_000  # over all inner splits
MOST_TRIALS = 30
DRAWS_PER_LINK = 8  # negatives for each hidden link
TRAINING_BYTES = 300 * 2**20  # with the structural signals alone,
GROUP_TRAINING_BYTES = 100 * 2**20  # and more for each of directions, weights, times and features
BYTES_PER_SIGNAL = 36  # of one pair, while it is scored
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


def _without_unknown_ends(trial: Trial) -> Trial:
    """Drop the probe links that have an end with neither a link nor a feature. All nodes stay.

    A node with features may be cold, so that the trees learn to score such nodes. The graph's own isolated
    nodes are among the negatives, and show how far being cold is a sign of a lost link.
    """
    is_known = has_link_or_feature(trial.train)
    is_kept = is_known[trial.x] & is_known[trial.y]
    return trial._replace(x=trial.x[is_kept], y=trial.y[is_kept], skipped_links=int((~is_kept).sum()))


class Evidence(NamedTuple):
    """What `stack` knows about some pairs."""

    signals: dict[str, Tensor]
    table: np.ndarray
    # Added to the trees' log odds, this undoes the uneven drawing of negatives, and scales the number of
    # hidden links to the number of missing ones. The sum is the log ratio that `calibration` takes.
    offset: Tensor

    @classmethod
    def of(cls, blend: "Blend", graph: Topology, x: Tensor, y: Tensor, workspace: int) -> "Evidence":
        """Compute it for pairs of the known part of a graph."""
        all_signals = signals_of(blend.uses, graph)
        computed = all_signals.of_pairs(x, y, blend.tagged_indices(graph), workspace)
        signals = {name: computed[name] for name in blend.signal_names}
        draw_chance = all_signals.chance(signals)
        draws = DRAWS_PER_LINK * calibration.MISSING_PER_LINK * graph.num_links
        thinning = 1.0
        if not blend.uses.times:
            # The trees learned on graphs with fewer links, where a walk found a pair like this more often.
            thinning = graph.num_links / max(graph.num_links - split_size(graph, HIDDEN_LINKS), 1)
        return cls(signals, _table(signals, draw_chance), (draw_chance * thinning * draws).log())


class Blend(Index):
    """A trained stack. A score is the chance of being a missing link, were a tenth of all links missing.

    If it learned from times, a score is the chance of being among the next tenth of the links. A pair scores
    0 if one end has no link and no feature, as the graph says nothing about it.
    """

    name = "stack"
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)
    terms_add_up_to = "log odds"

    def __init__(self, facts: dict[str, Any]) -> None:
        self.trees = read_trees(facts["trees"])
        self.signal_names: list[str] = facts["signals"]  # the columns that the trees read
        self._tagged: list[str] = facts["tagged"]  # those of them that are the scores of indices
        self._proposers: list[str] = facts["proposers"]
        self.uses = Uses.of_model(facts)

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
        return signal_table_bytes(self.uses, graph) + 110 * graph.num_links

    def _in_known_part(self, pairs: Pairs) -> tuple[Topology, Tensor, Tensor]:
        """Return the known part of the pairs' graph, and their ends as its ids, or as -1."""
        graph, ids = self.uses.known_part(pairs.graph)
        return graph, ids[pairs.x], ids[pairs.y]

    def score(self, pairs: Pairs) -> Tensor:
        scores = torch.zeros_like(pairs.kx)
        graph, x, y = self._in_known_part(pairs)
        known = ((x >= 0) & (y >= 0)).nonzero().squeeze(1)
        size = max(pairs.workspace // (BYTES_PER_SIGNAL * len(self.signal_names)), 1)
        for first in range(0, len(known), size):
            batch = known[first : first + size]
            evidence = Evidence.of(self, graph, x[batch], y[batch], pairs.workspace)
            from_trees = torch.from_numpy(self.trees.log_odds(evidence.table)).to(scores.device)
            scores[batch] = calibration.log_chance(evidence.offset + from_trees, self.uses.times).exp()
        return scores

    def proposers(self, graph: Topology) -> list[Index]:
        if self.uses.known_part(graph).graph.pair_space.count <= ALL_PAIRS:
            return []
        return proposers_for(graph, self.uses, self._resolved(self._proposers, graph))

    def terms(self, pair: Pairs) -> list[Terms]:
        """Return each signal's term, which is its Shapley value in the trees. An unknown pair has none."""
        graph, x, y = self._in_known_part(pair)
        if x.item() < 0 or y.item() < 0:
            return []
        evidence = Evidence.of(self, graph, x, y, pair.workspace)
        shapley = torch.from_numpy(self.trees.shapley_values(evidence.table)[0]).to(pair.x.device)
        draw_chance = signals_of(self.uses, graph).chance
        return signal_terms(pair, evidence.signals, shapley, evidence.offset, self.uses.times, draw_chance)


def _expected_examples(graph: Topology) -> float:
    """Estimate how many of the links that the inner splits hide have ends that keep another link."""
    if windows := time_windows(graph):
        return sum(window.warm_links for window in windows)
    x, y = graph.links()
    degree = graph.degree + graph.degree[graph.twin] if graph.directed else graph.degree
    hideable = int(((degree[x] > 1) & (degree[y] > 1)).sum()) // 2
    return hideable * min(HIDDEN_LINKS / max(graph.num_links, 1), 1)


def _usable(graph: Topology) -> Uses:
    """Return all that the graph has to learn from."""
    return Uses(
        weights=WEIGHT in graph.link_attributes,
        times=bool(time_windows(graph)),
        features=0 if graph.node_features is None else graph.node_features.shape[1],
    )


@register
@dataclass(frozen=True)
class Stack(Chooser, Learner):
    """A gradient-boosted blend of indices, trained to find links that are hidden from the graph itself"""

    name = "stack"
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)
    seed: int = 0

    def __post_init__(self) -> None:
        whole_number("stack: seed", self.seed, 0)

    def choose(self, graph: Topology, memory: Memory) -> Index:
        """Leave a graph with too little to learn from to `auto`."""
        has_negatives = without_isolated_nodes(graph).pair_space.count > graph.num_links
        if graph.num_links >= FEWEST_LINKS and _expected_examples(graph) >= FEWEST_EXAMPLES and has_negatives:
            return self
        log.warning("%s: too few links to learn from, so it is auto, and scores are not chances", self)
        return chosen(Auto(seed=self.seed), graph, memory)

    def using(self, learned: Learned, graph: Topology) -> Index:
        blend = Blend(learned.facts)
        blend.uses.require(graph)
        return blend

    def learn(self, graph: Topology, memory: Memory) -> Learned:
        import_lightgbm()  # if it is missing, say so before the long part
        note_unusable_times(self, graph)
        uses = _usable(graph)
        num_groups = sum(map(bool, [graph.directed, *uses]))
        needed = (
            TRAINING_BYTES
            + GROUP_TRAINING_BYTES * num_groups
            + signal_table_bytes(uses, graph)
            + 2 * rebuild_bytes(graph)
        )
        workspace = claim(graph.device, memory, needed, "training stack")
        random = np.random.default_rng([self.seed, 4])
        signal_indices = tagged(graph, STACK)
        narrowed: Callable[[Trial], Trial] = Trial.without_cold_pairs
        if uses.features:
            graph = uses.known_part(graph).graph
            narrowed = _without_unknown_ends
        feature_tables = feature_tables_of(uses, graph)
        tables = []
        labels = []
        for trial in inner_trials(graph, HIDDEN_LINKS, MOST_TRIALS, self.seed, "training", narrowed):
            all_signals = AllSignals(trial.train, uses, feature_tables)
            # The offset in `Evidence` counts every missing link, so the cold ones count here too.
            x, y = all_signals.draw(trial, DRAWS_PER_LINK * (len(trial.x) + trial.skipped_links), random)
            signals = all_signals.of_pairs(
                torch.cat([trial.x, x]), torch.cat([trial.y, y]), signal_indices, workspace
            )
            tables.append(_table(signals, all_signals.chance(signals)))
            labels.append(np.arange(len(tables[-1])) < len(trial.x))
        if not tables:
            raise TplinkError("stack found no link to hide that it could learn from; use auto")
        leaves = min(max(graph.num_links // LINKS_PER_LEAF, FEWEST_LEAVES), MOST_LEAVES)
        settings = {**BOOSTING, "seed": self.seed % 2**31, "num_leaves": leaves}
        # The future never quite repeats the past, so a closer fit to the cuts by time predicts it worse.
        num_trees = TREES // 2 if uses.times else TREES
        model = train_trees(np.concatenate(tables), np.concatenate(labels), settings, num_trees)
        log.info(
            "%s: trained on %s hidden links, in %s",
            self,
            f"{sum(map(np.sum, labels)):,}",
            counted_splits(graph, len(tables)),
        )
        facts = {"trees": model, "signals": list(signals), "tagged": list(map(str, signal_indices))}
        return Learned({**facts, "proposers": list(map(str, tagged(graph, SHORTLIST))), **uses.as_facts()})
