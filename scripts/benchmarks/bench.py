"""Verify tplink against its peers, then time each, in a process of its own, on the same CPU threads."""

import argparse
import os
from contextlib import closing
from pathlib import Path

from benchmarks import (
    cluster,
    evaluation,
    features,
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
from benchmarks.cells import BIPARTITE_GRAPHS, HEADLINE, JOBS, TABLE, Cells
from benchmarks.workload import add_data_option, bipartite_workload, locate, make_workload, processor

SUITES = {
    "features": (features.run, ["yeast", "biogrid"]),
    "bipartite-features": (features.run_bipartite, ["enzyme", "bip-gowalla"]),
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
COMMAND_GRAPHS = ["yeast", "biogrid"]  # on the others too, a command adds its start and its reading
PAIRS = 1_000_000


def cells_of(graph, source, args):
    """Measure and yield the cells that the options name, or else the graph's cells of the table."""
    bipartite = args.bipartite or graph in BIPARTITE_GRAPHS
    work = (bipartite_workload if bipartite else make_workload)(source, PAIRS)
    print(f"{graph}: {work}", flush=True)
    usual = TABLE.get(graph, TABLE["bip-gowalla"] if bipartite else HEADLINE)
    with closing(Cells(work, args.threads, args.limit)) as cells:
        for job in args.job or usual:
            for index in args.index or usual.get(job, ["plp" if bipartite else "ra"]):
                with_command = not args.no_command and graph in COMMAND_GRAPHS + args.graphs
                cell = {"graph": graph, "index": index, "job": job, **cells.measure(index, job, with_command)}
                print(*report.row_of(cell)[1:], sep="  ", flush=True)
                yield cell


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("graphs", nargs="*", help="names, files or examples; default: those of the manual")
    parser.add_argument("--bipartite", action="store_true", help="the graphs have two kinds of node")
    parser.add_argument("--suite", choices=SUITES, help="run these jobs instead of the table")
    parser.add_argument("--index", action="append", help="default: those of the manual")
    parser.add_argument("--job", action="append", choices=JOBS, help="default: those of the manual")
    parser.add_argument("--no-command", action="store_true", help="leave out the command line")
    parser.add_argument("--limit", type=float, default=60.0, help="seconds after which a call is stopped")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--out", type=Path, default="reports", help="the folder to write timings.md to")
    add_data_option(parser)
    args = parser.parse_args()
    graphs = args.graphs or (SUITES[args.suite][1] if args.suite else TABLE)
    if missing := [graph for graph in graphs if not locate(graph, args.data)]:
        parser.error(
            f"{missing[0]} is not in {args.data}; give --data, a file, or a generated graph: heavy-1M"
        )
    machine = f"{args.threads} threads ({processor()})"
    print(machine)
    cells = []
    for graph in graphs:
        source = locate(graph, args.data)
        if args.suite:
            print(f"\n{graph}: {SUITES[args.suite][0](source, PAIRS, args.threads)}", flush=True)
        else:
            cells += cells_of(graph, source, args)
            report.write(args.out, cells, machine)


if __name__ == "__main__":
    main()
