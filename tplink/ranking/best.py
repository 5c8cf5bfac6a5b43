"""Filling a board by an index, within the memory budget."""

import torch

from tplink.batches import claim_for, score_ids
from tplink.errors import counted
from tplink.indices.base import Index, Job
from tplink.lists import pack
from tplink.memory import Memory
from tplink.ranking.boards import Board, Ties, first_of_each
from tplink.ranking.fill import filled
from tplink.ranking.search import Search
from tplink.scans import Scan
from tplink_kernels.arrays import ALMOST_ZERO, Entries

SHORTLIST_FACTOR, SHORTLIST, ONE_SHORTLIST = 2, 10, 8000
RESULT_BYTES = 130  # a listed pair, from the board to the table
MERGED_RESULT_BYTES = 280  # the same, where later rounds sort as many pairs again into the board


def job_of(index: Index, board: Board, memory: Memory) -> Job:
    workspace = claim_for(board.graph, [index], memory, 0, f"ranking by {index}")
    listed = min(board.top * (1 if board.sources is None else len(board.rows)), board.graph.num_nodes**2)
    return Job(board.rows, None, memory, workspace // 4 + MERGED_RESULT_BYTES * listed, board.sources is None)


def prepared_scans(index: Index, board: Board, memory: Memory) -> list[Scan]:
    index.prepare(board.graph, job_of(index, board, memory))
    return index.scans(board.graph, board.sources)


def shortlist(proposers: list[Index], board: Board, memory: Memory) -> Entries:
    """The pairs that any of the indices puts among many more than the board's best."""
    size = SHORTLIST_FACTOR * board.top + (ONE_SHORTLIST if board.sources is None else SHORTLIST)
    found = Entries.join([best_pairs(index, board.emptied(size), memory) for index in proposers])
    return found.take(first_of_each(pack(found.x, found.y)))


def _search_shortlist(index: Index, proposers: list[Index], board: Board, memory: Memory) -> int:
    found = shortlist(proposers, board, memory)
    found = found if board.share is None else found.take(board.share[found.x])
    workspace = claim_for(board.graph, [], memory, MERGED_RESULT_BYTES * len(found.x), "ranking a shortlist")
    board.set_best(
        board.best_of(found._replace(value=score_ids(board.graph, found.x, found.y, [index], memory)[:, 0]))
    )
    return workspace


def search(index: Index, board: Board, memory: Memory, fill: bool = False) -> int:
    """Fill the board, and return the workspace that is left."""
    if proposers := index.proposers(board.graph):
        return _search_shortlist(index, proposers, board, memory)
    graph, scans = board.graph, prepared_scans(index, board, memory)
    most = board.most_entries(torch.stack([scan.steps for scan in scans]).amax(0) + fill * graph.num_nodes)
    each = RESULT_BYTES if all(scan.exact for scan in scans) and not fill else MERGED_RESULT_BYTES
    workspace = claim_for(graph, [], memory, each * most, f"listing up to {counted(most, 'pair')}")
    for scan in scans:
        Search(scan, board, workspace, index).run()
    return workspace


def count_ties(index: Index, board: Ties, memory: Memory) -> int | None:
    """None unless the index has a scan that gives each pair's score, once."""
    scan, *others = prepared_scans(index, board, memory)
    if others or not scan.exact:
        return None
    Search(scan, board, claim_for(board.graph, [], memory, 0, "counting ties")).run()
    return board.count


def listed(index: Index, board: Board, fill: bool, workspace: int) -> Entries:
    best = filled(board, workspace) if fill else board.best
    if index.lists_zero:
        return best._replace(value=best.value.masked_fill(best.value.abs() < 2 * ALMOST_ZERO, 0))
    return best


def best_pairs(index: Index, board: Board, memory: Memory, fill: bool = False) -> Entries:
    index = index.fitted(board.graph, memory)
    return listed(index, board, fill, search(index, board, memory, fill))
