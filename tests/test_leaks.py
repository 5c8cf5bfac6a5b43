"""No index may find anything in a uniformly random graph, and cold pairs must not mislead."""

import networkx as nx
import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

import tplink as tp
from graphs import SHAPES, WORKED
from tplink.indices.registry import INDICES
from training import train_less

KINDS = ["unipartite", "bipartite"]
LINKS = 2000
DENSE, SPARSE = 400, 1600  # nodes; in the sparse graph, one in twelve is isolated


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    train_less(monkeypatch, trees=40, most_trials=6)
    monkeypatch.setattr("tplink.learned.auto.MOST_TRIALS", 1)
    monkeypatch.setattr("tplink.evaluation.counting.SAMPLING_ERROR", 0.01)


def built_in_indices(kind):
    """All that need nothing but the links."""
    names = [name for name, cls in INDICES[kind].items() if cls.__module__.startswith("tplink.")]
    return [name for name in names if name != "feature_cosine"]


def random_pairs(kind, nodes, count):
    """Distinct uniform pairs, in random order."""
    if kind == "bipartite":
        cells = np.ones((nodes // 2, nodes // 2), bool)
    else:
        cells = np.tri(nodes, k=-1, dtype=bool)
    return np.random.default_rng(nodes).choice(np.argwhere(cells), count, replace=False)


@pytest.mark.parametrize(("nodes", "keeps_isolated"), [(DENSE, True), (SPARSE, True), (SPARSE, False)])
@pytest.mark.parametrize("kind", KINDS)
def test_features_find_nothing_in_a_random_graph(kind, nodes, keeps_isolated):
    """A graph from a list of links lacks its isolated nodes, and so do the non-links drawn from it."""
    pairs = random_pairs(kind, nodes, 2 * LINKS)
    sizes = (nodes // 2, nodes // 2) if kind == "bipartite" else nodes
    graph = tp.Graph(
        pairs[:LINKS], sizes if keeps_isolated else None, bipartite=kind == "bipartite", device="cpu"
    )
    sources, targets = graph.nodes if graph.bipartite else (graph.nodes, graph.nodes)
    pairs = pairs[np.isin(pairs[:, 0], sources) & np.isin(pairs[:, 1], targets)]
    is_link = np.arange(len(pairs)) < LINKS
    indices = built_in_indices(kind)
    for index, column in zip(indices, tp.features(graph, pairs, indices, folds=3).numpy().T):
        # Ranks let the tree see differences that are too small for its float32.
        ranks = np.unique(column, return_inverse=True)[1][:, None]
        tree = DecisionTreeRegressor(min_samples_leaf=10, random_state=0).fit(ranks[::2], is_link[::2])
        assert roc_auc_score(is_link[1::2], tree.predict(ranks[1::2])) < 0.545, index


@pytest.mark.parametrize(("nodes", "fixed"), [(DENSE, False), (SPARSE, False), (SPARSE, True)])
@pytest.mark.parametrize("kind", KINDS)
def test_evaluate_finds_nothing_in_a_random_graph(kind, nodes, fixed):
    links = random_pairs(kind, nodes, LINKS)
    options = {"test": links[1400:]} if fixed else {"probe": 0.3, "repeats": 1}
    graph = tp.Graph(links[:1400] if fixed else links, bipartite=kind == "bipartite", device="cpu")
    table = tp.evaluate(graph, built_in_indices(kind), metrics="auc", exact=False, **options)
    assert table.auc.between(0.45, 0.55).all(), table


@pytest.mark.parametrize("protocol", ["keep", "given negatives"])
def test_learners_do_not_learn_that_an_isolated_node_has_lost_a_link(protocol):
    pairs = random_pairs("unipartite", 3000, 6000)
    train, test, others = np.split(pairs, [2400, 3000])
    negatives = others[np.isin(others, pairs[:3000]).all(1)]
    options = {"cold": "keep", "exact": False} if protocol == "keep" else {"negatives": negatives}
    table = tp.evaluate(tp.Graph(train), ["auto", "stack"], test=test, metrics="auc", **options)
    assert table.attrs["cold"] == "keep"
    assert table.auc.max() < 0.53


@pytest.mark.parametrize("index", ["auto", "stack"])
@pytest.mark.parametrize("bipartite", [False, True])
def test_isolated_nodes_change_no_learned_score(device, index, bipartite):
    edges = np.array(SHAPES["hubs"][0])
    pairs = np.stack([edges[:50, 0], edges[-50:, 1]], axis=1)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    plain, padded = (
        tp.score(tp.Graph(edges, nodes, bipartite=bipartite, device=device), pairs, index)
        for nodes in (None, (400, 300) if bipartite else 400)
    )
    assert plain.count_nonzero() > 20
    assert padded.tolist() == pytest.approx(plain.tolist(), rel=1e-4)


def test_stack_gives_a_cold_pair_no_chance_and_no_terms():
    graph = tp.Graph(SHAPES["hubs"][0], 200)
    assert tp.score(graph, [(0, 199), (198, 199)], "stack").tolist() == [0, 0]
    assert tp.explain(graph, 0, 199, "stack").empty


def test_cold_pairs_are_skipped_and_counted(backend, caplog):
    """The path 0-1-2-3 has the pairs 02 and 13 with a common neighbour, and 03 with none."""
    path = tp.Graph([(0, 1), (1, 2), (2, 3)], 5, device=backend)
    test = [(0, 2), (0, 4), (3, 4)]
    table = tp.evaluate(path, "cn", test=test)
    assert table.auc.item() == 0.75
    counts = [
        table.attrs[key] for key in ("cold", "probe_links", "candidates", "cold_links", "cold_negatives")
    ]
    assert counts == ["skip", 1, 3, 2, 2]
    assert "2 of 3 held-out links (66.7%) and 50.0% of the negatives" in caplog.text
    assert tp.evaluate(path, "cn", test=test, cold="keep").auc.item() == pytest.approx((3.5 + 1.5 + 1.5) / 12)


@pytest.mark.parametrize("negatives", ["uniform", "degree", 200])
@pytest.mark.parametrize("method", ["random", "connected", "time"])
def test_skipping_equals_a_split_that_never_had_the_cold_nodes(method, negatives):
    edges = list(nx.gnm_random_graph(100, 160, seed=0).edges)
    graph = tp.Graph(edges, 110, times=range(len(edges)))
    train, probe = tp.split(graph, 0.2, method=method)
    warm = tp.Graph(train.to_pandas())
    options = {"negatives": negatives, "metrics": "auc,precision@9,mrr,hits@5,recall@5,average_precision"}
    test = probe[probe.isin(list(warm.nodes)).all(axis=1)]
    expected = tp.evaluate(warm, "mi,pic:beta=0", test=test, cold="keep", **options)
    assert tp.evaluate(graph, "mi,pic:beta=0", 0.2, 1, method, **options).equals(expected)


def test_a_split_with_nothing_to_judge_is_left_out():
    """Each link is held out alone. Two of the ten lead to a leaf."""
    table = tp.evaluate(tp.Graph(WORKED), "cn", folds=10)
    assert (table.attrs["empty_splits"], table.attrs["cold_share"]) == (2, 0.2)
    star = tp.Graph([(0, leaf) for leaf in range(1, 30)])
    with pytest.raises(tp.TplinkError, match=r"nothing is left to judge.*cold='keep'"):
        tp.evaluate(star, "cn")
    assert tp.sweep(star, "pic", "beta=1,2", cold="keep").attrs["cold_links"] == 0


def test_users_who_join_over_time_do_not_spoil_the_auc():
    """Each user likes items of one group, and rates most of them on joining."""
    random = np.random.default_rng(0)
    rows = [
        (user, 10 * (user % 8) + item, user + 60 * (place == 0))
        for user in range(200)
        for place, item in enumerate(random.choice(10, 6, replace=False))
        if place or user < 140
    ]
    graph = tp.Graph([row[:2] for row in rows], bipartite=True, times=[row[2] for row in rows])
    table = tp.evaluate(graph, "plp")
    assert table.attrs["split"] == "time"
    assert table.attrs["cold_share"] > 0.75
    assert tp.evaluate(graph, "plp", cold="keep").auc.item() < 0.6 < 0.95 < table.auc.item()


def test_features_use_one_choice_of_auto(monkeypatch, caplog):
    edges, nodes = SHAPES["hubs"]
    graph = tp.Graph(edges, nodes)
    pairs = [*edges[:60], *((node, node + 1) for node in range(60))]
    chosen = tp.predict(graph, "auto", 1).attrs["chosen"]
    monkeypatch.setattr("tplink.learned.auto.inner_trials", None)
    assert torch.equal(tp.features(graph, pairs, "auto", folds=5), tp.features(graph, pairs, chosen, folds=5))


def test_features_make_as_many_non_links_cold_as_links(backend, caplog):
    pairs = [(5, 6), (1, 2), (0, 3), (0, 4), (0, 5), (2, 5)]
    is_cold = (tp.features(tp.Graph(WORKED, device=backend), pairs, "pa") == 0).tolist()
    assert is_cold[:2] == [True, False]
    assert sum(is_cold[2:]) == 2
    assert "50.0% of the links have an end with no link outside their fold" in caplog.text


def test_stack_scores_alike_on_each_backend(backend):
    model = tp.fit(tp.Graph(*SHAPES["hubs"], device="cpu"), "stack")
    pairs = [(0, 3), (0, 8), (2, 5)]
    got, expected = (tp.Graph(WORKED, 9, device=device) for device in (backend, "cpu"))
    assert tp.score(got, pairs, model).tolist() == pytest.approx(tp.score(expected, pairs, model).tolist())
    assert tp.explain(got, 0, 3, model).contribution.sum() == pytest.approx(
        tp.explain(expected, 0, 3, model).contribution.sum()
    )
