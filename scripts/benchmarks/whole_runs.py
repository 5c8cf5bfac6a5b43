"""Commands from start to finish: `stack`, a job near its memory budget, and starting up."""

import logging
import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd

from benchmarks.tools import Tplink
from benchmarks.workload import SMALL_NODES, TOP_OVERALL, TOP_PER_NODE, make_workload, markdown, timed

WITH_PEAK = (
    "from tplink.cli.main import program; assert not program(); print(open('/proc/self/status').read())"
)


def command(text, threads, **environment):
    """Its output, seconds and peak megabytes."""
    words = [sys.executable, "-c", WITH_PEAK, *text.split(), "-q", f"--threads={threads}"]
    done, seconds = timed(
        lambda: subprocess.run(
            words, check=True, stdout=subprocess.PIPE, text=True, env=os.environ | environment
        )
    )
    return (
        done.stdout.partition("Name:")[0],
        seconds,
        int(done.stdout.partition("VmHWM:")[2].split()[0]) // 1024,
    )


def pic_seconds(work, threads):
    tool, seconds = Tplink(work, threads), []
    for _ in range(4):
        tool.forget()
        seconds.append(timed(lambda: tool.score("pic", work.pairs))[1])
    return np.median(seconds[1:])


def _shortlist_recall(source):
    """The share of the best pairs by `stack`, from scoring all, that its rankings list."""
    import tplink as tp

    graph = tp.load(source, device="cpu")
    is_open = np.triu(graph.to_scipy().toarray() == 0, 1)
    scores = np.zeros(is_open.shape)
    scores[is_open] = tp.score(graph, np.argwhere(is_open), "stack")
    lists, floors = tp.recommend(graph, "stack", TOP_PER_NODE), np.sort(scores + scores.T)[:, -TOP_PER_NODE]
    overall = (tp.predict(graph, "stack", TOP_OVERALL).score >= np.sort(scores[is_open])[-TOP_OVERALL]).mean()
    return overall, (lists.score >= floors[lists.source]).sum() / (TOP_PER_NODE * len(floors))


def stack(source, num_pairs, threads):
    logging.disable(logging.WARNING)
    work = make_workload(source, num_pairs)
    if 1000 < work.num_nodes <= SMALL_NODES:
        return "shortlists hold {:.0%} of the top 100, and {:.0%} of each node's top 10".format(
            *_shortlist_recall(source)
        )
    output, seconds, peak = command(f"predict {source} -i stack", threads)
    assert len(output.splitlines()) == TOP_OVERALL + 1
    ratio = seconds / pic_seconds(work, threads)
    return f"`predict -i stack` takes {seconds:.1f} s and {peak} MB, {ratio:.0f} times PIC of a million pairs"


def budget(source, num_pairs, threads):
    """As many pairs as links, both from text files."""
    import tplink as tp

    graph = tp.load(source, device="cpu")
    x, step = np.random.default_rng(0).integers([[0], [1]], graph.num_nodes, (2, graph.num_edges))
    pairs = pd.DataFrame({"source": x, "target": (x + step) % graph.num_nodes})
    with tempfile.TemporaryDirectory() as folder:
        tp.save(graph, f"{folder}/graph.tsv")
        tp.save(pairs, f"{folder}/pairs.tsv")
        files = f"{folder}/graph.tsv {folder}/pairs.tsv -o {folder}/out.parquet"
        _, seconds, peak = command(f"score {files} -i ra,pic --memory 4G --device cpu", threads)
        sample = pd.read_parquet(f"{folder}/out.parquet")[::1000]
    assert np.array_equal(sample[["ra", "pic"]], tp.score(graph, pairs[::1000], ["ra", "pic"]))
    return f"`score -i ra,pic --memory 4G` of {len(pairs):,} pairs takes {seconds:.0f} s and {peak} MB"


def start(source, num_pairs, threads):
    with tempfile.TemporaryDirectory() as cache:
        runs = [command(f"predict {source}", threads, NUMBA_CACHE_DIR=cache)[1] for _ in range(4)]
    torch = np.median(
        [
            timed(lambda: subprocess.run([sys.executable, "-c", "import torch"], check=True))[1]
            for _ in range(3)
        ]
    )
    row = [f"{seconds:.1f}" for seconds in (runs[0], np.median(runs[1:]), torch)]
    return "\n\n" + markdown(["first `predict` s", "later s", "`import torch` s"], [row])
