"""Each command, from parsed options to a table."""

import csv
import math
import os
import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

import tplink as tp
from tplink import learned  # noqa: F401 - registers `auto` and `stack`
from tplink.cli.evaluating import run_evaluation
from tplink.cli.index_list import list_indices
from tplink.cli.reading import read_graph, read_indices, read_links, read_names, read_one_index, table_layout
from tplink.cli.reporting import keeping_first_rows
from tplink.distributed.workers import Workers
from tplink.errors import counted, whole_number
from tplink.graph.graph import Graph
from tplink.io.pairs import name_windows
from tplink.ranking.api import recommendations
from tplink.ranking.lists import ListOptions
from tplink.ranking.similar import similar_lists
from tplink.runtime.notes import log, notes_once
from tplink.scoring.patterns import pattern_weights
from tplink.scoring.requests import resolve_all, resolve_labelled

DISTRIBUTED_COMMANDS = ["predict", "recommend", "similar", "score", "evaluate", "sweep"]
WINDOW_PAIRS = 2**22  # of a file that is streamed


def _nodes(args: Namespace, text: str, graph: Graph) -> Any:
    """Read --nodes or --candidates: a file of names or, if there is no such file, the names themselves."""
    names = [name.strip() for name in next(csv.reader([" ".join(text.splitlines())]), []) if name.strip()]
    is_one_known_name = graph.knows(text)
    looks_like_a_file = len(names) == 1 and re.search(r"[/\\]|\.[a-z]{2,7}$", text) and not is_one_known_name
    if text == "-" or os.path.exists(os.path.expanduser(text)) or looks_like_a_file:
        return read_names(args, text, graph, 1)[0]
    return [text] if is_one_known_name else names


def _rank(args: Namespace, workers: Workers) -> Iterator[pd.DataFrame]:
    """Run the command `predict` or `recommend`, and yield its table in parts."""
    index = read_one_index(args)
    top = whole_number("--top", args.top)
    graph = read_graph(args)
    options: dict[str, Any] = {
        "candidates": None if args.candidates is None else _nodes(args, args.candidates, graph),
        "exclude": None if args.exclude is None else read_names(args, args.exclude, graph, 2),
        "fill": args.fill,
        "keep_links": args.keep_links,
        "details": args.details,
        "memory": args.memory,
    }
    if args.command == "predict":
        per_node = None if args.per_node is None else whole_number("--per-node", args.per_node)
        table = tp.predict(graph, index, top, per_node=per_node, distributed=workers, **options)
        yield from keeping_first_rows(args, [table], None)
        return
    nodes = None if args.nodes is None else _nodes(args, args.nodes, graph)
    new = None if args.new is None else read_links(args, args.new, graph)
    list_options = ListOptions(top, by=args.by, unknown=args.unknown, is_streamed=True, **options)
    yield from keeping_first_rows(args, recommendations(graph, index, nodes, new, list_options, workers), new)


def _similar(args: Namespace, workers: Workers) -> Iterator[pd.DataFrame]:
    """Run the command `similar`, and yield its table in parts."""
    index = read_one_index(args)
    top = whole_number("--top", args.top)
    graph = read_graph(args)
    nodes = None if args.nodes is None else _nodes(args, args.nodes, graph)
    candidates = None if args.candidates is None else _nodes(args, args.candidates, graph)
    options = ListOptions(top, candidates, by=args.side, memory=args.memory, is_streamed=True)
    yield from similar_lists(graph, index, nodes, options, workers)


def _score(args: Namespace, workers: Workers) -> Iterator[pd.DataFrame]:
    """Run the command `score`, and yield a table for each window of the file of pairs."""
    graph = read_graph(args)
    labelled: Any = read_indices(args) or resolve_labelled(graph, None)
    labels = list(labelled)
    indices = resolve_all(graph, list(labelled.values()))
    layout = replace(table_layout(args, graph), columns=args.pair_columns)
    score = tp.features if args.for_training else partial(tp.score, distributed=workers)
    done = 0
    for pairs in name_windows(args.pairs, graph, 2, layout, math.inf if args.for_training else WINDOW_PAIRS):
        if done:
            log.getChild("progress").info("%s are done", counted(done, "pair"))
        done += len(pairs)
        scores = score(graph, pairs, indices, unknown=args.unknown, memory=args.memory).cpu().numpy()
        if len(scores) == len(pairs):  # else another process gets the result
            as_named = [
                pairs[i] if side.index.dtype.kind == "i" else pairs[i].astype(str)
                for i, side in enumerate(graph.names)
            ]
            yield pd.DataFrame(
                {"source": as_named[0], "target": as_named[1], **dict(zip(labels, scores.T))}, copy=False
            )


def _explain(args: Namespace) -> pd.DataFrame:
    """Run the command `explain`, and draw its picture if one is asked for."""
    index = read_one_index(args)
    table = tp.explain(
        read_graph(args), args.x, args.y, index, args.top, each_signal=args.each_signal, memory=args.memory
    )
    log.info(
        "%s scores %.10g; the terms add up to its %s",
        table.attrs["chosen"],
        table.attrs["score"],
        table.attrs["unit"].replace("score", "value"),
    )
    if args.plot:
        tp.plot(table, args.plot)
    return table


def _patterns(args: Namespace) -> pd.DataFrame:
    """Run the command `patterns`, which always reads the graph as bipartite."""
    args.bipartite = True
    return pattern_weights(read_graph(args), args.side, args.scale, memory=args.memory)


def tables(args: Namespace, workers: Workers) -> Iterator[pd.DataFrame]:
    """Run the command, and yield its result in parts, so that a large one need not fit in memory."""
    with notes_once():
        if args.command in ("predict", "recommend"):
            yield from _rank(args, workers)
        elif args.command == "similar":
            yield from _similar(args, workers)
        elif args.command == "score":
            yield from _score(args, workers)
        elif args.command in ("evaluate", "sweep"):
            yield run_evaluation(args, workers)
        elif args.command == "stats":
            yield tp.stats(read_graph(args), memory=args.memory)
        else:
            yield {"explain": _explain, "patterns": _patterns, "indices": list_indices}[args.command](args)
