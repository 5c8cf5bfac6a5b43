"""The commands `evaluate` and `sweep`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

import tplink as tp
from tplink.cli.compared import is_file, is_table, read_compared, texts_by_label
from tplink.cli.reading import read_graph, read_names
from tplink.distributed.workers import Workers
from tplink.errors import TplinkError, whole_number
from tplink.evaluation.results import is_per_node
from tplink.graph.graph import Graph
from tplink.io.pairs import load_array
from tplink.io.write import check_output, check_writable
from tplink.plots.latex import MOST_DIGITS

PASSED_AS_TYPED = [
    "probe",
    "repeats",
    "folds",
    "split",
    "cutoff",
    "cold",
    "top",
    "seed",
    "metrics",
    "fill",
    "exact",
    "differences",
    "memory",
]
FOR_ONE_GRAPH = ["test", "valid", "with_edges"]


def _negatives(args: Namespace, graph: Graph) -> Any:
    """Return the value of --negatives: a way to draw them, their number, or the pairs in a file."""
    if args.test is None or args.negatives in (None, "uniform", "degree") or isinstance(args.negatives, int):
        return args.negatives
    if args.negatives.endswith(".npy"):
        return load_array(args.negatives)
    return read_names(args, args.negatives, graph, 2)


def _check_files(args: Namespace, index_files: list[str], workers: Workers) -> None:
    """Refuse, before the work, files that cannot go together and outputs that would replace another file."""
    has_feature_file = any(isinstance(file, str) for file in args.node_features or [])
    if args.more_graphs and (has_feature_file or any(getattr(args, option) for option in FOR_ONE_GRAPH)):
        raise TplinkError(
            "the files of --test, --valid, --with-edges and --node-features belong to one graph, so they"
            " cannot go with several"
        )
    whole_number("--digits", args.digits, most=MOST_DIGITS)
    if workers.rank:
        return
    inputs = [args.graph, *args.more_graphs, *index_files, *args.with_edges, *(args.node_features or [])]
    inputs = [file for file in [*inputs, args.test, args.valid, args.negatives] if isinstance(file, str)]
    outputs = [path for path in (args.output, args.plot, args.latex, args.curves) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise TplinkError("-o, --plot, --latex and --curves each need a file of their own")
    for path in outputs:
        check_writable(path, inputs)
    if args.curves:
        check_output(args.curves, inputs)


def _graph_names(files: list[str]) -> list[str]:
    """Name each graph by its file without folder and suffix or, if two would be alike, as it was typed."""
    if len(set(files)) < len(files):
        raise TplinkError("a graph is named twice; give each file once")
    stems = [
        file.removeprefix("example:") if file.startswith("example:") else Path(file.removesuffix(".gz")).stem
        for file in files
    ]
    return stems if len(set(stems)) == len(stems) else files


def _reading_options(args: Namespace, texts: dict[str, str]) -> dict[str, Namespace]:
    """Return, by the graphs' names, the options with which each is read. They keep what has been read."""
    if not hasattr(args, "reading_options"):
        changed: dict[str, Any] = {"index": [text for text in texts.values() if not is_table(text)]}
        if args.cutoff is not None and args.time is None:
            changed["time"] = True
        files = [args.graph, *args.more_graphs]
        args.reading_options = {
            name: Namespace(**{**vars(args), **changed, "graph": file})
            for name, file in zip(_graph_names(files), files)
        }
    return args.reading_options


def _write_extras(args: Namespace, table: pd.DataFrame) -> None:
    """Write the picture, the LaTeX and the curves that are asked for."""
    if args.plot:
        tp.plot(table, args.plot)
    if args.latex:
        tp.latex(table, args.latex, digits=args.digits)
    if args.curves:
        tp.save(tp.curves(table), args.curves)


def run_evaluation(args: Namespace, workers: Workers) -> pd.DataFrame:
    """Run the command `evaluate` or `sweep`, and write any files that it makes beside its table."""
    texts = texts_by_label(args)
    _check_files(args, list(filter(is_file, texts.values())), workers)
    reading = _reading_options(args, texts)
    graphs = {name: read_graph(options) for name, options in reading.items()}
    first_name, first = next(iter(graphs.items()))
    indices = read_compared(reading[first_name], texts, first) or None
    options = {name: getattr(args, name) for name in PASSED_AS_TYPED}
    options["negatives"] = _negatives(args, first)
    for option in ("test", "valid"):
        if (file := getattr(args, option)) is not None:
            options[option] = read_names(args, file, first, 2, args.labels)
    if args.command == "sweep":
        table = tp.sweep(first, indices, args.over, distributed=workers, **options)
    else:
        if args.curves and args.metrics and all(map(is_per_node, args.metrics.split(","))):
            raise TplinkError("--curves needs a metric over the whole graph, such as auc")
        given = graphs if args.more_graphs else first
        table = tp.evaluate(given, indices, per_split=args.per_split, distributed=workers, **options)
    if len(table):
        _write_extras(args, table)
    return table
