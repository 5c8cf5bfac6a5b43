"""The base class of indices, and the helpers that they share."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self, cast

import torch
from torch import Tensor

from tplink.core.pair_space import BIPARTITE, UNIPARTITE
from tplink.core.pairs import CopiedPairs, Pairs
from tplink.core.path_weights import AnyPathWeights, short_walks
from tplink.core.topology import Topology
from tplink.errors import TplinkError, quote
from tplink.indices.tags import Tag
from tplink.indices.terms import Terms, whole
from tplink.runtime.memory import Memory, spare
from tplink.scans import FormulaScan, FullScan, NearbyScan, Scan, ThreeStepScan
from tplink_kernels.arrays import ALMOST_ZERO, HALF, Contribution

TOGETHER = 8  # the most settings of one index that share a pass over the pairs


class Workload(NamedTuple):
    """All that a call will ask of an index: the scores of the pairs (x, y) or, without y, the rows x."""

    x: Tensor
    y: Tensor | None
    memory: Memory
    promised: int  # bytes, beside those that the index takes
    one_list: bool = False  # the rows compete for one list

    def spare(self) -> int:
        """Return the bytes that the index may still take and keep."""
        return spare(self.x.device, self.memory, self.promised)


class Index(ABC):
    """A score for pairs of nodes, the same in both directions unless the graph is bipartite or directed.

    Subclass it and write `score`. In a dataclass, the fields are the index's parameters.

    Attributes:
        name: The word that names the index in strings and reports.
        kinds: The kinds of graph that it suits: any of "unipartite", "bipartite" and "directed".
        reach: 2 or 3 if pairs that are more steps apart score 0, and otherwise 0. Directed graphs ignore it.
        lists_zero: Whether a pair that scores 0 may appear in a ranking.
        tags: Where it takes part without being named, such as "auto" and "stack".
        terms_add_up_to: What the sum of its `terms` is called in an explanation.
        bytes_per_link: The peak memory, for each link, of what it prepares for a graph.
        spare_proposals: If it has `proposers`, how many pairs each lists for a node beyond twice `top`.
    """

    name: ClassVar[str] = "index"
    kinds: ClassVar[tuple[str, ...]] = (UNIPARTITE, BIPARTITE)
    lists_zero: ClassVar[bool] = False
    tags: ClassVar[tuple[str | Tag, ...]] = ()
    terms_add_up_to: ClassVar[str] = "score"
    bytes_per_link: ClassVar[int] = 0
    spare_proposals = 10

    @property
    def reach(self) -> int:
        """The steps, 2 or 3, beyond which all pairs score 0 and can be skipped; 0 for no such limit."""
        return 0

    @abstractmethod
    def score(self, pairs: Pairs) -> Tensor:
        """Score a batch of pairs.

        Args:
            pairs: The P pairs, with facts about them such as `common`, `kx` and `ky`.

        Returns:
            A tensor [P] in which higher means more likely to be a link. NaN, as from 0/0, counts as 0.
        """

    @classmethod
    def score_each(cls, indices: Sequence[Self], pairs: Pairs) -> Iterator[Tensor]:
        """Yield the scores of several settings of this class, which may share work in groups of TOGETHER."""
        return (index.score(index._own_view(pairs)) for index in indices)

    @property
    def takes_newcomers(self) -> bool:
        """Whether it can score a node's links while that node is in no other node's list.

        Any other index gets a graph that is rebuilt with the new nodes of `recommend(new=)`.
        """
        return self.reach == 2 or (self.reach == 3 and self.is_built_in)

    def terms(self, pair: Pairs) -> list[Terms]:
        """Split the score of one pair into terms that add up to it, for `explain`."""
        return whole(self.checked_score(pair))

    def proposers(self, graph: Topology) -> list["Index"]:
        """Return the cheap indices, if any, whose best pairs are all that a ranking by this one considers."""
        return []

    def choices(self, graph: Topology, workload: Workload) -> dict[str, Any]:
        """Return the parameters that fix what `prepare` would choose, for all shards of a job to share."""
        return {}

    def tells_leaves_apart(self, graph: Topology) -> bool:
        """Say whether two nodes whose only neighbour is the same may score differently."""
        return not (self.reach and self.is_built_in)

    def half(self, graph: Topology) -> AnyPathWeights | None:
        """Return F if the score is (F·A)[x, y] + (F·A)[y, x], so that each end's shard can expand it."""
        return None

    def contribution(self, graph: Topology) -> Contribution[Tensor] | None:
        """Return the most that a neighbour of one end adds to a three-step score, if that is known."""
        return None

    def solve_steps(self, graph: Topology) -> float:
        """Return the work for each node that is asked about, beyond its two-step paths."""
        return 0

    def prepare(self, graph: Topology, workload: Workload) -> None:  # noqa: B027
        """Choose a method for the whole job and report it. This is called before the first batch."""

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        """Return the scans that find the best pairs of each source or, with None, of the whole graph.

        Each pair that has a score must be covered by one of the scans.
        """
        if graph.directed:
            return [FullScan(graph, self.ranking_score)]
        if self.reach == 2:
            return [NearbyScan(graph, self.ranking_score)]
        if self.reach == 3:
            walks = ThreeStepScan(graph, short_walks(graph))
            return [FormulaScan(walks, lambda pairs, _: self.ranking_score(pairs), exact=True)]
        return [FullScan(graph, self.ranking_score)]

    def table_bytes(self, graph: Topology) -> int:
        """Estimate the peak bytes of what the index prepares for a graph."""
        return self.bytes_per_link * graph.num_links

    def memory_hint(self, graph: Topology) -> str:
        """Return advice for a user whose job does not fit in memory."""
        return ""

    def checked(self, values: Tensor, pairs: Pairs) -> Tensor:
        """Return the result of `score` as float64 with NaN as 0. Refuse a wrong shape or infinity."""
        if not isinstance(values, Tensor) or values.shape != pairs.x.shape:
            raise TplinkError(f"{self}: score must return a tensor with one value for each pair")
        values = values.detach().to(pairs.degree)
        if not math.isfinite(values.sum()):
            if values.isinf().any():
                raise TplinkError(f"{self}: a score is infinite; check for a division by 0 or an overflow")
            values = values.nan_to_num(0)
        return values

    @property
    def is_built_in(self) -> bool:
        """Whether the class is tplink's own. A user's is guarded against mistakes that spoil results."""
        return type(self).__module__.startswith("tplink.")

    def _own_view(self, pairs: Pairs) -> Pairs:
        """Return the pairs as this index may see them. A user's index gets copies of the shared tensors."""
        return pairs if self.is_built_in else cast(Pairs, CopiedPairs(pairs))

    def checked_score(self, pairs: Pairs) -> Tensor:
        """Return `score` as finite float64 values."""
        return self.checked(self.score(self._own_view(pairs)), pairs)

    def ranking_score(self, pairs: Pairs) -> Tensor:
        """Return the scores for a ranking, with zeros marked to be kept if the index lists them."""
        values = self.checked_score(pairs)
        return keep_zeros(values) if self.lists_zero else values

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        """Return the default of each parameter, by its name."""
        if not dataclasses.is_dataclass(cls):
            return {}
        own_first = sorted(dataclasses.fields(cls), key=lambda field: field.kw_only is True)
        return {field.name: field.default for field in own_first if field.repr}

    def __str__(self) -> str:
        changed = (key for key, default in self.parameters().items() if getattr(self, key) != default)
        return self.name + "".join(f":{key}={getattr(self, key)}" for key in changed)


def scores_from(index: Index, pair: Pairs, node: Tensor, others: Tensor) -> Tensor:
    """Score one node against others, in the graph and workspace of `pair`. With itself it scores 0."""
    scores = torch.zeros_like(others).double()
    is_other = others != node
    pairs = Pairs(pair.graph, node.expand(int(is_other.sum())).contiguous(), others[is_other], pair.workspace)
    index.prepare(pair.graph, Workload(pairs.x, pairs.y, None, pair.workspace))
    scores[is_other] = index.checked_score(pairs)
    return scores


def require_between(index: Index, parameter: str, low: float, high: float) -> None:
    """Raise an error unless a parameter of the index is from `low` to `high`."""
    value = getattr(index, parameter)
    if not low <= value <= high:
        raise TplinkError(f"{index.name}: {parameter} must be from {low:g} to {high:g}, not {quote(value)}")


def require_choice(index: Index, parameter: str, choices: list[str]) -> None:
    """Raise an error unless a parameter of the index is one of the choices."""
    if (value := getattr(index, parameter)) not in choices:
        raise TplinkError(f"{index.name}: {parameter} must be {' or '.join(choices)}, not {quote(value)}")


def snapped(values: Tensor, steps: float) -> Tensor:
    """Round to multiples of 1/steps. Where terms cancel, finer digits are noise that would split ties."""
    return (values * steps).add_(HALF).floor_().div_(steps)


def keep_zeros(values: Tensor) -> Tensor:
    """Replace each 0 by ALMOST_ZERO, because rankings drop true zeros."""
    return torch.where(values.abs() < ALMOST_ZERO, ALMOST_ZERO, values)
