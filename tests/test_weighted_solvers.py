"""katz, act, cosplus and nmf on graphs with weights and directions."""

import numpy as np
import pytest
import torch

import tplink as tp
from tplink.core import ops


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
