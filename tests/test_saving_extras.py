"""Weights, directions, times and node features through saved files and the command line."""

import io
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch

import tplink as tp
from tplink.cli.main import main
from tplink.core.topology import TIME, WEIGHT
from tplink.io.graph_rows import graph_table

KINDS = [{}, {"directed": True}, {"bipartite": True}]


def full_graph(kind, sparse=False, device="cpu"):
    """Return a random graph with repeated links, isolated nodes, weights, times and features."""
    rng = np.random.default_rng(3)
    pairs = rng.integers(0, 6, (40, 2))
    features = rng.normal(size=(8, 3)) * (rng.random((8, 3)) < 0.5) * [1, 1, 0]
    features = scipy.sparse.csr_array(features) if sparse else features
    return tp.Graph(
        pairs[pairs[:, 0] != pairs[:, 1]][:25],
        weights=rng.random(25),
        times=rng.random(25) * 1e9,
        node_features=(features, features[:7]) if kind.get("bipartite") else features,
        device=device,
        **kind,
    )


def dense_features(graph):
    return scipy.sparse.csr_array(graph.topology.node_features).toarray().tolist()


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("suffix", [".tplink", ".graphml"])
def test_a_whole_graph_reads_back(tmp_path, kind, sparse, suffix):
    graph = full_graph(kind, sparse)
    tp.save(graph, tmp_path / f"a{suffix}")
    options = {} if suffix == ".tplink" else {"weight": True, "time": True, "node_features": True, **kind}
    back = tp.load(tmp_path / f"a{suffix}", device="cpu", **options)
    assert (back.directed, back.num_nodes) == (graph.directed, graph.num_nodes)
    assert graph_table(back).equals(graph_table(graph))
    assert back.to_pandas().equals(graph.to_pandas())
    assert back.times.tolist() == graph.times.tolist()
    assert dense_features(back) == dense_features(graph)


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".jsonl", ".parquet", ".xlsx"])
def test_a_table_keeps_every_event_and_warns_of_the_rest(tmp_path, suffix, caplog):
    graph = full_graph({"directed": True})
    tp.save(graph, tmp_path / f"a{suffix}")
    assert (
        "2 nodes without links and has lost the node features and must be read with --directed" in caplog.text
    )
    back = tp.load(tmp_path / f"a{suffix}", weight=True, time=True, directed=True, device="cpu")
    digits = 1e-15 if suffix == ".xlsx" else 0  # a sheet holds 16 of them
    np.testing.assert_allclose(graph_table(back), graph_table(graph), rtol=digits)


def test_saving_from_a_gpu(tmp_path, simulated):
    for name in ("a.tplink", "a.graphml", "a.tsv"):
        tp.save(full_graph({"directed": True}), tmp_path / name)
        expected = (tmp_path / name).read_bytes()
        tp.save(full_graph({"directed": True}).to(simulated), tmp_path / name)
        assert (tmp_path / name).read_bytes() == expected


def test_networkx_reads_directions_weights_and_both_predictions(tmp_path):
    graph = tp.Graph([("b", "a"), ("c", "b")], directed=True, weights=[2, 5], device="cpu")
    predicted = pd.DataFrame({"source": ["a", "c"], "target": ["c", "a"], "score": [1.0, 3.0]})
    tp.save(graph, tmp_path / "a.graphml", predicted=predicted)
    assert dict(nx.read_graphml(tmp_path / "a.graphml").edges) == {
        ("b", "a"): {"predicted": False, "weight": 2},
        ("c", "b"): {"predicted": False, "weight": 5},
        ("a", "c"): {"predicted": True, "score": 1},
        ("c", "a"): {"predicted": True, "score": 3},
    }


def test_version_2_opens():
    graph = tp.load(Path(__file__).with_name("version2.tplink"), device="cpu")
    assert graph.directed
    assert graph.to_pandas().values.tolist() == [["ann", "bob", 1.5], ["bob", "ann", 2], ["bob", "zoë", 4]]
    assert graph_table(graph).time.tolist() == [10, 20, 30, 5]
    assert graph.node_features.toarray().tolist() == [[1, 0], [0, 2], [0, 0]]


def test_version_1_has_only_the_order_of_its_links(tmp_path, caplog):
    graph = tp.load(Path(__file__).with_name("version1.tplink"), time=True, device="cpu")
    tp.save(graph, tmp_path / "a.tplink")
    back = tp.load(tmp_path / "a.tplink", device="cpu")
    assert (back.times.tolist(), back.topology.events) == ([2, 0, 1], None)
    with pytest.raises(tp.TplinkError, match="halflife needs the times"):
        tp.predict(back, "plp:halflife=3")
    tp.save(graph, tmp_path / "a.csv")
    assert "has lost the order of the links" in caplog.text


def spoil_events(**fields):
    def spoil(topology):
        events = topology.events
        topology.events = events._replace(
            **{name: change(getattr(events, name)) for name, change in fields.items()}
        )

    return spoil


@pytest.mark.parametrize(
    "spoil",
    [
        lambda topology: topology.link_attributes[WEIGHT].neg_(),
        lambda topology: topology.link_attributes.update({WEIGHT: topology.link_attributes[WEIGHT].float()}),
        lambda topology: topology.link_attributes.update({TIME: topology.link_attributes[TIME][1:]}),
        spoil_events(link=lambda link: link + 1),
        spoil_events(link=torch.zeros_like),
        spoil_events(time=lambda time: time[1:]),
        spoil_events(weight=lambda weight: weight * np.nan),
        lambda topology: topology.node_features.indices.fill(3),
        lambda topology: setattr(topology, "node_features", np.ones((7, 3))),
        lambda topology: setattr(topology, "num_sources", 7),
    ],
)
def test_arrays_that_do_not_fit_are_refused_despite_a_right_checksum(tmp_path, spoil):
    graph = full_graph({"directed": True}, sparse=True)
    spoil(graph.topology)
    tp.save(graph, tmp_path / "a.tplink")
    with pytest.raises(tp.TplinkError, match=r"damaged|indices"):
        tp.load(tmp_path / "a.tplink", device="cpu")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with flights.csv and the given files; returns status, output and notes."""
    monkeypatch.chdir(tmp_path)
    Path("flights.csv").write_text("from,to,seats,day\nb,a,2,10\nc,b,3,20\nb,a,4,30\n")
    Path("airports.csv").write_text("code,size,height\na,3,4\nb,1,0\nc,0,1\nd,4,3\n")

    def run_command(command, **files):
        for name, content in files.items():
            Path(name).write_text(content)
        return main([*command.split(), "--device", "cpu"]), *capsys.readouterr()

    return run_command


ALL_OPTIONS = "--directed --weight seats --time day --node-features airports.csv"


def test_the_options_reach_a_binary_graph(run):
    notes = run(f"convert flights.csv a.tplink {ALL_OPTIONS}")[2]
    assert "4 nodes and 2 links from 3 rows, with directions, weights, times and node features" in notes
    assert run("convert a.tplink a.csv --directed --weight --time --node-features")[0] == 0
    assert Path("a.csv").read_text() == "source,target,weight,time\nb,a,2,10\nc,b,3,20\nb,a,4,30\n"
    assert tp.load("a.tplink").node_features.tolist() == [[3, 4], [1, 0], [0, 1], [4, 3]]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stats plain.tplink --directed", "has no directions; convert it again with --directed"),
        ("stats plain.tplink --weight", "has no weights; convert it again with --weight"),
        ("stats plain.tplink --node-features airports.csv", "convert it again with them"),
        ("stats full.tplink --no-directed", "has directions"),
        ("stats full.tplink --no-weight", "has weights"),
        ("stats full.tplink --weight seats", "has no columns"),
        ("stats --weight flights.csv", "put them last"),
        ("predict missing.csv --directed -i nothing", "unknown index"),
        ("stats flights.csv --node-features airports.csv -o airports.csv", "is an input"),
    ],
)
def test_options_that_cannot_work(run, command, message):
    run("convert flights.csv plain.tplink")
    run(f"convert flights.csv full.tplink {ALL_OPTIONS}")
    status, _, notes = run(command)
    assert status == 2
    assert message in notes


@pytest.mark.parametrize(
    ("more", "row"),
    [
        ("from,to,day,seats\na,b,40,7\n", "a,b,7,40"),
        ("source,target,weight,time\na,b,7,40\n", "a,b,7,40"),
        ("a b 7 40\n", "a,b,7,40"),
        ("source,target,score\na,b,7\n", "a,b,1,30"),
        ("a b\n", "a,b,1,30"),
    ],
)
def test_added_links_bring_their_weights_and_times(run, more, row):
    assert run(f"convert flights.csv a.csv --with-edges more {ALL_OPTIONS}", more=more)[0] == 0
    assert row in Path("a.csv").read_text().splitlines()


def test_pairs_keep_their_order_on_a_directed_graph(run):
    graph = "flights.csv --directed --weight seats"
    assert run(f"score {graph} p -i cn", p="c a\na c\n")[1] == "source\ttarget\tcn\nc\ta\t18\na\tc\t0\n"
    assert run(f"score {graph} p -i cn", p="to,from\na,c\n")[1].endswith("c\ta\t18\n")
    assert run(f"predict {graph} -i cn --exclude p", p="a c\n")[1].endswith("c\ta\t18\n")
    assert run(f"predict {graph} -i cn --exclude p", p="c a\n")[1] == "source\ttarget\tscore\n"
    for test, auc in [("c a\n", 1), ("a c\n", 1 / 3)]:  # against c→a, which scores, and two pairs that do not
        table = pd.read_csv(io.StringIO(run(f"evaluate {graph} -i cn --test p", p=test)[1]), sep="\t")
        assert table.auc.tolist() == [pytest.approx(auc)]


def test_a_new_node_brings_its_weights(run):
    out = run("recommend flights.csv --directed --weight seats -i cn --new n", n="from,to,seats\nz,b,5\n")[1]
    assert out == "source\ttarget\tscore\nz\ta\t30\n"


def test_a_model_of_a_directed_graph(run):
    assert run("fit flights.csv --directed -i cn -o a.tpmodel")[0] == 0
    assert tp.load_model("a.tpmodel").kind == "directed"
    assert run("predict flights.csv --directed -i a.tpmodel")[1].endswith("c\ta\t1\n")


def test_the_list_of_indices_says_which_use_weights_and_directions(run):
    listed = pd.read_csv(io.StringIO(run("indices")[1]), sep="\t").set_index(["index", "graph"]).fillna("")
    facts = listed[["parameters", "weights", "directed"]]
    assert facts.loc["ra", "unipartite"].tolist() == ["", "yes", "yes"]
    assert (
        facts.loc["cn", "bipartite"].tolist() == facts.loc["car", "unipartite"].tolist() == ["", "no", "no"]
    )
    directed = pd.read_csv(io.StringIO(run("indices --directed")[1]), sep="\t").set_index("index")
    assert set(directed.index) == {name for name, _ in listed.index[listed.directed == "yes"]}
    assert directed.parameters["ra"] == "paths=forward"


def test_each_side_has_its_own_file_of_features(run):
    files = {"g": "user,item\n1,1\n1,2\n", "users": "id,x\n1,5\n", "items": "id,x\n2,7\n1,6\n"}
    assert run("convert g a.tplink --node-features users --node-features items", **files)[0] == 0
    assert [side.tolist() for side in tp.load("a.tplink").node_features] == [[[5]], [[6], [7]]]
