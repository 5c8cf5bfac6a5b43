"""Graphs from files of any format."""

from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from tplink.errors import TplinkError, counted, quote
from tplink.graph.graph import Graph
from tplink.graph.inputs import LinkTable
from tplink.graph.origin import LeftOutRows, Origin
from tplink.io import model_file
from tplink.io.detect import read_any
from tplink.io.directions import with_reverse_links
from tplink.io.examples import EXAMPLE_PREFIX, example
from tplink.io.extras import EXTRAS, extras_of, lacks
from tplink.io.formats import binary
from tplink.io.links import Links
from tplink.io.node_features import read_node_features
from tplink.io.options import ReadOptions, no_columns_error
from tplink.io.source import File, Source, open_source
from tplink.runtime.devices import resolve_device
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory, on_host
from tplink.runtime.notes import held_notes


def _summary(graph: Graph) -> str:
    *nodes, links = graph.sizes()
    return f"{', '.join(nodes)} and {links}"


def _carried(graph: Graph) -> str:
    """Return the end of a report's summary, which lists what the graph has beside its links."""
    nouns = [EXTRAS[option].noun for option in extras_of(graph)]
    if len(nouns) > 2:
        nouns = [", ".join(nouns[:-1]), nouns[-1]]
    return f", with {' and '.join(nouns)}" if nouns else ""


def _origin(source: Source, left_out: tuple[LeftOutRows, ...] = ()) -> Origin:
    """Describe a file that has been read."""
    path = None if source.path is None else str(source.path.absolute())
    return Origin(Path(source.label).name, path, source.report.said, tuple(source.options.where), left_out)


def _refuse_contradictions(graph: Graph, has_other_features: bool, source: Source) -> None:
    """Stop if an option asks for another graph than the binary file holds."""
    options, label = source.options, source.label
    if options.bipartite is not None and options.bipartite != graph.bipartite:
        kind, option = (
            ("bipartite", "--no-bipartite") if graph.bipartite else ("not bipartite", "--bipartite")
        )
        raise TplinkError(f"{label} is {kind}; convert it again with {option}")
    if has_other_features:
        raise TplinkError(f"{label} is a whole graph; to give it node features, convert it again with them")
    asked = {
        "directed": options.directed,
        "weight": options.weight,
        "time": options.time,
        "node_features": options.own_features,
    }
    held = extras_of(graph)
    for option, (noun, flag) in EXTRAS.items():
        if asked[option] and option not in held:
            raise TplinkError(f"{label} has no {noun}; convert it again with {flag}")
        if option in options.declined and option in held:
            raise TplinkError(f"{label} has {noun}, which are always used; convert it again without {flag}")


def _load_binary(source: Source, has_other_features: bool) -> Graph:
    options = source.options
    if options.needs_table or not {options.weight, options.time} <= {None, True}:
        raise TplinkError(
            f"{source.label} has no columns for an option to name; it holds what it was converted with"
        )
    graph = binary.read_graph(source)
    _refuse_contradictions(graph, has_other_features, source)
    source.report.say(_summary(graph) + _carried(graph))
    graph.origin = _origin(source)
    return graph


def _build(
    links: Links, node_features: Any, label: str, options: ReadOptions, device: torch.device, memory: Memory
) -> Graph:
    """Make the graph of a file's links. `node_features` are those from elsewhere, if any."""
    if options.weight is not None and links.weights is None:
        raise lacks(label, "weight")
    if options.own_features and links.node_features is None:
        raise lacks(label, "node_features")
    rows = links.rows
    if isinstance(rows, LinkTable) and options.columns is not None:
        rows = rows._replace(is_ordered=True)
    return Graph(
        rows,
        bipartite=options.bipartite,
        directed=options.directed,
        weights=links.weights,
        times=links.times,
        node_features=links.node_features if options.own_features else node_features,
        device=device,
        memory=memory,
    )


def _note_unused(links: Links, graph: Graph, source: Source) -> None:
    """Add the one note on what the file holds and the graph does not."""
    if links.may_be_asymmetric and links.num_links() - graph.loops < 2 * graph.num_edges:
        source.report.offers["directed"] = "its one-way links"
    settled = {*extras_of(graph), *source.options.declined}
    if graph.bipartite:  # its links run from the sources to the targets as they are
        settled.add("directed")
    source.report.note_unused(settled)


def _load_links(source: Source, node_features: Any, device: torch.device, memory: Memory) -> Graph:
    links = read_any(source)
    report = source.report
    read = counted(report.counts["row"], "row") if report.counts["row"] else counted(links.num_rows(), "pair")
    if links.weights is not None and (zeros := int(np.count_nonzero(links.weights == 0))):
        report.doubts.append(f"took no link from {counted(zeros, 'row')} of weight 0")
    if source.options.directed and np.any(links.is_undirected):
        report.doubts.append("the links that it calls undirected run both ways")
        links = with_reverse_links(links)
    pa.default_memory_pool().release_unused()
    with held_notes() as notes:
        graph = _build(links, node_features, source.label, source.options, device, memory)
    report.doubts += notes
    if links.check_names:
        for names in graph.names_of_each_side:
            links.check_names(names.index, source)
    if (repeats := links.num_links() - graph.num_edges - graph.loops) > 0:
        report.notes.append(f"merged {repeats:,} repeated{'' if graph.directed else ' or reversed'}")
    _note_unused(links, graph, source)
    report.say(f"{_summary(graph)} from {read}{_carried(graph)}")
    left_out = links.left_out
    if isinstance(links.rows, LinkTable) and graph.titles != links.rows.titles:  # as in the header `to,from`
        left_out = tuple(rows.turned() for rows in left_out)
    graph.origin = _origin(source, left_out)
    return graph


def _load_example(
    name: str, node_features: Any, options: ReadOptions, device: torch.device, memory: Memory
) -> Graph:
    if options.names_columns:
        raise no_columns_error(name, options)
    links = example(name.removeprefix(EXAMPLE_PREFIX), options)
    if options.directed:
        links = with_reverse_links(links)
    graph = _build(links, node_features, name, options, device, memory)
    graph.origin = Origin(name)
    return graph


@public
def load(
    file: File,
    *,
    format: str | None = None,
    bipartite: bool | None = None,
    device: str | torch.device = "auto",
    columns: Sequence[str | int] | None = None,
    where: str | Sequence[str] = (),
    labels: bool = True,
    directed: bool | None = None,
    weight: str | int | bool | None = None,
    time: str | int | bool | None = None,
    time_format: str | None = None,
    node_features: Any = None,
    part: str | None = None,
    sep: str | None = None,
    header: bool | None = None,
    comments: bool | None = None,
    encoding: str = "utf-8",
    memory: Memory = None,
) -> Graph:
    """Read a graph. What the options leave open is worked out from the file; a doubt is an error.

    Args:
        file: A path, "-" for standard input, or "example:NAME".
        format: Such as "edges", "adjacency", "matrix", "sif" or "metis".
        bipartite: True for two kinds of node, and False for one.
        device: Where the graph lives.
        columns: The two ends of a table's links, by title or by position from 1.
        where: Conditions that a row must meet, such as "score>=700". The graph remembers the other rows, so
            that `predict` and `recommend` can say which of their pairs are among them.
        labels: Whether a column `label`, if it holds only 0 and 1, says which rows are links.
        directed: Whether each link runs from its first end to its second. A link that the file calls
            undirected then runs both ways.
        weight: The column or attribute that holds the weights. True takes the file's own, such as the
            values of a matrix or a column headed weight.
        time: The same for the times of the links. True takes a column with a title such as date.
        time_format: How dates are written, such as "%d/%m/%Y".
        node_features: A file with a table whose first column names the nodes, or with a matrix (.npy,
            .npz); or anything that `Graph` takes. For a bipartite graph, a pair (sources, targets). True
            takes the features in the graph's own file.
        part: A sheet of a workbook, a variable, an array, or a file in an archive.
        sep: The separator of a table's fields.
        header: Whether a table starts with a header.
        comments: Whether lines that start with # or % are comments.
        encoding: That of a text file.
        memory: The most memory that the process may hold, such as "4G".

    Returns:
        The graph. One line in the log says what was read, dropped and ignored.

    >>> load("example:karate", device="cpu")
    Graph(34 nodes, 78 links, cpu)
    """
    device = resolve_device(device)
    for option, value in [("weight", weight), ("time", time)]:
        if not isinstance(value, str | Integral | None):
            raise TplinkError(
                f"{option} must be a title, a position or True, not {quote(value)}; tp.Graph takes the values"
            )
    extras = {"directed": directed, "weight": weight, "time": time, "node_features": node_features}
    options = ReadOptions(
        format=format,
        bipartite=bipartite,
        columns=columns,
        where=[where] if isinstance(where, str) else list(where or ()),
        labels=labels,
        directed=directed,
        weight=None if weight is False else weight,
        time=None if time is False else time,
        time_format=time_format,
        own_features=node_features is True,
        declined=frozenset(option for option, value in extras.items() if value is False),
        part=part,
        sep=sep,
        header=header,
        comments=comments,
        encoding=encoding,
        memory=on_host(device, memory),
    )
    if time_format is not None and options.time is None and not options.where:
        raise TplinkError("a time format needs a column of times (--time, time=) or a condition on one")
    features = None if isinstance(node_features, bool) else read_node_features(node_features, options)
    if isinstance(file, str) and file.startswith(EXAMPLE_PREFIX):
        return _load_example(file, features, options, device, memory)
    with open_source(file, options) as source:
        if source.suffix == model_file.SUFFIX:
            raise TplinkError(f"{source.label} is a model, not a graph; pass it to -i, or to tp.load_model")
        if source.suffix == binary.SUFFIX or source.start_bytes.startswith(binary.MAGIC):
            return _load_binary(source, features is not None).to(device)
        return _load_links(source, features, device, memory)
