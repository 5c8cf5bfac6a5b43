"""Results for a paper: several graphs, each split, paired differences, curves and LaTeX."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import precision_recall_curve

import tplink as tp
from graphs import WORKED
from test_cli import run  # noqa: F401 - a fixture
from tplink.plots.latex import escaped

INDICES = ["pa", "ra", "cn"]


@pytest.fixture(scope="module")
def graphs():
    return {name: tp.load(f"example:{name}") for name in ("lesmis", "karate")}


@pytest.fixture(scope="module")
def summary(graphs):
    return tp.evaluate(graphs, INDICES, folds=4, top=10, differences=True)


@pytest.fixture(scope="module")
def each_split(graphs):
    return tp.evaluate(graphs, INDICES, folds=4, top=10, per_split=True)


def test_each_graph_gets_what_it_would_get_alone(graphs, summary):
    alone = tp.evaluate(graphs["karate"], INDICES, folds=4, top=10, differences=True)
    assert summary.graph.tolist() == ["lesmis"] * 3 + ["karate"] * 3
    assert summary.iloc[3:, 1:].reset_index(drop=True).equals(alone)
    assert (summary.attrs["graphs"]["karate"], summary.attrs["folds"]) == (alone.attrs, 4)


def test_the_rows_of_each_split(graphs, summary, each_split):
    assert list(each_split) == ["graph", "index", "split", "auc", "auc_se", "precision"]
    assert each_split.split.tolist() == [0, 1, 2, 3] * 6
    means = each_split.groupby(["graph", "index"], sort=False).auc.mean()
    assert means.tolist() == pytest.approx(summary.auc.tolist())
    train, probe = tp.split(graphs["lesmis"], folds=4, fold=2)
    assert each_split.auc[2] == tp.evaluate(train, "pa", test=probe).auc.item()


def test_scipy_agrees_on_the_differences_over_splits(summary, each_split):
    pa, ra, _ = each_split.auc[:12].to_numpy().reshape(3, 4)
    differences = summary[["auc_diff", "auc_diff_low", "auc_diff_high"]].to_numpy()
    assert differences[0] == pytest.approx([(pa - ra).mean(), *ttest_rel(pa, ra).confidence_interval()])
    assert differences[1].tolist() == [0, 0, 0]


@pytest.fixture
def three_users():
    """Three users each have one test item. One table finds all of them, and the other only the first."""
    train = tp.Graph([(user, user) for user in range(3)], bipartite=True)
    test = [(0, 1), (1, 2), (2, 0)]
    tables = {
        "all_3 & 100%": pd.DataFrame([(*pair, 1) for pair in test]),
        "one": pd.DataFrame([(0, 1, 1), (1, 0, 1), (2, 1, 1)]),
    }
    return tp.evaluate(train, tables, test=test, metrics="recall@1,auc", differences=True)


def test_one_split_pairs_the_nodes_and_has_no_empty_columns(three_users):
    """The differences are 0, -1 and -1, so their standard error is 1/3. Student's t(2) is 4.302653."""
    assert three_users.iloc[1, 1:5].tolist() == pytest.approx([1 / 3, -2 / 3, -2.100884, 0.767551], abs=1e-6)
    assert list(three_users)[5:] == ["auc", "auc_se", "auc_diff"]
    assert three_users.notna().all().all()


def test_latex_by_hand(three_users, tmp_path):
    text = tp.latex(three_users, tmp_path / "table.tex", digits=2)
    assert text.splitlines()[3:9] == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"index & recall@1 & AUC \\",
        r"\midrule",
        r"all\_3 \& 100\% & $\mathbf{1.00}$ & $\mathbf{1.00}$ \\",
        r"one & $0.33^\dagger$ & $0.33$ \\",
    ]
    assert (tmp_path / "table.tex").read_text() == text
    assert (
        escaped("[\\x{a}^~\n---") == r"{[}\textbackslash{}x\{a\}\textasciicircum{}\textasciitilde{} -{}-{}-"
    )


def test_latex_of_several_graphs_has_a_table_for_each_metric(summary, each_split):
    text = tp.latex(summary)
    assert text.count(r"graph & pa & ra & cn \\") == 2
    assert rf"lesmis & ${summary.auc[0]:.3f} \pm {summary.auc_std[0]:.3f}$ & $\mathbf{{" in text
    assert text.isascii()
    assert tp.latex(each_split).count("\nkarate & ra & ") == 4


def test_scikit_learn_agrees_on_the_precision_recall_curve(graphs):
    train, probe = tp.split(graphs["karate"], 0.3)
    links = set(map(tuple, graphs["karate"].to_pandas().values.tolist()))
    negatives = [(a, b) for a in train.nodes for b in train.nodes if a < b and (a, b) not in links]
    scores = np.concatenate([tp.score(train, pairs, "ra").cpu() for pairs in (probe, negatives)])
    precision, recall, _ = precision_recall_curve(np.arange(len(scores)) < len(probe), scores)
    points = tp.curves(tp.evaluate(train, "ra", test=probe, cold="keep"))
    curve = points[points.curve == "precision_recall"]
    assert curve.x.tolist() == [step / 100 for step in range(1, 101)]
    assert curve.y.tolist() == pytest.approx([precision[recall >= x][-1] for x in curve.x], abs=1e-6)
    assert set(tp.curves(tp.evaluate(train, "ra", test=probe, exact=False)).curve) == {
        "roc",
        "precision_at_top",
    }


def test_pictures_say_what_they_show(summary, each_split, three_users):
    figure = tp.plot(summary)
    assert figure.get_suptitle().startswith("AUC and precision@10 of each index on 2 graphs\n4 folds")
    assert figure.axes[2].get_title() == "AUC minus the best, 95% interval"
    figure = tp.plot(each_split[each_split.graph == "karate"])
    assert [axis.get_title() for axis in figure.axes][2:4] == ["ROC", "precision-recall"]
    assert figure.axes[0].lines[0].get_xdata().tolist() == each_split.auc[12:16].tolist()
    assert "precision" not in tp.plot(three_users).get_suptitle()


def test_each_graph_has_its_own_test_and_notes(caplog):
    graph = tp.Graph(WORKED)
    table = tp.evaluate({"a": graph, "b": graph}, "cn", test={"a": [(0, 3)], "b": [(0, 6), (0, 1)]})
    assert table.auc[0] == tp.evaluate(graph, "cn", test=[(0, 3)]).auc.item() != table.auc[1]
    assert "b: 1 of the 2 test links are in the training graph" in caplog.text


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ([], {}, "dict of graphs is empty"),
        ([1, "1"], {}, "same name"),
        (["a"], {"test": [(0, 3)]}, "test must be a dict"),
        (["a", "b"], {"test": {"a": [(0, 3)]}}, "the graph 'b': the dict test has no entry"),
        (["a"], {"per_split": True, "differences": True}, "cannot go with per_split"),
    ],
)
def test_impossible_requests(names, options, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.evaluate(dict.fromkeys(names, tp.Graph(WORKED)), "cn", **options)


def test_the_command_line(run, summary, each_split):  # noqa: F811
    command = "evaluate example:lesmis example:karate -i pa,ra,cn --folds 4 --top 10"
    assert run(f"{command} --differences -o all.csv --latex t.tex --curves c.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("all.csv"), summary, check_dtype=False)
    pd.testing.assert_frame_equal(pd.read_csv("c.csv"), tp.curves(summary), check_dtype=False)
    assert Path("t.tex").read_text() == tp.latex(summary)
    _, out, notes = run(f"{command} --per-split")
    assert "lesmis: 4 folds" in notes and "karate: 4 folds" in notes
    rows = pd.read_csv(io.StringIO(out), sep="\t")
    pd.testing.assert_frame_equal(rows, each_split, check_dtype=False)
    for option in ("-o", "--latex", "--curves"):
        assert "it is an input" in run(f"evaluate example:karate graph.tsv {option} graph.tsv")[2]
    assert "belong to one graph" in run(f"{command} --test graph.tsv")[2]
