"""The file that a graph was read from, and the rows of it that a condition left out."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()


class LeftOutRows(NamedTuple):
    """The rows of one block of a file that did not meet the conditions. Each distinct cell is held once."""

    sources: pa.DictionaryArray
    targets: pa.DictionaryArray
    cells: dict[str, pa.DictionaryArray]  # the columns that the conditions test, by their titles

    @property
    def nbytes(self) -> int:
        """The memory that these rows take."""
        return sum(column.nbytes for column in [self.sources, self.targets, *self.cells.values()])

    def turned(self) -> "LeftOutRows":
        """Return the rows with their two ends exchanged."""
        return LeftOutRows(self.targets, self.sources, self.cells)

    def values(self, rows: np.ndarray) -> list[str]:
        """Describe some of the rows by their tested cells, as in "score=0.4; type=physical"."""
        columns = [
            [f"{title}={cell}" for cell in column.take(rows).to_pylist()]
            for title, column in self.cells.items()
        ]
        return list(map("; ".join, zip(*columns)))


def _positions(column: pa.DictionaryArray, names: pa.Array) -> np.ndarray:
    """Return the position of each cell among the names, or -1."""
    of_distinct = pc.index_in(column.dictionary.cast(TEXT), names).fill_null(-1)
    return of_distinct.to_numpy().astype(np.int64)[column.indices.to_numpy()]


class Origin(NamedTuple):
    """What `load` knows about a graph's file."""

    name: str  # of the file, without its folder
    path: str | None = None  # None unless the content is a file on disk as it stands
    reading: str = ""  # the note that says what was read, dropped and ignored
    conditions: tuple[str, ...] = ()
    left_out: tuple[LeftOutRows, ...] = ()

    def left_out_values(self, pairs: pd.DataFrame, either_way: bool) -> np.ndarray:
        """Return for each pair the tested cells of its first row that was left out, or "" if it has none.

        With `either_way`, a row also stands for the reverse of its pair. Names are compared as text.
        """
        ends = pd.concat([pairs["source"].astype(str), pairs["target"].astype(str)])
        numbers, distinct = ends.factorize()
        names = pa.array(distinct.tolist(), TEXT)

        def keys(x: np.ndarray, y: np.ndarray) -> np.ndarray:
            """Return one number for each pair of positions among the names."""
            first, second = (np.minimum(x, y), np.maximum(x, y)) if either_way else (x, y)
            return first * len(names) + second

        key_of_pair, distinct_keys = pd.factorize(keys(numbers[: len(pairs)], numbers[len(pairs) :]))
        wanted = pd.Index(distinct_keys)
        values = np.full(len(wanted), "", object)
        for block in reversed(self.left_out):  # so that an earlier row replaces a later one
            x, y = _positions(block.sources, names), _positions(block.targets, names)
            rows = np.flatnonzero((x >= 0) & (y >= 0))
            found, first = np.unique(wanted.get_indexer(pd.Index(keys(x[rows], y[rows]))), return_index=True)
            values[found[found >= 0]] = block.values(rows[first[found >= 0]])
        return values[key_of_pair]
