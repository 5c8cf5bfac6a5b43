"""katz, act, cosplus and nmf on graphs with weights and directions."""

import re

import networkx as nx
import numpy as np
import pytest
import torch

import oracle_solvers as oracle
import tplink as tp
from graphs import WORKED, shuffled
from tplink.core import ops

WORKED_WEIGHTS = [2, 1, 4, 3, 1, 2, 5, 1, 2, 1]
WORKED_ARCS = [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (4, 1), (4, 2), (4, 3), (3, 0), (2, 0), (5, 4)]
# A large component, two of one size that share a piece, a tiny one and an isolated node.
PARTS = [
    nx.powerlaw_cluster_graph(30, 2, 0.5, seed=1),
    nx.wheel_graph(17),
    nx.cycle_graph(17),
    nx.path_graph(3),
]
EDGES, NODES = shuffled(nx.disjoint_union_all(PARTS), isolated=1)


@pytest.fixture(params=["dense", "iterative"])
def method(request, monkeypatch):
    monkeypatch.setattr("tplink.solvers.factorise.PLAIN_SIZE", 1)
    monkeypatch.setattr("tplink.solvers.dense_laplacian.PANEL", 7)
    monkeypatch.setattr("tplink.solvers.choice._cheaper", lambda *_: (request.param == "dense", 0))
    return request.param


def random_matrix(decades, directed=False, seed=0, edges=EDGES, nodes=NODES):
    """Return W with weights that span so many powers of ten. If directed, some links go only one way."""
    random = np.random.default_rng(seed)
    matrix = np.zeros((nodes, nodes))
    for x, y in edges:
        matrix[x, y] = matrix[y, x] = 10 ** -random.uniform(0, decades)
        if directed:
            matrix[y, x] = 10 ** -random.uniform(0, decades)
            matrix[(x, y) if random.random() < 0.5 else (y, x)] *= random.random() < 0.25
    return matrix


def graph_of(matrix, directed=False, device="cpu"):
    edges = np.argwhere(matrix if directed else np.triu(matrix))
    return tp.Graph(edges, len(matrix), weights=matrix[tuple(edges.T)], directed=directed, device=device)


def assert_close(got, expected, index):
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=2e-10 if "cosplus" in index else 1e-280)


def check(matrix, index, directed=False, device="cpu"):
    """Compare given pairs and every kind of ranking with the oracle."""
    graph = graph_of(matrix, directed, device)
    expected = oracle.scores(matrix, index)
    is_pair = ~np.eye(len(matrix), dtype=bool)
    pairs = np.argwhere(is_pair)
    for some in (pairs[:: len(pairs) // 12 + 1], pairs):  # few pairs take another way than many
        assert_close(tp.score(graph, some, index).cpu(), expected[tuple(some.T)], index)
    is_listed = is_pair & (matrix == 0) & ((expected != 0) | ("cosplus" in index))
    open_scores = np.where(is_listed, expected, -np.inf)
    one_list = open_scores[is_pair if directed else np.triu(is_pair)]
    rankings = [(tp.predict(graph, index, 5), one_list[None]), (tp.recommend(graph, index, 5), open_scores)]
    if directed:
        rankings.append((tp.recommend(graph, index, 5, by="target"), open_scores.T))
    for table, rows in rankings:
        best = -np.sort(-rows)[:, :5]
        assert_close(table.score, best[np.isfinite(best)], index)
        assert_close(table.score, open_scores[table.source, table.target], index)


@pytest.mark.parametrize("width", [1, 11])
def test_products_take_a_weight_for_each_position(backend, width):
    edges = [(0, leaf) for leaf in range(1, 300)] + [(1, 2)]
    graph = tp.Graph(edges, 302, device=backend).topology
    random = np.random.default_rng(0)
    weights = random.integers(1, 9, 2 * len(edges)).astype(float)  # whole numbers make the sums exact
    dense = random.integers(-9, 9, (302, width)).astype(float)
    matrix = np.zeros((302, 302))
    matrix[tuple(end.cpu().numpy() for end in graph.links())] = weights
    arguments = [torch.from_numpy(values).to(backend) for values in (dense, weights)]
    assert ops.neighbour_sums(graph.csr, None, *arguments).tolist() == (matrix @ dense).tolist()
    rows = [301, 0, 3]
    some_rows = ops.neighbour_sums(graph.csr, torch.tensor(rows).to(backend), *arguments)
    assert some_rows.tolist() == (matrix @ dense)[rows].tolist()


def test_the_worked_values():
    weighted = tp.Graph(WORKED, weights=WORKED_WEIGHTS)
    got = tp.score(weighted, [(0, 3), (0, 4), (0, 5), (3, 7)], "katz:epsilon=0.1")
    assert_close(got.cpu(), [0.01953412, 0.01785731, 0.0008184599, 0.007391687], "katz")
    directed = tp.Graph(WORKED_ARCS, directed=True)
    got = tp.score(directed, [(0, 3), (3, 1), (4, 0), (0, 4), (1, 0)], "katz:epsilon=0.1")
    assert_close(got.cpu(), [0.02127875, 0.01013274, 0.02340663, 0, 0.02127875], "katz")


@pytest.mark.parametrize("index", ["katz:epsilon=0.05", "katz:length=5", "act:disconnected=pinv", "cosplus"])
def test_weights_match_the_oracle(method, index):
    check(1e-20 * random_matrix(decades=2), index)


@pytest.mark.parametrize("decades", [0, 2])
@pytest.mark.parametrize("index", ["katz", "katz:epsilon=0.15", "katz:epsilon=0.1:length=7"])
def test_directions_match_the_oracle(method, decades, index):
    check(random_matrix(decades, directed=True), index, directed=True)


@pytest.mark.parametrize("directed", [False, True])
def test_katz_is_right_for_any_weights(method, directed):
    check(random_matrix(59, directed), "katz", directed)


@pytest.mark.parametrize("decades", [6, 12, 59])
@pytest.mark.parametrize("index", ["act", "cosplus"])
def test_the_laplacian_is_right_or_refused_for_any_weights(method, decades, index):
    try:
        check(random_matrix(decades), index)
    except tp.TplinkError as error:
        if method == "dense" or "tied too loosely" not in str(error):
            raise


def test_loosely_tied_parts_are_factorised_or_refused(monkeypatch):
    halves = nx.disjoint_union(*[nx.random_regular_graph(4, 300, seed) for seed in (0, 1)])
    graph = tp.Graph([*halves.edges, (0, 300)], weights=[1] * 1200 + [1e-40])
    with pytest.raises(tp.TplinkError, match="weights from 1e-40 to 1, has parts that are tied too loosely"):
        tp.score(graph, [(1, 2)], "act:sketch=8")
    with pytest.raises(tp.TplinkError, match="tied too loosely"):
        tp.score(graph, [(1, 2)], "act:dense=100")
    monkeypatch.setattr("tplink.solvers.choice.FEWEST_STEPS", 0)  # so that the trial decides
    within = tp.score(tp.Graph(list(halves.edges)), [(1, 2)], "act").item()
    assert_close(tp.score(graph, [(1, 2), (1, 301)], "act").cpu(), [within, 1e-40], "act")


@pytest.mark.parametrize(("index", "directed", "decades"), [("katz", True, 1), ("act", False, 1)])
def test_each_back_end(backend, method, index, directed, decades):
    edges, nodes = shuffled(nx.gnm_random_graph(18, 60, seed=0), isolated=1)
    check(random_matrix(decades, directed, 0, edges, nodes), index, directed, backend)


def test_networkx_agrees_on_weighted_resistance(method):
    reference = nx.les_miserables_graph()
    pairs = list(nx.non_edges(reference))
    ohms = nx.resistance_distance(reference, weight="weight", invert_weight=False)
    graph = tp.Graph(list(reference.edges), weights=[weight for *_, weight in reference.edges(data="weight")])
    assert_close(tp.score(graph, pairs, "act").cpu(), [1 / ohms[x][y] for x, y in pairs], "act")


@pytest.mark.parametrize("index", ["katz", "act", "cosplus", "act:sketch=8"])
def test_power_0_and_weights_of_1_give_the_plain_scores(index):
    matrix = random_matrix(decades=2)
    pairs = np.argwhere(np.tri(NODES, k=-1))
    plain = tp.score(tp.Graph(EDGES, NODES, device="cpu"), pairs, index)
    weighted, unweighted = tp.score(graph_of(matrix), pairs, [index, f"{index}:power=0"]).T
    assert unweighted.equal(plain)
    assert not weighted.allclose(plain)
    assert tp.score(graph_of(np.sign(matrix)), pairs, index).equal(plain)


def test_links_both_ways_give_the_undirected_katz(method):
    matrix = random_matrix(decades=2)
    pairs = np.argwhere(~np.eye(NODES, dtype=bool))
    undirected, directed = (
        tp.score(graph_of(matrix, way), pairs, "katz:epsilon=0.05") for way in (False, True)
    )
    assert_close(directed, undirected, "katz")


@pytest.mark.parametrize(
    ("edges", "weights", "directed", "limit"),
    [
        ([(0, 1), (2, 3)], [1, 3], False, 2 / 3),
        ([(i, (i + 1) % 9) for i in range(9)], None, True, 1),
        ([(0, 1), (1, 0), (1, 2)], [1, 4, 7], True, 2),
        ([*nx.complete_graph(5).to_directed().edges, *((i, i + 1) for i in range(4, 300))], None, True, 0.25),
    ],
)
def test_epsilon_is_refused_from_the_limit_on(edges, weights, directed, limit):
    graph = tp.Graph(edges, weights=weights, directed=directed)
    for epsilon in (limit, limit * 1.01, 1e200):
        with pytest.raises(tp.TplinkError, match=f"only below 1/λmax = {limit:.4g}$"):
            tp.predict(graph, f"katz:epsilon={epsilon}")
    assert tp.score(graph, [(0, 1)], f"katz:epsilon={limit * 0.99}").item() > 0


def test_without_cycles_any_epsilon_converges(method):
    graph = tp.Graph([(i, i + 1) for i in range(99)], directed=True)
    got = tp.score(graph, [(0, 99), (3, 5), (5, 3)], "katz:epsilon=2")
    assert_close(got.cpu(), [2.0**99, 4, 0], "katz")
    with pytest.raises(tp.TplinkError, match="scores would exceed"):
        tp.score(graph, [(0, 99)], "katz:epsilon=1000")


@pytest.mark.parametrize("directed", [False, True])
def test_a_shortened_katz_bounds_what_it_leaves_out(caplog, directed):
    matrix = random_matrix(2, directed)
    tp.score(graph_of(matrix, directed), [(0, 1)], "katz:epsilon=0.05:length=4")
    left_out = oracle.scores(matrix, "katz:epsilon=0.05") - oracle.scores(
        matrix, "katz:epsilon=0.05:length=4"
    )
    assert left_out.max() <= float(re.search(r"at most (\S+) to", caplog.text)[1]) < 40 * left_out.max()


def test_a_weighted_sketch_is_near_the_exact_scores(device):
    edges, nodes = shuffled(nx.powerlaw_cluster_graph(150, 4, 0.5, seed=2))
    graph = graph_of(1e9 * random_matrix(2, False, 0, edges, nodes), device=device)
    for pairs in (edges, np.argwhere(np.tri(nodes, k=-1))):
        exact, sketched = tp.score(graph, pairs, ["act", "act:sketch=128"]).T
        assert (sketched / exact - 1).abs().mean() < 0.05


def test_only_katz_has_a_directed_form():
    for index in ("act", "cosplus"):
        with pytest.raises(tp.TplinkError, match="directed"):
            tp.score(tp.Graph(WORKED_ARCS, directed=True), [(0, 3)], index)


def rank_two_table():
    """Return B = W H, with blocks of zeros, for non-negative factors of rank 2."""
    random = np.random.default_rng(0)
    left, right = random.uniform(1, 3, (2, 12, 2))
    left[:4, 0] = left[8:, 1] = right[:4, 1] = right[8:, 0] = 0
    return left @ right.T


def nmf_scores(table, index="nmf:rank=2:sweeps=2000", device="cpu"):
    links = np.argwhere(table)
    graph = tp.Graph(links, weights=table[table > 0], bipartite=True, device=device)
    return tp.score(graph, np.argwhere(table >= 0), index).cpu().numpy().reshape(table.shape)


@pytest.mark.parametrize("unit", [1e-40, 1, 1e40])
def test_nmf_recovers_weights_of_low_rank(unit):
    table = unit * rank_two_table()
    np.testing.assert_allclose(nmf_scores(table), table, atol=1e-3 * unit)


def test_nmf_fits_a_node_whose_links_are_all_very_light(device):
    scale = np.where(np.arange(12) == 5, 1e-50, 1)[:, None]
    got = nmf_scores(scale * rank_two_table(), device=device)
    np.testing.assert_allclose(got / scale, rank_two_table(), atol=1e-3)


def test_directed_nmf_is_that_of_the_sources_and_targets():
    table = rank_two_table() * (1 - np.eye(12))
    expected = nmf_scores(table, "nmf:rank=2")
    graph = graph_of(table, directed=True)
    pairs = np.argwhere(~np.eye(12, dtype=bool))
    np.testing.assert_allclose(tp.score(graph, pairs, "nmf:rank=2"), expected[tuple(pairs.T)], rtol=1e-8)
    best = tp.predict(graph, "nmf:rank=2", 3)
    assert_close(best.score, -np.sort(-expected[table + np.eye(12) == 0])[:3], "nmf")


def test_nmf_folds_in_a_new_node_by_its_weights():
    table = 1e-30 * rank_two_table()
    known = table[:-1]
    model = tp.fit(
        tp.Graph(np.argwhere(known), weights=known[known > 0], bipartite=True), "nmf:rank=2:sweeps=2000"
    )
    np.testing.assert_allclose(nmf_scores(table, model), table, atol=1e-33)


@pytest.mark.parametrize("length", [1, 2, 3])
@pytest.mark.parametrize(("decades", "directed"), [(2, False), (0, True), (2, True)])
def test_short_walks_match_the_oracle(length, decades, directed):
    check(random_matrix(decades, directed), f"katz:epsilon=0.05:length={length}", directed)


def test_katz_ranks_a_weighted_bipartite_graph(method):
    random = np.random.default_rng(0)
    table = random.lognormal(0, 2, (15, 20)) * (random.random((15, 20)) < 0.3)
    matrix = np.block([[np.zeros((15, 15)), table], [table.T, np.zeros((20, 20))]])
    expected = oracle.scores(matrix, "katz")[:15, 15:]
    best = tp.predict(tp.Graph(np.argwhere(table), weights=table[table > 0], bipartite=True), "katz", 3)
    assert_close(best.score, -np.sort(-expected[table == 0])[:3], "katz")


def test_indices_with_other_weights_do_not_share_an_inverse():
    times = np.random.default_rng(0).uniform(0, 100, len(EDGES))
    graph = tp.Graph(EDGES, NODES, times=times)
    pairs = np.argwhere(np.tri(NODES, k=-1))
    for halflife in (1, 50):
        matrix = np.zeros((NODES, NODES))
        matrix[tuple(np.transpose(EDGES))] = 2 ** ((times - times.max()) / halflife)
        for index in ("katz", "act"):
            got = tp.score(graph, pairs, f"{index}:halflife={halflife}").cpu()
            assert_close(got, oracle.scores(matrix + matrix.T, index)[tuple(pairs.T)], index)


def explained(matrix, index, x, y, directed=False):
    """Return the contribution of each first node of the paths from x to y."""
    table = tp.explain(graph_of(matrix, directed), x, y, index)
    return np.bincount(table["first"].astype(int), table.contribution, len(matrix))


@pytest.mark.parametrize("directed", [False, True])
def test_katz_is_explained_by_the_first_link_of_each_walk(directed):
    matrix = random_matrix(1, directed, 0, WORKED, 8)
    walks = oracle.scores(matrix, "katz:epsilon=0.05")
    step = 0.05 * matrix / matrix[matrix > 0].mean()
    for x, y in np.argwhere((matrix + np.eye(8) == 0) & (walks > 0))[::4].tolist():
        assert_close(explained(matrix, "katz:epsilon=0.05", x, y, directed), step[x] * walks[:, y], "katz")


def test_act_is_explained_by_the_currents_unless_rounding_hides_them():
    matrix = random_matrix(1, False, 0, WORKED, 8)
    inverse = np.linalg.pinv(np.diag(matrix.sum(1)) - matrix)
    voltage = inverse[0] - inverse[4]
    currents = matrix[0] * (voltage[0] - voltage) / (voltage[0] - voltage[4])
    assert_close(explained(matrix, "act", 0, 4), currents, "act")
    matrix[4, 5] = matrix[5, 4] = 1e-40
    assert tp.explain(graph_of(matrix), 0, 6, "act").term.tolist() == ["the whole score"]


def test_the_rarer_ways_keep_to_one_device(simulated):
    edges, nodes = shuffled(nx.gnm_random_graph(18, 40, seed=0))
    matrix = random_matrix(1, False, 0, edges, nodes)
    wide = random_matrix(59, False, 0, edges, nodes)
    for weights, index in [(wide, "act"), (wide, "cosplus"), (matrix, "act:sketch=8")]:
        got, expected = (tp.score(graph_of(weights, device=on), edges, index) for on in (simulated, "cpu"))
        assert_close(got.cpu(), expected, index)
    table = rank_two_table() * np.where(np.arange(12) == 5, 1e-50, 1)
    np.testing.assert_allclose(nmf_scores(table, "nmf:rank=2", simulated), table, atol=0.01)


def test_heavy_links_do_not_slow_the_iteration(monkeypatch):
    monkeypatch.setattr("tplink.solvers.weighted_laplacian.MOST_TRIAL_STEPS", 25)
    edges = list(nx.powerlaw_cluster_graph(600, 5, 0.3, seed=1).edges)
    weights = 10 ** np.random.default_rng(0).uniform(0, 10, len(edges))
    iterated, factorised = (
        tp.score(tp.Graph(edges, weights=weights), edges[::300], f"act:dense={size}").cpu()
        for size in (20, 600)
    )
    assert_close(iterated, factorised, "act")
