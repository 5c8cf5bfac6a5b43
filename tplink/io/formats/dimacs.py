"""DIMACS graphs: comments `c ...`, a line `p edge NODES LINKS`, and then lines `e 1 2` or `a 1 2 7`."""

import re

import numpy as np
import pyarrow.compute as pc

from tplink.errors import TplinkError, counted
from tplink.graph.build import BUILD_BYTES_PER_ROW
from tplink.io.lines import mask, matches
from tplink.io.links import Links, claim_nodes, node_numbers, numbered_from_one
from tplink.io.source import Source
from tplink.io.weights import parse_weights

PROBLEM_LINE = re.compile(r"(?:\s*c\b.*\n)*\s*p[ \t]+(?!w?cnf)[a-z]+[ \t]+(\d{1,18})[ \t]+(\d{1,18})[ \t]*\n")
# The lines for comments, the problem, node values, coordinates and parameters hold no link.
OTHER_LINE = r"\s*[cpndvx](\s.*)?"
# The PACE challenges leave the letter out.
LINK_LINE = r"^\s*(?:[ea]\s+)?(?P<x>\d+)\s+(?P<y>\d+)(?:\s.*)?$"
WEIGHTED_LINE = r"^\s*(?:[ea]\s+)?\d+\s+\d+\s+(?P<weight>\S+)\s*$"


def read_dimacs(source: Source) -> Links:
    problem = PROBLEM_LINE.match(source.start + "\n")
    if not problem:
        raise TplinkError(f"{source.label} does not start with a DIMACS line such as `p edge 34 78`")
    num_nodes, claimed_links = int(problem[1]), int(problem[2])
    claim_nodes(num_nodes, source)
    x, y, weights, is_arc = [], [], [], []
    num_links = 0
    for block in source.text:
        lines = block.lines()
        lines = lines[~matches(lines.text, OTHER_LINE)]
        ends = pc.extract_regex(lines.text, LINK_LINE)
        lines.refuse(mask(ends.is_null()), "is not a line of a DIMACS graph")
        x.append(node_numbers(ends.field("x"), np.arange(len(lines)), lines, num_nodes))
        y.append(node_numbers(ends.field("y"), np.arange(len(lines)), lines, num_nodes))
        is_arc.append(mask(pc.starts_with(pc.ascii_ltrim_whitespace(lines.text), "a")))
        if len(lines) and not num_links and matches(lines.text[:1], WEIGHTED_LINE)[0]:
            source.report.offers["weight"] = "its lines"
        if source.options.weight is not None and "weight" in source.report.offers:
            lines.refuse(~matches(lines.text, WEIGHTED_LINE), "does not have one weight after its two ends")
            weights.append(
                parse_weights(pc.extract_regex(lines.text, WEIGHTED_LINE).field("weight"), lines.error)
            )
        num_links += len(lines)
        source.claim(BUILD_BYTES_PER_ROW * num_links)
    if num_links < claimed_links != 2 * num_links:  # some files count each direction
        raise TplinkError(f"{source.label} claims {counted(claimed_links, 'link')}, but has {num_links:,}")
    links = numbered_from_one(np.concatenate(x), np.concatenate(y), num_nodes, source)
    is_undirected = ~np.concatenate(is_arc)
    return links._replace(
        weights=np.concatenate(weights) if weights else None,
        is_undirected=is_undirected,
        may_be_asymmetric=not is_undirected.all(),
    )
