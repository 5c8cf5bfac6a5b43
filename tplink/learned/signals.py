"""What the blend knows of a pair. Its first end is the larger one or, in a bipartite graph, the source."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from tplink.indices.base import finite
from tplink.indices.bipartite.projected import Plp
from tplink.indices.energy import clustering_of
from tplink.indices.local import AdamicAdar, HubPromoted, Jaccard, LeichtHolmeNewman, ResourceAllocation
from tplink.indices.paths import L3
from tplink.indices.pic import hub_share
from tplink.indices.relays import counted_relay, weighted_relay
from tplink.learned.spectrum import Spectrum
from tplink.pairs import Pairs
from tplink.topology import Topology, per_graph
from tplink_kernels.arrays import Relay

RANKS = [2, 8, 24]
FINE, COARSE, LARGE_NODES = (64, 4), (32, 2), 20_000  # a spectrum's rank and steps
TWO_SIDED = [Plp(), Plp("target")]
RATIOS = [Jaccard(), HubPromoted(), LeichtHolmeNewman()]
ENDS = ["first", "second"]
Named = Iterator[tuple[str, Tensor]]


class Signals:
    def __init__(self, graph: Topology) -> None:
        self.graph, k = graph, graph.degree
        self.share, root = finite(1 / k), finite(k.rsqrt())
        scale = (k + k.mean()).rsqrt()  # plain 1/√k would give the leading vectors to small components
        detail = FINE if graph.num_nodes <= LARGE_NODES else COARSE
        self.spectra = {
            "low rank": Spectrum(graph, torch.ones_like(k), *detail),
            "balanced low rank": Spectrum(graph, finite(scale), *detail),
        }
        plain = self.spectra["low rank"]
        self.of_nodes = {
            "degree": k,
            "neighbours' log degree": graph.sum_over_neighbours(k.log().clamp(min=0)) * self.share,
            "neighbours' 1/degree": graph.sum_over_neighbours(self.share) * self.share,
            "weight in low rank": plain.vectors.square()
            @ (plain.values.square() * plain.damped(8))
            * self.share,
            **({} if graph.bipartite else {"clustering": clustering_of(graph)}),
        }

        ones = torch.ones_like(k)

        def likeness(
            exponent: float, per_node: Tensor, of_count: Any = torch.clone, of_hub: Any = torch.ones_like
        ) -> Relay[Tensor]:
            """A power of: of_count(common neighbours) · of_hub(their largest degree) · per_node[z]."""
            return counted_relay(graph, False, of_count, of_hub, 0, exponent)._replace(
                per_path=per_node**exponent
            )

        self.channels = [  # in the order in which `_three_steps` names them
            likeness(1, ones, torch.sign),
            likeness(1, ones),
            *(likeness(exponent, root) for exponent in (1, 3, 10)),
            likeness(2, ones, of_hub=hub_share),
            likeness(4, self.share),
        ]
        self.walks = {
            "l3": L3().relay(graph),
            "ra3": weighted_relay(graph, self.share, lambda kx, kz: 1 / kz, backtrack=True),
        }

    def _local(self, pairs: Pairs) -> Named:
        ra, aa = (index.score(pairs) for index in (ResourceAllocation(), AdamicAdar()))
        n, among = pairs.common, pairs.links_among_common
        yield from {"ra": ra, "aa": aa, "cn": n, "links among common": among}.items()
        yield "density among common", among / (n * (n - 1))
        yield from ((index.name, index.score(pairs)) for index in RATIOS)
        yield "ra / degree", ra / pairs.ky
        yield "common clustering", pairs.common_sum(self.of_nodes["clustering"]) / n

    def _three_steps(self, pairs: Pairs) -> Named:
        for name, relay in self.walks.items():
            yield name, (values := pairs.three_step(relay))
            yield f"{name} / degrees", values / (pairs.kx * pairs.ky).sqrt()
        halves = pairs.halves(*self.channels)
        for end, own, other, sums in zip(ENDS, (pairs.kx, pairs.ky), (pairs.ky, pairs.kx), halves.unbind(1)):
            reached, paths, cosine, cubed, nearest, capacity, overlap = sums
            yield f"share reached from {end}", reached / other
            yield f"mean cosine to {end}", cosine / own.sqrt() / other
            yield f"cosine^3 to {end}", cubed / own**1.5
            yield f"nearest to {end}", nearest**0.1 / own.sqrt()
            yield f"capacity from {end}", capacity
            yield f"overlap with {end}", overlap
        yield "density of paths", paths / (pairs.kx * pairs.ky)

    def _low_rank(self, pairs: Pairs) -> Named:
        for title, spectrum in self.spectra.items():
            values = spectrum.values
            filters = {f"{title} {rank}": values * spectrum.damped(rank) for rank in RANKS}
            filters[f"{title}, whole"] = values
            if not self.graph.bipartite:
                filters[f"{title}, alike"] = values.square() * spectrum.damped(8)
                filters[f"{title}, opposed"] = values.clamp(max=0) * spectrum.damped(24)
            entries = spectrum.entries(torch.stack(list(filters.values())), pairs.x, pairs.y)
            yield from zip(filters, entries)
            length = (spectrum.vectors.square() @ (values.abs() * spectrum.damped(8))).sqrt()
            yield f"{title}, cosine", entries[1] / (length[pairs.x] * length[pairs.y])

    def _two_sided(self, pairs: Pairs) -> Named:
        for index in TWO_SIDED:
            yield str(index), index.score(pairs)

    def of_pairs(self, x: Tensor, y: Tensor, workspace: int) -> dict[str, Tensor]:
        pairs, part = Pairs(self.graph, x.minimum(y), x.maximum(y), workspace), self.graph.components
        found = {
            f"{name} of {end}": values[nodes]
            for name, values in self.of_nodes.items()
            for end, nodes in zip(ENDS, (pairs.x, pairs.y))
        }
        found.update({"pa": pairs.kx * pairs.ky, "same component": (part[x] == part[y]).double()})
        for group in [
            self._three_steps,
            self._low_rank,
            self._two_sided if self.graph.bipartite else self._local,
        ]:
            found.update(group(pairs))
        return {name: values.nan_to_num(0, 0, 0) for name, values in found.items()}


@per_graph
def signals_of(graph: Topology) -> Signals:
    return Signals(graph)
