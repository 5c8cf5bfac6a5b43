"""Katz, ACT and Cos+ by each of their methods. The other files check the default way on small graphs."""

import logging
import re

import networkx as nx
import numpy as np
import pytest

import oracle
import tplink as tp
from graphs import SHAPES, WORKED, mixed, shuffled

EXACT = [
    "katz",
    "katz:epsilon=0.015",
    "katz:epsilon=0.01:length=5",
    "act",
    "act:disconnected=pinv",
    "cosplus",
]
TWINS = shuffled(nx.disjoint_union_all([nx.gnm_random_graph(20, 60, seed) for seed in range(3)]), isolated=2)
GRAPHS = {
    **SHAPES,
    "mixed": mixed(),
    "equal-components": TWINS,
    "lollipop": shuffled(nx.lollipop_graph(30, 50)),
}


@pytest.fixture(params=["dense", "iterative"])
def method(request, monkeypatch):
    monkeypatch.setattr("tplink.solvers.factorise.PLAIN_SIZE", 1)
    monkeypatch.setattr("tplink.solvers.choice._cheaper", lambda *_: (request.param == "dense", 0))
    return request.param


def assert_close(got, expected, index):
    np.testing.assert_allclose(
        got, expected, rtol=1e-6, atol=2e-10 if index == "cosplus" else 0, err_msg=index
    )


def check(edges, n, device, index):
    a = oracle.adjacency(edges, n)
    s, pairs = oracle.scores(a, index), np.argwhere(~np.eye(n, dtype=bool))
    for some in (pairs[:: len(pairs) // 5 + 1], pairs):  # few pairs take another way than many
        got = tp.score(tp.Graph(edges, n, device=device), some, index)
        assert_close(got.cpu(), s[some[:, 0], some[:, 1]], index)
    for rank, expected in [(tp.predict, oracle.predict), (tp.recommend, oracle.recommend)]:
        table = rank(tp.Graph(edges, n, device=device), index, 4)
        assert_close(table.score, [row[2] for row in expected(a, s, 4)], index)
        assert_close(table.score, s[table.source, table.target], index)


@pytest.mark.parametrize("shape", GRAPHS)
def test_both_methods_match_the_oracle(device, method, shape):
    for index in EXACT:
        check(*GRAPHS[shape], device, index)


@pytest.mark.parametrize("index", ["katz", "katz:length=4", "act", "cosplus"])
def test_both_methods_on_each_backend(backend, method, index):
    check(*shuffled(nx.gnm_random_graph(18, 70, seed=0), isolated=1), backend, index)


def test_networkx_agrees_on_resistance(device, method):
    reference = nx.Graph(nx.les_miserables_graph().edges)
    pairs, ohms = list(nx.non_edges(reference)), nx.resistance_distance(reference)
    graph = tp.Graph([*reference.edges, ("far", "away")], device=device)
    assert_close(tp.score(graph, pairs, "act").cpu(), [1 / ohms[x][y] for x, y in pairs], "act")


def test_a_long_path(device, method):
    n, epsilon = 1200, 0.3
    graph = tp.Graph([(i, i + 1) for i in range(n - 1)], device=device)
    pairs = np.array([(0, n - 1), (0, 2), (600, 602), (300, 800), (5, 1100)])
    assert_close(tp.score(graph, pairs, "act").cpu(), 1 / (pairs[:, 1] - pairs[:, 0]), "act")
    # On an endless path, the walks over a distance d sum to decay^d / root.
    root = np.sqrt(1 - 4 * epsilon**2)
    decay = (1 - root) / (2 * epsilon)
    got = tp.score(graph, pairs[2:], f"katz:epsilon={epsilon}").cpu()
    assert_close(got, [decay**2 / root, decay**500 / root, 0], "katz")
    ohms = abs(np.arange(n)[:, None] - np.arange(n))
    inverse = (ohms.mean(0) + ohms.mean(1)[:, None] - ohms.mean() - ohms) / 2
    expected = [inverse[x, y] / np.sqrt(inverse[x, x] * inverse[y, y]) for x, y in pairs[:2]]
    assert_close(tp.score(graph, pairs[:2], "cosplus").cpu(), expected, "cosplus")


@pytest.mark.parametrize(
    ("graph", "limit"),
    [
        (nx.cycle_graph(9), 0.5),
        (nx.path_graph(2), 1),
        (nx.star_graph(400), 0.05),
        (nx.disjoint_union(nx.grid_2d_graph(60, 60), nx.complete_graph(6)), 0.2),
    ],
)
def test_epsilon_is_refused_from_the_limit_on(device, graph, limit):
    graph = tp.Graph(*shuffled(graph), device=device)
    for index in [f"katz:epsilon={limit}", f"katz:epsilon={limit * 1.001}:length=3", "katz:epsilon=1e200"]:
        with pytest.raises(tp.TplinkError, match=f"only below 1/λmax = {limit}$"):
            tp.predict(graph, index)
    assert tp.score(graph, [(0, 1)], f"katz:epsilon={limit * 0.99}").item() >= 0


@pytest.mark.parametrize(
    ("index", "limit"), [("act", "conjugate.STEPS_PER_UNKNOWN"), ("katz:epsilon=0.4", "series.MOST_STEPS")]
)
def test_a_solver_that_does_not_converge_is_an_error(monkeypatch, index, limit):
    monkeypatch.setattr("tplink.solvers.choice.LARGEST_DENSE", 0)
    monkeypatch.setattr("tplink.solvers.conjugate.SPARE_STEPS", 5 if index == "act" else 100)
    monkeypatch.setattr(f"tplink.solvers.{limit}", 0 if index == "act" else 5)
    with pytest.raises(tp.TplinkError, match="did not converge"):
        tp.score(tp.Graph([(i, i + 1) for i in range(500)]), [(0, 9)], index)


def test_the_choice_follows_cost_and_memory_and_is_kept(caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    graph = tp.load("example:scalefree:nodes=2500", device="cpu")
    many = np.stack([np.arange(1, 2500), np.arange(2499)], axis=1)

    def notes(*arguments, **options):
        caplog.clear()
        tp.score(graph, *arguments, **options)
        return caplog.text

    assert "act: iterating on 1 component of 2,500 nodes" in notes(many[:3], "act")
    with monkeypatch.context() as patch:
        patch.setattr("tplink.indices.base.spare", lambda *_: 2**26)
        patch.setattr("tplink.solvers.choice.LONG_SECONDS", 0)
        assert re.search(r"will take about .*sketch=64.*\n.*iterating", notes(many, "act"))
    assert "factorising 1 component" in notes(many, "cosplus")
    assert notes(many[:3], "act") == ""


@pytest.mark.parametrize("length", [1, 2, 3, 4, 9])
def test_a_shortened_katz_bounds_what_it_leaves_out(device, caplog, length):
    edges, n = SHAPES["hubs"]
    a, index = oracle.adjacency(edges, n), f"katz:epsilon=0.03:length={length}"
    check(edges, n, device, index)
    left_out = (oracle.scores(a, "katz:epsilon=0.03") - oracle.scores(a, index)).max()
    assert left_out <= float(re.search(r"at most (\S+) to", caplog.text)[1]) < 40 * left_out


def test_a_sketch_is_seeded_and_reports_an_error_that_falls(device, caplog):
    edges, n = SHAPES["hubs"]
    graph, pairs = tp.Graph(edges, n, device=device), np.argwhere(np.tri(n, k=-1))
    exact = tp.score(graph, pairs, ["act", "cosplus"]).cpu().numpy()
    errors = []
    for size in (8, 128):
        caplog.clear()
        got = tp.score(graph, pairs, [f"act:sketch={size}", f"cosplus:sketch={size}"]).cpu().numpy()
        errors.append([oracle.over(abs(got - exact), exact)[:, 0].mean(), abs(got - exact)[:, 1].mean()])
        reported = [float(text) for text in re.findall(r"error is ([\d.]+)", caplog.text)]
        np.testing.assert_allclose([reported[0] / 100, reported[1]], errors[-1], rtol=0.5)
        assert errors[-1][0] < np.sqrt(2 / size) / 4  # a plain projection errs by 0.8 √(2 / size)
    assert (np.divide(*errors) > 2.5).all()
    again = tp.score(
        tp.Graph(edges[::-1], n, device=device), pairs, ["act:sketch=128", "act:sketch=128:seed=1"]
    )
    np.testing.assert_allclose(again[:, 0].cpu(), got[:, 0], rtol=1e-9)
    assert not np.allclose(again[:, 1].cpu(), got[:, 0])


@pytest.mark.parametrize("index", ["act:sketch=5", "cosplus:sketch=12"])
def test_a_sketch_ranks_as_it_scores(backend, index):
    edges, n = TWINS
    graph, a, s = tp.Graph(edges, n, device=backend), oracle.adjacency(edges, n), np.zeros((n, n))
    s[a + np.eye(n) == 0] = tp.score(graph, np.argwhere(a + np.eye(n) == 0), index).cpu()
    s = np.where(s == 0, 1e-200 * index.startswith("cos"), s)
    oracle.assert_same(tp.recommend(graph, index, 3), oracle.recommend(a, s, 3))


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("katz:epsilon=0", "above 0"),
        ("katz:epsilon=nan", "above 0"),
        ("katz:length=-1", "at least 0"),
        ("act:sketch=-4", "at least 0"),
        ("act:sketch=0.5", "cannot be '0.5'"),
        ("act:disconnected=skip", "zero or pinv"),
    ],
)
def test_bad_parameters(index, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.score(tp.Graph(WORKED), [(0, 3)], index)


def test_many_small_calls_pay_for_a_dense_inverse(caplog):
    caplog.set_level("INFO", "tplink")
    graph = tp.load("example:scalefree:nodes=2000", device="cpu")
    scores = [tp.score(graph, [(5, 1900), (70, 800)], "act") for _ in range(150)]
    assert "iterating" in caplog.messages[0]
    assert "factorising" in caplog.messages[-1]
    np.testing.assert_allclose(scores[-1], scores[0], rtol=1e-6)
