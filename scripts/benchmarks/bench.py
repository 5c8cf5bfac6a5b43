"""Verify tplink against its peers, then time each, in a process of its own, on the same CPU threads."""

import argparse
import multiprocessing
import os
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks.tools import TOOLS
from benchmarks.verify import assert_same, assert_unbeaten
from benchmarks.workload import add_data_option, locate, make_workload, markdown, processor

PEERS = {
    "score pic": ["python-graphblas"],
    "predict pic": [],
    "predict pic:beta=0.4": [],
    "score ra": ["python-graphblas", "SciPy", "NetworKit"],
    "recommend ra": ["sparse_dot_topn"],
    "recommend pic:beta=0.4": [],
}
LONG_CALL = 5  # seconds; such a call is repeated only once
COLUMNS = ["job", "tool", "load s", "first call s", "steady s", "peak MB", "time / tplink's"]


def timed(call):
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def first_call(name, job, work, threads):
    """Runs in the tool's process, and keeps the tool there for `steady`."""
    global tool, call
    for module in TOOLS[name].modules:
        import_module(module)
    kind, index = job.split()
    tool, load = timed(lambda: TOOLS[name](work, threads))
    call = partial(getattr(tool, kind), index, *[work.pairs] * (kind == "score"))
    result, first = timed(call)
    status = Path("/proc/self/status").read_text()
    return (
        result if kind != "score" else np.asarray(result),
        load,
        first,
        int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024,
    )


def steady(repeats):
    """The median of later calls, none of which may use what an earlier one prepared."""
    seconds = []
    for _ in range(repeats):
        tool.forget()
        seconds.append(timed(call)[1])
    return statistics.median(seconds)


def run_job(job, work, threads, repeats):
    (kind, index), names = job.split(), ["tplink", *PEERS[job]]
    processes = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in names]
    firsts = [
        process.submit(first_call, name, job, work, threads).result()
        for name, process in zip(names, processes)
    ]
    ours = firsts[0][0]
    for theirs, *_ in firsts[1:]:
        assert_same(ours, theirs)
    if not PEERS[job]:
        assert_unbeaten(ours, kind, work, partial(TOOLS["python-graphblas"](work, threads).score, index))
    steadies = []
    for name, process, (_, load, first, peak) in zip(names, processes, firsts):
        with process:
            steadies.append(process.submit(steady, repeats if first < LONG_CALL else 1).result())
        yield [
            f"`{job}`",
            name,
            f"{load:.2f}",
            f"{first:.2f}",
            f"{steadies[-1]:.3f}",
            peak,
            f"{steadies[-1] / steadies[0]:.1f}",
        ]


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("graphs", nargs="*", default=["biogrid", "gowalla"], help="names, files or examples")
    parser.add_argument("--job", action="append", choices=PEERS, help="default: all")
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=5)
    add_data_option(parser)
    args = parser.parse_args()
    if missing := [graph for graph in args.graphs if not locate(graph, args.data)]:
        parser.error(
            f"{missing[0]} is not in {args.data}; give --data, a file, or example:scalefree:nodes=200000"
        )
    print(f"{processor()}, {args.threads} threads")
    for graph in args.graphs:
        work = make_workload(locate(graph, args.data), args.pairs)
        print(f"\n{graph}: {work.num_nodes:,} nodes, {len(work.edges):,} links, {len(work.pairs):,} pairs\n")
        rows = [row for job in args.job or PEERS for row in run_job(job, work, args.threads, args.repeats)]
        print(markdown(COLUMNS, rows), flush=True)


if __name__ == "__main__":
    main()
