"""The best entries of the rows that share a sweep, each in a *lane* of its own.

A sweep meets the columns one by one, and compares a float32 value for each lane with that lane's limit. The
few entries that reach it are the lane's *hits*. Whenever those fill their room, `harvest` keeps the wanted
ones, and the limit rises.
"""

from typing import NamedTuple

import numpy as np
import torch

from tplink_kernels.arrays import PRUNING_MARGIN, Array, Entries, Wanted
from tplink_kernels.cpu.lists import positions
from tplink_kernels.cpu.row import Row, harvest
from tplink_kernels.cpu.runtime import helper, inlined

SPARE_HITS = 32  # A lane holds twice the entries that it may keep, and this many more.
HIT_BYTES = 12
LEAST_LIMIT = 2.0**-91
LARGEST_LIMIT = 2.0**127  # A larger one would become infinite as a float32.
FEWEST_BLOCKS = 8  # of lanes in a task, as its last one is only partly full


class Hits(NamedTuple):
    """One thread's lanes."""

    rows: Array  # int64 [lanes]
    stops: Array  # int64 [lanes], the end of each row's columns
    thresholds: Array  # float64 [lanes], below which nothing is wanted
    limits: Array  # float32 [lanes], the least value that is a hit
    counts: Array  # int64 [lanes]
    columns: Array  # uint32 [lanes, room]
    values: Array  # float64 [lanes, room]


def room_for(keep: int) -> int:
    """Return the number of hits that a lane holds."""
    return 2 * keep + SPARE_HITS


def new_hits(lanes: int, room: int) -> Hits:
    """Return lanes that no value reaches."""
    return Hits(
        rows=np.zeros(lanes, np.int64),
        stops=np.zeros(lanes, np.int64),
        thresholds=np.zeros(lanes),
        limits=np.full(lanes, np.inf, np.float32),
        counts=np.zeros(lanes, np.int64),
        columns=np.zeros((lanes, room), np.uint32),
        values=np.zeros((lanes, room)),
    )


@inlined
def limit_for(threshold: float, margin: float) -> float:
    """Return a limit above 0, for float32 values that may be too low by the factor `margin`."""
    return min(max(threshold * (1 - PRUNING_MARGIN) / margin, LEAST_LIMIT), LARGEST_LIMIT)


@inlined
def open_lane(hits: Hits, lane: int, x: int, stop: int, threshold: float, limit: float) -> None:
    """Give row x a lane, without hits."""
    hits.rows[lane] = x
    hits.stops[lane] = stop
    hits.thresholds[lane] = threshold
    hits.limits[lane] = limit
    hits.counts[lane] = 0


@helper
def close_lane(hits: Hits, lane: int, wanted: Wanted[Array], row: Row, output_end: int) -> int:
    """Move the wanted hits of a lane to the output, and return its new end."""
    hits.limits[lane] = np.inf
    used = hits.counts[lane]
    for i in positions(0, used):
        row.touched[i] = hits.columns[lane, i]
        row.sums[row.touched[i]] = hits.values[lane, i]
    return harvest(wanted, hits.rows[lane], hits.thresholds[lane], row, used, len(row.sums), output_end)


@inlined
def add_hit(hits: Hits, lane: int, y: int, value: float) -> bool:
    """Record an entry, unless its row ends before y. Return whether `make_room` must be called."""
    hits.columns[lane, hits.counts[lane]] = y
    hits.values[lane, hits.counts[lane]] = value
    hits.counts[lane] += y < hits.stops[lane]
    return hits.counts[lane] == hits.values.shape[1]


@helper
def make_room(hits: Hits, lane: int, margin: float, wanted: Wanted[Array], row: Row, output_end: int) -> None:
    """Keep only the wanted hits of a lane, and raise its limit. This borrows the free part of the output."""
    limit = float(hits.limits[lane])
    size = close_lane(hits, lane, wanted, row, output_end) - output_end
    hits.counts[lane] = size
    for i in range(size):
        hits.columns[lane, i] = row.y[output_end + i]
        hits.values[lane, i] = row.value[output_end + i]
    if size == wanted.keep:
        limit = max(limit, limit_for(hits.values[lane, size - 1], margin))
    hits.limits[lane] = limit


def in_order_of(rows: Array, found: Entries, num_nodes: int) -> Entries:
    """Put the entries into the order of their rows."""
    position = np.empty(num_nodes, np.int32)
    position[rows] = np.arange(len(rows))
    # The entries are often nearly in order, and NumPy's stable sort of wide integers then takes linear time.
    return found.take(torch.from_numpy(position[found.x.numpy()].argsort(kind="stable")))
