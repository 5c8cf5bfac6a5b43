"""Evaluation on directed graphs, against counts over all ordered pairs."""

import networkx as nx
import numpy as np
import pytest
import torch

import tplink as tp
from tplink.evaluation.negatives import distinct_negatives, drawn_negatives
from tplink.evaluation.splits import make_split
from tplink.evaluation.trial import Trial


class OutTimesIn(tp.Index):
    """Scores x→y by the links out of x and into y."""

    name = "out_times_in"
    kinds = ("directed",)

    def score(self, pairs):
        return pairs.kx * pairs.ky


def arcs(num_nodes=24, count=60, seed=0):
    pairs = np.random.default_rng(seed).integers(0, num_nodes, (count, 2))
    return sorted({(a, b) for a, b in pairs.tolist() if a != b})


def pairs_of(table):
    return set(zip(table.source, table.target))


@pytest.mark.parametrize("cold", ["skip", "keep"])
def test_metrics_count_every_ordered_pair(cold, device):
    graph = tp.Graph(arcs(), 27, directed=True, device=device)
    train, probe = tp.split(graph, 0.3)
    links = pairs_of(train.to_pandas())
    digraph = nx.DiGraph(list(links))
    if cold == "keep":
        digraph.add_nodes_from(range(27))
    scores = {(a, b): digraph.out_degree(a) * digraph.in_degree(b) for a, b in nx.non_edges(digraph)}
    probes = pairs_of(probe) & set(scores)
    negatives = np.array([value for pair, value in scores.items() if pair not in probes])
    auc = np.mean([(scores[pair] > negatives) + (scores[pair] == negatives) / 2 for pair in probes])

    def chance_within(top, pair, rivals):
        above = sum(scores[other] > scores[pair] for other in rivals)
        return np.clip((top - above) / sum(scores[other] == scores[pair] for other in rivals), 0, 1)

    recalls = []
    for source in {a for a, _ in probes}:
        row = [pair for pair in scores if pair[0] == source]
        recalls.append(np.mean([chance_within(15, pair, row) for pair in probes if pair[0] == source]))
    precision = sum(chance_within(50, pair, scores) for pair in probes) / 50

    options = {"cold": cold, "top": 50, "metrics": "auc,precision,recall@15"}
    split = tp.evaluate(graph, OutTimesIn(), 0.3, 1, **options)
    fixed = tp.evaluate(train, OutTimesIn(), test=probe, **options)
    for table in (split, fixed):
        assert table.attrs["candidates"] == len(scores)
        found = table[["auc", "precision", "recall@15"]].iloc[0].tolist()
        assert found == pytest.approx([auc, precision, np.mean(recalls)])


def test_a_node_with_itself_is_no_negative():
    graph = tp.Graph(arcs(9, 20), directed=True, device="cpu")
    trial = Trial.of(*make_split(graph.topology, "random", 0.3, 0, None, 0))
    train = graph.with_topology(trial.train)
    random = np.random.default_rng(0)

    def named(x, y):
        return set(zip(train.names_of(x, False), train.names_of(y, True)))

    expected = set(nx.non_edges(nx.DiGraph(arcs(9, 20))))
    assert named(*distinct_negatives(trial, trial.negatives, random)) == expected
    assert named(*drawn_negatives(trial, False, 2000, random)) == expected
    assert named(*drawn_negatives(trial, True, 2000, random)) <= expected


def test_a_connected_split_keeps_the_weak_components():
    links = arcs(30, 70)
    graph = tp.Graph(links, directed=True, device="cpu")
    spare = len(links) - (graph.num_nodes - nx.number_weakly_connected_components(nx.DiGraph(links)))
    train, _ = tp.split(graph, spare / len(links), method="connected")
    components = nx.connected_components(nx.Graph(list(pairs_of(train.to_pandas()))))
    assert sorted(map(sorted, components)) == sorted(map(sorted, nx.connected_components(nx.Graph(links))))


def test_a_fixed_test_tells_a_pair_from_its_reverse():
    train = tp.Graph([(0, 1), (1, 2), (2, 3)], directed=True, device="cpu")
    table = tp.evaluate(train, OutTimesIn(), test=[(1, 0), (0, 2), (2, 0), (9, 0)], cold="keep")
    assert table.attrs["probe_links"] == 4
    assert table.attrs["test_links_in_training"] == 0
    assert table.attrs["candidates"] == 5 * 4 - 3


def test_features_score_a_link_without_itself_but_with_its_reverse():
    graph = tp.Graph([(0, 1), (1, 0), (0, 2), (2, 1), (1, 2)], directed=True, device="cpu")
    assert tp.features(graph, [(0, 1), (1, 2)], OutTimesIn()).tolist() == [1, 1]
    assert torch.equal(tp.features(graph, [(2, 0)], OutTimesIn()).cpu(), torch.tensor([1.0]).double())


def test_stats_count_real_nodes_and_arcs():
    links = [(0, 1), (1, 0), (1, 2), (2, 0), (3, 4)]
    row = tp.stats(tp.Graph(links, directed=True, device="cpu")).iloc[0]
    assert [row.nodes, row.links, row.components, row.transitivity] == [5, 5, 2, 1]
    assert row.reciprocity == nx.reciprocity(nx.DiGraph(links))
