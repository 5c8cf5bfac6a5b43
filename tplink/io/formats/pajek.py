"""Pajek networks. NetworkX's reader lacks two modes, lists of neighbours, and unlisted vertices."""

import re
from array import array
from bisect import bisect_right

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError
from tplink.graph.build import BUILD_BYTES_PER_NODE, BUILD_BYTES_PER_ROW
from tplink.graph.interop import IndexedLinks
from tplink.io.lines import Lines, matches
from tplink.io.links import Links, claim_nodes, is_triangle
from tplink.io.node_link import tell_nodes_apart
from tplink.io.source import Source
from tplink.io.tables.cells import names_index
from tplink.io.weights import parse_weights

START = re.compile(r"^[ \t]*\*(vertices[ \t]+\d|network\b)", re.IGNORECASE | re.MULTILINE)
VERTEX = re.compile(r'(\d+)\s*(?:"(.*?)"(?=\s|$)|(\S+))?')
NETWORK_SECTIONS = ["*vertices", "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix"]
PROJECT_SECTIONS = ["*network", "*partition", "*vector", "*cluster", "*permutation", "*hierarchy"]
# A link weighs 1 if its ends are followed at once by how to draw it, as in `c Blue`, or by times in brackets.
NO_WEIGHT = r"w|c|p|s|a|ap|l|lp|lr|lphi|lc|la|fos|font|[hka][12]|\[.*"


class _Network:
    """The first network of a file, read a line at a time. Text before the first section is a title."""

    def __init__(self) -> None:
        self.num_vertices = 0
        self.num_first_mode: int | None = None
        self.section = ""
        self.matrix_row = 0
        self.has_ended = False
        self.labels: dict[int, str] = {}
        self.ends = array("q")  # two for each link, from 1
        self.is_undirected = array("b")  # for each link
        self.has_matrix = False
        self.weights: list[str] = []  # of the links in the current block of lines

    def _start_section(self, words: list[str]) -> None:
        self.section = words[0].lower()
        self.matrix_row = 0
        if self.section in PROJECT_SECTIONS:
            self.has_ended = self.num_vertices > 0
        elif self.section not in NETWORK_SECTIONS:
            raise ValueError
        elif self.section == "*vertices":
            if self.num_vertices:
                raise ValueError
            self.num_vertices = int(words[1])
            self.num_first_mode = int(words[2]) if len(words) > 2 else None

    def _add_link(self, node: int, neighbour: int, is_undirected: bool, weight: str = "1") -> None:
        if not (0 < node <= self.num_vertices and 0 < neighbour <= self.num_vertices):
            raise TplinkError(f"has an end outside 1 to {self.num_vertices:,}")
        self.ends.extend((node, neighbour))
        self.is_undirected.append(is_undirected)
        self.weights.append(weight)

    def read_line(self, line: str) -> None:
        """Raise ValueError or IndexError if the line does not fit its section."""
        words = line.split()
        if not words or line[0] in "%#":
            return
        if line.startswith("*") and (self.section or START.match(line)):
            self._start_section(words)
        elif self.section == "*vertices":
            if not (match := VERTEX.match(line)):
                raise ValueError
            self.labels[int(match[1])] = match[2] or match[3] or match[1]
        elif self.section in ("*edges", "*arcs"):
            weight = words[2] if len(words) > 2 else "1"
            self._add_link(int(words[0]), int(words[1]), self.section == "*edges", weight)
        elif self.section in ("*edgeslist", "*arcslist"):  # a minus sign marks an undirected link
            node, *neighbours = map(int, words)
            for neighbour in neighbours:
                self._add_link(node, abs(neighbour), self.section == "*edgeslist" or neighbour < 0)
        elif self.section == "*matrix":
            self.matrix_row += 1
            self.has_matrix = True
            for column, word in enumerate(words, start=(self.num_first_mode or 0) + 1):
                if float(word):
                    self._add_link(self.matrix_row, column, False, word)


def _block_weights(texts: list[str], links_so_far: list[int], lines: Lines, source: Source) -> np.ndarray:
    """Return a block's weights, if they are asked for. `links_so_far` counts its links after each line."""
    cells = pa.array(texts, pa.large_string())
    if not matches(cells.unique(), rf"1(\.0*)?|{NO_WEIGHT}").all():
        source.report.offers["weight"] = "its links"
    if source.options.weight is None:
        return np.empty(0)

    def link_error(link: int, problem: str) -> TplinkError:
        return lines.error(bisect_right(links_so_far, link), problem)

    return parse_weights(pc.if_else(matches(cells, NO_WEIGHT), "1", cells), link_error)


def _read_network(source: Source) -> tuple[_Network, np.ndarray]:
    """Return the network and, if they are asked for, the weights of its links."""
    network = _Network()
    weights = []
    for block in source.text:
        source.claim(40 * len(block.data))
        lines = block.lines()
        network.weights = []
        links_so_far = []
        for row, line in enumerate(lines.text.to_pylist()):
            try:
                network.read_line(line.strip())
            except TplinkError as problem:
                raise lines.error(row, str(problem)) from None
            except (ValueError, IndexError, OverflowError):
                raise lines.error(row, "is not a line of a Pajek network") from None
            if network.has_ended:
                break
            links_so_far.append(len(network.weights))
        weights.append(_block_weights(network.weights, links_so_far, lines, source))
        if network.has_ended:
            break
        claim_nodes(network.num_vertices, source)
        source.claim(BUILD_BYTES_PER_ROW * len(network.ends) // 2)
    return network, np.concatenate(weights)


def read_pajek(source: Source) -> Links:
    network, weights = _read_network(source)
    count = network.num_vertices
    if count < 1:
        raise TplinkError(f"{source.label} has no line such as `*Vertices 34`, which starts a Pajek network")
    claim_nodes(count, source)
    source.claim(3 * BUILD_BYTES_PER_NODE * count)  # for the labels
    x, y = np.frombuffer(network.ends, np.int64).reshape(-1, 2).T - 1
    has_modes = network.num_first_mode is not None and source.options.bipartite is not False
    is_target = np.arange(count) >= (min(network.num_first_mode or 0, count) if has_modes else count)
    labels = [network.labels.get(node, str(node)) for node in range(1, count + 1)] if network.labels else []
    if not tell_nodes_apart(labels, is_target.tolist() if labels else []):
        source.report.doubts.append("nodes go by their numbers, as their labels repeat")
        labels = []
    links = IndexedLinks(x, y, [pd.Index(labels) if labels else pd.RangeIndex(1, count + 1)])
    if has_modes or source.options.bipartite:
        links = links.two_sided(is_target if has_modes else None)
    if labels:
        links = links._replace(names=[names_index(side.tolist()) for side in links.names])
    is_undirected = np.frombuffer(network.is_undirected, bool)
    if not (is_undirected.all() or network.has_matrix):
        source.report.offers["directed"] = "its arcs"
    return Links(
        links,
        weights=None if source.options.weight is None else weights,
        is_undirected=is_undirected,
        may_be_asymmetric=network.has_matrix and not is_triangle(x, y),
    )
