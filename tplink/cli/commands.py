"""Each command, from parsed options to a table."""

from argparse import Namespace
from typing import Any

import pandas as pd
import torch

import tplink as tp
from tplink.errors import TplinkError, quote, whole_number
from tplink.graph import Graph
from tplink.indices import INDICES, resolve_index, resolve_indices
from tplink.indices.base import BIPARTITE
from tplink.io.layout import Layout
from tplink.io.load import load, load_array, load_names
from tplink.io.write import check_output, check_picture
from tplink.patterns import pattern_weights

MOST_THREADS = 1024
FILE_OPTIONS = ["graph", "pairs", "nodes", "candidates", "exclude", "test", "valid", "negatives"]


def _graph(args: Namespace) -> Graph:
    for text in ",".join([args.index] if isinstance(args.index, str) else args.index or []).split(","):
        if text and text.partition(":")[0].strip().lower() not in {
            name for names in INDICES.values() for name in names
        }:
            resolve_index(text, args.bipartite, ranking=False)  # a mistyped name fails before a long load
    passed = [
        "bipartite",
        "columns",
        "where",
        "part",
        "sep",
        "header",
        "comments",
        "encoding",
        "device",
        "memory",
    ]
    time = getattr(args, "time", None) or getattr(args, "split", None) == "time" or None
    return load(args.graph, time=time, **{name: getattr(args, name) for name in passed})


def _names(
    args: Namespace, file: str, graph: Graph, width: int, columns: list[str] | None = None
) -> pd.DataFrame:
    memory = args.memory if graph.device.type == "cpu" else None
    layout = Layout(
        args.sep, args.header, args.comments, args.encoding, graph.bipartite, columns, memory=memory
    )
    return load_names(file, graph, width, layout)


def _rank(args: Namespace) -> pd.DataFrame:
    if "," in (args.index or ""):
        raise TplinkError(
            f"{args.command} ranks by one index, not {quote(args.index)}; `tplink score` takes several"
        )
    top, graph = whole_number("--top", args.top), _graph(args)
    files: dict[str, Any] = {"by": args.by} if args.command == "recommend" else {}
    for option in ("nodes", "candidates"):
        if (file := getattr(args, option, None)) is not None:
            files[option] = _names(args, file, graph, 1)[0]
    if args.exclude is not None:
        files["exclude"] = _names(args, args.exclude, graph, 2)
    table: pd.DataFrame = getattr(tp, args.command)(
        graph, args.index, top, fill=args.fill, memory=args.memory, **files
    )
    return table


def _score(args: Namespace) -> pd.DataFrame:
    graph = _graph(args)
    labels, indices = resolve_indices(args.index, graph.bipartite)
    pairs = _names(args, args.pairs, graph, 2, args.pair_columns)
    scores = (
        (tp.features if args.for_training else tp.score)(
            graph, pairs, indices, unknown=args.unknown, memory=args.memory
        )
        .cpu()
        .numpy()
    )
    return pd.DataFrame({"source": pairs[0], "target": pairs[1], **dict(zip(labels, scores.T))}, copy=False)


def _negatives(args: Namespace, graph: Graph) -> Any:
    if args.test is None or args.negatives in (None, "uniform", "degree") or isinstance(args.negatives, int):
        return args.negatives
    return (
        load_array(args.negatives)
        if args.negatives.endswith(".npy")
        else _names(args, args.negatives, graph, 2)
    )


def _evaluate(args: Namespace) -> pd.DataFrame:
    graph = _graph(args)
    passed = ["probe", "repeats", "folds", "top", "seed", "metrics", "exact", "memory"]
    options = {name: getattr(args, name) for name in passed + ["over"] * (args.command == "sweep")}
    options.update(split=args.split or ("time" if args.time else "random"), negatives=_negatives(args, graph))
    for option in ("test", "valid"):
        if (file := getattr(args, option)) is not None:
            options[option] = _names(args, file, graph, 2)
    table: pd.DataFrame = getattr(tp, args.command)(graph, args.index, **options)
    if args.plot:
        tp.plot(table, args.plot)
    return table


def _patterns(args: Namespace) -> pd.DataFrame:
    args.bipartite = True
    return pattern_weights(_graph(args), args.side, args.scale, memory=args.memory)


def _indices(args: Namespace) -> pd.DataFrame:
    rows = [
        (name, kind, ":".join(f"{key}={value}" for key, value in cls.parameters().items()), cls.__doc__)
        for kind in ([BIPARTITE] if args.bipartite else INDICES)
        for name, cls in INDICES[kind].items()
    ]
    return pd.DataFrame(rows, columns=["index", "graph", "parameters", "description"])


def run(args: Namespace) -> pd.DataFrame:
    inputs = [file for option in FILE_OPTIONS if isinstance(file := getattr(args, option, None), str)]
    if inputs.count("-") > 1:
        raise TplinkError("only one file can be read from standard input")
    if args.output:
        check_output(args.output, inputs)
    if getattr(args, "plot", None):
        check_picture(args.plot, inputs)
    if args.threads is not None:
        torch.set_num_threads(min(whole_number("--threads", args.threads), MOST_THREADS))
    commands = {
        "predict": _rank,
        "recommend": _rank,
        "score": _score,
        "evaluate": _evaluate,
        "sweep": _evaluate,
        "stats": lambda args: tp.stats(_graph(args), memory=args.memory),
        "patterns": _patterns,
        "indices": _indices,
    }
    return commands[args.command](args)
