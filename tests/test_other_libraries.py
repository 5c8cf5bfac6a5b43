"""Graphs from other libraries, and back."""

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import torch

import tplink as tp
from graphs import WORKED

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script", "ignore:Sparse")

WAYS = ["to_scipy", "adjacency", "to_networkx", "to_igraph", "to_pyg", "to_torch_sparse"]


def exported(graph, way):
    if way == "to_torch_sparse":
        pytest.importorskip(
            "torch_sparse", reason="pip install --no-build-isolation torch-scatter torch-sparse"
        )
    return graph.adjacency if way == "adjacency" else getattr(graph, way)()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("sizes", [9, (6, 9), (9, 9)])
def test_out_and_back(device, way, sizes):
    graph = tp.Graph(WORKED, sizes, bipartite=sizes != 9, device=device)
    back = tp.Graph(exported(graph, way), bipartite=graph.bipartite, device=device)
    assert back.num_nodes == sizes
    assert back.edge_index.equal(graph.edge_index)


@pytest.mark.parametrize("library", [nx, igraph])
def test_names_and_lone_nodes_are_kept(library):
    reference = nx.MultiDiGraph([("b", "a"), ("a", "b"), ("a", "b"), ("c", "a"), ("c", "c")])
    reference.add_node("lone")
    given = reference if library is nx else igraph.Graph.from_networkx(reference, vertex_attr_hashable="name")
    graph = tp.Graph(given)
    assert graph.nodes.tolist() == ["a", "b", "c", "lone"]
    assert tp.predict(graph, "cn").values.tolist() == [["b", "c", 1]]
    assert nx.utils.graphs_equal(graph.to_networkx(), nx.Graph({"a": ["b", "c"], "lone": []}))
    assert graph.to_igraph().vs.find("a").degree() == 2


def test_tuples_are_names():
    graph = tp.Graph(nx.grid_2d_graph(2, 2))
    assert tp.predict(graph, "cn", 1).values.tolist() == [[(0, 0), (1, 1), 2]]


def test_sides_come_from_the_nodes():
    graph = tp.Graph(nx.davis_southern_women_graph(), bipartite=True)
    assert (graph.num_nodes, graph.num_edges, graph.nodes[1][0]) == ((18, 14), 89, "E1")
    with pytest.raises(tp.TplinkError, match="joins two nodes of one side"):
        tp.Graph(nx.cycle_graph(3), bipartite=True)


@pytest.mark.parametrize("kind", ["coo", "csr", "csc", "lil", "dok", "dia", "bsr"])
def test_a_stored_zero_is_no_link(kind):
    matrix = scipy.sparse.coo_array(([2.0, 0, -1], ([0, 1, 3], [1, 2, 0])), shape=(4, 4))
    for given in (
        matrix.asformat(kind),
        torch.sparse_coo_tensor(np.array(matrix.coords), matrix.data, (4, 4)),
    ):
        assert tp.Graph(given).to_pandas().values.tolist() == [[0, 1], [0, 3]]


def test_pytorch_geometric():
    from torch_geometric.data import Data
    from torch_geometric.transforms import ToSparseTensor, ToUndirected

    data = Data(x=torch.zeros(9, 1), edge_index=torch.tensor(WORKED).T)
    for given in (data, ToSparseTensor()(data)):
        assert tp.Graph(given).edge_index.equal(tp.Graph(WORKED, 9).edge_index)
    assert tp.Graph(WORKED).to_pyg().is_undirected()
    both_ways = ToUndirected()(tp.Graph(WORKED, bipartite=True).to_pyg())
    assert tp.Graph(both_ways).num_nodes == (6, 7)
    with pytest.raises(tp.TplinkError, match="unknown node"):
        tp.Graph(Data(edge_index=torch.tensor([[0], [5]]), num_nodes=3))


@pytest.mark.parametrize("bipartite", [False, True])
def test_unknown_nodes_can_be_isolated(backend, bipartite):
    graph, pairs = tp.Graph(WORKED, bipartite=bipartite, device=backend), [(0, 3), ("new", 3), (-1, 99)]
    with pytest.raises(tp.TplinkError, match=r"2 unknown nodes: 'new', -1.*--unknown isolated"):
        tp.score(graph, pairs, "l3")
    assert tp.score(graph, pairs, "l3", unknown="isolated").tolist() == [
        tp.score(graph, pairs[:1], "l3").item(),
        0,
        0,
    ]
