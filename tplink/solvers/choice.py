"""The choice between factorising a piece and iterating on it, by estimated cost.

A dense inverse, once made, serves all later calls.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tplink.core.topology import Topology
from tplink.errors import TplinkError, counted
from tplink.runtime.notes import log
from tplink.runtime.progress import duration_text, with_progress
from tplink.solvers.inverse import Dense, Inverse, Iterative
from tplink.solvers.pieces import CELL_BYTES, LEAST_WIDTH, Piece, Pieces, pieces_of
from tplink_kernels.card import relative_speed

TINY = 16  # components up to this size are always factorised
SMALL = 512  # components up to this size are factorised wherever memory allows
LARGEST_DENSE = 46_000  # LAPACK and cuSOLVER count cells in 32 bits
LINKS_PER_NODE = 20  # in one step, a node costs as much as this many links
STEP_SECONDS = 2e-4  # to launch a step, however small
FEWEST_STEPS = 10  # hardly any solve takes fewer
REUSE = 2  # a dense inverse serves later calls too, so it may cost this much more
LONG_SECONDS = 30  # the user is warned of work that will take longer
CACHED_PAIRS = 2**17  # the pairs that are looked up at once on a CPU, so that they stay in the cache
PAIRS_PER_NODE = 64  # more pairs than this need no more solves, so a sample of them is counted


class Speed(NamedTuple):
    """The rates at which a device does dense and sparse work."""

    flops: float  # size³ over the seconds of a dense inverse
    links: float  # a second, for one column of a product


CORE = Speed(5e10, 4e9)  # measured on Zen 3
H100 = Speed(1e13, 2e11)  # estimated from its data sheet


def speed_of(device: torch.device) -> Speed:
    """Estimate the speed of a device. Most cards have a small fraction of an H100's float64 rate."""
    if device.type == "cpu":
        return Speed(*(rate * torch.get_num_threads() for rate in CORE))
    card = relative_speed(device)
    return Speed(H100.flops * card.float64, H100.links * card.memory)


def dense_cell_bytes(device: torch.device) -> int:
    """Return the peak bytes for each cell of a dense inverse: the matrix, its factor and its inverse.

    On CUDA, torch also solves against an identity matrix.
    """
    return 26 if device.type == "cpu" else 34


Solves = Callable[[Any, Tensor, Tensor], float]  # the columns that a solver needs for pairs of local ids


class Demand(NamedTuple):
    """The pairs (x, y) that a job will ask for, how to count their solves, and the bytes still free."""

    x: Tensor
    y: Tensor
    solves: Solves
    spare: Callable[[], int]


def column_steps(graph: Topology, dense: int) -> float:
    """Estimate the steps of solving for one node. They are 0 if `dense` covers every component."""
    if dense >= pieces_of(graph).sizes[-1]:
        return 0
    return 3 * FEWEST_STEPS * len(graph.csr.neighbours)


def solver_bytes(graph: Topology) -> int:
    """Return the bytes for the pieces, the tiny dense inverses, and the narrowest block of columns."""
    return 40 * len(graph.csr.neighbours) + (CELL_BYTES * LEAST_WIDTH + 8 * TINY) * graph.num_nodes


def _cheaper(solver: Iterative, solves: float, fits: bool, forced: bool, spent: float) -> tuple[bool, float]:
    """Return whether to factorise, and the seconds that the chosen way takes."""
    piece = solver.piece
    speed = speed_of(piece.device)
    dense = piece.count * piece.size**3 / speed.flops
    if piece.directed:  # there is no symmetry to halve the work
        dense *= 2
    links = len(piece.lists.neighbours) + LINKS_PER_NODE * len(piece.nodes)
    step = max(solves, LEAST_WIDTH) * links / speed.links + STEP_SECONDS
    # Counting the steps takes a trial, which is needless where a few of them cost more.
    break_even = max(dense - spent, 0) / (REUSE * step)
    if fits and (forced or piece.size <= SMALL or break_even <= FEWEST_STEPS or break_even <= solver.steps()):
        return True, dense
    return False, solver.steps() * step


class Inverses:
    """The inverse of each piece that has been needed so far. Components of up to `tiny` nodes are dense."""

    def __init__(
        self,
        pieces: Pieces,
        sparse: Callable[[Piece], Inverse],
        dense: Callable[[Piece], Dense],
        tiny: int = TINY,
    ) -> None:
        self.pieces = pieces
        self._sparse = sparse
        self._dense = dense
        self.tiny = tiny
        self.made: dict[int, Inverse] = {}
        # Seconds of iterating on each piece: enough of them pay for a dense inverse.
        self.spent: dict[int, float] = defaultdict(float)

    def __getitem__(self, number: int) -> Inverse:
        if number not in self.made:
            piece = self.pieces[number]
            self.made[number] = self._dense(piece) if piece.size <= self.tiny else self._sparse(piece)
        return self.made[number]

    def within_components(
        self, x: Tensor, y: Tensor, ask: Callable[[Inverse, Tensor, Tensor], Tensor]
    ) -> Tensor:
        """Return `ask(inverse, local x, local y)` for the pairs within a component, and 0 for others."""
        values = torch.zeros(len(x), dtype=torch.float64, device=x.device)
        only_looks_up = x.device.type == "cpu" and not any(
            isinstance(one, Iterative) for one in self.made.values()
        )
        batch_size = CACHED_PAIRS if only_looks_up else len(x) + 1
        for batch_values, batch_x, batch_y in zip(
            values.split(batch_size), x.split(batch_size), y.split(batch_size)
        ):
            for number, which, first, second in self.pieces.grouped(batch_x, batch_y):
                batch_values.index_copy_(0, which, ask(self[number], first, second))
        return values

    def plan(self, demand: Demand, dense: int) -> tuple[list[int], list[int], float]:
        """Return the pieces to factorise, those to iterate on, and the seconds that will take.

        Components of up to `dense` nodes are factorised; with 0, those where it fits and costs less.
        """
        pieces = self.pieces
        seconds = 0.0
        spare_bytes = cache(demand.spare)
        kept_bytes = 0
        factorise: list[int] = []
        iterated: list[int] = []
        stride = len(demand.x) // (PAIRS_PER_NODE * len(pieces.number)) + 1
        for number, _, first, second in pieces.grouped(demand.x[::stride], demand.y[::stride]):
            if isinstance(solver := self[number], Iterative):
                piece = solver.piece
                cells = piece.count * piece.size**2
                fits = (
                    piece.size <= LARGEST_DENSE
                    and kept_bytes + dense_cell_bytes(piece.device) * cells <= spare_bytes()
                )
                if piece.size <= dense and not fits:
                    raise TplinkError(
                        f"dense={dense}: a component of {piece.size:,} nodes is too large to factorise"
                    )
                is_dense, cost = _cheaper(
                    solver,
                    demand.solves(solver, first, second),
                    piece.size <= dense if dense else fits,
                    dense > 0,
                    self.spent[number],
                )
                if not is_dense and (refusal := solver.refusal()):
                    raise TplinkError(refusal)
                (factorise if is_dense else iterated).append(number)
                seconds += cost
                if is_dense:
                    kept_bytes += 8 * cells
        return factorise, iterated, seconds

    def dense_size(self, demand: Demand) -> int:
        """Return the value of `dense` that comes nearest to the plan."""
        factorise, iterated, _ = self.plan(demand, 0)
        sizes = self.pieces.sizes
        if iterated:
            return sizes[min(iterated)] - 1
        return max([SMALL, *(sizes[number] for number in factorise)])

    def prepare(self, demand: Demand, dense: int, index: str, faster: str) -> None:
        """Log the plan for `index` and factorise as it says. If it is slow, warn with the advice `faster`."""
        if all(isinstance(self.made.get(number), Dense) for number in range(len(self.pieces.sizes))):
            return
        factorise, iterated, seconds = self.plan(demand, dense)
        ways = [self._way("factorising", factorise), self._way("iterating on", iterated)]
        if seconds > LONG_SECONDS:
            log.warning("%s will take about %s; %s", index, duration_text(seconds), faster)
        if any(ways):
            log.info("%s: %s", index, "; ".join(filter(None, ways)))
        for number in iterated:
            self.spent[number] += seconds / len(iterated)
        for number in with_progress(factorise, "factorising"):
            self.made[number] = self._dense(self.pieces[number])

    def _way(self, verb: str, numbers: list[int]) -> str:
        """Describe for the log what is done to the pieces with these numbers."""
        if not numbers:
            return ""
        count = sum(self.pieces[number].count for number in numbers)
        size = self.pieces.sizes[max(numbers)]
        limit = "up to " if count > 1 else ""
        return f"{verb} {counted(count, 'component')} of {limit}{size:,} nodes"
