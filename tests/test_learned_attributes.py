"""`auto` and `stack` on graphs with directions, weights, times and node features."""

import networkx as nx
import numpy as np
import pytest
import torch
from scipy import sparse

import tplink as tp
from graphs import WORKED
from tplink.core.topology import TIME
from tplink.evaluation.trial import Trial
from tplink.learned.all_signals import signals_of
from tplink.learned.auto import candidates
from tplink.learned.groups.directions import LinkBack
from tplink.learned.inner import inner_trials, time_windows
from tplink.learned.uses import Uses
from training import train_less

KINDS = ["unipartite", "bipartite", "directed"]
NODES = 80


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    train_less(monkeypatch, trees=40, most_trials=3)
    monkeypatch.setattr("tplink.learned.auto.MOST_TRIALS", 1)
    monkeypatch.setattr("tplink.indices.tags.FEW_LINKS", 0)  # so that auto tries fewer indices
    monkeypatch.setattr("tplink.indices.tags.SMALL_NODES", 0)
    monkeypatch.setattr("tplink.evaluation.counting.SAMPLING_ERROR", 0.02)


def random_links(count=500, nodes=NODES):
    """Distinct pairs in random order, so that their structure predicts nothing."""
    return np.random.default_rng(0).choice(np.argwhere(np.tri(nodes, k=-1)), count, replace=False)


def graph_of(kind, edges, nodes=NODES, device="cpu", **attributes):
    sizes = (nodes, nodes) if kind == "bipartite" else nodes
    options = {"bipartite": kind == "bipartite", "directed": kind == "directed", "device": device}
    if kind == "bipartite" and attributes.get("node_features") is not None:
        attributes["node_features"] = tuple(np.split(attributes["node_features"], 2))
    return tp.Graph(edges, sizes, **options, **attributes)


def with_everything(kind, edges, nodes=NODES, device="cpu"):
    random = np.random.default_rng(1)
    attributes = {
        "weights": random.integers(1, 9, len(edges)),
        "times": random.permutation(len(edges)),
        "node_features": random.standard_normal((2 * nodes if kind == "bipartite" else nodes, 3)),
    }
    return graph_of(kind, edges, nodes, device, **attributes)


def drifting_events():
    """All nodes are known early. After that, only those of a slowly moving window are active."""
    random = np.random.default_rng(0)
    ring = [(node, (node + 1) % 300) for node in range(300)]
    later = (np.arange(1500)[:, None] // 12 + random.integers(0, 50, (1500, 2))) * 7 % 300
    edges = np.concatenate([ring, later[later[:, 0] != later[:, 1]]])
    return edges, np.arange(len(edges))


def auc(graph, index="stack", **options):
    return tp.evaluate(graph, index, repeats=1, metrics="auc", negatives=1500, **options).auc.item()


def test_stack_learns_that_links_are_returned():
    edges = random_links(400)
    assert auc(graph_of("directed", np.concatenate([edges, edges[:, ::-1]]))) > 0.85


def test_stack_learns_from_weights():
    """Heavy links lie within groups, and are hard to tell from the many light ones without their weights."""
    within = [(x, y) for x, y in random_links(2000, 100) if x // 10 == y // 10]
    noise = [(x, y) for x, y in random_links(4000, 100)[-700:] if x // 10 != y // 10]
    train, test = within[20:] + noise, within[:20]
    weights = [50] * len(within[20:]) + [1] * len(noise)
    assert auc(tp.Graph(train), test=test) + 0.1 < auc(tp.Graph(train, weights=weights), test=test)


def test_auto_leaves_out_the_powers_that_would_overflow():
    graph = tp.Graph(WORKED, weights=np.logspace(-200, 0, len(WORKED)))
    tried = candidates(graph.topology)
    assert {"ra:power=0", "ra:power=0.25"} <= set(tried)
    assert "ra" not in tried
    assert tp.predict(graph, "auto", 1).attrs["chosen"] in tried


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_stack_scores_a_node_that_has_only_features(form):
    """Node 80 has no link, but the features of group 0. Node 81 has neither."""
    edges = [(x, y) for x, y in random_links(2000) if x % 8 == y % 8]
    features = np.eye(8)[np.arange(82) % 8]
    features[81] = 0
    graph = tp.Graph(edges, 82, node_features=form(features))
    assert set(tp.recommend(graph, "stack", 5, nodes=[80]).target % 8) == {0}
    assert tp.score(graph, [(81, 1)], "stack").item() == 0

    without_the_last = tp.Graph(edges, 81, node_features=features[:81])
    pairs = [(80, 0), (80, 1), (3, 4)]
    assert tp.score(without_the_last, pairs, "stack").equal(tp.score(graph, pairs, "stack"))


def test_wide_features_are_folded_if_they_would_fill_the_memory(monkeypatch):
    monkeypatch.setattr("tplink.learned.groups.features.AVERAGED_BYTES", 0)
    features = sparse.csr_array((np.ones(8), (np.arange(8), np.arange(8) % 2)), shape=(8, 1000))
    graph = tp.Graph(WORKED, node_features=features, device="cpu")
    signals = signals_of(Uses(features=1000), graph.topology)
    assert signals.groups[0].by_steps.matrix.shape == (3 * 8, 128)
    pairs = [(0, 4), (3, 7), (0, 5)]
    found = signals.of_pairs(*graph.pair_ids(pairs, "pairs"), [], 2**20)
    expected = tp.score(graph, pairs, "feature_cosine")  # the two features are equally rare
    np.testing.assert_allclose(found["feature similarity of the neighbourhoods"], expected)


def test_they_learn_what_is_recent():
    edges, times = drifting_events()
    past, future = tp.split(tp.Graph(edges, times=times), method="time")
    timeless = tp.Graph(past.to_pandas()[["source", "target"]])
    assert auc(timeless, test=future) + 0.05 < auc(past, test=future)
    assert "halflife" in tp.predict(past, "auto", 1).attrs["chosen"]


def test_neither_later_events_nor_the_unit_of_time_change_a_score():
    edges, times = drifting_events()
    edges, times = edges[:900], times[:900]
    repeated = np.concatenate([edges, edges[:200]]), np.concatenate([times, times[-1] - np.arange(200) % 9])
    pairs = random_links(40, 300)
    scores = []
    for rows, moments in [(edges, times), repeated, (edges, times * 1000 + 10**9)]:
        past = tp.split(tp.Graph(rows, times=moments), method="time")[0]
        scores.append(tp.score(past, pairs, ["stack", "auto"]))
    assert scores[0].count_nonzero() > 40
    assert scores[1].equal(scores[0])
    torch.testing.assert_close(scores[2], scores[0])


def test_inner_splits_by_time_hide_the_future_and_sample_large_windows():
    edges, times = drifting_events()
    graph = tp.Graph(edges, times=times, device="cpu").topology
    trials = list(inner_trials(graph, 90, 30, 0, "testing"))
    assert [len(trial.x) for trial in trials] == [30, 30, 30]
    for trial, window in zip(trials, time_windows(graph)):
        links = graph.link_numbers(trial.train.name_rank[trial.x], trial.train.name_rank[trial.y])
        assert trial.train.events.time.max() < graph.link_attributes[TIME][links].min()
        assert window.links == pytest.approx(trial.train.num_links / 9, abs=1)
        assert len(trial.known.neighbours) // 2 == trial.train.num_links + window.links


@pytest.mark.parametrize("growing", [False, True])
def test_times_that_cannot_be_cut_are_ignored_with_a_note(growing, caplog):
    """All links have one time, or each comes with a new node."""
    edges = np.array(nx.barabasi_albert_graph(60, 3, seed=0).edges)
    graph = tp.Graph(edges, times=edges.max(1) if growing else np.zeros(len(edges)))
    pairs = random_links(20, 60)
    assert tp.score(graph, pairs, ["auto", "stack"]).equal(
        tp.score(tp.Graph(edges), pairs, ["auto", "stack"])
    )
    assert caplog.text.count("hides links at random") == 2


@pytest.mark.parametrize("kind", KINDS)
def test_pairs_are_drawn_as_often_as_their_chance_says(kind):
    graph = with_everything(kind, WORKED, 8).topology
    signals = signals_of(Uses(True, True, 3), graph)
    x, y = signals.draw(Trial.of(graph, graph.ids[:0], graph.ids[:0]), 150_000, np.random.default_rng(0))
    keys, counts = (x.minimum(y) * 100 + x.maximum(y)).unique(return_counts=True)
    expected = signals.chance(signals.of_pairs(keys // 100, keys % 100, [], 2**20))
    np.testing.assert_allclose(counts / 150_000, expected, rtol=0.13)


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_with_everything_ranks_explains_and_is_saved(kind, tmp_path, monkeypatch):
    monkeypatch.setattr("tplink.learned.blend.ALL_PAIRS", 0)
    monkeypatch.setattr("tplink.ranking.ranker.SHORTLIST_OF_ONE_LIST", 0)
    graph = with_everything(kind, random_links())
    tp.save(tp.fit(graph, "stack"), tmp_path / "all.tpmodel")
    model = tp.load_model(tmp_path / "all.tpmodel")
    best = tp.predict(graph, model, 5)
    assert all(word in str(best.attrs["shortlist"]) for word in ["halflife", "feature_cosine", "power=0'"])
    assert tp.score(graph, best, "stack").tolist() == pytest.approx(best.score.tolist(), rel=1e-9)
    terms = tp.explain(graph, best.source[0], best.target[0], model)
    assert 1 / (1 + np.exp(-terms.contribution.sum())) == pytest.approx(best.score[0])

    features = graph.topology.node_features
    attributes = {"weights": np.ones(500), "times": np.arange(500), "node_features": features}
    for lacking in attributes:
        poorer = graph_of(kind, random_links(), **{**attributes, lacking: None})
        with pytest.raises(tp.TplinkError, match=f"trained with {lacking.replace('_', ' ')}, but"):
            tp.score(poorer, best, model)
    narrower = graph_of(kind, random_links(), **{**attributes, "node_features": features[:, :2]})
    with pytest.raises(tp.TplinkError, match="3 features for each node, but this graph has 2"):
        tp.score(narrower, best, model)


def test_a_model_of_a_plain_graph_ignores_what_another_has(monkeypatch):
    monkeypatch.setattr("tplink.learned.blend.ALL_PAIRS", 0)
    monkeypatch.setattr("tplink.ranking.ranker.SHORTLIST_OF_ONE_LIST", 0)
    plain, rich = graph_of("unipartite", random_links()), with_everything("unipartite", random_links())
    model = tp.fit(plain, "stack")
    assert tp.predict(rich, model, 10).equals(tp.predict(plain, model, 10))


@pytest.mark.parametrize("side", ["source", "target"])
def test_links_back_are_proposed(side):
    graph = tp.Graph([(0, 1), (1, 0), (1, 2), (3, 1)], directed=True)
    index = LinkBack()
    assert tp.predict(graph, index).values.tolist() == [
        [1, 3, pytest.approx(1 / 6)],
        [2, 1, pytest.approx(1 / 6)],
    ]
    assert sorted(tp.recommend(graph, index, by=side)[["source", "target"]].values.tolist()) == [
        [1, 3],
        [2, 1],
    ]


def test_signals_are_alike_on_each_backend(backend, monkeypatch):
    """The Triton kernels have their own tests, and their interpreter would take half a minute here."""
    found = []
    for device in ("cpu", backend):
        if str(device) != "cpu" and not torch.cuda.is_available():
            monkeypatch.setenv("TPLINK_KERNELS", "torch")
        graph = with_everything("directed", WORKED, 9, device)
        signals = signals_of(Uses(True, True, 3), graph.topology)
        ends = graph.pair_ids([(0, 3), (8, 0), (2, 1)], "pairs")
        values = signals.of_pairs(*ends, [], 2**20)
        trial = Trial.of(graph.topology, *ends)
        drawn = signals.draw(trial, 50, np.random.default_rng(0))
        found.append([signals.chance(values), *values.values(), *drawn])
    for expected, got in zip(*found):
        torch.testing.assert_close(got.cpu(), expected)
