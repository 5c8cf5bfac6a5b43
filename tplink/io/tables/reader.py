"""A table of names, read a chunk at a time, and its rows as the links of a graph."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from tplink.errors import TplinkError, counted, quote
from tplink.graph.build import BUILD_BYTES_PER_ROW
from tplink.graph.inputs import LinkTable
from tplink.graph.sides import names_two_kinds
from tplink.io.lines import mask
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.tables.blocks import parse_block
from tplink.io.tables.cells import as_integers_if_plain, join_names, join_parts
from tplink.io.tables.dates import parse_times
from tplink.io.tables.plan import Plan
from tplink.io.tables.rows import Chunk, label_mask
from tplink.runtime.memory import spare

MOST_THREADS = 8
PARSING_BYTES_PER_BYTE = 20  # at worst, for a block of fields of one character
MOST_LEFT_OUT_BYTES = 2**29  # for the rows that do not meet the conditions, at 12 to 30 bytes each


class Table(NamedTuple):
    titles: list[str] | None  # of the columns of names
    chunks: Iterable[Chunk]


def text_table(source: Source, plan: Plan) -> Table:
    """Return the rows of a delimited text. Threads parse blocks while the next ones are unpacked."""

    def chunks() -> Iterator[Chunk]:
        threads = min(torch.get_num_threads(), MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            parsing: deque[Future[Chunk]] = deque()
            for block in source.text:
                source.claim(PARSING_BYTES_PER_BYTE * len(block.data))
                parsing.append(pool.submit(parse_block, block, plan))
                if len(parsing) > threads:
                    yield parsing.popleft().result()
            yield from (future.result() for future in parsing)

    return Table(plan.selection.titles, chunks())


def _within_left_out_limit(chunks: Iterable[Chunk], source: Source) -> Iterator[Chunk]:
    """Drop the record of the rows that a condition left out, from where it would take too much memory."""
    room = 0
    if source.options.where:
        room = min(MOST_LEFT_OUT_BYTES, spare(torch.device("cpu"), source.options.memory, 0) // 8)
    for chunk in chunks:
        if chunk.left_out is not None and (room := room - chunk.left_out.nbytes) < 0:
            source.report.counts["forgotten"] += chunk.counts["unmet"]
            chunk = chunk._replace(left_out=None)
        yield chunk


def collect(table: Table, source: Source) -> list[Chunk]:
    """Read all chunks of a graph's table. Stop as soon as the rows so far show that the graph cannot fit."""
    chunks = []
    needed = claimed = 0
    for chunk in _within_left_out_limit(table.chunks, source):
        chunks.append(chunk)
        source.report.counts.update(chunk.counts)
        arrays = [*chunk.names, *chunk.values.values()]
        needed += BUILD_BYTES_PER_ROW * chunk.num_rows + sum(array.nbytes for array in arrays)
        if needed > 1.1 * claimed:
            source.claim(needed)
            claimed = needed
    if not any(chunk.num_rows for chunk in chunks):
        why = ""
        if source.report.counts["nameless"]:
            why = ": every row has an empty name or -"
        elif source.report.counts["unmet"]:
            why = f": no row meets {' and '.join(map(quote, source.options.where))}"
        raise TplinkError(f"{source.label} has no links{why}")
    return chunks


def names_frame(chunks: list[Chunk], bipartite: bool | None) -> pd.DataFrame:
    """Return the names in the chunks, in columns numbered from 0."""
    columns = list(zip(*(chunk.names for chunk in chunks)))
    return pd.DataFrame(dict(enumerate(join_names(columns, bipartite))), copy=False)


def value_column(chunks: list[Chunk], role: str) -> pd.Series:
    """Return one of the other columns, such as "time", as integers if it holds only those."""
    return join_parts([[as_integers_if_plain(chunk.values[role]) for chunk in chunks]])[0]


def _parsed_column(chunks: list[Chunk], role: str) -> np.ndarray:
    """Return one of the other columns that the chunks hold as floats or truth values."""
    return np.concatenate([mask(chunk.values[role]) for chunk in chunks])


def weights_and_times(chunks: list[Chunk], source: Source) -> dict[str, Any]:
    """Return the columns "weight" and "time", as far as they were read."""
    values: dict[str, Any] = {}
    if "weight" in chunks[0].values:
        values["weight"] = _parsed_column(chunks, "weight")
    if "time" in chunks[0].values:
        values["time"] = parse_times(value_column(chunks, "time"), source.options.time_format, source.label)
    return values


def links_of(chunks: list[Chunk], titles: list[str] | None, source: Source) -> Links:
    """Return a table's rows as links, with their weights, times and labels."""
    options, report = source.options, source.report
    bipartite = names_two_kinds(titles) if options.bipartite is None else options.bipartite
    is_link = label_mask(chunks, report)
    if is_link is not None and not is_link.all():
        advice = "--no-labels (labels=False) makes links of them"
        if not is_link.any():
            raise TplinkError(f"{source.label} has no links: all its rows are labelled 0; {advice}")
        report.doubts.append(
            f"took no link from {counted(int((~is_link).sum()), 'row')} labelled 0; {advice}"
        )
    rows = LinkTable(names_frame(chunks, bipartite), titles, is_link)
    values = weights_and_times(chunks, source)
    links = Links(rows, times=values.get("time"), weights=values.get("weight"))
    links = links._replace(left_out=tuple(chunk.left_out for chunk in chunks if chunk.left_out is not None))
    if "undirected" in chunks[0].values:
        links = links._replace(is_undirected=_parsed_column(chunks, "undirected"))
    return links


def read_links(table: Table, source: Source) -> Links:
    return links_of(collect(table, source), table.titles, source)
