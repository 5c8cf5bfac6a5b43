"""The inputs of a benchmark: a graph, and pairs to score."""

import os
import platform
import re
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.generated import GENERATED

TOP_OVERALL, TOP_PER_NODE = 100, 10
SMALL_NODES = 6000  # a dense matrix is affordable
PROBE = 0.1
WEIGHTS = {
    "ratings": lambda random, count: random.integers(1, 6, count).astype(float),
    "log-normal": lambda random, count: random.lognormal(size=count),
}


class Workload(NamedTuple):
    edges: np.ndarray  # [E, 2], each link once, sorted
    pairs: np.ndarray  # [P, 2]: any held-out links, and uniform pairs
    num_nodes: int | tuple[int, int]
    weights: np.ndarray | None = None
    directed: bool = False

    def with_links(self, weights, directed):
        """The same graph with one kind of WEIGHTS or None, and perhaps a random direction for each link."""
        random = np.random.default_rng(0)
        is_turned = (random.random((len(self.edges), 1)) < 0.5) & directed
        return self._replace(
            edges=np.where(is_turned, self.edges[:, ::-1], self.edges),
            weights=WEIGHTS[weights](random, len(self.edges)) if weights else None,
            directed=directed,
        )

    @property
    def bipartite(self):
        return isinstance(self.num_nodes, tuple)

    @property
    def first_target(self):
        """In a matrix of both sides."""
        return self.num_nodes[0] if self.bipartite else 0

    def keys(self, pairs):
        x, y = pairs.T.astype(np.int64)
        return x << 32 | y if self.bipartite else np.minimum(x, y) << 32 | np.maximum(x, y)

    def uniform_pairs(self, count, seed):
        random = np.random.default_rng(seed)
        if self.bipartite:
            return random.integers(0, self.num_nodes, (count, 2))
        x, step = random.integers([[0], [1]], self.num_nodes, (2, count))
        return np.stack([x, (x + step) % self.num_nodes], axis=1)

    def split(self, share=PROBE):
        """The rest, and the links that `tp.evaluate` holds out first."""
        held = np.zeros(len(self.edges), bool)
        held[np.random.default_rng([0, 0]).permutation(len(held))[: int(share * len(held) + 0.5)]] = True
        return self._replace(edges=self.edges[~held]), self.edges[held]

    def __str__(self):
        nodes = " + ".join(f"{count:,}" for count in np.atleast_1d(self.num_nodes))
        return f"{nodes} nodes, {len(self.edges):,} links, {len(self.pairs):,} pairs"


def add_data_option(parser):
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("TPLINK_DATA", "data"), help="or set TPLINK_DATA"
    )


def locate(graph, data):
    """A file, a generated graph, or the name of an edge list in the data folder; None if there is none."""
    if graph.startswith("example:") or graph in GENERATED or Path(graph).is_file():
        return graph
    return next(iter(sorted(data.rglob(f"{graph}.tsv*"))), None)


def make_workload(source, num_pairs, held_out_share=PROBE):
    import tplink as tp

    graph = (
        tp.Graph(GENERATED[source](), device="cpu") if source in GENERATED else tp.load(source, device="cpu")
    )
    edges = graph.adjacency.to_sparse_coo().indices().T.numpy()
    work, held_out = Workload(edges[edges[:, 0] < edges[:, 1]], None, graph.num_nodes).split(held_out_share)
    shuffled = np.random.default_rng(0).permutation
    held_out = shuffled(held_out)[: int(held_out_share * num_pairs)]
    uniform = work.uniform_pairs(num_pairs - len(held_out), seed=0)
    return work._replace(pairs=shuffled(np.concatenate([held_out, uniform])))


def bipartite_workload(source, num_pairs, sampled_sources=None):
    """All links, or those of a random sample of sources, with uniform pairs.

    An example's new and old ends make its two sides.
    """
    import tplink as tp

    is_example = str(source).startswith("example:")
    graph = tp.load(source, bipartite=not is_example, device="cpu")
    edges, rng = graph.adjacency.to_sparse_coo().indices().T.numpy(), np.random.default_rng(0)
    edges = edges[edges[:, 0] > edges[:, 1]] if is_example else edges
    edges = edges[np.isin(edges[:, 0], rng.permutation(np.unique(edges[:, 0]))[:sampled_sources])]
    edges = np.stack([np.unique(end, return_inverse=True)[1] for end in edges.T], axis=1)
    sizes = tuple((edges.max(0) + 1).tolist())
    work = Workload(edges, None, sizes)
    return work._replace(pairs=work.uniform_pairs(num_pairs, seed=0))


def beta_of(index):
    return float(index.partition("beta=")[2] or 0.9)


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024


def processor():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()


def markdown(header, rows):
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )
