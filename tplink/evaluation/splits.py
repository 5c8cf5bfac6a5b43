"""Links held out of a graph. Draws come from NumPy, over links in the order of their names, so a seed means
the same on every device and for any order of a file's rows."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.errors import TplinkError, counted, quote, unknown, whole_number
from tplink.graph import Graph, require_graph
from tplink.lists import symmetric_csr
from tplink.topology import Topology
from tplink_kernels.arrays import Csr

SPLIT_BYTES_PER_LINK = 220
METHODS = ["random", "connected", "time"]


class Trial(NamedTuple):
    """A training graph, and by its ids the probe links, sources first, and the pairs that are links."""

    train: Topology
    x: Tensor
    y: Tensor
    known: Csr[Tensor]

    @classmethod
    def of(cls, train: Topology, x: Tensor, y: Tensor) -> "Trial":
        a, b = train.links()
        return cls(
            train, x, y, symmetric_csr(torch.cat([a[a < b], x]), torch.cat([b[a < b], y]), train.num_nodes)
        )

    @property
    def negatives(self) -> int:
        sources, targets = (len(self.train.side(side)) for side in (False, True))
        pairs = sources * targets if self.train.bipartite else sources * (sources - 1) // 2
        return pairs - len(self.known.neighbours) // 2


def hold_out(graph: Topology, held: np.ndarray) -> tuple[Topology, Tensor, Tensor]:
    """The graph without the marked ones of its `named_links`, and those by its ids."""
    (a, b), is_held = graph.named_links, torch.from_numpy(held).to(graph.device)
    train = Topology.from_links(a[~is_held], b[~is_held], graph.num_nodes, graph.num_sources)
    return train, train.ids[a[is_held]], train.ids[b[is_held]]


def _probe_size(links: int, probe: Any) -> int:
    if not (isinstance(probe, Real) and 0 < float(probe) < 1):
        raise TplinkError(f"probe must be a share between 0 and 1, such as 0.1, not {quote(probe)}")
    if not 0 < (size := int(float(probe) * links + 0.5)) < links:
        raise TplinkError(
            f"too few links: probe={probe} of {counted(links, 'link')} leaves none to"
            f" {'train on' if size else 'hold out'}"
        )
    return size


def removable(graph: Topology, order: np.ndarray) -> np.ndarray:
    """Taking out in this order all links that a component can spare leaves a spanning forest."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    ends = tuple(end.cpu().numpy()[order].astype(np.int32) for end in graph.named_links)
    later_is_lighter = csr_array((np.arange(len(order), 0, -1.0), ends), shape=(graph.num_nodes,) * 2)
    return np.delete(order, len(order) - minimum_spanning_tree(later_is_lighter).data.astype(np.int64))


def _latest(times: np.ndarray | None, size: int) -> np.ndarray:
    """Links of one time stay together, so the cut is the one nearest to the size."""
    if times is None:
        raise TplinkError(
            "a split by time needs the links' times: name their column (--time, time=) when loading"
        )
    cuts, earlier = np.unique(np.sort(times), return_index=True)
    if len(cuts) < 2:
        raise TplinkError("cannot split by time: all links have the same time")
    return times >= cuts[1 + abs(len(times) - earlier[1:] - size).argmin()]


def held_links(
    graph: Topology,
    method: str,
    probe: float,
    seed: int,
    folds: int | None,
    number: int,
    times: np.ndarray | None = None,
) -> np.ndarray:
    """Marks the probe links of a fold or, without folds, of a repeat."""
    if method not in METHODS:
        raise unknown("split", str(method), METHODS)
    links, seed = graph.num_links, whole_number("seed", seed, 0)
    if folds is not None:
        if method != "random":
            raise TplinkError(f"folds are drawn at random, so they cannot go with the split {method!r}")
        if whole_number("folds", folds, 2) > links:
            raise TplinkError(f"too few links: {counted(links, 'link')} cannot fill {folds:,} folds")
        return np.random.default_rng([seed, 0]).permutation(links) % folds == number
    size = _probe_size(links, probe)
    if method == "time":
        return _latest(times, size)
    order = np.random.default_rng([seed, number]).permutation(links)
    if method == "connected" and len(order := removable(graph, order)) < size:
        raise TplinkError(
            f"only {len(order):,} of the {links:,} links can go without breaking a component apart, but"
            f" probe={probe} takes {size:,}; lower it, or split at random"
        )
    held = np.zeros(links, bool)
    held[order[:size]] = True
    return held


def split(
    graph: Graph,
    probe: float = 0.1,
    seed: int = 0,
    method: str = "random",
    *,
    folds: int | None = None,
    fold: int = 0,
) -> tuple[Graph, pd.DataFrame]:
    """A training graph with every node, and the links held out of it: columns source and target.

    `random` draws them uniformly, `connected` keeps each component in one piece, and `time` takes the latest.
    With `folds`, they are part `fold` (from 0) of that many equal parts.

    >>> train, probe = split(Graph([(i, (i + 1) % 10) for i in range(10)]), probe=0.2)
    >>> train.num_nodes, train.num_edges, len(probe)
    (10, 8, 2)
    """
    require_graph(graph)
    held = held_links(graph.topology, method, probe, seed, folds, whole_number("fold", fold, 0), graph.times)
    if fold >= (folds or 1):
        raise TplinkError(f"fold counts from 0 and must be below folds={folds}, not {fold}")
    topology, x, y = hold_out(graph.topology, held)
    train = graph.with_topology(topology, None if graph.times is None else graph.times[~held])
    return train, pd.DataFrame({"source": train.names_of(x, False), "target": train.names_of(y, True)})
