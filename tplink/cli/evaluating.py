"""The commands `evaluate` and `sweep`."""

from argparse import Namespace
from typing import Any

import pandas as pd

import tplink as tp
from tplink.cli.compared import is_file, is_table, read_compared, texts_by_label
from tplink.cli.reading import read_graph, read_names
from tplink.distributed.workers import Workers
from tplink.graph.graph import Graph
from tplink.io.pairs import load_array
from tplink.io.write import check_writable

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
    "memory",
]


def _negatives(args: Namespace, graph: Graph) -> Any:
    """Return the value of --negatives: a way to draw them, their number, or the pairs in a file."""
    if args.test is None or args.negatives in (None, "uniform", "degree") or isinstance(args.negatives, int):
        return args.negatives
    if args.negatives.endswith(".npy"):
        return load_array(args.negatives)
    return read_names(args, args.negatives, graph, 2)


def _reading_options(args: Namespace, texts: dict[str, str]) -> Namespace:
    """Return the options with which the graph and the models are read. They keep what has been read."""
    if not hasattr(args, "reading_options"):
        reading = Namespace(**vars(args))
        reading.index = [text for text in texts.values() if not is_table(text)]
        if args.cutoff is not None and args.time is None:
            reading.time = True
        args.reading_options = reading
    return args.reading_options


def run_evaluation(args: Namespace, workers: Workers) -> pd.DataFrame:
    """Run the command `evaluate` or `sweep`, and draw its picture if one is asked for."""
    texts = texts_by_label(args)
    for output in filter(None, [] if workers.rank else [args.output, args.plot]):
        check_writable(output, list(filter(is_file, texts.values())))
    reading = _reading_options(args, texts)
    graph = read_graph(reading)
    indices = read_compared(reading, texts, graph) or None
    options = {name: getattr(args, name) for name in PASSED_AS_TYPED}
    options["negatives"] = _negatives(args, graph)
    if args.command == "sweep":
        options["over"] = args.over
    for option in ("test", "valid"):
        if (file := getattr(args, option)) is not None:
            options[option] = read_names(args, file, graph, 2, args.labels)
    table: pd.DataFrame = getattr(tp, args.command)(graph, indices, distributed=workers, **options)
    if args.plot and len(table):
        tp.plot(table, args.plot)
    return table
