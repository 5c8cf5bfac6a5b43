"""The back end for NetworkX, through NetworkX's own dispatch. It needs tplink to be installed."""

import copy
import os
import pickle
import re
import subprocess
import sys
from itertools import islice, product
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from tplink.networkx_backend import INDEX_OF_FUNCTION, converted, interface

pytestmark = pytest.mark.filterwarnings("ignore:Note. conversions to backend graphs")
each_function = pytest.mark.parametrize("function", [getattr(nx, name) for name in INDEX_OF_FUNCTION])


def outcome(function, graph, pairs, backend):
    """What a call yields, and any error with the stage at which it comes."""
    rows = None
    try:
        result = function(graph, pairs, backend=backend)
        rows = []
        for row in result:
            rows.append(row)
    except Exception as error:
        return rows, (type(error), str(error))
    return rows, None


def assert_as_networkx(function, graph, pairs):
    rows, error = outcome(function, graph, pairs, "networkx")
    expected = rows and [(u, v, pytest.approx(score, rel=1e-14, abs=0)) for u, v, score in rows]
    assert outcome(function, graph, pairs, "tplink") == (expected, error)


@pytest.fixture
def scored(monkeypatch):
    """The size of each batch that tplink scores. A batch has at most 100 pairs."""
    sizes = []
    score = converted._unrounded_scores
    monkeypatch.setattr(converted, "BATCH_PAIRS", 100)
    monkeypatch.setattr(
        converted, "_unrounded_scores", lambda job, x, y: sizes.append(len(x)) or score(job, x, y)
    )
    return sizes


@each_function
def test_values_and_order_with_any_nodes(function, device, scored):
    names = {0: "a", 1: (1, 2), 2: frozenset([3]), 3: 2.5, 4: "5", 6: -(10**30)}
    graph = nx.relabel_nodes(nx.karate_club_graph(), names)  # its weights must be ignored
    graph.add_nodes_from(["alone", "apart"])
    pairs = [pair for pair in product(graph, graph) if pair != ("a", "a")]
    assert_as_networkx(function, graph, pairs)
    assert sum(scored) == 36 * 35
    for other_pairs in (None, graph.edges, [], {(5, 7)}, np.array([[5, 7], [8, 9]]), [(5.0, "a")], [(7, 7)]):
        assert_as_networkx(function, graph, other_pairs)


@each_function
def test_errors_and_graphs_without_links(function):
    for pairs in ([(0, 1), (1, 9), (8, 0)], [(0, [1])], [(0, 9), (0, 1, 2)], [(0, 1, 2), (1,)], [0, 1], 5):
        assert_as_networkx(function, nx.path_graph(3), pairs)
    assert_as_networkx(function, nx.path_graph(3), [(0, 2), (1, 1), (0, 1)])  # Adamic-Adar divides by ln 1
    for graph in (nx.DiGraph([(0, 1)]), nx.MultiGraph([(0, 1)]), *map(nx.empty_graph, range(3))):
        assert_as_networkx(function, graph, None)
        assert_as_networkx(function, graph, [(0, 1)])


def test_worked_values_keep_their_digits_and_types():
    star = nx.star_graph(3)
    assert list(nx.resource_allocation_index(G=star, ebunch=[(1, 2)], backend="tplink")) == [(1, 2, 1 / 3)]
    assert repr(list(nx.preferential_attachment(star, iter([(0, 2)]), backend="tplink"))) == "[(0, 2, 3)]"


def test_pairs_are_scored_only_when_they_are_reached(scored):
    result = nx.jaccard_coefficient(nx.path_graph(20_000), backend="tplink")
    assert scored == []
    assert len(list(islice(result, 150))) == 150
    assert scored == [100, 100]


def test_loops_are_declined_and_few_pairs_are_left_to_networkx(scored, monkeypatch):
    monkeypatch.setattr(interface, "FEWEST_PAIRS", 3)
    graph = nx.path_graph(4)
    with nx.config.backend_priority(algos=["tplink"]):
        for pairs in ([(0, 2)] * 2, [(0, 2)] * 4, None):
            assert next(nx.jaccard_coefficient(graph, pairs)) == (0, 2, 1 / 2)
        graph.add_edge(1, 1)
        assert next(nx.resource_allocation_index(graph)) == (0, 2, 1 / 4)
    assert scored == [4, 3]
    with pytest.raises(NotImplementedError) as declined:
        nx.resource_allocation_index(graph.copy(), backend="tplink")
    assert "self-loops" in str(declined.value.__cause__)


def test_a_graph_is_converted_once_until_it_changes(monkeypatch):
    builds = []
    build = converted.Graph
    monkeypatch.setattr(
        converted, "Graph", lambda *given, **options: builds.append(1) or build(*given, **options)
    )
    graph = nx.path_graph(5)
    for name in INDEX_OF_FUNCTION:
        assert_as_networkx(getattr(nx, name), graph, None)
    assert len(builds) == 1
    view = graph.subgraph(range(4))
    assert_as_networkx(nx.jaccard_coefficient, view, None)
    graph.add_edge(0, 3)
    for changed in (graph, view):
        assert_as_networkx(nx.jaccard_coefficient, changed, None)


def test_a_converted_graph_can_be_copied_and_pickled():
    graph = nx.path_graph(5)
    assert_as_networkx(nx.jaccard_coefficient, graph, None)
    stored = pickle.dumps(graph)
    assert b"ConvertedGraph" not in stored
    for other in (pickle.loads(stored), copy.deepcopy(graph)):
        assert_as_networkx(nx.jaccard_coefficient, other, None)


def test_networkx_lists_the_back_end_without_loading_torch():
    program = """
import sys, networkx as nx
assert "tplink" in nx.jaccard_coefficient.backends
nx.config.backend_priority = ["tplink"]
assert list(nx.jaccard_coefficient(nx.path_graph(3))) == [(0, 2, 1)]
assert not {"torch", "numba", "pandas", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-W", "error", "-c", program], check=True)


def test_the_tests_of_networkx_pass(tmp_path):
    """In NetworkX's mode for testing a back end, where a call that is declined counts as xfailed."""
    package = Path(nx.__file__).parent
    file = package / "algorithms/tests/test_link_prediction.py"
    classes = ["AdamicAdarIndex", "JaccardCoefficient", "PreferentialAttachment", "ResourceAllocationIndex"]
    options = [
        "-c",
        os.devnull,
        f"--confcutdir={package}",
        "-p",
        "no:cacheprovider",
        "--log-level=DEBUG",
        "-rP",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *(f"{file}::Test{name}" for name in classes)],
        env={**os.environ, "NETWORKX_TEST_BACKEND": "tplink", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    summary = done.stdout.splitlines()[-1]
    assert done.returncode == 0 and "xfailed" not in summary and "skipped" not in summary, done.stdout
    calls = re.findall(r"Using backend 'tplink' for call to '(\w+)'", done.stdout)
    assert set(calls) == set(INDEX_OF_FUNCTION)
    # NetworkX refuses three kinds of graph for each function before it dispatches.
    assert len(calls) == int(re.search(r"(\d+) passed", summary)[1]) - 3 * len(classes)
