"""The index `feature_cosine`, against a dense oracle."""

import numpy as np
import pytest
import torch
from scipy import sparse

import tplink as tp
from graphs import mixed

KINDS = ["unipartite", "bipartite", "directed"]
EDGES, NODES = mixed()


def signed_features(rows):
    """Features of both signs. Many are 0, and so are all those of one node."""
    random = np.random.default_rng(rows)
    features = random.standard_normal((rows, 9)) * (random.random((rows, 9)) < 0.4)
    features[3] = 0
    return features


def case(kind, steps, form, device="cpu"):
    """Return a graph, its cosines [sources, targets], and a mask of the pairs that could be missing links."""
    is_bipartite = kind == "bipartite"
    features = signed_features(2 * NODES if is_bipartite else NODES)
    edges = EDGES + [(y, x) for x, y in EDGES[:5]]
    links = np.zeros((NODES, NODES))
    links[tuple(np.transpose(edges))] = 1
    both_ways = np.maximum(links, links.T)
    looped = np.block([[0 * links, links], [links.T, 0 * links]]) if is_bipartite else both_ways
    looped = looped + np.eye(len(looped))
    averaging = looped / np.sqrt(np.outer(looped.sum(1), looped.sum(1)))
    rows = np.linalg.matrix_power(averaging, steps) @ features
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-300)
    is_open = (both_ways if kind == "unipartite" else links) == 0
    if not is_bipartite:
        np.fill_diagonal(is_open, False)
    graph = tp.Graph(
        edges,
        (NODES, NODES) if is_bipartite else NODES,
        bipartite=is_bipartite,
        directed=kind == "directed",
        node_features=(form(features[:NODES]), form(features[NODES:])) if is_bipartite else form(features),
        device=device,
    )
    return graph, rows[:NODES] @ rows[-NODES:].T, is_open


def check(graph, cosines, is_open, index):
    pairs = np.argwhere(is_open)
    np.testing.assert_allclose(tp.score(graph, pairs, index).cpu(), cosines[is_open], atol=1e-9)

    listed = np.where(is_open, cosines, -np.inf)
    best = tp.predict(graph, index, 40)
    each_once = listed if graph.bipartite or graph.directed else listed[np.triu_indices(NODES)]
    np.testing.assert_allclose(best.score, np.sort(each_once, axis=None)[::-1][:40], atol=1e-9)
    np.testing.assert_allclose(best.score, listed[best.source, best.target], atol=1e-9)
    for top in (2, NODES):  # the long lists reach the negative scores
        lists = tp.recommend(graph, index, top)
        expected = -np.sort(-listed)[:, :top]
        np.testing.assert_allclose(lists.score, expected[np.isfinite(expected)], atol=1e-9)
        np.testing.assert_allclose(lists.score, listed[lists.source, lists.target], atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("steps", [0, 1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_pairs_and_rankings(kind, steps, form):
    check(*case(kind, steps, form), f"feature_cosine:steps={steps}")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_on_each_backend_in_small_batches(backend, form, workspace, monkeypatch):
    if str(backend) != "cpu" and not torch.cuda.is_available():
        monkeypatch.setenv("TPLINK_KERNELS", "torch")  # it has no Triton kernel of its own
    workspace(20_000)
    check(*case("unipartite", 1, form, backend), "feature_cosine")


def test_one_list_with_only_some_candidates(workspace):
    workspace(2000)
    graph, cosines, is_open = case("unipartite", 1, np.asarray)
    has_candidate = np.logical_or.outer(np.arange(NODES) < 9, np.arange(NODES) < 9)
    expected = np.sort(cosines[np.triu(is_open & has_candidate)])[::-1][:30]
    best = tp.predict(graph, "feature_cosine", 30, candidates=range(9))
    np.testing.assert_allclose(best.score, expected, atol=1e-9)


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_by_hand_with_a_node_that_has_no_link(unit):
    """Nodes 0 and 1 both become (2, 1.5), and node 2 stays (1, 0)."""
    graph = tp.Graph([(0, 1)], 3, node_features=unit * np.array([[4.0, 0], [0, 3], [1, 0]]))
    scores = tp.score(graph, [(0, 2), (1, 2)], ["feature_cosine:steps=0", "feature_cosine"])
    assert scores.tolist() == [[1, 0.8], [0, 0.8]]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_terms_are_the_features(form):
    graph = tp.Graph([(0, 1)], 3, node_features=form(np.array([[4.0, 0, 0], [0, 0, 3], [-3, 0, 4]])))
    table = tp.explain(graph, 0, 2, "feature_cosine")
    assert dict(zip(table.term, table.contribution)) == pytest.approx({"feature 1": -0.48, "feature 3": 0.48})


def test_wide_sparse_features_stay_sparse():
    """As a dense matrix, these features would take 32 GB."""
    nodes = np.arange(2000)
    features = sparse.csr_array((np.ones(2000), (nodes, nodes // 2 * 2000)), shape=(2000, 2_000_000))
    graph = tp.Graph([(0, 2), (2, 4)], 2000, node_features=features)
    assert tp.predict(graph, "feature_cosine", 1).values.tolist() == [[6, 7, 1]]


def test_it_needs_features():
    graph = tp.Graph(EDGES)
    for call in (lambda index: tp.score(graph, EDGES, index), lambda index: tp.predict(graph, index)):
        with pytest.raises(tp.TplinkError, match="node_features="):
            call("feature_cosine")
