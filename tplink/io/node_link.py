"""Collects a graph from a format that lists nodes with attributes, and then links between their ids."""

import re
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tplink.errors import TplinkError, quote
from tplink.graph.build import BUILD_BYTES_PER_NODE, BUILD_BYTES_PER_ROW
from tplink.graph.interop import from_lists
from tplink.io.attributes import LinkAttributes, numeric_node_attributes
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.tables.cells import names_index

NAME_KEYS = ["name", "label", "Label"]  # the first that tells the nodes apart is used
SIDE_KEYS = ["side", "bipartite", "type"]  # as tplink, NetworkX and igraph write a node's side
USED_KEYS = {*NAME_KEYS, *SIDE_KEYS}
OWN_SIDES = {"source": 0, "target": 1}
SIDES = {**OWN_SIDES, "0": 0, "1": 1, "0.0": 0, "1.0": 1, "false": 0, "true": 1}
FEATURE_PREFIX = "feature_"  # tplink writes the features as attributes feature_0, feature_1, ...
SERIAL_ID = re.compile(r"n?\d+")


def tell_nodes_apart(labels: Sequence[str | None], sides: Sequence[Any]) -> bool:
    """Return whether every node has a label that no other node of its side has."""
    return all(labels) and len(set(zip(labels, sides))) == len(labels)


class NodeLinkGraph:
    """Ids and attribute values are text. An id that only a link mentions is a node too."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.positions: dict[str, int] = {}  # by id
        self.attributes: dict[str, dict[int, str]] = {key: {} for key in USED_KEYS}
        self.defaults: dict[str, str] = {}  # for a node that lacks an attribute
        self.ends = array("q")  # two for each link
        self.link_attributes = LinkAttributes(source)
        self.lines = array("q")  # where each link stands in the file, or 0 if that is not known
        # Whether the file calls each link directed. None leaves it to the default of the whole graph.
        self.is_directed: list[bool | None] = []

    def add_node(self, node_id: str) -> int:
        """Return the position of a node, which is added if it is new."""
        return self.positions.setdefault(node_id, len(self.positions))

    def uses_attribute(self, key: str | None) -> bool:
        """Return whether an attribute of the nodes is needed, and if so make room for it."""
        if self.source.options.own_features and key not in (None, "id", "key", "index"):
            self.attributes.setdefault(str(key), {})
        return key in self.attributes

    def set_attribute(self, node: int, key: str | None, value: str) -> None:
        if self.uses_attribute(key):
            self.attributes[str(key)][node] = value

    def add_link(
        self, source_id: str, target_id: str, line: int = 0, is_directed: bool | None = None
    ) -> None:
        positions = self.positions  # `add_node` is spelled out, as this runs for each link
        self.ends.append(positions.setdefault(source_id, len(positions)))
        self.ends.append(positions.setdefault(target_id, len(positions)))
        self.lines.append(line)
        self.is_directed.append(is_directed)

    def set_link_attribute(self, title: str, value: str) -> None:
        """Give an attribute to the link that was added last."""
        if self.link_attributes.wants(title):
            self.link_attributes.values[title][len(self.lines) - 1] = value

    def _link_error(self, link: int, problem: str) -> TplinkError:
        ids = list(self.positions)
        source_id, target_id = (quote(ids[end]) for end in self.ends[2 * link : 2 * link + 2])
        place = f"line {self.lines[link]}" if self.lines[link] else f"link {link + 1}"
        return TplinkError(
            f"{self.source.label}, {place}: the link from {source_id} to {target_id} {problem}"
        )

    def claim_memory(self) -> None:
        self.source.claim(
            BUILD_BYTES_PER_ROW * len(self.ends) // 2 + BUILD_BYTES_PER_NODE * len(self.positions)
        )

    def _values(self, key: str) -> list[str | None]:
        return [self.attributes[key].get(node) for node in range(len(self.positions))]

    def _sides(self) -> list[int | None]:
        for key in SIDE_KEYS:
            sides = [SIDES.get(str(value).strip().lower()) for value in self._values(key)]
            if None not in sides:
                return sides
        return [None] * len(self.positions)

    def _names(self, sides: Sequence[Any]) -> list[Any]:
        """Ids that only count the nodes give way to their names or labels, if those tell them apart."""
        if all(map(SERIAL_ID.fullmatch, self.positions)):
            for key in NAME_KEYS:
                if tell_nodes_apart(labels := self._values(key), sides):
                    return labels
            if any(any(self.attributes[key].values()) for key in NAME_KEYS):
                self.source.report.doubts.append(
                    "nodes go by their ids, as their labels repeat or are missing"
                )
        return list(self.positions)

    def _features(self, names: list[Any], nodes_by_side: Sequence[pd.Index]) -> Any:
        """Return the nodes' numeric attributes as a table, or as a pair of tables for two sides."""
        candidates = {key: values for key, values in self.attributes.items() if key not in USED_KEYS}
        matrix = numeric_node_attributes(candidates, self.defaults, names, self.source)
        tables = []
        for nodes in nodes_by_side:
            tables.append(pd.DataFrame(matrix[nodes.tolist()], copy=False))
            tables[-1].insert(0, "node", names_index([names[node] for node in nodes]))
        return tables[0] if len(tables) == 1 else tuple(tables)

    def _undirected_links(self, is_directed: bool | None) -> np.ndarray | bool:
        """Return which links the file calls undirected, given its default. Offer the other directions."""
        said = {is_directed if own is None else own for own in set(self.is_directed)}
        if True in said:
            self.source.report.offers["directed"] = "its links"
        if len(said) <= 1:
            return False in said
        return np.array([(is_directed if own is None else own) is False for own in self.is_directed])

    def links(self, is_directed: bool | None = None) -> Links:
        """Return what was collected. `is_directed` is what the file says of links that do not say it."""
        if not self.positions:
            raise TplinkError(f"{self.source.label} has no nodes")
        if "" in self.positions:
            raise TplinkError(f"{self.source.label} has a node or a link with an empty or missing id")
        pairs = np.frombuffer(self.ends, np.int64).reshape(-1, 2)
        bipartite = self.source.options.bipartite
        sides = self._sides()
        if bipartite is None and set(self._values("side")) == set(OWN_SIDES):
            is_target = np.array(sides, bool)
            bipartite = bool((is_target[pairs[:, 0]] != is_target[pairs[:, 1]]).all())
        names = self._names(sides if bipartite else [None] * len(sides))
        links = from_lists(pairs, names, sides, bipartite)
        features = None
        if self.source.options.own_features:
            features = self._features(names, from_lists(pairs, range(len(names)), sides, bipartite).names)
        return Links(
            links._replace(names=[names_index(side.tolist()) for side in links.names]),
            times=self.link_attributes.times(len(pairs), self._link_error),
            weights=self.link_attributes.weights(len(pairs), self._link_error),
            node_features=features,
            is_undirected=self._undirected_links(is_directed),
        )
