"""Signals and negatives for the head of each node's list, in a large bipartite graph.

The best few dozen targets of a source all have many short paths to it. Telling them apart takes finer
signals than telling a link from a random pair does, and negatives that come from among them.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from tplink.core import ops
from tplink.core.csr import pack, unpack
from tplink.core.pairs import Pairs
from tplink.core.path_weights import counted_paths
from tplink.core.topology import Topology
from tplink.indices.base import snapped
from tplink.indices.bipartite.linkprop import LinkProp
from tplink.learned.examples import Walker
from tplink.learned.groups.base import DrawingGroup
from tplink.learned.signals import ENDS, THREE_STEP_FLOW, Named
from tplink.learned.spectrum import ROUNDING_STEPS, TwoSidedSpectrum

LINKPROP_PER_LINK = "linkprop / degree of the source"
WALKS_PER_LINK = 6  # from each source that is drawn
DRAWS_PER_LINK = 0.1  # with so many draws for each link of the graph, every source is drawn
SMOOTHING_ROUNDS = [2, 4]  # of two steps each
SMOOTHED_COLUMNS = 64
PLAIN_RANK = 128
DAMPED_RANK = 256
ITERATIONS = 2
BYTES_PER_NODE = 8 * (SMOOTHED_COLUMNS * len(SMOOTHING_ROUNDS) + PLAIN_RANK + 4 * DAMPED_RANK)
BYTES_PER_LINK = 150


def _smoothed_noise(graph: Topology) -> dict[int, Tensor]:
    """Return unit vectors [n, SMOOTHED_COLUMNS] whose cosines sketch a low-pass graph filter, by its rounds.

    Random vectors on the targets are averaged over neighbours again and again. Nodes of one region of the
    graph then point the same way. Unlike `chebyshev`, this costs nothing for each source.
    """
    scale = graph.degree.clamp(min=1).rsqrt()[:, None]

    def step(vectors: Tensor) -> Tensor:
        """Multiply by D^-½ A D^-½, which moves the vectors to the other side."""
        return ops.neighbour_sums(graph.csr, None, vectors * scale).mul_(scale)

    noise = np.random.default_rng(0).standard_normal((graph.num_nodes, SMOOTHED_COLUMNS))
    on_sources = step(torch.from_numpy(noise).to(graph.device).mul_(graph.is_target[:, None]))
    found = {}
    for rounds in range(1, max(SMOOTHING_ROUNDS) + 1):
        on_targets = step(on_sources)
        on_sources = step(on_targets)
        if rounds in SMOOTHING_ROUNDS:
            found[rounds] = normalize(on_sources + on_targets)
    return found


class ListSignals(DrawingGroup):
    """Overlaps, `linkprop`, three low-pass graph filters, and the negatives that walks meet twice."""

    def __init__(self, graph: Topology) -> None:
        self.graph = graph
        self.smoothed = _smoothed_noise(graph)
        k = graph.degree.clamp(min=1)

        # Each of these weighs a node z by a power of the share of its links that the starting end has too.
        shares = {
            "overlap": (torch.clone, k, 1),
            "overlap beyond one link": (lambda shared: (shared - 1).clamp(min=0), k, 1),
            "strong overlap": (torch.clone, k + 10, 2),
            "best overlap": (torch.clone, k + 3, 12),
        }
        self.overlaps = {
            name: counted_paths(graph, False, of_count, exponent=exponent)._replace(
                per_path=ops.power(divisor, -exponent)
            )
            for name, (of_count, divisor, exponent) in shares.items()
        }
        self.spectra = {
            "detailed pattern": TwoSidedSpectrum(graph, torch.ones_like(k), PLAIN_RANK, ITERATIONS),
            "detailed pattern with hubs damped": TwoSidedSpectrum(
                graph, (k + 1).rsqrt(), DAMPED_RANK, ITERATIONS
            ),
        }
        self.leverage = {title: each.vectors.square().sum(1) for title, each in self.spectra.items()}

    def _low_rank(self, pairs: Pairs) -> Named:
        """Yield how well a link would fit approximations of the graph, from a fine one to a coarse one."""
        for title, spectrum in self.spectra.items():
            values = spectrum.values
            filters = {
                f"fit to the {title} (in full detail)": values,
                f"fit to the {title} (in some detail)": values * spectrum.damped(len(values) // 3),
                f"fit to the {title} (in outline)": values * spectrum.damped(len(values) // 12).square(),
                f"fit to the {title} (with all parts alike)": torch.ones_like(values),
            }
            entries = spectrum.entries(torch.stack(list(filters.values())), pairs.x, pairs.y)
            yield from zip(filters, entries)
            of_x, of_y = pairs.at_ends(self.leverage[title])
            yield f"fit to the {title}, for nodes of this weight", entries[-1] / (of_x * of_y).sqrt()
            yield f"weight of the source in the {title}", of_x / pairs.kx
            yield f"weight of the target in the {title}", of_y / pairs.ky

    def of_pairs(self, pairs: Pairs) -> Named:
        for name, halves in zip(self.overlaps, pairs.halves(*self.overlaps.values())):
            for end, sums in zip(ENDS, halves):
                yield f"{name} of {end} with the other's neighbours", sums
        yield from self._low_rank(pairs)
        linkprop = LinkProp().score(pairs)
        yield "linkprop", linkprop
        yield LINKPROP_PER_LINK, linkprop / pairs.kx
        for rounds, vectors in self.smoothed.items():
            cosines = ops.row_dots(vectors, pairs.x, pairs.y, pairs.workspace)
            yield f"same region within {2 * rounds} steps", snapped(cosines, ROUNDING_STEPS)

    def draw(self, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Walk three steps many times from some sources, and return the pairs that are met at least twice."""
        graph = self.graph
        walker = Walker(graph, random)
        sources = graph.side(targets=False)
        is_drawn = random.random(len(sources)) < count / (DRAWS_PER_LINK * graph.num_links)
        sources = sources[torch.from_numpy(is_drawn).to(graph.device)]
        starts = sources.repeat_interleave(WALKS_PER_LINK * graph.degree[sources].long())
        ends = walker.step(walker.step(walker.step(starts)))
        pairs, times_met = pack(starts, ends).unique(return_counts=True)
        return unpack(pairs[times_met > 1])

    def chance(self, signals: dict[str, Tensor]) -> Tensor:
        """Return the chance that a Poisson count of meetings is 2 or more, for each draw."""
        expected = WALKS_PER_LINK * signals[THREE_STEP_FLOW]
        met_twice = -(-expected).expm1() - expected * (-expected).exp()
        return met_twice / (DRAWS_PER_LINK * self.graph.num_links)
