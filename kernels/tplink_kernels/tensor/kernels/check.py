"""A small run of every kernel beside its twin, to find out whether Triton works on a device."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import all_links, degrees, offsets
from tplink_kernels.tensor.kernels import twins
from tplink_kernels.tensor.kernels.arguments import EMPTY, Layout, Lists

NUM_NODES = 200  # so that a hub's list takes more than one program
NUM_HUBS = 3


def _graph_with_hubs(device: torch.device) -> Csr[Tensor]:
    """Return a graph in which node h of the first three is linked to every (h + 1)-th node."""
    nodes = torch.arange(NUM_NODES, device=device)
    is_link = (nodes[:, None] < NUM_HUBS) & (nodes % (nodes[:, None] + 1) == 0) & (nodes[:, None] != nodes)
    is_link = is_link | is_link.T
    return Csr(offsets(is_link.sum(1)), is_link.nonzero()[:, 1].int())


def _results(kernels: Any, graph: Csr[Tensor]) -> Iterator[tuple[str, Tensor]]:
    """Yield each kernel's name and result. All values are whole, so that sums are equal in any order."""
    device = graph.starts.device
    x, y = (ends[::29].contiguous() for ends in all_links(graph))
    weights = torch.arange(2 * NUM_NODES, device=device).double().view(2, NUM_NODES)
    yield "locate", kernels.locate(graph, x, y)
    yield "intersect", kernels.intersect(graph, y % NUM_HUBS, x, None, weights)

    # Row 0 is dense and row 1 hashed. Each gets the lists of some hubs and leaves; row 1 lacks some columns.
    columns = torch.arange(NUM_NODES + 170, dtype=torch.int32, device=device)
    columns[NUM_NODES:].fill_(EMPTY)
    starts = torch.tensor([0, NUM_NODES, len(columns)]).to(device)
    layout = Layout(starts, torch.tensor([False, True]).to(device), columns)
    nodes = torch.tensor([1, 2, 6, 0, 0, 2, 12]).to(device)
    rows = torch.tensor([1, 1, 1, 1, 0, 0, 0]).to(device)
    lists = Lists(graph.neighbours, graph.starts[nodes], degrees(graph, nodes), rows)
    kernels.insert(layout, lists.take(slice(3)))
    yield "insert", layout.columns
    yield "find", kernels.find(layout, lists)
    sums, largest = weights.new_zeros((2, len(columns))), torch.zeros_like(columns)
    kernels.spread(layout, lists, weights[:, : len(nodes)] + 1, sums, lists.length.int(), largest)
    yield "spread", torch.cat([sums.flatten(), largest])
    yield "gather", kernels.gather(layout, lists, sums[1])
    yield from _weighted_results(kernels, layout, lists)


def _weighted_results(kernels: Any, layout: Layout, lists: Lists) -> Iterator[tuple[str, Tensor]]:
    """Yield the results of the kernels that read a weight for each step."""
    lists = lists._replace(weights=lists.columns.double())
    factors = lists.length.double()
    sums = factors.new_zeros((3, len(layout.columns)))
    kernels.largest_products(layout, lists, factors, sums[2])
    yield "largest_products", sums[2]
    kernels.spread_products(layout, lists, factors, sums[:2], torch.full_like(sums[0], 8))
    yield "spread_products", sums[:2]


def first_disagreement(kernels: Any, device: torch.device) -> str | None:
    """Return the name of the first kernel whose result is not its twin's, or None if all agree."""
    graph = _graph_with_hubs(device)
    for (name, result), (_, expected) in zip(_results(kernels, graph), _results(twins, graph)):
        if not result.equal(expected):
            return name
    return None
