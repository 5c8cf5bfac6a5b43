"""Directed tables, features and times in the shapes that users really have."""

import numpy as np
import pandas as pd
import pytest

import tplink as tp
from tplink.cli.main import main

BACKWARDS = [
    "to,from",
    "dst,src",
    "to_id,from_id",
    "ToNodeId,FromNodeId",
    "destination,origin",
    "receiver,sender",
]


@pytest.mark.parametrize("header", BACKWARDS)
def test_titles_that_put_the_target_first_turn_directed_links(load, header):
    titles = header.split(",")
    frame = pd.DataFrame([("b", "a"), ("c", "b")], columns=titles)
    text = frame.to_csv(index=False)
    for graph in (load(text, "a.csv", directed=True), tp.Graph(frame, directed=True, device="cpu")):
        assert graph.to_pandas().values.tolist() == [["a", "b"], ["b", "c"]]
    graph = tp.Graph([("a", "b"), ("b", "c")], directed=True, device="cpu")
    assert tp.score(graph, pd.DataFrame([("c", "a")], columns=titles), "cn").tolist() == [1]

    chosen = load(text, "a.csv", directed=True, columns=titles)
    assert chosen.to_pandas().values.tolist() == [["b", "a"], ["c", "b"]]
    assert tp.score(chosen, pd.DataFrame([("c", "a")], columns=titles), "cn").tolist() == [1]


def test_features_whose_index_names_the_nodes():
    table = pd.DataFrame(
        {"kids": [2, 4, 1, 3], "height": [5, 6, 7, 8]}, index=pd.Index([4, 3, 2, 1], name="id")
    )
    for features in (table, table.reset_index(), table.reset_index().set_index("id", drop=False)):
        graph = tp.Graph([(1, 2), (2, 3), (3, 4)], node_features=features, device="cpu")
        assert graph.node_features.tolist() == [[3, 8], [1, 7], [4, 6], [2, 5]]


def test_a_cosine_of_zero_ranks_above_a_negative_one():
    features = np.array([[1, 0], [1, 1], [0, 1], [-1, 0.0]])
    graph = tp.Graph([("a", "b"), ("c", "d")], node_features=features, device="cpu")
    assert tp.recommend(graph, "feature_cosine:steps=0", nodes="a").values.tolist() == [
        ["a", "c", 0],
        ["a", "d", -1],
    ]


@pytest.mark.parametrize(
    ("times", "halflife", "warns"),
    [([2001, 2010], "9y", True), ([1709251200000, 1711929600000], "31d", True), ([2001, 2010], "9", False)],
)
def test_a_halflife_in_another_unit_than_the_times_gets_a_warning(caplog, times, halflife, warns):
    tp.score(tp.Graph([(0, 1), (1, 2)], times=times, device="cpu"), [(0, 2)], f"cn:halflife={halflife}")
    assert ("half-lives" in caplog.text) == warns


def test_further_links_take_their_weights_from_the_column_that_the_graph_did(tmp_path, capsys):
    (tmp_path / "old.csv").write_text("source,target,count\na,b,2\n")
    (tmp_path / "new.csv").write_text("source,target,count\nb,c,5\n")
    main(["predict", f"{tmp_path}/old.csv", "-i", "cn", "--with-edges", f"{tmp_path}/new.csv", "--weight"])
    assert capsys.readouterr().out.splitlines()[1].split() == ["a", "c", "10"]
