"""A fitted index as an object, which can be kept, saved, and used on other graphs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.errors import TplinkError
from tplink.graph.graph import Graph, require_graph
from tplink.indices import Index, resolve_index
from tplink.indices.fitting import Fit, Learned, fit_index
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory

SAMPLED_LINKS = 4096  # so many that even a small test set is likely to hold some of them


def _link_hashes(graph: Graph, ends: tuple[Tensor, Tensor] | None = None) -> np.ndarray:
    """Return a number for each link that depends only on the names of its ends.

    Their order matters only in a directed graph. The links are the graph's own, unless `ends` gives
    the ids of others.
    """
    sides = graph.names_of_each_side
    of_nodes = np.concatenate([pd.util.hash_array(side.index.astype(str).to_numpy(object)) for side in sides])
    if graph.directed:  # a name gets another number as a target
        of_nodes = np.concatenate([of_nodes, pd.util.hash_array(of_nodes)])
    ranks = graph.topology.named_links if ends is None else [graph.topology.name_rank[end] for end in ends]
    a, b = (end.cpu().numpy() for end in ranks)
    return pd.util.hash_array(of_nodes[a] + of_nodes[b])


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What an index has chosen and learned on a graph. It holds none of the graph's links.

    Make one with `fit` or `load_model`, and pass it wherever an index is expected.

    Attributes:
        requested: The index that was asked for, such as "auto".
        kind: The kind of graph that it suits: "unipartite", "bipartite" or "directed".
    """

    requested: str
    kind: str
    fit: Fit
    node_names: tuple[pd.Index, ...]  # of each side, if the model holds a vector for each node; else empty
    link_sample: np.ndarray  # the smallest hashes of the links that it was fitted on, to know them again

    def __str__(self) -> str:
        return self.requested

    def __repr__(self) -> str:
        chosen = str(self.fit.index)
        label = chosen if chosen == self.requested else f"{self.requested}, which chose {chosen}"
        return f"Model({label}, for {self.kind} graphs)"

    def _vectors_for(self, graph: Graph, vectors: np.ndarray) -> np.ndarray:
        """Put the node vectors in the order of a graph's names. Nodes that the model lacks get NaN."""
        first_rows = np.cumsum([0, *map(len, self.node_names)])
        sides = []
        for own_names, first_row, names in zip(self.node_names, first_rows, graph.names):
            positions = names.find(
                own_names if own_names.dtype != np.int64 else torch.tensor(own_names.values)
            )
            known = (positions >= 0).nonzero().squeeze(1)
            if not len(known):
                raise TplinkError(f"this model of {self} was fitted on other nodes; fit it on this graph")
            side = np.full((len(names.index), vectors.shape[1]), np.nan)
            side[positions[known].cpu().numpy()] = vectors[first_row + known.cpu().numpy()]
            sides.append(side)
        return np.concatenate(sides)

    def scorer(self, graph: Graph) -> Index:
        """Return the index that scores a graph by this model."""
        learned = self.fit.learned
        if learned is not None and learned.node_vectors is not None:
            learned = Learned(learned.facts, self._vectors_for(graph, learned.node_vectors))
        return Fit(self.fit.index, learned).scorer(graph.topology)

    def has_seen(self, graph: Graph, test: tuple[Tensor, Tensor] | None = None) -> bool:
        """Say whether the model may have learned from the links that it is to be tested on.

        They are the links between the ids in `test`, or else any links of the graph.
        """
        if self.fit.learned is None:
            return False
        if test is None and self.node_names:  # a node's vector remembers its links
            return True
        is_in_graph = np.isin(self.link_sample, _link_hashes(graph))
        if test is None:
            return 2 * is_in_graph.mean() >= 1
        is_in_test = np.isin(self.link_sample, _link_hashes(graph, test)) & ~is_in_graph
        # A model of another graph may share a few links by chance, if both graphs number their nodes.
        return bool(is_in_test.any() and 2 * (is_in_graph | is_in_test).mean() >= 1)


def model_of(graph: Graph, requested: Index, outcome: Fit, with_sample: bool = True) -> Model:
    """Wrap up the fit of an index to a graph."""
    learned = outcome.learned
    has_vectors = learned is not None and learned.node_vectors is not None
    sides = graph.names if graph.topology.two_sided else graph.names[:1]  # twins have a vector each
    node_names = tuple(side.index for side in sides) if has_vectors else ()
    needs_sample = with_sample and learned is not None
    sample = np.sort(_link_hashes(graph))[:SAMPLED_LINKS].copy() if needs_sample else np.zeros(0, np.uint64)
    return Model(str(requested), graph.topology.kind, outcome, node_names, sample)


@public
def fit(graph: Graph, index: str | Index | None = None, *, memory: Memory = None) -> Model:
    """Fit an index to a graph once, to use it again without training.

    Args:
        graph: The graph to learn from.
        index: Any index. `stack` learns trees, `nmf` learns factors and `auto` chooses; a formula has nothing
            to learn, and its model just names it. The default is that of `predict`.
        memory: The most memory to use, such as "4G".

    Returns:
        A model, which is accepted wherever an index is, also for a graph that has grown. `save` writes it.

    >>> fit(Graph([(0, 1), (1, 2)]), "ra")
    Model(ra, for unipartite graphs)
    """
    require_graph(graph)
    if isinstance(index, Model):
        raise TplinkError(f"{index!r} is fitted already; to fit anew, name its index")
    requested = resolve_index(index, graph.topology.kind, ranking=True)
    return model_of(graph, requested, fit_index(requested, graph.topology, memory))
