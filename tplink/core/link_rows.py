"""From the rows of a table, in which a link may come many times, to each link with its weight and events."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from tplink.core.csr import pack, unpack
from tplink.core.events import Events, sum_by_link
from tplink.core.topology import TIME, WEIGHT, Topology


class Links(NamedTuple):
    """Links, given by the name ranks of their ends. They must not be loops."""

    a: Tensor
    b: Tensor
    attributes: Mapping[str, Tensor]  # a value for each link
    events: Events | None = None  # their links are positions in `a` and `b`


class LinkRows(NamedTuple):
    """R rows that are links and no loops, with what is known about each."""

    a: Tensor  # name ranks, in the order in which the row has them
    b: Tensor
    weight: Tensor | None = None  # float64, above 0
    time: Tensor | None = None  # float64
    time_rank: Tensor | None = None  # int64

    def take(self, rows: Tensor) -> "LinkRows":
        """Return the rows at these positions."""
        values = (None if column is None else column.index_select(0, rows) for column in self[2:])
        return LinkRows(self.a.index_select(0, rows), self.b.index_select(0, rows), *values)

    def both_ways(self, num_sources: int) -> "LinkRows":
        """Return the rows of a directed graph together with the reverse of each."""
        twice = self.take(torch.arange(len(self.a), device=self.a.device).repeat(2))
        return twice._replace(
            a=torch.cat([self.a, self.b - num_sources]), b=torch.cat([self.b, self.a + num_sources])
        )

    def merged(self) -> Links:
        """Return the distinct links, in the order of `Topology.named_links`.

        A link's weight is the sum over its rows, its time rank is that of its first, and each row with a time
        is an event. A table that only lists each link once each way counts as if it listed each once.
        """
        a, b = self.a, self.b
        keys, link = pack(a.minimum(b), a.maximum(b)).unique(return_inverse=True)
        ones = torch.ones(1, dtype=torch.float64, device=a.device).expand(len(a))
        events = Events(
            link=link,
            time=ones if self.time is None else self.time,
            weight=ones if self.weight is None else self.weight,
            is_reversed=a > b,
        ).without_mirror_rows(len(keys))
        attributes = {}
        if self.weight is not None:
            attributes[WEIGHT] = sum_by_link(events.link, events.weight, len(keys))
        if self.time_rank is not None:
            first_rank = torch.zeros_like(keys)
            attributes[TIME] = first_rank.scatter_reduce_(0, link, self.time_rank, "amin", include_self=False)
        if self.time is None:
            return Links(*unpack(keys), attributes)
        return Links(*unpack(keys), attributes, events._replace(weight=events.weight.contiguous()))

    def topology(self, num_nodes: int, num_sources: int | None, directed: bool) -> Topology:
        """Build the topology of these rows."""
        if self.weight is None and self.time is None:
            return Topology.from_links(self.a, self.b, num_nodes, num_sources, directed)
        links = self.merged()
        graph = Topology.from_links(links.a, links.b, num_nodes, num_sources, directed)
        graph.named_links = links.a, links.b
        graph.link_attributes = dict(links.attributes)
        graph.events = links.events
        graph.prepare_weights()
        return graph
