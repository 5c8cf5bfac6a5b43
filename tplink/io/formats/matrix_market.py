"""Matrix Market files, through SciPy. Nodes are numbered from 1."""

import io
import re

from tplink.errors import TplinkError
from tplink.graph.build import BUILD_BYTES_PER_ROW
from tplink.io.arrays import matrix_links
from tplink.io.extras import lacks
from tplink.io.formats.edges import read_edges
from tplink.io.links import Links, claim_nodes
from tplink.io.source import Source
from tplink.io.tables.shapes import IF_EDGES
from tplink.io.unpacking import reading

BANNER = re.compile(r"\s*%+MatrixMarket(.*)", re.IGNORECASE)
SIZE_LINE = re.compile(r"\s*\d+\s+\d+\s+\d+\s*")


def read_matrix_market(source: Source) -> Links:
    from scipy.io import mminfo, mmread

    banner = BANNER.match(source.start)
    if not banner:
        raise TplinkError(f"{source.label} does not start with %%MatrixMarket; {IF_EDGES}")
    first = source.text.head.lines().split_comments(True)[0].text[:1].to_pylist()
    qualifiers = banner[1].lower().split()
    is_sparse = "coordinate" in qualifiers
    if is_sparse and not all(map(SIZE_LINE.fullmatch, first)):  # as in many files of the Network Repository
        source.report.doubts.append("it has no size line, so it was read as an edge list")
        source.assume(columns=[1, 2], comments=True)
        return read_edges(source)._replace(is_undirected="symmetric" in qualifiers)
    if "pattern" in qualifiers and source.options.weight is not None:
        raise lacks(source.label, "weight")
    source.keep_text()
    after_banner = source.text.head.data.lstrip().partition(b"\n")[2]
    data = b"".join(
        [f"%%MatrixMarket{banner[1]}\n".encode(), after_banner, *(b.data for b in source.text.rest)]
    )
    with reading(source.label, (Exception,)):
        rows, columns, entries = mminfo(io.BytesIO(data))[:3]
    claim_nodes(max(rows, columns), source)
    if entries > 2 * len(data):
        raise TplinkError(f"{source.label} claims {entries:,} entries, but is too short for them")
    source.claim(2 * BUILD_BYTES_PER_ROW * entries)
    try:
        matrix = mmread(io.BytesIO(data))
    except (ValueError, OverflowError) as error:
        raise TplinkError(
            f"cannot read {source.label}: {str(error).rstrip('.')}. Its size line says {rows:,} × {columns:,}"
            f" with {entries:,} entries; if that line is a link, pass --format edges (format='edges')"
        ) from None
    return matrix_links(matrix, 1, source)
