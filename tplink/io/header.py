"""Whether a table starts with a header, and which of its columns hold the names."""

import re
from collections.abc import Callable

from tplink.io.separators import INTEGER

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_WORDS = (
    "source|target|src|dst|tgt|dest|destination|from|to|start|end|head|tail|parent|child|node|vertex|name|id"
    "|gene|protein|interactor|symbol|bait|prey|user|item|person|author|drug|candidate|movie|product"
    "|customer|event|place|compound|disease"
)
_COLUMN_NAME = re.compile(rf"(({_WORDS})s?){{1,3}}[12ab]?")
_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("sourceid", "targetid"), ("node1", "node2")]
_ROW_LABELS = {"", "id", "index", "row", "edge", "edgeid"}
TITLE_ROWS = 10


def _plain(field: str) -> str:
    return re.sub(r"[\W_]", "", field.lower())


def name_columns(header: list[str], width: int) -> list[int]:
    """Those called source and target, or the like; else the first, after a column that numbers the rows."""
    labels = [_plain(field) for field in header]
    for ends in _ENDS if width == 2 else []:
        if all(end in labels for end in ends):
            return [labels.index(end) for end in ends]
    numbered = len(labels) > width and labels[0] in (_ROW_LABELS if width == 2 else {""})
    first = int(numbered and (not labels[0] or all(map(_COLUMN_NAME.fullmatch, labels[1:3]))))
    return list(range(first, first + width))


def has_column_names(row: list[str], width: int) -> bool:
    return len(row) >= width and all(_COLUMN_NAME.fullmatch(_plain(row[i])) for i in name_columns(row, width))


def _starts_a_series(row: list[str], below: list[list[str]], width: int) -> bool:
    """As in `user1 item1` above `user2 item7`."""
    stems = [_plain(row[i])[:-1] for i in name_columns(row, width) if _plain(row[i])[-1] in "12ab"]
    series = re.compile(f"({'|'.join(stems)})(\\d+|[a-z])")
    return bool(stems) and any(series.fullmatch(_plain(name)) for other in below for name in other[:width])


def _labels_numbers(row: list[str], below: list[list[str]], width: int) -> bool:
    """Whether the row has words above columns of numbers: above all the names, or above another column."""

    def word_above(column: int, pattern: re.Pattern[str]) -> bool:
        cells = [other[column] for other in below if len(other) > column and other[column]]
        return bool(cells) and all(map(pattern.fullmatch, cells)) and not NUMBER.fullmatch(row[column])

    names = name_columns(row, width)
    if len(row) < width or not all(row[i] and not NUMBER.fullmatch(row[i]) for i in names):
        return False
    others = (
        i for i in range(len(row)) if i not in names and row[i].lower() not in ("", "na", "nan", "null", "-")
    )
    return all(word_above(i, INTEGER) for i in names) or any(word_above(i, NUMBER) for i in others)


def find_header(rows: list[list[str]], width: int, is_node: Callable[[str, int], bool]) -> int | None:
    """Which of the first rows is the header; those above it are titles.

    is_node(name, row) says whether a name is known to be a node's, from the rows below that one or otherwise.
    """
    for number, row in enumerate(rows[:TITLE_ROWS]):
        if row == ["", "0", "1"]:  # as pandas writes unnamed columns
            return number
        below = rows[number + 1 :]
        if (has_column_names(row, width) and not _starts_a_series(row, below, width)) or _labels_numbers(
            row, below, width
        ):
            above = [name for title in rows[:number] for name in title[:width] if not NUMBER.fullmatch(name)]
            names = [row[i] for i in name_columns(row, width)]
            return None if any(is_node(name, number) for name in [*above, *names] if name) else number
        if _is_data(row, below, width):
            return None
    return None


def _is_data(row: list[str], below: list[list[str]], width: int) -> bool:
    """A title has too few fields, or another number of them than the last row."""
    filled = [field for field in row if field]
    return len(filled) >= width and (
        all(map(NUMBER.fullmatch, filled[:width])) or not below or len(row) == len(below[-1])
    )
