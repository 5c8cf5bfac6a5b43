"""Indices on links with weights, directions and times: worked values, a dense oracle, and the two rules."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracle
import oracle_bipartite
import oracle_weighted as dense
import tplink as tp

WEIGHTED = [
    (0, 1, 2),
    (0, 2, 1),
    (1, 2, 4),
    (1, 3, 3),
    (2, 3, 1),
    (3, 4, 2),
    (2, 4, 5),
    (4, 5, 1),
    (5, 6, 2),
    (1, 7, 1),
]
ARCS = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (4, 1), (4, 2), (4, 3), (3, 0), (2, 0), (5, 4)]
VARIANTS = [
    "pic:beta=0",
    "pic:beta=2.5:direct=0.3",
    "pic:beta=0.4:direct=0:power=0.5",
    "lp:alpha=0.5",
    "ra:power=-1",
]
BY_PATHS = [f"{name}:paths={paths}" for name in ("ra", "aa", "jaccard") for paths in ("out", "in")]
TWO_SIDED = [*dense.PROJECTED, "plp:side=target", "pmis:side=target"]
INDICES = {
    "weighted": dense.ONE_KIND + VARIANTS,
    "directed": dense.ONE_KIND + VARIANTS + BY_PATHS + TWO_SIDED,
    "both": dense.ONE_KIND + VARIANTS + BY_PATHS + TWO_SIDED,
    "bipartite": ["pa", "l3", "plp:power=0.5", *TWO_SIDED],
}
# One index for each way to a score, for the back ends that are slow without a GPU.
ONE_OF_EACH = [
    ("weighted", "pic"),
    ("weighted", "jaccard"),
    ("both", "pic"),
    ("both", "ra:paths=in"),
    ("bipartite", "plp"),
]
CASES = [(kind, index) for kind, indices in INDICES.items() for index in indices]


def random_graph(kind, device="cpu", size=40, seed=0, spread=1.0):
    """A graph with hubs, leaves and isolated nodes, and its matrix."""
    random = np.random.default_rng(seed)
    shape = (size, size - 7) if kind == "bipartite" else (size, size)
    chance = np.outer(*(random.permutation(np.arange(length) / length) ** 1.5 for length in shape))
    w = (random.random(shape) < chance) * (1.0 if kind == "directed" else random.lognormal(0, spread, shape))
    w[3] = w[:, 3] = 0
    if kind != "bipartite":
        w = np.triu(w, 1) if kind == "weighted" else w * (1 - np.eye(size))
    graph = tp.Graph(
        np.argwhere(w),
        shape if kind == "bipartite" else size,
        weights=None if kind == "directed" else w[w > 0],
        directed=kind in ("directed", "both"),
        bipartite=kind == "bipartite",
        device=device,
    )
    return graph, w + w.T if kind == "weighted" else w


def assert_matches_the_oracle(graph, w, index, few_calls=False):
    expected = dense.scores(w, index)
    is_pair = np.ones(w.shape, bool) if graph.bipartite else ~np.eye(len(w), dtype=bool)
    got = tp.score(graph, np.argwhere(is_pair), index).cpu()
    np.testing.assert_allclose(got, expected[is_pair], rtol=2e-9, atol=1e-8 * ("pmis" in index))
    if "pmis" in index:  # its terms are rounded, so close pairs may swap
        expected[is_pair] = got
    lists = oracle_bipartite if graph.bipartite or graph.directed else oracle
    a, s = (w > 0) * 1.0, expected * is_pair
    requests = [{}, {"nodes": [5, 9]}, {"candidates": range(0, len(w.T), 2), "exclude": [(1, 2), (6, 4)]}]
    requests += [{"by": "target"}, {"by": "target", "nodes": [8]}] if lists is oracle_bipartite else []
    for request in requests[:2] if few_calls else requests:
        oracle.assert_same(tp.recommend(graph, index, 3, **request), lists.recommend(a, s, 3, **request))
    for top in [4] if few_calls else [4, 10_000]:
        oracle.assert_same(tp.predict(graph, index, top), lists.predict(a, s, top))


@pytest.mark.parametrize(
    ("index", "expected"),
    {
        "pic": [4.64816, 5.32031, 0.4249529, 1.522265],
        "cn": [7, 5, 0, 3],
        "ra": [0.6909091, 0.4545455, 0, 0.3],
        "ra:power=0.5": [0.5588905, 0.3585702, 0, 0.2818055],
        "aa": [5.049433, 3.606738, 0, 2.164043],
        "jaccard": [0.5833333, 0.1666667, 0, 0.25],
        "l3": [2.972929, 5.609227, 0.5330018, 0.381385],
    }.items(),
)
def test_worked_values_with_weights(index, expected):
    rows = np.array(WEIGHTED)
    graph = tp.Graph(rows[:, :2], weights=rows[:, 2], device="cpu")
    np.testing.assert_allclose(tp.score(graph, [(0, 3), (0, 4), (0, 5), (3, 7)], index), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("index", "expected"),
    {
        "pic": [6.746859, 2, 5.306463, 0, 5.306463],
        "ra": [1, 0.5, 1.5, 0, 1.5],
        "ra:paths=out": [0, 0, 0.8333333, 0.8333333, 0.3333333],
        "ra:paths=in": [0.5, 0.3333333, 0, 0, 0],
        "jaccard": [0.6666667, 0.5, 0.6666667, 0, 1],
        "l3": [1.14983, 0, 0.4082483, 0, 0.4082483],
    }.items(),
)
def test_worked_values_with_directions(index, expected):
    graph = tp.Graph(ARCS, directed=True, device="cpu")
    pairs = [(0, 3), (3, 1), (4, 0), (0, 4), (1, 0)]
    np.testing.assert_allclose(tp.score(graph, pairs, index), expected, rtol=1e-6)


@pytest.mark.parametrize(("kind", "index"), CASES)
def test_pairs_and_rankings(device, kind, index):
    graph, w = random_graph(kind, device)
    assert_matches_the_oracle(graph, w, index)


@pytest.mark.parametrize(("kind", "index"), ONE_OF_EACH)
def test_weights_of_very_different_sizes_in_small_batches(device, kind, index, workspace):
    workspace(2**16)
    assert_matches_the_oracle(*random_graph(kind, device, size=70, spread=15), index, few_calls=True)


@pytest.mark.triton
@pytest.mark.parametrize(("kind", "index"), [("weighted", "jaccard"), ("both", "pic")])
def test_the_triton_kernels(simulated, kind, index):
    assert_matches_the_oracle(*random_graph(kind, simulated, size=14), index, few_calls=True)


def test_ratios_with_more_distinct_weights_than_groups(monkeypatch):
    monkeypatch.setattr("tplink.scans.weighted_two_step.MOST_GROUPS", 2)
    for index in ["jaccard", "hpi", "lhn"]:
        assert_matches_the_oracle(*random_graph("weighted", size=90), index)


@pytest.mark.parametrize(("kind", "index"), CASES)
def test_the_terms_add_up(kind, index):
    graph, w = random_graph(kind)
    s = dense.scores(w, index) * (1 - np.eye(*w.shape))
    for is_link in (w > 0, w == 0):
        x, y = np.unravel_index((s * is_link).argmax(), s.shape)
        assert tp.explain(graph, x, y, index).contribution.sum() == pytest.approx(s[x, y], rel=1e-8)


def test_an_explanation_shows_directions():
    graph = tp.Graph(ARCS, directed=True, device="cpu")
    assert tp.explain(graph, 0, 3, "ra").term.tolist() == ["0 → 1 → 3", "0 → 2 → 3"]
    assert tp.explain(graph, 4, 0, "ra:paths=out").term.tolist() == ["4 → 1 ← 0", "4 → 2 ← 0"]
    assert tp.explain(graph, 4, 0, "l3").term.tolist() == ["4 → 3 ← 2 → 0"]
    assert sorted(tp.explain(graph, 4, 0, "pic").term) == ["4 → 2 → 0", "4 → 3 ← 2 → 0", "4 → 3 → 0"]


LINKS = st.sets(
    st.tuples(st.integers(0, 8), st.integers(0, 8)).filter(lambda link: link[0] < link[1]), min_size=1
)
ALL_PAIRS = np.argwhere(~np.eye(9, dtype=bool))


@settings(max_examples=25)
@given(LINKS, st.booleans())
def test_weights_of_one_and_a_power_of_zero_give_the_unweighted_value(links, directed):
    links = sorted(links)

    def scores(weights, setting=""):
        graph = tp.Graph(links, 9, weights=weights, directed=directed, device="cpu")
        return tp.score(graph, ALL_PAIRS, [name + setting for name in dense.ONE_KIND])

    expected = scores(None)
    assert scores(np.ones(len(links))).equal(expected)
    assert scores(np.arange(len(links)) + 2.0, ":power=0").equal(expected)
    # Weights of exactly 1 take the kernels of plain graphs, so these check the weighted ones.
    np.testing.assert_allclose(scores(np.arange(len(links)) + 2.0, ":power=1e-12"), expected, rtol=1e-8)


@settings(max_examples=25)
@given(LINKS, st.booleans())
def test_arcs_that_all_go_both_ways_give_the_undirected_value(links, is_weighted):
    links = np.array(sorted(links))
    weights = np.arange(len(links)) % 3 + 0.5 if is_weighted else np.ones(len(links))
    undirected = tp.Graph(links, 9, weights=weights, device="cpu")
    directed = tp.Graph(
        np.vstack([links, links[:, ::-1]]), 9, weights=np.tile(weights, 2), directed=True, device="cpu"
    )
    indices = dense.ONE_KIND + VARIANTS + BY_PATHS
    np.testing.assert_allclose(
        tp.score(directed, ALL_PAIRS, indices),
        tp.score(undirected, ALL_PAIRS, indices),
        rtol=2e-9,
        atol=1e-14,
    )


def test_a_halflife_halves_each_event_by_its_age():
    days = np.array([0, 10, 20, 20])
    edges = [(0, 1), (1, 0), (1, 2), (2, 3)]
    graph = tp.Graph(edges, weights=[4, 1, 3, 1], times=days * 86_400, device="cpu")
    assert tp.score(graph, [(0, 2)], ["cn:halflife=10d", "cn:halflife=864000:power=2", "cn"]).tolist() == [
        [(1 + 0.5) * 3, (1.5 * 3) ** 2, 5 * 3]
    ]


def test_the_leaves_of_a_large_hub_rank_by_their_weights():
    leaves = np.arange(1, 1500)
    graph = tp.Graph(np.stack([0 * leaves, leaves], axis=1), weights=leaves, device="cpu")
    assert tp.predict(graph, "cn", 1).values.tolist() == [[1498, 1499, 1498 * 1499]]


@pytest.mark.parametrize(
    ("options", "index", "message"),
    [
        ({}, "ra:halflife=3d", "needs the times"),
        ({"times": range(11)}, "ra:halflife=3m", "one of the units"),
        ({"times": range(11)}, "ra:halflife=0", "above 0"),
        ({"weights": [1e9] * 11}, "ra:power=8", "nearer to 0"),
        ({"directed": True}, "ra:paths=back", "forward or out or in"),
        ({"directed": True}, "car", "no form for a directed graph.*pic, cn"),
    ],
)
def test_refusals(options, index, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.score(tp.Graph(ARCS, device="cpu", **options), [(0, 3)], index)
