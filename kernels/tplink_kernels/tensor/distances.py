"""The length of a shortest path between the ends of each pair, or 0 with none.

The obvious method searches breadth first from x until it reaches y, which crosses most of a small-world
graph. Here a ball grows around each end until the two meet. The ball around x serves all pairs of x, so it
grows whenever that is cheaper than growing the balls of all their other ends. All balls grow in step.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from tplink_kernels.arrays import Csr
from tplink_kernels.ragged import degrees
from tplink_kernels.tensor.lists import neighbour_lists, single_columns
from tplink_kernels.tensor.table import LIST_BYTES, SLOT_BYTES, WORKSPACE_FRACTION, Table, slots_needed


class Balls(NamedTuple):
    """The nodes of the last two shells of B balls. A ball's next shell can touch no earlier one."""

    radius: Tensor  # int64 [B]
    ball: Tensor  # int64 [N], the ball of each node
    node: Tensor  # int64 [N]
    is_outer: Tensor  # bool [N], whether it is in the last shell

    def only(self, kept: Tensor) -> tuple["Balls", Tensor]:
        """Return the balls that a mask keeps, and the new number of each old ball."""
        number, which = kept.cumsum(0) - 1, kept[self.ball].nonzero().squeeze(1)
        return Balls(
            self.radius[kept], number[self.ball[which]], self.node[which], self.is_outer[which]
        ), number


class Search(NamedTuple):
    """The pairs whose balls have not met yet."""

    pair: Tensor  # int64 [P], each one's position in the result
    near: Tensor  # int64 [P], the ball around its x
    far: Tensor  # int64 [P], and around its y
    balls: Balls

    def only(self, which: Tensor | slice) -> "Search":
        """Return the search for some of the pairs."""
        near, far = self.near[which], self.far[which]
        kept = torch.zeros_like(self.balls.radius, dtype=torch.bool).index_fill_(
            0, torch.cat([near, far]), True
        )
        balls, number = self.balls.only(kept)
        return Search(self.pair[which], number[near], number[far], balls)


def _start(x: Tensor, y: Tensor) -> Search:
    x, pair = x.sort()
    sources, near = x.unique_consecutive(return_inverse=True)
    centres = torch.cat([sources, y[pair]])
    ball = torch.arange(len(centres), device=x.device)
    return Search(pair, near, ball[len(sources) :], Balls(torch.zeros_like(ball), ball, centres, ball >= 0))


def _have_met(search: Search, num_nodes: int) -> Tensor:
    """Say for each pair whether the outer shells of its balls share a node. Inner shells never do."""
    balls = search.balls
    ball, node = balls.ball[balls.is_outer], balls.node[balls.is_outer]
    partner = torch.full_like(balls.radius, -1).index_put_((search.far,), search.near)[ball]
    is_far = partner >= 0
    is_shared = torch.isin((partner * num_nodes + node)[is_far], (ball * num_nodes + node)[~is_far])
    has_met = torch.zeros_like(balls.radius, dtype=torch.bool).index_fill_(0, ball[is_far][is_shared], True)
    return has_met[search.far]


def _next_steps(graph: Csr[Tensor], balls: Balls) -> Tensor:
    """Return the steps that it takes to grow each ball."""
    return torch.zeros_like(balls.radius).index_add_(
        0, balls.ball, degrees(graph, balls.node) * balls.is_outer
    )


def _which_grow(search: Search, steps: Tensor) -> Tensor:
    far_steps = torch.zeros_like(steps).index_add_(0, search.near, steps[search.far])
    grows = steps <= far_steps
    return grows.index_put_((search.far,), ~grows[search.near])


def _grown(graph: Csr[Tensor], balls: Balls, grows: Tensor) -> Balls:
    """Add a shell to the balls that a mask marks."""
    is_growing = grows[balls.ball]
    is_spread = is_growing & balls.is_outer
    rows, order = balls.ball[is_spread].sort()
    lists = neighbour_lists(graph, balls.node[is_spread][order], rows)
    table = Table([lists], torch.full_like(balls.radius, len(graph.starts) - 1))
    reached = table.spread(lists, torch.ones_like(lists.row).double()[None], table.zeros(1))[0]
    table.clear(reached, single_columns(balls.ball[is_growing], balls.node[is_growing]))
    shell, stays = table.entries(reached), (balls.is_outer | ~is_growing).nonzero().squeeze(1)
    return Balls(
        balls.radius + grows,
        torch.cat([balls.ball[stays], shell.x]),
        torch.cat([balls.node[stays], shell.y]),
        torch.cat([(balls.is_outer & ~is_growing)[stays], shell.x >= 0]),
    )


def distances(graph: Csr[Tensor], x: Tensor, y: Tensor, workspace: int) -> Tensor:
    num_nodes, lengths = len(graph.starts) - 1, torch.zeros(len(x), dtype=torch.float64, device=x.device)
    waiting = [_start(x, y)]
    while waiting:
        search = waiting.pop()
        if not len(search.pair):
            continue
        steps = _next_steps(graph, search.balls)
        grows = _which_grow(search, steps)
        needed = SLOT_BYTES * int(slots_needed(steps * grows, num_nodes).sum())
        # The halves that wait their turn hold memory too, so a search gets half of the room.
        fits = needed + LIST_BYTES * len(search.balls.node) <= WORKSPACE_FRACTION * workspace / 2
        if not fits and (half := len(search.pair) // 2):
            waiting += [search.only(slice(half, None)), search.only(slice(half))]
            continue
        can_meet = (steps[search.near] > 0) & (steps[search.far] > 0)
        search = search._replace(balls=_grown(graph, search.balls, grows))
        has_met, radius = _have_met(search, num_nodes), search.balls.radius
        lengths[search.pair] = ((radius[search.near] + radius[search.far]) * has_met).double()
        waiting.append(search.only((can_meet & ~has_met).nonzero().squeeze(1)))
    return lengths
