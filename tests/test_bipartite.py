"""Graphs with two kinds of node: their indices, rankings and pattern weights."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import oracle
import oracle_bipartite as dense
import tplink as tp
from tplink.indices.bipartite.nmf import Nmf
from tplink.indices.registry import INDICES

ALL = dense.INDICES + dense.VARIANTS
ONE_OF_EACH_SCAN = ["pa", "cra", "pmis", "plp:side=target", "cn", "jaccard", "cjc"]
WORKED = [
    (x, y)
    for x, ys in {"a": [1, 2, 3], "b": [1, 2, 4], "c": [2, 4], "d": [4, 5], "e": [3, 5]}.items()
    for y in ys
]
WORKED_PAIRS = [("a", 4), ("d", 2), ("e", 1), ("c", 5)]
WORKED_VALUES = {
    "pmis": [13.830075, 12.830075, 1.114573, 6.415037],
    "pmis:side=target": [13.830075, 7.415037, 6.415037, 1.114573],
    "plp": [0.411111, 0.3, 0.2, 0.166667],
    "bpr": [0.097222, 0.055556, 0.041667, 0.027778],
    "cosine": [1.074915, 0.908248, 0.408248, 0.5],
    "cn": [4, 3, 2, 2],
    "car": [12, 6, 2, 2],
    "cjc": [2, 1.2, 0.5, 0.5],
    "cra": [2.333333, 1.5, 0.833333, 0.833333],
    "caa": [4.523719, 2.892789, 1.630930, 1.630930],
    "l3": [1.149830, 0.741582, 0.408248, 0.408248],
}


def skewed(sources, targets, links, seed):
    """With hubs, and with isolated nodes on both sides."""
    rng = np.random.default_rng(seed)
    ends = [rng.permutation(n + 2)[(n * rng.random(links) ** 2).astype(int)] for n in (sources, targets)]
    return np.stack(ends, axis=1).tolist(), (sources + 2, targets + 2)


SMALL = {
    "skewed": skewed(10, 12, 30, seed=1),
    "complete-projection": ([(x, 0) for x in range(5)] + [(0, 1), (1, 1), (2, 2), (4, 3)], (5, 4)),
    "empty-projection": ([(0, 0), (0, 1), (1, 2), (2, 3)], (4, 4)),
    # A long ring of sources, and two with many patterns that few triangles back.
    "negative-weights": (
        [(x + step, x) for x in range(9) for step in (0, 1)] + [(10, 0), (10, 9), (5, 9)],
        (11, 10),
    ),
}
LARGE = {
    "hubs": skewed(150, 90, 700, seed=2),
    "sparse": skewed(140, 400, 330, seed=3),
    "no-links": ([], (2, 3)),
}


def check(edges, shape, device, index, top, nodes=None, by="source", **filters):
    graph, b = tp.Graph(edges, shape, bipartite=True, device=device), dense.biadjacency(edges, shape)
    s, floor = dense.scores(b, index), 1e-7 if "pmis" in index else 1e-10 * (index == "cosplus")
    pairs = np.argwhere(np.ones(shape))
    np.testing.assert_allclose(
        tp.score(graph, pairs, index).cpu(), s.ravel(), rtol=1e-9, atol=floor, err_msg=index
    )
    if by == "source":
        oracle.assert_same(
            tp.predict(graph, index, top, **filters), dense.predict(b, s, top, **filters), floor
        )
    got = tp.recommend(graph, index, top, nodes, by=by, **filters)
    oracle.assert_same(got, dense.recommend(b, s, top, nodes, by, **filters), floor)


def test_the_oracle_covers_every_index():
    others = ["nmf", "feature_cosine", "popular", "linkprop", "chebyshev", "pagerank"]  # tested elsewhere
    assert set(INDICES["bipartite"]) == {*dense.INDICES, *others, *oracle.LEARNED}


def test_worked_values(backend):
    got = tp.score(tp.Graph(WORKED, bipartite=True, device=backend), WORKED_PAIRS, list(WORKED_VALUES))
    np.testing.assert_allclose(got.cpu().T, list(WORKED_VALUES.values()), atol=6e-7)


def test_worked_pattern_weights(backend):
    table = tp.pattern_weights(tp.Graph(WORKED, bipartite=True, device=backend))
    assert (table.a + table.b).tolist() == ["ab", "ac", "ae", "bc", "bd", "cd", "de"]
    terms = table[["pe", "mi", "wp", "weight"]].to_numpy()
    np.testing.assert_allclose(
        terms[[0, 2]], [[6, -0.584963, 2, 7.415037], [0.6, -0.485427, 1, 1.114573]], atol=6e-7
    )


@pytest.mark.parametrize("index", ALL)
@pytest.mark.parametrize("shape", SMALL)
def test_every_index(backend, shape, index):
    check(*SMALL[shape], backend, index, top=2)


def test_some_pattern_weights_and_scores_are_negative():
    graph = tp.Graph(*SMALL["negative-weights"], bipartite=True)
    assert tp.pattern_weights(graph).weight.min() < 0 < tp.pattern_weights(graph).weight.max()
    assert tp.predict(graph, "pmis").score.min() < 0


@pytest.mark.parametrize("index", ONE_OF_EACH_SCAN)
def test_by_target_with_filters(backend, index):
    check(
        *SMALL["skewed"],
        backend,
        index,
        2,
        [7, 0, 3, 9],
        "target",
        candidates=range(1, 12),
        exclude=[(2, 7), (4, 0)],
    )


@pytest.mark.parametrize("shape", LARGE)
@pytest.mark.parametrize("index", ALL)
def test_larger_graphs(device, shape, index):
    check(*LARGE[shape], device, index, top=4)
    check(*LARGE[shape], device, index, top=10**9 if shape == "hubs" else 3, by="target")


@pytest.mark.parametrize("whole_rows", [True, False])
def test_both_ways_to_rank_by_cn(device, monkeypatch, whole_rows):
    monkeypatch.setattr("tplink.scans.BothWaysScan._whole_rows_are_cheaper", lambda *_: whole_rows)
    for by in ("source", "target"):
        check(*LARGE["hubs"], device, "cn", 3, by=by)


@pytest.mark.parametrize("own_rows", [True, False])
@pytest.mark.parametrize("index", ["plp", "pmis"])
def test_both_ways_to_rank_for_the_side_not_compared(backend, monkeypatch, own_rows, index):
    monkeypatch.setattr("tplink.scans.OppositeScan._own_rows_are_cheaper", lambda *_: own_rows)
    check(
        *(SMALL["negative-weights"] if str(backend) == "lazy:0" else LARGE["hubs"]),
        backend,
        index,
        1,
        by="target",
    )


@pytest.mark.parametrize("products", [0, 10**9], ids=["lists", "tiles"])
def test_a_projection_in_small_batches(backend, monkeypatch, products):
    if backend != "cpu":
        monkeypatch.setattr(import_module("tplink_kernels.tensor.link_sums"), "PRODUCTS_PER_SEARCH", products)
    monkeypatch.setattr("tplink.indices.bipartite.pmis.workspace_for", lambda *_: 6000)
    edges, shape = skewed(20, 12, 50, seed=5)
    table = tp.pattern_weights(tp.Graph(edges, shape, bipartite=True, device=backend))
    for column, expected in zip(["pe", "mi", "wp"], dense.pattern_terms(dense.biadjacency(edges, shape))):
        np.testing.assert_allclose(table[column], expected[table.a, table.b], rtol=1e-9, atol=2e-9)
    assert len(table) == np.count_nonzero(expected) // 2


@given(st.data())
def test_random_requests(device, data):
    n = data.draw(st.integers(1, 12))
    node = st.integers(0, n - 1)
    pairs, some_nodes = (
        st.lists(st.tuples(node, node), max_size=3 * n),
        st.none() | st.lists(node, unique=True),
    )
    request = {
        "nodes": some_nodes,
        "candidates": some_nodes,
        "exclude": st.none() | pairs,
        "top": st.integers(1, 5),
    }
    request = data.draw(st.fixed_dictionaries({**request, "by": st.sampled_from(["source", "target"])}))
    edges = data.draw(pairs)
    for index in ONE_OF_EACH_SCAN:
        check(edges, (n, n), device, index, **request)


@pytest.mark.parametrize("name", ["gpcr", "club"])
def test_real_graphs(device, data, name):
    edges = np.loadtxt(data / "bipartite" / f"{name}.tsv", dtype=int)
    for index in dense.INDICES:
        check(edges.tolist(), tuple(edges.max(0) + 1), device, index, top=10)


@pytest.mark.parametrize("shape", [*SMALL, "no-links"])
def test_nmf_ranks_as_its_factors_do(backend, shape):
    edges, sizes = {**SMALL, **LARGE}[shape]
    graph, b, index = (
        tp.Graph(edges, sizes, bipartite=True, device=backend),
        dense.biadjacency(edges, sizes),
        Nmf(2, sweeps=5),
    )
    factors = tp.fit(graph, index).scorer(graph).factors[graph.topology.ids].cpu().numpy()
    s = factors[: len(b)] @ factors[len(b) :].T
    assert factors.min() >= 0
    np.testing.assert_allclose(
        tp.score(graph, np.argwhere(np.ones(sizes)), index).cpu(), s.ravel(), rtol=1e-9
    )
    oracle.assert_same(tp.predict(graph, index, 3), dense.predict(b, s, 3))
    oracle.assert_same(tp.recommend(graph, index, 2, by="target"), dense.recommend(b, s, 2, by="target"))


@pytest.mark.parametrize("rank", [3, 16])
def test_nmf_is_seeded_and_matches_the_loss_of_scikit_learn(device, rank):
    from sklearn.decomposition import NMF

    edges, shape = LARGE["hubs"]
    b, pairs = dense.biadjacency(edges, shape), np.argwhere(np.ones(shape))
    first, again, other = (
        tp.score(
            tp.Graph(edges, shape, bipartite=True, device=device), pairs, f"nmf:rank={rank}:seed={seed}"
        ).cpu()
        for seed in (0, 0, 1)
    )
    assert first.equal(again) and not first.equal(other)
    theirs = NMF(rank, random_state=0, max_iter=2000).fit(b).reconstruction_err_
    assert np.linalg.norm(first.numpy() - b.ravel()) == pytest.approx(theirs, rel=0.01)


def test_each_side_has_its_own_names(device):
    graph = tp.Graph([(1, 1), (1, 7), (2, 7)], bipartite=True, device=device).to("cpu")
    assert (graph.num_nodes, graph.num_edges, [side.tolist() for side in graph.nodes]) == (
        (2, 2),
        3,
        [[1, 2], [1, 7]],
    )
    assert graph.adjacency.to_dense().tolist() == [[1, 1], [0, 1]]
    assert tp.score(graph, [(1, 1), (2, 1)], "pa").tolist() == [2, 1]
    with pytest.raises(tp.TplinkError, match="pairs, as sources: 1 unknown node: 7"):
        tp.score(graph, [(7, 1)])


def test_the_default_is_plp():
    graph = tp.Graph(WORKED, bipartite=True)
    assert tp.score(graph, WORKED_PAIRS).tolist() == pytest.approx(WORKED_VALUES["plp"], abs=6e-7)
    assert tp.recommend(graph).attrs["index"] == tp.predict(graph).attrs["index"] == "plp"


def test_fill_stays_on_the_other_side():
    graph = tp.Graph([("a", 1), ("b", 2), ("c", 2)], bipartite=True)
    assert tp.recommend(graph, fill=True).values.tolist() == [["a", 2, 0], ["b", 1, 0], ["c", 1, 0]]
    assert tp.predict(graph, fill=True, top=2).values.tolist() == [["a", 2, 0], ["b", 1, 0]]


def test_a_users_index_sees_the_source_as_x():
    index = type("SourceDegree", (tp.Index,), {"score": lambda self, pairs: pairs.kx})()
    got = tp.recommend(tp.Graph(WORKED, bipartite=True), index, top=2, nodes=[5], by="target")
    assert got.values.tolist() == [["a", 5, 3], ["b", 5, 3]]


def test_calls_on_one_graph_share_the_projection(monkeypatch):
    graph = tp.Graph(WORKED, bipartite=True)
    tp.score(graph, WORKED_PAIRS, "pmis")
    monkeypatch.setattr("tplink.indices.bipartite.pmis.project", None)
    assert len(tp.recommend(graph, "pmis:scale=minmax")) and len(tp.pattern_weights(graph))


def test_many_indices_do_not_push_the_projection_out(monkeypatch):
    graph = tp.Graph(WORKED, bipartite=True)
    first = tp.score(graph, WORKED_PAIRS, ALL)
    monkeypatch.setattr("tplink.indices.bipartite.pmis.project", None)
    assert tp.score(graph, WORKED_PAIRS, ALL).equal(first)


def test_a_projection_that_cannot_fit_is_refused_with_both_sizes(device):
    graph = tp.Graph([(x, 0) for x in range(20_000)] + [(0, 1)], bipartite=True, device=device)
    sizes = "about 199,990,000 patterns, and with pmis:side=target about 1$"
    with pytest.raises(tp.TplinkError, match=sizes):
        tp.recommend(graph, "pmis", memory="8G")
    assert len(tp.recommend(graph, "pmis:side=target", nodes=[5])) == 1


@pytest.mark.parametrize(
    ("bipartite", "request_", "message"),
    [
        (True, {"index": "pic"}, "pic has no meaning on a bipartite graph.*plp, bpr"),
        (False, {"index": "pmis"}, "pmis needs a bipartite graph.*pic, cn"),
        (False, {"index": Nmf()}, "nmf needs a bipartite graph"),
        (False, {"by": "target"}, "on a bipartite"),
        (True, {"index": "plp:side=left"}, "side must be source or target, not 'left'"),
        (True, {"index": "pmis:scale=log"}, "scale must be none or minmax"),
        (True, {"index": "nmf:rank=0"}, "rank must be a whole number"),
    ],
)
def test_bad_requests(bipartite, request_, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.recommend(tp.Graph(WORKED, bipartite=bipartite), **request_)


def test_num_nodes_is_a_pair():
    with pytest.raises(tp.TplinkError, match="a pair"):
        tp.Graph(torch.tensor([[0], [1]]), 2, bipartite=True)


@pytest.mark.parametrize(
    ("edges", "reason"),
    [
        (WORKED, "no name is in both columns"),
        (pd.DataFrame({"userId": [1, 2], "movieId": [2, 3]}), "its columns are 'userId' and 'movieId'"),
        (
            [(x, y) for x in range(1, 6) for y in range(1, 10) if x != y],
            "each column numbers its own range from 1",
        ),
        (
            [(x, (x + step) % 12) for x in range(12) for step in (0, 5)],
            "each column numbers its own range from 0",
        ),
        ([(x, (x + step) % 12) for x in range(12) for step in (0, 5, 7)], None),
        ([(x, y) for x in range(9) for y in range(x)], None),
        ([("hub", leaf) for leaf in "abc"], None),
        (pd.DataFrame({"user1": [1, 2], "user2": [2, 3]}), None),
    ],
)
def test_a_table_that_looks_two_sided_is_mentioned(caplog, edges, reason):
    tp.Graph(edges)
    assert f"looks two-sided: {reason}" in caplog.text if reason else "two-sided" not in caplog.text


def test_published_graphs_are_told_apart(data, caplog):
    for kind in ("unipartite", "bipartite"):
        for file in sorted((data / kind).glob("*.tsv")):
            caplog.clear()
            tp.load(file, device="cpu")
            assert ("two-sided" in caplog.text) == (kind == "bipartite"), file.name
