"""The caller's links as sorted names and places among them, once there is room for the graph."""

from typing import Any

import pandas as pd
import torch
from torch import Tensor

from tplink.columns import as_column, pair_columns
from tplink.errors import TplinkError, quote, whole_number
from tplink.foreign import Coded
from tplink.memory import Memory, claim
from tplink.names import Names

Encoded = tuple[list[Names], list[Tensor]]  # each side's names, and both ends as places among them
MOST_NODES = 2**31 - 2
BUILD_BYTES_PER_ROW = 100
BUILD_BYTES_PER_NODE = 80


def require_room_for(nodes: int, who_says: str) -> None:
    if nodes > MOST_NODES:
        raise TplinkError(f"{who_says} {nodes:,} nodes, but a graph holds at most {MOST_NODES:,}")


def node_counts(num_nodes: Any, bipartite: bool) -> list[int]:
    if bipartite and not (isinstance(num_nodes, tuple | list) and len(num_nodes) == 2):
        raise TplinkError(
            f"num_nodes of a bipartite graph is a pair (sources, targets), not {quote(num_nodes)}"
        )
    return [whole_number("num_nodes", count) for count in (num_nodes if bipartite else [num_nodes])]


def _claim(rows: int, counts: list[int], place: torch.device, memory: Memory) -> None:
    require_room_for(sum(counts), "that makes")
    claim(
        place, memory, BUILD_BYTES_PER_ROW * rows + BUILD_BYTES_PER_NODE * sum(counts), "building the graph"
    )


def encode_pairs(
    edges: Any, counts: list[int], bipartite: bool, place: torch.device, memory: Memory
) -> Encoded:
    columns = pair_columns(edges, "edges")
    if not counts and not len(columns[0]):
        raise TplinkError("edges is empty; give num_nodes for a graph without links")
    _claim(len(columns[0]), counts, place, memory)
    if not counts:
        encoded = [
            Names.encode(some, place) for some in ([columns[:1], columns[1:]] if bipartite else [columns])
        ]
        return [side for side, _ in encoded], [end for _, places in encoded for end in places]
    names = [Names(pd.RangeIndex(count), place) for count in counts]
    return names, [
        side.places(column, f"edges, with nodes 0 to {len(side.index) - 1} by num_nodes")
        for side, column in zip([names[0], names[-1]], columns)
    ]


def encode_coded(links: Coded, counts: list[int], place: torch.device, memory: Memory) -> Encoded:
    sizes = [len(side) for side in links.names]
    if counts not in ([], sizes) or not all(sizes):
        raise TplinkError(
            f"edges has {' and '.join(map(str, sizes))} nodes, "
            + (f"but num_nodes is {counts}" if counts else "too few")
        )
    _claim(len(links.x), sizes, place, memory)
    sides = [Names.encode([as_column(side, "nodes")], place) for side in links.names]
    ends = []
    for (_, (places,)), end in zip([sides[0], sides[-1]], (links.x, links.y)):
        numbers = Names(pd.RangeIndex(len(places)), place).places(as_column(end, "edges"), "edges")
        ends.append(places.index_select(0, numbers))
    return [names for names, _ in sides], ends
