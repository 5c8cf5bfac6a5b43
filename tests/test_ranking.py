"""`predict` and `recommend` against sorting all of the oracle's scores."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import oracle
import tplink as tp
from graphs import SHAPES, WORKED, mixed

ALL = oracle.INDICES + oracle.VARIANTS
ONE_OF_EACH_SCAN = [
    "ra",
    "jaccard",
    "pa",
    "car",
    "l3",
    "pic:beta=0.4",
    "pe",
    "mi",
    "cosplus",
    "act:disconnected=pinv",
]


@pytest.fixture(params=[True, False], ids=["whole-rows", "half-rows"])
def pic_rows(request, monkeypatch):
    monkeypatch.setattr("tplink.scans.BothWaysScan._whole_rows_are_cheaper", lambda *_: request.param)


def check(edges, n, device, index, top, nodes=None, **filters):
    graph, a = tp.Graph(edges, n, device=device), oracle.adjacency(edges, n)
    s = oracle.scores(a, index)
    oracle.assert_same(tp.predict(graph, index, top, **filters), oracle.predict(a, s, top, **filters))
    got = tp.recommend(graph, index, top, nodes, **filters)
    oracle.assert_same(got, oracle.recommend(a, s, top, nodes, **filters))
    return graph, got


@pytest.mark.parametrize("index", ALL)
def test_every_index(backend, index):
    check(*mixed(), backend, index, top=3)


@pytest.mark.parametrize("index", ONE_OF_EACH_SCAN)
def test_nodes_candidates_and_exclude(backend, index):
    edges, n = mixed()
    exclude = [(x, (5 * x + 3) % n) for x in range(n)]
    check(edges, n, backend, index, 2, [9, 2, 17, 4, 20], candidates=range(0, n, 2), exclude=exclude)


def test_both_ways_to_rank_by_pic(backend, pic_rows):
    edges, n = mixed()
    check(edges, n, backend, "pic", 2)
    check(edges, n, backend, "pic:direct=0", 2, [9, 2, 17, 4], candidates=range(1, n, 2))


@pytest.mark.parametrize(
    ("shape", "top"),
    [*((shape, top) for shape in SHAPES for top in (1, 10)), ("two-sided", 10**12), ("grid", 10**12)],
)
def test_shapes(device, shape, top):
    for index in ALL:
        graph, got = check(*SHAPES[shape], device, index, top)
        assert got.score.tolist() == tp.score(graph, got, index).tolist()


@pytest.mark.parametrize("shape", SHAPES)
def test_pic_on_shapes(device, shape, pic_rows):
    for top in (1, 7):
        check(*SHAPES[shape], device, "pic:beta=0.4", top)
        check(*SHAPES[shape], device, "pic", top, nodes=[3, 0], candidates=range(1, SHAPES[shape][1], 2))


@pytest.mark.parametrize("index", ["ra", "car", "l3", "pic"])
def test_in_small_batches(backend, index, workspace):
    workspace(30_000)
    check(*mixed(), backend, index, top=2)


@pytest.mark.parametrize("index", ["ra", "pic"])
def test_a_large_board_is_sorted_now_and_then(device, index, workspace, monkeypatch):
    monkeypatch.setattr("tplink.ranking.top_k.SMALL_TOP_K", 0)
    workspace(200_000)
    check(*SHAPES["hubs"], device, index, top=60)


@given(st.data())
def test_random_requests(device, data):
    n = data.draw(st.integers(2, 24))
    node = st.integers(0, n - 1)
    pairs, some_nodes = (
        st.lists(st.tuples(node, node), max_size=4 * n),
        st.none() | st.lists(node, unique=True),
    )
    request = {
        "nodes": some_nodes,
        "candidates": some_nodes,
        "exclude": st.none() | pairs,
        "top": st.integers(1, 9),
    }
    edges, request = data.draw(pairs), data.draw(st.fixed_dictionaries(request))
    for index in ONE_OF_EACH_SCAN:
        check(edges, n, device, index, **request)


@pytest.mark.parametrize("index", [*ONE_OF_EACH_SCAN[:-2], "aa", "lp"])
def test_bytes_do_not_depend_on_row_order_threads_or_batches(device, index, workspace):
    rng = np.random.default_rng(0)
    graph = tp.load("example:scalefree:nodes=1500:links=8", device=device)
    edges = graph.adjacency.to_sparse_coo().indices().cpu()
    pairs = np.argwhere(np.tri(1500, k=-1))[::61]

    def run(graph, pairs):
        tables = tp.predict(graph, index, 300), tp.recommend(graph, index, 3)
        return [tp.score(graph, pairs, index).cpu().numpy().tobytes(), *(table.to_csv() for table in tables)]

    expected, threads = run(graph, pairs), torch.get_num_threads()
    workspace(2_000_000)
    torch.set_num_threads(3 if threads != 3 else 1)
    try:
        assert (
            run(tp.Graph(edges[:, rng.permutation(edges.shape[1])], device=device), pairs[:, ::-1])
            == expected
        )
    finally:
        torch.set_num_threads(threads)


def test_defaults():
    graph = tp.load("example:lesmis")
    assert tp.predict(graph).equals(tp.predict(graph, "pic:beta=0.4", top=100))
    assert tp.recommend(graph).equals(tp.recommend(graph, "pic:beta=0.4", top=10))


def test_negative_ties_at_the_cut(backend):
    check([(0, 1), (0, 2)], 9, backend, "mi", top=7)


def test_isolated_nodes_tie_with_a_score_that_rounds_up(device):
    check([*((0, leaf) for leaf in range(1, 7)), (4, 7), (5, 8), (4, 1)], 12, device, "mi", top=10)


def test_an_interrupt_that_a_thread_drops_is_raised(monkeypatch):
    from tplink_kernels.cpu import parallel

    monkeypatch.setattr(parallel, "_on_threads", lambda work, threads: None)
    with pytest.raises(KeyboardInterrupt):
        parallel.in_parallel(lambda *_: 0, np.arange(9) * parallel.SERIAL_STEPS, tuple)


def test_ties_go_by_name():
    graph = tp.Graph([("hub", name) for name in ["b", "Z", "é", "a"]])
    assert tp.predict(graph, "cn", 4)[["source", "target"]].sum(axis=1).tolist() == ["Za", "Zb", "Zé", "ab"]


def test_nodes_come_once_and_in_the_order_given():
    graph = tp.Graph(WORKED)
    assert tp.recommend(graph, "cn", 1, nodes=[4, 0, 4]).source.tolist() == [4, 0]
    assert tp.recommend(graph, "cn", 1, nodes=0).values.tolist() == [[0, 3, 2]]


def test_short_lists_are_counted(caplog):
    table = tp.recommend(tp.Graph(WORKED), "cn", top=3)
    assert table.attrs["short"] == 4
    assert "4 of 8 nodes got fewer than 3 targets" in caplog.text


def test_fill_tops_up_by_degree(backend):
    graph = tp.Graph(WORKED, 9, device=backend)
    got = tp.recommend(graph, "cn", top=4, nodes=[6, 0, 8], exclude=[(2, 6)], fill=True)
    assert got.target.tolist() == [4, 1, 3, 0, 3, 4, 7, 5, 1, 2, 3, 4]
    assert got.score.tolist() == [1, 0, 0, 0, 2, 1, 1, 0, 0, 0, 0, 0]
    path = tp.Graph([(0, 1), (1, 2), (3, 4)], device=backend)
    assert tp.predict(path, "cn", 4, fill=True).values.tolist() == [
        [0, 2, 1],
        [1, 3, 0],
        [1, 4, 0],
        [0, 3, 0],
    ]
    assert len(tp.predict(path, "cn", 100, fill=True)) == 7


@pytest.mark.parametrize("rank", [tp.predict, tp.recommend])
@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"top": 0}, "top must be a whole number of at least 1, not 0"),
        ({"top": 2.5}, "not 2.5"),
        ({"candidates": [99]}, "candidates: 1 unknown node: 99"),
        ({"exclude": [1, 2]}, "exclude must have one pair in each row"),
        ({"index": ["cn", "ra"]}, "expected one index"),
    ],
)
def test_bad_requests(rank, request_, message):
    with pytest.raises(tp.TplinkError, match=message):
        rank(tp.Graph(WORKED), **request_)


@pytest.mark.parametrize("index", ["cn", "ra"])
@pytest.mark.parametrize("tail", [0.7, 1.1])
def test_hubs_that_are_looked_up_not_spread(index, tail):
    """Large enough for each short cut of two-step rows: by a bar, by names, and in a dense row."""
    rng, n = np.random.default_rng(0), 900
    weights = rng.permutation(np.arange(1, n + 1) ** -tail)
    edges = rng.choice(n, (7000, 2), p=weights / weights.sum())
    edges = edges[edges[:, 0] != edges[:, 1]].tolist()
    graph, a = tp.Graph(edges, n, device="cpu"), oracle.adjacency(edges, n)
    s, filters = (
        oracle.scores(a, index),
        {"candidates": range(0, n, 2), "exclude": rng.integers(0, n, (9000, 2)).tolist()},
    )
    for top, options in [(5, {}), (30, {}), (3, filters)]:
        got = tp.recommend(graph, index, top, **options)
        oracle.assert_same(got, oracle.recommend(a, s, top, None, **options))
        assert got.score.tolist() == tp.score(graph, got, index).tolist()
    oracle.assert_same(tp.predict(graph, index, 3000), oracle.predict(a, s, 3000))


@pytest.mark.parametrize("index", ["cn", "ra"])
def test_the_leaves_of_a_huge_star_tie_by_name(index):
    """Spreading the hub for each leaf would take 4·10¹⁰ steps."""
    table = tp.recommend(tp.Graph([(0, leaf) for leaf in range(1, 200_001)], device="cpu"), index, top=2)
    assert table.target[:6].tolist() == [2, 3, 1, 3, 1, 2]
    assert table.target[6:].tolist() == [1, 2] * 199_997
