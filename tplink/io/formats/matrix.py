"""A matrix written out as a table, with or without labels. A cell that is not 0 is a link."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError
from tplink.graph.build import BUILD_BYTES_PER_ROW
from tplink.graph.interop import IndexedLinks
from tplink.io.lines import BLANKS, Lines, count_comments, matches
from tplink.io.links import Links, is_triangle
from tplink.io.source import Source
from tplink.io.tables.cells import names_index
from tplink.io.tables.matrix_layout import CELL, FLAG, NO_LINK, MatrixLayout, find_matrix
from tplink.io.tables.separators import split
from tplink.io.weights import parse_weights

NO_LABEL = "|total|sum|grand total"


def _link_cells(lines: Lines, rows: pa.Array, layout: MatrixLayout) -> tuple[np.ndarray, pa.Array]:
    """Return the row and the column [L, 2] of each link in a block, and the text of its cell [L]."""
    positions = (np.arange(len(rows))[:, None] * layout.num_fields + layout.cell_columns).ravel()
    # Each distinct text is judged once.
    values = pc.utf8_trim(rows.flatten().take(positions), BLANKS).dictionary_encode()
    is_link = ~matches(values.dictionary, NO_LINK)
    is_text = ~matches(values.dictionary, CELL.pattern)
    cells = values.indices.to_numpy().reshape(len(rows), len(layout.cell_columns))
    lines.refuse(is_text[cells].any(1), "has text among the numbers of a matrix")
    has_link = is_link[cells]
    return np.argwhere(has_link), values.dictionary.take(cells[has_link])


def _cell_weights(lines: Lines, cells: np.ndarray, texts: pa.Array, layout: MatrixLayout) -> np.ndarray:
    """Return the weights of a block's links, given what `_link_cells` returns."""

    def cell_error(link: int, problem: str) -> TplinkError:
        row, column = cells[link]
        return lines.error(row, f"in field {layout.cell_columns[column] + 1} {problem}")

    return parse_weights(pc.if_else(matches(texts, "true"), "1", texts), cell_error)


def _with_labels(x: np.ndarray, y: np.ndarray, rows: list[str], columns: list[str], source: Source) -> Links:
    """Rows and columns are the same nodes if the labels of one are all among those of the other."""
    bipartite = source.options.bipartite
    if not bipartite and columns == [f"V{row}" for row in rows]:  # as R labels a matrix that has no names
        columns = rows
    if bipartite is None:
        bipartite = not (set(rows) <= set(columns) or set(columns) <= set(rows))
        if bipartite and set(rows) & set(columns):
            source.report.doubts.append(
                "rows and columns share some labels, but were taken for two kinds of node"
                " (--no-bipartite, bipartite=False makes them one)"
            )
    if bipartite:
        return Links(IndexedLinks(x, y, [names_index(rows), names_index(columns)]))
    return Links(IndexedLinks(x, y + len(rows), [names_index(rows + columns)]))


def _named_links(
    x: np.ndarray,
    y: np.ndarray,
    shape: tuple[int, int],
    row_labels: list[str],
    layout: MatrixLayout,
    source: Source,
) -> Links:
    """Return the links at rows `x` and columns `y`, between nodes that go by their labels or numbers."""
    options = source.options
    if row_labels and layout.column_labels:
        return _with_labels(x, y, row_labels, layout.column_labels, source)
    if not (row_labels or layout.column_labels):
        return Links(IndexedLinks.of_matrix(x, y, shape, options.bipartite))
    names = names_index(row_labels or layout.column_labels)
    if shape[0] == shape[1] and not options.bipartite:  # the labels of one side serve both
        return Links(IndexedLinks(x, y, [names]))
    sides = [names, pd.RangeIndex(shape[1])] if row_labels else [pd.RangeIndex(shape[0]), names]
    return Links(IndexedLinks(x, y, sides))


def read_matrix(source: Source, layout: MatrixLayout | None = None) -> Links:
    layout = layout or find_matrix(source)
    assert layout is not None  # as the format was asked for
    options = source.options
    ends = []
    weights = []
    row_labels: list[str] = []
    num_rows = num_links = 0
    for block in source.text:
        source.claim(BUILD_BYTES_PER_ROW * num_links + 40 * len(block.data))
        lines, comments = block.lines().split_comments(options.comments)
        source.report.counts.update(count_comments(comments, options.comments))
        lines, rows = split(lines[lines.numbers >= layout.first_line], layout.sep)
        widths = pc.list_value_length(rows).to_numpy()
        lines.refuse(
            widths != layout.num_fields, f"is not a whole row of a matrix with {layout.num_fields} fields"
        )
        if layout.label_column is not None:
            labels = pc.utf8_trim(pc.list_element(rows, layout.label_column), BLANKS)
            lines.refuse(matches(labels, NO_LABEL), "has no label, or is a total; label or delete that row")
            row_labels += labels.to_pylist()
        cells, texts = _link_cells(lines, rows, layout)
        ends.append(cells + np.array([num_rows, 0]))
        if options.weight is not None:
            weights.append(_cell_weights(lines, cells, texts, layout))
        elif not matches(texts.unique(), FLAG.pattern).all():
            source.report.offers["weight"] = "its cells"
        num_rows += len(rows)
        num_links += len(ends[-1])
    x, y = np.concatenate(ends).T
    shape = num_rows, len(layout.cell_columns)
    source.report.notes.append(f"a {shape[0]:,} × {shape[1]:,} matrix")
    if "" in layout.column_labels:
        raise TplinkError(f"{source.label}: a column of the matrix has no label; label or delete it")
    links = _named_links(x, y, shape, row_labels, layout, source)
    return links._replace(
        weights=np.concatenate(weights) if weights else None, may_be_asymmetric=not is_triangle(x, y)
    )
