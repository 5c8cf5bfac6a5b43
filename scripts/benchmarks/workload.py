"""The inputs of a benchmark: a graph, and pairs to score."""

import os
import platform
import re
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

TOP_OVERALL, TOP_PER_NODE = 100, 10


class Workload(NamedTuple):
    edges: np.ndarray  # [E, 2], each link once
    pairs: np.ndarray  # [P, 2]: any held-out links, and uniform pairs
    num_nodes: int | tuple[int, int]

    @property
    def bipartite(self):
        return isinstance(self.num_nodes, tuple)

    def __str__(self):
        nodes = " + ".join(f"{count:,}" for count in np.atleast_1d(self.num_nodes))
        return f"{nodes} nodes, {len(self.edges):,} links, {len(self.pairs):,} pairs"


def add_data_option(parser):
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("TPLINK_DATA", "data"), help="or set TPLINK_DATA"
    )


def locate(graph, data):
    """A file, an example, or the name of an edge list somewhere in the data folder; None if there is none."""
    if graph.startswith("example:") or Path(graph).is_file():
        return graph
    return next(iter(sorted(data.rglob(f"{graph}.tsv*"))), None)


def make_workload(source, num_pairs, held_out_share=0.1):
    import tplink as tp

    graph = tp.load(source, device="cpu")
    edges, n = graph.adjacency.to_sparse_coo().indices().T.numpy(), graph.num_nodes
    rng = np.random.default_rng(0)
    edges = rng.permutation(edges[edges[:, 0] < edges[:, 1]])
    held_out, kept = np.split(edges, [int(len(edges) * held_out_share)])
    x = rng.integers(0, n, max(num_pairs - len(held_out), 0))
    uniform = np.stack([x, (x + rng.integers(1, n, len(x))) % n], axis=1)
    return Workload(kept, rng.permutation(np.concatenate([held_out[:num_pairs], uniform])), n)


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
    return Workload(edges, rng.integers(0, sizes, (num_pairs, 2)), sizes)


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
