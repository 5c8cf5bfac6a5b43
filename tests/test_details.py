"""The columns of `details=True`, pairs below a cut, and the workbook."""

import itertools
import logging

import numpy as np
import openpyxl
import pandas as pd
import pytest

import tplink as tp
from tplink.cli.main import main
from tplink.ranking.details import details_of

KITE = [("a", "hub"), ("b", "hub"), ("c", "hub"), ("a", "rare"), ("b", "rare"), ("c", "d")]
CUT = "from,to,score\na,b,9\nb,c,9\nc,d,9\nc,a,4\na,c,3\nb,a,1\nd,gone,2\n"


def rows_of(table, *columns):
    return table[list(columns)].values.tolist()


def test_a_table_worked_by_hand(device):
    table = tp.predict(tp.Graph(KITE, device=device), "cn", top=6, fill=True, details=True)
    assert list(table)[3:] == ["rank", "source_degree", "target_degree", "shared_neighbours", "via"]
    assert table.values.tolist()[:2] == [
        ["a", "b", 2, 1, 2, 2, 2, "rare, hub"],
        ["hub", "rare", 2, 2, 3, 2, 2, "a, b"],
    ]
    three_steps = ["c", "rare", 0, "hub – a and 1 more"]
    assert rows_of(table, "source", "target", "shared_neighbours", "via")[5] == three_steps


def random_graph(kind, weighted, device):
    rng = np.random.default_rng(3)
    pairs = [(f"n{a:02}", f"n{b:02}") for a, b in rng.integers(0, 14, (36, 2))]
    weights = rng.uniform(0.5, 4, len(pairs)) if weighted else None
    return tp.Graph(pairs, weights=weights, device=device, **({kind: True} if kind else {}))


def oracle(g, x, y, shapes):
    """Try every sequence of nodes. Returns the shape, the count and the three main paths."""
    matrix = g.to_scipy().toarray()
    names = [*g.nodes[0], *g.nodes[1]] if g.bipartite else list(g.nodes)
    x = names.index(x)
    y = len(g.nodes[0]) + list(g.nodes[1]).index(y) if g.bipartite else names.index(y)
    if g.bipartite:
        matrix = np.block(
            [[np.zeros((len(matrix),) * 2), matrix], [matrix.T, np.zeros((len(matrix.T),) * 2)]]
        )
    for shape in shapes:
        terms = {}
        for inner in itertools.permutations(set(range(len(names))) - {x, y}, len(shape) - 1):
            steps = zip(shape, itertools.pairwise([x, *inner, y]))
            if weight := np.prod([matrix[b, a] if sign == "←" else matrix[a, b] for sign, (a, b) in steps]):
                last = matrix[:, inner[-1]].sum() if shape[-1] == "←" else matrix[inner[-1]].sum()
                terms[inner] = weight / (
                    last if len(inner) == 1 else np.sqrt(matrix[:, inner[0]].sum() * last)
                )
        if terms:
            totals = {u: sum(value for path, value in terms.items() if path[0] == u) for u, *_ in terms}
            order = sorted(terms, key=lambda p: (-round(totals[p[0]], 9), p[0], -round(terms[p], 9), p))
            best = [next(paths) for _, paths in itertools.groupby(order, lambda path: path[0])]
            return shape, len(terms), [tuple(names[node] for node in path) for path in best[:3]]
    return "", 0, []


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "index", "shapes"),
    [
        (None, "ra", "–– –––"),
        (None, "l3", "––– ––"),
        ("bipartite", "plp", "–––"),
        ("directed", "ra", "→→ →→→ →←→ →← ←→"),
        ("directed", "ra:paths=in", "←→ →→ →→→ →←→ →←"),
        ("directed", "l3", "→←→ →→ →→→ →← ←→"),
        ("directed", "plp", "→←→ →→ →→→ →← ←→"),
    ],
)
def test_paths_match_an_oracle(kind, index, shapes, weighted, workspace):
    g = random_graph(kind, weighted, "cpu")
    table = tp.predict(g, index, top=1000, fill=True, keep_links=True)[::2].reset_index(drop=True)
    workspace(20_000)  # several batches
    _, evidence = details_of(g, table, tp.fit(g, index).fit.index, 3, None)
    assert evidence == [oracle(g, x, y, shapes.split()) for x, y in rows_of(table, "source", "target")]


def test_the_paths_of_l3_in_a_directed_graph_are_those_of_its_score():
    g = random_graph("directed", False, "cpu")
    table = tp.predict(g, "l3", top=5)
    _, evidence = details_of(g, table, tp.fit(g, "l3").fit.index, 3, None)
    for (x, y), found in zip(rows_of(table, "source", "target"), evidence):
        terms = tp.explain(g, x, y, "l3")
        assert found.total == len(terms)
        assert found.main[0][0] == terms.groupby("first").contribution.sum().round(8).idxmax()
        assert found.text().startswith(" ← ".join(found.main[0]))


def test_arrows_and_degrees_of_a_directed_graph(device):
    g = tp.Graph([("a", "z"), ("z", "b"), ("a", "c"), ("d", "b"), ("e", "b")], directed=True, device=device)
    assert tp.predict(g, "cn", details=True).values.tolist() == [["a", "b", 1, 1, 2, 3, 1, "z"]]
    assert tp.recommend(g, "cn:paths=out", nodes=["d"], details=True).via.tolist() == ["→ b ←"] * 2


def test_lists_of_targets_newcomers_and_unknown_nodes(device):
    g = tp.Graph([(1, "tea"), (1, "jam"), (2, "tea"), (3, "jam"), (3, "bun")], bipartite=True, device=device)
    by_target = tp.recommend(g, "l3", by="target", nodes=["bun", "jam"], details=True)
    assert rows_of(by_target, "source", "target", "rank", "paths", "via") == [
        [1, "bun", 1, 1, "jam – 3"],
        [2, "jam", 1, 1, "tea – 1"],
    ]
    table = tp.recommend(g, "l3", 2, [9], new={7: ["bun"]}, unknown="isolated", fill=True, details=True)
    assert rows_of(table, "source", "target", "rank", "source_degree", "target_degree", "via") == [
        [9, "jam", 1, 0, 2, ""],
        [9, "tea", 2, 0, 2, ""],
        [7, "jam", 1, 1, 2, "bun – 3"],
        [7, "tea", 2, 1, 2, ""],
    ]


def test_a_learned_model_and_an_empty_list():
    g = tp.load("example:lesmis", device="cpu")
    model = tp.fit(g, "stack")
    table = tp.predict(g, model, top=20, details=True)
    assert table.iloc[:, :3].equals(tp.predict(g, model, top=20))
    assert table.shared_neighbours.tolist() == tp.score(g, table, "cn").tolist()
    assert table.via[0].endswith(f" and {table.shared_neighbours[0] - 5} more")
    empty = tp.recommend(tp.Graph([(1, 2)], device="cpu"), "cn", details=True)
    assert empty.empty and list(empty) == list(table)


def test_pairs_below_the_cut_are_marked_and_counted(load, caplog):
    g = load(CUT, "cut.csv", where="score>=5")
    with caplog.at_level(logging.WARNING, "tplink"):
        assert list(tp.predict(g, "cn")) == ["source", "target", "score"]
    assert "cut.csv already holds 1 of the 2 listed pairs, in rows that do not meet 'score>=5'" in caplog.text
    table = tp.predict(g.with_edges([("b", "e")]), "cn", keep_links=True, fill=True, details=True)
    assert rows_of(table[table.left_out != ""], "source", "target", "left_out") == [["a", "c", "score=4"]]
    assert tp.recommend(g, "cn", new={"gone": ["c"]}, details=True).left_out.tolist() == ["", "score=2"]


def test_the_direction_of_a_left_out_row_counts(load):
    forwards = load(CUT, "cut.csv", where="score>=5", directed=True)
    backwards = load(CUT.replace("from,to", "cited,citing"), "cut.csv", where="score>=5", directed=True)
    for g, expected in [(forwards, ["a", "c", "score=3"]), (backwards, ["c", "a", "score=3"])]:
        assert expected in rows_of(tp.predict(g, "cn", details=True), "source", "target", "left_out")


def test_integer_names_and_several_conditions_in_parquet(tmp_path):
    rows = [[1, 1, 5, "x"], [1, 2, 5, "x"], [2, 1, 5, "x"], [2, 2, 4, "y"]]
    pd.DataFrame(rows, columns=["user", "item", "stars", "shop"]).to_parquet(tmp_path / "r.parquet")
    g = tp.load(tmp_path / "r.parquet", where=["stars>3", "shop=x"], device="cpu")
    assert tp.predict(g, details=True).left_out.tolist() == ["stars=4; shop=y"]


def test_too_many_left_out_rows_are_forgotten_with_a_warning(load, monkeypatch, caplog):
    monkeypatch.setattr("tplink.io.tables.reader.MOST_LEFT_OUT_BYTES", 10)
    g = load(CUT, "cut.csv", where="score>=5")
    assert g.num_edges == 3 and not g.origin.left_out
    assert "4 left-out rows took too much memory" in caplog.text


def test_marks_of_a_string_export_match_a_join(data, tmp_path, monkeypatch):
    file = data / "formats/string_interactions.tsv"
    monkeypatch.setattr("tplink.ranking.lists.WINDOW_ENTRIES", 100)
    options = ["--where", "combined_score>=0.7", "--details", "-o", str(tmp_path / "out.tsv")]
    assert main(["recommend", str(file), *options]) == 0
    table = pd.read_csv(tmp_path / "out.tsv", sep="\t")
    rows = pd.read_csv(file, sep="\t", dtype=str).rename(columns={"#node1": "source", "node2": "target"})
    expected = "combined_score=" + table.merge(rows, "left", ["source", "target"]).combined_score
    assert table.left_out.fillna("").tolist() == expected.fillna("").tolist()
    assert table["rank"].tolist() == (table.groupby("source").cumcount() + 1).tolist()


def test_the_workbook_is_laid_out_and_loads_back(load, tmp_path, caplog):
    g = load(CUT.replace("b", "=SUM(A1:A9)+a long name"), "cut.csv", where="score>=5")
    table = tp.predict(g, "cn", top=7, per_node=3, details=True)
    tp.save(table, tmp_path / "out.xlsx")
    sheet, settings = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert sheet.freeze_panes == "A2" and sheet["A1"].font.bold
    assert sheet.column_dimensions["A"].width > 23 > sheet.column_dimensions["C"].width
    assert all(cell.data_type != "f" for row in sheet for cell in row)
    wanted = {"file": "cut.csv", "where": "score>=5", "index": "cn", "top": "7", "per_node": "3"}
    assert wanted.items() <= dict(settings.values).items()
    caplog.clear()
    back = tp.load(tmp_path / "out.xlsx", device="cpu")
    assert back.to_pandas().equals(tp.Graph(table[["source", "target"]], device="cpu").to_pandas())
    assert "sheet" not in caplog.text
