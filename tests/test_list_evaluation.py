"""Evaluating each node's list: its splits, its metrics, and other tools' tables."""

import datetime
import io
import itertools
import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import tplink as tp
from graphs import WORKED
from test_cli import run  # noqa: F401 - a fixture
from tplink import metrics

FUNCTIONS = {
    "recall": metrics.recall,
    "ndcg": metrics.ndcg,
    "map": metrics.mean_average_precision,
    "hit_rate": metrics.hit_rate,
    "node_precision": metrics.node_precision,
}
AT_3 = [f"{name}@3" for name in FUNCTIONS]
KINDS = [{}, {"bipartite": True}, {"directed": True}]


def of_one_list(is_hit, num_relevant, k):
    """The five metrics of one list in its final order, by their definitions."""
    ranks = np.flatnonzero(is_hit[:k]) + 1
    most = min(num_relevant, k)
    return [
        len(ranks) / num_relevant,
        sum(1 / np.log2(ranks + 1)) / sum(1 / np.log2(np.arange(most) + 2)),
        sum((np.arange(len(ranks)) + 1) / ranks) / most,
        len(ranks) > 0,
        len(ranks) / k,
    ]


def random_graph(device="cpu", **kind):
    edges = np.argwhere((np.random.default_rng(1).random((20, 20)) < 0.13) & ~np.eye(20, dtype=bool))
    return tp.Graph(edges, device=device, **kind)


def pairs(table):
    return sorted(map(tuple, table[["source", "target"]].values.tolist()))


def test_per_node_metrics_by_hand():
    scores = [[4, 3, 2, 1], [4, 3, 2, 1]]
    relevant = [[1, 0, 1, 1], [0, 0, 0, 1]]
    assert metrics.mean_average_precision(scores, relevant, 3) == pytest.approx((1 + 2 / 3) / 3 / 2)
    assert metrics.hit_rate(scores, relevant, 3) == 0.5
    assert metrics.node_precision(scores, relevant, 3) == pytest.approx(1 / 3)
    assert metrics.hit_rate([[1, 1, 1, 1]], [[1, 1, 0, 0]], 2) == pytest.approx(5 / 6)


def test_ties_count_as_the_mean_over_all_their_orders():
    random = np.random.default_rng(0)
    for k in [1, 2, 3, 4, 7] * 4:
        scores = random.integers(0, 3, 5)
        relevant = random.permutation(5) < random.integers(1, 5)
        orders = [list(order) for order in itertools.permutations(range(5))]
        lists = [relevant[order] for order in orders if (np.diff(scores[order]) <= 0).all()]
        expected = np.mean([of_one_list(is_hit, relevant.sum(), k) for is_hit in lists], axis=0)
        assert [function([scores], [relevant], k) for function in FUNCTIONS.values()] == pytest.approx(
            expected
        )


def test_scikit_learn_agrees_on_the_map_of_whole_lists():
    random = np.random.default_rng(0)
    scores, relevant = random.random((4, 30)), random.random((4, 30)) < 0.3
    expected = np.mean([average_precision_score(*row) for row in zip(relevant, scores)])
    assert metrics.mean_average_precision(scores, relevant, 30) == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_fill_judges_the_lists_that_recommend_gives(device, kind):
    train, probe = tp.split(random_graph(device, **kind), 0.3)
    lists = tp.recommend(train, "cn", top=3, fill=True)
    assert (lists.score == 0).any()
    held = pairs(probe) if kind else pairs(probe) + [(b, a) for a, b in pairs(probe)]
    expected = []
    for node in {a for a, _ in held}:
        wanted = [b for a, b in held if a == node]
        expected.append(of_one_list(np.isin(lists.target[lists.source == node], wanted), len(wanted), 3))
    table = tp.evaluate(train, "cn", test=probe, metrics=AT_3, fill=True, cold="keep")
    assert table[AT_3].iloc[0].tolist() == pytest.approx(np.mean(expected, axis=0))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("cold", ["skip", "keep"])
def test_a_table_of_an_index_s_scores_is_judged_as_that_index(device, kind, cold):
    train, probe = tp.split(random_graph(device, **kind), 0.4)
    scores = tp.predict(train, "cn", top=1000)
    indices = {"own": "cn", "pairs": scores, "below 0": scores.assign(score=scores.score - 100)}
    indices["lists"] = tp.recommend(train, "cn", top=20)
    for names in (["auc", "average_precision", *AT_3], ["precision@4", "hits@3"]):
        table = tp.evaluate(train, indices, test=probe, metrics=names, cold=cold)
        assert table["index"].tolist() == list(indices)
        np.testing.assert_allclose(table[names], table[names].iloc[[0] * 4], atol=1e-9)


def test_each_node_is_judged_by_its_own_list():
    """0 lists 3 first. 3 lists 0 only second, though 0 gave that pair the highest score of all."""
    lists = pd.DataFrame([(0, 3, 9), (0, 4, 1), (3, 5, 3), (3, 0, 2)], columns=["a", "b", "value"])
    ranks = lists.assign(rank=[1, 2, 1, 2]).drop(columns="value")
    table = tp.evaluate(tp.Graph(WORKED), {1: lists, 2: ranks}, test=[(0, 3)], metrics="hit_rate@1,map@2")
    assert table[["index", "hit_rate@1", "map@2"]].values.tolist() == [["1", 0.5, 0.75], ["2", 0.5, 0.75]]


def test_scikit_learn_agrees_on_a_table_with_given_negatives():
    rows = pd.DataFrame([(0, 3, -0.5), (1, 4, 0.0), (0, 4, -2.0), (0, 5, -0.1), (0, 6, 0.0)])
    table = tp.evaluate(tp.Graph(WORKED), rows, test=rows.iloc[:2, :2], negatives=rows.iloc[2:, :2])
    assert table.auc.item() == pytest.approx(roc_auc_score([1, 1, 0, 0, 0], rows[2]))


@pytest.mark.triton
def test_lists_on_a_gpu(simulated):
    graph = tp.Graph(WORKED, times=range(10), device=simulated)
    indices = {"table": pd.DataFrame([(0, 3, 2), (3, 0, 1), (2, 4, 3), (1, 3, 1)])}
    for options in [{"split": "last", "fill": True}, {"cutoff": 6}]:
        got, expected = (
            tp.evaluate(one, indices, metrics=["auc", *AT_3], cold="keep", **options)
            for one in (graph, graph.to("cpu"))
        )
        pd.testing.assert_frame_equal(got, expected)


def test_notes_on_tables_and_on_the_kinds_of_metric(caplog):
    caplog.set_level(logging.INFO)
    rows = pd.DataFrame([(0, 3, 1), (0, 99, 2)], columns=["source", "target", "score"])
    table = tp.evaluate(tp.Graph(WORKED), ["cn", rows], split="last", repeats=2, cold="keep")
    assert table["index"].tolist() == ["cn", "table"]
    assert "skipped 1 of 2 rows" in caplog.text
    assert "cannot be fitted again" in caplog.text
    assert "a random link of each source" in caplog.text
    assert "held-out link: recall@10, ndcg@10; over the whole graph: auc, precision" in caplog.text


def test_the_last_link_of_each_source(device):
    rows = [("u", "a"), ("u", "b"), ("u", "c"), ("v", "a"), ("w", "b"), ("w", "a"), ("u", "a")]
    times = [1, 5, 3, 9, 2, 4, 8]  # u's last event is on an old link
    for kind in KINDS[1:]:
        graph = tp.Graph(rows, times=times, device=device, **kind)
        assert pairs(tp.split(graph, method="last")[1]) == [("u", "b"), ("w", "a")]
    table = tp.evaluate(graph, "cn", split="last")
    assert (table.attrs["repeats"], table.attrs["probe"]) == (1, 2 / 6)
    undirected = tp.Graph(rows, times=times, device=device)
    assert pairs(tp.split(undirected, method="last")[1]) == [("a", "v"), ("a", "w"), ("b", "u")]


def test_without_times_the_last_link_is_a_random_one():
    graph = random_graph(bipartite=True)
    degrees = graph.to_pandas().source.value_counts()
    first, second = (tp.split(graph, seed=seed, method="last")[1] for seed in (0, 1))
    assert sorted(first.source) == sorted(degrees.index[degrees > 1])
    assert pairs(first) != pairs(second)


@pytest.mark.parametrize(
    "cutoff", ["2024-01-05", datetime.date(2024, 1, 5), pd.Timestamp("2024-01-05T01:00+01:00"), 1704412800]
)
def test_no_event_from_the_cutoff_on_reaches_the_training_graph(cutoff):
    """The old link (0, 1) has events at the cutoff and after it, both before the first new link."""
    rows = np.array([(0, 1), (1, 2), (2, 3), (0, 1), (0, 1), (0, 1), (0, 2), (1, 3)])
    times = [f"2024-01-0{day}" for day in range(1, 9)]
    train, probe = tp.split(tp.Graph(rows, times=times, weights=[1] * 8), cutoff=cutoff)
    past = tp.Graph(rows[:4], times=times[:4], weights=[1] * 4)
    assert pairs(probe) == [(0, 2), (1, 3)]
    assert train.weights.tolist() == [2, 1, 1]
    index = "cn:power=1:halflife=2d"
    assert tp.score(train, probe, index).equal(tp.score(past, probe, index))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": 0}, "no link to train on.*from 0 to 9"),
        ({"cutoff": "2024-01-01"}, "no link to hold out"),
        ({"cutoff": "01/02/2024"}, "a number or a date"),
        ({"cutoff": [3]}, "a number or a date"),
        ({"cutoff": float("nan")}, "a number or a date"),
        ({"cutoff": 5, "probe": 0.2}, "cannot go with"),
        ({"cutoff": 5, "split": "random"}, "cannot go with"),
        ({"cutoff": 5, "test": [(0, 3)]}, "cannot go with"),
        ({"split": "last", "probe": 0.2}, "cannot go with probe"),
        ({"split": "last", "repeats": 2}, "only one split"),
        ({"fill": True, "metrics": "auc"}, "such as recall@10"),
        ({"indices": {}}, "empty"),
        ({"indices": {1: "cn", "1": "ra"}}, "both called '1'"),
        ({"indices": pd.DataFrame([(0, 3)])}, "either score or rank"),
        ({"indices": pd.DataFrame([(0, 3, "high")])}, "row 0 .* 'high'"),
        ({"indices": pd.DataFrame([("x", "y", 1)])}, "no row whose two ends"),
    ],
)
def test_impossible_requests(options, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.evaluate(tp.Graph(WORKED, times=range(10)), **{"indices": "cn", **options})


@pytest.mark.parametrize(
    "lists",
    [
        "user,item,score\nu,c,-1\nu,d,-2\n",
        "item,user,score\nc,u,2\nd,u,1\n",
        "user,item,rank\nu,c,1\nu,d,2\n",
        "user,item,rank,score\nu,c,1,0.5\nu,d,2,0\n",
        "user,item,prediction\nu,c,2\nu,d,1\n",
        "user;item;score\nu;c;-0,5\nu;d;-1,5\n",
        "u c 2.5\nu d 1.5\n",
    ],
)
def test_a_file_of_lists_on_the_command_line(run, lists):  # noqa: F811
    files = {"train": "user,item\nu,a\nv,a\nv,d\nw,c\n", "test": "user,item\nu,c\n", "als.csv": lists}
    command = "evaluate train --test test -i ours=cn,als=als.csv,als.csv --fill --metrics map@2"
    table = pd.read_csv(io.StringIO(run(command, **files)[1]), sep="\t")
    assert table[["index", "map@2"]].values.tolist() == [["ours", 0.5], ["als", 1], ["als.csv", 1]]
    assert "it is an input" in run(f"{command} -o als.csv")[2]
    assert Path("als.csv").read_text() == lists


@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "xlsx", "tsv.gz"])
def test_saved_lists_on_the_command_line(run, suffix):  # noqa: F811
    tp.save(pd.DataFrame({"source": [0, 0], "target": [3, 4], "score": [-2.5, -1]}), f"lists.{suffix}")
    out = run(f"evaluate graph.tsv --test test -i a=lists.{suffix} --metrics map@2", test="0 3\n")[1]
    assert out.split()[-2:] == ["a", "0.75"]


def test_a_cutoff_on_the_command_line(run):  # noqa: F811
    log = "from,to,date\n0,1,2024-01-01\n1,2,2024-01-02\n2,3,2024-01-03\n0,2,2024-02-01\n"
    out = run("evaluate log -i cn --cutoff 2024-02-01 --metrics auc", log=log)[1]
    assert out.splitlines()[1].startswith("cn\t0.75\t")
    assert "needs the links' times" in run("evaluate log --no-time --cutoff 3")[2]


OTHER_LISTS = pd.DataFrame({"user": [1, 1, 2, 2], "item": [2, 3, 1, 3], "rank": [1, 2, 1, 2]})


@pytest.mark.parametrize(
    "lists",
    [
        OTHER_LISTS.rename(columns={"rank": "Position"}),
        OTHER_LISTS[["user", "rank", "item"]].assign(score=[0.9, 0.5, 0.9, 0.5]),
        OTHER_LISTS.assign(prediction=[0.9, 0.5, 0.9, 0.5]),
        OTHER_LISTS.reset_index(),
        OTHER_LISTS[["item", "user", "rank"]].set_axis(["movieId", "userId", "rank"], axis=1),
    ],
    ids=lambda lists: ",".join(lists),
)
def test_lists_are_read_by_their_titles_from_a_table_or_a_file(lists, run):  # noqa: F811
    train = pd.DataFrame({"user": [1, 2, 3, 3, 3], "item": [1, 2, 1, 2, 3]})
    test = pd.DataFrame({"user": [1, 2], "item": [2, 1]})
    assert tp.evaluate(tp.Graph(train), {"other": lists}, test=test, metrics="ndcg@2")["ndcg@2"][0] == 1
    for name, table in {"train": train, "test": test, "lists": lists}.items():
        table.to_csv(f"{name}.csv", index=False)
    _, out, notes = run("evaluate train.csv --test test.csv -i lists.csv --metrics ndcg@2")
    assert out.split()[-1:] in (["1"], ["1.0"]), notes


def test_a_column_that_may_hold_ranks_needs_a_title_that_says_so():
    graph = tp.Graph([(1, 1), (2, 2), (3, 1), (3, 2), (3, 3)], bipartite=True)
    with pytest.raises(tp.TplinkError, match="'k' may hold ranks or scores"):
        tp.evaluate(graph, {"other": OTHER_LISTS.rename(columns={"rank": "k"})}, test=[(1, 2)])
