"""A score's terms."""

import math

import numpy as np
import pytest

import oracle
import oracle_bipartite
import oracle_terms
import tplink as tp
from graphs import SHAPES, WORKED, mixed
from test_cli import run  # noqa: F401
from tplink.indices.local import ResourceAllocation
from tplink.learned.blend import Evidence
from tplink.learned.signals import DEGREE_PRODUCT, THREE_STEP_FLOW, TWO_STEP_FLOW
from training import train_less


def check(graph, pairs, indices):
    for index in indices:
        for pair, score in zip(pairs, tp.score(graph, pairs, index).tolist()):
            table = tp.explain(graph, *pair, index)
            assert table.attrs["score"] == pytest.approx(score, rel=1e-9)
            assert table.contribution.sum() == pytest.approx(score, rel=1e-7, abs=1e-8 * ("mi" in index)), (
                index,
                pair,
            )
            assert table.contribution.abs().round(8).is_monotonic_decreasing


def test_terms_add_up(device):
    edges, n = mixed()
    pairs = [*np.argwhere(np.tri(n, k=-1))[::29].tolist(), *edges[:3]]
    check(tp.Graph(edges, n, device=device), pairs, [*oracle.INDICES, *oracle.VARIANTS, "katz:length=1"])


def test_bipartite_terms_add_up(device):
    graph = tp.load("example:southernwomen", bipartite=True, device=device)
    pairs = list(zip(graph.nodes[0][::3], graph.nodes[1][::2]))
    check(graph, pairs, [*oracle_bipartite.INDICES, *oracle_bipartite.VARIANTS, "nmf:rank=3"])


def test_worked_terms(backend):
    graph = tp.Graph(WORKED, device=backend)
    assert tp.explain(graph, 0, 4, "lp:alpha=0.5").values.tolist() == [
        ["0 – 2 – 4", 2, None, 1],
        ["0 – 1 – 2 – 4", 1, 2, 0.5],
        ["0 – 1 – 3 – 4", 1, 3, 0.5],
        ["0 – 2 – 3 – 4", 2, 3, 0.5],
    ]
    assert tp.explain(graph, 0, 4, "lp:alpha=0.5", top=1).values.tolist()[1] == ["3 others", None, None, 1.5]
    # One path: 1/3 from 0 to 4 through node 2, and 1/2 from 5 to 2 through node 4.
    assert tp.explain(graph, 0, 5, "pic").values.tolist() == [
        ["0 – 2 – 4 – 5", 2, 4, pytest.approx(3**-0.9 + 2**-0.9)]
    ]
    assert tp.explain(graph, 0, 6, "cn").empty


def test_current_splits_by_the_length_of_each_way():
    table = tp.explain(tp.Graph([(i, (i + 1) % 6) for i in range(6)]), 0, 2, "act")
    assert (table["first"].tolist(), table.contribution.tolist()) == ([1, 5], pytest.approx([1 / 2, 1 / 4]))


def test_the_signals_of_stack_add_up_to_its_log_odds():
    table = tp.explain(tp.load("example:lesmis"), "Cosette", "Fantine", "stack", each_signal=True)
    assert 1 / (1 + math.exp(-table.contribution.sum())) == pytest.approx(table.attrs["score"])
    assert table.term.str.fullmatch("degree of Fantine = 15").any()
    assert tp.plot(table).axes[-1].get_xlabel().startswith("contribution to the log odds")


def test_on_the_command_line(run, tmp_path):  # noqa: F811
    status, out, _ = run("explain g $a$ b -i ra --plot p.svg", g="$a$ \\frac\n\\frac b\n")
    assert (status, out) == (0, "term\tfirst\tsecond\tcontribution\n$a$ – \\frac – b\t\\frac\t\t0.5\n")
    assert (tmp_path / "p.svg").exists()
    assert run("explain graph.tsv 0 3 -i cn")[1].count("\n") == 3
    assert "1 unknown node: '99'" in run("explain graph.tsv 0 99")[2]


def assert_terms(table, expected, case):
    got = {
        tuple(node for node in (first, second) if node is not None): value
        for _, first, second, value in table.values
    }
    for way in {*got, *expected}:
        assert got.get(way, 0) == pytest.approx(
            expected.get(way, 0), rel=1e-6, abs=1e-13 if "katz" in case[0] else 1e-8
        ), (case, way)


def test_each_term_against_the_oracle(device):
    edges, n = mixed()
    graph, a = tp.Graph(edges, n, device=device), oracle.adjacency(edges, n)
    is_open = np.tri(n, k=-1) > a
    pairs = [*np.argwhere(is_open & (a @ a > 2))[::5], *np.argwhere(is_open)[::60, ::-1]]
    for index in [*oracle.INDICES, *oracle.VARIANTS]:
        for x, y in pairs:
            assert_terms(tp.explain(graph, x, y, index), oracle_terms.terms(a, x, y, index), (index, x, y))


def test_each_bipartite_term_against_the_oracle(device):
    b = (np.random.default_rng(0).random((12, 10)) < 0.35).astype(float)
    graph = tp.Graph(np.argwhere(b), b.shape, bipartite=True, device=device)
    for index in [*oracle_bipartite.INDICES, *oracle_bipartite.VARIANTS]:
        for x, y in np.argwhere(b == 0)[::15]:
            expected = oracle_terms.bipartite_terms(b, x, y, index)
            assert_terms(tp.explain(graph, x, y, index), expected, (index, x, y))


def test_the_components_of_nmf_are_its_factors():
    """Two separate blocks have one factor each, which is the block's leading singular pair."""
    edges = [(x, y) for first in (0, 5) for x in range(first, first + 5) for y in range(first, first + 5)]
    graph = tp.Graph(edges[1:], bipartite=True)
    terms = [tp.explain(graph, node, node, "nmf:rank=2") for node in (0, 9)]
    block = np.ones((5, 5))
    block[0, 0] = 0
    left, values, right = np.linalg.svd(block)
    assert terms[0].contribution.tolist() == pytest.approx([values[0] * left[0, 0] * right[0, 0]], rel=1e-3)
    assert terms[1].contribution.tolist() == pytest.approx([1], rel=1e-3)
    assert terms[0].term[0] != terms[1].term[0]


def test_each_signal_of_stack_against_trees_of_one_split(monkeypatch):
    """In such a tree, its one signal gets the leaf's value less the tree's mean.

    The three signals by which negatives are drawn also share what the chance of that draw contributes.
    Calibration then scales all alike.
    """
    train_less(monkeypatch, most_trials=4, most_leaves=2)
    graph = tp.Graph(*SHAPES["hubs"], device="cpu")
    blend = tp.fit(graph, "stack").scorer(graph)
    known, ids = blend.uses.known_part(graph.topology)  # without the isolated nodes
    evidence = Evidence.of(blend, known, *(ids[end] for end in graph.pair_ids([(3, 4)], "pair")), 2**24)
    expected = np.zeros(evidence.table.shape[1])
    for tree in blend.trees.booster.dump_model()["tree_info"]:
        if "threshold" in (root := tree["tree_structure"]):
            leaves = [root["left_child"], root["right_child"]]
            mean = np.average(
                [leaf["leaf_value"] for leaf in leaves], weights=[leaf["leaf_count"] for leaf in leaves]
            )
            goes_right = float(evidence.table[0, root["split_feature"]]) > root["threshold"]
            expected[root["split_feature"]] += leaves[goes_right]["leaf_value"] - mean
    nodes, links = known.num_nodes, known.num_links
    drawn_by = {
        DEGREE_PRODUCT: 0.2 / (2 * links**2),
        TWO_STEP_FLOW: 0.25 / links,
        THREE_STEP_FLOW: 0.3 / links,
    }
    parts = np.array([drawn_by.get(name, 0) * float(value) for name, value in evidence.signals.items()])
    uniform = 0.25 * 2 / nodes**2
    expected[:-1] += (math.log(1 + parts.sum() / uniform) + expected[-1]) * parts / parts.sum()
    log_ratio = float(evidence.offset) + float(blend.trees.log_odds(evidence.table, 2**24))
    total = expected[:-1].sum()
    chances = (1 + np.exp(-4 * np.array([log_ratio - total, log_ratio]))) ** -0.25
    expected *= np.diff(np.log(chances / (1 - chances))) / total
    ends = ["3", "4"] if graph.topology.ids[3] < graph.topology.ids[4] else ["4", "3"]
    table = tp.explain(graph, 3, 4, "stack", each_signal=True)
    got = dict(zip(table.term.str.partition(" = ")[0], table.contribution))
    names = [name.replace("first", ends[0]).replace("second", ends[1]) for name in evidence.signals]
    assert np.count_nonzero(expected) > 10
    assert [got.get(name, 0) for name in names] == pytest.approx(expected[:-1].tolist())


class Damped(tp.Index):
    name = "damped"
    reach = 2

    def score(self, pairs):
        return pairs.common_sum(1 / pairs.degree)


class Squared(ResourceAllocation):
    def score(self, pairs):
        return super().score(pairs) ** 2


@pytest.mark.parametrize(("index", "score"), [(Damped(), 1 / 2), (Squared(), 1 / 4)])
def test_a_users_formula_gets_no_invented_terms(index, score):
    assert tp.explain(tp.Graph(WORKED), 0, 3, index).values.tolist() == [
        ["the whole score", None, None, score]
    ]


@pytest.mark.parametrize("example", ["lesmis", "southernwomen"])
def test_the_default_is_the_score_that_predict_prints(example, caplog):
    graph = tp.load(f"example:{example}", bipartite=example == "southernwomen")
    best = tp.predict(graph, top=1)
    table = tp.explain(graph, best.source[0], best.target[0])
    assert table.contribution.sum() == pytest.approx(best.score[0])
    assert table.attrs["index"] == best.attrs["index"]
    assert f"explaining the score by {best.attrs['index']}" in caplog.text
