"""Gradient-boosted trees over many signals, trained to find links hidden from the graph itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.rebuild import rebuild_bytes, without_isolated_nodes
from tplink.core.topology import WEIGHT, Topology
from tplink.errors import TplinkError, whole_number
from tplink.evaluation.trial import Trial
from tplink.indices import Index, register, tagged
from tplink.indices.fitting import Chooser, Learned, Learner, chosen
from tplink.indices.tags import STACK
from tplink.learned.all_signals import AllSignals, feature_tables_of, signal_table_bytes
from tplink.learned.anchor import Anchor
from tplink.learned.auto import Auto
from tplink.learned.blend import Blend, draws_per_chance, tree_table
from tplink.learned.inner import counted_splits, inner_trials, note_unusable_times, time_windows
from tplink.learned.proposers import tagged_proposers
from tplink.learned.trees import import_lightgbm, read_trees, train_trees
from tplink.learned.uses import USUAL_TRAINING, Uses, has_link_or_feature
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log

FEWEST_LINKS = 120  # to learn from
FEWEST_EXAMPLES = 30  # hidden links whose ends keep another link, to be expected over all inner splits
DENSE_DEGREE = 128  # from this mean degree on, a low-rank model of the graph is accurate
LIST_LINKS = 50_000  # from so many on, a bipartite graph has enough examples to learn each list's head
TRAINING_BYTES = 300 * 2**20  # with the structural signals alone,
GROUP_TRAINING_BYTES = 100 * 2**20  # and more for each group of signals
EXAMPLES_PER_ANCHOR_EXAMPLE = 10  # the trees never see those, as they would look too good on them
TREES = 250
FEWEST_LEAVES = 8
LINKS_PER_LEAF = 80
BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.08,
    "min_data_in_leaf": 60,
    "lambda_l2": 20,
    "feature_fraction": 0.4,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
}


def _without_unknown_ends(trial: Trial) -> Trial:
    """Drop the probe links that have an end with neither a link nor a feature. All nodes stay.

    A node with features may be cold, so that the trees learn to score such nodes. The graph's own isolated
    nodes are among the negatives, and show how far being cold is a sign of a lost link.
    """
    is_known = has_link_or_feature(trial.train)
    is_kept = is_known[trial.x] & is_known[trial.y]
    return trial._replace(x=trial.x[is_kept], y=trial.y[is_kept], skipped_links=int((~is_kept).sum()))


def _expected_examples(graph: Topology) -> float:
    """Estimate how many of the links that the inner splits hide have ends that keep another link."""
    if windows := time_windows(graph):
        return sum(window.warm_links for window in windows)
    x, y = graph.links()
    degree = graph.degree + graph.degree[graph.twin] if graph.directed else graph.degree
    hideable = int(((degree[x] > 1) & (degree[y] > 1)).sum()) // 2
    return hideable * min(USUAL_TRAINING.hidden_links / max(graph.num_links, 1), 1)


def _usable(graph: Topology) -> Uses:
    """Return all that the graph has to learn from."""
    return Uses(
        weights=WEIGHT in graph.link_attributes,
        times=bool(time_windows(graph)),
        features=0 if graph.node_features is None else graph.node_features.shape[1],
        lists=graph.kind == BIPARTITE and graph.num_links >= LIST_LINKS,
        low_rank=2 * graph.num_links >= DENSE_DEGREE * int((graph.degree > 0).sum()),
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
        training = uses.training
        num_groups = sum(map(bool, [graph.directed, *uses]))
        needed = (
            (TRAINING_BYTES + GROUP_TRAINING_BYTES * num_groups) * (2 if uses.lists else 1)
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
        trials = inner_trials(
            graph, training.hidden_links, training.most_trials, self.seed, "training", narrowed
        )
        for trial in trials:
            all_signals = AllSignals(trial.train, uses, feature_tables)
            # The offset in `Evidence` counts every missing link, so the cold ones count here too.
            draws = training.draws_per_link * (len(trial.x) + trial.skipped_links)
            x, y = all_signals.draw(trial, draws, random)
            signals = all_signals.of_pairs(
                torch.cat([trial.x, x]), torch.cat([trial.y, y]), signal_indices, workspace
            )
            tables.append(tree_table(signals, all_signals.chance(signals)).cpu().numpy())
            labels.append(np.arange(len(tables[-1])) < len(trial.x))
        if not tables:
            raise TplinkError("stack found no link to hide that it could learn from; use auto")
        leaves = min(max(graph.num_links // LINKS_PER_LEAF, FEWEST_LEAVES), training.most_leaves)
        settings = {**BOOSTING, "seed": self.seed % 2**31, "num_leaves": leaves}
        settings["extra_trees"] = training.random_thresholds
        # The future never quite repeats the past, so a closer fit to the cuts by time predicts it worse.
        num_trees = TREES // 2 if uses.times else TREES
        table = np.concatenate(tables)
        is_link = np.concatenate(labels)
        # Cuts by time already hide links as they really go missing, so they need no anchor.
        has_anchor = (uses.low_rank or uses.lists) and not uses.times
        for_anchor = has_anchor & (np.arange(len(table)) % EXAMPLES_PER_ANCHOR_EXAMPLE == 0)
        model = train_trees(table[~for_anchor], is_link[~for_anchor], settings, num_trees)
        log.info(
            "%s: trained on %s hidden links, in %s",
            self,
            f"{is_link.sum():,}",
            counted_splits(graph, len(tables)),
        )
        facts: dict[str, Any] = {
            "trees": model,
            "signals": list(signals),
            "tagged": list(map(str, signal_indices)),
            "proposers": list(map(str, tagged_proposers(graph, uses))),
            **uses.as_facts(),
        }
        if has_anchor:
            table, is_link = table[for_anchor], is_link[for_anchor]
            offset = np.log(table[:, -1].astype(float) * draws_per_chance(uses, graph))
            from_trees = read_trees(model).log_odds(torch.from_numpy(table).to(graph.device), workspace)
            columns = dict(zip(signals, table.T))
            facts["anchor"] = list(Anchor.fitted(columns, from_trees.cpu().numpy(), offset, is_link))
        return Learned(facts)
