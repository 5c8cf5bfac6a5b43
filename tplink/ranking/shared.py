"""Rankings in shards of rows."""

from collections.abc import Iterable, Iterator

import torch

from tplink.batches import claim_for
from tplink.cluster.balance import deal_rows
from tplink.cluster.crew import Crew
from tplink.cluster.folder import Shard
from tplink.graph import Graph
from tplink.indices import Index
from tplink.memory import Memory
from tplink.ranking.best import RESULT_BYTES, best_pairs, job_of, listed, prepared_scans, search
from tplink.ranking.boards import BestPerNode, Board
from tplink_kernels.arrays import Entries

STEPS_PER_WEDGE = 40  # for a scan that visits every row for the lists of a few; measured
ONE_LIST_SHARE = 0.05  # of its counted steps, what a search for one list takes: floors rule the rest out


def _in_shards(index: Index, board: Board, fill: bool, memory: Memory, crew: Crew) -> Entries | None:
    graph, sources, index = board.graph, board.sources, index.fitted(board.graph, memory)
    scans = prepared_scans((index.proposers(graph) or [index])[0], board, memory)
    nodes, wanted = torch.arange(graph.num_nodes, device=graph.device), board.wanted(board.top)
    steps = torch.stack([scan.work(nodes, scan.held(nodes, wanted).double()) for scan in scans]).sum(0)
    if sources is None:
        count = crew.shards_for(ONE_LIST_SHARE * float(steps.sum()))
    else:
        steps, visits_all = steps[sources], any(scan.one_sided or scan.transposed for scan in scans)
        repeated = visits_all * STEPS_PER_WEDGE * float(graph.wedges.double().sum())
        count = crew.shards_for(float(steps.sum()), repeated)
    shard_of = deal_rows(steps, count)

    def compute(shard: int) -> Shard:
        if sources is None:
            part = board.emptied()
            part.share = shard_of == shard
        else:
            part = BestPerNode(graph, board.known, board.target, board.top, sources[shard_of == shard])
        search(index, part, memory)
        x, y, value = (column.cpu() for column in part.best)
        return {"x": x.int().numpy(), "y": y.int().numpy(), "value": value.numpy()}

    if (shards := crew.run([board.rows], count, compute)) is None:
        return None
    workspace = claim_for(
        graph, [], memory, RESULT_BYTES * sum(len(shard["x"]) for shard in shards), "merging shards"
    )
    x, y, value = (
        torch.cat([torch.from_numpy(shard[name]) for shard in shards]).to(graph.device)
        for name in Entries._fields
    )
    found = Entries(x.long(), y.long(), value)
    board.set_best(
        board.best_of(found)
        if sources is None
        else found.take(board.list_of(found.x).int().argsort(stable=True))
    )
    return listed(index, board, fill, workspace)


def shared_best(
    graph: Graph, index: Index, boards: Iterable[Board], fill: bool, memory: Memory, crew: Crew | None
) -> Iterator[tuple[Index, Board, Entries]]:
    """What ranked, each board, and its lists; nothing in a process that does not get the result."""
    for number, board in enumerate(boards):
        if not (crew and crew.uses_shards):
            yield index.fitted(graph.topology, memory), board, best_pairs(index, board, memory, fill)
            continue
        if not number:
            job = job_of(index, board, memory)
            (index,) = crew.begin(
                graph, [index], job, board.sources is None, board.top, board.target, *board.known
            )
        if (best := _in_shards(index, board, fill, memory, crew)) is not None:
            yield index.fitted(graph.topology, memory), board, best
