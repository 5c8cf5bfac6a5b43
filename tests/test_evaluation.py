"""`evaluate`, `sweep`, `stats` and their pictures."""

import logging
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import oracle
import oracle_bipartite
import tplink as tp
from graphs import SHAPES, WORKED, mixed
from tplink import metrics

EVERY_METRIC = "auc,precision,precision@3,prediction_power,hits@5,recall@2,ndcg@4,mrr,average_precision"


def by_brute_force(graph, index, top, cold):
    """From the oracle's scores of all pairs."""
    train, probe = tp.split(graph.to("cpu"), 0.25)
    a, whole = (some.adjacency.to_dense().double().numpy() for some in (train, graph.to("cpu")))
    s = (oracle_bipartite if graph.bipartite else oracle).scores(a, index)
    s = np.vectorize(oracle.ten_digits)(np.where(abs(s) < 1e-100, 0, s))
    is_pair = np.ones_like(a, bool) if graph.bipartite else ~np.eye(len(a), dtype=bool)
    if cold == "skip":
        is_pair &= np.outer(a.any(1), a.any(0))
        probe = probe[is_pair[probe.source, probe.target]]
    once = is_pair if graph.bipartite else np.triu(is_pair)
    scores = s[probe.source, probe.target], s[once & (whole == 0)]
    rows = np.where(is_pair & (a == 0), s, -np.inf), (whole - a) * is_pair
    return {
        "auc": metrics.auc(*scores),
        "precision": metrics.precision(*scores, top),
        "precision@3": metrics.precision(*scores, 3),
        "prediction_power": metrics.prediction_power(*scores, top),
        "hits@5": metrics.hits(*scores, 5),
        "recall@2": metrics.recall(*rows, 2),
        "ndcg@4": metrics.ndcg(*rows, 4),
        "mrr": metrics.mrr(*scores),
        "average_precision": metrics.average_precision(*scores),
    }


def check(graph, indices, cold, top=10):
    exact = tp.evaluate(graph, indices, 0.25, 1, top=top, cold=cold, metrics=EVERY_METRIC)
    sampled = tp.evaluate(
        graph, indices, 0.25, 1, top=top, cold=cold, metrics=EVERY_METRIC.split(",")[:-2], exact=False
    )
    assert (exact.attrs["sampled"], sampled.attrs["sampled"]) == ([], indices)
    for row, index in enumerate(indices):
        for name, value in by_brute_force(graph, index, top, cold).items():
            assert exact[name][row] == pytest.approx(value, abs=1e-6), (index, name)
            if name in sampled:
                allowed = 4 * sampled.auc_se[row] * (name == "auc") + 1e-6
                assert sampled[name][row] == pytest.approx(value, abs=allowed), (index, name)
    assert (exact.auc_se == 0).all()
    assert (sampled.auc_se < 0.001).all()


@pytest.mark.parametrize(
    ("shape", "cold"),
    [("mixed", "skip"), ("mixed", "keep"), ("tree", "skip"), ("tree", "keep"), ("two-sided", "skip")],
)
def test_every_index_and_metric(device, shape, cold):
    check(
        tp.Graph(*{**SHAPES, "mixed": mixed()}[shape], device=device), [*oracle.INDICES, "pic:beta=0"], cold
    )


@pytest.mark.parametrize("cold", ["skip", "keep"])
def test_every_bipartite_index_and_metric(device, cold):
    edges = np.argwhere(np.random.default_rng(0).random((25, 18)) < 0.13)
    graph = tp.Graph(edges, (25, 18), bipartite=True, device=device)
    check(graph, [*oracle_bipartite.INDICES, "pmis:side=target"], cold, top=150)


def test_on_each_backend_and_in_small_batches(backend, workspace, monkeypatch):
    workspace(100_000)
    monkeypatch.setattr("tplink.evaluation.counting.FIRST_SAMPLE", 50)
    monkeypatch.setattr("tplink.evaluation.counting.SAMPLING_ERROR", 0.05)
    indices, graph = ["ra", "pic", "pic:beta=2", "cosplus"], tp.Graph(*mixed(), device=backend)
    for options in [{"metrics": EVERY_METRIC}, {"negatives": "degree"}, {"negatives": 9}]:
        got, expected = (tp.evaluate(g, indices, 0.25, 1, **options) for g in (graph, graph.to("cpu")))
        np.testing.assert_allclose(got.iloc[:, 1:], expected.iloc[:, 1:], atol=1e-9)
    pd.testing.assert_frame_equal(tp.stats(graph), tp.stats(graph.to("cpu")), rtol=1e-12)


def test_pairs_that_score_zero_are_counted_unseen(device):
    n = 200_000
    ring = np.concatenate([np.stack([np.arange(n), (np.arange(n) + step) % n], axis=1) for step in (1, 2)])
    table = tp.evaluate(tp.Graph(ring, device=device), ["cn", "lp"], repeats=1, cold="keep", exact=True)
    assert table.attrs["candidates"] == n * (n - 1) // 2 - 360_000
    assert table.auc.between(0.9, 1).all()


def test_the_table_and_its_protocol(caplog):
    caplog.set_level(logging.INFO)
    graph = tp.load("example:lesmis")
    table = tp.evaluate(graph, "cn, pic:beta=0.9,act", folds=5, top="probe")
    assert list(table) == ["index", "auc", "auc_std", "auc_se", "precision", "precision_std"]
    assert table["index"].tolist() == ["cn", "pic:beta=0.9", "act"]
    assert caplog.text.count("factorising") == 1
    parts = [tp.split(graph, folds=5, fold=fold) for fold in range(5)]
    each = [tp.evaluate(train, "cn", test=probe).auc.item() for train, probe in parts]
    assert (table.auc[0], table.auc_std[0]) == pytest.approx((np.mean(each), np.std(each, ddof=1)))
    assert (table.attrs["split"], table.attrs["folds"], table.attrs["probe"]) == ("random", 5, 0.2)


@pytest.mark.parametrize("example", ["karate", "southernwomen"])
def test_the_usual_indices_come_best_first(example):
    table = tp.evaluate(tp.load(f"example:{example}", bipartite=example != "karate"), repeats=2)
    assert len(table) > 9
    assert table.auc.is_monotonic_decreasing


def test_degree_matched_negatives_take_the_reward_for_degree_away(device):
    graph = tp.load("example:scalefree:nodes=3000", device=device)
    assert tp.evaluate(graph, "pa", repeats=2).auc.item() > 0.6
    assert tp.evaluate(graph, "pa", repeats=2, negatives="degree").auc.item() == pytest.approx(0.5, abs=0.02)


def test_validation_links_join_the_training_graph(caplog):
    train, given = tp.Graph([(0, 1), (3, 4)]), {"test": [(0, 2)], "negatives": [(0, 3)]}
    without, with_them = tp.evaluate(train, "cn", **given), tp.evaluate(train, "cn", **given, valid=[(1, 2)])
    assert (without.auc.item(), without.attrs["validation_in_training"]) == (0.5, False)
    assert (with_them.auc.item(), with_them.attrs["validation_in_training"]) == (1, True)
    assert "1 node that the graph lacks" in caplog.text


def test_a_fixed_split_is_taken_as_it_is(caplog):
    graph, test = tp.Graph(WORKED), [(0, 3), (2, 1), (0, 3)]
    own = np.array([[(0, 4), (0, 5)], [(0, 6), (1, 4)], [(1, 4), (0, 5)]])
    for negatives in (own, own.tolist(), torch.from_numpy(own), torch.from_numpy(own).permute(2, 0, 1)):
        table = tp.evaluate(graph, "cn", test=test, negatives=negatives)
        assert table.mrr.item() == pytest.approx((1 + 2 / 3 + 2 / 3) / 3)
    assert table.attrs["test_links_in_training"] == 1
    assert "1 of the 3 test links are in the training graph" in caplog.text


def test_citeseer_to_the_digit(device, data):
    def pairs(name):
        return np.loadtxt(data / "heart" / f"citeseer_{name}.tsv", dtype=int)

    train, hard = (
        tp.Graph(pairs("train_pos"), device=device),
        np.load(data / "heart/citeseer_heart_test_samples.npy"),
    )
    for negatives, expected in [(pairs("test_neg"), [28.34, 29.37, 27.61]), (hard, [8.42, 10.82, 10.84])]:
        table = tp.evaluate(train, ["cn", "aa", "ra"], test=pairs("test_pos"), negatives=negatives)
        assert (100 * table.mrr).round(2).tolist() == expected


@pytest.mark.parametrize(
    ("name", "options", "indices", "expected"),
    [
        ("unipartite/aids", {"split": "connected"}, "cn,ra,lp,pic", [0.601, 0.615, 0.829, 0.855]),
        ("unipartite/ce", {"split": "connected"}, "cn,ra,lp,pic", [0.851, 0.871, 0.868, 0.879]),
        ("unipartite/figeys", {"negatives": "degree", "repeats": 4}, "pic", [0.60]),
        ("bipartite/enzyme", {"folds": 10}, "cn,cra,plp,pmis", [0.888, 0.890, 0.891, 0.871]),
    ],
)
def test_reference_figures(device, data, name, options, indices, expected):
    graph = tp.load(data / f"{name}.tsv", bipartite=name.startswith("bi"), device=device)
    table = tp.evaluate(graph, indices, cold="keep", **options)
    assert (
        abs(table.auc - expected) < 0.005 + 4 * table.auc_std / math.sqrt(table.attrs["repeats"])
    ).all(), table


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"negatives": 19, "cold": "keep"}, "cannot draw 19 negatives: only 18"),
        ({"negatives": "hard"}, "unknown kind of negatives"),
        ({"negatives": [(0, 3)]}, "give its test links"),
        ({"negatives": "degree", "exact": True}, "counts all negatives"),
        ({"metrics": "hits"}, "hits@K"),
        ({"metrics": "mrr", "exact": False}, "cannot be sampled"),
        ({"folds": 2, "repeats": 2}, "not both"),
        ({"folds": 2, "split": "connected"}, "cannot go with"),
        ({"repeats": 0}, "at least 1"),
        ({"top": "all"}, "top must be"),
        ({"cold": "drop"}, "cold must be 'skip' or 'keep'"),
        ({"probe": 0.2, "folds": 3}, "probe or folds, not both"),
        ({"probe": 0.2, "test": [(0, 3)]}, "cannot go with split, probe"),
        ({"test": []}, "test is empty"),
        ({"test": [(0, 3)], "folds": 3}, "fixed split"),
        ({"test": [(0, 3)], "negatives": np.ones((2, 1, 2), int) * [0, 5]}, "2 rows, but test has 1 link"),
    ],
)
def test_impossible_requests(options, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.evaluate(tp.Graph(WORKED), "cn", **options)


def test_a_complete_graph_has_no_negatives():
    with pytest.raises(tp.TplinkError, match="no negatives"):
        tp.evaluate(tp.Graph(*SHAPES["complete"]), "cn")


def test_a_sweep_is_an_evaluation_of_each_value(device):
    graph = tp.load("example:lesmis", device=device)
    table = tp.sweep(graph, "pic:direct=0.5", "beta=0:1:0.1", repeats=2)
    assert table.beta.tolist() == [i / 10 for i in range(11)]
    for row in (0, 3, 10):
        alone = tp.evaluate(graph, f"pic:direct=0.5:beta={row / 10}", repeats=2)
        assert table.iloc[row, 2:].tolist() == alone.iloc[0, 1:].tolist()
    table = tp.sweep(graph, ["cn", "ra"], {"probe": [0.2, 0.5]}, repeats=2)
    assert table[["index", "probe"]].values.tolist() == [["cn", 0.2], ["cn", 0.5], ["ra", 0.2], ["ra", 0.5]]
    assert table.auc[3] == tp.evaluate(graph, "ra", 0.5, 2).auc.item()


@pytest.mark.parametrize(
    ("over", "message"),
    [
        ("beta", "one parameter and its values"),
        ("beta=0:1", "write a range"),
        ("beta=0:1:0", "write a range"),
        ("beta=1:0:0.1", "has none"),
        ("beta=0:1e9:1", "has more"),
        ("gamma=1,2", "unknown pic parameter"),
        ("beta=-1,1", "beta must be from 0"),
        ("probe=a", "between 0 and 1"),
    ],
)
def test_bad_sweeps(over, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.sweep(tp.Graph(WORKED), "pic", over)


def test_networkx_agrees_on_statistics(device, monkeypatch):
    edges, n = mixed()
    reference = nx.empty_graph(n)
    reference.add_edges_from(edges)
    row, k = tp.stats(tp.Graph(edges, n, device=device)).iloc[0], np.array([d for _, d in reference.degree])
    distance = np.mean([d for _, to in nx.shortest_path_length(reference) for d in to.values() if d])
    expected = {
        "nodes": n,
        "links": len(edges),
        "components": 6,
        "mean_degree": k.mean(),
        "mean_distance": distance,
        "clustering": nx.average_clustering(reference),
        "transitivity": nx.transitivity(reference),
        "assortativity": nx.degree_assortativity_coefficient(reference),
        "heterogeneity": (k**2).mean() / k.mean() ** 2,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    monkeypatch.setattr("tplink.evaluation.stats.EXACT_PAIRS", 0)
    sampled = tp.stats(tp.Graph(edges, n, device=device)).iloc[0]
    assert (row.mean_distance_sampled, sampled.mean_distance_sampled) == (False, True)
    assert abs(sampled.mean_distance - distance) < 4 * sampled.mean_distance_se < 0.05


class Dollars(tp.Index):
    name = "_$\\x^$"

    def score(self, pairs):
        return pairs.common


@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")])
def test_pictures(tmp_path, suffix, start):
    graph, file = tp.load("example:karate"), tmp_path / f"picture.{suffix}"
    figure = tp.plot(tp.evaluate(graph, ["ra", Dollars()], repeats=2), file)
    titles = ["AUC", "precision@100", "ROC", "precision-recall", "precision at L"]
    assert [axis.get_title() for axis in figure.axes] == titles
    assert [text.get_text() for text in figure.legends[0].texts] == ["ra", Dollars.name]
    assert file.read_bytes().startswith(start)
    assert tp.plot(tp.sweep(graph, "pic", "beta=0,1", repeats=1), file).axes[0].get_xlabel() == "beta"


def test_test_links_in_both_directions_count_once(caplog):
    train, probe = tp.split(tp.load("example:karate"), 0.2)
    twice = np.concatenate([probe.values, probe.values[:, ::-1]])
    assert tp.evaluate(train, "ra", test=twice, top=10).equals(tp.evaluate(train, "ra", test=probe, top=10))
    assert "merged 16 test links" in caplog.text


def test_precision_within_a_tie_far_longer_than_the_list(device):
    """All 435 pairs of leaves tie, and two of them are held out."""
    star = tp.Graph([(0, leaf) for leaf in range(1, 31)], device=device)
    table = tp.evaluate(star, ["jaccard", "ra"], test=[(1, 2), (3, 4)], top=5, metrics="precision")
    assert table.precision.tolist() == pytest.approx([2 / 435] * 2)


def test_a_tied_pair_counts_once(device):
    """Precision alone counts the ties at the end of a short list. With the AUC, it counts all pairs."""
    graph = tp.Graph(nx.windmill_graph(12, 4), device=device)
    indices = oracle.INDICES
    alone, with_auc = (
        tp.evaluate(graph, indices, 0.2, 1, top=2, cold="keep", metrics=names).precision
        for names in ("precision", "auc,precision")
    )
    assert alone.tolist() == pytest.approx(with_auc.tolist())
    assert alone[indices.index("act")] == pytest.approx(3 / 82)


def test_a_graph_with_times_is_split_by_time(caplog):
    edges = list(nx.gnm_random_graph(30, 100, seed=0).edges)
    edges = np.random.default_rng(0).permutation(edges)
    graph = tp.Graph(edges, times=np.arange(100) // 25)
    table = tp.evaluate(graph, "ra")
    assert table.equals(tp.evaluate(tp.Graph(edges[:75]), "ra", test=edges[75:]))
    assert (table.attrs["split"], table.attrs["probe"]) == ("time", 0.25)
    assert "holds out 25.0% of the links, not 10.0%" in caplog.text
    assert tp.sweep(graph, "ra", "probe=0.2,0.45").probe.tolist() == [0.25, 0.5]
    with pytest.raises(tp.TplinkError, match="split='random'"):
        tp.evaluate(graph, "ra", repeats=2)
    assert tp.evaluate(graph, "ra", repeats=2, split="random").attrs["split"] == "random"


def test_a_split_by_time_does_not_hold_out_most_links_unasked():
    graph = tp.Graph(list(nx.gnm_random_graph(12, 60, seed=0).edges), times=[1] * 6 + [2] * 54)
    with pytest.raises(tp.TplinkError, match=r"holds out 90.0% of the links, not 10.0%.*probe=0.9 "):
        tp.evaluate(graph, "ra", split="time")
    assert len(tp.split(graph, 0.9, method="time")[1]) == 54
