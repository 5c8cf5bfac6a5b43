"""A trained `stack`, which scores pairs by its trees."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.topology import Topology
from tplink.errors import TplinkError
from tplink.indices import Index, Pairs, resolve_index
from tplink.indices.terms import Terms
from tplink.learned import calibration
from tplink.learned.all_signals import signal_table_bytes, signals_of
from tplink.learned.anchor import Anchor
from tplink.learned.inner import split_size
from tplink.learned.proposers import proposers_for
from tplink.learned.signal_terms import signal_terms
from tplink.learned.trees import read_trees
from tplink.learned.uses import Uses

BYTES_PER_SIGNAL = 36  # of one pair, while it is scored
SPARE_PROPOSALS_FOR_LISTS = 40  # such a model has fewer proposers, and reorders their lists more
ALL_PAIRS = 200_000  # up to so many, a ranking needs no shortlist


def tree_table(signals: dict[str, Tensor], draw_chance: Tensor) -> Tensor:
    """Lay out what the trees read, as float32 [pairs, signals + 1]."""
    return torch.stack([values.float() for values in [*signals.values(), draw_chance]], dim=1)


def draws_per_chance(uses: Uses, graph: Topology) -> float:
    """Return the factor that turns the trees' odds, times the chance of drawing a pair, into its ratio.

    It undoes the drawing of negatives, and scales the number of hidden links to the number of missing ones.
    """
    training = uses.training
    draws = training.draws_per_link * calibration.MISSING_PER_LINK * graph.num_links
    if uses.times:
        return draws
    # The trees learned on graphs with fewer links, where a walk found a pair like this more often.
    return draws * graph.num_links / max(graph.num_links - split_size(graph, training.hidden_links), 1)


class Evidence(NamedTuple):
    """What `stack` knows about some pairs."""

    signals: dict[str, Tensor]
    table: Tensor
    offset: Tensor  # with the trees' log odds, this makes their log ratio, which `calibration` explains

    @classmethod
    def of(cls, blend: "Blend", graph: Topology, x: Tensor, y: Tensor, workspace: int) -> "Evidence":
        """Compute it for pairs of the known part of a graph."""
        all_signals = signals_of(blend.uses, graph)
        computed = all_signals.of_pairs(x, y, blend.tagged_indices(graph), workspace)
        signals = {name: computed[name] for name in blend.signal_names}
        draw_chance = all_signals.chance(signals)
        offset = (draw_chance * draws_per_chance(blend.uses, graph)).log()
        return cls(signals, tree_table(signals, draw_chance), offset)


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
        if self.uses.lists:
            self.spare_proposals = SPARE_PROPOSALS_FOR_LISTS
        self.anchor = Anchor(*facts["anchor"]) if "anchor" in facts else None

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
            log_ratio = evidence.offset + self.trees.log_odds(evidence.table, pairs.workspace)
            if anchor := self.anchor:
                log_ratio = anchor.intercept + anchor.term(evidence.signals) + anchor.of_trees * log_ratio
            scores[batch] = calibration.log_chance(log_ratio, self.uses.times).exp()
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
        shapley = self.trees.shapley_values(evidence.table)[0]
        offset = evidence.offset
        of_trees = 1.0
        if anchor := self.anchor:
            of_trees = anchor.of_trees
            offset = of_trees * offset + anchor.intercept
            shapley *= of_trees
            shapley[self.signal_names.index(anchor.signal)] += anchor.term(evidence.signals)[0]

        def draw_chance(signals: dict[str, Tensor]) -> Tensor:
            """Return the chance of drawing pairs, as far as it enters their scores."""
            return signals_of(self.uses, graph).chance(signals) ** of_trees

        return signal_terms(pair, evidence.signals, shapley, offset, self.uses.times, draw_chance)
