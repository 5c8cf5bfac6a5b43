"""Graphs and result tables as files, whole or not at all."""

import gzip
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tplink.core.topology import TIME
from tplink.errors import TplinkError, counted, quote
from tplink.graph.graph import Graph
from tplink.io import model_file
from tplink.io.encode import NAME_COLUMNS, write_delimited, write_json_lines, write_parquet
from tplink.io.formats import binary
from tplink.io.formats.excel import write_sheet
from tplink.io.formats.graphml import write_graphml
from tplink.io.graph_rows import graph_table
from tplink.io.round_trip import check_graph_names, check_table_names
from tplink.runtime.atomic import replacing
from tplink.runtime.notes import log
from tplink.scoring.model import Model

Writer = Callable[[Iterable[pd.DataFrame], Any], None]

TABLE_WRITERS: dict[str, Writer] = {
    ".tsv": write_delimited,
    ".csv": partial(write_delimited, sep=","),
    ".jsonl": write_json_lines,
    ".parquet": write_parquet,
    ".xlsx": partial(write_sheet, name_columns=NAME_COLUMNS),
}
GRAPHML = ".graphml"
COMPRESSIBLE = (".tsv", ".csv", ".jsonl", GRAPHML)
PICTURES = {".png": "png", ".svg": "svg", ".pdf": "pdf"}
COMPRESSION_LEVEL = 4


def output_format(path: Path) -> str:
    """Return the suffix of the format in which a file of this name is written, or "" if there is none."""
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix in ("", ".txt"):
        return ".tsv"
    return suffix if suffix in COMPRESSIBLE or not name.endswith(".gz") else ""


def check_output(path: Path, inputs: Sequence[str], graph: bool = False, predictions: bool = False) -> None:
    """Refuse before the work what could not be written after it.

    The result is a `graph`, or a table of `predictions` for a graph that is at hand, or any other table.
    """
    allowed = list(TABLE_WRITERS)
    if graph or predictions:
        allowed.append(GRAPHML)
    if graph:
        allowed.append(binary.SUFFIX)
    if output_format(path) not in allowed:
        raise TplinkError(
            f"cannot write {quote(path.name)}; end the name in {', '.join(allowed[:-1])} or {allowed[-1]};"
            " a text format may add .gz"
        )
    check_writable(path, inputs)


def check_model_output(path: Path, inputs: Sequence[str] = ()) -> None:
    """Refuse, before any training, a file that a model could not be written to."""
    if path.suffix.lower() != model_file.SUFFIX:
        raise TplinkError(f"cannot write a model to {quote(path.name)}; end the name in {model_file.SUFFIX}")
    check_writable(path, inputs)


def check_picture(path: Path, inputs: Sequence[str] = ()) -> None:
    if path.suffix.lower() not in PICTURES:
        raise TplinkError(f"cannot draw {quote(path.name)}; end the name in {', '.join(PICTURES)}")
    check_writable(path, inputs)


def check_report(path: Path, inputs: Sequence[str]) -> None:
    """Refuse, before any work, a file that a report could not be written to."""
    if path.suffix.lower() != ".html":
        raise TplinkError(f"cannot write a report to {quote(path.name)}; end the name in .html")
    check_writable(path, inputs)


def _is_read_from(path: Path, file: str) -> bool:
    """Return whether the input `file` is `path`, under any name or link, or as redirected standard input."""
    try:
        status = os.fstat(sys.stdin.fileno()) if file == "-" else os.stat(os.path.expanduser(file))
    except (OSError, ValueError):  # an example, or a missing file that the reader will report
        return False
    return os.path.samestat(status, path.stat())


def check_writable(path: Path, inputs: Sequence[str]) -> None:
    if path.is_dir():
        raise TplinkError(f"cannot write {path}: it is a folder")
    if path.is_file() and any(_is_read_from(path, file) for file in inputs):
        raise TplinkError(f"cannot write {path}: it is an input of this command")
    folder = path.resolve().parent
    if path.exists() and not os.access(path, os.W_OK):
        raise TplinkError(f"cannot write {path}: it is read-only")
    if (path.is_file() or not path.exists()) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise TplinkError(f"cannot write {path}: the folder {folder} is missing or read-only")


@contextmanager
def _output(path: Path, drafts: Path | None = None) -> Iterator[Any]:
    with replacing(path, drafts) as raw:
        if path.suffix.lower() != ".gz":
            yield raw
            return
        with gzip.GzipFile("", "wb", COMPRESSION_LEVEL, raw, mtime=0) as compressed:
            yield compressed


def write_frames(
    frames: Iterable[pd.DataFrame],
    path: Path,
    drafts: Path | None = None,
    graph: Callable[[], Graph] | None = None,
) -> None:
    """Write a table that comes in parts. GraphML also holds the graph, which `graph` is called for."""
    suffix = output_format(path)
    if suffix == GRAPHML and graph is not None:
        check_graph_names(known := graph(), suffix)
        with _output(path, drafts) as stream:
            write_graphml(known, frames, stream)
        return
    with _output(path, drafts) as stream:
        TABLE_WRITERS[suffix]((check_table_names(frame, suffix) for frame in frames), stream)


def _save_links(graph: Graph, path: Path) -> None:
    """Write a graph as a table, and warn of all that a table cannot say."""
    check_graph_names(graph, output_format(path))
    write_frames([graph_table(graph)], path)
    lost = []
    if isolated := int((~graph.topology.has_link).count_nonzero()):
        twins = 2 if graph.directed else 1  # the ids that each node has
        lost.append(f"has lost the {counted(isolated // twins, 'node')} without links")
    if graph.topology.node_features is not None:
        lost.append("has lost the node features")
    if graph.bipartite:
        lost.append("must be read with --bipartite (bipartite=True)")
    if graph.directed:
        lost.append("must be read with --directed (directed=True)")
    if lost:
        log.warning(
            "%s holds only links, so it %s; .tplink and .graphml keep the whole graph",
            path,
            " and ".join(lost),
        )


def _has_only_order(graph: Graph) -> bool:
    """Return whether a graph knows the order of its links but not their times, as a version 1 file does."""
    return TIME in graph.topology.link_attributes and graph.topology.events is None


def save(
    what: pd.DataFrame | Graph | Model, file: str | os.PathLike[str], *, predicted: pd.DataFrame | None = None
) -> None:
    """Write a table, a graph or a model, whole or not at all. A name that would read back changed is refused.

    Args:
        what: A table, a graph or a model. In the formats for tables, a graph is written as its links,
            with any weights; if it has times, each event is a row.
        file: Its suffix picks the format: .tsv, .csv, .jsonl, .parquet or .xlsx, and for a graph also
            .tplink or .graphml. A text format may add .gz. A model needs .tpmodel.
        predicted: With a graph and .graphml, a result of `predict` or `recommend`. Its links are added,
            marked as predicted and with their scores, for Cytoscape and Gephi.
    """
    if not isinstance(what, pd.DataFrame | Graph | Model):
        raise TplinkError(f"save takes a DataFrame, a Graph or a Model, not {quote(what)}")
    path = Path(os.path.expanduser(file))
    if isinstance(what, Model):
        check_model_output(path)
        with replacing(path) as stream:
            model_file.write_model(what, stream)
        return
    suffix = output_format(path)
    needs_graph = suffix == GRAPHML or predicted is not None
    if needs_graph and not (suffix == GRAPHML and isinstance(what, Graph)):
        raise TplinkError(
            "GraphML holds a graph and its predictions: save(graph, 'a.graphml', predicted=table)"
        )
    check_output(path, [], graph=isinstance(what, Graph))
    if isinstance(what, pd.DataFrame):
        write_frames([what], path)
    elif suffix == GRAPHML:
        write_frames([] if predicted is None else [predicted], path, graph=lambda: what)
    elif suffix == binary.SUFFIX:
        with _output(path) as stream:
            binary.write_graph(what, stream)
    else:
        _save_links(what, path)
    if isinstance(what, Graph) and suffix != binary.SUFFIX and _has_only_order(what):
        log.warning("%s has lost the order of the links, as their times are unknown; .tplink keeps it", path)
