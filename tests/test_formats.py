"""Files other than plain edge lists, conditions on rows, and what is written."""

import gzip
import io
import json
import logging
import pickle
import time

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import tplink as tp

PATH = {(1, 2), (2, 3)}


def links(graph):
    return set(map(tuple, graph.to_pandas().astype(object).values.tolist()))


def workbook(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"s{number}")
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def saved(save, *arguments, **options):
    save(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


PUBLISHED = {
    "511145.protein.physical.links.v12.0.txt": (3043, 42658),
    "USAir.mat": (332, 2126),
    "bio-yeast-protein-inter.edges": (1870, 2203),
    "ca-GrQc.txt": (5242, 14484),
    "lesmis.gml": (77, 254),
    "lesmis.graphml": (77, 254),
    "lesmis.net": (77, 254),
    "lp_afiro.mtx": ((27, 51), 102),
    "nr_admat_dgc.txt": ((26, 54), 90),
    "out.moreno_crime_crime": ((829, 551), 1476),
    "out.moreno_lesmis": (77, 254),
    "out.sociopatterns-infectious": (410, 2765),
    "out.ucidata-zachary": (34, 78),
    "ratings.dat": ((3794, 3096), 10000),
    "soc-dolphins.mtx": (62, 159),
    "west0067.mtx": (67, 287),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_files(data, name):
    graph = tp.load(data / "formats" / name)
    assert (graph.num_nodes, graph.num_edges) == PUBLISHED[name]
    if name.startswith("lesmis"):
        assert ("Myriel", "Napoleon") in links(graph)


def test_times_of_published_files(data):
    rows = pd.read_csv(data / "formats/out.sociopatterns-infectious", sep=" ", comment="%", header=None)
    first = rows.groupby([rows[[0, 1]].min(axis=1), rows[[0, 1]].max(axis=1)])[3].min()
    train, probe = tp.split(tp.load(data / "formats/out.sociopatterns-infectious", time=True), method="time")
    assert first[sorted(links(train))].max() < first[list(map(tuple, probe.values))].min()


MATRIX = scipy.sparse.csr_array(([1.0, 0.5, 0], ([0, 2, 0], [1, 1, 3])), shape=(4, 4))
GML = """graph [ node [ id 0 label "é" ] node [ id 1 label "b" ]
edge [ source 0 target 1 ] edge [ source 1 target 0 ] ]"""
NAMED = nx.Graph([("007", "NA"), ("NA", "Zoë")])


@pytest.mark.parametrize(
    ("name", "content", "nodes", "expected"),
    [
        ("a.mtx", saved(scipy.io.mmwrite, MATRIX), 4, PATH),
        ("a.mtx.gz", gzip.compress(saved(scipy.io.mmwrite, MATRIX.toarray())), 4, PATH),
        ("a.txt", "\ufeff%MatrixMarket matrix coordinate pattern symmetric\r3 3 2\r2 1\r3 2", 3, PATH),
        ("a.mat", saved(scipy.io.savemat, {"net": MATRIX, "labels": np.eye(4), "title": "x"}), 4, PATH),
        ("a.mat", saved(scipy.io.savemat, {"Problem": {"A": MATRIX, "name": "x"}}), 4, PATH),
        ("a.mat", saved(scipy.io.savemat, {"edges": [[1.0, 2], [2, 3], [1, 2]]}), 3, PATH),
        ("a.npz", saved(scipy.sparse.save_npz, MATRIX), 4, {(0, 1), (1, 2)}),
        ("a.npz", saved(np.savez, edge_index=[[1, 2, 3], [2, 3, 2]], x=np.eye(3)), 3, PATH),
        ("a.npy", saved(np.save, [[0, 1, 0], [0, 0, 1]]), (2, 3), {(0, 1), (1, 2)}),
        ("a.gml", GML, 2, {("b", "é")}),
        ("a.gml", GML.replace("é", "b"), 2, {(0, 1)}),
        ("a.graphml", saved(lambda file: nx.write_graphml(NAMED, file)), 3, set(NAMED.edges)),
        ("a.gexf", saved(lambda file: nx.write_gexf(NAMED, file)), 3, set(NAMED.edges)),
        ("a.net", saved(lambda file: nx.write_pajek(NAMED, file)), 3, set(NAMED.edges)),
        ("a.net", "% c\n*Vertices 4\n*Arcslist\n2 1 3\n", 4, PATH),
        ("a.net", "*vertices 3\n*matrix\n0 1 0\n0 0 2\n0 0 0\n", 3, PATH),
        (
            "a.net",
            '*Vertices 3 1\n1 "a b"\n2 "a b"\n3 c\n*Edges\n1 2\n3 1\n',
            (1, 2),
            {("a b", "a b"), ("a b", "c")},
        ),
        ("a.dat", "1::1::5::978\n2::1::3::979\n", (2, 1), {(1, 1), (2, 1)}),
        ("a.txt", "std::a std::b\n", 2, {("std::a", "std::b")}),
        ("a.csv", ",a,b,c\na,0,1,0\nb,1,0,0\nc,0,0,0\n", 3, {("a", "b")}),
        ("a.csv", "Table 1\n\ndrug;p;q;r\nx;0;1;\ny;1;0;0\n", (2, 3), {("x", "q"), ("y", "p")}),
        ("a.txt", '"1" "2" "3"\n"1" 0 1 0\n"2" 1 0 1\n"3" 0 1 0\n', 3, PATH),
        ("a.csv", ",e1,e2\nann,1,0\nbob,1,1\n", (2, 2), {("ann", "e1"), ("bob", "e1"), ("bob", "e2")}),
        ("a.txt", "0 0 0 0\n0 0 1 0\n0 1 0 1.0e+00\n0 0 1 0\n", 4, PATH),
        ("a.csv", "user,item,seen,liked\nann,1,0,1\nbob,0,1,1\n", (2, 2), {("ann", 1), ("bob", 0)}),
        ("a.csv", "a,b,c,d\n0,1,0,0\n1,0,0,0\n0,0,0,0\n0,0,0,0\n", 4, {("a", "b")}),
        (
            "a.csv",
            "Drug,Target1,Target2,Target3,\nd,1,0,NA,\ne,-,True,False,\n",
            (2, 3),
            {("d", "Target1"), ("e", "Target2")},
        ),
        ("a.txt", "0 0 0 0\n0 0 2.5 0\n0 2.5 0 7\n0 0 7 0\n", 4, PATH),
        (
            "a.xlsx",
            workbook(
                [[], [None, None, "p", "q", "r"], [None, "x", 0, 1, 0, None, "note"], [None, "y", 1, 0, 0]]
            ),
            (2, 3),
            {("x", "q"), ("y", "p")},
        ),
        ("a.csv", ",0,1,2\n0,1,2,0.5\n1,2,3,0.1\n2,1,2,0.3\n", 3, PATH),
        ("a.csv", ",a,b,weight\n0,1,2,1\n1,2,3,1\n", 3, PATH),
        ("a.txt", '"from" "to"\n"4" 1 2\n"9" 2 3\n', 3, PATH),
        ("a.txt", '"V1" "V2"\n"1" "a" "b"\n"2" "b" "a"\n', 2, {("a", "b")}),
        ("a.csv", "user_id,rating,movie_id\n1,5,2\n2,4,3\n", (2, 2), PATH),
        ("a.csv", "source,,target\n1,,2\n2,,3\n", 3, PATH),
        ("a.csv", "Details,,Values\nsource,target,score\na,b,1\nb,a,2\n", 2, {("a", "b")}),
        ("a.csv", ",p,,q,r\nx,0,,1,0\ny,0,,0,1\n", (2, 3), {("x", "q"), ("y", "r")}),
        ("a.sif", "a pp b\n", 2, {("a", "b")}),
        ("a.txt", "a b {'weight': 1.5, 'color': 'r'}\n", 2, {("a", "b")}),
        ("a.npy", saved(np.save, [[1, 2, 5], [2, 3, 0.5]]), 3, PATH),
        ("a.net", "# c\n*Network n\n*Vertices 3\n*Edges\n1 2\n2 3\n*Cluster c\n*Vertices 1\n2\n", 3, PATH),
        (
            "a.parquet.gzip",
            saved(pd.DataFrame({"u": [1, 2], "v": [2, 3], "k": 9}).set_index("u").to_parquet, index=True),
            3,
            PATH,
        ),
        ("a.csv", "My network\n,1,2\n,2,3\n", 3, PATH),
        (
            "a.xlsx",
            workbook([["Network"], [], [None, "From", "To"], [None, 1, 2.0], [None, "2", 3]], [[7, 8]]),
            3,
            PATH,
        ),
        (
            "a.xlsx",
            workbook([[None, "p", "q", "r"], ["x", 0, 1, 0], ["y", 0, 0, 1]]),
            (2, 3),
            {("x", "q"), ("y", "r")},
        ),
        (
            "a.parquet",
            saved(pd.DataFrame({"w": 0.5, "source": [1, 2, None], "target": [2, 3, 4]}).to_parquet),
            3,
            PATH,
        ),
        ("a.tsv.zst", pa.compress(b"1\t2\n2\t3\n", "zstd", asbytes=True), 3, PATH),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_formats(load, name, content, nodes, expected):
    graph = load(content, name)
    assert (graph.num_nodes, links(graph)) == (nodes, expected)


BIOGRID = """#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\t\
Symbol A\tSymbol B\tOrganism\tScore
103\t6416\t2318\tMAP2K4\tFLNC\t9606\t-
117\t84665\t88\tMYPN\tACTN2\t9606\t0.9
183\t90\t-\tACVR1\t-\t9606\t0.7
278\t2624\t-\tGata2\t-\t10090\t0.2
"""


def test_biogrid(load, caplog):
    assert links(load(BIOGRID)) == {(2318, 6416), (88, 84665)}
    (note,) = caplog.messages
    assert "4 nodes and 2 links from 4 rows" in note
    assert "dropped 2 rows with an empty name or -" in note
    assert links(load(BIOGRID, columns=["Symbol A", "symbol b"], where=["Organism=9606", "Score > 0.5"])) == {
        ("ACTN2", "MYPN")
    }


ROWS = "a;b;score;kind;day\n1;2;0,5;x;2020-01-05\n2;3;10;y z;2021-03-01 10:00\n3;4;;x;NA\n"


@pytest.mark.parametrize(
    ("where", "sources"),
    [
        ("score>=0.5", [1, 2]),
        ("score<9", [1]),
        ("score==10.0", [2]),
        ("3!=10", [1, 3]),
        ("kind = 'y z'", [2]),
        ("KIND!=x", [2]),
        ("day=2021-03-01", [2]),
        ("day<=2021-03-01", [1, 2]),
    ],
)
def test_conditions(load, where, sources):
    assert sorted(x for x, _ in links(load(ROWS, where=where))) == sources
    parquet = saved(pd.read_csv(io.StringIO(ROWS), sep=";", decimal=",").to_parquet)
    assert sorted(x for x, _ in links(load(parquet, "a.parquet", where=where))) == sources


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a file was unpickled",)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", ROWS, {"where": "score=>1"}, "cannot read the condition"),
        ("a.csv", ROWS, {"where": "scor>1"}, "Did you mean 'score'"),
        ("a.csv", ROWS, {"where": "kind>1"}, "line 2.*'x', which cannot be compared"),
        ("a.csv", ROWS, {"where": "kind>x"}, "needs a number"),
        ("a.csv", ROWS, {"where": "score>99"}, "no row meets 'score>99'"),
        ("a.csv", ROWS.replace("0,5", "1,234"), {"where": "score>2"}, "line 2.*decimals or thousands"),
        ("a.csv", "user,m1,m2,m3\nann,5,0,3\nbob,1,4,0\n", {}, "may start a matrix"),
        ("a.parquet", saved(nx.to_pandas_adjacency(NAMED).to_parquet), {}, "looks like a matrix"),
        ("a.txt", "1 2 3\n2 1 3\n3 1 2 4\n4 3 5\n", {}, "adjacency list"),
        ("a.txt", "1 2 3 4 5\n2 3 4 5 6\n", {}, "transpose"),
        ("a.net", "*Vertices 2\n*Links\n1 2\n", {}, "line 2"),
        ("a.mat", saved(scipy.io.savemat, {"A": np.eye(3), "X": MATRIX[:, :3]}), {}, "pick one"),
        ("a.csv", ",p,q,r\nx,0,1,0\ny,1,#DIV/0!,1\nz,0,0,1\n", {}, "line 3.*other cells"),
        ("a.csv", ",p,q,r\nx,0,1,0\ny,1,0,1\nTotal,1,1,1\n", {}, "line 4.*a total"),
        ("a.gml", GML, {"where": "w>1"}, "has no columns"),
        (
            "a.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n1000000000000 1000000000000 1\n1 2\n",
            {},
            "claims 1,000,000,000,000 nodes",
        ),
        (
            "a.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n9 9 1000000000000\n1 2\n",
            {},
            "too short",
        ),
        ("a.mtx", "%%MatrixMarket matrix coordinate pattern general\n9 9 2\n1 2\n", {}, "cannot read"),
        ("a.mtx", "3 3 1\n1 2\n", {}, "does not start with"),
        ("a.net", "*Vertices 1000000000000\n*Edges\n1 2\n", {}, "claims 1,000,000,000,000 nodes"),
        ("a.net", "*Vertices 2000000000\n*Edges\n1 2\n", {"memory": "4G"}, "needs about"),
        ("a.net", "*Vertices 2\n*Edges\n1 3\n", {}, "outside 1 to 2"),
        ("a.net", "*Vertices 2\n*Edges\n1 b\n", {}, "line 3"),
        (
            "a.npz",
            saved(scipy.sparse.save_npz, scipy.sparse.coo_array((10**12, 10**12))),
            {},
            "holds at most",
        ),
        ("a.npz", saved(np.savez, a=np.eye(3), b=np.eye(3)), {}, "pick one"),
        ("a.npz", saved(np.savez, edges=np.array([Trap()])), {}, "cannot read"),
        ("a.npy", pickle.dumps(Trap()), {}, "not a NumPy file"),
        ("a.pkl", pickle.dumps(Trap()), {}, "cannot read .pkl files"),
        ("a.xlsx", workbook([[1, 2]]), {"part": "s1"}, "unknown sheet 's1'"),
        ("a.gz", gzip.compress(b"x" * 2**26, 1), {}, "line 1: longer than"),
        ("a.csv", ",a,b,c\nx,0,1,0\n" + "y,1,0,0\n" * 300 + "z,1,0\n", {}, "line 303.*whole row"),
        ("a.parquet", saved(pd.DataFrame({"a": [0.5], "b": [1]}).to_parquet), {}, "the float 0.5"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_refusals(load, name, content, options, message):
    start = time.perf_counter()
    with pytest.raises(tp.TplinkError, match=message):
        load(content, name, **options)
    assert time.perf_counter() - start < 10


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlsx", workbook([[1, 2]])),
        ("a.parquet", saved(pd.DataFrame({"a": [1], "b": [2]}).to_parquet)),
        ("a.npz", saved(scipy.sparse.save_npz, MATRIX)),
        ("a.mat", saved(scipy.io.savemat, {"net": MATRIX})),
        ("a.gml", GML.encode()),
        ("a.graphml", saved(lambda file: nx.write_graphml(NAMED, file))),
        ("a.zst", pa.compress(b"1\t2\n2\t3\n" * 99, "zstd", asbytes=True)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_cut_file_is_refused(load, name, content):
    with pytest.raises(tp.TplinkError, match="cannot read"):
        load(content[:-7], name)


@pytest.mark.parametrize("sep", ["\t", ",", " ", "::"])
def test_any_cut_into_blocks_gives_the_same_graph(load, monkeypatch, caplog, sep):
    caplog.set_level(logging.INFO)
    rows = [f"{i}_{i + 1}_{i % 7}" for i in range(1, 400)]
    oddities = [
        "# note",
        "",
        '"5"_"x y"_3',
        "007_8_3",
        " 9_ 300 _3",
        "-_4_3",
        "from_to_score",
        '"a\nb"_6_3',
        "C#_5_3",
    ]
    for number, line in enumerate(oddities):
        rows.insert(40 * number + 30, line)
    content = "\n".join(["from_to_score", *rows]).replace("_", sep)
    whole = links(load(content, where="score>0"))
    assert {("007", "8"), ("5", "x y"), ("300", "9"), ("6", "a\nb"), ("5", "C#"), ("1", "2")} < whole
    for size in (7, 50, 300):
        monkeypatch.setattr("tplink.io.lines.FIRST_BLOCK", 100)
        monkeypatch.setattr("tplink.io.lines.BLOCK", size)
        assert links(load(content, where="score>0")) == whole
        with pytest.raises(tp.TplinkError, match=r"line 411: '77' is too short"):
            load(content + "\n77\n1" + sep + "2")
    assert len(set(caplog.messages)) == 1


ODD = [
    "NA",
    "null",
    "007",
    "1e3",
    "SEPT2",
    "=A1",
    "#N/A",
    "%x",
    "_x0041_",
    "2020-01-01",
    "[b]$x$",
    "TRUE",
    "1.0",
]
NAMES = st.sampled_from(ODD) | st.text("ab7 ,;:|\t\"'\\#é東<&\x01", min_size=1, max_size=5).map(
    lambda name: f"n{name}."
)
LINKS = st.sets(st.tuples(NAMES, NAMES).filter(lambda pair: pair[0] < pair[1]), min_size=1, max_size=6)


@pytest.mark.parametrize("suffix", ["tsv", "csv", "csv.gz", "parquet", "jsonl", "jsonl.gz", "xlsx"])
@settings(max_examples=25)
@given(rows=LINKS)
def test_odd_names_go_out_and_back(tmp_path_factory, suffix, rows):
    tp.save(tp.Graph(list(rows)).to_pandas(), file := tmp_path_factory.getbasetemp() / f"odd.{suffix}")
    assert links(tp.load(file)) == rows


@pytest.mark.parametrize("kind", ["gml", "graphml", "gexf"])
@settings(max_examples=25)
@given(rows=LINKS.filter(lambda rows: "\\x01" not in repr(rows)))
def test_odd_names_come_from_networkx(tmp_path_factory, kind, rows):
    getattr(nx, f"write_{kind}")(nx.Graph(list(rows)), file := tmp_path_factory.getbasetemp() / f"odd.{kind}")
    assert links(tp.load(file)) == rows


@pytest.mark.parametrize("suffix", ["tsv", "parquet", "jsonl", "xlsx"])
@pytest.mark.parametrize("big", [2**53 + 1, 10**25 + 1])
def test_large_integers_go_out_and_back(tmp_path, suffix, big):
    tp.save(tp.Graph([(1, big)]).to_pandas(), tmp_path / f"a.{suffix}")
    assert links(tp.load(tmp_path / f"a.{suffix}")) == {(1, big)}


def test_names_are_text_cells_and_scores_keep_their_digits(tmp_path):
    table = pd.DataFrame({"source": ["=A1", "SEPT2"], "target": [7, 8], "score": [1.5e-30, np.nan]})
    for suffix in ("xlsx", "jsonl"):
        tp.save(table, tmp_path / f"a.{suffix}")
    row = openpyxl.load_workbook(tmp_path / "a.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in row] == [("=A1", "s"), ("7", "s"), (1.5e-30, "n")]
    assert [*map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())] == [
        {"source": "=A1", "target": 7, "score": 1.5e-30},
        {"source": "SEPT2", "target": 8, "score": None},
    ]
    with pytest.raises(tp.TplinkError, match="at most 1,048,575 rows"):
        tp.save(pd.DataFrame({"source": range(2**20)}), tmp_path / "a.xlsx")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active.max_row == 3


@pytest.mark.parametrize("labelled", [False, True])
def test_a_wide_weighted_matrix_is_known_by_its_first_rows(load, labelled):
    ring = nx.to_pandas_adjacency(nx.cycle_graph([f"n{i}" if i % 2 else f"m{i}" for i in range(400)])) / 3
    graph = load(ring.to_csv(index=labelled, header=labelled, index_label="gene"))
    assert (graph.num_nodes, graph.num_edges) == (400, 400)


def test_conditions_name_the_columns_of_movielens(tmp_path):
    file = tmp_path / "ratings.dat"
    file.write_text("1::7::5::100\n1::8::3::200\n2::7::4::300\n")
    assert tp.load(file, where="rating>=4").to_pandas().values.tolist() == [[1, 7], [2, 7]]
    assert tp.load(file, where=["rating>=4", "time<300"]).to_pandas().values.tolist() == [[1, 7]]
