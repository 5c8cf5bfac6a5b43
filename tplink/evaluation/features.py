"""Scores to train a model on. A link in the graph gives itself away, so it is scored without itself."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tplink import ops
from tplink.batches import score_ids
from tplink.errors import whole_number
from tplink.evaluation.splits import SPLIT_BYTES_PER_LINK, hold_out
from tplink.evaluation.usual import SMALL_LINKS
from tplink.graph import Graph
from tplink.indices import Index
from tplink.memory import Memory, claim
from tplink.progress import notes_once, with_progress
from tplink.scoring import scored_by

MANY_FOLDS, FEW_FOLDS = 50, 20


def features(
    graph: Graph,
    pairs: Any,
    index: str | Index | Sequence[str | Index] | None = None,
    *,
    folds: int | None = None,
    seed: int = 0,
    unknown: str = "error",
    memory: Memory = None,
) -> Tensor:
    """As `score`, but the pairs that are links are dealt into folds, and each is scored without its fold.

    By default a fold is at most 2% of the links, or 5% on a large graph. Few links get a fold each.

    >>> features(Graph([(0, 1), (1, 2), (2, 3), (3, 0)]), [(0, 1), (0, 2)], "pa").tolist()
    [1.0, 4.0]
    """

    def out_of_fold(graph: Graph, x: Tensor, y: Tensor, indices: Sequence[Index]) -> Tensor:
        whole, usual = graph.topology, MANY_FOLDS if graph.num_edges <= SMALL_LINKS else FEW_FOLDS
        count = usual if folds is None else whole_number("folds", folds, 2)
        claim(
            whole.device,
            memory,
            SPLIT_BYTES_PER_LINK * graph.num_edges + 16 * len(x) * len(indices),
            "folding the graph",
        )
        scores, is_link = whole.degree.new_empty((len(x), len(indices))), ops.linked(whole.csr, x, y)
        scores[~is_link] = score_ids(whole, x[~is_link], y[~is_link], indices, memory)
        which = is_link.nonzero().squeeze(1)
        a, b = whole.name_rank[x[which]], whole.name_rank[y[which]]
        link = whole.link_numbers(a, b)
        asked, fold_of = link.unique().cpu().numpy(), np.full(graph.num_edges, -1)
        fold_of[asked] = np.random.default_rng(whole_number("seed", seed, 0)).permutation(len(asked)) % count
        folds_of_pairs = torch.from_numpy(fold_of).to(whole.device)[link]
        for fold in with_progress(range(min(count, len(asked))), "scoring out of fold"):
            rest, mine = hold_out(whole, fold_of == fold)[0], folds_of_pairs == fold
            scores[which[mine]] = score_ids(rest, rest.ids[a[mine]], rest.ids[b[mine]], indices, memory)
        return scores

    with notes_once():
        return scored_by(out_of_fold, graph, pairs, index, unknown)
