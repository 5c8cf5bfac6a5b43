"""MovieLens ratings: rows of user::movie::rating::time, with no header."""

import re

from tplink.io.formats.edges import place_weights_and_times, read_edges
from tplink.io.links import Links
from tplink.io.source import Source

FIRST_ROW = re.compile(r"(\s*[#%].*\n)*\s*\d+::\d+(::[-.\d]+)+ *(\n|$)")


def read_movielens(source: Source) -> Links:
    if source.options.bipartite is None:
        source.assume(bipartite=True)
        source.report.notes.append("read as bipartite, as ratings are")
    source.assume(columns=[1, 2], header=False, sep="::")
    place_weights_and_times(source, "::")
    return read_edges(source)
