"""METIS graphs: a line `nodes links [format [weights]]`, then the neighbours of node i on line i."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, counted
from tplink.graph.build import BUILD_BYTES_PER_ROW
from tplink.io.formats.edges import read_edges
from tplink.io.lines import Lines, mask
from tplink.io.links import Links, claim_nodes, node_numbers, numbered_from_one
from tplink.io.options import no_columns_error
from tplink.io.source import Source
from tplink.io.weights import parse_weights

HEADER = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})(?:\s+([01]{1,3})(?:\s+(\d{1,6}))?)?\s*")


class Header(NamedTuple):
    line: int
    nodes: int
    links: int
    first_neighbour: int  # a line starts with the node's size and weights, if it has any
    step: int  # 2 if a weight follows each neighbour


def _read_header(lines: Lines) -> Header:
    match = HEADER.fullmatch(lines.text[0].as_py())
    if not match:
        raise lines.error(0, "is not the first line of a METIS graph, which counts its nodes and links")
    has_size, has_node_weights, has_link_weights = (digit == "1" for digit in (match[3] or "").zfill(3))
    node_weights = max(int(match[4] or 1), 1) if has_node_weights else 0
    return Header(
        line=int(lines.numbers[0]),
        nodes=int(match[1]),
        links=int(match[2]),
        first_neighbour=int(has_size) + node_weights,
        step=2 if has_link_weights else 1,
    )


def _weights(lines: Lines, rows: pa.Array, owners: np.ndarray, header: Header) -> np.ndarray:
    """Return the weight that follows each neighbour in a block. `owners` has the row of each neighbour."""
    lists = pc.list_slice(rows, header.first_neighbour + 1, step=header.step)
    num_neighbours = np.bincount(owners, minlength=len(rows))
    lines.refuse(pc.list_value_length(lists).to_numpy() != num_neighbours, "has a neighbour with no weight")
    return parse_weights(lists.flatten(), lambda link, problem: lines.error(int(owners[link]), problem))


def _read_graph(source: Source, with_weights: bool) -> Links:
    header = _read_header(source.text.head.lines().split_comments(source.options.comments)[0])
    claim_nodes(header.nodes, source)
    x, y, weights = [], [], []
    num_lines = num_ends = 0
    for block in source.text:
        source.claim(BUILD_BYTES_PER_ROW * num_ends + 40 * len(block.data))
        lines = block.all_lines().split_comments(True)[0]  # an empty line is a node without links
        lines = lines[lines.numbers > header.line]
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines.text))
        lists = pc.list_slice(rows, header.first_neighbour, step=header.step)
        is_filled = mask(pc.not_equal(lists.flatten(), ""))
        owners = pc.list_parent_indices(lists).to_numpy()[is_filled]
        if (is_extra := owners + num_lines >= header.nodes).any():
            raise lines.error(
                int(owners[is_extra][0]), f"comes after the lines of all {header.nodes:,} nodes"
            )
        x.append(owners + num_lines)
        y.append(node_numbers(lists.flatten().filter(is_filled), owners, lines, header.nodes))
        if with_weights and header.step == 2:
            weights.append(_weights(lines, rows, owners, header))
        num_lines += len(lines)
        num_ends += len(owners)
    if num_ends not in (2 * header.links, header.links):  # some programs count each direction
        raise TplinkError(
            f"{source.label} claims {counted(header.links, 'link')}, each of which METIS lists at both ends,"
            f" but lists {counted(num_ends, 'neighbour')}"
        )
    if header.step == 2:
        source.report.offers["weight"] = "its lists"
    links = numbered_from_one(np.concatenate(x), np.concatenate(y), header.nodes, source)
    return links._replace(weights=np.concatenate(weights) if weights else None, is_undirected=True)


def read_metis(source: Source) -> Links:
    if source.options.format == "metis" and source.options.names_columns:
        raise no_columns_error(source.label, source.options)
    with_weights = source.options.weight is not None
    if source.options.format == "metis":
        return _read_graph(source, with_weights)
    # Plain edge lists end in .graph too. Their rows are all equally short.
    head = source.text.head.lines().split_comments(source.options.comments)[0]
    widths = {len(line.split(maxsplit=4)) for line in head.text[1:].to_pylist()}
    if not HEADER.fullmatch(head.text[0].as_py()) or source.options.names_columns:
        return read_edges(source)
    if len(widths) > 1:
        return _read_graph(source, with_weights)
    source.keep_text()
    try:
        links = _read_graph(source, with_weights=False)  # a bad weight does not make it an edge list
    except TplinkError:
        return read_edges(source)
    return _read_graph(source, with_weights) if with_weights else links
