"""Metrics: by hand, and against scikit-learn and OGB's evaluator."""

import math
import sys
from itertools import permutations

import numpy as np
import pytest
import torch
from sklearn import metrics as sklearn

import tplink as tp
from tplink import metrics


def tied_scores(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [rng.integers(-3, 6 + 40 * (seed % 2), shape) / 4 for shape in shapes]


def test_worked_values(backend):
    positives, negatives = (torch.from_numpy(np.array(some)).to(backend) for some in ([2, 1], [3, 1, 1, 0]))
    assert metrics.auc(positives, negatives) == 0.625
    assert metrics.hits(positives, negatives, 2) == 0.5
    assert metrics.mrr(positives, negatives) == pytest.approx(5 / 12)
    assert metrics.precision(positives, negatives, 3) == pytest.approx((1 + 1 / 3) / 3)
    assert metrics.precision(positives, negatives, 100) == pytest.approx(2 / 6)
    assert metrics.prediction_power(positives, negatives, 2) == pytest.approx(math.log10(0.5 / (2 / 6)))
    assert metrics.prediction_power(positives, negatives, 1) == -math.inf


@pytest.mark.parametrize("dtype", [torch.int32, torch.float16, torch.float64, torch.bool])
def test_all_scoring_zero_is_chance(backend, dtype):
    zeros = torch.zeros(10, dtype=dtype, device=backend)
    assert metrics.auc(zeros[:1], zeros[1:]) == 0.5
    assert metrics.mrr(zeros[:1], zeros[1:]) == pytest.approx(0.181818, abs=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_scikit_learn_agrees(seed):
    positives, negatives, table, marks = tied_scores(seed, 40, 300, (12, 30), (12, 30))
    labels, scores = np.arange(340) < 40, np.concatenate([positives, negatives])
    assert metrics.auc(positives, negatives) == pytest.approx(sklearn.roc_auc_score(labels, scores))
    expected = sklearn.average_precision_score(labels, scores)
    assert metrics.average_precision(positives, negatives) == pytest.approx(expected)
    relevant = marks < -0.5
    relevant[0], rows = False, relevant[1:].any(1).nonzero()[0] + 1
    for k in (1, 5, 100):
        expected = sklearn.ndcg_score(relevant[rows], table[rows], k=k)
        assert metrics.ndcg(table, relevant, k) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_ogb_agrees(seed, monkeypatch):
    monkeypatch.setitem(sys.modules, "outdated", None)  # it would ask the network for its latest version
    evaluator = pytest.importorskip("ogb.linkproppred").Evaluator("ogbl-citation2")
    positives, shared, own = map(torch.from_numpy, tied_scores(seed, 50, 80, (50, 20)))
    expected = evaluator.eval({"y_pred_pos": positives, "y_pred_neg": own})
    assert metrics.mrr(positives, own) == pytest.approx(expected["mrr_list"].mean().item())
    assert metrics.hits(positives, own, 3) == pytest.approx(expected["hits@3_list"].mean().item())
    for evaluator.K in (1, 20, 80, 100):
        expected = evaluator._eval_hits(positives, shared, "torch")[f"hits@{evaluator.K}"]
        assert metrics.hits(positives, shared, evaluator.K) == pytest.approx(expected)


def test_a_tie_counts_as_the_mean_over_all_orders():
    scores, relevant = np.array([2, 1, 1, 1, 0, 0]), np.array([0, 1, 1, 0, 1, 0], bool)
    orders = [sorted(order, key=lambda i: -scores[i]) for order in permutations(range(6))]
    for k in range(1, 7):
        found = np.mean([relevant[order[:k]].sum() for order in orders])
        assert metrics.precision(scores[relevant], scores[~relevant], k) == pytest.approx(found / k)
        assert metrics.recall(scores[None], relevant[None], k) == pytest.approx(found / 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.auc([], [1]), "positives must be a non-empty list"),
        (lambda: metrics.auc([1], [math.nan]), "NaN"),
        (lambda: metrics.mrr([1, 2], [[1, 2, 3]]), "2 positives, but 1 rows"),
        (lambda: metrics.hits([1], [2], 0), "at least 1"),
        (lambda: metrics.recall([[1, 2]], [[0, 0]], 1), "must mark some"),
    ],
)
def test_bad_scores(call, message):
    with pytest.raises(tp.TplinkError, match=message):
        call()
