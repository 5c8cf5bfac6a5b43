"""Weights, directions, times and node features in splits, rankings, models and shards."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import tplink as tp
from tplink.evaluation.splits import cut_at_time
from tplink.scoring.model import _link_hashes
from tplink.scoring.start import _graph_digest

KINDS = [{}, {"directed": True}, {"bipartite": True}]
COLUMNS = ["source", "target", "weight", "time"]


def random_rows(count=150, seed=0, num_nodes=16):
    random = np.random.default_rng(seed)
    ends = random.integers(0, num_nodes, (2, count))
    rows = pd.DataFrame(dict(zip(COLUMNS, [*ends, random.integers(1, 9, count), np.arange(count)])))
    return rows[rows.source != rows.target]


def graph_of(rows, **options):
    return tp.Graph(rows, weights=True, times=True, **options)


def indices_for(options):
    names = ["plp", "l3"] if options.get("bipartite") else ["ra", "pic", "l3"]
    return [name + settings for name in names for settings in ("", ":halflife=20", ":power=0.5:halflife=5")]


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_no_event_after_the_cut_can_change_a_score(options):
    rows = random_rows()
    ends = rows[["source", "target"]]
    is_repeat = pd.DataFrame(ends.to_numpy() if options else np.sort(ends)).duplicated().to_numpy()
    is_late = (rows.time >= rows.time[~is_repeat].iloc[-15]).to_numpy()
    past = rows[~is_late]
    assert (is_late & is_repeat).sum() > 5
    futures = [
        rows[is_late],
        rows[is_late & ~is_repeat],
        rows[is_late].assign(weight=1000),
        rows[is_late].assign(time=lambda late: late.time.min() + 50 * (late.time - late.time.min())),
        pd.concat([rows[is_late], past.assign(time=rows.time[is_late].min()), past.assign(time=10**6)]),
    ]
    pairs = [(a, b) for a in range(16) for b in range(16) if a != b]
    indices = indices_for(options)
    expected = tp.score(graph_of(past, **options), pairs, indices)
    assert not expected[:, 0].equal(expected[:, 1])
    tables = []
    for future in futures:
        graph = graph_of(pd.concat([future, past]), **options)
        train, _ = tp.split(graph, 15 / graph.num_edges, method="time")
        assert tp.score(train, pairs, indices).equal(expected)
        tables.append(tp.evaluate(graph, indices[:2], 15 / graph.num_edges, metrics="auc"))
    assert all(table.equals(tables[0]) for table in tables)


@pytest.mark.parametrize("future", [[(2, 3, 1, 9)], [(2, 3, 1, 9), (3, 2, 1, 9)]])
def test_a_later_row_cannot_decide_whether_links_are_listed_both_ways(future):
    past = [(0, 1, 2, 1), (1, 0, 2, 1), (1, 2, 5, 2), (2, 1, 5, 2)]
    train, _ = tp.split(graph_of(pd.DataFrame(past + future, columns=COLUMNS)), 0.3, method="time")
    assert train.weights.tolist() == [2, 5]
    assert tp.score(train, [(0, 2)], "cn:halflife=1").tolist() == [2 / 2 * 5]


def test_a_cut_gives_the_past_and_the_new_links_of_a_window(backend):
    rows = [(0, 1, 1, 10), (0, 1, 2, 11), (1, 2, 1, 12), (0, 1, 4, 12), (2, 3, 1, 13), (3, 4, 1, 14)]
    graph = graph_of(pd.DataFrame(rows, columns=COLUMNS), device=backend)
    past, x, y = cut_at_time(graph.topology, 2, 4)
    train = graph.with_topology(past)
    assert train.to_pandas().values.tolist() == [[0, 1, 3]]
    assert list(zip(train.names_of(x, False), train.names_of(y, True))) == [(1, 2), (2, 3)]


def test_times_that_floats_cannot_tell_apart_keep_their_events():
    graph = tp.Graph([(0, 1), (1, 2), (2, 3)], weights=[2, 3, 4], times=2**60 + np.arange(3))
    assert tp.split(graph, 0.3, method="time")[0].weights.tolist() == [2, 3]


def test_a_fixed_split_keeps_weights_times_and_features():
    rows = random_rows(80, num_nodes=24)
    features = np.random.default_rng(0).random((24, 3))
    test = pd.DataFrame([(0, 5, 1), (3, 9, 2), (7, 1, 1), (2, 99, 1), (4, 8, 0)], columns=COLUMNS[:3])
    options = {"indices": ["ra:halflife=20", "feature_cosine"], "test": test, "cold": "keep"}
    start = graph_of(rows[:50], node_features=features)
    expected = tp.evaluate(graph_of(rows, node_features=features), **options)
    valid = pd.concat([rows[50:].assign(label=1), rows[:9].assign(label=0)])
    assert tp.evaluate(start, valid=valid, **options).equals(expected)
    assert expected.attrs["probe_links"] == 4


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_features_do_not_see_a_links_own_weight_or_events(options):
    rows = random_rows()
    pairs = [rows.iloc[0, :2].tolist(), (0, 15)]
    louder = pd.concat([rows, rows[:1].assign(weight=500, time=10**4)])
    usual, changed = (
        tp.features(graph_of(some, **options), pairs, indices_for(options)) for some in (rows, louder)
    )
    assert usual[0].equal(changed[0])
    assert usual[0].all()


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_a_pair_that_is_made_cold_keeps_its_own_features(options):
    links = [(i, 10 + i % 2) for i in range(10)]
    values = np.random.default_rng(0).random((12, 3))
    features = (values, values) if "bipartite" in options else values
    graph = tp.Graph(links, node_features=features, **options)
    pairs = links + [(i, 11 - i % 2) for i in range(10)]
    scores = tp.features(graph, pairs, ["feature_cosine:steps=0", "pa"])
    assert not scores[:, 1].any()
    assert scores[:, 0].tolist() == pytest.approx(tp.score(graph, pairs, "feature_cosine:steps=0").tolist())


@pytest.mark.parametrize("by", ["source", "target"])
def test_a_weighted_basket_equal_to_a_users_gives_that_users_list(by, device):
    rows = random_rows(90)
    graph = graph_of(rows, bipartite=True, device=device)
    baskets = pd.concat([rows[rows[by] == node].assign(**{by: 100 + node}) for node in (3, 7)])
    for index in ["plp", "cosine:power=0.5", "l3:halflife=30"]:
        own = tp.recommend(graph, index, 4, [3, 7], by=by)
        new = tp.recommend(graph, index, 4, new=baskets, by=by)
        assert new.assign(**{by: new[by] - 100}).equals(own)


def test_a_newcomers_links_weigh_one_unless_they_are_given():
    graph = tp.Graph([("a", "b"), ("b", "c"), ("c", "d")], weights=[2, 3, 5])
    new = {"plain": ["b", "unknown"], "heavy": {"b": 4, "d": 9, "a": 0}}
    assert tp.recommend(graph, "cn:power=2", new=new).values.tolist() == [
        ["plain", "c", 9],
        ["plain", "a", 4],
        ["heavy", "c", 16 * 9 + 81 * 25],
        ["heavy", "a", 16 * 4],
    ]
    with pytest.raises(tp.TplinkError, match=r"the pair \('x', 'b'\), has the negative weight"):
        tp.recommend(graph, "cn", new={"x": {"b": -1}})
    with pytest.raises(tp.TplinkError, match="cannot have weights, as the graph has none"):
        tp.recommend(tp.Graph([("a", "b")]), "cn", new={"x": {"b": 2}})


def test_directed_rankings_keep_the_order_of_each_pair(backend):
    graph = tp.Graph([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")], directed=True, device=backend)

    def listed(**options):
        return ["".join(row[:2]) for row in tp.recommend(graph, "cn", **options).values.tolist()]

    assert listed(exclude=[("a", "c"), ("d", "b")]) == ["ba", "bd", "cb"]
    assert listed(by="target", nodes=["d", "c"], candidates=["b"]) == ["bd"]
    assert listed(new={"x": ["c"], "y": ["d"]}, fill=True, top=3) == ["xa", "xd", "xb", "yc", "ya", "yb"]
    assert listed(new={"x": ["c"]}, by="target") == ["bx"]
    unknown = {"nodes": ["x"], "unknown": "isolated", "fill": True}
    assert listed(exclude=[("x", "a"), ("b", "x")], **unknown) == ["xb", "xc", "xd"]
    assert tp.score(graph, [("x", "a"), ("a", "c")], "cn", unknown="isolated").tolist() == [0, 1]


def test_a_model_knows_the_direction_of_its_graph():
    forward, backward = (tp.Graph([pair], directed=True) for pair in [("a", "b"), ("b", "a")])
    assert _link_hashes(forward) != _link_hashes(backward)
    with pytest.raises(tp.TplinkError, match=r"fitted on a directed graph.*--directed"):
        tp.predict(tp.Graph([("a", "b")]), tp.fit(forward, "cn"))


def test_shards_of_another_graph_are_never_taken_for_this_ones():
    pairs = [(0, 1), (1, 0), (0, 1)]
    variants = [
        {},
        {"directed": True},
        {"bipartite": True},
        {"weights": [1, 1, 1]},
        {"weights": [1, 1, 2]},
        {"times": [1, 2, 3]},
        {"times": [1, 2, 4]},
        {"times": [1, 2, 4], "weights": [1, 1, 2]},
        {"times": [1, 2, 4], "weights": [1, 2, 1]},
        {"node_features": np.eye(2)},
        {"node_features": np.ones((2, 2))},
        {"node_features": scipy.sparse.csr_array(np.eye(2))},
        {"node_features": scipy.sparse.csr_array(np.eye(2)[::-1])},
    ]
    digests = [[_graph_digest(tp.Graph(pairs, **options)) for options in variants] for _ in range(2)]
    assert digests[0] == digests[1]
    assert len(set(digests[0])) == len(variants)
