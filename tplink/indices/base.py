"""What an index is."""

import dataclasses
import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from torch import Tensor

from tplink import ops
from tplink.errors import TplinkError, quote
from tplink.pairs import Pairs
from tplink.scans import FullScan, NearbyScan, Scan
from tplink.topology import Topology


class Index(ABC):
    """A score for pairs of nodes, the same in both directions.

    Subclass it and write `score`. In a dataclass, the fields are the index's parameters.
    """

    name: ClassVar[str] = "index"
    needs_common_neighbour: ClassVar[bool] = False  # True lets rankings skip all other pairs
    bytes_per_link: ClassVar[int] = 0  # the peak of what it prepares for a graph

    @abstractmethod
    def score(self, pairs: Pairs) -> Tensor:
        """One value for each pair. NaN, as from 0/0, counts as 0."""

    def scan(self, graph: Topology, sources: Tensor | None) -> Scan:
        """How to find the best pairs: of each of the sources or, with None, of the whole graph."""
        return (NearbyScan if self.needs_common_neighbour else FullScan)(graph, self.checked_score)

    def checked_score(self, pairs: Pairs) -> Tensor:
        values = self.score(pairs)
        if not isinstance(values, Tensor) or values.shape != pairs.x.shape:
            raise TplinkError(f"{self}: score must return a tensor with one value for each pair")
        values = values.detach().to(pairs.degree)
        if not math.isfinite(values.sum()):
            if values.isinf().any():
                raise TplinkError(f"{self}: a score is infinite; check for a division by 0 or an overflow")
            values = values.nan_to_num(0)
        return values

    def rounded_score(self, pairs: Pairs) -> Tensor:
        return ops.round_scores(self.checked_score(pairs))

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        """Each parameter's default."""
        return (
            {field.name: field.default for field in dataclasses.fields(cls)}
            if dataclasses.is_dataclass(cls)
            else {}
        )

    def __str__(self) -> str:
        changed = (key for key, default in self.parameters().items() if getattr(self, key) != default)
        return self.name + "".join(f":{key}={getattr(self, key)}" for key in changed)


def require_between(index: Index, parameter: str, low: float, high: float) -> None:
    value = getattr(index, parameter)
    if not low <= value <= high:
        raise TplinkError(f"{index.name}: {parameter} must be from {low:g} to {high:g}, not {quote(value)}")


def finite(values: Tensor) -> Tensor:
    """A weight such as 1/0 or 1/log 1 counts as 0."""
    return torch.nan_to_num(values, posinf=0)
