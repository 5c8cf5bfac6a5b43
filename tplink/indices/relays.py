"""From a formula for f(x, z), the two-step part of a three-step index, to the tables that kernels read."""

from collections.abc import Callable

import torch
from torch import Tensor

from tplink import ops
from tplink.topology import Topology
from tplink_kernels.arrays import Relay

LINK_TABLE_BYTES = 110  # for each link, while a counted relay is built


def counted_relay(
    graph: Topology, f: Callable[[float, Tensor, Tensor], Tensor], backtrack: bool
) -> Relay[Tensor]:
    """f(linked, common neighbours, their largest degree) ≥ 0.

    Where `linked` is 0 it must be a product of a function of each, and 0 with no common neighbour.
    """
    values = torch.arange(graph.max_degree + 1, device=graph.device).double()
    one, two = values.new_ones(1), values.new_full((1,), 2)
    by_count = f(0, values, two)
    by_hub_degree = (f(0, one, values) / f(0, one, two)).nan_to_num(0)
    common, hub_degree, link_at = ops.link_overlaps(graph)
    on_links = f(1, common.double(), hub_degree.double()).index_select(0, link_at)
    return Relay(by_count, by_hub_degree.expand_as(values), on_links, values[:0], values[:0], backtrack)


def weighted_relay(first: Tensor, second: Tensor) -> Relay[Tensor]:
    """second[z] times the sum of `first` over the common neighbours of x and z; both ≥ 0."""
    return Relay(first[:0], first[:0], first[:0], first, second, backtrack=True)
