"""All that `stack` computes on one graph: the structural signals, and a group for each other thing it has."""

import numpy as np
import torch
from torch import Tensor

from tplink.core.pairs import Pairs
from tplink.core.topology import Topology, per_graph
from tplink.evaluation.trial import Trial
from tplink.indices import Index
from tplink.learned import examples
from tplink.learned.groups import lists, low_rank
from tplink.learned.groups.base import DrawingGroup, SignalGroup
from tplink.learned.groups.directions import DirectionSignals
from tplink.learned.groups.features import FeatureSignals, FeatureTables, feature_bytes
from tplink.learned.groups.times import TimeSignals
from tplink.learned.groups.weights import POWERS, reweighted, weight_groups
from tplink.learned.signals import Signals
from tplink.learned.uses import Uses

GROUP_DRAWS = 0.4  # the fraction of the negatives that the groups draw, if there are any that do
BYTES_PER_NODE = 4000  # for the structural signals
WEIGHTING_BYTES_PER_LINK = 100  # for each way to weigh the links
TIME_WEIGHTINGS = 6
BYTES_PER_EVENT = 60


class AllSignals:
    """The signals of a graph's pairs, and the drawing of negatives whose chances follow from them."""

    def __init__(self, graph: Topology, uses: Uses, feature_tables: FeatureTables | None) -> None:
        """Prepare a graph. `feature_tables` may be those of another graph that has the same nodes."""
        self.unweighted = reweighted(graph, None)
        self.structure = Signals(self.unweighted, with_spectra=not uses.lists)  # those have finer ones
        self.groups: list[SignalGroup] = []
        if graph.directed:
            self.groups.append(DirectionSignals(self.unweighted))
        if uses.weights:
            self.groups += weight_groups(graph)
        if uses.times:
            self.groups.append(TimeSignals(graph))
        if feature_tables is not None:
            self.groups.append(FeatureSignals(graph, feature_tables))
        if uses.lists:
            self.groups.append(lists.ListSignals(self.unweighted))
        if uses.low_rank:
            self.groups.append(low_rank.LowRankSignals(self.unweighted))
        self.drawing = [group for group in self.groups if isinstance(group, DrawingGroup)]

    def of_pairs(self, x: Tensor, y: Tensor, tagged: list[Index], workspace: int) -> dict[str, Tensor]:
        """Return each signal [P] by its name. The scores of the `tagged` indices are among them."""
        found = self.structure.of_pairs(x, y, tagged, workspace)
        for group in self.groups:
            pairs = Pairs(self.unweighted, x.minimum(y), x.maximum(y), workspace)
            found.update({name: values.nan_to_num(0, 0, 0) for name, values in group.of_pairs(pairs)})
        return found

    def draw(self, trial: Trial, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Draw `count` pairs of the trial's training graph, and return the ends of the negatives."""
        if not self.drawing:
            return examples.draw(trial, count, random)
        each = round(count * GROUP_DRAWS / len(self.drawing))
        ends = [examples.draw(trial, round(count * (1 - GROUP_DRAWS)), random)]
        ends += [examples.negatives_among(trial, *group.draw(each, random)) for group in self.drawing]
        x, y = (torch.cat(parts) for parts in zip(*ends))
        return x, y

    def chance(self, signals: dict[str, Tensor]) -> Tensor:
        """Return the chance that one draw gives each pair, from the pairs' signals."""
        by_structure = examples.chance(self.unweighted, signals)
        if not self.drawing:
            return by_structure
        by_groups = torch.stack([group.chance(signals) for group in self.drawing]).mean(0)
        return (1 - GROUP_DRAWS) * by_structure + GROUP_DRAWS * by_groups


@per_graph
def feature_tables_of(uses: Uses, graph: Topology) -> FeatureTables | None:
    """Return the tables of a graph's features, if those are used."""
    return FeatureTables(graph) if uses.features else None


@per_graph
def signals_of(uses: Uses, graph: Topology) -> AllSignals:
    """Return a graph's signal tables, which are built on first use."""
    return AllSignals(graph, uses, feature_tables_of(uses, graph))


@per_graph
def signal_table_bytes(uses: Uses, graph: Topology) -> int:
    """Estimate the peak bytes of a graph's signal tables."""
    total = BYTES_PER_NODE * graph.num_nodes
    if graph.directed:  # the same again for the undirected graph, in which each node comes once
        total += total // 2 + 2 * WEIGHTING_BYTES_PER_LINK * graph.num_links
    if uses.weights:
        total += len(POWERS) * WEIGHTING_BYTES_PER_LINK * graph.num_links
    if uses.times:
        num_events = graph.num_links if graph.events is None else len(graph.events.link)
        total += TIME_WEIGHTINGS * WEIGHTING_BYTES_PER_LINK * graph.num_links + BYTES_PER_EVENT * num_events
    if uses.features:
        total += feature_bytes(graph)
    if uses.lists:
        total += lists.BYTES_PER_NODE * graph.num_nodes + lists.BYTES_PER_LINK * graph.num_links
    if uses.low_rank:
        total += low_rank.BYTES_PER_NODE * graph.num_nodes + low_rank.BYTES_PER_LINK * graph.num_links
    return total
