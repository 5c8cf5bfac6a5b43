"""A graph's statistics, as in Table 1 of the PIC paper."""

import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tplink.core import ops
from tplink.core.ops import TRIANGLE_BYTES
from tplink.core.rebuild import REBUILD_BYTES_PER_LINK, undirected
from tplink.core.topology import Topology
from tplink.errors import whole_number
from tplink.graph.graph import Graph, require_graph
from tplink.indices.energy import clustering_of
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory, claim
from tplink.runtime.notes import log
from tplink.runtime.progress import with_progress
from tplink_kernels.ragged import offsets_in_lists, slices, unroll

# The mean distance is exact up to this many pairs and steps. Beyond them it is sampled.
EXACT_PAIRS = 2e7
EXACT_STEPS = 5e9
SOURCES = 1000  # in the sample
TARGETS = 20  # for each source
BYTES_PER_DISTANCE = 120


def _mean_distance(graph: Topology, seed: int, workspace: int) -> tuple[float, float | None]:
    """Return the mean distance of the pairs that have a path, and its standard error if it is sampled."""
    component, nodes = graph.components.sort(stable=True)
    # For each of `nodes` [n]: its position in its component, that component's size, and where it starts.
    position = offsets_in_lists(component)
    size = component.bincount()[component]
    first = torch.arange(len(nodes), device=graph.device) - position
    pairs = int(position.sum())  # each node pairs with those before it in its component
    if not pairs:
        return math.nan, None
    if pairs <= EXACT_PAIRS and (graph.degree[nodes] * size).sum() <= EXACT_STEPS:
        total = 0.0
        for batch in with_progress(
            [*slices(position, workspace // BYTES_PER_DISTANCE)], "measuring distances"
        ):
            row, other = unroll(position[batch])
            total += float(
                ops.distances(graph, nodes[batch][row], nodes[first[batch][row] + other], workspace).sum()
            )
        return total / pairs, None
    fractions = torch.from_numpy(np.random.default_rng(seed).random((SOURCES, TARGETS + 1))).to(graph.device)
    # Draw each source in proportion to the nodes that it reaches, and its targets uniformly among those.
    ends = (size - 1).cumsum(0)
    x = torch.searchsorted(ends, (fractions[:, :1] * ends[-1]).long(), right=True)
    y = first[x] + (position[x] + 1 + (fractions[:, 1:] * (size[x] - 1)).long()) % size[x]
    means = (
        ops.distances(graph, nodes[x.expand_as(y).flatten()], nodes[y.flatten()], workspace)
        .view_as(y)
        .mean(1)
    )
    return float(means.mean()), float(means.std()) / math.sqrt(SOURCES)


def _assortativity(graph: Topology) -> Tensor:
    """Return the correlation between the degrees at the two ends of a link."""
    k = graph.degree
    excess = k - k.square().sum() / k.sum()
    return (excess * graph.sum_over_neighbours(excess)).sum() / (k * excess.square()).sum()


@public
def stats(graph: Graph, *, seed: int = 0, memory: Memory = None) -> pd.DataFrame:
    """Measure the size and shape of a graph.

    Args:
        graph: The graph.
        seed: The seed of the sample from which a large graph's mean distance is estimated.
        memory: The most memory that the process may hold, such as "4G".

    Returns:
        One row: sizes, mean degree and distance, clustering, assortativity, and heterogeneity ⟨k²⟩/⟨k⟩². The
        mean distance is over the pairs that have a path. If it is sampled, the row says so. Weights are
        ignored. A directed graph gets its number of links and its reciprocity, which is the fraction of them
        whose reverse is a link too; its other figures are those of the graph without directions.

    >>> stats(Graph([(0, 1), (1, 2), (2, 0), (2, 3)])).transitivity.item()
    0.6
    """
    require_graph(graph)
    if graph.directed:
        claim(graph.device, memory, REBUILD_BYTES_PER_LINK * graph.num_edges, "measuring the graph")
    topology = undirected(graph.topology)
    k = topology.degree
    workspace = claim(
        graph.device, memory, TRIANGLE_BYTES * graph.num_edges + 200 * len(k), "measuring the graph"
    )
    distance, error = _mean_distance(topology, whole_number("seed", seed, 0), workspace)
    if error is not None:
        log.info(
            "the mean distance is from %s random pairs, with the standard error in mean_distance_se",
            f"{SOURCES * TARGETS:,}",
        )
    row = {
        "nodes": len(k),
        **(dict(zip(["sources", "targets"], graph.num_nodes)) if graph.bipartite else {}),
        "links": graph.num_edges,
        "components": len(topology.components.unique()),
        "mean_degree": float(k.mean()),
        "mean_distance": distance,
        "mean_distance_se": error or 0.0,
        "mean_distance_sampled": error is not None,
        "clustering": float(clustering_of(topology).mean()),
        "transitivity": float((2 * ops.triangles(topology).sum() / (k * (k - 1)).sum()).nan_to_num(0)),
        "assortativity": float(_assortativity(topology)),
        "heterogeneity": float(k.square().mean() / k.mean().square()),
    }
    if graph.directed:  # two opposite links have become one
        row["reciprocity"] = 2 * (graph.num_edges - topology.num_links) / max(graph.num_edges, 1)
    return pd.DataFrame([row])
