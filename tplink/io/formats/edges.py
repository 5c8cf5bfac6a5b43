"""An edge list: delimited text with a link in each row. It also checks what only the whole table shows."""

from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from tplink.errors import TplinkError
from tplink.graph.inputs import LinkTable
from tplink.graph.sides import names_two_kinds
from tplink.io.extras import lacks
from tplink.io.formats import networkx_edges
from tplink.io.lines import Block
from tplink.io.links import Links
from tplink.io.source import Source
from tplink.io.tables.blocks import parse_block
from tplink.io.tables.cells import is_integer, number_in_two_spellings
from tplink.io.tables.conditions import CONDITION
from tplink.io.tables.plan import Plan, describe_header, make_plan
from tplink.io.tables.reader import collect, links_of, text_table
from tplink.io.tables.rows import Chunk
from tplink.io.tables.separators import fields_of, parse_separator

MANY_ROWS = 20  # a number seldom equals the count of so many rows by chance
# For each option, its position in KONECT's and MovieLens's rows, and the titles that their manuals give it.
FIXED_COLUMNS = {"weight": (3, ["weight", "rating"]), "time": (4, ["time", "timestamp"])}
HEADER_OR_NOT = "pass --header to skip it, or --no-header if it is a link (header=)"


def _header_as_link(chunks: list[Chunk], plan: Plan) -> Chunk | None:
    """Return the presumed header as a row if one of its names is a node below, as the gene SRC may be."""
    titles = plan.selection.titles
    if not (plan.start.has_header and plan.start.doubt and titles):
        return None
    columns = (column for chunk in chunks for column in chunk.names if not is_integer(column))
    if not any(pc.index(column, title).as_py() >= 0 for column in columns for title in titles if title):
        return None
    if plan.selection.columns != [0, 1] or names_two_kinds(titles):
        raise plan.top_line.error(
            0, f"looks like a header, but has a name that is a node below; {HEADER_OR_NOT}"
        )
    line = Block(plan.top_line.label, plan.top_line.text[0].as_py().encode() + b"\n", plan.first_line)
    return parse_block(line, plan._replace(repeated_header=None))


def _refuse_line_of_counts(pairs: pd.DataFrame, num_rows: int, plan: Plan) -> None:
    """Stop if the first row gives the numbers of nodes and links below it, as in `5 4` or `5 5 4`."""
    fields = [field for field in fields_of(plan.top_line.text[0].as_py(), plan.sep) if field]
    if len(fields) not in (2, 3) or not all(field.isdecimal() and len(field) < 19 for field in fields):
        return
    *nodes, links = map(int, fields)
    if links != num_rows - 1 or len(pairs) < 2:
        return
    names = pd.concat([pairs[0][1:], pairs[1][1:]])
    counts_nodes = max(nodes) == names.nunique()
    if names.dtype.kind == "i":
        spare_nodes = max(nodes) - names.max()
        counts_nodes |= spare_nodes in (0, 1) or (spare_nodes > 0 and links >= MANY_ROWS)
    if counts_nodes:
        raise plan.top_line.error(0, f"may count the nodes and links below it; {HEADER_OR_NOT}")


def check_names(names: pd.Index, source: Source) -> None:
    """Check the names of a text table's graph for the marks that programs leave on integers and genes."""
    if names.inferred_type != "string" or source.options.format == "edges":
        return
    if twins := number_in_two_spellings(names):
        raise TplinkError(
            f"{source.label} has both {twins[0]} and {twins[1]}, which may be one node. Write its ids as"
            " integers (in R, options(scipen=99); in pandas, astype('Int64')) or, if they are two nodes,"
            " pass --format edges (format='edges')"
        )
    doubts = source.report.doubts
    if names.str.fullmatch(r"\d\.\d{18}e\+\d\d").all():
        doubts.append(f"names such as {names[0]} stay text; np.savetxt writes integers with fmt='%d'")
    elif len(floats := names[names.str.fullmatch(r"\d+\.0")]) and names.str.fullmatch(r"\d+(\.0)?").all():
        doubts.append(f"names such as {floats[0]} stay text; pandas writes integers after astype('Int64')")
    if len(dates := names[names.str.fullmatch(r"\d{4}-\d\d-\d\dT00:00:00")]):
        doubts.append(f"the name {dates[0][:10]} is a date, as a spreadsheet makes of SEPT2 or MARCH1")


def fields_in_first_row(source: Source, sep: str) -> int:
    """Count the fields of the first line that is no comment."""
    lines = source.text.head.lines().split_comments(source.options.comments)[0]
    return len(fields_of(lines.text[0].as_py(), parse_separator(source.options.sep or sep)))


def _by_position(condition: str) -> str:
    """Turn a condition such as rating>=4 into 3>=4, if its title is one of FIXED_COLUMNS."""
    if match := CONDITION.fullmatch(str(condition)):
        for position, usual_titles in FIXED_COLUMNS.values():
            if match[1].strip().lower() in usual_titles:
                return f"{position}{match[2]}{match[3]}"
    return condition


def place_weights_and_times(source: Source, sep: str) -> None:
    """Point the options at the third and fourth column, where a format without a header has these."""
    source.options = replace(source.options, where=[_by_position(text) for text in source.options.where])
    num_fields = fields_in_first_row(source, sep)
    for option, (position, usual_titles) in FIXED_COLUMNS.items():
        asked = getattr(source.options, option)
        if position <= num_fields:
            source.report.offers[option] = f"column {position}"
        if asked is True or asked in usual_titles:
            if position > num_fields:
                raise lacks(source.label, option)
            placed: dict[str, Any] = {option: position}
            source.options = replace(source.options, **placed)


def read_edges(source: Source) -> Links:
    options = source.options
    if networkx_edges.has_attributes(source):
        if (options.weight is not None or options.time is not None) and not options.needs_table:
            return networkx_edges.read_networkx_edges(source)
        if b"'weight': " in source.text.head.data:
            source.report.offers["weight"] = "the attribute 'weight'"
    plan = make_plan(source, 2)
    chunks = collect(text_table(source, plan), source)
    titles = plan.selection.titles
    if first_link := _header_as_link(chunks, plan):
        chunks.insert(0, first_link)
        source.report.counts.update(first_link.counts)
        titles = None
    else:
        describe_header(plan, source.report)
    links = links_of(chunks, titles, source)
    assert isinstance(links.rows, LinkTable)
    if source.options.header is None and not plan.start.has_header:
        _refuse_line_of_counts(links.rows.pairs, source.report.counts["row"], plan)
    return links._replace(check_names=check_names)
