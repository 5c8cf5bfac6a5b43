"""The shortcuts of large rankings: sweeps, the sums of hubs, and lists that leaves share."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
import torch

import tplink as tp
from tplink.core import ops
from tplink.indices import resolve_index
from tplink.ranking.top_k import PerNodeTopK
from tplink.scans import InnerNodeScan, ThreeStepScan
from tplink_kernels.cpu.hub_sums import hub_masks


def with_hubs(size=500, links=9000, seed=0):
    random = np.random.default_rng(seed)
    ends = (size * random.random((links, 2)) ** 2.5).astype(int)
    return np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]]), axis=0)


LINKS = with_hubs()
WEIGHTS = np.random.default_rng(1).lognormal(size=len(LINKS))
GRAPHS = {
    "plain": {},
    "weighted": {"weights": WEIGHTS},
    "tiny weights": {"weights": WEIGHTS * 1e-20},
    "some tiny weights": {"weights": WEIGHTS * np.where(LINKS[:, 1] % 2, 1e-20, 1)},
    "huge weights": {"weights": WEIGHTS * 1e20},
    "directed": {"directed": True},
    "bipartite": {"bipartite": True},
}


def best_by_scoring_all(graph, index, top, nodes):
    """Sort the scores of all pairs, which take none of the shortcuts of rankings."""
    targets = graph.names[1].index
    table = pd.MultiIndex.from_product([nodes, targets], names=["source", "target"]).to_frame(index=False)
    links = set(map(tuple, graph.to_pandas()[["source", "target"]].to_numpy()))
    if not (graph.bipartite or graph.directed):
        links |= {(y, x) for x, y in links}
    table = table[
        [
            pair not in links and (graph.bipartite or pair[0] != pair[1])
            for pair in zip(table.source, table.target)
        ]
    ]
    table = table.assign(score=tp.score(graph, table, index).ravel().numpy()).query("score != 0")
    table = table.sort_values(["source", "score", "target"], ascending=[True, False, True])
    return table.groupby("source").head(top).reset_index(drop=True)


def thinner_graph(kind, step=2):
    options = {name: value[::step] if name == "weights" else value for name, value in GRAPHS[kind].items()}
    return tp.Graph(LINKS[::step], device="cpu", **options)


def assert_exact_rankings(graph, index):
    nodes = graph.names[0].index
    everything = best_by_scoring_all(graph, index, 100, nodes)
    expected = everything.groupby("source").head(3).reset_index(drop=True)
    pd.testing.assert_frame_equal(tp.recommend(graph, index, 3), expected)
    some = expected[expected.source % 3 == 0].reset_index(drop=True)
    pd.testing.assert_frame_equal(tp.recommend(graph, index, 3, nodes[nodes % 3 == 0]), some)
    if not (graph.bipartite or graph.directed):
        everything = everything.query("source < target")
    best = everything.sort_values("score", ascending=False, kind="stable")[:50].reset_index(drop=True)
    pd.testing.assert_frame_equal(tp.predict(graph, index, 50), best)


@pytest.mark.parametrize("kind", ["plain", "weighted"])
@pytest.mark.parametrize("workspace", [2**26, 2**18], ids=["whole blocks", "few slots"])
def test_a_sweep_gives_bounds_within_one_percent(kind, workspace):
    graph = tp.Graph(LINKS, device="cpu", **GRAPHS[kind]).topology
    scan = ThreeStepScan(graph, resolve_index("l3", graph.kind, ranking=True).path_weights(graph))
    rows = graph.ids[graph.degree[graph.ids] > 0]
    wanted = PerNodeTopK(graph, graph.csr, graph.is_target, 5, rows).wanted(5)._replace(raw=True)
    tight = scan.rows(rows, wanted, workspace)
    loose = scan.rows(rows, wanted._replace(loose=True), workspace)
    assert loose.x.equal(tight.x)
    ratios = loose.value / tight.value
    assert ratios.min() >= 1 - 1e-12 and 1.001 < ratios.max() < 1.01


@pytest.mark.parametrize(
    ("kind", "index"),
    [
        *(("plain", index) for index in ["pic:beta=0.4", "pic:beta=30", "pic:direct=0", "l3", "lp"]),
        *((kind, index) for kind in ["weighted", "directed"] for index in ["pic:beta=0.4", "l3"]),
        ("tiny weights", "l3"),
        ("some tiny weights", "l3"),
        ("some tiny weights", "pic:beta=0.4"),
        ("huge weights", "l3"),
        *(
            ("bipartite", index)
            for index in ["plp", "plp:side=target", "linkprop", "pmis", "cn", "car", "cjc"]
        ),
    ],
)
def test_rankings_with_sweeps_are_exact(kind, index, monkeypatch):
    monkeypatch.setattr(ThreeStepScan, "loosening_pays", lambda scan, rows: not scan.halves[1])
    monkeypatch.setattr("tplink.scans.BothWaysScan._whole_rows_are_cheaper", lambda scan, sources: False)
    monkeypatch.setattr("tplink.ranking.search.MOST_FIRST_PROPOSALS", 8)
    monkeypatch.setattr(InnerNodeScan, "pays", lambda graph, sources: False)
    assert_exact_rankings(thinner_graph(kind), index)


@pytest.mark.parametrize("index", ["pic:beta=0.4", "l3"])
def test_the_sums_of_hubs_are_those_of_their_lists_to_the_last_bit(index, monkeypatch):
    graph = tp.Graph(with_hubs(4000, 12_000), device="cpu").topology
    path_weights = [resolve_index(index, graph.kind, ranking=True).path_weights(graph)]
    x, y = torch.cartesian_prod(torch.arange(40, graph.num_nodes, 5), torch.arange(40)).T.contiguous()
    masks = []
    kernel_module = import_module("tplink_kernels.cpu.three_step_pairs")
    monkeypatch.setattr(kernel_module, "hub_masks", lambda lists: masks.append(1) or hub_masks(lists))
    found = ops.three_step_pairs(graph, x, y, path_weights, 2**24)
    monkeypatch.setattr(kernel_module, "FEWEST_PAIRS_FOR_HUBS", len(x) + 1)
    assert found.equal(ops.three_step_pairs(graph, x, y, path_weights, 2**24)) and len(masks) == 1


@pytest.mark.parametrize("index", ["pic:beta=0.4", "l3", "lp", "ra", "jaccard"])
def test_leaves_that_share_a_list_get_their_own(index, device, monkeypatch):
    leaves = np.random.default_rng(0).permutation(np.arange(10, 160))
    core = [(0, 1), (1, 2), (2, 3), (0, 3), (3, 4), (2, 5), (4, 6)]
    graph = tp.Graph([*core, *zip([0] * 100 + [2] * 50, leaves)], device=device)
    options = {"top": 4, "exclude": [(leaves[0], 10), (159, 4)], "candidates": graph.nodes[::2]}
    calls = [{"top": 4}, options, {"top": 2, "nodes": graph.nodes[::-1][:120]}]
    expected = [tp.recommend(graph, index, **call) for call in calls]
    monkeypatch.setattr("tplink.ranking.ranker.Ranker._shares_lists", lambda ranker, top_k: True)
    for call, table in zip(calls, expected):
        pd.testing.assert_frame_equal(tp.recommend(graph, index, **call), table)


@pytest.mark.parametrize("index", ["pic:beta=0.4", "ra"])
def test_a_large_star_searches_only_a_few_rows(index, monkeypatch):
    searched = []
    for name in ("two_step_rows", "three_step_rows"):
        primitive = getattr(ops, name)
        monkeypatch.setattr(
            ops,
            name,
            lambda graph, rows, *rest, run=primitive: searched.append(len(rows)) or run(graph, rows, *rest),
        )
    lists = tp.recommend(tp.Graph([(0, leaf) for leaf in range(1, 5001)], device="cpu"), index, 2)
    assert lists.target.tolist() == [2, 3, 1, 3] + [1, 2] * 4998
    assert sum(searched) < 20
