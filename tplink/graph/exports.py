"""A graph as the objects of other libraries. Matrices and edge indices follow the order of `nodes`."""

import warnings
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core.csr import symmetric_csr
from tplink.core.pair_space import BIPARTITE
from tplink.core.topology import Topology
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

    @cached_property
    def adjacency(self) -> Tensor:
        """The adjacency matrix, as a sparse CSR tensor of ones. Its rows and columns follow `nodes`."""
        starts, columns = self._csr_by_name()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(
                starts, columns, torch.ones(len(columns), device=starts.device), self._shape
            )

    @property
    def edge_index(self) -> Tensor:
        """Give the links as positions in `nodes`.

        Returns:
            The cells of `adjacency`, [2, E]. Each link comes in both directions, unless the graph is
            bipartite.
        """
        starts, columns = self._csr_by_name()
        return torch.stack([torch.repeat_interleave(starts.diff()), columns])

    def to_pandas(self) -> pd.DataFrame:
        """Convert the graph to a table.

        Returns:
            A DataFrame that has each link once, in the columns source and target.
        """
        a, b = self.topology.named_links
        return pd.DataFrame(
            {"source": self.names[0].at(a), "target": self.names[1].at(b - (self.topology.num_sources or 0))}
        )

    def to_scipy(self) -> Any:
        """Convert the graph for SciPy.

        Returns:
            `adjacency` as a CSR array.
        """
        from scipy.sparse import csr_array

        starts, columns = (part.cpu().numpy() for part in self._csr_by_name())
        return csr_array((np.ones(len(columns)), columns, starts), shape=self._shape)

    def _names_and_sides(self) -> tuple[list[Any], list[int]]:
        """Return the names of all nodes, sources first, and the side of each: 0 or 1."""
        names = self.names[0].index.tolist()
        sides = [0] * len(names)
        if self.topology.kind == BIPARTITE:
            names += self.names[1].index.tolist()
            sides += [1] * len(self.names[1].index)
        return names, sides

    def to_networkx(self) -> Any:
        """Convert the graph for NetworkX.

        Returns:
            A NetworkX graph, with any sides in the attribute `bipartite`. If a name occurs on both sides,
            every node is called (side, name).
        """
        import networkx

        names, sides = self._names_and_sides()
        if len(set(names)) < len(names):
            names = list(zip(sides, names))
        graph = networkx.Graph()
        if self.topology.kind == BIPARTITE:
            graph.add_nodes_from((name, {"bipartite": side}) for name, side in zip(names, sides))
        else:
            graph.add_nodes_from(names)
        graph.add_edges_from(
            (names[a], names[b]) for a, b in torch.stack(self.topology.named_links, dim=1).tolist()
        )
        return graph

    def to_igraph(self) -> Any:
        """Convert the graph for igraph.

        Returns:
            An igraph graph, with the names in the attribute `name` and any sides in `type`.
        """
        names, sides = self._names_and_sides()
        graph = _import_optional("igraph", "igraph").Graph(
            len(names), torch.stack(self.topology.named_links, dim=1).tolist()
        )
        graph.vs["name"] = names
        if self.topology.kind == BIPARTITE:
            graph.vs["type"] = list(map(bool, sides))
        return graph

    def to_pyg(self) -> Any:
        """Convert the graph for PyTorch Geometric.

        Returns:
            A Data or, if the graph is bipartite, a HeteroData with the link type (source, to, target).
        """
        pyg = _import_optional("torch_geometric.data", "torch-geometric")
        if self.topology.kind != BIPARTITE:
            return pyg.Data(edge_index=self.edge_index, num_nodes=self._shape[0])
        data = pyg.HeteroData()
        data["source"].num_nodes, data["target"].num_nodes = self._shape
        data["source", "to", "target"].edge_index = self.edge_index
        return data

    def to_torch_sparse(self) -> Any:
        """Convert the graph for torch-sparse.

        Returns:
            `adjacency` as a SparseTensor.
        """
        starts, columns = self._csr_by_name()
        library = _import_optional("torch_sparse", "--no-build-isolation torch-scatter torch-sparse")
        return library.SparseTensor(rowptr=starts, col=columns, sparse_sizes=self._shape, is_sorted=True)
