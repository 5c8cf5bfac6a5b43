"""A score's terms."""

import math

import numpy as np
import pytest

import oracle
import oracle_bipartite
import tplink as tp
from graphs import WORKED, mixed
from test_cli import run  # noqa: F401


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
    assert tp.explain(graph, 0, 5).values.tolist() == [
        ["0 – 2 – 4 – 5", 2, 4, pytest.approx(3**-0.9 + 2**-0.9)]
    ]
    assert tp.explain(graph, 0, 6, "cn").empty


def test_current_splits_by_the_length_of_each_way():
    table = tp.explain(tp.Graph([(i, (i + 1) % 6) for i in range(6)]), 0, 2, "act")
    assert (table["first"].tolist(), table.contribution.tolist()) == ([1, 5], pytest.approx([1 / 2, 1 / 4]))


def test_the_signals_of_stack_add_up_to_its_log_odds():
    table = tp.explain(tp.load("example:lesmis"), "Cosette", "Fantine", "stack")
    assert 1 / (1 + math.exp(-table.contribution.sum())) == pytest.approx(table.attrs["score"])
    assert table.term.str.fullmatch("degree of Fantine = 15").any()
    assert tp.plot(table).axes[0].get_xlabel().startswith("contribution to the log odds")


def test_on_the_command_line(run, tmp_path):  # noqa: F811
    status, out, _ = run("explain g $a$ b -i ra --plot p.svg", g="$a$ \\frac\n\\frac b\n")
    assert (status, out) == (0, "term\tfirst\tsecond\tcontribution\n$a$ – \\frac – b\t\\frac\t\t0.5\n")
    assert (tmp_path / "p.svg").exists()
    assert run("explain graph.tsv 0 3 -i cn")[1].count("\n") == 3
    assert "1 unknown node: '99'" in run("explain graph.tsv 0 99")[2]
