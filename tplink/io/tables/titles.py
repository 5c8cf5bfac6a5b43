"""What the titles in a header say about the columns. `width` is the number of names in a row: 2, or 1."""

import re
from collections.abc import Mapping, Sequence

from tplink.errors import TplinkError, quote, unknown
from tplink.graph.sides import TIME_TITLES, WEIGHT_TITLES, names_two_kinds, plain_title

Row = list[str]

INTEGER = re.compile(r"[-+]?\d+")
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
NODE_WORDS = (
    "source|target|src|dst|tgt|dest|destination|from|to|start|end|head|tail|parent|child|node|vertex|name|id"
    "|gene|protein|interactor|symbol|bait|prey|user|item|person|author|drug|candidate|movie|product"
    "|customer|event|place|compound|disease|subject|object|participant|friend|follower|followee"
    "|origin|sender|receiver|recipient|citing|cited"
)
END_TITLE = re.compile(rf"(({NODE_WORDS})s?){{1,3}}[12ab]?")  # such as userId, gene1 or FromNodeId
END_PAIRS = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("sourceid", "targetid"),
    ("node1", "node2"),
]
LINK_WORDS = "score|rating|weight|relation|predicate|interaction|type|time|date|count"  # describe a link
ROW_TITLE = re.compile(
    r"(index|row|edge|link|rating|(biogrid)?interaction)(id)?|time(stamp)?|date|unnamed0\d*|"
)
TIME_TITLE = re.compile("|".join([*TIME_TITLES, "year"]))
WEIGHT_TITLE = re.compile("|".join(WEIGHT_TITLES))
# These count only if the caller asks for weights, and no column has the plain title.
OTHER_WEIGHT_TITLE = re.compile("w|value|count|rating|strength|(combined)?score")
# How the titles of the two ends differ, as in from_id and to_id, or in gene A and gene B.
END_MARKS = [
    ("from(.+)", "to{}"),
    ("source(.+)", "target{}"),
    ("src(.+)", "dst{}"),
    ("(.+)a", "{}b"),
    ("(.+)1", "{}2"),
]
SHOWN_TITLES = 50


def _later_second_end(titles: Row) -> int | None:
    """Return the column of the second end, if the column after the first end only describes that end."""
    if len(titles) < 3 or names_two_kinds(titles[:2]):
        return None
    first, second = titles[:2]
    for first_mark, second_mark in END_MARKS:
        stem = re.fullmatch(first_mark, first)
        twin = second_mark.format(stem[1]) if stem else None
        describes_first = re.fullmatch(first_mark, second) or not END_TITLE.fullmatch(second)
        if twin is not None and twin in titles[2:] and second != twin and describes_first:
            return titles.index(twin)
    kind = re.sub("s?(ids?|name)?$", "", first)
    if re.fullmatch(f"({kind})?(name|symbol|title)|{kind}id", second):
        others = (column for column in range(2, len(titles)) if names_two_kinds([first, titles[column]]))
        return next(others, None)
    return None


def end_columns(header: Row, width: int) -> list[int]:
    """Return the columns titled source and target, or the like; else the first after any row number."""
    titles = [plain_title(title) for title in header]
    is_end = [bool(END_TITLE.fullmatch(title)) for title in titles[:4]]
    starts_with_ends = names_two_kinds(titles[:2]) or (titles[0] != "id" and all(is_end[:2]))
    if width == 2:
        for pair in END_PAIRS:
            if all(title in titles for title in pair):
                first, second = map(titles.index, pair)
                # In `drug,target,source`, the source is where the row came from.
                if second == first + 1 or {first, second} == {0, 1} or not starts_with_ends:
                    return [first, second]
        if not starts_with_ends and names_two_kinds(titles[1:3]):  # as in review_id,user_id,business_id
            return [1, 2]
    numbers_rows = ROW_TITLE.fullmatch(titles[0]) or (titles[0] == "id" and width == 2 and all(is_end[1:3]))
    first = 1 if numbers_rows and len(titles) > width else 0
    while first and titles[first].startswith("unnamed0") and len(titles) > first + width:
        first += 1  # pandas adds a column of row numbers each time that it saves a table
    if width == 2 and (later := _later_second_end(titles[first:])):
        return [first, first + later]
    has_gap = width == 2 and is_end[first : first + 3] == [True, False, True]
    if (
        has_gap
        and re.search(LINK_WORDS, titles[first + 1])
        and not names_two_kinds(titles[first : first + 2])
    ):
        return [first, first + 2]
    return list(range(first, first + width))


def has_end_titles(row: Row, width: int) -> bool:
    """Return whether a row has the usual titles for the ends of a link, such as gene1 and gene2."""
    if len(row) < width:
        return False
    titles = [plain_title(row[column]) for column in end_columns(row, width)]
    return all(map(END_TITLE.fullmatch, titles)) or names_two_kinds(titles)


def has_source_and_target(row: Row) -> bool:
    """Return whether a row starts as tplink's own tables do, which always makes it the header."""
    return [title.lower() for title in row[:2]] == ["source", "target"]


def is_unnamed(row: Row) -> bool:
    """Return whether a row is the header that pandas writes for an index and unnamed columns."""
    return len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]


def given_column(column: str | int, header: Row | None) -> int:
    """Return the index of a column that the caller names by its title, or by its position from 1."""
    text = str(column).strip()
    header = header or []
    if text in header:
        return header.index(text)
    if text.lower() in (lowered := [title.lower() for title in header]):
        return lowered.index(text.lower())
    if text.isdecimal() and len(text) < 10 and int(text) > 0:
        return int(text) - 1
    raise unknown("column", text, [*header[:SHOWN_TITLES], "a position from 1"])


def given_columns(columns: Sequence[str | int], header: Row | None) -> list[int]:
    if isinstance(columns, str) or len(columns) != 2 or columns[0] == columns[1]:
        raise TplinkError(f"columns must be two different titles or positions, not {quote(columns)}")
    return [given_column(column, header) for column in columns]


def titled(pattern: re.Pattern[str], header: Row | None) -> list[int]:
    """Return the columns whose titles match a pattern."""
    return [column for column, title in enumerate(header or []) if pattern.fullmatch(plain_title(title))]


def weight_column(column: str | int | bool, header: Row | None, spare_columns: list[int]) -> int:
    """Return the index of the column of weights.

    True asks for the one with a title such as weight, or else the only one of the `spare_columns`, which
    hold neither ends nor times.
    """
    if column is not True:
        return given_column(column, header)
    others = titled(re.compile(f"{ROW_TITLE.pattern}|{TIME_TITLE.pattern}|id|label"), header)
    spare_columns = [spare for spare in spare_columns if spare not in others]
    for candidates in (titled(WEIGHT_TITLE, header), titled(OTHER_WEIGHT_TITLE, header), spare_columns):
        if len(found := [candidate for candidate in candidates if candidate in spare_columns]) == 1:
            return found[0]
    if not spare_columns:
        raise TplinkError("this table has no column of weights; leave out --weight (weight=)")
    raise TplinkError(
        "cannot tell which column holds the weights; name it by its title or position (--weight, weight=)"
    )


def time_column(column: str | int | bool, header: Row | None) -> int:
    """Return the index of the column of times. True asks for the one with a title such as time or date."""
    if column is not True:
        return given_column(column, header)
    found = titled(TIME_TITLE, header)
    if len(found) != 1:
        raise TplinkError(
            "cannot tell which column holds the times; give its title or position, as in --time 3 (time=3)"
        )
    return found[0]


def columns_if_present(
    wanted: Mapping[str, str | int | bool], header: Row | None, ends: list[int], num_columns: int
) -> dict[str, int]:
    """Return the columns of "weight" and "time" that a file of further links has; it may have neither.

    `wanted` has the options with which the graph's own file was read.
    """
    if header is None:
        spare = [column for column in range(num_columns) if column not in ends]
        positions = {role: int(asked) - 1 for role, asked in wanted.items() if str(asked).isdecimal()}
        in_order = dict(zip(wanted, spare)) if len(spare) == len(wanted) else {}
        return {role: column for role, column in (in_order | positions).items() if column in spare}
    found = {}
    for role, asked in wanted.items():
        same_title = [column for column, title in enumerate(header) if title.lower() == str(asked).lower()]
        usual = titled(WEIGHT_TITLE if role == "weight" else TIME_TITLE, header)
        if role == "weight" and asked is True:  # but the score of a predicted link is no weight
            usual += [other for other in titled(OTHER_WEIGHT_TITLE, header) if header[other] != "score"]
        if candidates := [column for column in same_title + usual if column not in ends]:
            found[role] = candidates[0]
    return found


def link_type_column(header: Row | None) -> int | None:
    """Return the column in which Gephi calls each link Directed or Undirected, if there may be one."""
    found = titled(re.compile("type"), header)
    return found[0] if found else None


def label_column(header: Row | None) -> int | None:
    titles = [plain_title(title) for title in header or []]
    return titles.index("label") if "label" in titles else None
