"""The rows of an explanation that are words: single terms with labels, and the sums of topics."""

import re
from typing import Any

from tplink.explanation.paths import Row, by_size, path_rows
from tplink.graph.graph import Graph
from tplink.indices import Pairs
from tplink.indices.terms import X_NAME, Y_NAME, Terms, Topic
from tplink.runtime.memory import Memory

NAMED_PARTNERS = 10
KEPT_PATHS = 6  # of three steps, for the picture


def _with_names(text: str, names: list[Any]) -> str:
    """Fill in the names of the pair's ends."""
    ends = {X_NAME: str(names[0]), Y_NAME: str(names[1])}
    return re.sub("|".join(map(re.escape, ends)), lambda end: ends[end[0]], text)


def labelled_rows(part: Terms, names: list[Any]) -> list[Row]:
    """Make a row for each term that has a label."""
    meanings = [_with_names(meaning, names) for meaning in part.meanings or []]
    return [
        Row(_with_names(label, names), None, None, value, meanings[number] if meanings else None)
        for number, (label, value) in enumerate(zip(part.labels or [], part.values.tolist()))
    ]


def main_paths(graph: Graph, pair: Pairs, topic: Topic, memory: Memory) -> list[Row]:
    """Return the largest of a topic's paths. The others, which can be millions, never become rows."""
    largest = []
    for part in topic.paths:
        kept = part.values.argsort(descending=True, stable=True)[:NAMED_PARTNERS]
        largest.append(part._replace(values=part.values[kept], inner=part.inner[kept]))
    rows = by_size(path_rows(graph, pair, [part for part in largest if len(part.values)], memory))
    partners = list(dict.fromkeys(row.first for row in rows if row.second is None))[:NAMED_PARTNERS]
    return [row for row in rows if row.first in partners] if partners else rows[:KEPT_PATHS]


def topic_row(topic: Topic, total: float, paths: list[Row], names: list[Any]) -> Row:
    """Make the one row of a topic. It names the middle nodes of its main `paths`, or the first long path."""
    term = _with_names(topic.label, names)
    if paths:
        is_short = paths[0].second is None
        named = paths if is_short else paths[:1]
        examples = dict.fromkeys(str(row.first) if is_short else row.term for row in named)
        is_complete = len(named) == sum(len(part.values) for part in topic.paths)
        term += (": " if is_complete else ", such as ") + ", ".join(examples)
    return Row(term, None, None, total, _with_names(topic.meaning, names))
