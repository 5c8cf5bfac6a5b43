"""Models: fitting once, saving, loading, and serving graphs that have grown and nodes that are new."""

import copy
import json
import pickle
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import oracle
import tplink as tp
from graphs import SHAPES, WORKED
from test_cli import ENVIRONMENT, run  # noqa: F401
from tplink.cli.main import main
from tplink.core.link_rows import Links
from tplink.core.rebuild import MoreNodes, rebuild, without_isolated_nodes
from tplink.indices import registry
from tplink.indices.bipartite.nmf import Nmf
from tplink.learned.stack import Stack
from training import train_less

EDGES, NUM_NODES = SHAPES["hubs"]
LEARNERS = [(False, "stack"), (False, "auto"), (True, "stack"), (True, "nmf:rank=3"), (False, "pic:beta=0.5")]


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    train_less(monkeypatch, trees=20, most_trials=3)
    monkeypatch.setattr("tplink.learned.auto.MOST_TRIALS", 1)


@pytest.fixture
def trainings(monkeypatch):
    """Lists the index of each training."""
    trained = []
    for cls in (Stack, Nmf):

        def learn(index, *arguments, learn=cls.learn):
            trained.append(str(index))
            return learn(index, *arguments)

        monkeypatch.setattr(cls, "learn", learn)
    return trained


def hubs(bipartite, device="cpu"):
    return tp.Graph(EDGES, bipartite=bipartite, device=device)


@pytest.mark.parametrize(("bipartite", "index"), LEARNERS)
def test_a_saved_or_pickled_model_ranks_alike_without_training(tmp_path, trainings, bipartite, index):
    graph = hubs(bipartite)
    model, expected = tp.fit(graph, index), tp.predict(graph, index, 20)
    tp.save(model, tmp_path / "a.tpmodel")
    trainings.clear()
    for again in (tp.load_model(tmp_path / "a.tpmodel"), pickle.loads(pickle.dumps(model))):
        same_graph = pickle.loads(pickle.dumps(graph))
        assert tp.predict(same_graph, again, 20).equals(expected)
        assert tp.explain(same_graph, *expected.values[0, :2], again).attrs["score"] == expected.score[0]
        grown = graph.with_edges([(1000, EDGES[0][1]), (1000, EDGES[9][1]), (EDGES[5][0], 2000)])
        assert len(tp.recommend(grown, again, 3, [1000])) == 3
    assert not trainings


def test_a_model_serves_another_process_and_the_command_line(run):  # noqa: F811
    tp.save(hubs(False), "hubs.tsv")
    assert run("fit hubs.tsv -i stack -o m.tpmodel")[:2] == (0, "")
    command = "recommend hubs.tsv --with-edges more --new new --top 2 -i m.tpmodel --device cpu"
    expected = run(command, more="5 900\n", new="700 5\n700 6\n")[1]
    assert expected.count("\n700\t") == 2
    program = (
        "import sys, lightgbm; lightgbm.train = None; from tplink.cli.main import main; main(sys.argv[1:])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program, *command.split()], env=ENVIRONMENT, text=True)
        == expected
    )
    assert run("score hubs.tsv more --unknown isolated -i cn,m.tpmodel")[1].startswith(
        "source\ttarget\tcn\tm.tpmodel"
    )
    assert "end the name in .tpmodel" in run("fit hubs.tsv -o m.tsv")[2]


def test_shards_receive_the_model(run, trainings):  # noqa: F811
    tp.save(hubs(False), "hubs.tsv")
    for task in range(3):
        assert run(f"recommend hubs.tsv -i stack --task {task}/3 -o out.tsv")[0] == 0
    assert trainings == ["stack"]
    assert Path("out.tsv").read_text() == run("recommend hubs.tsv -i stack")[1]


def test_a_damaged_newer_or_unsuited_model_is_refused(tmp_path):
    file = tmp_path / "a.tpmodel"
    tp.save(tp.fit(hubs(True), "nmf:rank=1:sweeps=1"), file)
    whole, expected = file.read_bytes(), tp.predict(hubs(True), tp.load_model(file))
    with pytest.raises(tp.TplinkError, match="fitted on a bipartite graph, but this graph is unipartite"):
        tp.predict(hubs(False), tp.load_model(file))
    with pytest.raises(tp.TplinkError, match="fitted on other nodes"):
        tp.predict(tp.Graph([("a", "b")], bipartite=True), tp.load_model(file))
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in range(0, len(whole), 53)]
    for content in [*flipped, whole[:-30], b"", pickle.dumps("a model")]:
        file.write_bytes(content)
        try:  # a zip file has bytes that mean nothing, such as its dates
            assert tp.predict(hubs(True), tp.load_model(file)).equals(expected)
        except tp.TplinkError as error:
            assert "is damaged" in str(error)
    with file.open("wb") as stream:
        header = json.dumps({"format": "tplink model", "version": 2}).encode()
        np.savez(stream, header=np.frombuffer(header, np.uint8))
    with pytest.raises(tp.TplinkError, match="has format version 2"):
        tp.load_model(file)


@pytest.mark.parametrize(("name", "bipartite"), [("stack", False), ("nmf", True)])
def test_models_of_format_1_still_open(name, bipartite):
    model = tp.load_model(Path(__file__).with_name(f"version1-{name}.tpmodel"))
    stored = json.loads(Path(__file__).with_name("version1-scores.json").read_text())[name]
    assert tp.score(hubs(bipartite), EDGES[:5], model).tolist() == pytest.approx(stored, rel=1e-6)


@pytest.mark.parametrize(("bipartite", "index"), [(False, "stack"), (True, "nmf:rank=3")])
def test_an_unknown_name_trains_nothing_and_changes_no_other_score(trainings, bipartite, index):
    graph, pairs = hubs(bipartite), [(EDGES[0][0], EDGES[9][1]), (EDGES[3][0], EDGES[20][1])]
    expected = tp.score(graph, pairs, index).tolist()
    assert tp.score(graph, [*pairs, (-1, EDGES[0][1])], index, unknown="isolated").tolist() == [*expected, 0]
    assert len(trainings) == 1


def test_a_job_fits_each_index_once(trainings):
    tp.sweep(hubs(True), "nmf:sweeps=2", "rank=1,2,3,4,5,6", repeats=1, metrics="auc,precision,recall@3")
    assert len(trainings) == 6
    trainings.clear()
    tp.features(hubs(False), EDGES[:12], "stack")
    assert trainings == ["stack"] * 3  # not one for each of the twelve folds


@pytest.mark.parametrize(("bipartite", "index"), [(False, "stack"), (True, "nmf:rank=3")])
def test_a_model_is_not_tested_on_links_that_it_has_seen(trainings, caplog, bipartite, index):
    graph = hubs(bipartite)
    model, grown = tp.fit(graph, index), graph.with_edges([(1000, 1001)])
    assert tp.evaluate(grown, model, repeats=1).auc.equals(tp.evaluate(grown, index, repeats=1).auc)
    assert "is fitted again without them" in caplog.text
    train, test = tp.split(graph)
    expected, model = tp.evaluate(train, index, test=test).auc.item(), tp.fit(train, index)
    trainings.clear()
    assert tp.evaluate(train, model, test=test).auc.item() == pytest.approx(expected, abs=0.05)
    assert not trainings


def test_a_text_with_commas_is_a_list_of_indices():
    graph = tp.Graph(WORKED)
    assert tp.score(graph, [(0, 3)], "cn, pa,cn").tolist() == [[2, 6, 2]]
    with pytest.raises(tp.TplinkError, match="cannot register 'auto'"):
        tp.register(type("Mine", (Paths,), {"name": "auto"}))


def test_with_edges_makes_a_new_graph_and_keeps_the_times(backend):
    graph = tp.Graph([("b", "d"), ("d", "e")], times=[9, 5], device=backend)
    grown = graph.with_edges([("a", "d"), ("e", "d"), ("c", "c"), ("d", "a")])
    assert (graph.num_nodes, grown.nodes.tolist()) == (3, ["a", "b", "c", "d", "e"])
    assert grown.to_pandas().values.tolist() == [["a", "d"], ["b", "d"], ["d", "e"]]
    assert grown.times.tolist() == [2, 1, 0]


def test_a_rebuild_carries_the_attributes_of_links_and_nodes():
    graph = tp.Graph([(0, 1), (1, 2), (2, 3)], device="cpu").topology
    graph.link_attributes["cost"] = torch.tensor([10, 20, 30])
    graph.node_features = np.array([[1.0], [2], [3], [4]])
    more_links = Links(torch.tensor([3, 4]), torch.tensor([2, 1]), {"cost": torch.tensor([77, 88])})
    more_nodes = MoreNodes(torch.tensor([0, 2, 3, 4]), 5, None)
    rebuilt = rebuild(
        graph, kept=torch.tensor([False, True, True]), more_nodes=more_nodes, more_links=more_links
    )
    assert torch.stack([*rebuilt.named_links, rebuilt.link_attributes["cost"]], 1).tolist() == [
        [1, 4, 88],
        [2, 3, 20],
        [3, 4, 30],
    ]
    assert rebuilt.node_features.ravel().tolist() == [1, 0, 2, 3, 4]
    assert without_isolated_nodes(rebuilt).node_features.ravel().tolist() == [0, 2, 3, 4]


@pytest.mark.parametrize("by", ["source", "target"])
@pytest.mark.parametrize(
    "index", ["plp", "plp:side=target", "cosine", "bpr", "l3", "cra", "cn", "jaccard", "car", "pa"]
)
def test_a_basket_like_a_users_gets_that_users_list_without_a_rebuild(device, monkeypatch, index, by):
    graph, own, other = hubs(True, device), by, "target" if by == "source" else "source"
    baskets = graph.to_pandas().groupby(own)[other].agg(list).iloc[::15]
    expected = tp.recommend(graph, index, 5, baskets.index, by=by)
    monkeypatch.setattr("tplink.core.topology.Topology.from_links", None)
    got = tp.recommend(graph, index, 5, new={-1 - name: items for name, items in baskets.items()}, by=by)
    assert got.assign(**{own: -1 - got[own]}).equals(expected)


@pytest.mark.parametrize("index", ["cn", "jaccard", "car", "lp", "pa"])
def test_a_new_node_with_more_links_than_any_other(backend, index):
    """These formulas do not use the degrees of the nodes on the way, so a rebuilt graph is an oracle."""
    edges, basket = [(node, (node + step) % 14) for node in range(14) for step in (1, 2)], list(range(9))
    a = oracle.adjacency([*edges, *((14, node) for node in basket)], 15)
    got = tp.recommend(tp.Graph(edges, device=backend), index, 3, new={14: basket, 15: []}, exclude=[(14, 9)])
    oracle.assert_same(got, oracle.recommend(a, oracle.scores(a, index), 3, [14], exclude=[(14, 9)]))


def test_a_new_node_changes_no_degree(device):
    graph = tp.Graph(WORKED, device=device)
    table = tp.recommend(graph, "ra", 1, nodes=[6], new={"x": [1, 4], "y": [5, "nobody"]})
    assert table.values.tolist() == [[6, 4, 0.5], ["x", 2, pytest.approx(1 / 4 + 1 / 3)], ["y", 4, 0.5]]
    twin = tp.recommend(graph, "pic", 9, new={"x": [1, 2]}).set_index("target").score
    assert twin[[5, 7]].tolist() == pytest.approx(tp.score(graph, [(0, 5), (0, 7)], "pic").tolist())
    with pytest.raises(tp.TplinkError, match="3 is a node of the graph already"):
        tp.recommend(graph, new={3: [1]})


@pytest.mark.parametrize("index", ["pmis", "katz", "stack"])
def test_other_indices_see_the_new_nodes_joined_to_the_graph(trainings, index):
    graph, items = hubs(True), [EDGES[0][1], EDGES[30][1]]
    model = tp.fit(graph, index)
    expected = tp.recommend(graph.with_edges([(-1, item) for item in items]), model, 4, [-1])
    assert tp.recommend(graph, index, 4, new={-1: items}).equals(expected)
    assert len(trainings) <= 1


def test_nmf_gives_a_new_basket_its_least_squares_factors(device, monkeypatch):
    from scipy.optimize import nnls

    graph = hubs(True, device)
    model, items = tp.fit(graph, "nmf:rank=3"), graph.nodes[1][:6]
    of_items = model.fit.learned.node_vectors[graph.num_nodes[0] :]
    expected = of_items @ nnls(of_items, graph.nodes[1].isin(items).astype(float))[0]
    monkeypatch.setattr("tplink.core.topology.Topology.from_links", None)
    got = tp.recommend(graph, model, 5, new={"visitor": items})
    assert got.score.tolist() == pytest.approx(np.sort(expected[6:])[::-1][:5], rel=1e-6)


@dataclass(frozen=True)
class Paths(tp.Index):
    name = "paths"
    reach = 3
    tags = ("auto", "stack")
    power: float = 0.5

    def score(self, pairs):
        return pairs.path_sum(pairs.degree**-self.power, pairs.degree**-self.power)


def test_a_users_index_can_sum_over_three_steps(backend):
    a, graph = oracle.adjacency(WORKED, 8), tp.Graph(WORKED, device=backend)
    oracle.assert_same(tp.predict(graph, Paths(), 9), oracle.predict(a, oracle.scores(a, "l3"), 9))
    oracle.assert_same(tp.recommend(graph, Paths(), 2), oracle.recommend(a, oracle.scores(a, "l3"), 2))


def test_a_users_index_joins_auto_and_stack_by_its_tags(monkeypatch, tmp_path):
    from tplink.learned.auto import candidates

    graph, before = hubs(False), registry.INDICES
    with pytest.raises(tp.TplinkError, match="register its class"):
        tp.save(tp.fit(graph, Paths()), tmp_path / "a.tpmodel")
    monkeypatch.setattr(registry, "INDICES", copy.deepcopy(before))
    tp.register(Paths)
    assert "paths" in candidates(graph.topology)
    model = tp.fit(graph, "stack")
    assert "paths" in model.fit.learned.facts["signals"]
    assert len(tp.predict(graph, model, 3)) == 3
    monkeypatch.setattr(registry, "INDICES", before)
    with pytest.raises(tp.TplinkError, match="needs an index that is not registered"):
        tp.predict(graph, model)


@pytest.mark.parametrize("index", ["nmf:rank=20", "stack"])
def test_a_fixed_test_refits_only_a_model_that_has_seen_its_links(index, caplog):
    whole = tp.Graph(np.random.default_rng(0).integers(0, 60, (500, 2)), bipartite=True)
    train, test = tp.split(whole)
    honest = tp.evaluate(train, tp.fit(train, index), test=test).auc[0]
    assert "fitted again" not in caplog.text
    assert tp.evaluate(train, tp.fit(whole, index), test=test).auc[0] == pytest.approx(honest, abs=0.1)
    assert "fitted again" in caplog.text


def test_rows_labelled_0_are_no_links_of_a_new_node(tmp_path):
    rows = pd.DataFrame({"source": "Z", "target": ["Javert", "Cosette"], "label": [1, 0]})
    graph = tp.load("example:lesmis")
    expected = tp.recommend(graph, "ra", top=1, new={"Z": ["Javert"]})
    assert tp.recommend(graph, "ra", top=1, new=rows).equals(expected)
    rows.to_csv(tmp_path / "new.csv", index=False)
    command = ["recommend", "example:lesmis", "-i", "ra", "--top", "1", "--new", str(tmp_path / "new.csv")]
    assert main([*command, "-o", str(tmp_path / "out.csv")]) == 0
    assert pd.read_csv(tmp_path / "out.csv").target.tolist() == ["Babet"]
