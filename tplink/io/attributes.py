"""The named attributes of links and nodes, as in GraphML, read as weights, times and node features."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from tplink.errors import TplinkError, quote, unknown
from tplink.graph.sides import plain_title
from tplink.io.extras import lacks
from tplink.io.source import Source
from tplink.io.tables.dates import parse_times
from tplink.io.tables.numbers import RowError
from tplink.io.tables.titles import OTHER_WEIGHT_TITLE, TIME_TITLE, WEIGHT_TITLE
from tplink.io.weights import parse_weights

# The titles that True asks for, the likeliest first. GML and D3 call a link's weight its value.
USUAL_TITLES = {
    "weight": [WEIGHT_TITLE, re.compile("value"), OTHER_WEIGHT_TITLE],
    "time": [TIME_TITLE, re.compile("start")],
}
SURE_TITLES = 2  # a title that fits one of the first patterns gets a note if it is not used
TRUTH_VALUES = {"true": "1", "false": "0"}


class LinkAttributes:
    """Collects those attributes of a file's links that the options `weight` and `time` may mean."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.is_asked = source.options.weight is not None or source.options.time is not None
        self.titles: dict[str, None] = {}  # of all attributes, in the order of the file
        self.defaults: dict[str, str] = {}  # for a link that lacks the attribute, by its title
        self.values: dict[str, dict[int, str]] = {}  # by title, and then by the link's position

    def _fitting(self, option: str, titles: Sequence[str]) -> list[list[str]]:
        """Return the titles that an option may mean, in groups from the best fit to the worst."""
        asked = getattr(self.source.options, option)
        if asked is None or asked is True:
            return [
                [title for title in titles if pattern.fullmatch(plain_title(title))]
                for pattern in USUAL_TITLES[option]
            ]
        return [
            [title for title in titles if title == str(asked)],
            [title for title in titles if title.lower() == str(asked).lower()],
        ]

    def declare(self, title: str) -> None:
        """Take note that links have an attribute of this title."""
        if title not in self.titles:
            self.titles[title] = None
            if self.is_asked and any(any(self._fitting(option, [title])) for option in USUAL_TITLES):
                self.values[title] = {}

    def wants(self, title: str) -> bool:
        """Return whether the values of an attribute are kept."""
        self.declare(title)
        return title in self.values

    def _cells(self, option: str, num_links: int) -> list[str] | None:
        """Return each link's value of the attribute that an option asks for, or None if it is not given."""
        asked = getattr(self.source.options, option)
        groups = self._fitting(option, list(self.titles))
        if asked is None:
            if sure := next(filter(None, groups[:SURE_TITLES]), None):
                self.source.report.offers[option] = f"the attribute {quote(sure[0])}"
            return None
        found = next(filter(None, groups), [])
        if len(found) != 1:
            if not self.titles:
                raise lacks(self.source.label, option)
            if asked is not True:
                raise unknown("link attribute", str(asked), self.titles)
            raise TplinkError(
                f"cannot tell which attribute of {self.source.label} holds the {option}s; name one of"
                f" {quote(list(self.titles))} (--{option}, {option}=)"
            )
        (title,) = found
        self.source.report.notes.append(f"took {option}s from the attribute {quote(title)}")
        default = self.defaults.get(title, "")
        return [self.values[title].get(link, default).strip() for link in range(num_links)]

    def weights(self, num_links: int, link_error: RowError) -> np.ndarray | None:
        """Return the weight of each link, if weights were asked for."""
        cells = self._cells("weight", num_links)
        return None if cells is None else parse_weights(pa.array(cells, pa.large_string()), link_error)

    def times(self, num_links: int, link_error: RowError) -> pd.Series | None:
        """Return the time of each link, if times were asked for."""
        cells = self._cells("time", num_links)
        if cells is None:
            return None
        if "" in cells:
            raise link_error(cells.index(""), "has no time")
        return parse_times(pd.Series(cells), self.source.options.time_format, self.source.label)


def _as_floats(texts: Sequence[str]) -> np.ndarray | None:
    """Return texts as numbers, with 1 for true and 0 for false; or None if one is something else."""
    try:
        return np.array([float(TRUTH_VALUES.get(text.strip().lower(), text)) for text in texts])
    except ValueError:
        return None


def numeric_node_attributes(
    attributes: Mapping[str, Mapping[int, str]],
    defaults: Mapping[str, str],
    names: Sequence[object],
    source: Source,
) -> np.ndarray:
    """Return the attributes that hold only numbers, as a matrix with a row for each of the `names`."""
    source.claim(16 * len(names) * len(attributes))
    columns = {}
    for title, by_node in attributes.items():
        numbers = _as_floats([defaults.get(title, "nan"), *by_node.values()])
        if numbers is None or not (by_node or title in defaults):
            continue
        columns[title] = np.full(len(names), numbers[0])
        columns[title][list(by_node)] = numbers[1:]
        if not (is_finite := np.isfinite(columns[title])).all():
            raise TplinkError(
                f"{source.label}: the node {quote(names[is_finite.argmin()])} has no finite value for the"
                f" feature {quote(title)}; fill it in, or pass the features as a table of their own"
            )
    if not columns:
        raise lacks(source.label, "node_features")
    source.report.notes.append(f"took node features from the attributes {quote(list(columns))}")
    return np.column_stack(list(columns.values()))
