"""Splits of the training graph itself, to learn from."""

import math
from collections.abc import Iterator

import numpy as np

from tplink.evaluation.splits import Trial, hold_out, removable
from tplink.progress import with_progress
from tplink.topology import Topology

SHARE = 0.1
SHARE_OF_CYCLES = 0.3  # hiding more of a sparse graph's cycles would change its nature
FEWEST_CYCLES = 10


def inner_trials(graph: Topology, links: int, most_trials: int, seed: int, title: str) -> Iterator[Trial]:
    """Enough to hide about so many links in all.

    A graph with no isolated node shows that no node has lost its last link, so its splits keep it connected.
    """
    count, random = graph.num_links, np.random.default_rng([seed, 2])
    cycles = count - graph.num_nodes + len(graph.components.unique())
    is_connected = bool(graph.degree[-1] > 0) and cycles >= FEWEST_CYCLES
    size = math.ceil(min(SHARE * count, SHARE_OF_CYCLES * cycles if is_connected else count, links))
    for _ in with_progress(range(min(-(-links // max(size, 1)), most_trials) * (size > 0)), title):
        order, held = random.permutation(count), np.zeros(count, bool)
        held[(removable(graph, order) if is_connected else order)[:size]] = True
        trial = Trial.of(*hold_out(graph, held))
        if trial.negatives:
            yield trial
