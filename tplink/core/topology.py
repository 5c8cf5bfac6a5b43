"""A graph's shape without its names: what indices and kernels see.

Ids run from the highest degree down, and by name within a degree. That puts hubs side by side in memory,
makes "all nodes of at least this degree" a prefix, and depends on nothing but the graph itself.
"""

import inspect
from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from tplink.core.csr import connected_labels, inverse, pack, symmetric_csr, unpack
from tplink.core.events import Events
from tplink.core.pair_space import DirectedPairs, PairSpace, TwoSidedPairs, UnorderedPairs
from tplink.runtime.backends import uses_numba
from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import all_links, sorted_distinct

Builder = TypeVar("Builder", bound=Callable[..., Any])

Result = TypeVar("Result")

Ranks = TypeVar("Ranks", Tensor, np.ndarray)

SORTED_LINKS = 100_000  # up to this many links are sorted by torch; on a CPU, more get a kernel
HUB_DEGREE = 256  # from this degree on, a node's list is also kept in the order of the names
REMEMBERED = 4  # results kept for each graph and function, so that a sweep of a parameter does not pile up
# The names of the link attributes.
WEIGHT = "weight"  # float64, above 0
TIME = "time"  # int64, the rank of the link's first time among all times


def _isolated_twins_last(csr: Csr[Tensor], name_rank: Tensor) -> Tensor:
    """Reorder the empty lists of a directed graph, so that the nodes with no link at all come last."""
    has_list = torch.zeros_like(name_rank, dtype=torch.bool).index_copy_(0, name_rank, csr.starts.diff() > 0)
    is_isolated = ~(has_list | has_list.roll(len(name_rank) // 2))
    return name_rank[is_isolated[name_rank].argsort(stable=True)]


class Topology:
    """A graph as ids and adjacency lists, with the tables that are derived from them.

    In a bipartite graph, the first `num_sources` names are the sources and the rest are the targets. In a
    unipartite one, `num_sources` is None and every node counts as both.

    A directed graph is held as a bipartite one. Each node comes twice: as a source, whose list has its
    outgoing links, and as a target, whose list has its incoming ones. The two are each other's *twin*.
    """

    has_newcomers = False  # true only for `newcomers.WithNewcomers`

    def __init__(
        self, csr: Csr[Tensor], name_rank: Tensor, num_sources: int | None = None, directed: bool = False
    ) -> None:
        self.csr = csr
        self.num_sources = num_sources
        self.two_sided = num_sources is not None  # bipartite or directed
        self.directed = directed
        self.is_target = name_rank >= (num_sources or 0)
        self.name_rank = name_rank  # the name rank of each id
        self.ids = inverse(name_rank)  # the id of each name rank
        self.side_ids = self.ids[:num_sources], self.ids[num_sources:]
        self.degree = csr.starts.diff().double()
        self.num_nodes = len(name_rank)
        self.device = name_rank.device
        self.num_links = len(csr.neighbours) // 2
        self.max_degree = int(csr.starts[1])
        self.pair_space: PairSpace
        if directed:
            self.pair_space = DirectedPairs(self.is_target, self.twin)
        else:
            space = TwoSidedPairs if self.two_sided else UnorderedPairs
            self.pair_space = space(self.is_target, *map(len, self.side_ids))
        self.kind = self.pair_space.kind
        self.link_attributes: dict[str, Tensor] = {}  # each in the order of `named_links`
        self.events: Events | None = None
        # A float64 NumPy array or SciPy CSR array, with a row for each name. Twins share one.
        self.node_features: Any = None
        self.remembered: dict[Any, dict[Hashable, Any]] = {}

    @classmethod
    def from_links(
        cls, x: Tensor, y: Tensor, num_nodes: int, num_sources: int | None, directed: bool = False
    ) -> "Topology":
        """Build a topology from links that are given as pairs of name ranks. They must not be loops."""
        if len(x) > SORTED_LINKS and uses_numba(x.device):
            from tplink_kernels.cpu.build import lists_by_degree

            csr, name_rank = lists_by_degree(x, y, num_nodes)
        else:
            x, y = unpack(sorted_distinct(pack(x.minimum(y), x.maximum(y))))
            degree = x.bincount(minlength=num_nodes) + y.bincount(minlength=num_nodes)
            name_rank = (-degree).argsort(stable=True)
            ids = inverse(name_rank)
            csr = symmetric_csr(ids.index_select(0, x), ids.index_select(0, y), num_nodes)
        if directed:
            name_rank = _isolated_twins_last(csr, name_rank)
        return cls(csr, name_rank, num_sources, directed)

    def to(self, device: torch.device) -> "Topology":
        """Return a copy on a device, without what has been prepared for this one."""
        lists = Csr(*(part.to(device) for part in self.csr))
        moved = Topology(lists, self.name_rank.to(device), self.num_sources, self.directed)
        moved.link_attributes = {name: values.to(device) for name, values in self.link_attributes.items()}
        moved.events = self.events and Events(*(column.to(device) for column in self.events))
        moved.node_features = self.node_features
        if "link_at" in vars(self):
            moved.link_at = self.link_at.to(device)
        return moved

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the graph itself. What indices have prepared for it can be made again."""
        kept = ("link_attributes", "events", "node_features", "link_at")
        attributes = {name: value for name, value in vars(self).items() if name in kept}
        return Topology, (self.csr, self.name_rank, self.num_sources, self.directed), attributes

    @cached_property
    def twin(self) -> Tensor:
        """In a directed graph, the id that each node has on the other side."""
        return self.ids.roll(self.num_nodes // 2).index_select(0, self.name_rank)

    def node_rank(self, name_rank: Ranks) -> Ranks:
        """Turn name ranks into one number for each node. Twins share that of the source."""
        return name_rank % (self.num_nodes // 2) if self.directed else name_rank

    @cached_property
    def has_link(self) -> Tensor:
        """A mask of the nodes that are not isolated. In a directed graph, a link of either twin counts."""
        has_list = self.degree > 0
        return has_list | has_list[self.twin] if self.directed else has_list

    @cached_property
    def never_listed(self) -> Csr[Tensor]:
        """The pairs that are no missing links: the links and, if directed, each node with its twin."""
        if not self.directed:
            return self.csr
        x, y = self.links()
        sources, targets = self.side_ids
        return symmetric_csr(torch.cat([x[x > y], sources]), torch.cat([y[x > y], targets]), self.num_nodes)

    def links(self) -> tuple[Tensor, Tensor]:
        """Return every link in both directions, as ids in the order of the adjacency lists."""
        return all_links(self.csr)

    @cached_property
    def named_links(self) -> tuple[Tensor, Tensor]:
        """The links, each once, as sorted pairs of name ranks. Their order depends on no id or device."""
        a, b = (self.name_rank.index_select(0, end) for end in self.links())
        return unpack(sorted_distinct(pack(a, b)[a < b]))

    def link_numbers(self, a: Tensor, b: Tensor) -> Tensor:
        """Return the position in `named_links` of each link (a, b), which is given by name ranks."""
        return torch.searchsorted(pack(*self.named_links), pack(a.minimum(b), a.maximum(b)))

    @cached_property
    def link_at(self) -> Tensor:
        """The position in `named_links` of the link at each position of the adjacency lists, [2m]."""
        x, y = self.links()
        a, b = (self.name_rank.index_select(0, end) for end in (x, y))
        # Sorted by their ends' names, the two positions of each link lie side by side.
        return inverse(pack(a.minimum(b), a.maximum(b)).argsort()) >> 1

    def prepare_weights(self) -> None:
        """Find `link_at` now if the links have weights or events, so that the first index need not wait."""
        if WEIGHT in self.link_attributes or self.events is not None:
            _ = self.link_at

    def in_list_order(self, of_links: Tensor) -> Tensor:
        """Turn values in the order of `named_links` into one for each position of the adjacency lists."""
        return of_links.index_select(0, self.link_at)

    def positions_of_links(self, x: Tensor, y: Tensor) -> Tensor:
        """Return the position of each y in the list of its x. The pairs must be links."""
        return torch.searchsorted(self._link_keys, pack(x, y))

    @cached_property
    def _link_keys(self) -> Tensor:
        """The packed ids at each position of the adjacency lists, which are in ascending order."""
        return pack(*self.links())

    def sum_by_node(self, on_links: Tensor) -> Tensor:
        """Sum float64 values [2m], in the order of the adjacency lists, over each node's links."""
        return torch.segment_reduce(on_links, "sum", offsets=self.csr.starts, unsafe=True)

    def largest_by_node(self, on_links: Tensor) -> Tensor:
        """Return the largest of such values ≥ 0 among each node's links, or 0 if it has none."""
        return torch.segment_reduce(on_links, "max", offsets=self.csr.starts, unsafe=True, initial=0)

    def sum_over_neighbours(self, values: Tensor) -> Tensor:
        """Sum float64 values [n] over each node's neighbours."""
        return self.sum_by_node(values.index_select(0, self.csr.neighbours))

    def side(self, targets: bool) -> Tensor:
        """Return the ids of the targets or of the sources, by name. If unipartite, both are all ids."""
        source_ids, target_ids = self.side_ids
        return target_ids if targets else source_ids

    @cached_property
    def degree_groups(self) -> tuple[Tensor, Tensor]:
        """The distinct degrees, at most 2√m + 1, and each node's position among them (int32)."""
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
        """The number of two-step walks from each node."""
        return self.sum_over_neighbours(self.degree).long()

    @cached_property
    def walks(self) -> Tensor:
        """The number of three-step walks from each node."""
        return self.sum_over_neighbours(self.wedges.double()).long()


def remember(graph: Topology, kind: Any, key: Hashable, build: Callable[[], Result]) -> Result:
    """Return the result stored under `key`, or build it. A graph keeps its last few of each kind."""
    store = graph.remembered.setdefault(kind, {})
    result = store.pop(key, None)
    if result is None:
        result = build()
    store[key] = result  # inserted again, so that the oldest keys come first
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
    """Return whether a `per_graph` function already has a result for these arguments."""
    return arguments[:-1] in arguments[-1].remembered.get(inspect.unwrap(build), {})
