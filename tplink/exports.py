"""A graph as the objects of other libraries. Matrices and edge indices follow the order of `nodes`."""

import warnings
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.errors import TplinkError
from tplink.lists import symmetric_csr
from tplink.names import Names
from tplink.topology import Topology


def _optional(module: str, how: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise TplinkError(f"this needs {module}: pip install {how}") from None


class Exports:
    names: tuple[Names, Names]
    topology: Topology

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self.names[0].index), len(self.names[1].index)

    def _lists(self) -> tuple[Tensor, Tensor]:
        starts, neighbours = symmetric_csr(*self.topology.named_links, self.topology.num_nodes)
        starts = starts[: self._shape[0] + 1]
        return starts, neighbours[: int(starts[-1])].long() - (self.topology.num_sources or 0)

    @cached_property
    def adjacency(self) -> Tensor:
        """The 0/1 matrix as a sparse CSR tensor."""
        starts, columns = self._lists()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse (CSR tensor support|invariant checks)")
            return torch.sparse_csr_tensor(
                starts, columns, torch.ones(len(columns), device=starts.device), self._shape
            )

    @property
    def edge_index(self) -> Tensor:
        """The cells of `adjacency`, [2, E]: each link in both directions, unless bipartite."""
        starts, columns = self._lists()
        return torch.stack([torch.repeat_interleave(starts.diff()), columns])

    def to_pandas(self) -> pd.DataFrame:
        """Each link once: columns source and target."""
        a, b = self.topology.named_links
        return pd.DataFrame(
            {"source": self.names[0].at(a), "target": self.names[1].at(b - (self.topology.num_sources or 0))}
        )

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        starts, columns = (part.cpu().numpy() for part in self._lists())
        return csr_array((np.ones(len(columns)), columns, starts), shape=self._shape)

    def _all_names(self) -> tuple[list[Any], list[int]]:
        sides = self.names[: 1 + self.topology.bipartite]
        return [name for side in sides for name in side.index.tolist()], [
            i for i, side in enumerate(sides) for _ in side.index
        ]

    def to_networkx(self) -> Any:
        """Sides go in the attribute `bipartite`. If they share a name, every node is (side, name)."""
        import networkx

        (names, sides), graph = self._all_names(), networkx.Graph()
        names = names if len({*names}) == len(names) else list(zip(sides, names))
        graph.add_nodes_from(
            zip(names, ({"bipartite": side} for side in sides)) if self.topology.bipartite else names
        )
        graph.add_edges_from(
            (names[a], names[b]) for a, b in torch.stack(self.topology.named_links, dim=1).tolist()
        )
        return graph

    def to_igraph(self) -> Any:
        """Names go in the attribute `name`, and sides in `type`."""
        names, sides = self._all_names()
        graph = _optional("igraph", "igraph").Graph(
            len(names), torch.stack(self.topology.named_links, dim=1).tolist()
        )
        graph.vs["name"] = names
        if self.topology.bipartite:
            graph.vs["type"] = list(map(bool, sides))
        return graph

    def to_pyg(self) -> Any:
        """A Data or, if bipartite, a HeteroData with the link type (source, to, target)."""
        pyg = _optional("torch_geometric.data", "torch-geometric")
        if not self.topology.bipartite:
            return pyg.Data(edge_index=self.edge_index, num_nodes=self._shape[0])
        data = pyg.HeteroData()
        data["source"].num_nodes, data["target"].num_nodes = self._shape
        data["source", "to", "target"].edge_index = self.edge_index
        return data

    def to_torch_sparse(self) -> Any:
        starts, columns = self._lists()
        library = _optional("torch_sparse", "--no-build-isolation torch-scatter torch-sparse")
        return library.SparseTensor(rowptr=starts, col=columns, sparse_sizes=self._shape, is_sorted=True)
