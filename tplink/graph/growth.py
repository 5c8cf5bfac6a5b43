"""New nodes and links for a graph that exists already."""

from typing import Any

import torch

from tplink.core.link_rows import LinkRows, Links
from tplink.core.pair_space import BIPARTITE, UNIPARTITE
from tplink.core.rebuild import MoreNodes
from tplink.core.topology import TIME, WEIGHT, Topology
from tplink.errors import TplinkError
from tplink.graph.carried import Carried, is_asked
from tplink.graph.inputs import Column
from tplink.graph.names import Names


def names_with(
    names: tuple[Names, Names], kind: str, sources: list[Column], targets: list[Column]
) -> tuple[tuple[Names, Names], MoreNodes]:
    """Return the names of both sides with any new ones from these columns, and how the ranks change."""
    if kind != BIPARTITE:
        source_names, source_ranks = target_names, target_ranks = names[0].extended(sources + targets)
        if kind == UNIPARTITE:
            return (source_names, target_names), MoreNodes(source_ranks, len(source_names.index), None)
    else:
        source_names, source_ranks = names[0].extended(sources)
        target_names, target_ranks = names[1].extended(targets)
    num_sources = len(source_names.index)
    new_rank = torch.cat([source_ranks, target_ranks + num_sources])
    more_nodes = MoreNodes(new_rank, num_sources + len(target_names.index), num_sources)
    return (source_names, target_names), more_nodes


def values_of_new_rows(graph: Topology, carried: Carried, option: str, asked: Any) -> Any:
    """Return the "weights" or the "times" of new rows, or None if they have none.

    By default, a graph that has such values takes them from a column with a usual title.
    """
    graph_has_them = WEIGHT in graph.link_attributes if option == "weights" else graph.events is not None
    if asked is None and graph_has_them:
        asked = carried.usual_title(option)
    if is_asked(asked) and not graph_has_them:
        raise TplinkError(
            f"the new links cannot have {option}, as the graph has none; build or load it with {option} too"
        )
    return carried.values(option, asked)


def new_links(graph: Topology, rows: LinkRows) -> Links:
    """Merge new rows into links that have all the graph's attributes.

    A row without a weight weighs 1. One without a time comes after all links, and has the age 0.
    """
    ones = torch.ones(len(rows.a), dtype=torch.float64, device=graph.device)
    if rows.weight is None and WEIGHT in graph.link_attributes:
        rows = rows._replace(weight=ones)
    if rows.time is not None:  # their ranks among all times are found when they join the graph
        return rows._replace(time_rank=None).merged()
    if (ranks := graph.link_attributes.get(TIME)) is not None:
        rows = rows._replace(time_rank=torch.full_like(rows.a, int(ranks.max()) + 1 if len(ranks) else 0))
    if graph.events is not None:
        rows = rows._replace(time=ones * graph.events.last_time)
    return rows.merged()
