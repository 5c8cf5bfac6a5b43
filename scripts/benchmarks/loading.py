"""From a file to a clean graph: as it is, with text names, and ten times over."""

import gzip
import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.workload import markdown, timed

COLUMNS = [
    "file",
    "links",
    "tplink s",
    "ns a link",
    "pandas + SciPy s",
    "its ratio",
    "NetworKit s",
    "its ratio",
]


def with_tplink(file):
    import tplink as tp

    return tp.load(file, device="cpu").num_edges


def with_pandas(file):
    import scipy.sparse

    codes, names = pd.factorize(pd.read_csv(file, sep="\t", header=None).to_numpy().ravel(), sort=True)
    x, y = codes.reshape(-1, 2).T
    a = scipy.sparse.csr_array(
        (np.ones((x != y).sum(), bool), (x[x != y], y[x != y])), shape=(len(names),) * 2
    )
    return (a + a.T).nnz // 2


def with_networkit(file):
    import networkit

    with tempfile.NamedTemporaryFile() as plain:
        if file.suffix == ".gz":  # which it cannot read
            plain.write(gzip.decompress(file.read_bytes()))
            plain.flush()
        reader = networkit.graphio.EdgeListReader("\t", 0, continuous="text" not in file.name)
        graph = reader.read(plain.name if file.suffix == ".gz" else str(file))
    graph.removeSelfLoops()
    graph.removeMultiEdges()
    return graph.numberOfEdges()


def row(title, file):
    links, seconds = with_tplink(file), []
    for tool in (with_tplink, with_pandas, with_networkit):
        runs = [timed(lambda tool=tool: tool(file))]
        runs += [timed(lambda tool=tool: tool(file)) for _ in range(4 * (runs[0][1] < 4))]
        assert runs[0][0] == links
        seconds.append(np.median([time for _, time in runs]))
    ours, *theirs = seconds
    peers = [text for time in theirs for text in (f"{time:.2f}", f"{time / ours:.1f}")]
    return [title, f"{links:,}", f"{ours:.2f}", f"{1e9 * ours / links:.0f}", *peers]


def run(source, num_pairs, threads):
    import torch

    import tplink as tp

    logging.disable(logging.WARNING)
    torch.set_num_threads(threads)
    links, rows = tp.load(source, device="cpu").to_pandas(), [row("as published", Path(source))]
    copies = pd.concat([links + copy * (links.max().max() + 1) for copy in range(10)])
    with tempfile.TemporaryDirectory() as folder:
        for title, table in [
            ("unpacked", links),
            ("text names", "P" + links.astype(str)),
            ("ten copies", copies),
        ]:
            tp.save(table, file := Path(folder) / f"{title}.tsv")
            file.write_bytes(file.read_bytes().partition(b"\n")[2])
            rows.append(row(title, file))
    return f"\n\n{markdown(COLUMNS, rows)}"
