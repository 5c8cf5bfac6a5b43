"""Whether a table of links has two kinds of node, which would be merged if it were read as having one."""

import re
from collections.abc import Sequence

import pandas as pd
import torch
from torch import Tensor

# Any word on the left and any word on its right name two kinds of thing. Roles that one kind of thing
# can play, such as bait and prey, do not belong here. docs/files.md repeats this list.
TWO_KINDS = {
    "user customer person": "item product movie film artist song track book game business venue place event",
    "author": "paper article publication book",
    "actor": "movie film",
    "drug compound chemical": "protein gene target disease sideeffect",
    "gene protein mirna lncrna": "disease phenotype pathway",
    "plant": "pollinator",
    "document": "word term",
}
KIND_TITLE = "({})s?(ids?|name)?"
# The plain titles that `weights=True` and `times=True` look for.
WEIGHT_TITLES = ["weight", "weights", "edgeweight"]
TIME_TITLES = ["time", "times", "timestamp", "date", "datetime", "edgetime"]
# The word for the start of a directed link, and those for its end. docs/files.md repeats this list.
DIRECTION_WORDS = {
    "source": "target destination",
    "src": "dst dest tgt",
    "from": "to",
    "origin": "destination dest",
    "sender": "receiver recipient",
    "citing": "cited",
    "follower": "followee followed",
}
# Titles that only give a column's position, as pandas, R, Polars and Spark make them up.
POSITIONAL_TITLE = re.compile(r"(v|x|_c|col(umn)?_?|unnamed: )?\d+")
RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")  # as in user_id:token
LEAST_ROWS_FOR_RANGES = 20  # fewer ids make a range by chance


def plain_title(title: object) -> str:
    """Return a column's title in lower case, with letters and digits only: "User ID" gives "userid"."""
    return re.sub(r"[\W_]", "", RECBOLE_TYPE.sub("", str(title).lower()))


def _match_in_order(titles: Sequence[object], pattern: str) -> set[str]:
    """Return the entries of TWO_KINDS that two titles match in its order, with its words put in `pattern`."""

    def matches(words: str, title: object) -> bool:
        """Say whether a column's title is made from one of these words."""
        return bool(re.fullmatch(pattern.format(words.replace(" ", "|")), plain_title(title)))

    first, second = titles
    return {
        left
        for left, right in TWO_KINDS.items()
        if matches(left, first) and matches(right, second) and not matches(left, second)
    }


def _titles_match(titles: Sequence[object] | None, pattern: str) -> bool:
    """Return whether two titles match an entry of TWO_KINDS in either order."""
    if titles is None or len(titles) != 2:
        return False
    return bool(_match_in_order(titles, pattern) or _match_in_order(titles[::-1], pattern))


def names_two_kinds(titles: Sequence[object] | None) -> bool:
    """Return whether two column titles, such as userId and movieId, name two kinds of thing."""
    return _titles_match(titles, KIND_TITLE)


def runs_backwards(titles: Sequence[object] | None) -> bool:
    """Return whether two titles, such as to_id and from_id, put the end of a directed link first."""
    if titles is None or len(titles) != 2:
        return False
    first, second = map(plain_title, titles)
    return any(
        start in second and second.replace(start, end, 1) == first
        for start, ends in DIRECTION_WORDS.items()
        for end in ends.split()
    )


def is_reversed(titles: Sequence[object], graph_titles: Sequence[str]) -> bool:
    """Return whether a table's titles name the two sides of a graph in the opposite order."""
    own = [title.lower() for title in graph_titles]
    if set(own) == {"source", "target"} or all(map(POSITIONAL_TITLE.fullmatch, own)):
        return False  # such titles say where a column stands, and not what it holds
    if len(titles) == len(own) == 2:  # such as movieId, userId for a graph headed user, item
        for order in (1, -1):
            if _match_in_order(own[::order], KIND_TITLE) & _match_in_order(titles[::-order], KIND_TITLE):
                return True
    return own[0] != own[-1] and [str(title).lower() for title in reversed(titles)] == own


def why_two_sided(titles: Sequence[object] | None, names: pd.Index, x: Tensor, y: Tensor) -> str | None:
    """Return a reason to suspect that a table read as one kind of node has two, or None.

    `x` and `y` are the ends of its rows, as positions in the sorted `names`.
    """
    if titles and _titles_match(titles, ".*({}).*"):
        return f"its columns are {titles[0]!r} and {titles[1]!r}"
    in_first, in_second = (
        torch.zeros(len(names), dtype=torch.bool, device=x.device).index_fill_(0, end, True) for end in (x, y)
    )
    in_both = in_first & in_second
    fewer, more = sorted([int(in_first.sum()), int(in_second.sum())])
    if not in_both.any():
        return "no name is in both columns" if 1 < fewer < len(x) else None
    is_numbered = names.dtype.kind == "i" and names[0] in (0, 1) and names[-1] - names[0] + 1 == len(names)
    has_two_ranges = is_numbered and more == len(names) and in_both[:fewer].all()
    if not has_two_ranges or len(x) < LEAST_ROWS_FOR_RANGES:
        return None
    # Two equal ranges are common for one kind of node, but seldom with loops and in one direction only.
    if fewer < more - 1 or ((x == y).any() and not (x * more + y).sort()[0].equal((y * more + x).sort()[0])):
        return f"each column numbers its own range from {names[0]}"
    return None
