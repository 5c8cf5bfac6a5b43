"""The best pairs found so far, and from them the thresholds that a new pair must beat."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.topology import Topology
from tplink_kernels.arrays import Csr, Entries, Wanted, beats_threshold
from tplink_kernels.ragged import sort_stably

SMALL_TOP_K = 4096  # with fewer entries than this, new pairs are sorted in at once


def first_of_each(keys: Tensor) -> Tensor:
    """Return the position where each distinct key first occurs, in the order of the keys."""
    keys, order = sort_stably(keys)
    return order[keys != torch.cat([keys[:1] - 1, keys[:-1]])]


def last_of_full_rows(entries: Entries, size: int) -> Entries:
    """Return the last entry of each row that has `size` entries. No row may have more."""
    late = entries.take(slice(size - 1, None))
    return late.take(late.x == entries.x[: len(late.x)])


class TopK(ABC):
    """The best `top` pairs found so far, in one list or in a list for each node."""

    rows: Tensor  # where the search starts
    sources: Tensor | None  # the nodes that get a list each; None for one list in all

    def __init__(
        self, graph: Topology, known: Csr[Tensor], target: Tensor, top: int, threshold: float
    ) -> None:
        self.graph = graph
        self.known = known  # the pairs that are never listed
        self.target = target  # bool [n]: the nodes that may be listed as targets
        self.top = top
        # For each row [n], the score that a new pair must reach, and the name rank that decides a tie.
        self.threshold = torch.full_like(graph.degree, threshold)
        self.threshold_name = torch.zeros_like(graph.name_rank)
        self.best = Entries.none(graph.device)
        self.offered: list[Entries] = []
        # bool [n]: if one list is searched in shards, the rows of this shard.
        self.row_mask: Tensor | None = None

    def wanted(self, keep: int, mirrored: bool = False) -> Wanted[Tensor]:
        """Describe to a kernel which entries could enter the lists: at most `keep` of each row."""
        once = self.sources is None and not mirrored
        keep = min(keep, self.graph.num_nodes)
        return Wanted(
            known=self.known,
            target=self.target,
            threshold=self.threshold,
            threshold_name=self.threshold_name,
            name_rank=self.graph.name_rank,
            keep=keep,
            once=once,
            mirrored=mirrored,
        )

    def may_enter(self, scored: Entries) -> Tensor:
        """Return a mask of the pairs that are worth offering."""
        return self.target[scored.y]

    def add(self, scored: Entries) -> None:
        """Offer pairs, in any order and perhaps not new. Long lists sort them in only once many have come."""
        scored = scored.take((scored.value >= self.threshold.index_select(0, scored.x)) & (scored.value != 0))
        self.offered.append(scored)
        if (
            len(self.best.x) < SMALL_TOP_K
            or sum(len(part.x) for part in self.offered) > len(self.best.x) // 2
        ):
            self.settle()

    def settle(self) -> None:
        """Sort all offered pairs into the lists, and raise the thresholds."""
        if any(len(part.x) for part in self.offered):
            self.set_best(self.best_of(Entries.join([self.best, *self.offered])))
        self.offered = []

    @abstractmethod
    def best_of(self, found: Entries) -> Entries:
        """Return the lists that these entries make, in order and without repeats."""

    @abstractmethod
    def set_best(self, best: Entries) -> None:
        """Take these lists, and raise the thresholds to their ends."""

    @abstractmethod
    def list_of(self, x: Tensor) -> Tensor:
        """Return the number of the list that each source's pairs go to."""

    @abstractmethod
    def most_entries(self, row_sizes: Tensor) -> int:
        """Return a bound on the length of the result, given a bound on the length of each row [n]."""

    @abstractmethod
    def emptied(self, top: int | None = None) -> "TopK":
        """Return an empty top-k for the same request, with lists of length `top` if that is given."""

    def of_sources(self, sources: Tensor) -> "PerNodeTopK":
        """Return an empty top-k with the same targets and length, and a list for each of these sources."""
        return PerNodeTopK(self.graph, self.known, self.target, self.top, sources)

    def list_by_list(self, entries: Entries) -> Entries:
        """Sort entries by their lists, and keep the order within each."""
        return entries.take(sort_stably(self.list_of(entries.x).int())[1])

    def short_lists(self, entries: Entries) -> int:
        """Count the lists that have fewer than `top` of these entries."""
        lists = 1 if self.sources is None else len(self.sources)
        return lists - int((self.list_of(entries.x).bincount() >= self.top).sum())


class GlobalTopK(TopK):
    """One list for the whole graph.

    Each pair is turned so that its target is a candidate. If both ends are, the target is the later name.
    No pair is listed that has an end among the ids `closed`.
    """

    def __init__(
        self, graph: Topology, known: Csr[Tensor], target: Tensor, top: int, closed: Tensor | None = None
    ) -> None:
        super().__init__(graph, known, target, min(top, graph.num_nodes**2 // 2 + 1), -torch.inf)
        self.sources = None
        self.rows = graph.pair_space.source_ids()
        self.candidates = target  # as asked for, even if some are then left out
        self.first_threshold = self.threshold
        self.closed = closed
        if closed is not None:
            self.leave_out(closed)

    def leave_out(self, nodes: Tensor) -> None:
        """Search no pair of these nodes, which are known not to be in the list."""
        if len(nodes):
            self.target = self.target.index_fill(0, nodes, False)
            self.threshold = self.first_threshold = self.first_threshold.index_fill(0, nodes, torch.inf)
            self.rows = self.rows[self.first_threshold[self.rows] < torch.inf]

    def list_of(self, x: Tensor) -> Tensor:
        return torch.zeros_like(x)

    def most_entries(self, row_sizes: Tensor) -> int:
        return min(self.top, int(row_sizes.clamp(max=self.graph.num_nodes).sum()))

    def emptied(self, top: int | None = None) -> TopK:
        return GlobalTopK(self.graph, self.known, self.candidates, top or self.top, self.closed)

    def best_of(self, found: Entries) -> Entries:
        name_rank = self.graph.name_rank
        if len(found.x) > 4 * self.top:  # a pair comes at most thrice: from before, and from each end
            found = found.take(found.value >= found.value.topk(3 * self.top, sorted=False).values.min())
        x, y = found.x, found.y
        is_reversed = self.target[x] & (~self.target[y] | (name_rank[x] > name_rank[y]))
        x, y = torch.where(is_reversed, y, x), torch.where(is_reversed, x, y)
        found = Entries(x, y, found.value).take(
            first_of_each(name_rank[x] * self.graph.num_nodes + name_rank[y])
        )
        return found.take(found.value.argsort(descending=True, stable=True)[: self.top])

    def set_best(self, best: Entries) -> None:
        self.best = best
        name_rank = self.graph.name_rank
        if len(best.x) == self.top:
            # To win a tie, one end's name must not come after the last source's.
            last_source = name_rank[best.x[-1:]]
            self.threshold = self.first_threshold.maximum(best.value[-1:])
            self.threshold_name = torch.where(name_rank <= last_source, self.graph.num_nodes, last_source + 1)


class TieCounter(GlobalTopK):
    """A top-k that lists nothing, but counts the pairs of one score. No row may be searched twice."""

    def __init__(self, graph: Topology, known: Csr[Tensor], score: float) -> None:
        super().__init__(graph, known, graph.is_target, graph.num_nodes)
        self.threshold.fill_(score)
        self.threshold_name.fill_(graph.num_nodes)
        self.score = score
        self.count = 0

    def most_entries(self, row_sizes: Tensor) -> int:
        return 0

    def add(self, scored: Entries) -> None:
        """Count the pairs that have the score, each once."""
        # Some scans offer a pair from both of its rows. All offer it from the row of its larger id.
        is_own_row = (scored.x > scored.y) | ~self.target[scored.x]
        self.count += int(((scored.value == self.score) & is_own_row).sum())


class PerNodeTopK(TopK):
    """A list for each source, in the order of the sources."""

    def __init__(
        self, graph: Topology, known: Csr[Tensor], target: Tensor, top: int, sources: Tensor
    ) -> None:
        super().__init__(graph, known, target, min(top, graph.num_nodes), torch.inf)
        self.rows = self.sources = sources
        self.list_number = torch.full_like(graph.name_rank, -1)
        self.list_number[sources] = torch.arange(len(sources), device=graph.device)
        self.first_threshold = self.threshold.index_fill_(0, sources, -torch.inf)

    def may_enter(self, scored: Entries) -> Tensor:
        return beats_threshold(self.wanted(self.top), *scored)

    def list_of(self, x: Tensor) -> Tensor:
        return self.list_number.index_select(0, x)

    def most_entries(self, row_sizes: Tensor) -> int:
        return int(row_sizes[self.rows].clamp(max=self.top).sum())

    def emptied(self, top: int | None = None) -> TopK:
        return PerNodeTopK(self.graph, self.known, self.target, top or self.top, self.rows)

    def best_of(self, found: Entries) -> Entries:
        found = found.take(first_of_each(self.list_of(found.x) * self.graph.num_nodes + found.y))
        return ops.select(found, self.wanted(self.top)._replace(threshold=self.first_threshold))

    def set_best(self, best: Entries) -> None:
        self.best = best
        last = last_of_full_rows(best, self.top)
        self.threshold = self.first_threshold.index_put((last.x,), last.value)
        self.threshold_name[last.x] = self.graph.name_rank[last.y]
