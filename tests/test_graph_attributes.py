"""Weights, directions, times and node features on their way into a Graph and out again."""

import pickle

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch

import tplink as tp

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script", "ignore:Sparse")

PAIRS = [(0, 1), (1, 0), (1, 2), (3, 2)]
WEIGHTS = [2.0, 0.5, 4.0, 8.0]
ARCS = [[0, 1, 2], [1, 0, 0.5], [1, 2, 4], [3, 2, 8]]
LINKS = [[0, 1, 2.5], [1, 2, 4], [2, 3, 8]]
PATH = [("a", "b"), ("b", "c")]


def links_of(graph):
    return graph.to_pandas().values.tolist()


def events_of(graph):
    pairs = graph.to_pandas()[["source", "target"]].values.tolist()
    events = graph.topology.events
    rows = zip(events.link.tolist(), events.time.tolist(), events.weight.tolist())
    return sorted((*pairs[link], time, weight) for link, time, weight in rows)


def matrix():
    return scipy.sparse.coo_array((WEIGHTS, tuple(np.array(PAIRS).T)), shape=(4, 4))


def pyg_data(**more):
    from torch_geometric.data import Data

    return Data(edge_index=torch.tensor(PAIRS).T, edge_weight=torch.tensor(WEIGHTS), num_nodes=4, **more)


def digraph(kind=nx.DiGraph):
    return kind([(a, b, {"weight": weight}) for (a, b), weight in zip(PAIRS, WEIGHTS)])


def table(title="weight"):
    return pd.DataFrame(PAIRS, columns=["from", "to"], index=[7, 5, 3, 1]).assign(**{title: WEIGHTS})


INPUTS = {
    "list": lambda: (PAIRS, WEIGHTS),
    "tensor": lambda: (torch.tensor(PAIRS).T, torch.tensor(WEIGHTS, requires_grad=True)[:, None]),
    "series of text": lambda: (table(), table().weight.astype(str)),
    "list of tensors": lambda: (PAIRS, list(torch.tensor(WEIGHTS))),
    "own column": lambda: (table("seats"), table("seats").seats),
    "title": lambda: (table("seats"), "seats"),
    "usual title": lambda: (table("Weight"), True),
    "scipy": lambda: (matrix(), True),
    "torch": lambda: (torch.tensor(matrix().toarray()).to_sparse_csr(), True),
    "DiGraph": lambda: (digraph(), "weight"),
    "MultiDiGraph": lambda: (digraph(nx.MultiDiGraph), True),
    "igraph": lambda: (igraph.Graph(PAIRS, directed=True, edge_attrs={"w": WEIGHTS}), "w"),
    "pyg": lambda: (pyg_data(), True),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_every_input_gives_its_weights_and_directions(kind):
    edges, weights = INPUTS[kind]()
    assert links_of(tp.Graph(edges, weights=weights, directed=True)) == ARCS
    assert links_of(tp.Graph(edges, weights=weights)) == LINKS


@pytest.mark.parametrize("way", ["to_pandas", "to_scipy", "adjacency", "to_networkx", "to_igraph", "to_pyg"])
@pytest.mark.parametrize("options", [{}, {"directed": True}, {"bipartite": True}], ids=str)
def test_exports_keep_weights_and_directions(way, options):
    nodes = (4, 4) if "bipartite" in options else 4
    graph = tp.Graph(PAIRS, nodes, weights=WEIGHTS, **options)
    exported = graph.adjacency if way == "adjacency" else getattr(graph, way)()
    back = tp.Graph(exported, nodes, weights=True, **options)
    dense = matrix().toarray()
    assert (back.to_scipy().toarray() == (dense if options else dense + dense.T)).all()


def test_an_undirected_graph_of_another_library_gives_both_arcs():
    for given in (nx.Graph([(0, 1, {"weight": 3})]), igraph.Graph([(0, 1)], edge_attrs={"weight": [3]})):
        assert links_of(tp.Graph(given, directed=True, weights=True)) == [[0, 1, 3], [1, 0, 3]]


@pytest.mark.parametrize(
    ("pairs", "weights", "times", "expected"),
    [
        ("01 10 12 21", [2, 2, 3, 3], None, [2, 3]),
        ("01 10 12 21 22 02", [2, 2, 3, 3, 9, 0], [5, 5, 6, 6, 7, 8], [2, 3]),  # a loop, and no link
        ("01 10 12 21", [2, 2, 3, 4], None, [4, 7]),
        ("01 10 12 21", [2, 2, 3, 3], [5, 5, 6, 7], [4, 6]),
        ("01 10 12", [2, 2, 3], None, [4, 3]),
        ("01 01 21 21", [2, 2, 3, 3], None, [4, 6]),
        ("01 10 01 21", [2, 2, 2, 2], None, [6, 2]),
    ],
)
def test_rows_add_up_unless_every_link_is_listed_once_each_way(pairs, weights, times, expected):
    graph = tp.Graph([tuple(pair) for pair in pairs.split()], weights=weights, times=times)
    assert graph.weights.tolist() == expected


def test_a_two_sided_graph_can_list_each_link_both_ways():
    both_ways = nx.Graph([("ann", "tea", {"weight": 3})]).to_directed()
    nx.set_node_attributes(both_ways, {"ann": 0, "tea": 1}, "bipartite")
    assert links_of(tp.Graph(both_ways, bipartite=True, weights=True)) == [["ann", "tea", 3]]


def test_a_row_of_weight_zero_is_no_link_but_names_nodes():
    graph = tp.Graph(PATH, weights=[0, 2], device="cpu")
    assert repr(graph) == "Graph(3 nodes, 1 link, weighted, cpu)"
    assert tp.Graph(PATH, weights=[0, 0], times=[1, 2]).num_edges == 0
    labelled = pd.DataFrame(PATH).assign(label=[0, 1], weight=[None, 2])
    assert links_of(tp.Graph(labelled, weights=True)) == [["b", "c", 2]]


def test_times_come_from_titles_and_every_row_is_an_event():
    rows = pd.DataFrame([*PATH, ("b", "a")]).assign(
        date=["1970-01-03", "1970-01-02", "1970-01-01"], n=[1, 2, 3]
    )
    graph = tp.Graph(rows, weights="n", times=True)
    assert events_of(graph) == [("a", "b", 0, 3), ("a", "b", 172_800, 1), ("b", "c", 86_400, 2)]
    assert graph.times.tolist() == [0, 1]
    assert events_of(tp.Graph(nx.Graph([(0, 1, {"year": 1999})]), times="year")) == [(0, 1, 1999, 1)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"weights": [1, -2]},
            r"row 1 \(counting from 0\), the pair \('b', 'c'\), has the negative.*--where",
        ),
        ({"weights": [1, None]}, "row 1 .* has no weight"),
        ({"weights": pd.array([1, None], "Int64")}, "row 1 .* has no weight"),
        ({"weights": [np.inf, 1]}, "row 0 .* inf, which is not a finite number"),
        ({"weights": [1, "high"]}, "row 1 .* 'high', which is not a finite number"),
        ({"weights": [1, 10**400]}, "row 1 .* not a finite number"),
        ({"weights": [1, [2]]}, "row 1 .* not a finite number"),
        ({"weights": pd.to_datetime(["2020", "2021"])}, "row 0 .* not a finite number"),
        ({"weights": [1]}, "each of the 2 rows, not 1"),
        ({"weights": np.ones((2, 2))}, r"not the shape \[2, 2\]"),
        ({"weights": 2.5}, "a value for each row"),
        ({"weights": "seats"}, "no column 'seats'"),
        ({"times": [1, np.nan]}, "row 1 .* nan"),
        ({"times": [1, np.inf]}, "row 1 .* inf"),
        ({"directed": "yes"}, "True or False"),
        ({"directed": True, "bipartite": True}, "both bipartite and directed"),
        ({"node_features": np.ones((2, 4))}, "2 rows for 3 nodes: row 2 .* for 'c', is missing"),
        ({"node_features": np.ones((4, 2))}, "row 3 .* belongs to no node"),
        ({"node_features": np.ones(3)}, r"not the shape \[3\]"),
        ({"node_features": [[1, 2], [3], [4, 5]]}, "row 1 .* not as long"),
        ({"node_features": [[1], ["red"], [4]]}, "row 1 .* 'red' in column 0"),
        ({"node_features": torch.tensor([[1], [2], [np.nan]])}, "row 2 .* nan"),
        (
            {"node_features": scipy.sparse.csr_array([[0, 0], [0, np.inf], [1, 0]])},
            "row 1 .* inf in column 1",
        ),
        ({"node_features": pd.DataFrame({"id": ["a", "b"], "age": [3, None]})}, "row 1 .* column 'age'"),
        ({"node_features": pd.DataFrame({"id": ["a", "a"], "age": [3, 4]})}, "row 1 .* names 'a' again"),
        ({"node_features": pd.DataFrame({"size": [0.5], "age": [3]})}, "must name the nodes"),
        ({"node_features": pd.DataFrame({"id": ["x"], "age": [3]})}, "names none of the graph's nodes"),
        ({"node_features": True}, "this input has none"),
        ({"node_features": "features.csv"}, "tp.load"),
        ({"node_features": np.ones((4, 1)), "bipartite": True}, "is a pair"),
        ({"node_features": (np.ones((2, 1)), np.ones((2, 3))), "bipartite": True}, "the same ones"),
    ],
)
def test_bad_values_are_refused(options, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.Graph(PATH, **options)


def test_a_misspelt_title_is_refused_with_the_tables_titles():
    with pytest.raises(tp.TplinkError, match=r"no column 'seets'; give one of .*'seats'"):
        tp.Graph(table("seats"), weights="seets")


def test_a_missing_weight_in_another_librarys_graph_is_refused():
    with pytest.raises(tp.TplinkError, match=r"the pair \(1, 2\), has no weight"):
        tp.Graph(nx.Graph([(0, 1, {"weight": 2}), (1, 2)]), weights=True)
    with pytest.raises(tp.TplinkError, match=r"the pair \(1, 0\), has no weight"):
        tp.Graph(scipy.sparse.csr_array([[0, 1], [np.nan, 0]]), weights=True)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (digraph, ["directed=True", "weights='weight'"]),
        (lambda: table().assign(time=1), ["weights='weight'", "times='time'"]),
        (matrix, ["directed=True", "weights=True"]),
        (lambda: pyg_data(x=torch.ones(4, 2)), ["weights='edge_weight'", "node_features=True"]),
    ],
)
def test_one_note_names_what_is_not_used(make, options, caplog):
    assert tp.Graph(make()).weights is None
    (note,) = caplog.records
    assert note.levelname == "WARNING"
    assert all(option in note.getMessage() for option in options)
    tp.Graph(make(), directed=False, weights=False, times=False, node_features=False)
    tp.Graph(scipy.sparse.csr_array(np.triu(np.ones((3, 3)), 1)))
    assert len(caplog.records) == 1


def test_a_table_of_features_names_its_nodes(caplog):
    features = pd.DataFrame({"name": ["z", "c", "a"], "age": [9, 3, 1], "is_red": [True, False, True]})
    graph = tp.Graph(PATH, directed=True, node_features=features)
    assert graph.nodes.tolist() == ["a", "b", "c", "z"]
    assert graph.node_features.tolist() == [[1, 1], [0, 0], [3, 0], [9, 1]]
    assert links_of(graph) == [["a", "b"], ["b", "c"]]
    assert "zeros for 1 node with no row, such as 'b'" in caplog.text


@pytest.mark.parametrize(
    "convert", [np.array, torch.tensor, scipy.sparse.csc_matrix, lambda rows: torch.tensor(rows).to_sparse()]
)
def test_row_i_of_a_larger_matrix_is_node_i(convert):
    rows = [[1, 0], [0, 2], [3, 0], [0, 4], [5, 5]]
    graph = tp.Graph([(3, 1)], node_features=convert(rows))
    assert (graph.nodes.tolist(), links_of(graph)) == ([0, 1, 2, 3, 4], [[1, 3]])
    back = tp.Graph(graph.to_pyg(), node_features=True)
    assert scipy.sparse.csr_array(back.node_features).toarray().tolist() == rows
    assert tp.Graph([(30, 10)], node_features=convert(rows[:2])).nodes.tolist() == [10, 30]
    with pytest.raises(tp.TplinkError, match="no row 7"):
        tp.Graph([(7, 1)], node_features=convert(rows))


def test_a_bipartite_graph_takes_features_for_each_side():
    items = pd.DataFrame({"item": ["tea", "jam"], "sweet": [1, 9]})
    graph = tp.Graph([(1, "tea")], bipartite=True, node_features=([[4], [5]], items))
    assert links_of(graph) == [[1, "tea"]]
    for some in (graph, tp.Graph(graph.to_pyg(), node_features=True)):
        assert [side.tolist() for side in some.node_features] == [[[4], [5]], [[9], [1]]]


def test_a_graph_shares_no_array_with_its_caller():
    weights, times, features = np.array([1.0, 2]), np.array([3.0, 4]), np.ones((3, 1))
    graph = tp.Graph(PATH, weights=weights, times=times, node_features=features, device="cpu")
    for array in (weights, times, features, graph.weights, graph.node_features, graph.to_scipy().data):
        array[:] = 7
    assert events_of(graph) == [("a", "b", 3, 1), ("b", "c", 4, 2)]
    assert (graph.weights.tolist(), graph.node_features.sum()) == ([1, 2], 3)


def test_everything_survives_a_move_and_a_pickle(backend):
    options = {"directed": True, "weights": WEIGHTS, "times": [4, 3, 2, 1], "node_features": np.eye(4)}
    built = tp.Graph(PAIRS, device=backend, **options)
    for graph in (built, pickle.loads(pickle.dumps(built.to("cpu"))).to(backend)):
        assert links_of(graph) == ARCS
        assert [event[2] for event in events_of(graph)] == [4, 3, 2, 1]
        assert (graph.node_features == np.eye(4)).all()
        assert "link_at" in vars(graph.topology)
        grown = graph.with_edges([(2, 1), (5, 0)], weights=[6, 7], times=[0, 9])
        assert links_of(grown) == sorted([*ARCS, [2, 1, 6], [5, 0, 7]])


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"bipartite": True}], ids=str)
def test_a_grown_graph_equals_one_built_at_once(options):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, 12, (60, 4)), columns=["source", "target", "weight", "time"])
    rows = rows[(rows.source != rows.target) & (rows.weight > 0)]
    whole = tp.Graph(rows, weights=True, times=True, **options)
    start = tp.Graph(rows[:8], weights=True, times=True, **options)
    renamed = rows[8:].set_axis(["a", "b", "c", "d"], axis=1)
    for grown in (start.with_edges(rows[8:]), start.with_edges(renamed, weights="c", times="d")):
        assert links_of(grown) == links_of(whole)
        assert events_of(grown) == events_of(whole)
        assert grown.times.tolist() == whole.times.tolist()


def test_new_rows_without_values_weigh_one_and_are_the_latest():
    graph = tp.Graph(PATH, weights=[2, 3], times=[10, 20], node_features=[[1], [2], [3]])
    grown = graph.with_edges([("b", "a"), ("aa", "c")])
    assert links_of(grown) == [["a", "b", 3], ["aa", "c", 1], ["b", "c", 3]]
    assert events_of(grown) == [("a", "b", 10, 2), ("a", "b", 20, 1), ("aa", "c", 20, 1), ("b", "c", 20, 3)]
    assert grown.times.tolist() == [0, 2, 1]
    assert grown.node_features.ravel().tolist() == [1, 0, 2, 3]
    assert links_of(graph.with_edges([])) == links_of(graph)
    with pytest.raises(tp.TplinkError, match="cannot have weights, as the graph has none"):
        tp.Graph(PATH).with_edges([("a", "c")], weights=[2])
