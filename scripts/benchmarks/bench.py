"""Verify tplink against its peers, then time each, in a process of its own, on the same CPU threads."""

import argparse
import logging
import multiprocessing
import os
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module

import numpy as np

from benchmarks import bipartite_tools, cluster, evaluation, loading, solvers, whole_runs
from benchmarks.tools import TOOLS
from benchmarks.verify import assert_best_of_rows, assert_pmis, assert_same, assert_unbeaten
from benchmarks.workload import (
    add_data_option,
    bipartite_workload,
    locate,
    make_workload,
    markdown,
    peak_megabytes,
    processor,
    timed,
)

PEERS = {
    "score pic": ["python-graphblas"],
    "predict pic": [],
    "predict pic:beta=0.4": [],
    "score ra": ["python-graphblas", "SciPy", "NetworKit"],
    "recommend ra": ["sparse_dot_topn"],
    "recommend pic:beta=0.4": [],
}
EVERY_PEER = ["sparse_dot_topn", "python-graphblas", "SciPy"]
BIPARTITE_PEERS = {
    "score pmis": ["python-graphblas"],
    "recommend pmis": [],
    **{f"recommend {index}": EVERY_PEER for index in ["cosine", "plp", "cra"]},
}
SUITES = {
    "solvers": (solvers.run, ["flight", "biogrid"]),
    "evaluation": (evaluation.run, ["yeast", "biogrid"]),
    "ranks": (cluster.ranks, ["biogrid"]),
    "shares": (cluster.shares, ["gowalla"]),
    "stack": (whole_runs.stack, ["ce", "pb", "figeys", "biogrid"]),
    "budget": (whole_runs.budget, ["example:scalefree:nodes=2010000:links=10"]),
    "start": (whole_runs.start, ["ce"]),
    "loading": (loading.run, ["biogrid"]),
}
SAMPLED_SOURCES, SAMPLED_PAIRS = 8000, 200_000  # for `score pmis`
LONG_CALL = 5  # seconds; such a call is repeated only once
COLUMNS = ["job", "tool", "load s", "first call s", "steady s", "peak MB", "time / tplink's"]


def first_call(name, job, work, threads):
    """Runs in the tool's process, and keeps the tool there for `steady`."""
    global tool, call
    logging.disable(logging.WARNING)
    make = {**TOOLS, **(bipartite_tools.TOOLS if work.bipartite else {})}[name]
    for module in make.modules:
        import_module(module)
    kind, index = job.split()
    tool, load = timed(lambda: make(work, threads))
    call = partial(getattr(tool, kind), index, *[work.pairs] * (kind == "score"))
    result, first = timed(call)
    return result if kind != "score" else np.asarray(result), load, first, peak_megabytes()


def call_tool(method, *arguments):
    return np.asarray(getattr(tool, method)(*arguments))


def steady(repeats):
    """The median of later calls, none of which may use what an earlier one prepared."""
    seconds = []
    for _ in range(repeats):
        tool.forget()
        seconds.append(timed(call)[1])
    return statistics.median(seconds)


def verify(job, work, threads, results, our_process):
    (kind, index), (ours, *theirs) = job.split(), results
    if job == "score pmis":  # the peer does only a part of it
        assert_pmis(ours, work)
    elif theirs:
        for result in theirs:
            assert_same(ours, result)
    elif work.bipartite:
        assert_best_of_rows(
            ours, work, lambda pairs: our_process.submit(call_tool, "score", index, pairs).result()
        )
    else:
        assert_unbeaten(ours, kind, work, partial(TOOLS["python-graphblas"](work, threads).score, index))


def run_job(job, peers, work, threads, repeats):
    names = ["tplink", *peers]
    processes = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in names]
    firsts = [
        process.submit(first_call, name, job, work, threads).result()
        for name, process in zip(names, processes)
    ]
    verify(job, work, threads, [result for result, *_ in firsts], processes[0])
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
    parser.add_argument("graphs", nargs="*", help="names, files or examples; default: those of the manual")
    parser.add_argument("--bipartite", action="store_true", help="run the bipartite jobs")
    parser.add_argument("--suite", choices=SUITES, help="run other jobs; solvers are Katz, ACT and Cos+")
    parser.add_argument("--job", action="append", choices=[*PEERS, *BIPARTITE_PEERS], help="default: all")
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--repeats", type=int, default=5)
    add_data_option(parser)
    args = parser.parse_args()
    jobs = BIPARTITE_PEERS if args.bipartite else PEERS
    usual = SUITES[args.suite][1] if args.suite else ["biogrid", "gowalla"]
    args.graphs = args.graphs or (["bip-gowalla"] if args.bipartite else usual)
    if not set(args.job or []) <= set(jobs):
        parser.error(f"the jobs for this kind of graph are: {', '.join(jobs)}")
    if missing := [graph for graph in args.graphs if not locate(graph, args.data)]:
        parser.error(
            f"{missing[0]} is not in {args.data}; give --data, a file, or example:scalefree:nodes=200000"
        )
    print(f"{processor()}, {args.threads} threads")
    for graph in args.graphs:
        source, rows = locate(graph, args.data), []
        if args.suite:
            print(f"\n{graph}: {SUITES[args.suite][0](source, args.pairs, args.threads)}", flush=True)
            continue
        whole = (bipartite_workload if args.bipartite else make_workload)(source, args.pairs)
        for job in args.job or jobs:
            work = (
                bipartite_workload(source, SAMPLED_PAIRS, SAMPLED_SOURCES) if job == "score pmis" else whole
            )
            rows += run_job(job, jobs[job], work, args.threads, args.repeats)
        print(f"\n{graph}: {whole}\n\n{markdown(COLUMNS, rows)}", flush=True)


if __name__ == "__main__":
    main()
