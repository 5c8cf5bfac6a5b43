"""Filling a board by an index, within the memory budget."""

from functools import partial

import torch

from tplink.batches import claim_for
from tplink.errors import counted
from tplink.indices.base import ALMOST_ZERO, Index, Job
from tplink.memory import Memory, spare
from tplink.ranking.boards import Board
from tplink.ranking.fill import filled
from tplink.ranking.search import Search
from tplink.scans import Scan
from tplink_kernels.arrays import Entries

RESULT_BYTES = 130  # a listed pair, from the board to the table
MERGED_RESULT_BYTES = 280  # the same, where later rounds sort as many pairs again into the board


def job_of(board: Board, memory: Memory, workspace: int) -> Job:
    listed = min(board.top * (1 if board.sources is None else len(board.rows)), board.graph.num_nodes**2)
    room = partial(spare, board.graph.device, memory, workspace // 4 + MERGED_RESULT_BYTES * listed)
    return Job(board.rows, None, room, board.sources is None)


def prepared_scans(index: Index, board: Board, memory: Memory) -> list[Scan]:
    index.prepare(
        board.graph, job_of(board, memory, claim_for(board.graph, [index], memory, 0, f"ranking by {index}"))
    )
    return index.scans(board.graph, board.sources)


def search(index: Index, board: Board, memory: Memory, fill: bool = False) -> int:
    """Fill the board, and return the workspace that is left."""
    graph, scans = board.graph, prepared_scans(index, board, memory)
    most = board.most_entries(torch.stack([scan.steps for scan in scans]).amax(0) + fill * graph.num_nodes)
    each = RESULT_BYTES if all(scan.exact for scan in scans) and not fill else MERGED_RESULT_BYTES
    workspace = claim_for(graph, [], memory, each * most, f"listing up to {counted(most, 'pair')}")
    for scan in scans:
        Search(scan, board, workspace, index).run()
    return workspace


def listed(index: Index, board: Board, fill: bool, workspace: int) -> Entries:
    best = filled(board, workspace) if fill else board.best
    if index.lists_zero:
        return best._replace(value=best.value.masked_fill(best.value.abs() < 2 * ALMOST_ZERO, 0))
    return best


def best_pairs(index: Index, board: Board, memory: Memory, fill: bool = False) -> Entries:
    return listed(index, board, fill, search(index, board, memory, fill))
