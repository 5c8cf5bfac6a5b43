"""Evaluate several graphs in one call."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from tplink.distributed.workers import Workers
from tplink.errors import TplinkError, quote
from tplink.evaluation.compared import SomeCompared
from tplink.evaluation.protocol import Options
from tplink.evaluation.run import Evaluation
from tplink.evaluation.tables import joined_tables
from tplink.graph.graph import Graph
from tplink.runtime.memory import Memory
from tplink.runtime.notes import log
from tplink.runtime.progress import parts

OF_EACH_GRAPH = ["test", "valid", "negatives", "cutoff"]  # options that may be dicts, by the graphs' names


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Make the errors and notes of a block say which graph they are about."""

    def add_name(record: logging.LogRecord) -> bool:
        """Put the graph's name before a note."""
        record.msg, record.args = "%s", (f"{name}: {record.getMessage()}",)
        return True

    log.filters.insert(0, add_name)  # before any filter that would drop it as a repeat of another graph's
    try:
        yield
    except TplinkError as error:
        raise TplinkError(f"the graph {quote(name)}: {error}") from None
    finally:
        log.removeFilter(add_name)


def _options_of(key: Any, options: Options) -> Options:
    """Return the options for the graph with this key."""
    if options.test is not None and not isinstance(options.test, Mapping):
        raise TplinkError("with several graphs, test must be a dict that has the test links of each")
    own = {}
    for option in OF_EACH_GRAPH:
        if isinstance(by_graph := getattr(options, option), Mapping):
            if key not in by_graph:
                raise TplinkError(f"the dict {option} has no entry for it")
            own[option] = by_graph[key]
    return replace(options, **own)


def evaluate_each(
    graphs: Mapping[Any, Graph], indices: SomeCompared, options: Options, memory: Memory, workers: Workers
) -> pd.DataFrame | None:
    """Return one table for all graphs, or None in a process that does not get the result."""
    if not graphs:
        raise TplinkError("the dict of graphs is empty")
    evaluations = {}
    for key, graph in graphs.items():  # all requests are checked before the long work starts
        with _naming(str(key)):
            if str(key) in evaluations:
                raise TplinkError("another graph has the same name")
            evaluations[str(key)] = Evaluation(graph, indices, _options_of(key, options), memory)
    tables = {}
    for name in parts(list(evaluations), "working"):
        with _naming(name):
            if (table := evaluations.pop(name).run(workers)) is not None:
                tables[name] = table
    return joined_tables(tables) if tables else None
