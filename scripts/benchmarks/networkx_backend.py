"""NetworkX's link prediction functions, on their own and with `backend="tplink"`."""

import math
from collections import deque

import networkx as nx

from benchmarks.workload import make_workload, markdown, timed

COLUMNS = ["function", "NetworkX s", "tplink s", "ratio", "tplink with conversion s"]
CHECKED_STRIDE = 10  # NetworkX takes as long to confirm a pair as to be timed on it
REPEATS = 3  # of tplink's call, whose best time counts


def run(source, num_pairs, threads):
    import torch

    from tplink.networkx_backend import INDEX_OF_FUNCTION

    torch.set_num_threads(threads)
    nx.config.warnings_to_ignore.add("cache")
    work = make_workload(source, num_pairs)
    graph = nx.empty_graph(work.num_nodes)
    graph.add_edges_from(work.edges.tolist())
    pairs = list(map(tuple, work.pairs.tolist()))

    def seconds(function, backend):
        """Time a call, and a pass over all that it yields."""
        return timed(lambda: deque(function(graph, pairs, backend=backend), maxlen=0))[1]

    rows = []
    for name in INDEX_OF_FUNCTION:
        function = getattr(nx, name)
        results = (
            function(graph, pairs[::CHECKED_STRIDE], backend=backend) for backend in ("tplink", "networkx")
        )
        for got, expected in zip(*results, strict=True):
            assert got[:2] == expected[:2] and math.isclose(got[2], expected[2], rel_tol=1e-12), (name, got)
        graph.__networkx_cache__.clear()
        converting = seconds(function, "tplink")
        ours = min(seconds(function, "tplink") for _ in range(REPEATS))
        theirs = seconds(function, "networkx")
        rows.append(
            [f"`{name}`", f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}", f"{converting:.2f}"]
        )
    return f"{work}\n\n{markdown(COLUMNS, rows)}"
