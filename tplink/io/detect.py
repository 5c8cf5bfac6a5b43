"""Which format a file has: the one that the caller names, or that its suffix or its first lines show."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tplink.errors import unknown
from tplink.io.formats import (
    adjacency,
    dimacs,
    edges,
    excel,
    gexf,
    gml,
    graphml,
    json_records,
    konect,
    matlab,
    matrix,
    matrix_market,
    metis,
    movielens,
    node_link_json,
    numpy_files,
    pajek,
    parquet,
    sif,
    unread,
)
from tplink.io.links import Links
from tplink.io.options import no_columns_error
from tplink.io.source import Source
from tplink.io.tables.matrix_layout import find_matrix
from tplink.io.tables.separators import OWN_HEADER


class Format(NamedTuple):
    read: Callable[[Source], Links]
    suffixes: tuple[str, ...] = ()
    is_start: Callable[[str], object] | None = None  # tells the format from the file's first lines
    has_columns: bool = False  # whether the options columns and where apply
    has_attributes: bool = False  # whether weight and time can name something, even without columns


def _xml_root(tag: str) -> Callable[[str], object]:
    return re.compile(rf"(\s*<[?!][^>]*>)*+\s*<(\w+:)?{tag}\b").match


FORMATS = {
    "edges": Format(edges.read_edges, has_columns=True),
    "matrix": Format(matrix.read_matrix),
    "adjacency": Format(adjacency.read_adjacency, (".adjlist",)),
    "konect": Format(konect.read_konect, (), konect.FIRST_LINE.match, has_columns=True),
    "movielens": Format(movielens.read_movielens, (), movielens.FIRST_ROW.match, has_columns=True),
    "sif": Format(sif.read_sif, (".sif",), has_columns=True),
    "metis": Format(metis.read_metis, (".graph", ".metis", ".mgraph"), has_columns=True),
    "dimacs": Format(dimacs.read_dimacs, (), dimacs.PROBLEM_LINE.match),
    "mtx": Format(matrix_market.read_matrix_market, (".mtx",), matrix_market.BANNER.match),
    "gml": Format(gml.read_gml, (".gml",), gml.START.match, has_attributes=True),
    "graphml": Format(graphml.read_graphml, (".graphml",), _xml_root("graphml"), has_attributes=True),
    "gexf": Format(gexf.read_gexf, (".gexf",), _xml_root("gexf"), has_attributes=True),
    "jsonl": Format(json_records.read_json_lines, (".jsonl", ".ndjson"), has_columns=True),
    "json": Format(node_link_json.read_json, (".json", ".cyjs"), json_records.START.match, has_columns=True),
    "pajek": Format(pajek.read_pajek, (), pajek.START.search),
    "parquet": Format(parquet.read_parquet, (".parquet", ".pq"), has_columns=True),
    "numpy": Format(numpy_files.read_numpy, (".npy", ".npz"), has_attributes=True),
    "matlab": Format(matlab.read_matlab, (".mat",), has_attributes=True),
}
# These are not text. With them, "edges" and "matrix" say how to take the array or table within.
CONTAINERS = ("parquet", "numpy", "matlab")


def detect_format(source: Source) -> str | None:
    """Return the name of the file's format, or None for a plain table. A workbook is opened as text."""
    asked = source.options.format
    if asked is not None and asked not in FORMATS:
        raise unknown("format", str(asked), FORMATS)
    if source.suffix in excel.SUFFIXES:
        excel.open_sheet(source)
        return asked
    by_suffix = next((name for name, known in FORMATS.items() if source.suffix in known.suffixes), None)
    if by_suffix in CONTAINERS and asked in (None, "edges", "matrix"):
        return by_suffix
    if asked is not None:
        return asked
    unread.refuse_by_suffix(source)
    if by_suffix not in (None, "metis") or OWN_HEADER.match(source.start):
        return by_suffix
    for name, known in FORMATS.items():
        if known.is_start and known.is_start(source.start):
            return name
    unread.refuse_by_start(source)
    return by_suffix


def read_any(source: Source) -> Links:
    """Read a graph's file in whichever format it has."""
    name = detect_format(source)
    if name is None:
        layout = None if source.options.names_columns else find_matrix(source)
        return matrix.read_matrix(source, layout) if layout else edges.read_edges(source)
    known, options = FORMATS[name], source.options
    needs_columns = options.needs_table if known.has_attributes else options.names_columns
    if needs_columns and not known.has_columns:
        raise no_columns_error(source.label, options)
    return known.read(source)
