"""Graphs, pairs and nodes from files."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import torch

from tplink.devices import resolve_device
from tplink.errors import TplinkError, counted
from tplink.examples import EXAMPLE_PREFIX, example
from tplink.graph import Graph
from tplink.io.lines import File
from tplink.io.table import Layout, read_table
from tplink.memory import Memory
from tplink.progress import log


def load(
    file: File,
    *,
    bipartite: bool = False,
    device: str | torch.device = "auto",
    columns: Sequence[str | int] | None = None,
    time: str | int | None = None,
    sep: str | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    encoding: str = "utf-8",
    memory: Memory = None,
) -> Graph:
    """Read a graph from a delimited edge list, plain or compressed, from `-`, or from `example:NAME`.

    The separator, a header and comments are recognised; where a file is ambiguous, the options settle it.
    `columns` names the two ends, by title or by position from 1, and `time` a column for a split by time.

    >>> load("example:karate", device="cpu")
    Graph(34 nodes, 78 links, cpu)
    """
    place = resolve_device(device)
    if isinstance(file, str) and file.startswith(EXAMPLE_PREFIX):
        return example(file.removeprefix(EXAMPLE_PREFIX), bipartite, place, memory)
    table = read_table(
        file,
        2,
        Layout(sep, header, comments, encoding, bipartite, columns, time),
        memory if place.type == "cpu" else None,
    )
    pa.default_memory_pool().release_unused()
    for doubt in table.doubts:
        log.warning("%s", doubt)
    graph = Graph(table.names, bipartite=bipartite, times=table.times, device=place, memory=memory)
    size = f"{', '.join(graph.sizes()[:-1])} and {graph.sizes()[-1]}"
    log.info(
        "%s: %s", table.label, "; ".join([f"{size} from {counted(len(table.names), 'row')}", *table.notes])
    )
    return graph


def load_names(file: File, graph: Graph, width: int, layout: Layout, memory: Memory) -> pd.DataFrame:
    """A file of pairs (width 2) or nodes (width 1) of the graph."""

    def known(name: str) -> bool:
        return any(side.find(pd.Index([name])) >= 0 for side in graph.names)

    table = read_table(file, width, layout, memory if graph.device.type == "cpu" else None, known)
    if table.notes:
        log.info("%s: %s", table.label, "; ".join(table.notes))
    return graph.in_own_order(table.names).set_axis(range(width), axis=1)


def load_array(file: File) -> np.ndarray:
    try:
        return np.load(file, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise TplinkError(f"cannot read {file}: {getattr(error, 'strerror', None) or error}") from None
