"""Other libraries' graphs and sparse matrices. They are known by their methods, so that none is imported."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.errors import TplinkError, quote
from tplink.graph.carried import CELLS, Carried

SAMPLED_EDGES = 1000  # of a NetworkX graph, to learn which attributes it has


class IndexedLinks(NamedTuple):
    """Links whose ends are positions in lists of names: one list, or one for each side.

    A name that occurs twice in a list is one node. A name that no link refers to is an isolated node.
    """

    x: Any  # integer arrays or tensors
    y: Any
    names: Sequence[pd.Index]
    is_reversed: np.ndarray | None = None  # between two sides, the links that came with their target first

    @classmethod
    def of_matrix(cls, x: Any, y: Any, shape: Sequence[int], bipartite: bool | None) -> "IndexedLinks":
        """Return the links at rows `x` and columns `y`. A matrix that is not square has two sides."""
        if len(shape) != 2:
            raise TplinkError(f"a matrix must have rows and columns, not the shape {list(shape)}")
        rows, columns = map(pd.RangeIndex, shape)
        return cls(x, y, [rows, columns] if bipartite or len(rows) != len(columns) else [rows])

    def one_sided(self) -> "IndexedLinks":
        """Return the links among one kind of node: a source and a target of the same name are merged."""
        if len(self.names) == 1:
            return self
        sources, targets = self.names
        if isinstance(sources, pd.RangeIndex) and isinstance(targets, pd.RangeIndex):
            return IndexedLinks(self.x, self.y, [max(sources, targets, key=len)])
        if sources.dtype != targets.dtype:  # so that 7 and "7" meet
            sources, targets = sources.astype(str), targets.astype(str)
        return IndexedLinks(self.x, self.y + len(sources), [sources.append(targets)])

    def two_sided(self, is_target: np.ndarray | None) -> "IndexedLinks":
        """Return the links between two sides. With no sides given, the second ends are the targets."""
        (names,) = self.names
        x, y = np.asarray(self.x), np.asarray(self.y)
        if is_target is None:
            is_target = np.bincount(y, minlength=len(names)) > 0
        if (within := is_target[x] == is_target[y]).any():
            pair = tuple(names[[x[within][0], y[within][0]]].tolist())
            raise TplinkError(
                f"the link {quote(pair)} joins two nodes of one side; give each node the attribute"
                " 'bipartite' (0 or 1), or 'type' in igraph"
            )
        position_in_side = np.where(is_target, np.cumsum(is_target), np.cumsum(~is_target)) - 1
        sources, targets = np.where(is_target[x], y, x), np.where(is_target[x], x, y)
        sides = [names[~is_target], names[is_target]]
        return IndexedLinks(position_in_side[sources], position_in_side[targets], sides, is_target[x])


Foreign = tuple[IndexedLinks, Carried]  # the links of another library's object, and what else it carries


def from_lists(
    pairs: Any, names: Sequence[Any], sides: Sequence[Any], bipartite: bool | None
) -> IndexedLinks:
    """Return links from pairs of positions in `names`. The `sides` count only if every one is 0 or 1."""
    x, y = np.array(pairs, np.int64).reshape(-1, 2).T
    links = IndexedLinks(x, y, [pd.Index(names, dtype=object, tupleize_cols=False)])
    if not bipartite:
        return links
    return links.two_sided(np.array(sides, bool) if all(side in (0, 1) for side in sides) else None)


def _from_networkx(graph: Any, bipartite: bool | None) -> Foreign:
    """Return the links, names and edge attributes of a NetworkX graph."""

    def edge_attribute(key: Any) -> list[Any] | None:
        """Return an attribute of all edges, or None if no edge has it."""
        values = [data.get(key) for _, _, data in graph.edges(data=True)]
        return None if values and all(value is None for value in values) else values

    position = {node: number for number, node in enumerate(graph)}
    sides = [data.get("bipartite", data.get("type")) for _, data in graph.nodes(data=True)]
    links = from_lists([(position[a], position[b]) for a, b in graph.edges()], list(graph), sides, bipartite)
    keys = dict.fromkeys(key for _, _, data in islice(graph.edges(data=True), SAMPLED_EDGES) for key in data)
    return links, Carried("edge attribute", list(keys), edge_attribute, directed=graph.is_directed())


def _from_igraph(graph: Any, bipartite: bool | None) -> Foreign:
    """Return the links, names and edge attributes of an igraph graph."""

    def attribute(key: str, default: Any) -> Any:
        """Return an attribute of all vertices, or `default` if the graph lacks it."""
        return graph.vs[key] if key in graph.vs.attributes() else default

    names = attribute("name", range(graph.vcount()))
    sides = attribute("type", [None] * graph.vcount())
    if len(set(zip(names, sides) if bipartite else names)) < len(names):
        raise TplinkError(
            "some vertices of this igraph graph share a name; rename them, or delete the attribute"
        )
    keys = graph.es.attributes()
    carried = Carried(
        "edge attribute", keys, lambda key: graph.es[key] if key in keys else None, graph.is_directed()
    )
    return from_lists(graph.get_edgelist(), list(names), sides, bipartite), carried


def _pyg_features(data: Any, relation: Any, two_sides: bool) -> Any:
    """Return the x of a Data, or that of each side of one relation of a HeteroData. None if there is none."""
    if isinstance(relation, tuple):
        of_ends = [data._parent()[end].get("x") for end in (relation[0], relation[-1])]
    else:
        of_ends = [getattr(data, "x", None)] * 2
    if any(features is None for features in of_ends):
        return None
    return tuple(of_ends) if two_sides else of_ends[0]


def _from_pyg(data: Any, bipartite: bool | None, weighted: bool) -> Foreign:
    """Return the links of a Data, or of one relation of a HeteroData, with their attributes and features."""
    relation = getattr(data, "_key", None)
    if getattr(data, "edge_index", None) is None:
        if (foreign := from_other_library(getattr(data, "adj_t", None), bipartite, weighted)) is None:
            raise TplinkError("this Data has neither edge_index nor adj_t")
        transposed, carried = foreign
        links = IndexedLinks(transposed.y, transposed.x, transposed.names[::-1])
    else:
        joins_two_types = isinstance(relation, tuple) and relation[0] != relation[-1]
        x, y = data.edge_index
        links = IndexedLinks.of_matrix(x, y, data.size(), bipartite or joins_two_types)
        keys = [key for key in data.edge_attrs() if key != "edge_index"]
        carried = Carried("edge attribute", keys, data.to_dict().get, is_matrix=True)
    return links, carried._replace(node_features=_pyg_features(data, relation, len(links.names) == 2))


def _distinct_pairs(x: Tensor, y: Tensor) -> Tensor:
    """Return the distinct pairs, each packed into one integer."""
    return torch.add(y.long(), x.long(), alpha=2**32).unique()


def _from_hetero_data(data: Any, bipartite: bool | None, weighted: bool) -> Foreign:
    """Return the one relation of a HeteroData. It may also hold that relation's exact reverse."""
    relations = data.edge_types
    if len(relations) == 1:
        return _from_pyg(data[relations[0]], bipartite, weighted)
    if len(relations) == 2 and relations[0][::2] == relations[1][::-2]:
        (links, carried), (reverse, _) = (_from_pyg(data[key], bipartite, weighted) for key in relations)
        if _distinct_pairs(links.x, links.y).equal(_distinct_pairs(reverse.y, reverse.x)):
            return links, carried
    example = f", as in data[{relations[0]}]," if relations else ""
    raise TplinkError(f"pick one type of link{example} of {quote(relations)}")


def _nonzero_cells(
    x: Any, y: Any, values: Any, shape: Sequence[int], bipartite: bool | None, weighted: bool
) -> Foreign:
    """Return the links of a sparse matrix, which are its cells that are not 0, and their values.

    NaN is no link either, but where the values are wanted as weights it stays, to be refused as missing.
    """
    has_weights = False
    if values is not None:
        is_link = values != 0
        if not weighted:
            is_link &= values == values
        if is_link.ndim > 1:
            is_link = is_link.flatten(1).any(1)
        if not is_link.all():
            x, y, values = x[is_link], y[is_link], values[is_link]
        has_weights = bool((values != 1).any())
    titles = ["weight"] if has_weights else []
    carried = Carried(CELLS, titles, {"weight": values}.get, is_matrix=True)
    return IndexedLinks.of_matrix(x, y, shape, bipartite), carried


def from_other_library(graph: Any, bipartite: bool | None, weighted: bool) -> Foreign | None:
    """Read a sparse matrix or another library's graph. Return None for plain pairs.

    `weighted` says whether the values of a matrix are wanted as weights.
    """
    if isinstance(graph, IndexedLinks):
        return graph, Carried()
    if isinstance(graph, pd.DataFrame | np.ndarray | list):
        return None
    if isinstance(graph, Tensor):
        if graph.layout == torch.strided:
            return None
        matrix = graph.detach().to_sparse_coo().coalesce()
        cells = matrix.indices()
        return _nonzero_cells(cells[0], cells[-1], matrix.values(), matrix.shape, bipartite, weighted)
    if hasattr(graph, "tocoo"):  # SciPy
        # A cell that is stored in several parts has their sum as its value, and CSR adds them up.
        matrix = (graph.tocsr() if weighted else graph).tocoo()
        return _nonzero_cells(matrix.row, matrix.col, matrix.data, matrix.shape, bipartite, weighted)
    if hasattr(graph, "sparse_sizes"):  # torch-sparse
        x, y, values = graph.coo()
        return _nonzero_cells(x, y, values, graph.sparse_sizes(), bipartite, weighted)
    if hasattr(graph, "get_edgelist"):
        return _from_igraph(graph, bipartite)
    if hasattr(graph, "is_multigraph"):
        return _from_networkx(graph, bipartite)
    if hasattr(graph, "edge_types"):
        return _from_hetero_data(graph, bipartite, weighted)
    return _from_pyg(graph, bipartite, weighted) if hasattr(graph, "is_edge_attr") else None


def as_indexed_links(graph: Any, bipartite: bool | None) -> IndexedLinks | None:
    """Return only the links of a sparse matrix or of another library's graph, and None for plain pairs."""
    foreign = from_other_library(graph, bipartite, weighted=False)
    return None if foreign is None else foreign[0]
