"""Splits of the training graph itself, for `auto` and `stack` to learn from.

A graph with times is cut at several moments, and the links that appear next are hidden. Any other graph has
links hidden at random.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from tplink.core.topology import TIME, Topology, per_graph
from tplink.errors import counted
from tplink.evaluation.splits import cut_at_time, hold_out
from tplink.evaluation.trial import Trial
from tplink.runtime.notes import log
from tplink.runtime.progress import with_progress

HIDDEN_FRACTION = 0.1
WINDOW_SHRINKAGE = 0.95  # of the number of links, from the end of one window to that of the one before
MOST_WINDOWS = 16  # the earliest of so many ends at about half of the links
FEWEST_WINDOWS = 3  # a large graph gives a sample of each, so that no single period decides


class Window(NamedTuple):
    """A period whose new links are hidden. It runs from the time rank `cut` to just before `end`."""

    cut: int
    end: int
    links: int  # that appear in it
    warm_links: int  # those of them whose ends both had a link before the cut


def split_size(graph: Topology, links: int) -> int:
    """Return the number of links that each random split hides, if about `links` are wanted in all."""
    return min(math.ceil(HIDDEN_FRACTION * graph.num_links), links)


@per_graph
def time_windows(graph: Topology) -> list[Window]:
    """Return the windows that there is something to learn from, latest first. Without times there are none.

    Each holds about a tenth of the links that the graph had at its end. Links of one time stay together.
    """
    if TIME not in graph.link_attributes or not graph.num_links:
        return []
    times = graph.link_attributes[TIME].cpu().numpy()
    a, b = (graph.node_rank(end).cpu().numpy() for end in graph.named_links)
    joined = np.full(graph.num_nodes, times.max())
    np.minimum.at(joined, np.concatenate([a, b]), np.concatenate([times, times]))
    both_joined = np.maximum(joined[a], joined[b])
    # The moments at which the graph can be cut, and one after its end.
    moments, links_before = np.unique(np.append(np.sort(times), times.max() + 1), return_index=True)
    windows = []
    for number in range(MOST_WINDOWS):
        last = abs(links_before - graph.num_links * WINDOW_SHRINKAGE**number).argmin()
        if last < 2:
            break
        first = 1 + abs(links_before[1:last] - (1 - HIDDEN_FRACTION) * links_before[last]).argmin()
        cut, end = int(moments[first]), int(moments[last])
        is_hidden = (cut <= times) & (times < end)
        windows.append(Window(cut, end, int(is_hidden.sum()), int((both_joined[is_hidden] < cut).sum())))
    return [window for window in dict.fromkeys(windows) if window.warm_links]


def note_unusable_times(index: object, graph: Topology) -> None:
    """Say so if a graph has times, but the index must learn without them."""
    if TIME in graph.link_attributes and not time_windows(graph):
        log.warning(
            "%s: no cut by time is followed by a new link between known nodes, so it ignores the times and"
            " hides links at random",
            index,
        )


def counted_splits(graph: Topology, count: int) -> str:
    """Return words such as "3 inner splits by time", for a note."""
    return counted(count, "inner split") + (" by time" if time_windows(graph) else "")


def _sampled(trial: Trial, count: int, random: np.random.Generator) -> Trial:
    """Keep `count` of the probe links. The others stay among the known pairs, and so are no negatives."""
    kept = np.sort(random.permutation(len(trial.x))[:count])
    positions = torch.from_numpy(kept).to(trial.x.device)
    skipped_links = round(trial.skipped_links * count / len(trial.x))
    return trial._replace(x=trial.x[positions], y=trial.y[positions], skipped_links=skipped_links)


def _trials_by_time(
    graph: Topology,
    links: int,
    most_trials: int,
    random: np.random.Generator,
    title: str,
    narrowed: Callable[[Trial], Trial],
) -> Iterator[Trial]:
    """Yield a trial for each of the latest windows, until they hide about `links` links."""
    windows = time_windows(graph)
    most_each = math.ceil(links / min(FEWEST_WINDOWS, len(windows)))
    hidden_so_far = np.cumsum([min(window.warm_links, most_each) for window in windows])
    count = max(min(int((hidden_so_far < links).sum()) + 1, most_trials), FEWEST_WINDOWS)
    for window in with_progress(windows[:count], title):
        trial = narrowed(Trial.of(*cut_at_time(graph, window.cut, window.end)))
        yield trial if len(trial.x) <= most_each else _sampled(trial, most_each, random)


def _random_trials(
    graph: Topology,
    links: int,
    most_trials: int,
    random: np.random.Generator,
    title: str,
    narrowed: Callable[[Trial], Trial],
) -> Iterator[Trial]:
    """Yield random splits, until they hide about `links` links."""
    size = split_size(graph, links)
    for _ in with_progress(range(min(math.ceil(links / size), most_trials)), title):
        held = np.zeros(graph.num_links, bool)
        held[random.permutation(graph.num_links)[:size]] = True
        yield narrowed(Trial.of(*hold_out(graph, held)))


def inner_trials(
    graph: Topology,
    links: int,
    most_trials: int,
    seed: int,
    title: str,
    narrowed: Callable[[Trial], Trial] = Trial.without_cold_pairs,
) -> Iterator[Trial]:
    """Yield splits of the graph that hide about `links` links in all.

    `narrowed` takes out of each the pairs that cannot be learned from, which by default are the cold ones. A
    node that a split isolates has lost a link for certain, and a learner that saw only such nodes would learn
    to favour any node that only the test names.
    """
    if not graph.num_links:
        return
    random = np.random.default_rng([seed, 2])
    make_trials = _trials_by_time if time_windows(graph) else _random_trials
    for trial in make_trials(graph, links, most_trials, random, title, narrowed):
        if len(trial.x) and trial.negatives:
            yield trial
