"""Verify tplink against its peers, then time each, in a process of its own, on the same CPU threads."""

import argparse
import os
from contextlib import closing
from pathlib import Path

from benchmarks import (
    cluster,
    evaluation,
    filters,
    loading,
    networkx_backend,
    pmis,
    public,
    report,
    solvers,
    weighted,
    whole_runs,
)
from benchmarks.cells import FAMILIES, JOBS, Cells, jobs_of
from benchmarks.workload import add_data_option, bipartite_workload, locate, make_workload, processor

GRAPHS = ["yeast", "biogrid", "gowalla", "blogcatalog", "grid", "heavy-1M", "heavy-10M"]
BIPARTITE_GRAPHS = ["enzyme", "bip-gowalla"]
SUITES = {
    "pmis": (pmis.run, ["bip-gowalla"]),
    "weighted": (weighted.run, ["biogrid"]),
    "solvers": (solvers.run, ["flight", "biogrid"]),
    "filters": (filters.run, ["gowalla_train"]),
    "public": (public.run, list(public.SPLITS)),
    "evaluation": (evaluation.run, ["yeast", "biogrid"]),
    "networkx": (networkx_backend.run, ["biogrid"]),
    "ranks": (cluster.ranks, ["biogrid"]),
    "shares": (cluster.shares, ["gowalla"]),
    "stack": (whole_runs.stack, ["ce", "pb", "figeys", "biogrid"]),
    "budget": (whole_runs.budget, ["example:scalefree:nodes=2010000:links=10"]),
    "start": (whole_runs.start, ["ce"]),
    "loading": (loading.run, ["biogrid"]),
}
PAIRS = 1_000_000


def run_table(graph, source, args):
    bipartite = args.bipartite or graph in BIPARTITE_GRAPHS
    work = (bipartite_workload if bipartite else make_workload)(source, PAIRS)
    print(f"{graph}: {work}", flush=True)
    with closing(Cells(work, args.threads, args.limit)) as cells:
        for index in args.index or FAMILIES[bipartite]:
            for job in (job for job in jobs_of(graph, index, work) if job in (args.job or JOBS)):
                cell = {
                    "graph": graph,
                    "index": index,
                    "job": job,
                    **cells.measure(index, job, not args.no_command),
                }
                print(f"  {index} {job}: {report.cell_text(cell)}", flush=True)
                report.record(args.out, cell)


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("graphs", nargs="*", help="names, files or examples; default: those of the manual")
    parser.add_argument("--bipartite", action="store_true", help="the graphs have two kinds of node")
    parser.add_argument("--suite", choices=SUITES, help="run these jobs instead of the table")
    parser.add_argument("--index", action="append", help="default: one of each family")
    parser.add_argument("--job", action="append", choices=JOBS, help="default: all")
    parser.add_argument("--no-command", action="store_true", help="leave out the command line")
    parser.add_argument("--limit", type=float, default=30.0, help="seconds after which a call is stopped")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--out", type=Path, default="reports", help="the folder whose table and chart are updated"
    )
    add_data_option(parser)
    args = parser.parse_args()
    graphs = args.graphs or (SUITES[args.suite][1] if args.suite else GRAPHS + BIPARTITE_GRAPHS)
    if missing := [graph for graph in graphs if not locate(graph, args.data)]:
        parser.error(
            f"{missing[0]} is not in {args.data}; give --data, a file, or a generated graph: heavy-1M"
        )
    print(f"{processor()}, {args.threads} threads")
    for graph in graphs:
        source = locate(graph, args.data)
        if args.suite:
            print(f"\n{graph}: {SUITES[args.suite][0](source, PAIRS, args.threads)}", flush=True)
        else:
            run_table(graph, source, args)
            report.write(args.out)


if __name__ == "__main__":
    main()
