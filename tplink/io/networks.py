"""GML, GraphML and GEXF through NetworkX, and Pajek."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from tplink.encoding import BUILD_BYTES_PER_NODE, require_room_for
from tplink.errors import TplinkError, quote
from tplink.foreign import Coded, of_networkx
from tplink.io.layout import Layout, Report
from tplink.io.lines import Block
from tplink.io.opening import claim_to_read
from tplink.io.rows import names_index

PAJEK_START = re.compile(rb"(\s*[%#].*\n)*\s*\*(vertices|network)", re.IGNORECASE)
PAJEK_VERTEX = re.compile(r'(\d+)\s*(?:"(.*?)"(?=\s|$)|(\S+))?')
PAJEK_SECTIONS = ["*vertices", "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix"]
PAJEK_OTHERS = ["*network", "*partition", "*vector", "*cluster", "*permutation", "*hierarchy"]  # in a project
SERIAL_ID = re.compile(r"n?\d+")
PAJEK_LINK_BYTES = 300


def _distinct(labels: Sequence[Any], sides: Iterable[Any]) -> bool:
    return all(label not in (None, "") for label in labels) and len({*zip(map(str, labels), sides)}) == len(
        labels
    )


def _named(graph: Any, layout: Layout, report: Report) -> Coded:
    """Ids that only count the nodes give way to their names or labels, if those tell them apart."""
    names = list(graph)
    if all(SERIAL_ID.fullmatch(str(node)) for node in graph):
        sides = [
            data.get("bipartite", data.get("type")) if layout.bipartite else 0
            for _, data in graph.nodes(data=True)
        ]
        given = {key: [value for _, value in graph.nodes(data=key)] for key in ("name", "label", "Label")}
        if key := next((key for key, labels in given.items() if _distinct(labels, sides)), None):
            names = given[key]
        elif any(any(labels) for labels in given.values()):
            report.doubts.append("nodes go by their ids, as their labels repeat or are missing")
    found = of_networkx(graph, layout.bipartite, [str(name) for name in names])
    return found._replace(names=[names_index(side.tolist()) for side in found.names])


def read_gml(data: bytes, layout: Layout, report: Report) -> Coded:
    import networkx

    text = data.decode(layout.encoding).removeprefix("\ufeff")
    text = re.sub(r"(?m)^(\s*\w+\s+)-?(NaN|Inf)\s*$", r"\g<1>0", text)  # as igraph writes them
    if not re.search(r"\bmultigraph\s+\d", text):  # NetworkX would refuse a repeated link
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    return _named(networkx.parse_gml(re.split("\r\n?|\n", text), label=None), layout, report)


def read_graphml(data: bytes, layout: Layout, report: Report) -> Coded:
    import networkx

    with warnings.catch_warnings(action="ignore"):
        return _named(networkx.read_graphml(io.BytesIO(data)), layout, report)


def read_gexf(data: bytes, layout: Layout, report: Report) -> Coded:
    import networkx

    return _named(networkx.read_gexf(io.BytesIO(data)), layout, report)


class _Pajek:
    """NetworkX's reader knows neither two modes, lists of neighbours, nor vertices without a line."""

    def __init__(self) -> None:
        self.sizes: list[int] = []  # all vertices, then those of the first mode if there are two
        self.section, self.matrix_row, self.has_ended = "", 0, False
        self.labels: dict[int, str] = {}
        self.links: list[tuple[int, int]] = []

    def read(self, line: str) -> None:
        words = line.split()
        if line.startswith("*"):
            self.section, self.matrix_row = words[0].lower(), 0
            if self.section not in (*PAJEK_SECTIONS, *PAJEK_OTHERS):
                raise ValueError
            self.has_ended = self.section in PAJEK_OTHERS and bool(self.sizes)
            if self.section == "*vertices":
                self.sizes = [int(words[1]), *map(int, words[2:3])]
        elif self.section == "*vertices":
            if not (match := PAJEK_VERTEX.match(line)):
                raise ValueError
            self.labels[int(match[1])] = match[2] or match[3] or match[1]
        elif self.section in ("*edges", "*arcs"):
            self.links.append((int(words[0]), int(words[1])))
        elif self.section in ("*edgeslist", "*arcslist"):
            self.links += [(int(words[0]), abs(int(word))) for word in words[1:]]
        elif self.section == "*matrix":
            self.matrix_row, first = self.matrix_row + 1, sum(self.sizes[1:]) + 1
            self.links += [(self.matrix_row, first + i) for i, word in enumerate(words) if float(word)]


def read_pajek(head: Block, rest: Iterable[Block], layout: Layout, report: Report) -> Coded:
    file = _Pajek()
    for lines in map(Block.lines, chain([head], rest)):
        for row, line in enumerate(map(str.strip, lines.text.to_pylist())):
            try:
                file.read(line) if not line.startswith(("%", "#")) else None
            except (ValueError, IndexError):
                raise lines.error(row, "is not a line of a Pajek network") from None
            if file.has_ended:
                break
        require_room_for(count := sum(file.sizes[:1]), f"{report.label} claims")
        claim_to_read(
            report.label, PAJEK_LINK_BYTES * len(file.links) + 3 * BUILD_BYTES_PER_NODE * count, layout.memory
        )
        if file.has_ended:
            break
    if stray := next((link for link in file.links if not 0 < min(link) <= max(link) <= count), None):
        raise TplinkError(f"{report.label}: the link {quote(stray)} has an end outside 1 to {count:,}")
    x, y = np.array(file.links, np.int64).reshape(-1, 2).T - 1
    is_target = np.arange(count) >= file.sizes[1] if len(file.sizes) > 1 else None
    labels = [file.labels.get(node, str(node)) for node in range(1, count + 1)] if file.labels else []
    if not _distinct(labels, np.zeros(count) if is_target is None else is_target):
        report.doubts.append("nodes go by their numbers, as their labels repeat")
        labels = []
    found = Coded(x, y, [pd.Index(labels) if labels else pd.RangeIndex(1, count + 1)])
    if is_target is not None or layout.bipartite:
        found = found.two_sided(is_target)
    return found._replace(names=[names_index(side.tolist()) for side in found.names]) if labels else found
