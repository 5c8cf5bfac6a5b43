"""Ranking metrics of scores, on any device. A tie counts at its expected value, so order never matters.

`positives` [P] are the scores of true links and `negatives` [N] those of other pairs. `mrr` and `hits` also
take negatives of each positive's own, [P, K].

>>> auc([2, 1], [3, 1, 1, 0]), hits([2, 1], [3, 1, 1, 0], 2), round(mrr([2, 1], [3, 1, 1, 0]), 6)
(0.625, 0.5, 0.416667)
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from tplink.errors import TplinkError, whole_number
from tplink.evaluation.rank_counts import (
    RankCounts,
    counts_against_own,
    counts_against_shared,
    counts_in_lists,
)

__all__ = [
    "auc",
    "average_precision",
    "hit_rate",
    "hits",
    "mean_average_precision",
    "mrr",
    "ndcg",
    "node_precision",
    "precision",
    "prediction_power",
    "recall",
]


def _scores(values: Any, what: str, dimensions: tuple[int, ...]) -> Tensor:
    """Return the values as a float64 tensor, and refuse NaN or a number of dimensions that is not listed."""
    scores = (values if isinstance(values, Tensor) else torch.from_numpy(np.array(values))).detach().double()
    if scores.ndim not in dimensions or not scores.numel():
        raise TplinkError(f"{what} must be a non-empty list of scores, not of shape {list(scores.shape)}")
    if scores.isnan().any():
        raise TplinkError(f"{what} hold NaN, which has no rank")
    return scores.contiguous()


def _rank_counts(positives: Any, negatives: Any, own: bool = False) -> RankCounts:
    """Rank the positives among the negatives. With `own`, negatives [P, K] are each positive's own."""
    positives = _scores(positives, "positives", (1,))
    negatives = _scores(negatives, "negatives", (1, 2)).to(positives.device)
    if not own or negatives.ndim == 1:
        return counts_against_shared(positives, negatives.flatten())
    if len(negatives) != len(positives):
        raise TplinkError(f"there are {len(positives)} positives, but {len(negatives)} rows of negatives")
    return counts_against_own(positives, negatives)


def auc(positives: Any, negatives: Any) -> float:
    """Compute the area under the ROC curve.

    Args:
        positives: The scores of true links, [P].
        negatives: The scores of other pairs, [N].

    Returns:
        The chance that a positive beats a negative, plus half the chance of a tie.
    """
    return _rank_counts(positives, negatives).auc()


def average_precision(positives: Any, negatives: Any) -> float:
    """Compute the average precision, as scikit-learn does.

    Args:
        positives: The scores of true links, [P].
        negatives: The scores of other pairs, [N].

    Returns:
        The mean, over the positives, of the precision among all pairs that score at least as much.
    """
    return _rank_counts(positives, negatives).average_precision()


def precision(positives: Any, negatives: Any, top: int) -> float:
    """Compute the precision of the best pairs.

    Args:
        positives: The scores of true links, [P].
        negatives: The scores of other pairs, [N].
        top: How many of the best pairs count.

    Returns:
        The fraction of positives among the best `top`, or among all pairs if there are fewer.
    """
    return _rank_counts(positives, negatives).precision(whole_number("top", top))


def prediction_power(positives: Any, negatives: Any, top: int) -> float:
    """Compare the precision with that of a random order.

    Args:
        positives: The scores of true links, [P].
        negatives: The scores of other pairs, [N].
        top: How many of the best pairs count.

    Returns:
        The log10 of the ratio of the two precisions, so 0 is no better than chance.
    """
    return float(torch.tensor(_rank_counts(positives, negatives).lift(whole_number("top", top))).log10())


def mrr(positives: Any, negatives: Any) -> float:
    """Compute the mean reciprocal rank.

    Args:
        positives: The scores of true links, [P].
        negatives: The scores of other pairs: [N] for all positives, or [P, K] for each its own.

    Returns:
        The mean of 1/rank of the positives among the negatives. A tie takes the middle rank, as in OGB.
    """
    return _rank_counts(positives, negatives, own=True).mrr()


def hits(positives: Any, negatives: Any, k: int) -> float:
    """Compute Hits@K, as OGB does.

    Args:
        positives: The scores of true links, [P].
        negatives: The scores of other pairs: [N] for all positives, or [P, K] for each its own.
        k: The worst rank that is a hit.

    Returns:
        The fraction of positives strictly above the k-th shared negative, or of rank at most k among their
        own negatives.
    """
    return _rank_counts(positives, negatives, own=True).hits(whole_number("k", k))


def _rows(scores: Any, relevant: Any) -> RankCounts:
    """Rank the relevant cells of each row among its other cells."""
    scores = _scores(scores, "scores", (2,))
    relevant = _scores(relevant, "relevant", (2,)).to(scores.device) != 0
    if relevant.shape != scores.shape or not relevant.any():
        raise TplinkError(
            f"relevant must mark some cells, and have the shape {list(scores.shape)} of the scores"
        )
    row = torch.arange(len(scores), device=scores.device)[:, None].expand_as(scores)
    return counts_in_lists(row[relevant], scores[relevant], row[~relevant], scores[~relevant])


def recall(scores: Any, relevant: Any, k: int) -> float:
    """Compute the recall of each node's best k candidates.

    Args:
        scores: The scores, [nodes, candidates].
        relevant: Nonzero for the true links, in the same shape. Rows that have none are left out.
        k: How many of each row's best candidates count.

    Returns:
        The mean fraction of a row's relevant cells that are among its best k.
    """
    return float(_rows(scores, relevant).recall_by_list(whole_number("k", k)).mean())


def ndcg(scores: Any, relevant: Any, k: int) -> float:
    """Compute the normalised discounted cumulative gain of each node's best k candidates.

    Args:
        scores: The scores, [nodes, candidates].
        relevant: Nonzero for the true links, in the same shape. Rows that have none are left out.
        k: How many of each row's best candidates count.

    Returns:
        The mean gain of a row's best k, discounted by log2(rank + 1), over the best possible gain.
    """
    return float(_rows(scores, relevant).ndcg_by_list(whole_number("k", k)).mean())


def mean_average_precision(scores: Any, relevant: Any, k: int) -> float:
    """Compute map@K, the mean average precision of each node's best k candidates.

    Args:
        scores, relevant, k: As in `recall`.

    Returns:
        The mean over the rows of the sum of the precisions at each relevant cell among the best k, divided
        by k or by the number of relevant cells, whichever is less.
    """
    return float(_rows(scores, relevant).map_by_list(whole_number("k", k)).mean())


def hit_rate(scores: Any, relevant: Any, k: int) -> float:
    """Compute how often a node's best k candidates hold a true link.

    Args:
        scores, relevant, k: As in `recall`.

    Returns:
        The fraction of the rows that have a relevant cell among their best k.
    """
    return float(_rows(scores, relevant).hit_rate_by_list(whole_number("k", k)).mean())


def node_precision(scores: Any, relevant: Any, k: int) -> float:
    """Compute the precision of each node's best k candidates.

    Args:
        scores, relevant, k: As in `recall`.

    Returns:
        The mean number of relevant cells among a row's best k, divided by k.
    """
    return float(_rows(scores, relevant).node_precision_by_list(whole_number("k", k)).mean())
