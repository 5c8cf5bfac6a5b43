"""A file gives the graph that it means, or an error that says what is in doubt and how to settle it."""

import gzip
import io
import json
import logging
import tarfile
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import tplink as tp
from test_formats import links, saved, workbook
from tplink.cli.main import main
from tplink.cli.reading_options import FORMATS as FORMATS_IN_HELP
from tplink.graph.sides import TWO_KINDS
from tplink.io.detect import FORMATS

CASES = Path(__file__).with_name("cases")
EXPECTED = pd.read_csv(CASES / "EXPECTED.tsv", sep="\t", dtype=str, keep_default_na=False).values.tolist()
PATH = {(1, 2), (2, 3)}
WOOD = {("elm", "oak"), ("ash", "elm")}


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: f"{case[0]} {case[1]}".strip())
def test_cases(request, case):
    name, written_options, nodes, num_links, error_names, _ = case
    is_published = name.startswith("data/")
    file = request.getfixturevalue("data") / name.removeprefix("data/") if is_published else CASES / name
    options = {
        key: value or True for key, _, value in (text.partition("=") for text in written_options.split())
    }
    try:
        graph = tp.load(file, device="cpu", **options)
    except tp.TplinkError as error:
        assert error_names and error_names in str(error).replace(str(file), "")
        return
    assert str(graph.num_edges) == num_links
    assert nodes in ("", "+".join(map(str, np.atleast_1d(graph.num_nodes))))


@pytest.mark.parametrize(
    ("name", "options", "sizes"),
    [
        ("triples.tsv", {"columns": [1, 3]}, (5, 4)),
        ("time-first.dat", {"columns": [2, 3]}, (4, 3)),
        ("counts-first.txt", {"header": True}, (5, 4)),
        ("counts-first.txt", {"header": False}, (5, 5)),
        ("hash-name.tsv", {"comments": False}, (4, 3)),
        ("exponent-ids.csv", {"format": "edges"}, (4, 2)),
        ("day-or-month.csv", {"time": "date", "time_format": "%d/%m/%Y"}, (3, 2)),
        ("labelled.csv", {"labels": False}, (4, 4)),
        ("labelled.csv", {"where": "label=0"}, (3, 2)),
        ("user-artist.dat", {"bipartite": False}, (4, 3)),
    ],
)
def test_the_advice_works(name, options, sizes):
    graph = tp.load(CASES / name, **options)
    assert (graph.num_nodes, graph.num_edges) == sizes


def archive(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as zipped:
        for name, content in members.items():
            zipped.writestr(name.replace("_", "."), content)
    return buffer.getvalue()


def tarred(**members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:bz2") as tar:
        for name, content in members.items():
            entry = tarfile.TarInfo("net/" + name.replace("_", "."))
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content.encode()))
    return buffer.getvalue()


LONE = nx.Graph({"elm": ["oak", "ash"], "yew": []})
TABLE = pd.DataFrame(sorted(WOOD), columns=["source", "target"])
TIMED = np.array([[n, n + 1, 5, 1000 + n] for n in range(20)])
WEIGHTED = "0 2.5 0 0\n0 0 7 0\n0 1 0 0\n0 0 0 0\n"
YED = """<graphml xmlns:y="y"><graph><node id="n0"><data key="g"><y:Shape><y:NodeLabel>oak</y:NodeLabel>
</y:Shape></data></node><node id="n1"><data key="g"><y:NodeLabel>elm</y:NodeLabel><node id="x"/></data></node>
<edge source="n0" target="n1"/></graph></graphml>"""
READ = [
    ("a.sif", "big oak\tpp\tred elm\nyew\n", {}, 3, {("big oak", "red elm")}),
    ("a.sif", "oak 1 elm\nelm -1 ash\n", {}, 3, WOOD),
    ("a.sif", "oak elm\nelm ash\n", {}, 3, WOOD),
    ("a.sif", "oak pp elm\nelm pp ash\nash pd yew\n", {"where": "2=pp"}, 3, WOOD),
    ("a.sif", "source\tinteraction\ttarget\noak\tpp\telm\nelm\tpp\tash\n", {}, 3, WOOD),
    ("a.adjlist", saved(lambda file: nx.write_adjlist(LONE, file)), {}, 4, WOOD),
    ("a.txt", "elm: oak, ash\nyew:\n", {"format": "adjacency"}, 4, WOOD),
    ("a.csv", "node,neighbours\nelm,oak,ash\nyew,,\n", {"format": "adjacency"}, 4, WOOD),
    ("a.xlsx", workbook([["elm", "oak", "ash"], ["yew"]]), {"format": "adjacency"}, 4, WOOD),
    ("a.graph", "% c\n4 2\n2\n1 3\n2\n\n", {}, 4, PATH),
    ("a.graph", "4 2\n\n3\n2 4\n3\n", {}, 4, {(2, 3), (3, 4)}),
    ("a.graph", "3 2 1\n2 9\n1 9 3 8\n2 8\n", {}, 3, PATH),
    ("a.txt", "3 2 111 2\n7 5 5 2 9\n7 5 5 1 9 3 8\n7 5 5 2 8\n", {"format": "metis"}, 3, PATH),
    ("a.graph", "3 3\n2 3\n1 3\n1 2\n", {}, 3, PATH | {(1, 3)}),
    ("a.graph", "1 2\n2 3\n", {}, 3, PATH),
    ("a.gr", "c\np sp 4 2\nn 1 s\na 1 2 9\na 3 2 9\n", {}, 4, PATH),
    ("a.gr", "p tw 3 2\n1 2\n2 3\n", {}, 3, PATH),
    ("a.json", json.dumps(nx.node_link_data(LONE, edges="links")), {}, 4, WOOD),
    ("a.json", json.dumps(nx.node_link_data(LONE, edges="edges")), {}, 4, WOOD),
    ("a.cyjs", json.dumps(nx.cytoscape_data(LONE)), {}, 4, WOOD),
    ("a.json", '{"nodes":[{"id":"a"},{"id":"b"}],"links":[{"source":0,"target":1}]}', {}, 2, {("a", "b")}),
    ("a.json", '{"graph":{"nodes":{"a":{},"b":{}},"edges":[{"from":"a","to":"b"}]}}', {}, 2, {("a", "b")}),
    ("a.json", "[[1, 2, 0.5], [2, 3, 1]]", {}, 3, PATH),
    ("a.json", '[["source", "target"], [1, 2], [2.0, 3]]', {}, 3, PATH),
    ("a.json", TABLE.to_json(), {}, 3, WOOD),
    ("a.json", TABLE.to_json(orient="split"), {}, 3, WOOD),
    ("a.json", TABLE.to_json(orient="records", lines=True), {}, 3, WOOD),
    ("a.txt", TABLE.to_json(orient="records"), {}, 3, WOOD),
    ("a.xml", saved(lambda file: nx.write_graphml(LONE, file)), {}, 4, WOOD),
    ("a.graphml.gz", gzip.compress(YED.encode()), {}, 2, {("elm", "oak")}),
    ("a.txt", saved(lambda file: nx.write_gml(LONE, file)), {}, 4, WOOD),
    (
        "a.gexf",
        '<gexf><graph><nodes><node id="a"><nodes><node id="b"/></nodes></node></nodes></graph></gexf>',
        {},
        2,
        set(),
    ),
    ("out.a", "% asym dynamic\n1 2 +1 1\n2 1 +1 2\n1 2 -1 3\n2 3 +1 9\n2 3 -1 5\n2 3 +1 4\n", {}, 3, PATH),
    ("out.a", "% bip unweighted\n1 2\n2 3\n", {"bipartite": False}, 3, PATH),
    ("a.zip", archive(README_txt="Hello", edges_csv="1,2\n2,3\n"), {}, 3, PATH),
    ("a.zip", archive(readme_html="<p>", a_sif="1 pp 2\n2 pp 3\n4\n"), {}, 4, PATH),
    ("a.zip", archive(nodes_csv="1\n", edges_csv="1,2\n2,3\n"), {"part": "edges.csv"}, 3, PATH),
    ("a.tar.bz2", tarred(README_a="x", meta_a="x", out_a="% sym unweighted\n1 2\n2 3\n"), {}, 3, PATH),
    ("a.xlsx", workbook([["Notes"]], [["a", "b"], [1, 2], [2, 3]]), {"columns": ["a", "b"]}, 3, PATH),
    ("a.xlsx", workbook([["Id", "Label"], [1, "x"]], [["Source", "Target"], [1, 2], [2, 3]]), {}, 3, PATH),
    ("a.xlsx", workbook([], [["oak", "elm"], ["elm", "ash"]]), {}, 3, WOOD),
    ("a.npy", saved(np.save, TIMED), {}, 21, {(n, n + 1) for n in range(20)}),
    ("a.npy", saved(np.save, TIMED[[1, 2, 1, 2, 1]]), {"format": "edges"}, 3, PATH),
    ("a.txt", WEIGHTED, {}, 4, {(0, 1), (1, 2)}),
    ("a.txt", "0 1 0\n1 0 1\n0 1 0\n", {"format": "matrix"}, 3, {(0, 1), (1, 2)}),
    ("a.csv", "user,m1,m2,m3\nann,5,0,0\n", {"format": "matrix"}, (1, 3), {("ann", "m1")}),
    ("a.txt", "1 2 1 100\n2 3 1 200\n1 2 1 300\n3 2 1 400\n", {}, 3, PATH),
    ("a.txt", "oak near elm\nelm near ash\n", {}, 3, WOOD),
    ("a.txt", "1 likes 2\n2 likes 3\n", {}, 3, PATH),
    ("a.txt", "1 B01 2\n2 B01 5\n", {}, 3, {("1", "B01"), ("2", "B01")}),
    ("a.txt", "a b count\n1 tea 2\n2 tea 5\n", {}, 3, {("1", "tea"), ("2", "tea")}),
    ("a.txt", "subject,predicate,object\noak,a,elm\nelm,b,ash\n", {}, 3, WOOD),
    ("a.txt", "SRC DST 0.9\nEGF GRB2 0.5\n", {}, 4, {("DST", "SRC"), ("EGF", "GRB2")}),
    ("a.txt", "5 3\n5 3\n1 2\n2 3\n", {"header": True}, 4, PATH | {(3, 5)}),
    ("a.tsv", "the\t,\n,\t;\n", {}, 3, {(",", "the"), (",", ";")}),
    ("a.csv", "source,target,label\n1,2,0\n2,3,2\n", {}, 3, PATH),
    ("a.csv", "source,target,label\n1,2,0\n2,3\n", {}, 3, PATH),
    ("a.csv", "source,target,Label\n1,2,1.0\n2,3,1.00e+00\n3,4,0.0\n", {}, 4, PATH),
    ("a.jsonl", '{"a":1,"b":2,"label":true}\n{"a":2,"b":3,"label":false}\n', {}, 3, {(1, 2)}),
]
REFUSED = [
    ("a.sif", "oak pp elm\nelm pp\n", "line 2.*lacks a relation or a target"),
    ("a.graph", "3 2\n2\n1 4\n2\n", "line 3.*outside 1 to 3"),
    ("a.graph", "3 5\n2\n1 3\n2\n", "claims 5 links"),
    ("a.col", "p edge 3 5\ne 1 2\n", "claims 5 links"),
    ("a.col", "p edge 3000000000 1\ne 1 2\n", "holds at most"),
    ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 1 5\n3 2 5\n", "size line"),
    ("a.txt", "// c\nstrict digraph {\n a -> b\n}\n", "DOT"),
    ("a.txt", "DL n=2\nformat = edgelist1\ndata:\n1 2\n", "UCINET"),
    ("a.txt", "# oak\nelm\nash\n# elm\nash\n", "LGL"),
    ("a.txt", "<!DOCTYPE html>\n<html> <body>", "HTML"),
    ("a.json", '{"a": 1}', "neither an array"),
    ("a.json", "[" * 100_000, "cannot read"),
    ("a.graphml", '<!DOCTYPE g [<!ENTITY a "b">]><graphml/>', "entities"),
    ("a.graphml", "<graphml><graph><hyperedge/></graph></graphml>", "hyperedge"),
    ("a.zip", archive(a_csv="1,2\n", b_csv="1,2\n"), "'a.csv', 'b.csv'.*--part"),
    ("a.npy", saved(np.save, TIMED[1:7]), "--format edges or --format matrix"),
    ("a.txt", "0 1 0\n1 0 1\n0 1 0\n", "--format matrix"),
    ("a.txt", "0 0 2 0 0\n3 0 0 0 1\n0 4 0 0 0\n", "--format matrix"),
    ("a.csv", ",a,b,c\na,0,n/a,0\nb,3,0,2.5\nc,0,2.5,0\n", "line 2.*a matrix that has other cells"),
    ("a.txt", "1 tea 5\n2 jam 1\n3 ham 2\n", "--columns 1,3"),
    ("a.csv", "2024-01-01,oak,elm\n2024-01-02,ash,yew\n", "--columns 2,3"),
    ("a.csv", "gene,type,partner,score\na,x,b,1\nc,y,d,2\n", "--columns 1,3"),
    ("a.txt", "3 3 2\n1 2\n2 3\n", "--header"),
    ("a.csv", "1,2.0\n2,3.0\n", "both 2.0 and 2"),
    ("a.csv", "source,target,label\n1,2,0\n", "--no-labels"),
]


@pytest.mark.parametrize(
    ("name", "content", "options", "nodes", "expected"), READ, ids=[case[0] for case in READ]
)
def test_files_that_are_read(load, name, content, options, nodes, expected):
    graph = load(content, name, **options)
    assert (graph.num_nodes, links(graph)) == (nodes, expected)


@pytest.mark.parametrize(("name", "content", "message"), REFUSED, ids=[case[0] for case in REFUSED])
def test_files_that_are_refused(load, name, content, message):
    with pytest.raises(tp.TplinkError, match=message):
        load(content, name)


@pytest.mark.parametrize("name", ["a.sif", "a.adjlist", "a.graph", "a.col"])
def test_lists_span_blocks(load, monkeypatch, name):
    monkeypatch.setattr("tplink.io.lines.FIRST_BLOCK", 30)
    monkeypatch.setattr("tplink.io.lines.BLOCK", 30)
    graph = nx.relabel_nodes(nx.gnm_random_graph(60, 70, seed=1), lambda node: node + 1)
    lists = {node: " ".join(map(str, graph[node])) for node in graph}
    lines = {
        "a.sif": [f"{node} pp {text}" if text else str(node) for node, text in lists.items()],
        "a.adjlist": [f"{node} {text}" for node, text in lists.items()],
        "a.graph": ["60 70", *lists.values()],
        "a.col": ["p edge 60 70", *(f"e {a} {b}" for a, b in graph.edges)],
    }
    assert nx.utils.graphs_equal(load("\n".join(lines[name]) + "\n", name).to_networkx(), graph)


def test_a_first_link_is_kept_however_late_its_node_recurs(load):
    filler = "".join(f"G{n}\tG{n + 1}\n" for n in range(9000))
    assert {("DST", "SRC"), ("G1", "SRC")} < links(load(f"SRC\tDST\n{filler}SRC\tG1\n"))


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("SRC DST\nEGF GRB2\n", "is the header 'SRC DST'"),
        ("a b\n# c d\n", "skipped 1 comment"),
        ("source,target\na,b\n", None),
        ("gene1,gene2,score\na,b,1\n", None),
    ],
)
def test_rows_that_may_be_lost_are_warned_of(load, caplog, content, warning):
    caplog.set_level(logging.WARNING)
    load(content)
    assert warning in caplog.text if warning else not caplog.text


@pytest.mark.parametrize(
    ("header", "is_bipartite"),
    [
        ("user,item", True),
        ("movieId,userId", True),
        ("Drug ID,Protein ID", True),
        ("user_id:token,item_id:token", True),
        ("bait,prey", False),
        ("user,friend", False),
        ("source,target", False),
        ("protein1,protein2", False),
    ],
)
def test_titles_of_two_kinds_make_a_graph_bipartite(load, header, is_bipartite):
    content = f"{header}\n1,1\n1,2\n"
    frame = pd.read_csv(io.StringIO(content))
    for graph in (load(content), load(saved(frame.to_parquet), "a.parquet"), tp.Graph(frame)):
        assert (graph.bipartite, graph.num_edges) == (is_bipartite, 2 if is_bipartite else 1)
    assert not load(content, bipartite=False).bipartite
    assert not tp.Graph(frame, bipartite=False).bipartite


def test_the_manual_and_the_help_list_what_is_known():
    manual = (Path(__file__).parent.parent / "docs/files.md").read_text("utf-8")
    for left, right in TWO_KINDS.items():
        assert f"| {', '.join(left.split())} | {', '.join(right.split())} |" in manual
    assert all(f"`{name}`" in manual for name in FORMATS)
    assert set(FORMATS_IN_HELP.replace(" or ", ", ").split(", ")) == set(FORMATS)


DAYS = pd.to_datetime(["2024-02-03 15:00", "2023-12-25 09:00", "2024-01-15 10:00", "2024-03-02 08:00"])


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%Y/%m/%d",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y%m%d",
    ],
)
def test_dates_in_the_usual_spellings(load, spelling):
    content = pd.DataFrame({"source": range(4), "target": 9, "date": DAYS.strftime(spelling)}).to_csv(
        index=False
    )
    assert load(content, time="date").times.tolist() == [2, 0, 1, 3]
    assert load(content, time="date", time_format=spelling).times.tolist() == [2, 0, 1, 3]
    assert links(load(content, where="date>=2024-02-01")) == {(0, 9), (3, 9)}


@pytest.mark.parametrize(
    ("dates", "options", "message"),
    [
        (["13/01/2024", "01/13/2024"], {}, "--time-format"),
        (["24-01-15", "24-02-03"], {}, "--time-format"),
        (["2024-01-01", "May"], {}, "not 'May'"),
        (["2024-01-01", "2024-01-02"], {"time_format": "%d/%m/%Y"}, "does not fit"),
        (["2024-01-01", "2024-01-02"], {"time_format": "%Q"}, "cannot use the time format"),
    ],
)
def test_dates_in_doubt(load, dates, options, message):
    with pytest.raises(tp.TplinkError, match=message):
        load(f"source,target,date\n1,2,{dates[0]}\n2,3,{dates[1]}\n", time="date", **options)


SQUARE = [(0, 1), (1, 2), (2, 3), (3, 0), (3, 4), (4, 5)]
LABELLED = pd.DataFrame({"u": [0, 0, 1], "v": [2, 5, 5], "label": [1, 0, 0]})


def test_rows_labelled_0_are_the_negatives_of_a_test():
    graph = tp.Graph(SQUARE)
    given = tp.evaluate(graph, "pa", test=[(0, 2)], negatives=[(0, 5), (1, 5)], metrics="auc")
    assert tp.evaluate(graph, "pa", test=LABELLED, metrics="auc").auc.tolist() == given.auc.tolist() == [1]
    assert tp.evaluate(graph, "pa", test=[(1, 3)], valid=LABELLED).attrs == (
        tp.evaluate(graph, "pa", test=[(1, 3)], valid=[(0, 2)]).attrs
    )
    assert (tp.Graph(LABELLED).num_nodes, links(tp.Graph(LABELLED))) == (4, {(0, 2)})
    assert len(tp.score(graph, LABELLED, "pa")) == 3


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tp.save(tp.Graph(SQUARE), "graph.tsv")
    LABELLED.to_csv("labelled.csv", index=False)

    def run(text):
        assert main(text.split()) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out), sep="\t")

    return run


def test_labels_on_the_command_line(command):
    evaluate = "evaluate graph.tsv -i pa --metrics auc --test labelled.csv"
    assert command(evaluate).auc.item() == 1
    assert command(evaluate + " --no-labels").auc.item() < 0.5
    assert len(command("score graph.tsv labelled.csv")) == 3
    everything = "predict graph.tsv -i pa"
    assert len(command(everything)) - len(command(everything + " --exclude labelled.csv")) == 3


def test_pairs_beside_an_adjacency_list_may_be_one_too(command):
    Path("train.txt").write_text("0 0 1\n1 1 2 3\n")
    Path("pairs.txt").write_text("0 2 3\n1 0\n")
    scores = command("score train.txt pairs.txt --format adjacency --bipartite")
    assert scores[["source", "target"]].values.tolist() == [[0, 2], [0, 3], [1, 0]]


def test_the_graph_settles_which_columns_of_pairs_are_names(command):
    Path("pairs.txt").write_text("2024-01-01 0 2\n2024-01-02 1 3\n")
    assert command("score graph.tsv pairs.txt -i cn").cn.tolist() == [2, 2]


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_a_second_relation_is_never_dropped():
    from torch_geometric.data import HeteroData

    for second in [("user", "views", "item"), ("item", "suits", "user")]:
        data = HeteroData()
        data["user"].num_nodes = data["item"].num_nodes = 2
        data["user", "buys", "item"].edge_index = torch.tensor([[0], [1]])
        data[second].edge_index = torch.tensor([[1], [1]])
        with pytest.raises(tp.TplinkError, match="pick one type of link"):
            tp.Graph(data)


@pytest.mark.parametrize(
    "text, expected",
    [
        ("from_id,from_name,to_id,to_name\n1,oak,2,elm\n2,elm,3,ash\n", PATH),
        ("source_id,source_name,target_id,target_name\n1,oak,2,elm\n2,elm,3,ash\n", PATH),
        ("Gene A,Organism A,Gene B,Organism B\noak,9606,elm,9606\nelm,9606,ash,9606\n", WOOD),
        ("gene1,chrom,gene2\noak,17,elm\nelm,17,ash\n", WOOD),
        (",Unnamed: 0,u,v\n0,0,1,2\n1,1,2,3\n", PATH),
        (",Unnamed: 0.1,Unnamed: 0,u,v\n0,0,0,1,2\n1,1,1,2,3\n", PATH),
        ('"","V1","V2","V3"\n"1",0,1,0\n"2",1,0,1\n"3",0,1,0\n', PATH),
    ],
)
def test_columns_that_describe_an_end_or_number_the_rows_are_no_ends(tmp_path, text, expected):
    (tmp_path / "a.csv").write_text(text)
    graph = tp.load(tmp_path / "a.csv")
    assert not graph.bipartite
    assert links(graph) == expected


@pytest.mark.parametrize("header", ["drug_id,drug_name,protein_id,protein_name", "userId,name,movieId,title"])
def test_a_name_beside_an_id_is_not_the_other_kind_of_node(tmp_path, header):
    (tmp_path / "a.csv").write_text(f"{header}\n1,oak,7,fir\n2,elm,7,fir\n")
    graph = tp.load(tmp_path / "a.csv")
    assert graph.bipartite
    assert graph.to_pandas().values.tolist() == [[1, 7], [2, 7]]


@pytest.mark.parametrize(
    "name, text, cause",
    [
        (
            "a.tsv",
            "0\t2010-10-19T23:55:27Z\t30.2\t-97.7\t22847\n0\t2010-10-18T22:17:43Z\t30.3\t-97.8\t420\n",
            "--columns 1,5",
        ),
        ("a.adjlist", "0 1\n1 {}\n1 1\n2 {}\n2 0\n", "NetworkX's attributes"),
        ("a.txt", "New York Boston {}\nBoston Chicago {'weight': 2}\n", "a name with a space"),
        (
            "a.json",
            '[{"name": "a", "size": 1, "imports": ["b"]}, {"name": "b", "size": 2, "imports": []}]',
            "'imports' lists",
        ),
        ("a.txt", "".join(f"{u} {u + 3} {u + 9} {u + 5} {2 * u}\n" for u in range(30)), "--format adjacency"),
        ("a.csv", '"SUID","interaction","name"\n"101","pp","A (pp) B"\n', "Cytoscape"),
        ("a.tpmodel", "PK", "load_model"),
    ],
)
def test_a_file_of_another_shape_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(tp.TplinkError, match=cause):
        tp.load(tmp_path / name)


@pytest.mark.parametrize("title", ["My network\n\n", "My network\t\t\n\t\t\n"])
def test_a_title_above_a_header_that_is_a_comment(load, title):
    graph = load(f"{title}#node1\tnode2\tscore\na\tb\t0.9\nb\tc\t0.8\nc\td\t0.1\n", where="score>=0.7")
    assert graph.to_pandas().to_numpy().tolist() == [["a", "b"], ["b", "c"]]
