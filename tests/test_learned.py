"""`auto` and `stack`."""

import networkx as nx
import numpy as np
import pytest
import torch

import oracle
import tplink as tp
from graphs import SHAPES, WORKED, mixed
from tplink.core import ops
from tplink.evaluation.trial import Trial
from tplink.learned import calibration, examples
from tplink.learned.signals import Signals
from training import train_less


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    train_less(monkeypatch, trees=60, most_trials=8)
    monkeypatch.setattr("tplink.learned.auto.MOST_TRIALS", 4)


def opposites():
    """Links join unlike nodes, so common neighbours mislead."""
    chances = [[0, 0.3, 0, 0], [0.3, 0, 0, 0], [0, 0, 0, 0.3], [0, 0, 0.3, 0]]
    return list(nx.stochastic_block_model([40] * 4, chances, seed=0).edges)


def test_a_random_graph_cannot_be_predicted():
    graph = tp.Graph(list(nx.gnm_random_graph(1000, 6000, seed=0).edges))
    table = tp.evaluate(graph, ["auto", "stack"], repeats=3, negatives="degree", metrics="auc")
    assert table.auc.tolist() == pytest.approx([0.5, 0.5], abs=0.025)


def test_they_learn_what_suits_the_graph(device, caplog):
    table = tp.evaluate(tp.Graph(opposites(), device=device), ["cn", "auto", "stack"], repeats=2)
    assert table.auc[0] < 0.5 < 0.85 < table.auc[1:].min()
    assert caplog.text.count("auto chose") == 1


@pytest.mark.parametrize("index", ["auto", "auto:metric=precision", "stack"])
@pytest.mark.parametrize("bipartite", [False, True])
def test_one_seeded_fit_serves_every_call(device, index, bipartite, monkeypatch):
    edges, n = SHAPES["hubs"]
    sizes = (n, n) if bipartite else n
    graph = tp.Graph(edges, sizes, bipartite=bipartite, device=device)
    best = tp.predict(graph, index, 20)
    assert tp.predict(tp.Graph(edges[::-1], sizes, bipartite=bipartite, device=device), index, 20).equals(
        best
    )
    for module in ("auto", "stack"):
        monkeypatch.setattr(f"tplink.learned.{module}.inner_trials", None)
    for table in (best, tp.recommend(graph, index, 2, nodes=[3, 4])):
        assert tp.score(graph, table, index).tolist() == pytest.approx(table.score.tolist(), rel=1e-9)


def test_a_shortlist_is_named_and_is_what_evaluate_judges(device, monkeypatch, caplog):
    monkeypatch.setattr("tplink.learned.blend.ALL_PAIRS", 0)
    monkeypatch.setattr("tplink.ranking.ranker.SHORTLIST_OF_ONE_LIST", 0)
    train, probe = tp.split(tp.Graph(*SHAPES["hubs"], device=device))
    best, lists, links = (
        tp.predict(train, "stack", 20),
        tp.recommend(train, "stack", 6),
        oracle.adjacency(probe.values, 153),
    )
    assert best.attrs["shortlist"] == ["pic:beta=0.4", "ra", "jaccard", "l3"]
    assert "ranked a shortlist" in caplog.text
    found = np.bincount(
        (lists := lists.groupby("source").head(3)).source, links[lists.source, lists.target], 153
    )
    table = tp.evaluate(train, "stack", test=probe, top=10, metrics="precision,recall@3")
    assert table.precision.item() == pytest.approx(links[best.source[:10], best.target[:10]].mean())
    assert table["recall@3"].item() == pytest.approx(
        (found[links.any(1)] / links.sum(1)[links.any(1)]).mean()
    )


@pytest.mark.parametrize(
    "edges", [WORKED, [(0, 1)], [], SHAPES["complete"][0], [(0, leaf) for leaf in range(1, 200)]]
)
def test_graphs_with_little_to_learn_from(edges):
    graph = tp.Graph(edges, max(np.max(edges, initial=0) + 1, 3))
    scores = tp.score(graph, [(0, 2), (1, 2)], ["auto", "stack"])
    assert scores.isfinite().all()
    assert len(edges) > 100 or scores[:, 0].equal(scores[:, 1])


@pytest.mark.parametrize("bipartite", [False, True])
def test_pairs_are_drawn_as_often_as_their_chance_says(bipartite):
    graph = tp.Graph(WORKED, bipartite=bipartite, device="cpu").topology
    x, y = examples.draw(Trial.of(graph, graph.ids[:0], graph.ids[:0]), 400_000, np.random.default_rng(0))
    pairs, counts = torch.stack([x.minimum(y), x.maximum(y)]).unique(dim=1, return_counts=True)
    expected = examples.chance(graph, Signals(graph).of_pairs(*pairs, [], 2**20))
    np.testing.assert_allclose(counts / 400_000, expected, rtol=0.07)


def test_signals_by_hand_and_on_each_backend(backend):
    edges, n = mixed()
    graph, a = tp.Graph(edges, n, device=backend), oracle.adjacency(edges, n)
    pairs, k = np.argwhere(np.tri(n, k=-1))[::7], a.sum(1)
    signals = Signals(graph.topology).of_pairs(*graph.pair_ids(pairs, "pairs"), [], 2**24)
    cubes = oracle.over(a @ a, np.sqrt(np.outer(k, k))) ** 3 * (1 - np.eye(n)) @ a
    both = sum(
        signals[f"strong likeness of {end} to the other's neighbours"].cpu() for end in ("first", "second")
    )
    np.testing.assert_allclose(both, (cubes + cubes.T)[tuple(pairs.T)], rtol=1e-9)
    np.testing.assert_allclose(
        signals["fit to the overall pattern (in full detail)"].cpu(), a[tuple(pairs.T)], atol=1e-9
    )


@pytest.mark.parametrize("density", [0.5, 0.85, 0.95])
def test_the_score_of_stack_is_a_chance(density):
    """In a random graph with a tenth of its links hidden, all pairs that it lacks have the same chance."""
    train, probe = tp.split(tp.Graph(list(nx.gnp_random_graph(100, density, seed=0).edges), device="cpu"))
    lacking = np.argwhere(np.triu(train.adjacency.to_dense().numpy() == 0, 1))
    assert tp.score(train, lacking, "stack").mean() == pytest.approx(len(probe) / len(lacking), abs=0.05)


def test_the_correction_keeps_the_order_of_pairs():
    log_ratio = torch.linspace(-30, 4, 1000, dtype=torch.float64)
    chance = calibration.log_chance(log_ratio).exp()
    assert (ops.round_scores(chance).diff() > 0).all()
    assert chance[-1] < 1
    torch.testing.assert_close(calibration.log_odds(log_ratio).sigmoid(), chance)
