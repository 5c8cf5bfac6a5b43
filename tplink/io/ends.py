"""Which columns of a table hold the names, and the tables where that cannot be guessed."""

from collections.abc import Sequence

from tplink.errors import TplinkError, quote, unknown
from tplink.io.header import NUMBER, Row, has_column_names, name_columns, plain
from tplink.io.lines import Lines

CHOOSE = "if it does have a link on each line, name its two columns (--columns, columns=)"


def given_column(column: str | int, header: Row | None) -> int:
    """From a title, or from a position that counts from 1."""
    titles, text = [title.lower() for title in header or []], str(column).strip()
    if text.lower() in titles:
        return titles.index(text.lower())
    if text.isdecimal() and 0 < int(text) < 2**31:
        return int(text) - 1
    raise unknown("column", text, [*(header or []), "a position from 1"])


def given_columns(columns: Sequence[str | int], header: Row | None) -> list[int]:
    if isinstance(columns, str) or len(columns) != 2 or columns[0] == columns[1]:
        raise TplinkError(f"columns must be two different titles or positions, not {quote(columns)}")
    return [given_column(column, header) for column in columns]


def _counts_rows(rows: list[Row]) -> bool:
    first = [row[0] for row in rows]
    return len(rows) > 1 and any(first == [str(i + start) for i in range(len(rows))] for start in (0, 1))


def _is_matrix(header: Row | None, rows: list[Row]) -> bool:
    cells = [cell for row in rows[header is None :] for cell in row[1:] if cell]
    if len(rows) < 3 or len(rows[-1]) < 4 or not all(map(NUMBER.fullmatch, cells)):
        return False
    pivoted = header is not None and not header[0] and not has_column_names(header, 2)
    return pivoted or {float(cell.replace(",", ".")) for cell in cells} <= {0, 1}


def guessed_columns(
    lines: Lines, header: Row | None, rows: list[Row], width: int
) -> tuple[list[int], Row | None]:
    """The columns, and the header with a title for each field. `rows` are the first of `lines`."""
    if width == 2 and _is_matrix(header, rows):
        raise lines.error(0, f"looks like a row of a matrix, not of an edge list; {CHOOSE}")
    if header is None:
        if len({len(row) for row in rows if len(row) > 1}) > 2 and all(
            cell.isdecimal() for row in rows for cell in row
        ):
            raise lines.error(0, f"starts rows of many lengths, as in an adjacency list; {CHOOSE}")
        return list(range(width)), None
    if all(len(row) == len(header) + 1 for row in rows) and _counts_rows(rows):  # as R writes row names
        header = ["", *header]
    columns = name_columns(header, width)
    if columns == [0, 1] and len(header) > 2 and plain(header[0]) == "id" and _counts_rows(rows):
        raise lines.error(
            0, "starts with an id that may number the rows or name a node; choose with --columns (columns=)"
        )
    return columns, header
