"""The option --report, which needs only the first rows of a result that may be too large to hold."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from tplink.cli.reading import read_graph, read_one_index
from tplink.ranking.api import one_table
from tplink.reports.api import MOST_ROWS, write_report


def keeping_first_rows(args: Namespace, parts: Iterable[pd.DataFrame], new: Any) -> Iterator[pd.DataFrame]:
    """Yield the parts of a ranking, and keep in `args` what its report needs."""
    first_parts = []
    num_rows = 0
    for part in parts:
        if args.report and num_rows < MOST_ROWS and "score" in part:  # else another process has the result
            first_parts.append(part.head(MOST_ROWS - num_rows).copy())
        num_rows += len(part)
        yield part
    if first_parts:
        args.reported = one_table(iter(first_parts)), num_rows, new


def write_any_report(args: Namespace) -> None:
    """Write the report, if one is asked for and this process has the result. The table is safe by now."""
    if hasattr(args, "reported"):
        table, num_rows, new = args.reported
        write_report(read_graph(args), table, num_rows, args.report, read_one_index(args), new, args.memory)
