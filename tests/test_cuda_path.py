"""What must hold of the CUDA path, checked without a GPU. The `backend` tests of other files run it too."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

import oracle
import simulated_gpu
import tplink as tp
from graphs import mixed

KERNELS = {"_gather", "_find", "_insert", "_intersect", "_locate", "_spread", "_spread_products"}


def test_hubs_wider_than_a_block(backend):
    n = 168  # a program of a Triton kernel takes 128 steps
    edges = [(hub, leaf) for hub in (0, 1) for leaf in range(3 + 9 * hub, n)] + [
        (2, 20),
        (2, 21),
        (20, 21),
        (3, 4),
    ]
    graph, a = tp.Graph(edges, n, device=backend), oracle.adjacency(edges, n)
    pairs = np.array([(0, 1), (2, 0), (3, 1), (20, 0), (20, n - 1)])
    for index in ["ra", "car", "l3", "pic"]:
        s = oracle.scores(a, index)
        np.testing.assert_allclose(
            tp.score(graph, pairs, index).cpu(), s[pairs[:, 0], pairs[:, 1]], rtol=1e-9
        )
        nodes = [2, 3] if index == "pic" else [0, 3]
        got = tp.recommend(graph, index, 2, nodes, candidates=range(30))
        oracle.assert_same(got, oracle.recommend(a, s, 2, nodes, candidates=range(30)))


@pytest.mark.triton
def test_the_stand_in_catches_a_mix_of_devices(simulated):
    with pytest.raises(RuntimeError, match="two devices"):
        torch.ones(3, device=simulated) + torch.ones(3)


@pytest.mark.triton
def test_only_results_leave_the_device(simulated):
    edges, n = mixed()
    graph = tp.Graph(torch.from_numpy(np.array(edges).T).to(simulated), n, device=simulated)
    pairs = torch.from_numpy(np.array(edges).T).to(simulated)
    simulated_gpu.downloads.clear()
    assert tp.score(graph, pairs, oracle.INDICES).device == simulated
    assert len(tp.predict(graph, top=5)) == 5
    assert max(simulated_gpu.downloads) == 5


def test_sums_are_exact_in_any_order():
    from tplink_kernels.tensor.exact_sums import exact_parts

    graph = tp.Graph([(0, leaf) for leaf in range(1, 1000)], device="cpu").topology
    weights = torch.arange(1, 1001).double() ** -3
    parts = exact_parts(graph.csr, weights)
    assert sum(parts).equal(weights)
    assert (parts[0] > 0).all()
    assert all(sum(part.tolist()) == sum(reversed(part.tolist())) for part in parts)


@pytest.mark.triton
@pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
def test_every_launch_compiles_for_an_h100_with_64_bit_counts_and_no_spills(tmp_path):
    environment = {**os.environ, "TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, Path(__file__).with_name("compile_kernels.py")]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    launches = json.loads(done.stdout)
    assert {launch["name"] for launch in launches} == KERNELS
    for launch in launches:
        numbers = {kind for kind in launch["types"].values() if kind != "constexpr" and kind[0] != "*"}
        assert numbers == {"i64"}, launch
        assert launch["offset_types"] == ["i64"], launch
        assert not launch["integers_made_constant"], launch
        assert launch["stack"] == 0, launch


def test_products_split_the_lists_of_hubs(backend):
    from tplink.core import ops

    edges, n = [(0, leaf) for leaf in range(1, 400)] + [(1, 2)], 402
    graph = tp.Graph(edges, n, device=backend).topology
    dense = torch.arange(2.0 * n, dtype=torch.float64).view(n, 2)
    rank = graph.name_rank.cpu()
    expected = (oracle.adjacency(edges, n)[rank][:, rank] @ dense.numpy()).tolist()
    assert ops.neighbour_sums(graph.csr, None, dense.to(backend)).tolist() == expected
    rows = torch.tensor([n - 1, 0, 3]).to(backend)
    assert ops.neighbour_sums(graph.csr, rows, dense.to(backend)).tolist() == [
        expected[i] for i in (-1, 0, 3)
    ]
