"""More shortcuts of large rankings: inner nodes as bits, contributions, tight ceilings and dense blocks."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch

import tplink as tp
from test_sweep import LINKS, assert_exact_rankings, best_by_scoring_all, thinner_graph, with_hubs
from tplink.core import ops
from tplink.core.pairs import Pairs
from tplink.indices import resolve_index
from tplink.ranking import shortcut
from tplink.ranking.top_k import PerNodeTopK
from tplink.scans import ContributionScan, InnerNodeScan
from tplink.scans.ceilings import largest_shared_sum
from tplink_kernels.arrays import Wanted
from tplink_kernels.ragged import sort_stably

WORKSPACE = 2**26
CONTRIBUTING = ["pic:beta=0.4", "pic:beta=1:direct=7", "pic:direct=0", "l3", "lp", "lp:alpha=0"]


def all_scores(graph, index):
    """The scores of a topology by ids, with 0 for the pairs that are never listed."""
    x, y = torch.cartesian_prod(*[torch.arange(graph.num_nodes)] * 2).T.contiguous()
    is_open = graph.pair_space.contains(x, y) & ~ops.linked(graph.never_listed, x, y)
    scores = index.score(Pairs(graph, x[is_open], y[is_open], WORKSPACE))
    return torch.zeros(len(x)).double().masked_scatter_(is_open, scores).view(graph.num_nodes, -1)


@pytest.mark.parametrize("index", ["cn", "jaccard", "car", "cjc"])
def test_inner_nodes_as_bits_give_the_rankings_of_walks(index, monkeypatch):
    graph = thinner_graph("bipartite", 3)
    assert graph.topology.max_degree > 3 * 31  # some rows take several layers
    targets = graph.names[1].index
    calls = [
        {"by": "target", "top": 4},
        {"candidates": targets[::3], "exclude": [(0, targets[-1])]},
        {"new": {-1: targets[:70], -2: targets[5:6], -3: []}},
    ]
    monkeypatch.setattr(InnerNodeScan, "pays", lambda graph, sources: False)
    expected = [tp.recommend(graph, index, **call) for call in calls]
    monkeypatch.setattr(InnerNodeScan, "pays", lambda graph, sources: True)
    for call, table in zip(calls, expected):
        pd.testing.assert_frame_equal(tp.recommend(graph, index, **call), table, check_exact=True)
    assert_exact_rankings(graph, index)


def test_inner_nodes_worked_by_hand(monkeypatch):
    monkeypatch.setattr(InnerNodeScan, "pays", lambda graph, sources: True)
    # From x to y run x-1-u-y, x-2-u-y and x-2-w-y: three paths with four inner nodes.
    links = [("x", 1), ("x", 2), ("u", 1), ("u", 2), ("w", 2), ("u", 9), ("w", 9)]
    graph = tp.Graph(links, bipartite=True, device="cpu")
    scores = [
        tp.recommend(graph, index, nodes=["x"]).score.item() for index in ["cn", "jaccard", "car", "cjc"]
    ]
    assert scores == [4, 1, 12, 3]


@pytest.mark.parametrize("index", CONTRIBUTING)
@pytest.mark.parametrize("length", [8, 1000])
def test_contributions_bound_every_score(index, length):
    graph = tp.Graph(with_hubs(300, 900), device="cpu").topology
    index = resolve_index(index, graph.kind, ranking=True)
    scan = ContributionScan(graph, index.contribution(graph), length, graph.ids)
    wanted = Wanted.everything(graph.csr, graph.name_rank)._replace(keep=graph.num_nodes, raw=True)
    x, y, values = scan.rows(graph.ids[scan.steps[graph.ids] > 0], wanted, WORKSPACE)
    bounds = scan.rests[:, None].repeat(1, graph.num_nodes).index_put_((x, y), values)
    scores = all_scores(graph, index)
    assert (bounds >= scores).all()
    assert scan.rests.any() == (length == 8)
    if length == 1000 and index.name != "pic":  # with whole lists, only PIC has a bound that is not its score
        assert (bounds - scores).max() < 1e-3 * scores.max()


@pytest.mark.parametrize(
    ("kind", "index"),
    [*(("plain", index) for index in CONTRIBUTING), ("directed", "l3"), ("bipartite", "l3")],
)
def test_rankings_by_contributions_are_exact(kind, index, monkeypatch):
    for name, value in {"FEWEST_ROWS": 0, "LEAST_STEPS": 0, "MOST_REST_BY_LENGTH": {40: 1}}.items():
        monkeypatch.setattr(shortcut, name, value)
    monkeypatch.setattr(shortcut, "CLOSED_FRACTION", 0)
    monkeypatch.setattr(shortcut, "_own_steps", lambda scan, rows: 0)
    monkeypatch.setattr("tplink.scans.BothWaysScan._whole_rows_are_cheaper", lambda scan, sources: False)
    open_rows = []
    split = shortcut._small_and_large
    monkeypatch.setattr(
        shortcut, "_small_and_large", lambda top_k, rows: open_rows.append(len(rows)) or split(top_k, rows)
    )
    graph = thinner_graph(kind, 6)
    assert_exact_rankings(graph, index)
    assert 0 < open_rows[0] < 0.9 * len(graph.names[0].index)


def test_a_budget_without_room_for_contributions_takes_the_usual_scan(monkeypatch):
    graph = thinner_graph("plain", 6)
    expected = tp.recommend(graph, "l3")
    index = resolve_index("l3", "unipartite", ranking=True)
    scan = ContributionScan(graph.topology, index.contribution(graph.topology), 64, graph.topology.ids)
    monkeypatch.setattr("tplink.ranking.ranker.shortcut_for", lambda *_: scan)
    monkeypatch.setattr("tplink.scans.contributions.ENTRY_BYTES", 2**40)
    pd.testing.assert_frame_equal(tp.recommend(graph, "l3"), expected)
    assert scan.is_unfilled.any()


def test_pic_has_no_contribution_where_paths_reinforce_each_other():
    graph = tp.Graph(LINKS, device="cpu").topology
    assert resolve_index("pic:beta=1.1", graph.kind, ranking=True).contribution(graph) is None


def test_the_largest_shared_sum_worked_by_hand(device):
    # The hub 0 shares 1 and 2 with node 5, and nothing else with any node.
    graph = tp.Graph([(0, 1), (0, 2), (0, 3), (0, 4), (5, 1), (5, 2)], device=device).topology
    sums = largest_shared_sum(graph, WORKSPACE, graph.name_rank.double())[graph.ids]
    np.testing.assert_allclose(sums.cpu(), [4, 5, 5, 0, 0, 3], rtol=1e-5)  # the hub's best single term is 4


@pytest.mark.parametrize(
    ("kind", "index"),
    [
        *(("plain", index) for index in ["pic:beta=0.4", "pic:beta=3", "l3", "lp"]),
        *(("bipartite", index) for index in ["plp", "cra", "cosine"]),
        ("directed", "l3"),
    ],
)
def test_tight_ceilings_hold_and_rule_more_out(kind, index, monkeypatch):
    monkeypatch.setattr("tplink.scans.three_step.EXPANSION_FACTOR", 10**9)
    monkeypatch.setattr("tplink.ranking.row_queue.FIRST_SIZES_OF_SMALL_JOBS", [8])
    graph = thinner_graph(kind, 6)
    topology = graph.topology
    fitted = resolve_index(index, topology.kind, ranking=True)
    (scan,) = fitted.scans(topology, None)
    rows = topology.pair_space.source_ids()
    tight = scan.tighter_ceilings(rows, WORKSPACE)
    assert tight[rows].sum() < 0.999 * scan.ceilings()[rows].sum()
    bounds = tight[:, None].maximum(tight) if scan.one_sided else tight[:, None]
    assert (bounds * (1 + 1e-9) >= all_scores(topology, fitted))[rows].all()
    assert_exact_rankings(graph, index)


def test_the_lists_of_a_few_hubs_skip_most_other_rows(monkeypatch):
    monkeypatch.setattr("tplink.scans.BothWaysScan._whole_rows_are_cheaper", lambda scan, sources: False)
    graph = tp.Graph(with_hubs(3000, 6000), device="cpu")
    expected = best_by_scoring_all(graph, "pic:beta=0.4", 3, [0, 1])
    searched = []
    primitive = ops.three_step_rows
    monkeypatch.setattr(
        ops,
        "three_step_rows",
        lambda graph, rows, *rest: searched.append(len(rows)) or primitive(graph, rows, *rest),
    )
    pd.testing.assert_frame_equal(tp.recommend(graph, top=3, nodes=[0, 1]), expected)
    assert sum(searched) < graph.num_nodes / 2


def test_link_sums_over_several_tiles():
    graph = tp.Graph(with_hubs(1200, 20_000), device="cpu").topology
    x, y = graph.links()
    a, b = x[x > y], y[x > y]
    random = torch.Generator().manual_seed(0)
    weights = torch.randn((graph.num_nodes, 2), dtype=torch.float64, generator=random)
    sums = partial(ops.link_sums, graph, a.int(), b.int(), torch.randperm(graph.num_nodes, generator=random))
    dense = torch.zeros((graph.num_nodes,) * 2).double().index_put_((x, y), torch.ones(len(x)).double())
    assert sums(None, WORKSPACE).equal((dense @ dense)[a, b].int())
    expected = torch.stack([((dense * column) @ dense)[a, b] for column in weights.T], dim=1)
    np.testing.assert_allclose(sums(weights, WORKSPACE), expected, atol=1e-11)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
@pytest.mark.parametrize("shift", [-9, 0.5], ids=["negative", "mixed"])
def test_the_best_of_long_dense_rows(scale, shift):
    graph = tp.Graph([(node, node + 1) for node in range(699)], device="cpu").topology
    block = (
        torch.randint(-3, 4, (5, 700), generator=torch.Generator().manual_seed(0)).double() + shift
    ) * scale
    rows, columns = torch.arange(5), torch.arange(700)
    top_k = PerNodeTopK(graph, graph.csr, graph.is_target, 7, rows)
    found = ops.select_block(rows, columns, 0 * rows, block, top_k.wanted(7), WORKSPACE)
    for x in rows:
        is_open = (columns != x) & ~ops.linked(graph.csr, x.repeat(700), columns)
        best = sorted(columns[is_open].tolist(), key=lambda y, x=x: (-block[x, y], graph.name_rank[y]))
        assert found.y[found.x == x].tolist() == best[:7]


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_unrounded_cosines_rank_as_rounded_ones(form, device, monkeypatch):
    from scipy.sparse import csr_array

    random = np.random.default_rng(0)
    features = random.integers(-1, 2, (150, 4)) * (
        random.random((150, 4)) < 0.4
    )  # many cosines tie, also at 0
    links = random.integers(0, 150, (100, 2))
    graph = tp.Graph(
        links, 150, node_features=features if form == "dense" else csr_array(features), device=device
    )
    calls = [
        partial(ranking, graph, f"feature_cosine:steps={steps}", top)
        for steps in (0, 1)
        for ranking, top in [(tp.recommend, 3), (tp.recommend, 90), (tp.predict, 50), (tp.predict, 6000)]
    ]
    expected = [call() for call in calls]
    monkeypatch.setattr("tplink.indices.features.LEAST_UNROUNDED_CELLS", 0)
    for call, table in zip(calls, expected):
        pd.testing.assert_frame_equal(call(), table, check_exact=True)


@pytest.mark.parametrize("largest", [5, 2**61])
def test_a_stable_sort_of_short_and_long_keys(largest):
    keys = torch.tensor([largest, 0, 3, largest, 0, 3, 3])
    assert [part.tolist() for part in sort_stably(keys)] == [sorted(keys.tolist()), [1, 4, 2, 5, 6, 0, 3]]


@pytest.mark.parametrize("old", [str, int], ids=["text", "numbers"])
@pytest.mark.parametrize("new", [["!", "7x", "é"], [-5, 7, 10**6], ["a", 7]], ids=["text", "numbers", "both"])
@pytest.mark.parametrize("kind", ["plain", "bipartite", "directed"])
def test_a_few_new_names_are_placed_as_a_full_sort_would(old, new, kind, monkeypatch):
    links = pd.DataFrame(2 * with_hubs(60, 300)).astype(old)
    graph = tp.Graph(links, device="cpu", **({} if kind == "plain" else {kind: True}))
    baskets = {name: links[1][i::40].tolist() for i, name in enumerate(new)}
    more_links = [(name, nodes[0]) for name, nodes in baskets.items()]
    results = []
    for names_per_search in (10**9, 0):
        monkeypatch.setattr("tplink.graph.names.NAMES_PER_SEARCH", names_per_search)
        results.append([tp.recommend(graph, "l3", new=baskets), graph.with_edges(more_links).to_pandas()])
    for sorted_anew, placed in zip(*results):
        pd.testing.assert_frame_equal(placed, sorted_anew)
