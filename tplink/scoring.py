"""Scores of given pairs."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from tplink import ops
from tplink.errors import TplinkError, counted, quote
from tplink.graph import Graph, require_graph
from tplink.indices import Index, Pairs, resolve_index
from tplink.indices.base import TOGETHER, Job
from tplink.memory import Memory, claim, spare
from tplink.progress import with_progress
from tplink.topology import Topology

Scorer = Callable[[Topology, Tensor, Tensor, Sequence[Index]], Tensor]

PAIR_BYTES = 160  # a pair in a batch, with all that is computed for it
THREAD_BYTES_PER_NODE = 48  # the scratch rows of one CPU thread


def claim_for(graph: Topology, indices: Sequence[Index], memory: Memory, result_bytes: int, job: str) -> int:
    """The workspace that is left beside the result, each index's tables, and each thread's scratch rows."""
    threads = torch.get_num_threads() if graph.device.type == "cpu" else 1
    prepared = {index.table_bytes(graph) for index in indices}  # equal sizes are one shared preparation
    tables = sum(prepared) + 8 * len(graph.csr.neighbours) + 8 * len(indices) * graph.num_nodes
    needed = result_bytes + tables + THREAD_BYTES_PER_NODE * (threads + 2) * graph.num_nodes
    return claim(
        graph.device,
        memory,
        needed,
        job,
        lambda: "; ".join(filter(None, (i.memory_hint(graph) for i in indices))),
    )


def prepare(
    graph: Topology, indices: Sequence[Index], x: Tensor, y: Tensor | None, memory: Memory, result_bytes: int
) -> int:
    """Claim the memory for pairs (x, y) or whole rows x, tell the indices, and return the workspace."""
    workspace = claim_for(
        graph, indices, memory, result_bytes, f"scoring {counted(len(x), 'row' if y is None else 'pair')}"
    )
    promised = result_bytes + (workspace if y is None else min(workspace, PAIR_BYTES * len(x)))
    for index in indices:
        index.prepare(graph, Job(x, y, partial(spare, graph.device, memory, promised)))
    return workspace


def score_batches(graph: Topology, x: Tensor, y: Tensor, indices: Sequence[Index], workspace: int) -> Tensor:
    """[P, I], once the indices are prepared."""
    out = torch.empty((len(x), len(indices)), dtype=torch.float64, device=graph.device)
    size = max(workspace // (PAIR_BYTES + 24 * (len(indices) > 1) * TOGETHER), 1)
    # Last first: `cn` and its kin usually lead, and get their counts free from a weighted sum.
    kinds: dict[type[Index], list[int]] = {}
    for column, index in reversed([*enumerate(indices)]):
        kinds.setdefault(type(index), []).append(column)
    for first in with_progress(range(0, len(x), size), "scoring"):
        pairs = Pairs(graph, x[first : first + size], y[first : first + size], workspace)
        for kind, columns in kinds.items():
            for column, values in zip(columns, kind.score_each([indices[i] for i in columns], pairs)):
                out[first : first + size, column] = ops.round_scores(indices[column].checked(values, pairs))
    return out


def score_ids(graph: Topology, x: Tensor, y: Tensor, indices: Sequence[Index], memory: Memory) -> Tensor:
    return score_batches(
        graph, x, y, indices, prepare(graph, indices, x, y, memory, 8 * len(x) * len(indices))
    )


def scored_by(scorer: Scorer, graph: Graph, pairs: Any, index: Any, unknown: str) -> Tensor:
    """scorer(graph, x, y, indices) for the caller's names, with no second axis for a single index."""
    require_graph(graph)
    several = isinstance(index, list | tuple)
    indices = [resolve_index(one, graph.bipartite, ranking=False) for one in (index if several else [index])]
    if not indices:
        raise TplinkError("the list of indices is empty")
    if unknown not in ("error", "isolated"):
        raise TplinkError(f"unknown must be 'error' or 'isolated', not {quote(unknown)}")
    if unknown == "isolated":
        graph = graph.with_nodes_of(
            {"pairs": (pairs := list(pairs) if isinstance(pairs, Iterator) else pairs)}
        )
    scores = scorer(graph.topology, *graph.distinct_pair_ids(pairs, "pairs"), indices)
    return scores if several else scores[:, 0]


def score(
    graph: Graph,
    pairs: Any,
    index: str | Index | Sequence[str | Index] | None = None,
    *,
    unknown: str = "error",
    memory: Memory = None,
) -> Tensor:
    """Score pairs of nodes: float64 [P] on the graph's device, or [P, I] for a list of indices.

    `pairs` is a [2, P] tensor, or an array, DataFrame or list with one pair of names in each row.
    The default index is `pic`, or `plp` on a bipartite graph. With `unknown="isolated"`, a name that the
    graph lacks is a node with no links, not an error.

    >>> score(Graph([(0, 1), (1, 2), (2, 3)]), [(0, 2), (0, 3)], "ra").tolist()
    [0.5, 0.0]
    """
    return scored_by(partial(score_ids, memory=memory), graph, pairs, index, unknown)
