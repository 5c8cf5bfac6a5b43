"""Scores of given pairs: against values worked by hand, the dense oracle, and NetworkX."""

import copy
import math
from dataclasses import dataclass
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import torch

import oracle
import tplink as tp
from graphs import SHAPES, WORKED, mixed
from tplink.indices.registry import INDICES

ALL = oracle.INDICES + oracle.VARIANTS
WORKED_PAIRS = [(0, 3), (0, 4), (0, 5), (0, 6), (1, 2)]
WORKED_VALUES = {
    "pic": [5.842275, 4.124425, 0.907928, 0, 6.536528],
    "pic:beta=0.4": [5.236963, 3.998600, 1.402252, 0, 6.087246],
    "pic:beta=0": [5, 5, 4, 3, 6],
    "pic:direct=0": [2.182417, 2.296434, 0.907928, 0, 2.876671],
    "cn": [2, 1, 0, 0, 2],
    "ra": [0.5, 0.25, 0, 0, 0.833333],
    "aa": [1.442695, 0.721348, 0, 0, 2.352934],
    "car": [2, 0, 0, 0, 0],
    "lp": [2.003, 1.003, 0.001, 0, 2.008],
    "l3": [0.788675, 0.827350, 0.288675, 0, 2.656466],
    "katz:epsilon=0.1": [0.025041, 0.014460, 0.00146056, 0.000146056, 0.131106],
    "act": [1.105263, 0.875, 0.466667, 0.318182, 2.1],
    "cosplus": [0.048416, -0.243787, -0.511051, -0.500614, 0.283654],
}


def assert_scores_match(graph, a, pairs, indices):
    expected = np.stack([oracle.scores(a, index)[pairs[:, 0], pairs[:, 1]] for index in indices], axis=1)
    got = tp.score(graph, pairs, indices)
    assert (got.dtype, got.device) == (torch.float64, graph.device)
    for column, index in enumerate(indices):
        np.testing.assert_allclose(
            got.cpu()[:, column],
            expected[:, column],
            rtol=1e-9,
            atol=2e-9 * (index in ("mi", "cosplus")),
            err_msg=index,
        )


def test_the_oracle_covers_every_index():
    others = ["feature_cosine", "popular", "pagerank"]  # these have oracles of their own
    assert set(INDICES["unipartite"]) == {*oracle.INDICES, *others, *oracle.LEARNED}


def test_worked_values(backend):
    got = tp.score(tp.Graph(WORKED, device=backend), WORKED_PAIRS, list(WORKED_VALUES))
    np.testing.assert_allclose(got.cpu().T, list(WORKED_VALUES.values()), atol=6e-7)


def test_the_default_is_pic():
    got = tp.score(tp.Graph(WORKED), WORKED_PAIRS)
    assert got.tolist() == pytest.approx(WORKED_VALUES["pic"], abs=6e-7)


@pytest.mark.parametrize("index", ALL)
def test_all_pairs_match_the_oracle(backend, index):
    edges, n = mixed()
    pairs = np.argwhere(np.tri(n, k=-1))
    pairs[::2] = pairs[::2, ::-1]
    assert_scores_match(tp.Graph(edges, n, device=backend), oracle.adjacency(edges, n), pairs, [index])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("every", [1, 397], ids=["all-pairs", "few-pairs"])
def test_shapes_match_the_oracle(device, shape, every):
    edges, n = SHAPES[shape]
    pairs = np.argwhere(~np.eye(n, dtype=bool))[::every]
    assert_scores_match(tp.Graph(edges, n, device=device), oracle.adjacency(edges, n), pairs, ALL)


@pytest.mark.parametrize(
    ("index", "peer"),
    [
        ("ra", nx.resource_allocation_index),
        ("aa", nx.adamic_adar_index),
        ("jaccard", nx.jaccard_coefficient),
        ("pa", nx.preferential_attachment),
    ],
)
def test_networkx_agrees(device, index, peer):
    reference = nx.les_miserables_graph()
    pairs = list(nx.non_edges(reference))
    got = tp.score(tp.load("example:lesmis", device=device), pairs, index)
    np.testing.assert_allclose(got.cpu(), [value for *_, value in peer(reference, pairs)], rtol=1e-9)


@pytest.mark.parametrize("name", ["fwfb", "ce", "aids"])
def test_real_graphs_match_the_oracle(device, data, name):
    file = data / "unipartite" / f"{name}.tsv"
    graph = tp.load(file, device=device)
    a = oracle.adjacency(np.loadtxt(file, dtype=int), graph.num_nodes)
    assert_scores_match(graph, a, np.argwhere(np.tri(len(a), k=-1)), oracle.INDICES)
    oracle.assert_same(tp.predict(graph), oracle.predict(a, oracle.scores(a, "pic:beta=0.4"), 100))
    oracle.assert_same(tp.recommend(graph), oracle.recommend(a, oracle.scores(a, "pic:beta=0.4"), 10))


PMIS_PAPER = [(1, 2), (1, 3), (1, 4), (2, 4), (2, 5), (5, 6), (5, 7), (6, 7), (6, 8), (7, 8)]


def test_the_pmis_papers_mutual_information(backend):
    got = tp.score(tp.Graph(PMIS_PAPER, device=backend), [(2, 3), (3, 4), (5, 8), (3, 8)], "mi")
    assert got.tolist() == pytest.approx([-1.6667, -2.2516, -0.5360, -2.3219], abs=6e-5)


def test_the_pmis_papers_potential_energy(backend):
    got = tp.score(tp.Graph([*PMIS_PAPER, (1, 9)], device=backend), [(2, 3), (4, 3), (3, 5), (3, 8)], "pe")
    assert got.tolist() == pytest.approx([0.25, 1 / 6, 0.1, 0.04])


def test_distances_along_a_path(backend):
    graph = tp.Graph([(i, i + 1) for i in range(40)] + [(50, 51)], device=backend)
    got = tp.score(graph, [(1, 39), (0, 40), (5, 20), (5, 50)], "pe")
    assert got.tolist() == pytest.approx([0.4 / 38, 0.1 / 40, 0.4 / 15, 0])


def test_information_keeps_its_digits_with_millions_of_links(backend):
    from tplink.indices.information import _link_information

    links = 30_000_000
    table = _link_information(torch.from_numpy(np.array([9000.0, 2, 1])).to(backend), links).cpu()
    assert table[2].tolist() == pytest.approx([math.log2(links / k) for k in (9000, 2, 1)], rel=1e-13)
    none = Fraction(math.comb(links - 9000, 9000), math.comb(links, 9000))
    assert table[0, 0].item() == pytest.approx(-math.log2(1 - none), rel=1e-12)


def test_no_pairs(backend):
    assert tp.score(tp.Graph(WORKED, device=backend), [], oracle.INDICES).shape == (0, len(oracle.INDICES))


def test_scores_equal_on_paper_tie(backend):
    """1/2 = 1/3 + 1/6 = 5 * 1/10, each through middle nodes of those degrees."""
    edges, pairs = [], []
    for group, middle_degrees in enumerate([[2], [3, 6], [10] * 5]):
        pairs.append((f"x{group}", f"y{group}"))
        for middle, degree in enumerate(middle_degrees):
            ends = [*pairs[-1], *(f"leaf{group}.{middle}.{i}" for i in range(degree - 2))]
            edges += [(f"middle{group}.{middle}", end) for end in ends]
    assert tp.score(tp.Graph(edges, device=backend), pairs, "ra").tolist() == [0.5] * 3


def test_rounding(backend):
    from tplink.core import ops

    cases = {
        1 / 3: 0.3333333333,
        -2 / 3: -0.6666666667,
        2.0029999999999997: 2.003,
        math.nextafter(1.5009765625, 0): 1.500976563,
        math.nextafter(1.5009765625, 2): 1.500976563,
        2.0**53 - 1: 2.0**53 - 1,
        123456789012.3: 123456789012,
        1e-15 / 3: 3.333333333e-16,
        0.0: 0.0,
    }
    values = torch.from_numpy(np.array(list(cases))).to(backend)
    assert ops.round_scores(values).tolist() == pytest.approx(list(cases.values()), rel=3e-16, abs=0)


@dataclass(frozen=True)
class Softened(tp.Index):
    name = "softened"
    reach = 2
    power: float = 0.5

    def score(self, pairs):
        return pairs.common_sum(pairs.degree**-self.power) / (pairs.kx + pairs.ky)


class Gap(tp.Index):
    """Signed, and not 0 for distant pairs."""

    def score(self, pairs):
        return pairs.common - (pairs.kx - pairs.ky).abs() / 4


def test_a_users_own_index(backend):
    edges, n = mixed()
    graph, a = tp.Graph(edges, n, device=backend), oracle.adjacency(edges, n)
    k = a.sum(1)
    softened = a @ np.diag(np.maximum(k, 1) ** -0.5) @ a / np.maximum(k[:, None] + k, 1)
    for index, expected in [(Softened(), softened), (Gap(), a @ a - abs(k[:, None] - k) / 4)]:
        assert tp.score(graph, [(3, 4)], index).tolist() == pytest.approx([expected[3, 4]])
        oracle.assert_same(tp.predict(graph, index, top=20), oracle.predict(a, expected, 20))
        oracle.assert_same(tp.recommend(graph, index, top=12), oracle.recommend(a, expected, 12))


def test_a_registered_index_has_a_string(monkeypatch):
    monkeypatch.setattr("tplink.indices.registry.INDICES", copy.deepcopy(INDICES))
    tp.register(Softened)
    assert tp.score(tp.Graph(WORKED), [(0, 3)], "softened:power=1").tolist() == [0.1]
    assert tp.predict(tp.Graph(WORKED), Softened(power=2.0)).attrs["index"] == "softened:power=2.0"
    with pytest.raises(tp.TplinkError, match="must be new"):
        tp.register(type("Impostor", (Gap,), {"name": "ra"}))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda self, pairs: 1 / pairs.common, "infinite"),
        (lambda self, pairs: 1.0, "one value for each pair"),
        (lambda self, pairs: pairs.common_sum(pairs.kx), "one weight for each node"),
    ],
)
def test_a_broken_index_is_an_error(formula, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.score(tp.Graph(WORKED), WORKED_PAIRS, type("Broken", (tp.Index,), {"score": formula})())


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("jacard", "unknown index 'jacard'. Did you mean 'jaccard'"),
        ("pic:gamma=1", "unknown pic parameter 'gamma'.*beta, direct"),
        ("pic:beta=high", "beta cannot be 'high'"),
        ("pic:beta", "beta cannot be ''"),
        ("pic:beta=-1", "beta must be from 0.*-1"),
        ("pic:beta=nan", "beta must be from 0.*nan"),
        ("pic:direct=-0.5", "direct must be from 0.*-0.5"),
        ("pic:beta=5000", "overflows on this graph; keep it below"),
        ("pic:beta=1:beta=2", "twice"),
        ("lp:alpha=-0.1", "alpha must be from 0"),
        ("car:beta=1", "takes no parameters"),
        ([], "empty"),
        (3, "expected one index"),
    ],
)
def test_bad_indices(index, message):
    with pytest.raises(tp.TplinkError, match=message):
        tp.score(tp.Graph(WORKED), WORKED_PAIRS, index)
