"""Kept links and the cap for each node, against going down all pairs as `score` scores them."""

import io
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tplink as tp
from graphs import WORKED, mixed
from test_cli import run  # noqa: F401
from tplink.indices import INDICES, resolve_index

KINDS = ["unipartite", "bipartite", "directed"]
TRAINED = ["auto", "stack"]
EVERY_INDEX = [
    *((kind, name) for kind in KINDS for name in INDICES[kind] if name not in TRAINED),
    *((kind, name) for kind in ("unipartite", "directed") for name in ("pic:beta=0", "katz:length=2")),
    ("unipartite", "act:disconnected=pinv"),
    ("bipartite", "katz:length=3"),
    ("bipartite", "plp:side=target"),
]
# These come from solvers or dense products, whose rows and pairs may break a tie differently.
TOLERANCE = 1e-6


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    """Make a capped list take many rounds, as it does on a large graph."""
    monkeypatch.setattr("tplink.ranking.capped.FIRST_LENGTH_FACTOR", 1)
    monkeypatch.setattr("tplink.ranking.capped.LEAST_LENGTH_FACTOR", 1)
    monkeypatch.setattr("tplink.ranking.capped.GROWTH", 1)


@cache
def graph_of(kind, device="cpu", weighted=False):
    edges, n = mixed()
    random = np.random.default_rng(0)
    features = random.random((n, 3))
    options = {"weights": random.integers(1, 5, len(edges)) if weighted else None, "device": device}
    if kind == "bipartite":
        return tp.Graph(edges, (n, n), bipartite=True, node_features=(features, features[::-1]), **options)
    return tp.Graph(edges, n, directed=kind == "directed", node_features=features, **options)


def sorted_pairs(graph, index, keep_links=False, exclude=(), fill=False):
    """Every (source, target, score) that may be listed, best first. An undirected pair comes both ways."""
    links = graph.to_scipy().toarray() != 0
    is_open = np.ones_like(links) if keep_links else ~links
    for x, y in exclude:
        is_open[x, y] = False
        if not graph.topology.two_sided:
            is_open[y, x] = False
    if not graph.bipartite:
        np.fill_diagonal(is_open, False)
    pairs = np.argwhere(is_open)
    rows = list(zip(*pairs.T.tolist(), tp.score(graph, pairs, index).tolist()))
    lists_zero = isinstance(index, str) and resolve_index(index, graph.topology.kind, True).lists_zero
    scored = sorted((row for row in rows if row[2] or lists_zero), key=lambda row: -row[2])
    if not fill:
        return scored
    by_degree = np.outer(links.sum(1) + 1, links.sum(0) + 1)
    return scored + sorted((row for row in rows if not row[2]), key=lambda row: -by_degree[row[:2]])


def one_list(graph, rows, top, per_node=np.inf, candidates=None):
    allowed = set(range(1000) if candidates is None else candidates)
    count = Counter()
    listed = []
    for x, y, score in rows:
        ends = [x, ("target", y) if graph.bipartite else y]
        is_right_way_round = graph.topology.two_sided or x < y or x not in allowed
        if y in allowed and is_right_way_round and all(count[end] < per_node for end in ends):
            count.update(ends)
            listed.append((x, y, score))
    return listed[:top]


def list_for_each(rows, top, column=0):
    owners = sorted({row[column] for row in rows})
    return [row for owner in owners for row in [row for row in rows if row[column] == owner][:top]]


def assert_rows(table, expected):
    assert list(zip(table.source, table.target)) == [row[:2] for row in expected]
    np.testing.assert_allclose(table.score, [row[2] for row in expected], rtol=TOLERANCE)


def test_worked_examples():
    graph = tp.Graph(WORKED)
    assert tp.predict(graph, "cn", 3, keep_links=True).values.tolist() == [[0, 3, 2], [1, 2, 2], [1, 4, 2]]
    assert tp.predict(graph, "pa", 3, per_node=1).values.tolist() == [[1, 4, 12], [2, 5, 8], [0, 3, 6]]


@pytest.mark.parametrize("kind, index", EVERY_INDEX)
def test_every_index(kind, index):
    graph = graph_of(kind)
    rows = sorted_pairs(graph, index, keep_links=True)
    assert_rows(tp.predict(graph, index, 40, keep_links=True), one_list(graph, rows, 40))
    assert_rows(tp.recommend(graph, index, 3, keep_links=True), list_for_each(rows, 3))
    assert_rows(tp.predict(graph, index, 6, per_node=1), one_list(graph, sorted_pairs(graph, index), 6, 1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("keep_links", [False, True])
def test_with_weights_candidates_exclusions_and_fill(device, kind, keep_links):
    graph = graph_of(kind, device, weighted=True)
    edges, n = mixed()
    index = {"unipartite": "pic", "bipartite": "plp:side=target", "directed": "ra"}[kind]
    options = {"keep_links": keep_links, "exclude": [*edges[::3], (0, 5), (9, 2)], "fill": True}
    rows = sorted_pairs(graph, index, **options)
    candidates = range(0, n, 2)
    table = tp.predict(graph, index, 20, per_node=2, candidates=candidates, **options)
    assert_rows(table, one_list(graph, rows, 20, 2, candidates))
    by_target = graph.topology.two_sided
    table = tp.recommend(graph, index, n, by="target" if by_target else "source", **options)
    assert_rows(table, list_for_each(rows, n, int(by_target)))


def test_on_the_stand_in_for_a_gpu(simulated):
    expected = tp.predict(tp.Graph(WORKED, device="cpu"), "cn", 4, keep_links=True, per_node=2)
    assert tp.predict(tp.Graph(WORKED, device=simulated), "cn", 4, keep_links=True, per_node=2).equals(
        expected
    )


@pytest.mark.parametrize("keep_links", [False, True])
@pytest.mark.parametrize("per_node", [None, 1, 2])
def test_the_leaves_of_a_hub(monkeypatch, keep_links, per_node):
    monkeypatch.setattr("tplink.ranking.leaves.LEAST_HUB_DEGREE", 0)
    graph = tp.Graph([*((20, leaf) for leaf in range(20)), (18, 19), (19, 21)], device="cpu")
    for index, candidates in [("ra", None), ("l3", None), ("cn", range(12, 22))]:
        table = tp.predict(graph, index, 5, keep_links=keep_links, per_node=per_node, candidates=candidates)
        rows = sorted_pairs(graph, index, keep_links)
        assert_rows(table, one_list(graph, rows, 5, per_node or np.inf, candidates))


def test_an_index_that_ranks_a_shortlist():
    class Shortlisted(tp.Index):
        def score(self, pairs):
            return pairs.common * pairs.kx * pairs.ky

        def proposers(self, graph):
            return [resolve_index("cn", graph.kind, True)]

    graph = graph_of("unipartite")
    rows = sorted_pairs(graph, Shortlisted(), keep_links=True)
    assert_rows(tp.predict(graph, Shortlisted(), 9, keep_links=True, per_node=2), one_list(graph, rows, 9, 2))
    assert_rows(tp.recommend(graph, Shortlisted(), 2, keep_links=True), list_for_each(rows, 2))


def test_a_cap_can_leave_the_list_short(caplog):
    table = tp.predict(tp.Graph(WORKED), "pa", 10, per_node=1)
    assert (len(table), table.attrs["short"]) == (4, 1)
    assert "listed 4 of 10 pairs, with at most 1 for each node" in caplog.text


def test_what_is_refused():
    graph = tp.Graph(WORKED)
    for cap in (0, 1.5, True, "2"):
        with pytest.raises(tp.TplinkError, match="per_node must be a whole number"):
            tp.predict(graph, per_node=cap)
    with pytest.raises(tp.TplinkError, match="with_edges"):
        tp.recommend(graph, new={"visitor": [0]}, keep_links=True)


@pytest.mark.parametrize(
    "command, options",
    [
        ("predict --per-node 2", {"per_node": 2}),
        ("predict --per-node 2 --keep-links", {"per_node": 2, "keep_links": True}),
        ("recommend --keep-links", {"keep_links": True}),
    ],
)
def test_commands_also_in_shards_and_arrays(run, command, options):  # noqa: F811
    expected = getattr(tp, command.split()[0])(tp.load("example:karate"), "ra", 12, **options)
    command += " example:karate -i ra --top 12"
    printed = run(command)[1]
    assert_rows(pd.read_csv(io.StringIO(printed), sep="\t"), list(expected.itertuples(index=False)))
    assert run(f"{command} --shards 3 -o shards.tsv")[0] == 0
    for task in (1, 0):
        assert run(f"{command} --task {task}/2 -o array.tsv")[0] == 0
    assert Path("shards.tsv").read_text() == Path("array.tsv").read_text() == printed
    assert not list(Path().glob("*.shards"))
