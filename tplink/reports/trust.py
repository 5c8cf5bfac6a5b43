"""How far to trust an index on a graph: its precision on held-out links, beside baselines and chance."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.errors import TplinkError, counted
from tplink.evaluation.api import evaluate
from tplink.evaluation.score_tables import StoredScan
from tplink.evaluation.usual import FEW_REPEATS
from tplink.graph.graph import Graph
from tplink.indices import Index
from tplink.indices.fitting import Chooser
from tplink.indices.tags import has_few_links
from tplink.runtime.memory import Memory
from tplink.runtime.notes import held_notes
from tplink.scans import Scan
from tplink.scoring.model import Model
from tplink.scoring.requests import Requested
from tplink_kernels.arrays import Entries

HELD_OUT = 0.1  # the fraction of the links
FEWEST_LINKS = 200  # with fewer, under 20 are held out, and one lucky hit moves the precision by 5 points
LONGEST_LIST = 100
REPEATS = 10
CHANCE = "Chance"


class Chance(Index):
    """An index under which all pairs tie. Evaluations average over ties, so it measures a random order."""

    name = "chance"
    kinds = (UNIPARTITE, BIPARTITE, DIRECTED)

    def score(self, pairs: Pairs) -> Tensor:
        return torch.zeros_like(pairs.x, dtype=torch.float64)

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [StoredScan(graph, Entries(graph.ids[:0], graph.ids[:0], graph.degree[:0]))]  # no pair scores


class Trust(NamedTuple):
    """The outcome of hiding links and predicting them again."""

    precision: dict[str, float]  # by label: the index first, then the baselines, and chance last
    spread: float | None  # the standard deviation of the index's precision over the splits
    top: int  # the length of the lists that were judged
    per_node: bool  # whether each node had a list
    protocol: dict[Any, Any]  # as in the `.attrs` of `evaluate`


def _baselines(graph: Graph, per_node: bool) -> dict[str, str]:
    """Return the simple rules that an index should beat, by their labels."""
    popular = {"Best-connected nodes": "popular" if per_node else "pa"}
    return popular if graph.bipartite else {"Most shared neighbours": "cn", **popular}


def _repeats(graph: Graph, index: Requested) -> int:
    """Return the number of splits. An index that learns must learn again on each."""
    if graph.times is not None or not has_few_links(graph.topology):
        return 1
    return FEW_REPEATS if isinstance(index, Model | Chooser) else REPEATS


def measure_trust(graph: Graph, index: Requested, top: int, per_node: bool, memory: Memory) -> Trust | str:
    """Measure the precision of lists of up to `top` pairs, or return a sentence that says why not."""
    if graph.num_edges < FEWEST_LINKS:
        return (
            f"This graph has only {counted(graph.num_edges, 'link')}, which is too few to measure how far the"
            f" predictions can be trusted; that takes at least {FEWEST_LINKS}. Treat them as ideas to check."
        )
    top = max(min(top, LONGEST_LIST, int(HELD_OUT * graph.num_edges)), 1)
    metric = f"node_precision@{top}" if per_node else f"precision@{top}"
    baselines = {label: name for label, name in _baselines(graph, per_node).items() if name != str(index)}
    compared: dict[str, Any] = {str(index): index, **baselines, CHANCE: Chance()}
    try:
        with held_notes():
            table = evaluate(graph, compared, HELD_OUT, _repeats(graph, index), metrics=metric, memory=memory)
    except TplinkError as error:  # such as links that all have the same time; the list is still of use
        return f"How far the predictions can be trusted could not be measured: {error}."
    spread = float(table[f"{metric}_std"].iloc[0]) if f"{metric}_std" in table else None
    return Trust(dict(zip(table["index"], table[metric])), spread, top, per_node, table.attrs)
