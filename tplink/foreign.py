"""Other libraries' graphs and sparse matrices, known by their methods, so that none is imported."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.errors import TplinkError, quote


class Coded(NamedTuple):
    """Links as places among names: one list of them, or one for each side. Names that repeat are one node."""

    x: Any  # integer arrays or tensors
    y: Any
    names: Sequence[pd.Index]

    @classmethod
    def of_matrix(cls, x: Any, y: Any, shape: Sequence[int], bipartite: bool) -> "Coded":
        if len(shape) != 2:
            raise TplinkError(f"a matrix must have rows and columns, not the shape {list(shape)}")
        return cls(x, y, [pd.RangeIndex(size) for size in shape[: 1 + (bipartite or shape[0] != shape[1])]])

    def two_sided(self, is_target: np.ndarray | None) -> "Coded":
        """With no sides given, the second ends of the links are the targets."""
        (names,), x, y = self.names, np.asarray(self.x), np.asarray(self.y)
        if is_target is None:
            is_target = np.bincount(y, minlength=len(names)) > 0
        if (within := is_target[x] == is_target[y]).any():
            pair = tuple(names[[x[within][0], y[within][0]]].tolist())
            raise TplinkError(
                f"the link {quote(pair)} joins two nodes of one side; give each node the attribute"
                " 'bipartite' (0 or 1), or 'type' in igraph"
            )
        place = np.where(is_target, np.cumsum(is_target), np.cumsum(~is_target)) - 1
        x, y = np.where(is_target[x], y, x), np.where(is_target[x], x, y)
        return Coded(place[x], place[y], [names[~is_target], names[is_target]])


def _listed(ends: Any, names: Sequence[Any], sides: Sequence[Any], bipartite: bool) -> Coded:
    x, y = np.array(ends, np.int64).reshape(-1, 2).T
    found = Coded(x, y, [pd.Index(names, dtype=object, tupleize_cols=False)])
    is_marked = all(side in (0, 1) for side in sides)
    return found.two_sided(np.array(sides, bool) if is_marked else None) if bipartite else found


def of_networkx(graph: Any, bipartite: bool, names: Sequence[Any] | None = None) -> Coded:
    place = {node: number for number, node in enumerate(graph)}
    sides = [data.get("bipartite", data.get("type")) for _, data in graph.nodes(data=True)]
    return _listed([(place[a], place[b]) for a, b in graph.edges()], names or list(graph), sides, bipartite)


def _of_igraph(graph: Any, bipartite: bool) -> Coded:
    def attribute(key: str, default: Any) -> Any:
        return graph.vs[key] if key in graph.vs.attributes() else default

    names, sides = attribute("name", range(graph.vcount())), attribute("type", [None] * graph.vcount())
    if len({*zip(names, sides if bipartite else names)}) < len(names):
        raise TplinkError(
            "some vertices of this igraph graph share a name; rename them, or delete the attribute"
        )
    return _listed(graph.get_edgelist(), list(names), sides, bipartite)


def _of_pyg(data: Any, bipartite: bool) -> Coded:
    if hasattr(data, "edge_types"):
        if len({frozenset((a, b)) for a, _, b in data.edge_types}) != 1 or len(data.edge_types) > 2:
            raise TplinkError(
                f"pick one type of link, as in data[{data.edge_types[:1]}[0]], of {quote(data.edge_types)}"
            )
        data = data[data.edge_types[0]]
    key = getattr(data, "_key", None)
    if getattr(data, "edge_index", None) is None:
        if not (found := coded(getattr(data, "adj_t", None), bipartite)):
            raise TplinkError("this Data has neither edge_index nor adj_t")
        return Coded(found.y, found.x, found.names[::-1])
    x, y = data.edge_index
    return Coded.of_matrix(x, y, data.size(), bipartite or (isinstance(key, tuple) and key[0] != key[-1]))


def _nonzero(x: Any, y: Any, values: Any, shape: Sequence[int], bipartite: bool) -> Coded:
    if values is not None:
        is_link = (values != 0) & (values == values)
        is_link = is_link.flatten(1).any(1) if is_link.ndim > 1 else is_link
        x, y = x[is_link], y[is_link]
    return Coded.of_matrix(x, y, shape, bipartite)


def coded(graph: Any, bipartite: bool) -> Coded | None:
    """None for plain pairs. A matrix that is not square is bipartite; its stored zeros are no links."""
    if isinstance(graph, Coded):
        return graph
    if isinstance(graph, pd.DataFrame | np.ndarray | list):
        return None
    if isinstance(graph, Tensor):
        if graph.layout == torch.strided:
            return None
        matrix = graph.detach().to_sparse_coo().coalesce()
        return _nonzero(matrix.indices()[0], matrix.indices()[-1], matrix.values(), matrix.shape, bipartite)
    if hasattr(graph, "tocoo"):
        matrix = graph.tocoo()
        return _nonzero(matrix.row, matrix.col, matrix.data, matrix.shape, bipartite)
    if hasattr(graph, "sparse_sizes"):
        x, y, values = graph.coo()
        return _nonzero(x, y, values, graph.sparse_sizes(), bipartite)
    if hasattr(graph, "get_edgelist"):
        return _of_igraph(graph, bipartite)
    if hasattr(graph, "is_multigraph"):
        return of_networkx(graph, bipartite)
    return (
        _of_pyg(graph, bipartite) if hasattr(graph, "is_edge_attr") or hasattr(graph, "edge_types") else None
    )
