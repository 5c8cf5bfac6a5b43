"""A matrix written out as a table, with or without labels. A cell that is not 0 is a link."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError
from tplink.foreign import Coded
from tplink.graph import BUILD_BYTES_PER_ROW
from tplink.io.ends import CHOOSE
from tplink.io.header import NUMBER, TITLE_ROWS, Row, has_column_names
from tplink.io.layout import Layout, Report
from tplink.io.lines import BLANKS, Block, Lines, mask
from tplink.io.opening import claim_to_read
from tplink.io.plan import sample, separated, without_comments
from tplink.io.rows import names_index
from tplink.io.separators import SAMPLE_LINES, split

LEAST_FIELDS = 4  # a narrower table is an edge list
NO_LINK = r"^([-+]?0*[.,]?0*(e[-+]?\d+)?|false|na|nan)$"


def _is_binary(rows: list[Row]) -> bool:
    cells = {cell for row in rows for cell in row if cell}
    return all(NUMBER.fullmatch(cell) and float(cell.replace(",", ".")) in (0, 1) for cell in cells)


def _labels(lines: Lines, top: list[Row]) -> list[str] | None:
    """The column labels, or none for a bare matrix; None for what is no matrix."""
    (first, *body), fields = top, len(top[-1])
    cells = [row[1:] for row in body]
    if not body or fields < LEAST_FIELDS - (not first[0]) or any(len(row) != fields for row in body):
        return None
    if len(first) == fields and all(first) and len(body) > 1 and _is_binary(top):
        return []
    if not all(NUMBER.fullmatch(cell) for row in cells for cell in row if cell):
        return None
    labels, rows = first[1 - fields :], [row[0] for row in body]
    has_corner = len(first) == fields and not first[0]
    if (
        len(first) not in (fields - 1, fields)
        or not all(labels)
        or has_column_names(first, 2)
        or first == ["", "0", "1"]
    ):
        return None
    if (
        len(rows) > 2
        and set(rows) <= set(labels)
        and len({*rows}) == len(rows)
        and not (len(first) == fields and first[0] in labels)
    ):
        return labels if len(rows) == min(len(labels), SAMPLE_LINES - 1) or _is_binary(cells) else None
    has_text_rows = not any(map(NUMBER.fullmatch, rows))
    if fields < LEAST_FIELDS and not (has_text_rows and _is_binary(cells)):
        return None
    if (_is_binary(cells) and (has_corner or not _is_binary([labels]))) or (has_corner and has_text_rows):
        return labels
    if has_corner or _is_binary(cells):
        raise lines.error(0, f"may start a matrix, which needs labels for its rows and columns; {CHOOSE}")
    return None


def read_grid(head: Block, rest: Iterable[Block], layout: Layout, report: Report) -> Coded | None:
    """None, with `rest` untouched, if the table is no matrix."""
    if layout.columns is not None or layout.where or layout.time is not None:
        return None
    lines, sep = separated(
        without_comments(head.lines(), layout.comments)[0][: SAMPLE_LINES * 2], 2, layout, None
    )
    try:
        lines, rows = split(lines, sep)
    except TplinkError:  # the cut may be within quotes; if not, the table reader will say so
        return None
    top = sample(rows[:TITLE_ROWS])
    titles = next(
        (at for at, row in enumerate(top) if sum(map(bool, row)) > 1 and len(row) >= len(top[-1]) - 1), 0
    )
    if (labels := _labels(lines[titles:], sample(rows[titles:]))) is None:
        return None
    first_line, fields = lines.numbers[titles] + bool(labels), len(sample(rows[titles + 1 :][:1])[0])
    ends, names, count = [], [], 0
    for block in chain([head], rest):
        lines = without_comments(block.lines(), layout.comments)[0]
        lines, rows = split(lines[lines.numbers >= first_line], sep)
        if (odd := pc.list_value_length(rows).to_numpy() != fields).any():
            raise lines.error(int(odd.argmax()), f"is not a whole row of a matrix with {fields} fields")
        names.append(pc.utf8_trim(pc.list_element(rows, 0), BLANKS))
        values = pc.utf8_trim(pc.list_slice(rows, bool(labels)).flatten(), BLANKS).dictionary_encode()
        is_link = ~mask(pc.match_substring_regex(values.dictionary, NO_LINK, ignore_case=True))
        is_text = is_link & ~mask(
            pc.match_substring_regex(values.dictionary, f"^({NUMBER.pattern})$", ignore_case=True)
        )
        cells = values.indices.to_numpy().reshape(len(rows), fields - bool(labels))
        if is_text.any():
            raise lines.error(int(is_text[cells].any(1).argmax()), "has text among the numbers of a matrix")
        ends.append(np.argwhere(is_link[cells]) + np.array([count, 0]))
        count += len(rows)
        claim_to_read(report.label, BUILD_BYTES_PER_ROW * sum(map(len, ends)), layout.memory)
    x, y = np.concatenate(ends).T
    report.notes.append(f"a {count:,} × {fields - bool(labels):,} matrix")
    if not labels:
        return Coded.of_matrix(x, y, (count, fields), layout.bipartite)
    row_labels = pa.concat_arrays(names).to_pylist()
    if layout.bipartite or not (set(row_labels) <= set(labels) or set(labels) <= set(row_labels)):
        if not layout.bipartite and set(row_labels) & set(labels):
            report.doubts.append("rows and columns share some labels, but were taken for two kinds of node")
        return Coded(x, y, [names_index(row_labels), names_index(labels)])
    return Coded(x, y + count, [names_index(row_labels + labels)])
