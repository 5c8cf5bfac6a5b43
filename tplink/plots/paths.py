"""The paths between two nodes as a small network, in which each node and each link appears once."""

from itertools import pairwise
from typing import Any, NamedTuple

from matplotlib.patches import FancyArrowPatch

from tplink.explanation.paths import Row, arrows_of

LONGEST_NAME = 16
BLUE = "#0072b2"  # for terms that raise the score
ORANGE = "#d55e00"  # for the others
NEAR_X, NEAR_BOTH, NEAR_Y = 0.8, 1.5, 2.2  # the columns between x at 0 and y at 3
ARROW_STYLES = {"–": "-", "…": "-", "→": "-|>"}


class Node(NamedTuple):
    """A node of the picture. The two sides of a bipartite graph can use the same names."""

    name: Any
    is_target: bool


Route = list[Node]


class Link(FancyArrowPatch):
    """A line or an arrow from the box of one label to that of another, drawn behind all labels."""

    def __init__(self, start: Any, end: Any, **style: Any) -> None:
        boxes = {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
        super().__init__(start.get_position(), end.get_position(), shrinkA=0, shrinkB=0, **boxes, **style)
        self.ends = start, end
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        for label in self.ends:  # a box has no size until then
            label.update_bbox_position_size(renderer)
        super().draw(renderer)


def short(text: object, most: int) -> str:
    """Return a printable label of about `most` characters at most, cutting out the middle of a long one."""
    label = "".join(c if c.isprintable() else " " for c in str(text))
    return label if len(label) <= most else f"{label[: most // 2 - 1]}…{label[-most // 2 :]}"


def _route(path: Row, ends: list[Any], bipartite: bool) -> Route:
    """Return the nodes of a path, from x to y."""
    inner = [Node(path.first, bipartite), *([] if path.second is None else [Node(path.second, False)])]
    return [Node(ends[0], False), *inner, Node(ends[1], bipartite)]


def _positions(routes: list[Route]) -> dict[Node, tuple[float, float]]:
    """Place the nodes in columns. Those next to both ends are above the others, clear of their links."""
    x, y = routes[0][0], routes[0][-1]
    after_x = {route[1] for route in routes}
    before_y = {route[-2] for route in routes}
    columns: dict[float, list[Node]] = {NEAR_X: [], NEAR_BOTH: [], NEAR_Y: []}
    for node in dict.fromkeys(node for route in routes for node in route if node not in (x, y)):
        column = NEAR_Y if node not in after_x else NEAR_BOTH if node in before_y else NEAR_X
        columns[column].append(node)
    on_long_paths = {node for route in routes if len(route) == 4 for node in route}
    columns[NEAR_BOTH].sort(key=on_long_paths.__contains__)  # those with links downwards come lowest
    upper_rows = len(columns[NEAR_BOTH])
    lower_rows = max(len(columns[NEAR_X]), len(columns[NEAR_Y]))
    border = lower_rows / max(upper_rows + lower_rows, 1)
    level = border if upper_rows and lower_rows else 0.5
    positions = {x: (0.0, level), y: (3.0, level)}
    for column, nodes in columns.items():
        low, high = (border, 1.0) if column == NEAR_BOTH else (0.0, border)
        for row, node in enumerate(nodes):
            positions[node] = (column, high - (high - low) * (row + 0.5) / len(nodes))
    return positions


def _links(paths: list[Row], routes: list[Route], x: Any) -> dict[tuple[Node, Node, str], float]:
    """Return each link, as its two nodes and its mark, with the sum of the terms of the paths that use it."""
    sums: dict[tuple[Node, Node, str], float] = {}
    for path, route in zip(paths, routes):
        for (start, end), mark in zip(pairwise(route), arrows_of(path, x)):
            link = (start, end, mark)
            if mark == "←":
                link = (end, start, "→")
            elif mark == "–" and (end, start, mark) in sums:
                link = (end, start, mark)
            sums[link] = sums.get(link, 0) + path.contribution
    return sums


def draw_paths(axis: Any, paths: list[Row], ends: list[Any], bipartite: bool, to_scale: bool) -> None:
    """Draw paths between the two `ends`. If `to_scale`, a link is as wide as its paths contribute."""
    routes = [_route(path, ends, bipartite) for path in paths]
    positions = _positions(routes)
    labels = {}
    for node, (column, height) in positions.items():
        box = {
            "boxstyle": "round",
            "facecolor": "#ffe9b3" if column in (0, 3) else "white",
            "edgecolor": "#999999",
        }
        labels[node] = axis.text(
            column, height, short(node.name, LONGEST_NAME), ha="center", va="center", bbox=box, fontsize=8
        )
    links = _links(paths, routes, ends[0])
    largest = max(map(abs, links.values())) or 1
    for (start, end, mark), value in links.items():
        (from_column, from_height), (to_column, to_height) = positions[start], positions[end]
        bend = 0.0
        if from_column == to_column and start != end:  # go round the nodes in between
            bend = 0.3 + 0.06 / abs(from_height - to_height)
        elif (end, start, mark) in links:  # keep apart from the link the other way
            bend = 0.06
        link = Link(
            labels[start],
            labels[end],
            arrowstyle=ARROW_STYLES[mark],
            connectionstyle=f"arc3,rad={bend}",
            mutation_scale=11,
            linestyle=":" if mark == "…" else "-",
            linewidth=0.7 + 3.5 * abs(value) / largest if to_scale else 1.2,
            color=(BLUE if value > 0 else ORANGE) if to_scale else "#555555",
            alpha=0.55,
        )
        axis.add_artist(link)
    axis.set(xlim=(-0.45, 3.45), ylim=(-0.02, 1.02))
    axis.set_axis_off()
