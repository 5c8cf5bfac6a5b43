"""From a formula for f(x, z), the two-step part of a three-step index, to the tables that kernels read."""

from collections.abc import Callable

import torch
from torch import Tensor

from tplink import ops
from tplink.indices.base import finite
from tplink.scans.base import OfDegrees
from tplink.topology import Topology
from tplink_kernels.arrays import COUNTED, STORED, WEIGHTED, Csr, Relay


def counted_relay(
    graph: Topology,
    backtrack: bool,
    of_count: Callable[[Tensor], Tensor],
    of_hub_degree: Callable[[Tensor], Tensor] = torch.ones_like,
    direct: float = 0,
    exponent: float = 1,
) -> Relay[Tensor]:
    """(direct if linked + of_count(common neighbours) * of_hub_degree(their largest degree)) ** exponent.

    Nothing may be negative, and of_count(0) must be 0.
    """
    values = torch.arange(graph.max_degree + 1, device=graph.device).double()
    bases = torch.stack([of_count(values), of_hub_degree(values)])
    by_count, by_hub_degree = ops.power(bases, exponent)
    relay = _relay(graph, COUNTED, backtrack, by_count=by_count, by_hub_degree=by_hub_degree, bases=bases)
    return relay._replace(direct=float(direct), exponent=float(exponent))


def weighted_relay(
    graph: Topology, first: Tensor, of_degrees: OfDegrees, backtrack: bool, per_path: Tensor | None = None
) -> Relay[Tensor]:
    """of_degrees(kx, kz) * Σ first[w] + per_path[z] * n, over the n common neighbours w; all ≥ 0."""
    distinct, group = graph.degree_groups
    by_groups = finite(of_degrees(distinct[:, None], distinct[None, :])).expand(len(distinct), len(distinct))
    tables = {"first": first, "group": group, "by_groups": by_groups.contiguous()}
    return _relay(graph, WEIGHTED, backtrack, per_path=first[:0] if per_path is None else per_path, **tables)


def stored_relay(graph: Topology, members: Tensor, lists: Csr[Tensor], values: Tensor) -> Relay[Tensor]:
    """The values of another graph's lists, whose nodes have the ids `members` in this one."""
    spans = lists.starts.new_zeros((graph.num_nodes, 2))
    spans[members] = torch.stack([lists.starts[:-1], lists.starts[1:]], dim=1)
    columns = members.int().index_select(0, lists.neighbours)
    return _relay(graph, STORED, False, spans=spans, columns=columns, values=values)


def _relay(graph: Topology, kind: int, backtrack: bool, **tables: Tensor) -> Relay[Tensor]:
    nothing, no_ids = graph.degree[:0], graph.csr.neighbours[:0]
    unused = dict.fromkeys(Relay._fields[4:], nothing)
    unused.update(
        group=no_ids,
        columns=no_ids,
        bases=nothing.view(0, 0),
        by_groups=nothing.view(0, 0),
        spans=graph.csr.starts[:0].view(0, 2),
    )
    return Relay(kind, backtrack, 0.0, 1.0, **{**unused, **tables})
