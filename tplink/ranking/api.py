"""`predict` and `recommend`: from the caller's request to a board, and from the board to a table."""

from typing import Any

import pandas as pd
import torch
from torch import Tensor

from tplink.errors import counted, whole_number
from tplink.graph import Graph, require_graph
from tplink.indices import Index, resolve_index
from tplink.memory import Memory, claim
from tplink.progress import log
from tplink.ranking.boards import BestOverall, BestPerNode, Board, first_of_each
from tplink.ranking.fill import filled
from tplink.ranking.search import Search
from tplink.scoring import standing_bytes
from tplink.topology import symmetric_csr
from tplink_kernels.arrays import Csr

DEFAULT_INDEX = "pic:beta=0.4"
RESULT_BYTES = 130  # a listed pair, from the board to the table
KNOWN_BYTES = 150  # a link or an excluded pair, while both are merged into lists


def _known(graph: Graph, exclude: Any, memory: Memory) -> Csr[Tensor]:
    if exclude is None:
        return graph.topology.csr
    more_x, more_y = graph.pair_ids(exclude, "exclude")
    claim(graph.device, memory, KNOWN_BYTES * (graph.num_edges + len(more_x)), "excluding pairs")
    x, y = graph.topology.links()
    return symmetric_csr(torch.cat([x[x < y], more_x]), torch.cat([y[x < y], more_y]), graph.num_nodes)


def _targets(graph: Graph, candidates: Any) -> Tensor:
    target = torch.full((graph.num_nodes,), candidates is None, device=graph.device)
    return (
        target
        if candidates is None
        else target.index_fill_(0, graph.node_ids(candidates, "candidates"), True)
    )


def _rank(graph: Graph, index: Index, board: Board, fill: bool, memory: Memory) -> pd.DataFrame:
    topology = graph.topology
    standing = standing_bytes(topology, [index])
    claim(graph.device, memory, standing, f"ranking by {index}")  # before the scan prepares its tables
    scan = index.scan(topology, board.sources)
    most = board.most_entries(torch.full_like(scan.steps, graph.num_nodes) if fill else scan.steps)
    needed = standing_bytes(topology, []) + RESULT_BYTES * most
    workspace = claim(graph.device, memory, needed, f"listing up to {counted(most, 'pair')}")
    best = Search(scan, board, workspace, index).run()
    if fill:
        best = filled(board, workspace)
    columns = {
        "source": graph.names_of(best.x),
        "target": graph.names_of(best.y),
        "score": best.value.cpu().numpy(),
    }
    table = pd.DataFrame(columns, copy=False)
    table.attrs.update(index=str(index), short=board.short_lists(best))
    return table


def predict(
    graph: Graph,
    index: str | Index = DEFAULT_INDEX,
    top: int = 100,
    *,
    candidates: Any = None,
    exclude: Any = None,
    fill: bool = False,
    memory: Memory = None,
) -> pd.DataFrame:
    """The `top` most likely missing links of the graph: columns source, target and score.

    The result is that of scoring every pair that is not a link and sorting by score, then by the names.
    Targets come from `candidates`, and pairs in `exclude` are skipped. Pairs that score 0 are left out,
    unless `fill` tops the list up with them, by degree.

    >>> predict(Graph([("a", "b"), ("b", "c"), ("c", "d")]), "cn", top=2).values.tolist()
    [['a', 'c', 1.0], ['b', 'd', 1.0]]
    """
    require_graph(graph)
    index, top = resolve_index(index), whole_number("top", top)
    board = BestOverall(graph.topology, _known(graph, exclude, memory), _targets(graph, candidates), top)
    table = _rank(graph, index, board, fill, memory)
    if table.attrs["short"]:
        _note_short(f"listed {len(table):,} of {counted(top, 'pair')}", fill)
    return table


def recommend(
    graph: Graph,
    index: str | Index = DEFAULT_INDEX,
    top: int = 10,
    nodes: Any = None,
    *,
    candidates: Any = None,
    exclude: Any = None,
    fill: bool = False,
    memory: Memory = None,
) -> pd.DataFrame:
    """The `top` most likely missing links of each of `nodes` (default: all), in their order.

    All else is as in `predict`.

    >>> recommend(Graph([("a", "b"), ("b", "c"), ("c", "d")]), "ra", top=1, nodes=["d", "a"]).values.tolist()
    [['d', 'b', 0.5], ['a', 'c', 0.5]]
    """
    require_graph(graph)
    index, top = resolve_index(index), whole_number("top", top)
    sources = graph.topology.ids
    if nodes is not None:
        sources = graph.node_ids(nodes, "nodes")
        sources = sources[first_of_each(sources).sort().values]
    board = BestPerNode(
        graph.topology, _known(graph, exclude, memory), _targets(graph, candidates), top, sources
    )
    table = _rank(graph, index, board, fill, memory)
    if short := table.attrs["short"]:
        _note_short(
            f"{short:,} of {counted(len(sources), 'node')} got fewer than {counted(top, 'target')}", fill
        )
    return table


def _note_short(what: str, fill: bool) -> None:
    reason = (
        "there are no others"
        if fill
        else "no other pair has a score (--fill or fill=True adds some by degree)"
    )
    log.warning("%s: %s", what, reason)
