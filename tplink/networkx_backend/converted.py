"""A NetworkX graph as a topology, and the scores of its pairs as NetworkX gives them.

The scores take less time than the Python objects that go in and out. So the pairs pass through `map`, `zip`
and `chain`, which run no Python code for each item.
"""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import torch
from torch import Tensor

from tplink.core.pairs import Pairs
from tplink.core.topology import Topology
from tplink.graph.graph import Graph
from tplink.indices import resolve_index
from tplink.networkx_backend import INDEX_OF_FUNCTION
from tplink.scoring.job import BYTES_PER_SCORED_PAIR, Job

BATCH_PAIRS = 2**17  # scored at a time, when the caller's iteration reaches them
TABLE_SLOTS = 4  # for each node, at most
ScoredPair = tuple[Any, Any, float]


class Batch(NamedTuple):
    """Some pairs, as the caller's own objects and as the positions of those in the NetworkX graph."""

    first: list[Any]
    second: list[Any]
    first_positions: Tensor
    second_positions: Tensor


def _in_batches(pairs: Any) -> Iterator[list[Any]]:
    """Cut an iterable into lists of BATCH_PAIRS items."""
    remaining = iter(pairs)
    return iter(lambda: list(islice(remaining, BATCH_PAIRS)), [])


class ConvertedGraph:
    """What NetworkX keeps in a graph's cache. Nodes are numbered by position, so they can be any objects."""

    def __init__(self, original: Any) -> None:
        self.original = original
        self.position_of = {node: position for position, node in enumerate(original)}

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave None in the cache of a pickled or deeply copied graph, so that it loads without tplink."""
        return type(None), ()

    @cached_property
    def _position_table(self) -> np.ndarray | None:
        """If the nodes are small whole numbers, the position of each number, or -1 if it is no node."""
        limit = TABLE_SLOTS * len(self.position_of)
        if not all(type(node) is int and 0 <= node < limit for node in self.position_of):
            return None
        table = np.full(limit, -1)
        table[list(self.position_of)] = np.arange(len(self.position_of))
        return table

    def _positions(self, nodes: list[Any]) -> Tensor:
        """Return the position of each node, as int64. A table is several times as fast as the dict."""
        if self._position_table is not None:
            with suppress(TypeError, OverflowError, IndexError):  # the dict decides about any other object
                numbers = np.asarray(array("I", nodes))
                if ((positions := self._position_table[numbers]) >= 0).all():
                    return torch.from_numpy(positions)
        return torch.from_numpy(np.fromiter(map(self.position_of.__getitem__, nodes), np.int64, len(nodes)))

    @cached_property
    def topology(self) -> Topology:
        """The links, with each node's position as its name."""
        neighbours = [list(self.original.adj[node]) for node in self.position_of]
        x = torch.arange(len(neighbours)).repeat_interleave(torch.tensor(list(map(len, neighbours))))
        y = self._positions(list(chain.from_iterable(neighbours)))
        return Graph(torch.stack([x, y])[:, x < y], len(neighbours), bipartite=False).topology

    def predict(self, function: str, ebunch: Any) -> Iterator[ScoredPair]:
        """Return what a function of NetworkX returns. As there, nodes are checked now, and scored later."""
        if not self.position_of:
            return self._by_networkx(function, ebunch)
        look_up = partial(self._look_up, function)
        batches: Any = map(look_up, _in_batches(nx.non_edges(self.original) if ebunch is None else ebunch))
        if ebunch is not None:
            batches = list(batches)
        topology = self.topology
        job = Job(topology, [resolve_index(INDEX_OF_FUNCTION[function], topology.kind, ranking=False)], None)
        return chain.from_iterable(self._scored(function, job, batch) for batch in batches)

    def _by_networkx(self, function: str, pairs: Any) -> Iterator[ScoredPair]:
        """Call NetworkX's own function."""
        return getattr(nx, function)(self.original, pairs, backend="networkx")

    def _look_up(self, function: str, pairs: Sequence[Any]) -> Batch:
        """Find the nodes of some pairs, or raise the error that NetworkX has for the first bad one."""
        try:
            first = [u for u, _ in pairs]
            second = [v for _, v in pairs]
            return Batch(first, second, self._positions(first), self._positions(second))
        except (KeyError, TypeError, ValueError) as error:
            failure = error
        self._by_networkx(function, pairs)
        raise failure

    def _scored(self, function: str, job: Job, batch: Batch) -> Iterator[ScoredPair]:
        """Score a batch. A node with itself is no pair to tplink, so NetworkX scores that."""
        topology = job.graph
        x, y = (
            topology.ids.index_select(0, positions.to(topology.device))
            for positions in (batch.first_positions, batch.second_positions)
        )
        is_pair = x != y
        scores = topology.degree.new_zeros(len(x))
        scores[is_pair] = _unrounded_scores(job, x[is_pair], y[is_pair])
        if function == "preferential_attachment":
            scores = scores.long()
        scored = zip(batch.first, batch.second, scores.tolist())
        parts: list[Iterator[ScoredPair]] = []
        done = 0
        for position in (~is_pair).nonzero().squeeze(1).tolist():
            loop = batch.first[position], batch.second[position]
            parts += [islice(scored, position - done), self._by_networkx(function, [loop])]
            parts.append(islice(scored, 1, 1))  # skips the 0 that stood in for it
            done = position + 1
        return chain(*parts, scored) if parts else scored


def _unrounded_scores(job: Job, x: Tensor, y: Tensor) -> Tensor:
    """Return the scores [P] of pairs of ids, with all the digits that `tp.score` would round away."""
    workspace = job.prepare(x, y, 8 * len(x))
    size = max(workspace // BYTES_PER_SCORED_PAIR, 1)
    parts = zip(x.split(size), y.split(size))
    return torch.cat([job.index.checked_score(Pairs(job.graph, a, b, workspace)) for a, b in parts])
