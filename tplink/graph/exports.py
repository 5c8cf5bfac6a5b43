"""A graph as the objects of other libraries. Matrices and edge indices follow the order of `nodes`."""

import warnings
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core.csr import pack, symmetric_csr
from tplink.core.pair_space import BIPARTITE
from tplink.core.topology import WEIGHT, Topology
from tplink.errors import TplinkError
from tplink.graph.names import Names


def _import_optional(module: str, how: str) -> Any:
    """Import an optional package, or raise an error that says how to install it."""
    try:
        return import_module(module)
    except ImportError:
        raise TplinkError(f"this needs {module}: pip install {how}") from None


class Exports:
    """The methods of a Graph that convert it."""

    names: tuple[Names, Names]
    topology: Topology

    @property
    def _shape(self) -> tuple[int, int]:
        """The numbers of rows and columns of the adjacency matrix."""
        return len(self.names[0].index), len(self.names[1].index)

    def _csr_by_name(self) -> tuple[Tensor, Tensor]:
        """Return the row offsets and column indices of `adjacency`."""
        starts, neighbours = symmetric_csr(*self.topology.named_links, self.topology.num_nodes)
        starts = starts[: self._shape[0] + 1]
        return starts, neighbours[: int(starts[-1])].long() - (self.topology.num_sources or 0)

    @property
    def _weights(self) -> Tensor | None:
        """The weight of each link in the order of `named_links`, or None."""
        return self.topology.link_attributes.get(WEIGHT)

    @property
    def edge_weight(self) -> Tensor | None:
        """The float64 weight of each column of `edge_index`, or None for a graph without weights."""
        if self._weights is None:
            return None
        if self.topology.two_sided:  # each link is one cell
            return self._weights.clone()
        a, b = self.topology.named_links
        return self._weights.repeat(2)[torch.cat([pack(a, b), pack(b, a)]).argsort()]

    @cached_property
    def adjacency(self) -> Tensor:
        """The adjacency matrix, as a sparse CSR tensor of the weights or of ones. It follows `nodes`."""
        starts, columns = self._csr_by_name()
        if (values := self.edge_weight) is None:
            values = torch.ones(len(columns), device=starts.device)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(starts, columns, values, self._shape)

    @property
    def edge_index(self) -> Tensor:
        """Give the links as positions in `nodes`.

        Returns:
            The cells of `adjacency`, [2, E]. Each link comes in both directions, unless the graph is
            bipartite or directed.
        """
        starts, columns = self._csr_by_name()
        return torch.stack([torch.repeat_interleave(starts.diff()), columns])

    def to_pandas(self) -> pd.DataFrame:
        """Convert the graph to a table.

        Returns:
            A DataFrame that has each link once, in the columns source, target and, if it has one, weight.
        """
        a, b = self.topology.named_links
        table = pd.DataFrame(
            {"source": self.names[0].at(a), "target": self.names[1].at(b - (self.topology.num_sources or 0))}
        )
        return table if self._weights is None else table.assign(weight=self._weights.cpu().numpy().copy())

    def to_scipy(self) -> Any:
        """Convert the graph for SciPy.

        Returns:
            `adjacency` as a CSR array.
        """
        from scipy.sparse import csr_array

        starts, columns = (part.cpu().numpy() for part in self._csr_by_name())
        weights = self.edge_weight
        values = np.ones(len(columns)) if weights is None else weights.cpu().numpy()
        return csr_array((values, columns, starts), shape=self._shape)

    def _names_and_sides(self) -> tuple[list[Any], list[int]]:
        """Return the names of all nodes, sources first, and the side of each: 0 or 1."""
        names = self.names[0].index.tolist()
        sides = [0] * len(names)
        if self.topology.kind == BIPARTITE:
            names += self.names[1].index.tolist()
            sides += [1] * len(self.names[1].index)
        return names, sides

    def _links_as_positions(self) -> list[list[int]]:
        """Return the ends of each link as positions in the names of `_names_and_sides`."""
        return self.topology.node_rank(torch.stack(self.topology.named_links, dim=1)).tolist()

    def to_networkx(self) -> Any:
        """Convert the graph for NetworkX.

        Returns:
            A Graph or DiGraph, with any weights in the attribute `weight` and any sides in `bipartite`. If a
            name occurs on both sides, every node is called (side, name).
        """
        import networkx

        names, sides = self._names_and_sides()
        if len(set(names)) < len(names):
            names = list(zip(sides, names))
        graph = networkx.DiGraph() if self.topology.directed else networkx.Graph()
        if self.topology.kind == BIPARTITE:
            graph.add_nodes_from((name, {"bipartite": side}) for name, side in zip(names, sides))
        else:
            graph.add_nodes_from(names)
        pairs = [(names[a], names[b]) for a, b in self._links_as_positions()]
        if self._weights is None:
            graph.add_edges_from(pairs)
        else:
            graph.add_weighted_edges_from(
                (a, b, weight) for (a, b), weight in zip(pairs, self._weights.tolist())
            )
        return graph

    def to_igraph(self) -> Any:
        """Convert the graph for igraph.

        Returns:
            An igraph graph, with the names in the attribute `name`, any sides in `type`, and any weights in
            `weight`.
        """
        names, sides = self._names_and_sides()
        graph = _import_optional("igraph", "igraph").Graph(
            len(names), self._links_as_positions(), directed=self.topology.directed
        )
        if self._weights is not None:
            graph.es["weight"] = self._weights.tolist()
        graph.vs["name"] = names
        if self.topology.kind == BIPARTITE:
            graph.vs["type"] = list(map(bool, sides))
        return graph

    def _features_as_tensor(self, rows: slice) -> Tensor | None:
        """Return some rows of the node features as a dense or sparse tensor, or None if there are none."""
        if self.topology.node_features is None:
            return None
        features = self.topology.node_features[rows]
        if isinstance(features, np.ndarray):
            return torch.tensor(features, device=self.topology.device)
        cells = features.tocoo()
        tensor = torch.sparse_coo_tensor(
            torch.tensor(np.stack(cells.coords)), torch.tensor(cells.data), cells.shape, check_invariants=True
        )
        return tensor.coalesce().to(self.topology.device)

    def to_pyg(self) -> Any:
        """Convert the graph for PyTorch Geometric.

        Returns:
            A Data or, if the graph is bipartite, a HeteroData with the link type (source, to, target).
            Any weights are in `edge_weight` and any node features in `x`, both as float64.
        """
        pyg = _import_optional("torch_geometric.data", "torch-geometric")
        if self.topology.kind != BIPARTITE:
            x = self._features_as_tensor(slice(None))
            return pyg.Data(x, self.edge_index, edge_weight=self.edge_weight, num_nodes=self._shape[0])
        data = pyg.HeteroData()
        data["source"].num_nodes, data["target"].num_nodes = self._shape
        data["source", "to", "target"].edge_index = self.edge_index
        # PyTorch Geometric stores no attribute that is None.
        data["source", "to", "target"].edge_weight = self.edge_weight
        data["source"].x = self._features_as_tensor(slice(self._shape[0]))
        data["target"].x = self._features_as_tensor(slice(self._shape[0], None))
        return data

    def to_torch_sparse(self) -> Any:
        """Convert the graph for torch-sparse.

        Returns:
            `adjacency` as a SparseTensor.
        """
        starts, columns = self._csr_by_name()
        library = _import_optional("torch_sparse", "--no-build-isolation torch-scatter torch-sparse")
        return library.SparseTensor(
            rowptr=starts, col=columns, value=self.edge_weight, sparse_sizes=self._shape, is_sorted=True
        )
