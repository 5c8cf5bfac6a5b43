"""A graph's shape without its names: what indices and kernels see.

Ids run from the highest degree down, and by name within a degree. That puts hubs side by side in memory,
makes "all nodes of at least this degree" a prefix, and depends on nothing but the graph itself.
"""

import inspect
from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, TypeVar

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import all_links, offsets, sorted_distinct

Builder = TypeVar("Builder", bound=Callable[..., Any])

Result = TypeVar("Result")

SORTED_LINKS = 100_000  # more are worth a kernel of their own on the CPU
HUB_DEGREE = 256
REMEMBERED = 4  # results kept for each graph and function, so that a sweep of a parameter does not pile up


def pack(x: Tensor, y: Tensor, out: Tensor | None = None) -> Tensor:
    """Pairs as keys that sort as the pairs do."""
    return torch.add(y, x, alpha=2**32, out=out)


def unpack(keys: Tensor) -> tuple[Tensor, Tensor]:
    return keys >> 32, keys & (2**32 - 1)


def symmetric_csr(x: Tensor, y: Tensor, num_nodes: int) -> Csr[Tensor]:
    """Adjacency lists of pairs, with repeats merged."""
    keys = x.new_empty(2 * len(x))
    pack(x, y, keys[: len(x)])
    pack(y, x, keys[len(x) :])
    keys = sorted_distinct(keys)
    return Csr(torch.searchsorted(keys, torch.arange(num_nodes + 1, device=keys.device) << 32), keys.int())


def inverse(order: Tensor) -> Tensor:
    return torch.empty_like(order).scatter_(0, order, torch.arange(len(order), device=order.device))


def assemble(a: Tensor, b: Tensor, num_nodes: int) -> tuple[Csr[Tensor], Tensor]:
    """From distinct int32 links with a > b, sorted: their lists, and the link at each place of those [2m]."""
    lengths = torch.stack([a.bincount(minlength=num_nodes), b.bincount(minlength=num_nodes)], dim=1)
    downwards = torch.arange(2 * num_nodes, device=a.device).remainder(2).eq(0)
    downwards = downwards.repeat_interleave(lengths.flatten().int(), output_size=2 * len(a))
    by_b = b.argsort(stable=True).int()

    def in_list_order(down: Tensor, up: Tensor) -> Tensor:
        return down.new_empty(2 * len(a)).masked_scatter_(downwards, down).masked_scatter_(~downwards, up)

    lists = Csr(offsets(lengths.sum(1)), in_list_order(b, a.index_select(0, by_b)))
    return lists, in_list_order(torch.arange(len(a), dtype=torch.int32, device=a.device), by_b)


def connected_labels(x: Tensor, y: Tensor, num_nodes: int) -> Tensor:
    """The least node in each node's component, from links listed in both directions."""
    label = torch.arange(num_nodes, device=x.device)
    while len(x):
        label.scatter_reduce_(0, x, y, "amin")
        while not label.equal(jumped := label[label]):
            label = jumped
        x, y = label.index_select(0, x), label.index_select(0, y)
        apart = (x != y).nonzero().squeeze(1)
        x, y = x.index_select(0, apart), y.index_select(0, apart)
    return label


class Topology:
    """In a bipartite graph, the first `num_sources` names are one side and the rest the other."""

    def __init__(self, csr: Csr[Tensor], name_rank: Tensor, num_sources: int | None = None) -> None:
        self.csr, self.num_sources, self.bipartite = csr, num_sources, num_sources is not None
        self.is_target = name_rank >= (num_sources or 0)
        self.name_rank = name_rank  # id -> place in the sorted names
        self.ids = inverse(name_rank)  # the reverse
        self.side_ids = self.ids[:num_sources], self.ids[num_sources:]
        self.degree = csr.starts.diff().double()
        self.num_nodes, self.device = len(name_rank), name_rank.device
        self.num_links, self.max_degree = len(csr.neighbours) // 2, int(csr.starts[1])
        self.remembered: dict[Any, dict[Hashable, Any]] = {}

    @classmethod
    def from_links(cls, x: Tensor, y: Tensor, num_nodes: int, num_sources: int | None) -> "Topology":
        """From pairs of places in the sorted names, with no loops."""
        if x.device.type == "cpu" and len(x) > SORTED_LINKS:
            from tplink_kernels.cpu.build import lists_by_degree

            return cls(*lists_by_degree(x, y, num_nodes), num_sources)
        x, y = unpack(sorted_distinct(pack(x.minimum(y), x.maximum(y))))
        degree = x.bincount(minlength=num_nodes) + y.bincount(minlength=num_nodes)
        name_rank = (-degree).argsort(stable=True)
        ids = inverse(name_rank)
        x, y = ids.index_select(0, x), ids.index_select(0, y)
        return cls(symmetric_csr(x, y, num_nodes), name_rank, num_sources)

    def to(self, device: torch.device) -> "Topology":
        return Topology(
            Csr(*(part.to(device) for part in self.csr)), self.name_rank.to(device), self.num_sources
        )

    def links(self) -> tuple[Tensor, Tensor]:
        return all_links(self.csr)

    @cached_property
    def named_links(self) -> tuple[Tensor, Tensor]:
        """Each link once, as ascending places in the sorted names. No id or device shows in their order."""
        a, b = (self.name_rank.index_select(0, end) for end in self.links())
        return unpack(sorted_distinct(pack(a, b)[a < b]))

    def link_numbers(self, a: Tensor, b: Tensor) -> Tensor:
        """Where links, by places in the sorted names, are among the `named_links`."""
        return torch.searchsorted(pack(*self.named_links), pack(a.minimum(b), a.maximum(b)))

    def sum_by_node(self, on_links: Tensor) -> Tensor:
        """The sum over each node's links of float64 values [2m]."""
        return torch.segment_reduce(on_links, "sum", offsets=self.csr.starts, unsafe=True)

    def sum_over_neighbours(self, values: Tensor) -> Tensor:
        return self.sum_by_node(values.index_select(0, self.csr.neighbours))

    def side(self, targets: bool) -> Tensor:
        """The ids of one side in the order of its names; with one kind of node, either side is all."""
        return self.side_ids[targets]

    @cached_property
    def degree_groups(self) -> tuple[Tensor, Tensor]:
        """The distinct degrees, at most 2√m + 1, and each node's place among them (int32)."""
        distinct, group = self.degree.unique_consecutive(return_inverse=True)
        return distinct, group.int()

    @cached_property
    def hubs_by_name(self) -> Tensor:
        """The start of `csr.neighbours` that belongs to hubs, with each list in the order of the names."""
        hubs = int((self.degree >= HUB_DEGREE).sum())
        hub, other = all_links(Csr(self.csr.starts[: hubs + 1], self.csr.neighbours[: self.csr.starts[hubs]]))
        names = sorted_distinct(pack(hub, self.name_rank.index_select(0, other))).int()
        return self.ids.index_select(0, names).int()

    @cached_property
    def components(self) -> Tensor:
        """The least id in each node's component."""
        return connected_labels(*self.links(), self.num_nodes)

    @cached_property
    def wedges(self) -> Tensor:
        """The two-step walks from each node."""
        return self.sum_over_neighbours(self.degree).long()

    @cached_property
    def walks(self) -> Tensor:
        """The three-step walks from each node."""
        return self.sum_over_neighbours(self.wedges.double()).long()


def remember(graph: Topology, kind: Any, key: Hashable, build: Callable[[], Result]) -> Result:
    """The last few results of each kind are kept for as long as the graph lives."""
    store = graph.remembered.setdefault(kind, {})
    result = store.pop(key, None)
    store[key] = result = build() if result is None else result
    for oldest in list(store)[:-REMEMBERED]:
        store.pop(oldest, None)
    return result


def per_graph(build: Builder) -> Builder:
    """Remember the results of a function whose last argument is a Topology."""

    @wraps(build)
    def remembered(*arguments: Any) -> Any:
        return remember(arguments[-1], build, arguments[:-1], lambda: build(*arguments))

    return remembered  # type: ignore[return-value]


def is_remembered(build: Callable[..., Any], *arguments: Any) -> bool:
    return arguments[:-1] in arguments[-1].remembered.get(inspect.unwrap(build), {})
