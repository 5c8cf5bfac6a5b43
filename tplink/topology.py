"""A graph's shape without its names: what indices and kernels see.

Ids run from the highest degree down, and by name within a degree. That puts hubs side by side in memory,
makes "all nodes of at least this degree" a prefix, and depends on nothing but the graph itself.
"""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, TypeVar

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr

Builder = TypeVar("Builder", bound=Callable[..., Any])

REMEMBERED = 8  # results kept for each graph


def symmetric_csr(x: Tensor, y: Tensor, num_nodes: int) -> Csr[Tensor]:
    """Adjacency lists of pairs, with repeats merged."""
    keys = torch.cat([x * num_nodes + y, y * num_nodes + x]).sort().values.unique_consecutive()
    row_starts = torch.arange(num_nodes + 1, device=keys.device) * num_nodes
    return Csr(torch.searchsorted(keys, row_starts), keys.remainder_(num_nodes).int())


def inverse(order: Tensor) -> Tensor:
    return torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))


class Topology:
    def __init__(self, csr: Csr[Tensor], name_rank: Tensor) -> None:
        self.csr = csr
        self.name_rank = name_rank  # id -> place in the sorted names
        self.ids = inverse(name_rank)  # the reverse
        self.degree = csr.starts.diff().double()
        self.num_nodes, self.device = len(name_rank), name_rank.device
        self.max_degree = int(csr.starts[1])
        self.remembered: dict[tuple[Any, ...], Any] = {}

    @classmethod
    def from_links(cls, x: Tensor, y: Tensor, num_nodes: int) -> "Topology":
        """From pairs of places in the sorted names, with no loops."""
        keys = (torch.minimum(x, y) * num_nodes + torch.maximum(x, y)).sort().values.unique_consecutive()
        x, y = keys // num_nodes, keys % num_nodes
        degree = x.bincount(minlength=num_nodes) + y.bincount(minlength=num_nodes)
        name_rank = (-degree).argsort(stable=True)
        ids = inverse(name_rank)
        return cls(symmetric_csr(ids.index_select(0, x), ids.index_select(0, y), num_nodes), name_rank)

    def to(self, device: torch.device) -> "Topology":
        return Topology(Csr(*(part.to(device) for part in self.csr)), self.name_rank.to(device))

    def links(self) -> tuple[Tensor, Tensor]:
        """Every link in both directions, in the order of `csr.neighbours`."""
        x = torch.repeat_interleave(self.csr.starts.diff(), output_size=len(self.csr.neighbours))
        return x, self.csr.neighbours.long()

    def sum_by_node(self, on_links: Tensor) -> Tensor:
        """The sum over each node's links of float64 values [2m]."""
        return torch.segment_reduce(on_links, "sum", offsets=self.csr.starts, unsafe=True)

    def sum_over_neighbours(self, values: Tensor) -> Tensor:
        return self.sum_by_node(values.index_select(0, self.csr.neighbours))

    @cached_property
    def wedges(self) -> Tensor:
        """The two-step walks from each node."""
        return self.sum_over_neighbours(self.degree).long()

    @cached_property
    def walks(self) -> Tensor:
        """The three-step walks from each node."""
        return self.sum_over_neighbours(self.wedges.double()).long()


def per_graph(build: Builder) -> Builder:
    """Remember the results of a function whose last argument is a Topology, for as long as that lives."""

    @wraps(build)
    def remembered(*arguments: Any) -> Any:
        store, key = arguments[-1].remembered, (build, *arguments[:-1])
        result = store.pop(key, None)
        store[key] = result = build(*arguments) if result is None else result
        for oldest in list(store)[:-REMEMBERED]:
            store.pop(oldest, None)
        return result

    return remembered  # type: ignore[return-value]
