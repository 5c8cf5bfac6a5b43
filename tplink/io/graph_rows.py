"""A graph as the rows that are written: one for each link or, if it has times, for each event."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor

from tplink.core.topology import WEIGHT, Topology
from tplink.graph.graph import Graph


class GraphRows(NamedTuple):
    a: Tensor  # the name ranks of the ends
    b: Tensor
    values: dict[str, np.ndarray]  # by title: weight and time, as far as the graph has them


def graph_rows(topology: Topology) -> GraphRows:
    """Return the rows from which `load` builds the same links, weights and events again."""
    a, b = topology.named_links
    values = {}
    if WEIGHT in topology.link_attributes:
        values["weight"] = topology.link_attributes[WEIGHT]
    if (events := topology.events) is not None:
        a, b = a[events.link], b[events.link]
        if values:
            values["weight"] = events.weight
        values["time"] = events.time
    return GraphRows(a, b, {title: column.cpu().numpy() for title, column in values.items()})


def graph_table(graph: Graph) -> pd.DataFrame:
    """Return a graph's rows, with the names of their ends in the columns source and target."""
    a, b, values = graph_rows(graph.topology)
    sources, targets = graph.names
    first_target = graph.topology.num_sources or 0
    return pd.DataFrame({"source": sources.at(a), "target": targets.at(b - first_target), **values})
