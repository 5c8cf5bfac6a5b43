"""The nodes and pairs that the caller names for a ranking. Some of the names may be unknown to the graph."""

from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core.csr import symmetric_csr
from tplink.errors import TplinkError, counted, quote
from tplink.graph.graph import Graph
from tplink.graph.inputs import node_column, pair_columns
from tplink.graph.names import as_index
from tplink.runtime.notes import log
from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import all_links

SHOWN_NAMES = 10
MOST_COMPARED = 5000  # names that one unknown name is compared with, letter by letter


class Selection(NamedTuple):
    """Distinct names in the caller's order, and the id of each, or -1 for one that the graph lacks."""

    names: pd.Index
    ids: Tensor

    def part(self, which: slice) -> "Selection":
        """Return a slice of the selected nodes."""
        return Selection(self.names[which], self.ids[which])

    @property
    def known_ids(self) -> Tensor:
        """The ids of the selected nodes that the graph has."""
        return self.ids[self.ids >= 0]

    @property
    def unknown_names(self) -> pd.Index:
        """The selected names that the graph lacks."""
        return self.names[(self.ids < 0).cpu().numpy()]


def ids_or_minus_one(graph: Graph, column: Any, targets: bool) -> Tensor:
    """Return the id of each name on one side of the graph, or -1 for an unknown name."""
    positions = graph.names[targets].find(column)
    return graph.topology.side(targets)[positions].masked_fill_(positions < 0, -1)


def select_nodes(graph: Graph, nodes: Any, targets: bool, option: str) -> Selection:
    """Look up the names of an option on one side of the graph."""
    column = node_column(nodes, option)
    names = as_index(column)
    ids = ids_or_minus_one(graph, column, targets)
    # A name may come as a number and as text, so known nodes are told apart by their ids.
    id_array = ids.cpu().numpy()
    is_first = ~(names.duplicated() | (pd.Index(id_array).duplicated() & (id_array >= 0)))
    return (
        Selection(names, ids)
        if is_first.all()
        else Selection(names[is_first], ids[ids.new_tensor(is_first).bool()])
    )


def _near_match(name: str, known: pd.Index, lowered: pd.Index) -> Any:
    """Return the known name that differs only in case or, failing that, by a slip of the keyboard."""
    wanted = name.strip().lower()
    if (is_same := lowered == wanted).any():
        return known[is_same][0]
    is_alike = lowered.str.startswith(wanted[:2]) | lowered.str.endswith(wanted[-2:])
    is_alike &= np.abs(lowered.str.len().to_numpy() - len(wanted)) <= 2
    original = dict(zip(lowered[is_alike][:MOST_COMPARED], known[is_alike]))
    return next((original[match] for match in get_close_matches(wanted, original, 1, 0.75)), None)


def _describe_unknown(unknown: pd.Index, known: pd.Index) -> str:
    """List the first few unknown names for a message, each with any known name that is close to it."""
    lowered = known.str.lower() if known.inferred_type == "string" else None
    shown = []
    for name in unknown[:SHOWN_NAMES].tolist():
        match = None if lowered is None else _near_match(str(name), known, lowered)
        shown.append(quote(name) if match is None else f"{quote(name)} (did you mean {quote(match)}?)")
    more = f" and {len(unknown) - SHOWN_NAMES:,} more" if len(unknown) > SHOWN_NAMES else ""
    return f"{counted(len(unknown), 'unknown node')}: {', '.join(shown)}{more}"


def report_unknown(graph: Graph, selection: Selection, targets: bool, option: str, action: str) -> None:
    """List any unknown names with their near matches: as a warning, or as an error if nothing is left.

    `action` is what the caller does with them: "skip", "isolated" or "error".
    """
    if not len(unknown := selection.unknown_names):
        return
    known = graph.names[targets].index
    listing = _describe_unknown(unknown, known)
    if graph.bipartite:
        option += ", as targets" if targets else ", as sources"
    if action == "error" or (action == "skip" and len(unknown) == len(selection.names)):
        example = quote(known[:1].tolist()[0])
        raise TplinkError(f"{option}: {listing}. The graph's nodes have names such as {example}")
    log.warning("%s: %s %s", option, "skipped" if action == "skip" else "took as isolated", listing)


def with_pairs(lists: Csr[Tensor], more_x: Tensor, more_y: Tensor) -> Csr[Tensor]:
    """Return symmetric lists that hold some more pairs of ids."""
    x, y = all_links(lists)
    num_nodes = len(lists.starts) - 1
    return symmetric_csr(torch.cat([x[x > y], more_x]), torch.cat([y[x > y], more_y]), num_nodes)


class Exclusions(NamedTuple):
    """The pairs never to list, by their names and by their ids, which are -1 for an unknown name."""

    names: tuple[Any, Any]
    ids: tuple[Tensor, Tensor]

    @classmethod
    def of(cls, graph: Graph, pairs: Any) -> "Exclusions":
        """Look up the caller's excluded pairs. A name that the graph lacks gets the id -1."""
        first, second = pair_columns(graph.in_own_order(pairs), "exclude")
        return cls(
            (first, second), (ids_or_minus_one(graph, first, False), ids_or_minus_one(graph, second, True))
        )

    def known_pairs(self) -> tuple[Tensor, Tensor]:
        """Return the ids of the pairs with two known ends. No other pair could be listed anyway."""
        x, y = self.ids
        is_known = (x >= 0) & (y >= 0)
        if len(x) and not is_known.any():
            log.warning("exclude: no pair has two names that the graph knows, so nothing is excluded")
        return x[is_known], y[is_known]
