"""Node names: the caller's own, sorted, and the way from a name to its position among them."""

import threading
from bisect import bisect
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.errors import TplinkError, counted, quote
from tplink.graph.inputs import Column
from tplink.runtime.devices import to_numpy

Result = TypeVar("Result")

MANY_NAMES = 2**20  # more may take seconds to encode, if they are not integers
TABLE_SLOTS = 8  # integer names go through a table when it needs no more slots than this for each
NAMES_PER_SEARCH = 200  # searching for one name's place takes as long as sorting so many anew
SORTED_KINDS = {"string", "integer"}  # names of one of these kinds are in their natural order
SHOWN_NAMES = 5
LONGEST_NAME = 2**16  # characters; a result repeats a name in many rows


def as_index(column: Column) -> pd.Index:
    """Return a column of names as a pandas Index."""
    return pd.Index(column.cpu().numpy()) if isinstance(column, Tensor) else column


def _require_short_names(names: pd.Index) -> None:
    """Refuse a name that is longer than the limit."""
    if names.inferred_type == "string" and len(long := names[names.str.len() > LONGEST_NAME]):
        raise TplinkError(f"the name {quote(long[0])} is longer than {LONGEST_NAME:,} characters, the limit")


def _sort_key(name: Any) -> tuple[bool, Any]:
    """Return what a name is sorted by. Integers come before names of other types."""
    return not isinstance(name, int | np.integer), name


def _sorting_order(names: pd.Index) -> np.ndarray:
    """Return the order that sorts the names."""
    if names.inferred_type in SORTED_KINDS:
        return names.argsort()
    keys = list(map(_sort_key, names.tolist()))
    try:
        return np.array(sorted(range(len(keys)), key=keys.__getitem__))
    except TypeError:
        raise TplinkError(
            "node names must be of kinds that can be sorted, such as integers and text"
        ) from None


def _encode_integers(columns: Sequence[Tensor]) -> tuple[Tensor, Sequence[Tensor]]:
    """Return the sorted distinct values, and each column as positions among them."""
    lengths = [len(column) for column in columns]
    low, high = map(int, torch.stack([end for column in columns for end in column.aminmax()]).aminmax())
    if high - low >= TABLE_SLOTS * sum(lengths) // 4:
        values, positions = torch.cat(list(columns)).unique(return_inverse=True)
        return values, positions.split(lengths)
    # Values that lie close together are counted in a table, which is much faster than sorting them.
    slots = [column - low if low else column for column in columns]
    occurs = torch.stack([column.bincount(minlength=high - low + 1) > 0 for column in slots]).any(0)
    values = occurs.nonzero().squeeze(1) + low
    if len(values) == len(occurs):
        return values, slots
    position_of_slot = occurs.cumsum(0) - 1
    return values, [position_of_slot.index_select(0, column) for column in slots]


def _encode_any(columns: Sequence[pd.Index]) -> tuple[pd.Index, np.ndarray]:
    """Return the sorted distinct names, and the columns, end to end, as positions among them."""
    first, *rest = columns
    if any(other.dtype != first.dtype for other in rest):
        # pandas would join signed and unsigned integers as floats.
        first, *rest = (names.astype(object) for names in columns)
    codes, distinct = first.append(rest).factorize()
    names = pd.Index(distinct)
    _require_short_names(names)
    order = _sorting_order(names)
    return names[order], np.argsort(order)[codes]


def _interruptibly(work: Callable[[], Result]) -> Result:
    """Do the work in another thread. Ctrl-C ends the wait for it, though not a long call into Arrow."""
    outcome: Future[Result] = Future()

    def run() -> None:
        """Do the work on this thread, and pass the result or the error to the caller."""
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()


class Names:
    """The sorted names of a graph's nodes, or of one side of them. Integers come before other names."""

    def __init__(self, index: pd.Index, device: torch.device) -> None:
        self.index = index
        self.device = device

    @classmethod
    def encode(cls, columns: Sequence[Column], device: torch.device) -> tuple["Names", Sequence[Tensor]]:
        """Return the names that occur in the columns, and each column as positions among them."""
        tensors = [column.to(device) for column in columns if isinstance(column, Tensor)]
        if len(tensors) == len(columns):
            values, positions = _encode_integers(tensors)
            return cls(as_index(values), device), positions
        lengths = [len(column) for column in columns]
        indexes = [as_index(column) for column in columns]
        if sum(lengths) < MANY_NAMES:
            names, joined = _encode_any(indexes)
        else:
            names, joined = _interruptibly(lambda: _encode_any(indexes))
        return cls(names, device), torch.from_numpy(joined).to(device).split(lengths)

    @cached_property
    def _integers(self) -> Tensor:
        """The names as a tensor, if they are all integers."""
        return torch.from_numpy(self.index.to_numpy(copy=True)).to(self.device)

    @cached_property
    def _position_table(self) -> Tensor:
        """For each integer from the least name to the greatest, its position or -1."""
        low, high = self._range
        table = self._integers.new_full((high - low + 1,), -1)
        table[self._integers - low] = torch.arange(len(self.index), device=self.device)
        return table

    @cached_property
    def _position_by_text(self) -> pd.Series:
        """The position of each name, looked up by the name written as text."""
        positions = pd.Series(np.arange(len(self.index)), self.index.astype(str))
        return positions[~positions.index.duplicated()]

    @cached_property
    def _range(self) -> tuple[int, int]:
        """The smallest and the largest of integer names."""
        return int(self.index[0]), int(self.index[-1])

    @cached_property
    def _is_gapless(self) -> bool:
        """True if the names are consecutive integers."""
        return self.index.dtype == np.int64 and self._range[1] - self._range[0] < len(self.index)

    def _find_integers(self, values: Tensor) -> Tensor:
        """Return the position of each integer among the names, or -1 if it is not one of them."""
        low, high = self._range
        if high - low >= TABLE_SLOTS * len(self.index):
            positions = torch.searchsorted(self._integers, values.contiguous())
            positions.clamp_(max=len(self.index) - 1)
            return torch.where(self._integers[positions] == values, positions, -1)
        inside = values.clamp(low, high)
        positions = inside - low if self._is_gapless else self._position_table.index_select(0, inside - low)
        return positions.masked_fill_(inside != values, -1)

    def _find_any(self, values: pd.Index) -> Tensor:
        """Return the position of each value among the names, or -1 if it is not one of them."""
        codes, distinct = values.factorize()
        positions = self.index.get_indexer(pd.Index(distinct))
        if (missing := positions < 0).any():  # a file cannot tell the name 7 from the name "7"
            positions[missing] = self._position_by_text.reindex(distinct[missing].astype(str), fill_value=-1)
        return torch.from_numpy(positions[codes]).to(self.device)

    def find(self, column: Column) -> Tensor:
        """Return the position of each name, or -1 for an unknown one."""
        if isinstance(column, Tensor) and self.index.dtype == np.int64:
            return self._find_integers(column.to(self.device))
        return self._find_any(as_index(column))

    def positions(self, column: Column, what: str) -> Tensor:
        """Return the position of each name. An unknown one is an error, whose message starts with `what`."""
        if isinstance(column, Tensor) and column.numel() and self._is_gapless:
            first, last = self._range
            low, high = map(int, column.aminmax())
            if first <= low and high <= last:
                return (column - first if first else column).to(self.device)
        positions = self.find(column)
        if len(positions) and int(positions.min()) < 0:
            raise self._unknown_error(as_index(column)[(positions < 0).cpu().numpy()].unique(), what)
        return positions

    def _unknown_error(self, unknown: pd.Index, what: str) -> TplinkError:
        """Return the error that lists unknown names, beside an example of a known one."""
        shown = ", ".join(map(quote, unknown[:SHOWN_NAMES].tolist()))
        more = ", ..." if len(unknown) > SHOWN_NAMES else ""
        message = (
            f"{what}: {counted(len(unknown), 'unknown node')}: {shown}{more}."
            f" The graph's nodes have names such as {quote(self.index[:1].tolist()[0])}"
        )
        if what.startswith("pairs"):
            message += "; --unknown isolated (unknown='isolated') scores others as isolated"
        return TplinkError(message)

    def extended(self, columns: Sequence[Column]) -> tuple["Names", Tensor]:
        """Return these names together with those in the columns, and the new positions of the old names."""
        new = [as_index(column)[(self.find(column) < 0).cpu().numpy()] for column in columns]
        new = [some for some in new if len(some)]
        if not new:
            return self, torch.arange(len(self.index), device=self.device)
        if NAMES_PER_SEARCH * sum(map(len, new)) < len(self.index):
            more = Names.encode(new, self.device)[0].index
            kinds = {self.index.inferred_type, more.inferred_type}
            if kinds <= SORTED_KINDS and (len(kinds) == 2 or more.dtype == self.index.dtype):
                return self._with_few_more(more)
        names, positions = Names.encode([self.index, *new], self.device)
        return names, positions[0]

    def _with_few_more(self, more: pd.Index) -> tuple["Names", Tensor]:
        """Do the work of `extended` for a few sorted new names, without sorting the old ones."""
        places = [bisect(self.index, _sort_key(name), key=_sort_key) for name in more]
        old = np.arange(len(self.index))
        order = np.insert(old, places, len(old) + np.arange(len(more)))
        positions = torch.from_numpy(np.flatnonzero(order < len(old))).to(self.device)
        return Names(self.index.append(more).take(order), self.device), positions

    def at(self, positions: Tensor) -> pd.Index:
        """Return the names at the given positions."""
        if self.index.dtype != np.int64:
            return self.index.take(to_numpy(positions))
        return pd.Index(to_numpy(self._integers.index_select(0, positions)), copy=False)
