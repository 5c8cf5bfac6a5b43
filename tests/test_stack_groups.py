"""What `stack` adds on large bipartite graphs, and on dense ones."""

import numpy as np
import pytest
import torch

import tplink as tp
from tplink.core.pairs import Pairs
from tplink.learned.anchor import NOISE, Anchor
from tplink.learned.groups.lists import ListSignals
from tplink.learned.groups.low_rank import RESTORED, LowRankSignals
from tplink.learned.meanings import meaning_of
from tplink.learned.signals import THREE_STEP_FLOW
from tplink.learned.spectrum import TwoSidedSpectrum
from training import train_less


def dense_matrix(graph):
    matrix = np.zeros((graph.num_nodes, graph.num_nodes))
    matrix[tuple(end.cpu().numpy() for end in graph.links())] = 1
    return matrix


def on_a_ring(num_sources=300, num_targets=400, links=6000):
    """Sources link to the targets that lie near them."""
    random = np.random.default_rng(0)
    sources = random.integers(0, num_sources, links)
    targets = (sources * num_targets // num_sources + random.normal(0, 15, links).astype(int)) % num_targets
    return np.unique(np.stack([sources, targets], 1), axis=0)


COMPLETE_BLOCKS = [(x, y) for x in range(12) for y in range(15) if x % 3 == y % 3]


@pytest.mark.parametrize("links", [on_a_ring(30, 40, 300), COMPLETE_BLOCKS], ids=["ring", "of rank 3"])
def test_a_two_sided_spectrum_of_full_rank_restores_the_matrix(links, device):
    graph = tp.Graph(links, bipartite=True, device=device).topology
    scale = (graph.degree + 1).rsqrt()
    spectrum = TwoSidedSpectrum(graph, scale, 64, 2)
    x, y = torch.cartesian_prod(*graph.side_ids).T
    expected = dense_matrix(graph) * np.outer(scale.cpu(), scale.cpu())
    found = spectrum.entries(spectrum.values[None], x, y)[0]
    np.testing.assert_allclose(found.cpu(), expected[x.cpu(), y.cpu()], atol=1e-2)
    assert float(spectrum.values[0]) == pytest.approx(np.linalg.norm(expected, 2))


def test_the_restored_links_are_a_ridge_regression_with_likely_links_filled_in():
    graph = tp.load("example:lesmis", device="cpu").topology
    matrix = filled = dense_matrix(graph)
    degree = matrix.sum(1)
    scale = np.outer(*2 * [((degree / degree.mean() + 0.1) / 1.1) ** -0.25])
    for _ in range(4):
        scaled = filled * scale
        square = scaled @ scaled
        expected = scaled @ np.linalg.solve(square + degree.mean() * np.eye(len(matrix)), square) / scale
        filled = np.maximum(matrix, np.minimum(expected, 1) * (expected > 0.4))
    assert filled.sum() > matrix.sum() + 10
    x, y = torch.combinations(torch.arange(len(matrix))).T
    ((_, found),) = LowRankSignals(graph).of_pairs(Pairs(graph, x, y, 2**24))
    np.testing.assert_allclose(found, expected[x, y], atol=1e-8)


def test_negatives_for_lists_are_drawn_as_often_as_their_chance_says():
    graph = tp.Graph(on_a_ring(), bipartite=True, device="cpu").topology
    group = ListSignals(graph)
    matrix = dense_matrix(graph)
    step = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
    flow = (matrix @ step @ step)[np.ix_(*graph.side_ids)]
    count = graph.num_links // 20
    expected = 40 * count * group.chance({THREE_STEP_FLOW: torch.from_numpy(flow)}).numpy()
    drawn = np.zeros_like(matrix)
    random = np.random.default_rng(0)
    for _ in range(40):
        drawn[tuple(end.numpy() for end in group.draw(count, random))] += 1
    drawn = drawn[np.ix_(*graph.side_ids)]
    for low, high in [(0, 0.05), (0.05, 0.2), (0.2, np.inf)]:
        is_in_range = (low < flow) & (flow <= high)
        assert drawn[is_in_range].sum() == pytest.approx(expected[is_in_range].sum(), rel=0.05)


def test_the_anchor_finds_the_line_that_made_the_labels():
    random = np.random.default_rng(0)
    restored = random.random(50_000)
    offset = random.normal(-2, 1, len(restored))
    log_odds = -10 + 2 * np.arcsinh(restored / NOISE[RESTORED]) - offset
    is_link = random.logistic(size=len(restored)) < log_odds
    weight = (restored[is_link] > 0.5).mean()
    anchor = Anchor.fitted({RESTORED: restored}, log_odds, offset, is_link)  # as if the trees were right too
    assert anchor[1:] == pytest.approx((-10 * weight, 2 * weight, 1 - weight), rel=0.03)


def check_model(graph, model, pair, path):
    """Each signal has a meaning, the terms add up, and the model survives its file."""
    assert [name for name in model.scorer(graph).signal_names if not meaning_of(name).topic] == []
    score = float(tp.score(graph, [pair], model))
    log_odds = tp.explain(graph, *pair, model).contribution.sum()
    assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(score, rel=1e-8)
    tp.save(model, path)
    assert float(tp.score(graph, [pair], tp.load_model(path))) == score


def test_a_large_bipartite_graph_is_trained_for_lists(monkeypatch, tmp_path, device):
    monkeypatch.setattr("tplink.learned.stack.LIST_LINKS", 1000)
    monkeypatch.setattr("tplink.learned.blend.ALL_PAIRS", 0)
    train_less(monkeypatch, trees=40)
    links = on_a_ring(120, 160, 2400)
    is_hidden = np.random.default_rng(1).random(len(links)) < 0.1
    graph = tp.Graph(links[~is_hidden], bipartite=True, device=device)
    model = tp.fit(graph, "stack")
    lists = tp.recommend(graph, model, 5)
    assert lists.attrs["shortlist"] == ["linkprop", "plp"]
    # The scores are chances, so they add up to about the number of hidden links that are listed.
    found = len(set(zip(lists.source, lists.target)) & set(map(tuple, links[is_hidden])))
    assert found > 20 and found == pytest.approx(lists.score.sum(), rel=0.4)
    check_model(graph, model, tuple(links[is_hidden][0]), tmp_path / "m.tpmodel")


def test_links_that_are_missing_in_groups_are_found_in_a_dense_graph(monkeypatch, tmp_path):
    """Two communities are complete, but for the links between two groups of the first."""
    train_less(monkeypatch, trees=40, most_trials=2)
    x, y = np.triu_indices(320, 1)
    is_missing = (x < 12) & (y >= 12) & (y < 24)
    is_link = (x // 160 == y // 160) | (np.random.default_rng(0).random(len(x)) < 0.02)
    pairs = np.stack([x, y], 1)
    graph = tp.Graph(pairs[is_link & ~is_missing], device="cpu")
    model = tp.fit(graph, "stack")
    assert model.scorer(graph).anchor.signal == RESTORED
    assert tp.score(graph, pairs[is_missing], model).min() > tp.score(graph, pairs[~is_link], model).max()
    check_model(graph, model, (0, 12), tmp_path / "m.tpmodel")
