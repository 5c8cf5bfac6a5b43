"""The structural signals of `stack`: those that need nothing but the links. `groups/` has the others.

`explain` shows their names, with the nodes in place of "first" and "second". The first end is the one with
the higher degree or, in a bipartite or directed graph, the source.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from tplink.core.pairs import Pairs
from tplink.core.path_weights import counted_paths, finite, weighted_paths
from tplink.core.topology import Topology
from tplink.indices import Index
from tplink.indices.energy import clustering_of
from tplink.indices.local import AdamicAdar, ResourceAllocation
from tplink.indices.paths import L3
from tplink.indices.pic import hub_factor
from tplink.learned.spectrum import Spectrum
from tplink_kernels.arrays import PathWeights

RANKS = [2, 8, 24]
# A spectrum's rank and number of iterations: fine up to LARGE_NODES nodes, and coarse beyond.
FINE = (64, 4)
COARSE = (32, 2)
LARGE_NODES = 20_000
# The chance of drawing a pair as a negative is made from these three.
DEGREE_PRODUCT = "product of the degrees"
TWO_STEP_FLOW = "resource allocation (ra)"
THREE_STEP_FLOW = "resource allocation over three steps"
ENDS = ["first", "second"]
Named = Iterator[tuple[str, Tensor]]


class Signals:
    """The tables that are prepared once for a graph, and the signals that follow from them."""

    def __init__(self, graph: Topology, with_spectra: bool = True) -> None:
        self.graph = graph
        k = graph.degree
        inverse_degree = finite(1 / k)
        inverse_root = finite(k.rsqrt())
        self.of_nodes = {
            "degree": k,
            "neighbours' log degree": graph.sum_over_neighbours(k.log().clamp(min=0)) * inverse_degree,
            "neighbours' 1/degree": graph.sum_over_neighbours(inverse_degree) * inverse_degree,
        }
        self.spectra: dict[str, Spectrum] = {}
        if with_spectra:
            scale = (k + k.mean()).rsqrt()  # plain 1/√k would give the leading vectors to small components
            detail = FINE if graph.num_nodes <= LARGE_NODES else COARSE
            self.spectra["overall pattern"] = plain = Spectrum(graph, torch.ones_like(k), *detail)
            self.spectra["pattern with hubs damped"] = Spectrum(graph, finite(scale), *detail)
            weight = plain.vectors.square() @ (plain.values.square() * plain.damped(8))
            self.of_nodes["weight in the overall pattern"] = weight * inverse_degree
        if not graph.two_sided:
            self.of_nodes["clustering"] = clustering_of(graph)

        ones = torch.ones_like(k)

        def likeness(
            exponent: float, per_node: Tensor, of_count: Any = torch.clone, of_hub: Any = torch.ones_like
        ) -> PathWeights[Tensor]:
            """Weigh a node z by a power of of_count(n) · of_hub(largest degree of the n) · per_node[z].

            Here n is the number of neighbours that z shares with the end where the paths start.
            """
            return counted_paths(graph, False, of_count, of_hub, 0, exponent)._replace(
                per_path=per_node**exponent
            )

        self.channels = [  # in the order in which `_three_steps` names them
            likeness(1, ones, torch.sign),
            likeness(1, ones),
            *(likeness(exponent, inverse_root) for exponent in (1, 3, 10)),
            likeness(2, ones, of_hub=hub_factor),
            likeness(4, inverse_degree),
        ]
        self.walks = {
            "paths of three steps (l3)": L3().path_weights(graph),
            THREE_STEP_FLOW: weighted_paths(graph, inverse_degree, lambda kx, kz: 1 / kz, backtrack=True),
        }

    def _local(self, pairs: Pairs, tagged: Sequence[Index]) -> Named:
        """Yield the signals from common neighbours, and the scores of the `tagged` indices."""
        ra, aa = (index.score(pairs) for index in (ResourceAllocation(), AdamicAdar()))
        n = pairs.common
        among = pairs.links_among_common
        yield TWO_STEP_FLOW, ra
        yield "Adamic-Adar (aa)", aa
        yield "common neighbours", n
        yield "links among common neighbours", among
        yield "density among common neighbours", among / (n * (n - 1))
        yield from self._scores(pairs, tagged)
        yield "resource allocation / degree of second", ra / pairs.ky
        yield "mean clustering of common neighbours", pairs.common_sum(self.of_nodes["clustering"]) / n

    def _three_steps(self, pairs: Pairs) -> Named:
        """Yield the signals from paths of three steps between the two ends."""
        for name, path_weights in self.walks.items():
            values = pairs.three_step(path_weights)
            yield name, values
            yield f"{name} / degrees", values / (pairs.kx * pairs.ky).sqrt()
        halves = pairs.halves(*self.channels)
        for end, own, other, sums in zip(ENDS, (pairs.kx, pairs.ky), (pairs.ky, pairs.kx), halves.unbind(1)):
            reached, paths, cosine, cubed, nearest, capacity, overlap = sums
            yield f"share of the other's neighbours two steps from {end}", reached / other
            yield f"mean likeness of {end} to the other's neighbours", cosine / own.sqrt() / other
            yield f"strong likeness of {end} to the other's neighbours", cubed / own**1.5
            yield f"best likeness of {end} to the other's neighbours", nearest**0.1 / own.sqrt()
            yield f"capacity from {end} to the other's neighbours", capacity
            yield f"share of the other's neighbours' links that {end} has too", overlap
        yield "density of links between the two neighbourhoods", paths / (pairs.kx * pairs.ky)

    def _low_rank(self, pairs: Pairs) -> Named:
        """Yield how well a link would fit low-rank approximations of the adjacency matrix."""
        for title, spectrum in self.spectra.items():
            values = spectrum.values
            filters = {f"fit to the {title} (rank {rank})": values * spectrum.damped(rank) for rank in RANKS}
            filters[f"fit to the {title} (in full detail)"] = values
            if not self.graph.two_sided:
                filters[f"similar roles in the {title}"] = values.square() * spectrum.damped(8)
                filters[f"complementary roles in the {title}"] = values.clamp(max=0) * spectrum.damped(24)
            entries = spectrum.entries(torch.stack(list(filters.values())), pairs.x, pairs.y)
            yield from zip(filters, entries)
            length = (spectrum.vectors.square() @ (values.abs() * spectrum.damped(8))).sqrt()
            yield (
                f"fit to the {title}, for nodes of this weight",
                entries[1] / (length[pairs.x] * length[pairs.y]),
            )

    def _scores(self, pairs: Pairs, tagged: Sequence[Index]) -> Named:
        """Yield the scores of the `tagged` indices, each under the index's name."""
        for index in tagged:
            yield str(index), index.checked_score(pairs)

    def of_pairs(self, x: Tensor, y: Tensor, tagged: Sequence[Index], workspace: int) -> dict[str, Tensor]:
        """Return each signal [P] by its name. The scores of the `tagged` indices are among them."""
        return self.of_ordered_pairs(Pairs(self.graph, x.minimum(y), x.maximum(y), workspace), tagged)

    def of_ordered_pairs(self, pairs: Pairs, tagged: Sequence[Index]) -> dict[str, Tensor]:
        """Return the signals of pairs whose x is to be the first end."""
        x, y = pairs.x, pairs.y
        part = self.graph.components
        found = {
            f"{name} of {end}": values[nodes]
            for name, values in self.of_nodes.items()
            for end, nodes in zip(ENDS, (pairs.x, pairs.y))
        }
        found.update({DEGREE_PRODUCT: pairs.kx * pairs.ky, "same component": (part[x] == part[y]).double()})
        found.update(self._three_steps(pairs))
        found.update(self._low_rank(pairs))
        found.update(self._scores(pairs, tagged) if self.graph.two_sided else self._local(pairs, tagged))
        return {name: values.nan_to_num(0, 0, 0) for name, values in found.items()}
