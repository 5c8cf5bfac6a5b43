"""From the cells of some rows of a table to what is kept of them: their names, and values such as times."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, quote
from tplink.graph.origin import LeftOutRows
from tplink.io.lines import mask, matches
from tplink.io.options import ReadOptions
from tplink.io.report import Report
from tplink.io.tables.cells import as_integers_if_plain, is_integer
from tplink.io.tables.conditions import Condition
from tplink.io.tables.numbers import RowError
from tplink.io.tables.titles import (
    TIME_TITLE,
    WEIGHT_TITLE,
    Row,
    columns_if_present,
    label_column,
    link_type_column,
    time_column,
    titled,
    weight_column,
)
from tplink.io.weights import parse_weights

NO_NAME = pa.array(["", "-"])
LABEL_ZERO = r"0([.,]0*)?(e[-+]?0+)?|false"
LABEL_ONE = r"\+?1([.,]0*)?(e[-+]?0+)?|true"


class Chunk(NamedTuple):
    """The rows that are kept of one block of a table."""

    names: list[pa.Array]  # one array for each end, of int64 or text
    values: dict[str, pa.Array]  # the other columns that are needed, by their role: "time", "label", ...
    counts: Counter[str]  # for the report
    left_out: LeftOutRows | None = None  # the rows that did not meet the conditions, if there are any

    @property
    def num_rows(self) -> int:
        return len(self.names[0])


class Selection:
    """The columns of a table that are needed, and the conditions that its rows must meet."""

    def __init__(self, ends: list[int], header: Row | None, num_columns: int, options: ReadOptions) -> None:
        self.ends = ends
        self.header = header or []
        self.num_columns = num_columns
        self.conditions = [Condition.parse(text, header, options.time_format) for text in options.where]
        titles = [header[end] for end in ends if end < len(header)] if header else []
        self.titles = titles if len(set(titles)) == len(ends) else None
        self.value_columns: dict[str, int] = {}  # by role
        if options.time is not None:
            self.value_columns["time"] = time_column(options.time, header)
        if options.weight is not None:
            taken = [*ends, *self.value_columns.values()]
            spare_columns = [column for column in range(num_columns) if column not in taken]
            self.value_columns["weight"] = weight_column(options.weight, header, spare_columns)
            if self.value_columns["weight"] in ends:
                raise TplinkError(
                    f"column {quote(options.weight)} cannot hold both the weights and an end of the links;"
                    " name the ends (--columns, columns=). Positions count from 1"
                )
        self.value_columns |= columns_if_present(options.if_present, header, ends, num_columns)
        if options.directed and (kind := link_type_column(header)) is not None:
            self.value_columns["undirected"] = kind
        for role, column in self.value_columns.items():
            if column >= max(num_columns, len(self.header)) > 0:
                raise TplinkError(
                    f"this table has no column {column + 1} for the {role}s; positions count from 1"
                )
        label = label_column(header)
        # A caller who picks rows by their label has said which of them are links.
        if options.labels and label is not None and label not in self.columns:
            self.value_columns["label"] = label

    @property
    def columns(self) -> list[int]:
        """All columns that are needed, in ascending order."""
        conditions = (condition.column for condition in self.conditions)
        return sorted({*self.ends, *conditions, *self.value_columns.values()})

    def _title(self, column: int) -> str | int:
        """Return what an option would call a column: its title, or else its position from 1."""
        return self.header[column] if column < len(self.header) and self.header[column] else column + 1

    def describe(self, report: Report) -> None:
        """Say which columns are read, and which others hold weights or times."""
        if self.num_columns <= len(self.ends):
            return
        ends = map(repr, self.titles) if self.titles else (str(end + 1) for end in self.ends)
        taken = [f"took names from column {' and '.join(ends)}"]
        for role, pattern in [("weight", WEIGHT_TITLE), ("time", TIME_TITLE)]:
            if role in self.value_columns:
                taken.append(f"{role}s from column {self._title(self.value_columns[role])!r}")
            elif len(found := titled(pattern, self.header)) == 1 and found[0] not in self.ends:
                report.offers[role] = f"the column {self._title(found[0])!r}"
        if "weight" not in self.value_columns and "weight" not in report.offers:
            taken.append("and no weights")
        report.notes.append(", ".join(taken))

    def _checked_values(
        self, cells: Mapping[int, pa.Array], keep: np.ndarray, row_error: RowError
    ) -> dict[str, pa.Array]:
        """Return the other columns of the rows that are kept. One that is left out needs no valid values."""

        def kept_row_error(row: int, problem: str) -> TplinkError:
            return row_error(int(np.flatnonzero(keep)[row]), problem)

        values = {role: cells[column].filter(keep) for role, column in self.value_columns.items()}
        if "weight" in values:
            condition = f"{self._title(self.value_columns['weight'])}>0"
            values["weight"] = pa.array(parse_weights(values["weight"], kept_row_error, condition))
        has_text_times = "time" in values and not is_integer(values["time"])
        if has_text_times and (row := pc.index(values["time"], "").as_py()) >= 0:
            raise kept_row_error(row, "has no time")
        if "undirected" in values:
            values["undirected"] = pa.array(
                matches(values["undirected"].cast(pa.large_string()), "undirected")
            )
        return values

    def _left_out(self, cells: Mapping[int, pa.Array], is_unmet: np.ndarray) -> LeftOutRows:
        """Keep the ends and the tested cells of some rows, so that predictions among them can be marked."""

        def packed(column: int) -> pa.DictionaryArray:
            return cells[column].filter(is_unmet).dictionary_encode()

        tested = {condition.column: self._title(condition.column) for condition in self.conditions}
        titles = {column: f"column {t}" if isinstance(t, int) else t for column, t in tested.items()}
        values = {title: packed(column) for column, title in titles.items()}
        return LeftOutRows(packed(self.ends[0]), packed(self.ends[-1]), values)

    def chunk(self, cells: Mapping[int, pa.Array], row_error: RowError) -> Chunk:
        """Select from the cells of each needed column. They are text or integers, and none is null."""
        names = [as_integers_if_plain(cells[end]) for end in self.ends]
        keep = np.ones(len(names[0]), bool)
        for condition in self.conditions:
            keep &= condition.holds(cells[condition.column].cast(pa.large_string()), row_error)
        num_met = int(np.count_nonzero(keep))
        left_out = self._left_out(cells, ~keep) if num_met < len(keep) else None
        for column in names:
            if not is_integer(column) and len(column) and pc.min(pc.binary_length(column)).as_py() < 2:
                keep &= ~mask(pc.is_in(column, NO_NAME))
        num_kept = int(np.count_nonzero(keep))
        counts = Counter(row=len(keep), unmet=len(keep) - num_met, nameless=num_met - num_kept)
        values = self._checked_values(cells, keep, row_error)
        if "label" in values:
            labels = values["label"].cast(pa.large_string())
            is_zero = matches(labels, LABEL_ZERO)
            counts["other label"] = int(np.count_nonzero(~is_zero & ~matches(labels, LABEL_ONE)))
            values["label"] = pa.array(~is_zero)
        if num_kept < len(keep):
            names = [as_integers_if_plain(column.filter(keep)) for column in names]
        return Chunk(names, values, counts, left_out)


def label_mask(chunks: list[Chunk], report: Report) -> np.ndarray | None:
    """Return whether each row is labelled 1, or None unless the table has a label of only 0 and 1."""
    if not chunks or "label" not in chunks[0].values:
        return None
    is_one = np.concatenate([mask(chunk.values["label"]) for chunk in chunks])
    if not report.counts["other label"]:
        return is_one
    if not is_one.all():
        report.doubts.append("rows labelled 0 count as links, since some labels are neither 0 nor 1")
    return None
