"""The events of a graph with times: every row of its table, and not only the first of each link."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.core.csr import inverse


class Events(NamedTuple):
    """E events. Every link has at least one."""

    link: Tensor  # int64 [E], the position of each event's link in `Topology.named_links`
    time: Tensor  # float64 [E]; a date is its seconds since 1970
    weight: Tensor  # float64 [E], all 1 in a graph without weights
    is_reversed: Tensor  # bool [E], whether the row had the later of its two names first

    def take(self, which: Tensor) -> "Events":
        """Return the events that a mask or a tensor of positions selects."""
        rows = which.nonzero().squeeze(1) if which.dtype == torch.bool else which
        return Events(*(column.index_select(0, rows) for column in self))

    def of_links(self, kept: Tensor) -> "Events":
        """Return the events of the links in a mask, and number those links from 0 again."""
        events = self.take(kept[self.link])
        return events._replace(link=(kept.cumsum(0) - 1)[events.link])

    @property
    def last_time(self) -> float:
        """The time of the last event, from which ages count; 0 if there is none."""
        return float(self.time.max()) if len(self.time) else 0.0

    def joined(self, other: "Events") -> "Events":
        """Return these events followed by some others."""
        return Events(*(torch.cat(columns) for columns in zip(self, other)))

    def first_times(self, num_links: int) -> Tensor:
        """Return the time of each link's first event."""
        return self.time.new_full((num_links,), torch.inf).scatter_reduce_(0, self.link, self.time, "amin")

    def without_mirror_rows(self, num_links: int) -> "Events":
        """Keep one row of each link if every link is listed once each way, with the same weight and time.

        Such a table, like a symmetric matrix, describes each link twice. In any other, all rows count.
        """
        if len(self.link) != 2 * num_links or int(self.is_reversed.count_nonzero()) != num_links:
            return self
        forward, backward = self.take(~self.is_reversed), self.take(self.is_reversed)
        if not (forward.link.bincount(minlength=num_links) == 1).all():
            return self
        if not (backward.link.bincount(minlength=num_links) == 1).all():
            return self
        mirror = backward.take(inverse(backward.link)[forward.link])
        return forward if mirror.weight.equal(forward.weight) and mirror.time.equal(forward.time) else self

    def decayed(self, halflife: float, num_links: int) -> Tensor:
        """Return each link's sum of weight · 2^(-age / halflife), with ages from the last event."""
        age = self.last_time - self.time
        # torch's last bit would depend on an event's position, and so on the order of the rows.
        factors = torch.from_numpy(np.exp2((-age / halflife).cpu().numpy())).to(age.device)
        return sum_by_link(self.link, self.weight * factors, num_links)


def sum_by_link(link: Tensor, values: Tensor, num_links: int) -> Tensor:
    """Sum float64 values over the rows of each link. The result does not depend on the order of the rows."""
    if len(link) == num_links:  # each link has one row
        return torch.empty_like(values).index_copy_(0, link, values)
    # The bits of positive floats sort in the same order as their values, and several times as fast.
    by_value = values.contiguous().view(torch.int64).argsort()
    order = by_value.index_select(0, link.index_select(0, by_value).argsort(stable=True))
    lengths = link.bincount(minlength=num_links)
    return torch.segment_reduce(values.index_select(0, order), "sum", lengths=lengths, unsafe=True)
