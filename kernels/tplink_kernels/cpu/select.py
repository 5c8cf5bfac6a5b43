"""The wanted entries among entries whose values are already computed.

The entries of a row must be consecutive, and its columns distinct.

The obvious method sorts each row. Here a row is copied into the scratch row, and `harvest` picks from it with
a heap, by the very rules that the other row kernels use. Of a long, dense row, only the `hits` are copied.
"""

import numpy as np
from torch import Tensor

from tplink_kernels.arrays import Array, Entries, Wanted
from tplink_kernels.cpu.hits import (
    LEAST_LIMIT,
    Hits,
    add_hit,
    close_lane,
    limit_for,
    make_room,
    new_hits,
    open_lane,
    room_for,
)
from tplink_kernels.cpu.lists import positions
from tplink_kernels.cpu.row import RUN_LENGTH, Row, collect, harvest, run_reaches
from tplink_kernels.cpu.runtime import host, inlined, kernel, signed


@kernel
def _select(x: Array, y: Array, values: Array, starts: Array, wanted: Wanted[Array], row: Row) -> int:
    """Harvest the rows that begin at `starts`, and return the number of entries written."""
    output_end = signed(0)
    for run in range(len(starts) - 1):
        first = starts[run]
        used = starts[run + 1] - starts[run]
        for i in range(used):
            row.touched[i] = y[first + i]
            row.sums[row.touched[i]] = values[first + i]
        output_end = harvest(
            wanted, x[first], wanted.threshold[x[first]], row, used, len(row.sums), output_end
        )
    return output_end


def select(entries: Entries, wanted: Wanted[Tensor]) -> Entries:
    """Return the entries that pass `wanted`, row after row."""
    if not len(entries.x):
        return entries
    x, y, values = host(entries)
    filters = host(wanted)
    starts = np.concatenate([[0], np.flatnonzero(x[1:] != x[:-1]) + 1, [len(x)]])
    return collect(
        lambda first, end, row: _select(x, y, values, starts[first : end + 1], filters, row),
        np.diff(starts),
        filters,
    )


@inlined
def _least_hit(hits: Hits) -> float:
    """Return the least value that is worth recording. A limit says nothing about values below 0."""
    return hits.limits[0] if hits.limits[0] > LEAST_LIMIT else -np.inf


@kernel
def _select_block(
    rows: Array, columns: Array, first: Array, block: Array, wanted: Wanted[Array], row: Row, hits: Hits
) -> int:
    """Harvest each row of the block, and return the number of entries written."""
    output_end = signed(0)
    lane = signed(0)
    width = block.shape[1]
    for i in range(len(rows)):
        nodes, values = columns[first[i] :], block[i]
        threshold = wanted.threshold[rows[i]]
        open_lane(hits, lane, rows[i], len(row.sums), threshold, limit_for(threshold, 1.0))
        least = _least_hit(hits)
        for start in range(0, width, RUN_LENGTH):
            if start + RUN_LENGTH <= width and not run_reaches(values, start, least):
                continue
            for j in positions(start, min(start + RUN_LENGTH, width)):
                if values[j] >= least and add_hit(hits, lane, nodes[j], values[j]):
                    make_room(hits, lane, 1.0, wanted, row, output_end)
                    least = _least_hit(hits)
        output_end = close_lane(hits, lane, wanted, row, output_end)
    return output_end


def select_block(
    rows: Tensor, columns: Tensor, first: Tensor, block: Tensor, wanted: Wanted[Tensor], workspace: int
) -> Entries:
    """Return the entries of a dense block that pass `wanted`, row after row.

    `block[i, j]` is the value of the pair (rows[i], columns[first[i] + j]).
    """
    nodes, column_ids, starts, values, filters = map(host, (rows, columns, first, block, wanted))
    return collect(
        lambda start, end, *scratch: _select_block(
            nodes[start:end], column_ids, starts[start:end], values[start:end], filters, *scratch
        ),
        np.full(len(nodes), values.shape[1]),
        filters,
        lambda: [new_hits(1, room_for(min(filters.keep or len(columns), len(columns))))],
    )
