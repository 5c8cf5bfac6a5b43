"""Ways to hold links out of a graph.

Random draws come from NumPy, over the links in the order of their names. So a seed gives the same split on
every device and for any order of a file's rows.
"""

import copy
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core.rebuild import before_time, rebuild
from tplink.core.topology import TIME, Topology
from tplink.errors import TplinkError, counted, quote, unknown, whole_number
from tplink.evaluation.limits import MOST_SPLITS
from tplink.graph.graph import Graph, require_graph
from tplink.ranking.top_k import first_of_each
from tplink.runtime.entry import public
from tplink.runtime.notes import log

METHODS = ["random", "connected", "time", "last"]
DEFAULT_PROBE = 0.1
TIME_CUT_TOLERANCE = 0.1  # a split by time that misses its size by a larger fraction gets a note


def hold_out(graph: Topology, held: np.ndarray) -> tuple[Topology, Tensor, Tensor]:
    """Remove the marked ones of `graph.named_links`. Return the new graph, and their ends as its ids."""
    a, b = graph.named_links
    is_held = torch.from_numpy(held).to(graph.device)
    train = rebuild(graph, kept=~is_held)
    return train, train.ids[a[is_held]], train.ids[b[is_held]]


def cut_at_time(graph: Topology, cut: int, end: int | None = None) -> tuple[Topology, Tensor, Tensor]:
    """Cut a graph with times into its past, and the links that first appear in a window after that.

    `cut` and `end` are time ranks, as in `graph.link_attributes[TIME]`. The window runs from `cut` to just
    before `end`, or without one to the last link. Return the graph before the cut, which has no later event
    of any link, and the ends of the window's links as its ids.
    """
    first_time = graph.link_attributes[TIME]
    in_window = first_time >= cut
    if end is not None:
        in_window &= first_time < end
    a, b = graph.named_links
    past = before_time(graph, cut)
    return past, past.ids[a[in_window]], past.ids[b[in_window]]


def probe_fraction(probe: Any, folds: int | None) -> float:
    """Check the caller's `probe` and `folds`, and return the fraction of the links to hold out."""
    if folds is not None:
        if probe is not None:
            raise TplinkError("give probe or folds, not both: each of K folds holds out 1/K of the links")
        return 1 / whole_number("folds", folds, 2, most=MOST_SPLITS)
    if probe is None:
        return DEFAULT_PROBE
    if not (isinstance(probe, int | float | np.floating | Fraction) and 0 < probe < 1):
        raise TplinkError(f"probe must be a share between 0 and 1, such as 0.1, not {quote(probe)}")
    return float(probe)


def _as_time(cutoff: Any) -> float:
    """Return a number or a date as an event's time. A graph reads it, so that both are rounded alike."""
    try:
        events = Graph([(0, 1)], times=[cutoff], device="cpu").topology.events
    except (TplinkError, TypeError, OverflowError):
        events = None
    if events is None or isinstance(cutoff, bool):
        raise TplinkError(f"cutoff must be a number or a date such as 2020-12-31, not {quote(cutoff)}")
    return events.last_time


def checked_holdout(method: str, probe: Any, folds: int | None, cutoff: Any) -> tuple[float, float | None]:
    """Check the options that say how much to hold out. Return the fraction, and any cut-off as a time."""
    if method not in METHODS:
        raise unknown("split", str(method), METHODS)
    if method == "last" and probe is not None:
        raise TplinkError("the split 'last' holds out one link of each source, so it cannot go with probe")
    if cutoff is not None and (method != "time" or probe is not None or folds is not None):
        raise TplinkError("cutoff fixes a split by time, so it cannot go with probe, folds or another split")
    return probe_fraction(probe, folds), None if cutoff is None else _as_time(cutoff)


def _probe_size(num_links: int, probe: float) -> int:
    """Return how many links to hold out, and refuse a fraction that leaves either part empty."""
    size = int(probe * num_links + 0.5)
    if not 0 < size < num_links:
        raise TplinkError(
            f"too few links: probe={probe} of {counted(num_links, 'link')} leaves none to"
            f" {'train on' if size else 'hold out'}"
        )
    return size


def removable(graph: Topology, order: np.ndarray) -> np.ndarray:
    """Return the links that can be removed, one after another in this order, without splitting a component.

    The links that remain are a spanning forest, the one that prefers links late in the order. In a directed
    graph, a path may use a link in either direction.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    ends = tuple(graph.node_rank(end).cpu().numpy()[order].astype(np.int32) for end in graph.named_links)
    later_is_lighter = csr_array((np.arange(len(order), 0, -1.0), ends), shape=(graph.num_nodes,) * 2)
    return np.delete(order, len(order) - minimum_spanning_tree(later_is_lighter).data.astype(np.int64))


def _time_cut(graph: Topology, size: int) -> int:
    """Return the time rank from which about `size` links are new. Links of one time stay together."""
    if TIME not in graph.link_attributes:
        raise TplinkError(
            "a split by time needs the links' times: name their column (--time, time=) when loading"
        )
    times = graph.link_attributes[TIME].cpu().numpy()
    cuts, links_before = np.unique(np.sort(times), return_index=True)
    if len(cuts) < 2:
        raise TplinkError("cannot split by time: all links have the same time")
    cut = int(cuts[1 + abs(len(times) - links_before[1:] - size).argmin()])
    actual = int((times >= cut).sum())
    mismatch = (
        f"links of one time stay together, so the nearest split by time holds out {actual / len(times):.1%}"
        f" of the links, not {size / len(times):.1%}"
    )
    if actual > max(len(times) / 2, 2 * size):
        raise TplinkError(
            f"too few distinct times: {mismatch}. Ask for probe={actual / len(times):.6g} to accept that,"
            " give finer times, or split at random"
        )
    if abs(actual - size) > TIME_CUT_TOLERANCE * size:
        log.warning("%s", mismatch)
    return cut


def _cut_at_cutoff(graph: Topology, cutoff: float) -> tuple[Topology, Tensor, Tensor]:
    """Return the graph of the events before a time, and the ends of the links that first appear later."""
    if graph.events is None:
        raise TplinkError("a cutoff needs the links' times: name their column (--time, time=) when loading")
    first_times = graph.events.first_times(graph.num_links)
    is_held = first_times >= cutoff
    if is_held.all() or not is_held.any():
        times = ", from {:.15g} to {:.15g}".format(*first_times.aminmax()) if graph.num_links else ""
        raise TplinkError(
            f"the cutoff {cutoff:.15g} leaves no link to {'train on' if is_held.any() else 'hold out'}. It"
            f" must lie among the times at which links appear{times}. A date is written as 2020-12-31, and"
            " counts as its seconds since 1970"
        )
    # `cut_at_time` cuts at the first new link, but older links may have events between the cutoff and that.
    trimmed = copy.copy(graph)
    trimmed.events = graph.events.take((graph.events.time < cutoff) | is_held[graph.events.link])
    return cut_at_time(trimmed, int(graph.link_attributes[TIME][is_held].min()))


def _last_links(graph: Topology, order: np.ndarray) -> np.ndarray:
    """Return the latest link of each source that has another. The random `order` of the links breaks ties.

    In a graph with one kind of node and no directions, both ends of a link are its sources.
    """
    links = torch.from_numpy(order).to(graph.device)
    if TIME in graph.link_attributes:
        links = links[graph.link_attributes[TIME][links].argsort(descending=True, stable=True)]
    ends = graph.named_links[:1] if graph.two_sided else graph.named_links
    sources = torch.stack([end[links] for end in ends], dim=1).flatten()
    latest = first_of_each(sources)
    latest = latest[graph.degree[graph.ids[sources[latest]]] > 1]
    chosen = links[latest // len(ends)].unique().cpu().numpy()
    if not len(chosen):
        raise TplinkError("too few links: the split 'last' needs a source that has at least two")
    if len(chosen) == graph.num_links:
        raise TplinkError("too few links: each is the last of one of its ends, so none is left to train on")
    return chosen


def held_links(
    graph: Topology, method: str, probe: float, seed: int, folds: int | None, number: int
) -> np.ndarray:
    """Mark the probe links among `graph.named_links`: of fold `number` or, with no folds, of that repeat."""
    num_links = graph.num_links
    if folds is not None:
        if method != "random":
            raise TplinkError(
                f"folds are drawn at random, so they cannot go with the split {method!r};"
                " ask for a random one (--split random, split='random')"
            )
        if folds > num_links:
            raise TplinkError(f"too few links: {counted(num_links, 'link')} cannot fill {folds:,} folds")
        return np.random.default_rng([seed, 0]).permutation(num_links) % folds == number
    if method == "time":
        cut = _time_cut(graph, _probe_size(num_links, probe))
        return graph.link_attributes[TIME].cpu().numpy() >= cut
    order = np.random.default_rng([seed, number]).permutation(num_links)
    if method == "last":
        order = _last_links(graph, order)
    size = len(order) if method == "last" else _probe_size(num_links, probe)
    if method == "connected":
        order = removable(graph, order)
        if len(order) < size:
            raise TplinkError(
                f"only {len(order):,} of the {num_links:,} links can go without breaking a component apart,"
                f" but probe={probe} takes {size:,}; lower it, or split at random"
            )
    held = np.zeros(num_links, bool)
    held[order[:size]] = True
    return held


def make_split(
    graph: Topology,
    method: str,
    probe: float,
    seed: int,
    folds: int | None,
    number: int,
    cutoff: float | None = None,
) -> tuple[Topology, Tensor, Tensor]:
    """Return the training graph of a fold or a repeat, and the ends of its probe links as its ids."""
    if cutoff is not None:
        return _cut_at_cutoff(graph, cutoff)
    held = held_links(graph, method, probe, seed, folds, number)
    if method == "time":
        return cut_at_time(graph, int(graph.link_attributes[TIME].cpu().numpy()[held].min()))
    return hold_out(graph, held)


@public
def split(
    graph: Graph,
    probe: float | None = None,
    seed: int = 0,
    method: str | None = None,
    *,
    folds: int | None = None,
    fold: int = 0,
    cutoff: Any = None,
) -> tuple[Graph, pd.DataFrame]:
    """Hold some links out of a graph.

    Args:
        graph: The whole graph.
        probe: The fraction of the links to hold out; 0.1 by default.
        seed: Fixes the random draws.
        method: "random" (the default) draws the links uniformly, and "connected" keeps each component in one
            piece. "time" takes those that appear last, and drops all events from that time on. "last" takes
            the latest link of each source that has another.
        folds: Instead of `probe`, cut the links into this many equal parts.
        fold: The part to hold out, counted from 0.
        cutoff: Instead of `probe`, split by time at this number or date.

    Returns:
        The training graph, which keeps every node, and the held-out links in the columns source and target.

    >>> train, probe = split(Graph([(i, (i + 1) % 10) for i in range(10)]), probe=0.2)
    >>> train.num_nodes, train.num_edges, len(probe)
    (10, 8, 2)
    """
    require_graph(graph)
    if method is None:
        method = "random" if cutoff is None else "time"
    probe, cutoff = checked_holdout(method, probe, folds, cutoff)
    if whole_number("fold", fold, 0) >= (folds or 1):
        raise TplinkError(f"fold counts from 0 and must be below folds={folds}, not {fold}")
    seed = whole_number("seed", seed, 0)
    topology, x, y = make_split(graph.topology, method, probe, seed, folds, fold, cutoff)
    train = graph.with_topology(topology)
    return train, pd.DataFrame({"source": train.names_of(x, False), "target": train.names_of(y, True)})
