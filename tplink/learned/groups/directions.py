"""Signals from the directions of links.

The structural signals see a directed graph as one of senders and receivers, which does not know that a
sender and a receiver can be the same node. These signals do.
"""

import numpy as np
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.pair_space import DIRECTED
from tplink.core.pairs import Pairs
from tplink.core.rebuild import undirected
from tplink.core.topology import Topology, per_graph
from tplink.indices import Index, resolve_index
from tplink.indices.paths import L3
from tplink.learned.examples import Walker
from tplink.learned.groups.base import DrawingGroup, at_both_ends
from tplink.learned.signals import TWO_STEP_FLOW, Named, Signals
from tplink.scans import Scan
from tplink_kernels.arrays import Entries, Wanted
from tplink_kernels.ragged import links_of

LINK_BACK = "link back from second to first"
UNDIRECTED = "{}, ignoring directions"
BACKWARDS = "{} from second to first"
MIDDLE_NODES = {
    "forward": "nodes on a path from first to second",
    "out": "nodes that both link to",
    "in": "nodes that link to both",
}
MEASURES = {"cn": "number of", "ra": "resource allocation over the", "salton": "share of"}


def turned_round(pairs: Pairs) -> Pairs:
    """Return the pairs y → x of the directed pairs x → y."""
    twin = pairs.graph.twin
    return Pairs(pairs.graph, twin[pairs.y], twin[pairs.x], pairs.workspace)


def _mutual_links(graph: Topology) -> Tensor:
    """Return the number of nodes that each node is linked with both ways, [n]."""
    x, y = graph.links()
    return graph.sum_by_node(ops.linked(graph.csr, graph.twin[x], graph.twin[y]).double())


class DirectionSignals(DrawingGroup):
    """The link back, both degrees of each end, each kind of two-step path, and the undirected signals."""

    def __init__(self, graph: Topology) -> None:
        self.graph = graph
        own = graph.degree
        other = own[graph.twin]
        incoming = torch.where(graph.is_target, own, other)
        outgoing = torch.where(graph.is_target, other, own)
        mutual = _mutual_links(graph)
        self.of_nodes = {
            "links into {end}": incoming,
            "links out of {end}": outgoing,
            "outgoing share of the links of {end}": outgoing / (incoming + outgoing),
            "share of its incoming links that {end} returns": mutual / incoming,
            "share of the links out of {end} that are returned": mutual / outgoing,
            # Links tend to run one way through a hierarchy, such as a food web or a ranking.
            "outgoing share of the links of the neighbours of {end}": self._over_all_neighbours(
                (outgoing / (incoming + outgoing)).nan_to_num(0)
            ),
        }
        self.undirected = Signals(undirected(graph))
        self.undirected_id = self.undirected.graph.ids[graph.node_rank(graph.name_rank)]

    def _over_all_neighbours(self, values: Tensor) -> Tensor:
        """Return the mean of values [n] over the links into and out of each node."""
        graph = self.graph
        sums = graph.sum_over_neighbours(values)
        return (sums + sums[graph.twin]) / (graph.degree + graph.degree[graph.twin])

    def of_pairs(self, pairs: Pairs) -> Named:
        backwards = turned_round(pairs)
        yield LINK_BACK, backwards.linked
        yield from at_both_ends(self.of_nodes, pairs)
        for name, measure in MEASURES.items():
            for paths, middle_nodes in MIDDLE_NODES.items():
                index = resolve_index(f"{name}:paths={paths}", self.graph.kind, ranking=False)
                yield f"{measure} {middle_nodes}", index.score(pairs)
            forward = resolve_index(name, self.graph.kind, ranking=False)
            yield BACKWARDS.format(f"{measure} nodes on a path"), forward.score(backwards)
        yield BACKWARDS.format("paths of three steps (l3)"), L3().score(backwards)
        x, y = self.undirected_id[pairs.x], self.undirected_id[pairs.y]
        in_own_order = Pairs(self.undirected.graph, x, y, pairs.workspace)
        for name, values in self.undirected.of_ordered_pairs(in_own_order, []).items():
            yield UNDIRECTED.format(name), values

    def draw(self, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Turn links round for half of the draws, and walk two steps in any direction for the others."""
        graph = self.graph
        picked = torch.from_numpy(random.integers(graph.num_links, size=count // 2)).to(graph.device)
        a, b = (graph.twin[graph.ids[end[picked]]] for end in graph.named_links)
        walker = Walker(self.undirected.graph, random)
        middle = walker.link_ends(count // 2)
        name_rank = self.undirected.graph.name_rank
        x, y = (side[name_rank[walker.step(middle)]] for side in graph.side_ids)
        return torch.cat([b, x]), torch.cat([a, y])

    def chance(self, signals: dict[str, Tensor]) -> Tensor:
        by_turning = signals[LINK_BACK] / max(self.graph.num_links, 1)
        link_ends = max(2 * self.undirected.graph.num_links, 1)
        return (by_turning + signals[UNDIRECTED.format(TWO_STEP_FLOW)] / link_ends) / 2


class LinkBack(Index):
    """A proposer of the pairs x → y for which y → x is a link. It favours ends whose links are mutual."""

    name = "links back"
    kinds = (DIRECTED,)

    def score(self, pairs: Pairs) -> Tensor:
        graph = pairs.graph
        returned = _returned_share(graph)
        return turned_round(pairs).linked * returned[graph.twin[pairs.x]] * returned[graph.twin[pairs.y]]

    def scans(self, graph: Topology, sources: Tensor | None) -> list[Scan]:
        return [LinkBackScan(graph, self)]


@per_graph
def _returned_share(graph: Topology) -> Tensor:
    """Estimate the share of the links in each list that are returned, [n]. It is never 0."""
    return (_mutual_links(graph) + 1) / (graph.degree + 2)


class LinkBackScan(Scan):
    """A scan of the pairs that are links the other way round."""

    def __init__(self, graph: Topology, index: Index) -> None:
        self.graph = graph
        self.index = index
        self.steps = graph.degree[graph.twin].long()

    def held(self, rows: Tensor, wanted: Wanted[Tensor]) -> Tensor:
        return self.steps[rows]

    def rows(self, rows: Tensor, wanted: Wanted[Tensor], workspace: int) -> Entries:
        graph = self.graph
        row, position = links_of(graph.csr, graph.twin[rows])
        x, y = rows[row], graph.twin[graph.csr.neighbours[position].long()]
        return ops.select(Entries(x, y, self.index.score(Pairs(graph, x, y, workspace))), wanted)
