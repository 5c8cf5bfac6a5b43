"""`popular`, `linkprop`, `chebyshev` and `pagerank`: worked values, an oracle, a peer and properties."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import oracle
import oracle_bipartite
import oracle_filters as dense
import tplink as tp
from test_bipartite import WORKED, WORKED_PAIRS
from test_cli import run  # noqa: F401 - a fixture
from test_weighted_indices import WEIGHTED, random_graph

KINDS = {"weighted": "unipartite", "bipartite": "bipartite", "directed": "directed", "both": "directed"}
CASES = [
    *((kind, "popular") for kind in ("weighted", "bipartite", "directed")),
    ("bipartite", "linkprop"),
    ("bipartite", "linkprop:power=0:a=1:b=0:c=0.8"),
    ("both", "linkprop"),
    ("bipartite", "chebyshev"),
    ("bipartite", "chebyshev:power=0:order=1:beta=0"),
    ("bipartite", "chebyshev:order=4:flatness=0.1:rank=3"),
    ("both", "chebyshev:rank=1000"),
    *((kind, "pagerank") for kind in ("weighted", "bipartite", "both")),
    *((kind, "pagerank:restart=0.7:dense=1") for kind in ("weighted", "bipartite", "directed")),
]
ONE_OF_EACH = ["popular", "linkprop", "chebyshev:order=2:rank=2", "pagerank:restart=0.9:dense=1"]


def all_pairs(graph, w):
    return np.ones(w.shape, bool) if graph.bipartite else ~np.eye(len(w), dtype=bool)


def assert_matches_the_oracle(graph, w, kind, index, few_calls=False):
    is_pair = all_pairs(graph, w)
    expected = dense.scores(w, KINDS[kind], index) * is_pair
    got = tp.score(graph, np.argwhere(is_pair), index).cpu()
    np.testing.assert_allclose(got, expected[is_pair], rtol=2e-9, atol=1e-13)
    lists = oracle if kind == "weighted" else oracle_bipartite
    requests = [{"by": "target"}] if lists is oracle_bipartite else [{"nodes": [5, 3]}]
    if not few_calls:
        requests += [{}, {"candidates": range(0, len(w.T), 2), "exclude": [(1, 2), (6, 4)]}]
    for request in requests:
        listed = tp.recommend(graph, index, 3, **request)
        oracle.assert_same(listed, lists.recommend(w > 0, expected, 3, **request), 1e-13)
    oracle.assert_same(tp.predict(graph, index, 30), lists.predict(w > 0, expected, 30), 1e-13)


@pytest.mark.parametrize(("kind", "index"), CASES)
def test_pairs_and_rankings(device, kind, index):
    assert_matches_the_oracle(*random_graph(kind, device, size=30), kind, index)


@pytest.mark.triton
@pytest.mark.parametrize("index", ["popular", *ONE_OF_EACH[2:]])
def test_on_another_device(simulated, index):
    graph, w = random_graph("bipartite", simulated, size=16)
    assert_matches_the_oracle(graph, w, "bipartite", index, few_calls=True)


@pytest.mark.parametrize(("kind", "index"), CASES)
def test_the_terms_add_up(kind, index):
    graph, w = random_graph(kind, size=30)
    expected = dense.scores(w, KINDS[kind], index) * all_pairs(graph, w)
    for is_chosen in (w > 0, w == 0):
        x, y = np.unravel_index((expected * is_chosen).argmax(), w.shape)
        assert tp.explain(graph, x, y, index).contribution.sum() == pytest.approx(expected[x, y], rel=1e-8)


@pytest.mark.parametrize("index", ONE_OF_EACH)
def test_a_score_does_not_depend_on_its_batch(index, workspace):
    graph, w = random_graph("bipartite", size=30)
    pairs = np.argwhere(np.ones(w.shape))
    together = tp.score(graph, pairs, index)
    assert [tp.score(graph, [pair], index).item() for pair in pairs[::67]] == together[::67].tolist()
    workspace(2**14)
    assert tp.score(graph, pairs, index).equal(together)


@pytest.mark.parametrize("index", ONE_OF_EACH)
def test_weights_of_one_and_a_power_of_zero_give_the_unweighted_value(index):
    def scores(weights, setting=""):
        graph = tp.Graph(WORKED, bipartite=True, weights=weights, device="cpu")
        return tp.score(graph, WORKED_PAIRS, index + setting)

    assert scores(np.ones(len(WORKED))).equal(scores(None))
    assert scores(np.arange(len(WORKED)) + 2.0, "" if index == "popular" else ":power=0").equal(scores(None))


@pytest.mark.parametrize("index", ONE_OF_EACH)
def test_a_graph_without_links(index):
    graph = tp.Graph([], (2, 3), bipartite=True, device="cpu")
    assert tp.score(graph, [(0, 1)], index).tolist() == [0]
    assert tp.recommend(graph, index).empty


@pytest.mark.parametrize("index", ["popular", "pagerank"])
def test_arcs_that_go_both_ways_add_up_to_the_undirected_value(index):
    graph, w = random_graph("weighted", size=30)
    directed = tp.Graph(np.argwhere(w), len(w), weights=w[w > 0], directed=True, device="cpu")
    pairs = np.argwhere(all_pairs(graph, w))
    both_ways = tp.score(directed, pairs, index) + tp.score(directed, pairs[:, ::-1].copy(), index)
    np.testing.assert_allclose(both_ways, tp.score(graph, pairs, index), rtol=2e-9)


@pytest.mark.parametrize("by", ["source", "target"])
@pytest.mark.parametrize("index", ["popular", "linkprop", "chebyshev"])
def test_a_newcomer_with_the_links_of_a_node_gets_its_list(device, index, by):
    graph, w = random_graph("bipartite", device, size=30)
    rows = w if by == "source" else w.T
    node = int(np.argsort((rows > 0).sum(1))[-5])
    links = {int(other): rows[node, other] for other in rows[node].nonzero()[0]}
    expected = tp.recommend(graph, index, 5, [node], by=by)
    got = tp.recommend(graph, index, 5, new={99: links, 98: {0: 1, 1: 2}}, by=by)[:5]
    other_end = "target" if by == "source" else "source"
    assert len(expected) == 5
    assert got[other_end].tolist() == expected[other_end].tolist()
    np.testing.assert_allclose(got.score, expected.score, rtol=2e-9)


@pytest.mark.parametrize("index", ONE_OF_EACH)
def test_shards_change_no_byte(run, index):  # noqa: F811
    np.savetxt("graph", np.argwhere(random_graph("bipartite", size=30)[1]), "%d")
    for job in ("recommend graph", "score graph graph"):
        command = f"{job} --bipartite -i {index}"
        assert run(f"{command} --shards 3 -o out.tsv")[0] == 0
        assert Path("out.tsv").read_text() == run(command)[1]


@pytest.mark.parametrize("index", ONE_OF_EACH)
def test_evaluate_and_a_saved_model(index, tmp_path):
    graph, w = random_graph("bipartite", size=30)
    is_probe = (np.random.default_rng(0).random(w.shape) < 0.1) & (w == 0)
    expected = np.vectorize(oracle.ten_digits)(dense.scores(w, "bipartite", index))
    table = tp.evaluate(graph, index, test=np.argwhere(is_probe), metrics="auc,recall@5", cold="keep")
    assert table.auc.item() == pytest.approx(
        tp.metrics.auc(expected[is_probe], expected[~is_probe & (w == 0)])
    )
    recall = tp.metrics.recall(np.where(w == 0, expected, -np.inf), is_probe, 5)
    assert table["recall@5"].item() == pytest.approx(recall)
    tp.save(tp.fit(graph, index), tmp_path / "saved.tpmodel")
    model = tp.load_model(tmp_path / "saved.tpmodel")
    assert tp.predict(graph, model, 5).equals(tp.predict(graph, index, 5))


def test_the_benchmarks_scipy_lists_the_same_scores(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    from benchmarks.filters import TOP, scipy_lists
    from benchmarks.verify import assert_same
    from benchmarks.workload import bipartite_workload

    work = bipartite_workload("example:scalefree:nodes=100", 0)
    table = tp.recommend(tp.Graph(work.edges, bipartite=True, device="cpu"), "chebyshev", TOP)
    assert_same(tuple(column.to_numpy() for _, column in table.items()), scipy_lists(work, 2), 1e-12)


def test_worked_popularity_and_linkprop():
    graph = tp.Graph(WORKED, bipartite=True, device="cpu")
    assert tp.score(graph, WORKED_PAIRS, "popular").tolist() == [3, 3, 2, 2]
    # The only walk is e - 3 - a - 1, and those three have 2, 3 and 2 links.
    assert tp.score(graph, [("e", 1)], "linkprop").item() == pytest.approx(2**-0.5 * 3**-0.67 * 2**-0.34)


def test_worked_chebyshev():
    # With order 1, c = (1/2, -1/√2), so the filter is a multiple of I plus √2 P. The only walk is as above.
    graph = tp.Graph(WORKED, bipartite=True, device="cpu")
    assert tp.score(graph, [("e", 1)], "chebyshev:order=1").item() == pytest.approx(2**0.5 / (2 * 3))


@pytest.mark.parametrize("dense_size", [0, 500])
def test_singular_vectors_by_both_methods_in_a_graph_of_two_components(monkeypatch, dense_size):
    monkeypatch.setattr("tplink.solvers.singular.DENSE_SIZE", dense_size)
    w = np.zeros((50, 60))
    w[:23, :30] = random_graph("bipartite", size=30)[1].T
    w[25:48, 30:] = random_graph("bipartite", size=30, seed=1)[1].T
    graph = tp.Graph(np.argwhere(w), w.shape, weights=w[w > 0], bipartite=True, device="cpu")
    assert_matches_the_oracle(graph, w, "bipartite", "chebyshev:rank=5", few_calls=True)
    assert not tp.score(graph, [(x, 30 + x) for x in range(23)], "chebyshev:rank=5").any()


def test_worked_pagerank():
    rows = np.array(WEIGHTED)
    graph = tp.Graph(rows[:, :2], weights=rows[:, 2], device="cpu")
    got = tp.score(graph, [(0, 3), (0, 4), (0, 5), (3, 7)], "pagerank")
    np.testing.assert_allclose(got, [0.1656603, 0.1758169, 0.05242131, 0.1342258], rtol=1e-6)


@pytest.mark.parametrize("index", ["pagerank", "pagerank:dense=1"])
def test_pagerank_agrees_with_networkx(index):
    peer = nx.karate_club_graph().to_directed()
    arcs = np.array(list(peer.edges(data="weight")))
    arcs[:, 2] += arcs[:, 0] % 3  # so that the two directions differ
    peer.add_weighted_edges_from(arcs.tolist())
    expected = nx.pagerank(peer, personalization={0: 1}, tol=1e-14, max_iter=1000)
    graph = tp.Graph(arcs[:, :2], weights=arcs[:, 2], directed=True, device="cpu")
    got = tp.score(graph, [(0, y) for y in range(1, 34)], index)
    np.testing.assert_allclose(got, [expected[y] for y in range(1, 34)], rtol=1e-8)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("linkprop:c=-1", "c must be from 0 to 1"),
        ("chebyshev:order=0", "order must be a whole number of at least 1"),
        ("chebyshev:beta=nan", "beta must be from 0 to 1"),
        ("pagerank:restart=0", "restart must be from 0.001"),
    ],
)
def test_refusals(index, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.score(tp.Graph(WORKED, bipartite=True, device="cpu"), WORKED_PAIRS, index)


@pytest.mark.parametrize("by", ["source", "target"])
def test_ordering_the_nodes_by_region_changes_no_list(by, monkeypatch):
    expected = tp.recommend(random_graph("bipartite", size=30)[0], "chebyshev", 5, by=by)
    monkeypatch.setattr("tplink.solvers.graph_filter.FEWEST_NODES_FOR_REGIONS", 0)
    assert tp.recommend(random_graph("bipartite", size=30)[0], "chebyshev", 5, by=by).equals(expected)
