"""An edge list as NetworkX writes it by default, with attributes: `oak elm {'weight': 3}`."""

import re

from tplink.io.formats.adjacency import data_lines
from tplink.io.links import Links
from tplink.io.node_link import NodeLinkGraph
from tplink.io.source import Source

# A value is a quoted text or a number, which may be wrapped as in np.float64(2.5).
ATTRIBUTE = re.compile(r"'([^']*)': (?:[\w.]+\()?'?([^,')]*)")
ENDS_IN_ATTRIBUTES = re.compile(r"[\t,; ]\{('.*)?\}\s*$")


def has_attributes(source: Source) -> bool:
    """Return whether the first row of a table ends in the attributes that NetworkX writes."""
    if b"}" not in source.text.head.data:
        return False
    first_row = source.text.head.lines().split_comments(source.options.comments)[0].text[0].as_py()
    return bool(ENDS_IN_ATTRIBUTES.search(first_row))


def read_networkx_edges(source: Source) -> Links:
    """Read the links with their attributes. Without those, the reader of tables is much faster."""
    graph = NodeLinkGraph(source)
    for lines in data_lines(source):
        for row, line in enumerate(lines.text.to_pylist()):
            start, brace, attributes = line.partition("{")
            ends = start[:-1].split(start[-1:] or None)  # one separator stands after each end
            if len(ends) != 2 or not brace:
                raise lines.error(
                    row,
                    "is not two names and their attributes; write the file with tabs between the names"
                    " (in NetworkX, delimiter='\\t')",
                )
            graph.add_link(ends[0], ends[1], int(lines.numbers[row]))
            for title, value in ATTRIBUTE.findall(attributes):
                graph.set_link_attribute(title, value)
        graph.claim_memory()
    return graph.links()
