"""The inputs of a benchmark: a graph with 10% of its links held out, and pairs to score."""

import os
import platform
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

TOP_OVERALL, TOP_PER_NODE = 100, 10


class Workload(NamedTuple):
    edges: np.ndarray  # [E, 2], each link once
    pairs: np.ndarray  # [P, 2]: the held-out links, then uniform pairs
    num_nodes: int


def add_data_option(parser):
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("TPLINK_DATA", "data"), help="or set TPLINK_DATA"
    )


def locate(graph, data):
    """A file, an example, or the name of an edge list somewhere in the data folder; None if there is none."""
    if graph.startswith("example:") or Path(graph).is_file():
        return graph
    return next(iter(sorted(data.rglob(f"{graph}.tsv*"))), None)


def make_workload(source, num_pairs):
    import tplink as tp

    graph = tp.load(source, device="cpu")
    edges, n = graph.adjacency.to_sparse_coo().indices().T.numpy(), graph.num_nodes
    rng = np.random.default_rng(0)
    edges = rng.permutation(edges[edges[:, 0] < edges[:, 1]])
    held_out, kept = np.split(edges, [len(edges) // 10])
    x = rng.integers(0, n, max(num_pairs - len(held_out), 0))
    uniform = np.stack([x, (x + rng.integers(1, n, len(x))) % n], axis=1)
    return Workload(kept, rng.permutation(np.concatenate([held_out[:num_pairs], uniform])), n)


def beta_of(index):
    return float(index.partition("beta=")[2] or 0.9)


def processor():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()


def markdown(header, rows):
    return "\n".join(
        "| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]
    )
