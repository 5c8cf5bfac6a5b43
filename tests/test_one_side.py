"""`similar` and `project`, against products of dense matrices."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import oracle
import tplink as tp
from graphs import WORKED, mixed
from oracle import over
from test_cli import run  # noqa: F401

TWO_STEP = ["cn", "ra", "aa", "jaccard", "salton", "sorensen", "hpi", "hdi", "lhn"]
BASKETS = "user,item\nann,tea\nann,jam\nbob,tea\nbob,jam\nbob,ham\neve,tea\nzoe,egg\n"


def matrix_with_hubs(rows, columns, weighted=False):
    """A random matrix with a full row and column, apart from one isolated node on each side."""
    random = np.random.default_rng(rows)
    matrix = (random.random((rows, columns)) < 3 / min(rows, columns)).astype(float)
    matrix[3] = matrix[:, 5] = 1
    matrix[7] = matrix[:, 2] = 0
    return matrix * random.integers(1, 6, matrix.shape) if weighted else matrix


def graph_of(matrix, device="cpu", directed=False, **options):
    pairs = np.argwhere(matrix)
    weights = matrix[matrix > 0] if matrix.max() > 1 else None
    size = len(matrix) if directed else matrix.shape
    return tp.Graph(
        pairs, size, bipartite=not directed, directed=directed, weights=weights, device=device, **options
    )


def similarities(matrix, index):
    """Compare the rows of a matrix."""
    common = matrix @ matrix.T
    qx, qy = np.diag(common)[:, None], np.diag(common)[None, :]
    return {
        "cn": common,
        "ra": matrix * over(1, matrix.sum(0)) @ matrix.T,
        "aa": matrix * over(1, np.log(np.maximum((matrix > 0).sum(0), 1))) @ matrix.T,
        "jaccard": over(common, qx + qy - common),
        "salton": over(common, np.sqrt(qx * qy)),
        "sorensen": over(common, (qx + qy) / 2),
        "hpi": over(common, np.minimum(qx, qy)),
        "hdi": over(common, np.maximum(qx, qy)),
        "lhn": over(common, qx * qy),
    }[index]


def assert_similar(graph, matrix, index, side, top, nodes=None, candidates=None):
    scores = similarities(matrix.T if side == "target" else matrix, index)
    expected = oracle.recommend(np.zeros_like(scores), scores, top, nodes, candidates)
    oracle.assert_same(tp.similar(graph, index, side, top, nodes, candidates=candidates), expected)


def test_worked_example(load):
    graph = load(BASKETS, "baskets.csv")
    table = tp.similar(graph, "jaccard", top=2, nodes=["tea", "egg", "ham"])
    assert table.round(3).values.tolist() == [
        ["tea", "jam", 0.667],
        ["tea", "ham", 0.333],
        ["ham", "jam", 0.5],
        ["ham", "tea", 0.333],
    ]
    assert table.attrs["short"] == 1
    assert tp.similar(graph, "cn", "source", 1, ["ann"]).values.tolist() == [["ann", "bob", 2]]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("index", TWO_STEP)
def test_similar_within_each_side(device, index, weighted):
    matrix = matrix_with_hubs(12, 17, weighted)
    graph = graph_of(matrix, device)
    assert_similar(graph, matrix, index, "target", 3)
    assert_similar(graph, matrix, index, "source", 2, [9, 7, 3, 0], range(0, 12, 2))


@pytest.mark.parametrize("weighted", [False, True])
def test_similar_where_hubs_are_skipped(weighted):
    matrix = matrix_with_hubs(320, 300, weighted)
    for index in ("ra", "cn", "salton"):
        assert_similar(graph_of(matrix), matrix, index, "target", 4, range(0, 300, 30))


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_directed_graph_compares_links_out_or_links_in(side):
    matrix = matrix_with_hubs(15, 15, weighted=True) * (1 - np.eye(15))
    graph = graph_of(matrix, directed=True)
    for index in ("ra", "aa", "salton"):
        assert_similar(graph, matrix, index, side, 3)
    assert_projection(graph, matrix, side)


def test_similar_lets_old_links_fade():
    matrix = matrix_with_hubs(12, 17)
    times = np.arange(int(matrix.sum())) % 3
    faded = np.zeros_like(matrix)
    faded[matrix > 0] = 0.5 ** (2 - times)
    scores = similarities(faded.T, "cn")
    table = tp.similar(graph_of(matrix, times=times), "cn:halflife=1", top=3)
    oracle.assert_same(table, oracle.recommend(np.zeros_like(scores), scores, 3))


def test_with_one_kind_of_node_linked_nodes_are_compared_too():
    edges, n = mixed()
    for side in ("source", "target"):
        assert_similar(tp.Graph(edges, n), oracle.adjacency(edges, n), "salton", side, 3)


def assert_projection(graph, matrix, side):
    is_link = (matrix.T if side == "target" else matrix) > 0
    shared = (is_link * 1.0 @ is_link.T) * (1 - np.eye(len(is_link)))
    projection = tp.project(graph, side)
    np.testing.assert_array_equal(projection.to_scipy().toarray(), shared)
    built = tp.Graph(np.argwhere(shared), len(shared), weights=shared[shared > 0], device=graph.device)
    assert projection.to_pandas().equals(built.to_pandas())
    assert tp.recommend(projection, "ra", 2).equals(tp.recommend(built, "ra", 2))
    return projection


@pytest.mark.parametrize("side", ["source", "target"])
def test_project(device, side):
    matrix = matrix_with_hubs(12, 17, weighted=True)
    matrix[3, :9] = matrix[:6, 5] = 0  # so that some pairs share nothing
    features = {"source": np.arange(12.0)[:, None], "target": -np.arange(17.0)[:, None]}
    graph = graph_of(matrix, device, node_features=tuple(features.values()))
    np.testing.assert_array_equal(assert_projection(graph, matrix, side).node_features, features[side])


def test_on_the_stand_in_for_a_gpu(simulated):
    graph = tp.Graph(WORKED, directed=True, device="cpu")
    assert tp.similar(graph.to(simulated)).equals(tp.similar(graph))
    assert tp.project(graph.to(simulated)).to_pandas().equals(tp.project(graph).to_pandas())


def test_project_agrees_with_networkx():
    women = nx.davis_southern_women_graph()
    expected = nx.bipartite.weighted_projected_graph(women, women.graph["top"])
    assert nx.utils.edges_equal(
        tp.project(tp.Graph(women, bipartite=True), "source").to_networkx().edges(data="weight"),
        expected.edges(data="weight"),
    )


def test_a_side_that_shares_nothing(tmp_path):
    graph = tp.Graph([("ann", "tea"), ("bob", "jam")], bipartite=True)
    assert tp.similar(graph).empty
    tp.save(tp.project(graph), tmp_path / "empty.tplink")
    projection = tp.load(tmp_path / "empty.tplink")
    assert (projection.nodes.tolist(), projection.num_edges) == (["jam", "tea"], 0)


def test_a_projection_that_cannot_fit_is_refused_with_its_size():
    star = tp.Graph(np.stack([np.zeros(100_000, int), np.arange(100_000)], 1), bipartite=True, device="cpu")
    with pytest.raises(tp.TplinkError, match="at least 4,999,950,000 links needs about"):
        tp.project(star, memory="8G")
    assert tp.similar(star, "cn", top=1, nodes=[5]).values.tolist() == [[5, 0, 1]]
    cliques = tp.Graph([(item // 1000, item) for item in range(200_000)], bipartite=True, device="cpu")
    with pytest.raises(tp.TplinkError, match="about 99,900,000 links needs about"):
        tp.project(cliques, memory="8G")


def test_what_is_refused(load):
    graph = load(BASKETS, "baskets.csv")
    for call, message in [
        (lambda: tp.similar(graph, "plp"), "Choose one of: cn, ra"),
        (lambda: tp.similar(graph, "cn,ra"), "Choose one of"),
        (lambda: tp.similar(graph, "cn:paths=in"), "takes no paths"),
        (lambda: tp.similar(graph, side="item"), "side must be"),
        (lambda: tp.similar(graph, top=0), "top must be"),
        (lambda: tp.similar(graph, nodes=["ann"]), "as targets: 1 unknown node"),
        (lambda: tp.project(graph, "item"), "side must be"),
        (lambda: tp.project(tp.Graph(WORKED)), "two sides"),
    ]:
        with pytest.raises(tp.TplinkError, match=message):
            call()


def test_commands(run):  # noqa: F811
    expected = "source\ttarget\tscore\nham\tjam\t1\njam\ttea\t2\ntea\tjam\t2\n"
    assert run("similar baskets -i cn --top 1", baskets=BASKETS)[1] == expected
    assert run("similar baskets -i cn --top 1 --shards 2 -o similar.tsv")[0] == 0
    assert Path("similar.tsv").read_text() == expected
    assert run("similar baskets --side source --nodes eve --candidates zoe,bob")[1].split()[3:5] == [
        "eve",
        "bob",
    ]
    assert run("project baskets")[1] == "source\ttarget\tweight\nham\tjam\t1\nham\ttea\t1\njam\ttea\t2\n"
    assert run("project baskets --side source -o users.tplink")[0] == 0
    users = tp.load("users.tplink")
    assert (users.num_nodes, users.weights.tolist()) == (4, [2, 1, 1])
