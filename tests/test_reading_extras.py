"""Weights, directions, times and node features from files of every format."""

import io
import json
import logging
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import tplink as tp
from tplink.io.graph_rows import graph_table

ARCS = [[1, 2, 2.5], [2, 1, 1], [2, 3, 4], [3, 1, 0.5]]
AS_LINKS = [[1, 2, 3.5], [1, 3, 0.5], [2, 3, 4]]  # the same rows without their directions
LINKS = [[1, 2, 2.5], [2, 3, 4]]
AS_ARCS = [[1, 2, 2.5], [2, 1, 2.5], [2, 3, 4], [3, 2, 4]]
TABLE = pd.DataFrame(ARCS, columns=["source", "target", "weight"])
MATRIX = np.array([[0, 2.5, 0], [1, 0, 4], [0.5, 0, 0]])


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def by_networkx(kind, rows):
    graph = kind()
    graph.add_weighted_edges_from(rows)
    return {
        "a.graphml": written(lambda stream: nx.write_graphml(graph, stream)),
        "a.gexf": written(lambda stream: nx.write_gexf(graph, stream)),
        "a.gml": written(lambda stream: nx.write_gml(graph, stream)),
        "a.net": written(lambda stream: nx.write_pajek(graph, stream)),
        "a.json": json.dumps(nx.node_link_data(graph, edges="links")),
    }


# These files say that they are directed.
DIRECTED = by_networkx(nx.DiGraph, ARCS) | {
    "out.a": "% asym posweighted\n1 2 2.5\n2 1 1\n2 3 4\n3 1 .5\n",
    "a.gr": "p sp 3 4\na 1 2 2.5\na 2 1 1\na 2 3 4\na 3 1 0.5\n",
    "a.mtx": written(lambda stream: scipy.io.mmwrite(stream, scipy.sparse.coo_array(MATRIX))),
    "a.mat": written(lambda stream: scipy.io.savemat(stream, {"A": scipy.sparse.csc_array(MATRIX)})),
    "matrix.csv": ";3;1;2\n1;0;0;2,5\n2;4;TRUE;0\n3;0;0,5;NA\n",
    "matrix.net": "*Vertices 3\n*Matrix\n0 2.5 0\n1 0 4\n0.5 0 0\n",
    "gephi.csv": TABLE.assign(Type="Directed").to_csv(index=False),
}
# These do not say.
PLAIN = {
    "a.csv": TABLE.to_csv(),
    "a.xlsx": written(lambda stream: TABLE.to_excel(stream, index=False)),
    "a.parquet": written(TABLE.to_parquet),
    "a.jsonl": TABLE.to_json(orient="records", lines=True),
    "records.json": TABLE.to_json(orient="records"),
    "a.txt": "".join(f"{x} {y} {{'kind': 'a, b', 'weight': np.float64({w})}}\n" for x, y, w in ARCS),
    "a.npz": written(
        lambda stream: np.savez(stream, edge_index=TABLE.to_numpy(int).T[:2], edge_weight=TABLE.weight)
    ),
}
UNTITLED = {
    "bare.txt": "1 2 2.5\n2 1 1\n2 3 4\n3 1 .5\n",
    "a.npy": written(lambda stream: np.save(stream, np.array(ARCS))),
    "seats.csv": TABLE.rename(columns={"weight": "seats"}).to_csv(),
}
UNDIRECTED = by_networkx(nx.Graph, LINKS) | {
    "out.a": "% sym posweighted\n1 2 2.5\n2 3 4\n",
    "a.col": "p edge 3 2\ne 1 2 2.5\ne 2 3 4\n",
    "twice.col": "p edge 3 4\ne 1 2 2.5\ne 2 3 4\ne 2 1 2.5\ne 3 2 4\n",
    "a.graph": "3 2 11\n7 2 2.5\n7 1 2.5 3 4\n7 2 4\n",
    "a.mtx": "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 2.5\n3 2 4\n",
    "gephi.csv": "Source,Target,Type,Weight\n1,2,Undirected,2.5\n2,3,Undirected,4\n",
}


def rows(graph):
    return sorted(graph_table(graph).to_numpy(object).tolist())


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]


@pytest.mark.parametrize(
    ("name", "content"),
    [*DIRECTED.items(), *PLAIN.items(), *UNTITLED.items()],
    ids=lambda value: str(value)[:12],
)
def test_weighted_arcs(load, name, content, caplog):
    assert rows(load(content, name, weight=True, directed=True)) == ARCS
    assert "not used" not in caplog.text
    assert rows(load(content, name, weight=True)) == AS_LINKS


@pytest.mark.parametrize("name", UNDIRECTED)
def test_an_undirected_link_gives_both_arcs(load, name, caplog):
    assert rows(load(UNDIRECTED[name], name, weight=True)) == LINKS
    assert "--directed" not in caplog.text
    assert rows(load(UNDIRECTED[name], name, weight=True, directed=True)) == AS_ARCS


@pytest.mark.parametrize("name", [*DIRECTED, *PLAIN])
def test_one_note_names_what_is_not_used(load, name, caplog):
    content = (DIRECTED | PLAIN)[name]
    assert rows(load(content, name)) == [[1, 2], [1, 3], [2, 3]]
    (note,) = warnings(caplog)
    assert note.count("not used") == note.count("--weight (weight=True)") == 1
    assert ("--directed (directed=True)" in note) == (name in DIRECTED)
    caplog.clear()
    load(content, name, weight=False, directed=False)
    assert "not used" not in caplog.text


def test_a_triangle_of_a_matrix_is_not_called_directed(load, caplog):
    load("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n2 1\n3 2\n", "a.mtx")
    assert not warnings(caplog)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.net", "*Vertices 3\n*Arcs\n1 2\n*Edges\n2 3\n"),
        ("lists.net", "*Vertices 3\n*Arcslist\n1 2\n2 -3\n"),
        ("a.csv", "Source,Target,Type\n1,2,Directed\n2,3,Undirected\n"),
        (
            "a.graphml",
            '<graphml><graph edgedefault="directed"><edge source="1" target="2"/>'
            '<edge source="2" target="3" directed="false"/></graph></graphml>',
        ),
        (
            "a.gexf",
            '<gexf><graph><edges><edge source="1" target="2" type="directed"/>'
            '<edge source="2" target="3"/></edges></graph></gexf>',
        ),
        ("a.adjlist", "1 2\n2 3\n3 2\n"),
        ("a.sif", "1 pd 2\n2 pd 3\n3 pd 2\n"),
    ],
)
def test_one_way_and_two_way_links_in_one_file(load, name, content):
    assert rows(load(content, name, directed=True)) == [[1, 2], [2, 3], [3, 2]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.net", "*Vertices 3\n*Edges\n1 2 c Blue\n2 3 4\n"),
        (
            "a.gexf",
            '<gexf><graph><edge source="1" target="2"/>'
            '<edge source="2" target="3" weight="4"/></graph></gexf>',
        ),
        (
            "a.graphml",
            '<graphml><key id="w" for="edge" attr.name="Weight"><default>1</default></key><graph>'
            '<edge source="1" target="2"/>'
            '<edge source="2" target="3"><data key="w"> 4 </data></edge></graph></graphml>',
        ),
        ("out.a", "% sym positive\n1 2\n" + "2 3\n" * 4),
    ],
)
def test_weights_that_the_format_implies(load, name, content):
    assert rows(load(content, name, weight=True)) == [[1, 2, 1], [2, 3, 4]]


EVENTS = {
    "a.csv": "time,source,target,weight\n100,1,2,3\n250.5,1,2,3\n7,2,3,1\n",
    "out.a": "% sym positive\n1 2 3 100\n1 2 3 250.5\n2 3 1 7\n",
    "ratings.dat": "1::2::3::100\n1::2::3::250.5\n2::3::1::7\n",
    "a.gml": "graph [ edge [ source 1 target 2 value 3 time 100 ]"
    " edge [ source 1 target 2 value 3 time 250.5 ] edge [ source 2 target 3 value 1 time 7 ] ]",
    "a.gexf": '<gexf><graph><edge source="1" target="2" weight="3"><spells><spell start="100"/>'
    '<spell start="250.5"/></spells></edge><edge source="2" target="3" start="7"/></graph></gexf>',
    "a.json": '{"nodes": [{"name": 1}, {"name": 2}, {"name": 3}], '
    '"links": [{"source": 0, "target": 1, "value": 3, "date": 100},'
    ' {"source": 0, "target": 1, "value": 3, "date": 250.5},'
    ' {"source": 1, "target": 2, "value": 1, "date": 7}]}',
    "a.npz": written(
        lambda stream: np.savez(stream, edges=[[1, 2], [1, 2], [2, 3]], weights=[3, 3, 1], t=[100, 250.5, 7])
    ),
}


@pytest.mark.parametrize("name", EVENTS)
def test_every_event_keeps_its_time(load, name, caplog):
    assert rows(load(EVENTS[name], name, weight=True, time=True)) == [
        [1, 2, 3, 100],
        [1, 2, 3, 250.5],
        [2, 3, 1, 7],
    ]
    load(EVENTS[name], name, weight=True)
    assert caplog.text.count("--time (time=True)") == 1


def test_dates_become_seconds(load):
    graph = load("from,to,day\na,b,02.01.1970\nb,c,13.01.1970\n", time="day")
    assert rows(graph) == [["a", "b", 86_400], ["b", "c", 12 * 86_400]]


@pytest.mark.parametrize(
    "cells",
    [
        "2.5;1,200.25;14,000;1.234",
        "2,5;1.200,25;14.000;1,234",
        "2,5;1\xa0200,25;14 000;1,234",
        "2.5;1'200.25;14000;1.234",
    ],
)
def test_clear_numbers_settle_what_the_marks_in_others_mean(load, cells):
    content = "".join(f"{row};{row + 1};{cell}\n" for row, cell in enumerate(cells.split(";")))
    assert load("from;to;w\n" + content, weight="w").weights.tolist() == [2.5, 1200.25, 14_000, 1.234]


def test_a_row_that_is_left_out_needs_no_weight(load, caplog):
    content = "source,target,w,kind\na,b,-1,x\na,c,,x\nb,c,2,y\nc,d,0,y\n"
    graph = load(content, weight="w", where="kind=y")
    assert (rows(graph), list(graph.nodes)) == ([["b", "c", 2]], ["b", "c", "d"])
    assert "took no link from 1 row of weight 0" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "source,target,weight\na,b,1\n\nb,c,-2\n",
            "line 4.*negative weight -2.*--where 'weight>0'",
        ),
        ("a.txt", "1 2 1\n" * 20_000 + "2 3 -1\n", "line 20001.*--where '3>0'"),
        ("a.csv", "source,target,weight\na,b,1\nb,c,\n", "line 3.*has no weight"),
        ("a.csv", "source,target,weight\na,b,1\nb,c\n", "line 3.*has no weight"),
        ("a.csv", "source,target,weight\na,b,1\nb,c,high\n", "line 3.*'high', which is not a number"),
        ("a.csv", "source,target,weight\na,b,1\nb,c,inf\n", "line 3.*infinite"),
        ("a.csv", "source;target;weight\na;b;1\nb;c;1,234\n", "line 3.*decimals or thousands"),
        ("a.jsonl", '{"from": 1, "to": 2, "weight": 1}\n{"from": 1, "to": 3}\n', "row 2.*has no weight"),
        (
            "a.gml",
            "graph [\nedge [ source 1 target 2 weight 1 ]\nedge [ source 1 target 3 ] ]",
            "line 3.*no weight",
        ),
        (
            "a.gexf",
            '<gexf><graph>\n<edge source="a" target="b" weight="-1"/></graph></gexf>',
            "line 2.*'a' to 'b'.*negative",
        ),
        ("a.net", "*Vertices 3\n*Edgeslist\n1 2 3\n*Edges\n2 3 -1\n", "line 5.*negative"),
        ("a.graph", "2 1 1\n2 -1\n1 -1\n", "line 2.*negative"),
        ("a.graph", "3 2 1\n2 1\n1 1 3\n2 1\n", "line 3.*neighbour with no weight"),
        ("a.gr", "p sp 3 2\na 1 2 5\na 2 3\n", "line 3.*one weight"),
        ("a.csv", ",a,b,c\na,0,1,0\nb,1,0,-3\nc,0,1,0\n", "line 3.*field 4.*negative"),
        (
            "a.mtx",
            "%%MatrixMarket matrix coordinate real general\n3 3 1\n3 2 -1\n",
            "row 3 and column 2.*negative",
        ),
        ("a.npy", written(lambda stream: np.save(stream, [[4, 5, 1], [5, 6, np.nan]])), "link 2.*no weight"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_weight_names_its_place(load, name, content, message):
    with pytest.raises(tp.TplinkError, match=message):
        load(content, name, weight=True)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "1 2\n2 3\n", {"weight": True}, "no column of weights"),
        ("a.csv", "source,target,date\na,b,2020\n", {"weight": True}, "no column of weights"),
        ("a.csv", "source,target,p,q\na,b,1,2\n", {"weight": True}, "cannot tell which column"),
        ("a.txt", "1 2 5\n2 3 5\n", {"weight": 2}, "both the weights and an end"),
        ("a.txt", "1 2 5\n2 3 5\n", {"weight": 9}, "no column 9"),
        ("a.txt", "1 2\n2 3\n", {"weight": [4, 5]}, "tp.Graph takes the values"),
        ("a.csv", "source,target,time\na,b,5\nb,c,\n", {"time": True}, "line 3.*has no time"),
        ("a.adjlist", "1 2 3\n", {"weight": True}, "has no weights"),
        ("a.sif", "a pp b\n", {"weight": True}, "has no weights"),
        ("a.graph", "3 2\n2\n1 3\n2\n", {"weight": True}, "has no weights"),
        ("out.a", "% sym dynamic\n1 2 1 5\n", {"weight": True}, "has no weights"),
        ("out.a", "% sym posweighted\n1 2 1\n", {"time": True}, "has no times"),
        ("a.mtx", DIRECTED["a.mtx"], {"weight": "value"}, "pass --weight alone"),
        ("a.mtx", DIRECTED["a.mtx"], {"time": True}, "no times"),
        ("a.gml", DIRECTED["a.gml"], {"weight": "wieght"}, "Did you mean 'weight'"),
        ("a.gml", DIRECTED["a.gml"], {"node_features": True}, "has no node features"),
        ("a.csv", "user,item\n1,1\n", {"directed": True}, "both bipartite and directed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_lacks_what_is_asked_for_says_so(load, name, content, options, message):
    with pytest.raises(tp.TplinkError, match=message):
        load(content, name, **options)


def test_examples_have_their_own_weights():
    graph = tp.load("example:lesmis", weight=True, directed=True, device="cpu")
    assert (graph.num_edges, graph.weights.sum()) == (508, 2 * nx.les_miserables_graph().size("weight"))


FEATURES = pd.DataFrame(
    {"name": ["c", "a", "b", "lone"], "size": [3, 1, 2, 4], "is_old": [True, False, False, True]}
)
SORTED_FEATURES = [[1, 0], [2, 0], [3, 1], [4, 1]]
FEATURE_FILES = {
    "x.csv": FEATURES.to_csv(index=False),
    "numbered.csv": FEATURES.to_csv(sep=";"),
    "corner.csv": FEATURES.set_index("name").rename_axis(None).to_csv(),
    "by-r.txt": '"size" "is_old"\n"c" 3 TRUE\n"a" 1 FALSE\n"b" 2 FALSE\n"lone" 4 TRUE\n',
    "bare.txt": "# no header\nc 3 1\na 1 0\nb 2 0\nlone 4 1\n",
    "titled.csv": "Features of 2026,,,\n\nname,size,old,\nc,3,1,\na,1,0,\nb,2,0,\nlone,4,1,\n",
    "x.xlsx": written(lambda stream: FEATURES.to_excel(stream, index=False)),
    "offset.xlsx": written(lambda stream: FEATURES.to_excel(stream, index=False, startrow=2, startcol=2)),
    "years.csv": "Gene,2020,2021\nc,3,1\na,1,0\nb,2,0\nlone,4,1\n",
    "total.csv": FEATURES.to_csv(index=False) + "Total,10,2\n",
    "x.parquet": written(FEATURES.set_index("name").to_parquet),
    "index.parquet": written(FEATURES.set_index("name").rename_axis(None).to_parquet),
    "sorted.parquet": written(FEATURES.sort_values("name").to_parquet),
    "lists.parquet": written(pd.DataFrame({"id": ["a", "b", "c", "lone"], "x": SORTED_FEATURES}).to_parquet),
    "x.jsonl": FEATURES.to_json(orient="records", lines=True),
}


@pytest.fixture
def with_features(load, tmp_path):
    def load_both(name, content, links="a b\nb c\n"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load(links, node_features=tmp_path / name)

    return load_both


@pytest.mark.parametrize("name", FEATURE_FILES)
def test_features_from_a_table(with_features, name):
    graph = with_features(name, FEATURE_FILES[name])
    assert (list(graph.nodes), graph.node_features.tolist()) == (["a", "b", "c", "lone"], SORTED_FEATURES)


@pytest.mark.parametrize("header", ["", "id,0,1\n", ",0,1\n", "paper,w1,w2\n", "node,1,2\n"])
def test_features_of_numbered_nodes(with_features, header):
    graph = with_features("x.csv", header + "0,1,0\n1,2,0\n2,3,1\n3,4,1\n", "0 1\n1 2\n")
    assert graph.node_features.tolist() == SORTED_FEATURES


def test_features_from_a_matrix(with_features):
    dense = written(lambda stream: np.save(stream, SORTED_FEATURES))
    sparse = written(lambda stream: scipy.sparse.save_npz(stream, scipy.sparse.coo_array(SORTED_FEATURES)))
    assert with_features("x.npy", dense, "0 1\n1 2\n").node_features.tolist() == SORTED_FEATURES
    assert with_features("x.npz", sparse, "0 1\n1 2\n").node_features.toarray().tolist() == SORTED_FEATURES


def test_features_in_the_file_of_the_graph(load):
    graph = nx.Graph([("a", "b"), ("b", "c")])
    for name, size, is_old in FEATURES.to_numpy().tolist():
        graph.add_node(name, size=size, colour="red", is_old=is_old)
    for name, write in [("a.graphml", nx.write_graphml), ("a.gexf", nx.write_gexf), ("a.gml", nx.write_gml)]:
        features = load(written(partial(write, graph)), name, node_features=True).node_features
        assert sorted(features.T.tolist()) == sorted(np.transpose(SORTED_FEATURES).tolist())
    arrays = written(lambda stream: np.savez(stream, edge_index=[[0, 1, 2], [1, 2, 0]], x=SORTED_FEATURES))
    assert load(arrays, "a.npz", node_features=True).node_features.tolist() == SORTED_FEATURES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,size,city\na,1,Rome\n", "line 2.*column 'city'.*'Rome'"),
        ("name,size,age\na,1,2\nb,,2\n", "line 3.*column 'size' lacks a feature"),
        ("name,size,age\na,1,2\nb,1\n", "line 3.*have 3 fields"),
        ("name,size,age\na,1\nb,1,2\n", "line 2.*have 3 fields"),
        ("name,size\na,1\n,2\n", "line 3.*does not start with a node"),
        ("a\nb\n", "has no features"),
        ("name,size\n", "has no features"),
    ],
)
def test_bad_features_name_their_line(with_features, content, message):
    with pytest.raises(tp.TplinkError, match=message):
        with_features("x.csv", content)


def test_real_files(data):
    expected = rows(tp.load("example:lesmis", weight=True, device="cpu"))
    for name in ("lesmis.gml", "lesmis.graphml", "gephi_LesMis.gexf", "out.moreno_lesmis", "nodelink.json"):
        graph = tp.load(data / "formats" / name, weight=True, device="cpu")
        assert sorted(graph.weights) == sorted(weight for *_, weight in expected)
    heart = data / "heart"
    graph = tp.load(
        heart / "citeseer_train_pos.tsv", node_features=heart / "citeseer_features.npz", device="cpu"
    )
    assert (graph.num_nodes, graph.node_features.shape, graph.node_features.nnz) == (
        3327,
        (3327, 3703),
        105_165,
    )
