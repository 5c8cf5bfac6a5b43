"""The evidence of one pair as a small SVG picture: its ends, and the main paths between them."""

import math
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

from tplink.ranking.details import Evidence, shortened
from tplink.reports.markup import tag

DRAWN_PATHS = 8
WIDTH = 440
MARGIN = 52  # from the edge to the centre of an end
TOP = 62  # above the first row of nodes, which leaves room for the predicted link
ROW = 34
GAP = 11  # between a node's centre and the end of a line
END_LETTERS = 11
INNER_LETTERS = {1: 22, 2: 13}  # by the number of columns


class Point(NamedTuple):
    """The centre of a node."""

    x: int
    y: int


def arrowhead() -> Element:
    """Define the head of an arrow once, for all the pictures of a page."""
    head = tag("path", d="M0 0L8 4L0 8z")
    marker = tag("marker", head, id="head", viewBox="0 0 8 8", refX=7, refY=4, orient="auto")
    marker.attrib.update(markerWidth="9", markerHeight="9", markerUnits="userSpaceOnUse")
    return tag("svg", marker, class_="definitions", aria_hidden="true")


def _link(start: Point, end: Point, sign: str) -> Element:
    """Draw a link, which stops short of its nodes. The sign gives its direction, if it has one."""
    if sign == "←":
        start, end = end, start
    fraction = GAP / math.dist(start, end)
    dx, dy = fraction * (end.x - start.x), fraction * (end.y - start.y)
    line = f"M{start.x + dx:.0f} {start.y + dy:.0f}L{end.x - dx:.0f} {end.y - dy:.0f}"
    return tag("path", d=line) if sign == "–" else tag("path", d=line, class_="arrow")


def _node(name: str, at: Point, letters: int, is_end: bool) -> Element:
    """Draw a node. A name that does not fit is cut, and shows in full under the pointer."""
    label = shortened(name, letters)
    return tag(
        "g",
        None if label == name else tag("title", shortened(name, 200)),
        tag("circle", cx=at.x, cy=at.y, r=9 if is_end else 6),
        tag("text", label, x=at.x, y=at.y + 27 if is_end else at.y - 10),
        class_="end" if is_end else "inner",
    )


def picture(source: str, target: str, evidence: Evidence, directed: bool, is_link: bool) -> Element:
    """Draw the two ends at the sides, the nodes on their main paths between, and the pair's link above."""
    columns = [list(dict.fromkeys(names)) for names in zip(*evidence.main)]
    rows = max(map(len, columns), default=1)
    middle = TOP + ROW * (rows - 1) // 2
    left, right = Point(MARGIN, middle), Point(WIDTH - MARGIN, middle)
    places = [
        {
            name: Point(
                left.x + (right.x - left.x) * step // (len(columns) + 1),
                middle + ROW * (2 * row + 1 - len(names)) // 2,
            )
            for row, name in enumerate(names)
        }
        for step, names in enumerate(columns, 1)
    ]
    links = dict.fromkeys(
        (start, end, sign)
        for path in evidence.main
        for (start, end), sign in zip(
            pairwise([left, *(column[name] for column, name in zip(places, path)), right]), evidence.shape
        )
    )
    arch = f"M{left.x} {middle - GAP}V42q0-20 20-20H{right.x - 20}q20 0 20 20V{middle - GAP}"
    return tag(
        "svg",
        *(_link(*link) for link in links),
        tag("path", d=arch, class_=("known" if is_link else "predicted") + (" arrow" if directed else "")),
        tag("text", "known link" if is_link else "predicted", x=WIDTH // 2, y=14, class_="legend"),
        *(
            _node(name, at, INNER_LETTERS[len(columns)], False)
            for column in places
            for name, at in column.items()
        ),
        _node(source, left, END_LETTERS, True),
        _node(target, right, END_LETTERS, True),
        viewBox=f"0 0 {WIDTH} {max(TOP + ROW * (rows - 1) + 14, middle + 36)}",
        role="img",
        aria_label="The paths between the two nodes",
    )
