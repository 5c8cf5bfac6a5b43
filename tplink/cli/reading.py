"""Reading the files that a command names."""

import math
from argparse import Namespace
from dataclasses import replace
from typing import Any

import pandas as pd

from tplink.core.pair_space import BIPARTITE, DIRECTED, UNIPARTITE
from tplink.errors import TplinkError, quote
from tplink.graph.graph import Graph
from tplink.indices import INDICES, resolve_index
from tplink.io import model_file
from tplink.io.extras import extras_of
from tplink.io.load import load
from tplink.io.options import ReadOptions
from tplink.io.pairs import name_windows
from tplink.io.write import save
from tplink.runtime.memory import on_host
from tplink.scoring.model import Model, fit
from tplink.scoring.requests import items_of

PASSED_TO_LOAD = [
    "format",
    "bipartite",
    "columns",
    "where",
    "labels",
    "directed",
    "weight",
    "time_format",
    "part",
    "sep",
    "header",
    "comments",
    "encoding",
    "device",
    "memory",
]


def model_files(args: Namespace) -> list[str]:
    """Return the files of models that -i names."""
    return [text for text in _index_texts(args) if text.lower().endswith(model_file.SUFFIX)]


def _index_texts(args: Namespace) -> list[str]:
    """Return the separate indices and model files that -i names."""
    return items_of(args.index) if args.index else []


def _asked_kind(args: Namespace) -> str:
    """Return the kind of graph that the options ask for. The file may turn out to have another."""
    if args.directed:
        return DIRECTED
    return BIPARTITE if args.bipartite else UNIPARTITE


def read_indices(args: Namespace) -> dict[str, str | Model]:
    """Return what -i names, by the texts that name it. It is read once, and fails before a long load."""
    if not hasattr(args, "loaded_indices"):
        names = {name for kind in INDICES.values() for name in kind}
        found: dict[str, str | Model] = {text: text for text in _index_texts(args)}
        for text in found:
            if text in model_files(args):
                found[text] = model_file.load_model(text)
            elif text.partition(":")[0].strip().lower() not in names:
                resolve_index(text, _asked_kind(args), ranking=False)
        args.loaded_indices = found
    return args.loaded_indices


def read_one_index(args: Namespace) -> str | Model | None:
    """Return the index or model of a command that takes only one, or None for the default."""
    indices = list(read_indices(args).values())
    if len(indices) > 1:
        raise TplinkError(
            f"{args.command} takes one index, not {quote(args.index)}; `tplink score` takes several"
        )
    return indices[0] if indices else None


def _node_features(args: Namespace) -> Any:
    """Return the values of --node-features as `load` takes them: none, one, or a pair."""
    files = args.node_features or [None]
    if len(files) > 2:
        raise TplinkError("--node-features comes once, or twice for the two sides of a bipartite graph")
    return files[0] if len(files) == 1 else tuple(files)


def read_graph(args: Namespace) -> Graph:
    """Return the command's GRAPH. It is read only once, as it may come from standard input."""
    if not hasattr(args, "loaded_graph"):
        read_indices(args)
        time = args.time
        if time is None and getattr(args, "split", None) == "time":
            time = True
        options = {name: getattr(args, name) for name in PASSED_TO_LOAD}
        graph = load(args.graph, time=time, node_features=_node_features(args), **options)
        for file in args.with_edges:
            graph = graph.with_edges(read_links(args, file, graph), memory=args.memory)
        args.loaded_graph = graph
    return args.loaded_graph


def table_layout(args: Namespace, graph: Graph) -> ReadOptions:
    """Return those of the command's options that also hold for its files of pairs and nodes."""
    return ReadOptions(
        format="adjacency" if args.format == "adjacency" else None,
        bipartite=graph.bipartite,
        labels=False,
        sep=args.sep,
        header=args.header,
        comments=args.comments,
        encoding=args.encoding,
        memory=on_host(graph.device, args.memory),
    )


def read_names(args: Namespace, file: str, graph: Graph, width: int, labels: bool = False) -> pd.DataFrame:
    """Return a file of pairs (width 2) or nodes (width 1). With `labels`, a 0/1 label comes along."""
    options = replace(table_layout(args, graph), labels=labels)
    (names,) = name_windows(file, graph, width, options, math.inf)
    return names


def read_links(args: Namespace, file: str, graph: Graph) -> pd.DataFrame:
    """Return a file of further links, with their weights and times if both it and the graph have those."""
    wanted = {}
    if "weight" in extras_of(graph):
        wanted["weight"] = args.weight or True
    if graph.topology.events is not None:
        wanted["time"] = args.time or True
    options = replace(
        table_layout(args, graph), labels=args.labels, if_present=wanted, time_format=args.time_format
    )
    (links,) = name_windows(file, graph, 2, options, math.inf)
    return links


def convert(args: Namespace) -> None:
    """Run the command `convert`: read the graph, and write it in the format of the output's name."""
    save(read_graph(args), args.output)


def fit_and_save(args: Namespace) -> None:
    """Run the command `fit`: fit an index to the graph, and write the model."""
    index = read_one_index(args)
    if isinstance(index, Model):
        raise TplinkError(f"{args.index} is fitted already; to fit anew, name its index")
    save(fit(read_graph(args), index, memory=args.memory), args.output)
