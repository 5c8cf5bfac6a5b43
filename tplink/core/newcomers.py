"""A graph together with some *newcomers*: nodes that it lacks, and that get lists without joining it.

A newcomer has a list of neighbours, but is in no other node's list. So no degree changes, no id changes, and
newcomers do not see each other. Their lists are simply appended, and the kernels search them like any rows.
"""

from functools import cached_property

import torch
from torch import Tensor

from tplink.core.csr import inverse, pack
from tplink.core.link_rows import Links
from tplink.core.rebuild import MoreNodes, spread_features
from tplink.core.topology import WEIGHT, Topology
from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import offsets


class WithNewcomers(Topology):
    """A graph with the lists of newcomers appended. Only their own rows may be searched.

    The newcomers have the last ids, from the fewest neighbours up.
    """

    has_newcomers = True

    def __init__(self, base: Topology, nodes: MoreNodes, ranks: Tensor, links: Links) -> None:
        """Append B newcomers to `base`, which is not directed.

        `ranks` [B] holds their ranks among all names. Each of the distinct `links` joins a newcomer to a node
        of `base`. Their attributes and events are numbered after those of the links of `base`.
        """
        old_ranks = nodes.new_rank[base.name_rank]
        position = inverse(torch.cat([old_ranks, ranks]))  # an old node's id, or n + a newcomer's number
        a, b = position[links.a], position[links.b]
        owner = a.maximum(b) - base.num_nodes
        neighbour = a.minimum(b)
        sizes, by_size = owner.bincount(minlength=len(ranks)).sort(stable=True)
        self._base = base
        self._own_link_at = pack(inverse(by_size)[owner], neighbour).argsort()
        self._own_lists = Csr(offsets(sizes), neighbour[self._own_link_at].int())
        starts = torch.cat([base.csr.starts, len(base.csr.neighbours) + self._own_lists.starts[1:]])
        lists = Csr(starts, torch.cat([base.csr.neighbours, self._own_lists.neighbours]))
        super().__init__(lists, torch.cat([old_ranks, ranks[by_size]]), nodes.num_sources)
        self.num_links = base.num_links
        self.max_degree = max(base.max_degree, int(sizes[-1]))
        if WEIGHT in base.link_attributes:
            self.link_attributes[WEIGHT] = torch.cat([base.link_attributes[WEIGHT], links.attributes[WEIGHT]])
        if base.events is not None and links.events is not None:
            # A later event would make every link of the graph older, and so change other newcomers' scores.
            times = links.events.time.clamp(max=base.events.last_time)
            own_events = links.events._replace(link=links.events.link + base.num_links, time=times)
            self.events = base.events.joined(own_events)
        if base.node_features is not None:
            self.node_features = spread_features(base, nodes)

    @cached_property
    def link_at(self) -> Tensor:
        return torch.cat([self._base.link_at, self._base.num_links + self._own_link_at])

    def _with_own_sums(self, of_base: Tensor, values: Tensor) -> Tensor:
        """Append to `of_base` each newcomer's sum of `values` over its neighbours."""
        running_total = offsets(values.long()[self._own_lists.neighbours])
        return torch.cat([of_base, running_total[self._own_lists.starts].diff()])

    @cached_property
    def wedges(self) -> Tensor:
        return self._with_own_sums(self._base.wedges, self._base.degree)

    @cached_property
    def walks(self) -> Tensor:
        return self._with_own_sums(self._base.walks, self._base.wedges)

    @cached_property
    def hubs_by_name(self) -> Tensor:
        return self._base.hubs_by_name
