"""Pairs that are a link in neither part of a trial: drawn at random, or all of them in batches."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.path_weights import short_walks
from tplink.core.topology import Topology
from tplink.errors import TplinkError, counted
from tplink.evaluation.trial import Trial
from tplink.indices import Index
from tplink.ranking.top_k import GlobalTopK, first_of_each
from tplink.runtime.memory import Memory, claim
from tplink.runtime.progress import with_progress
from tplink.scans import ThreeStepScan, WeightScan
from tplink_kernels.ragged import links_of, slices

MOST_DRAWS = 2**22  # in one batch
FRUITLESS_DRAWS = 2**20  # give up if so many draws hold no negative
NEGATIVE_BYTES = 240  # the peak for each distinct negative, while repeats are removed
# Negatives are listed, not drawn, if they are rarer than this among all pairs, or if this many are wanted.
LISTED_FRACTION = 0.25


def _any_node(trial: Trial, targets: bool, count: int, random: np.random.Generator) -> Tensor:
    """Draw `count` nodes of one side uniformly."""
    side = trial.train.side(targets)
    return side[torch.from_numpy(random.integers(0, len(side), count)).to(side.device)]


def _like_a_probe_end(trial: Trial, targets: bool, count: int, random: np.random.Generator) -> Tensor:
    """Draw nodes, each with the side and training degree of a random end of a probe link."""
    graph = trial.train
    if graph.pair_space.is_symmetric:
        ends = torch.cat([trial.x, trial.y])
    elif targets:
        ends = trial.y
    else:
        ends = trial.x
    side = graph.side(targets).sort().values
    fractions = torch.from_numpy(random.random((2, count))).to(graph.device)
    chosen_end = (fractions[0] * len(ends)).long()
    # Ids fall with degree, so the nodes of one degree are the run side[first:last].
    first = torch.searchsorted(-graph.degree[side], -graph.degree[ends])[chosen_end]
    last = torch.searchsorted(-graph.degree[side], -graph.degree[ends], right=True)[chosen_end]
    return side[first + (fractions[1] * (last - first)).long()]


def _draw_until_enough(trial: Trial, end: Callable[[bool, int], Tensor], count: int) -> tuple[Tensor, Tensor]:
    """Draw pairs with `end(targets, size)`, and drop links and loops, until `count` are left."""
    found = []
    num_found = 0
    drawn = 0
    while num_found < count:
        # Draw a tenth more than the rate of success so far suggests.
        size = min(int(1.1 * (count - num_found) * (drawn + 1) / (num_found + 1)) + 16, MOST_DRAWS)
        x, y = end(False, size), end(True, size)
        found.append(torch.stack([x, y])[:, (x != y) & ~ops.linked(trial.known, x, y)])
        num_found += found[-1].shape[1]
        drawn += size
        if drawn > FRUITLESS_DRAWS and not num_found:
            raise TplinkError("no negatives match the degrees of the probe links: all such pairs are links")
    x, y = torch.cat(found, dim=1)[:, :count]
    return x, y


def _from_list(trial: Trial, count: int, random: np.random.Generator, repeats: bool) -> tuple[Tensor, Tensor]:
    """List all negatives, and choose `count` of them uniformly."""
    x, y = (torch.cat(ends) for ends in zip(*all_negatives(trial, 0, MOST_DRAWS)))
    chosen = torch.from_numpy(random.choice(len(x), count, repeats)).to(x.device)
    return x[chosen], y[chosen]


def _listing_pays(trial: Trial, count: int) -> bool:
    """Say whether listing all negatives is cheaper than drawing pairs and dropping the links."""
    return trial.negatives * LISTED_FRACTION < max(count, LISTED_FRACTION**2 * len(trial.known.neighbours))


def drawn_negatives(
    trial: Trial, matched: bool, count: int, random: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Draw negatives with replacement: uniformly or, if `matched`, with the degrees of probe links."""
    if not matched and _listing_pays(trial, 0):
        return _from_list(trial, count, random, repeats=True)
    end = _like_a_probe_end if matched else _any_node
    return _draw_until_enough(trial, lambda targets, size: end(trial, targets, size, random), count)


def distinct_negatives(
    trial: Trial, count: int, random: np.random.Generator, memory: Memory = None
) -> tuple[Tensor, Tensor]:
    """Draw `count` different negatives uniformly."""
    if count > trial.negatives:
        raise TplinkError(f"cannot draw {count:,} negatives: only {trial.negatives:,} pairs are not links")
    claim(trial.train.device, memory, NEGATIVE_BYTES * count, f"drawing {counted(count, 'negative')}")
    if _listing_pays(trial, count):
        return _from_list(trial, count, random, repeats=False)
    x = y = trial.x[:0]
    while len(x) < count:
        x, y = (torch.cat(ends) for ends in zip((x, y), drawn_negatives(trial, False, count, random)))
        first = first_of_each(x.minimum(y) * trial.train.num_nodes + x.maximum(y)).sort().values
        x, y = x[first], y[first]
    return x[:count], y[:count]


def reach_on(graph: Topology, index: Index) -> int:
    """Return the steps beyond which an index scores 0, or 0 for no limit.

    The paths of a directed graph change between twins, so steps along its lists say nothing about them.
    """
    return 0 if graph.directed else index.reach


def pairs_in_reach(graph: Topology, reach: int) -> Tensor:
    """Bound the number of pairs that `all_negatives` yields for each node, [n]."""
    columns = graph.pair_space.row_sizes()
    return {2: graph.wedges, 3: graph.wedges + graph.walks}.get(reach, columns).minimum(columns)


def all_negatives(trial: Trial, reach: int, size: int, workspace: int = 0) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each negative once, about `size` at a time. A reach of 2 or 3 skips pairs further apart."""
    graph = trial.train
    sizes = pairs_in_reach(trial.train, reach)
    rows = sizes.nonzero().squeeze(1)
    batches = with_progress([rows[batch] for batch in slices(sizes[rows], size)], "counting")
    if reach in (2, 3):
        ones = torch.ones_like(graph.degree)
        wanted = GlobalTopK(graph, trial.known, graph.is_target, 1).wanted(0)
        scan = WeightScan(graph, ones) if reach == 2 else ThreeStepScan(graph, short_walks(graph))
        yield from (scan.rows(batch, wanted._replace(raw=True), workspace)[:2] for batch in batches)
        return
    for batch in batches:
        is_open = graph.pair_space.row_masks(batch)
        row, position = links_of(trial.known, batch)
        is_open.view(-1).index_fill_(0, row * graph.num_nodes + trial.known.neighbours[position], False)
        row, y = is_open.nonzero().unbind(1)
        yield batch.index_select(0, row), y.contiguous()
