"""Run the tests on CUDA, compare CUDA with the CPU on a large graph, time both and plain torch, and report.

The jobs run in another process under a deadline, so a crash or a hang costs one line of the report.
"""

import argparse
import gc
import logging
import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from benchmarks.plain import Plain
from benchmarks.tools import Tplink
from benchmarks.verify import assert_same
from benchmarks.workload import (
    add_data_option,
    bipartite_workload,
    locate,
    make_workload,
    markdown,
    processor,
)
from tplink.runtime.backends import TRITON, kernels_name
from tplink.runtime.devices import resolve_device
from tplink_kernels.clock import working_seconds

ROOT = Path(__file__).parents[2]
TOTAL_SECONDS, TEST_SECONDS, JOB_SECONDS = 560, 150, 60
DEVICE_TESTS = [
    "cases",
    "cuda_path",
    "tensor_kernels",
    "indices",
    "weighted_indices",
    "ranking",
    "bipartite",
    "solvers",
    "splits",
    "evaluation",
    "graph",
    "memory",
    "filters",
    "lists",
    "one_side",
    "stack_groups",
    "sweep",
    "trees",
]
KINDS = ["score", "predict", "recommend"]
HEADLINE = [
    f"{kind} {index}" for kind in KINDS for index in ["ra", "pic" if kind == "score" else "pic:beta=0.4"]
]
AT_SCALE = ["score pic", "predict pic:beta=0.4", "recommend ra"]
# Beside these, the twins and torch.sparse are timed too. The lists by PIC would take them minutes.
COMPARED = HEADLINE[:-1]
WITH_LINKS = [*HEADLINE[:-1], "score l3", "recommend jaccard"]
OTHERS = [f"{kind} {index}" for kind in KINDS for index in ["cn", "jaccard", "pa", "l3", "lp", "car"]]
OTHERS += ["score mi", "predict mi", "score pe"]
SOLVED = ["score act:sketch=64", "score cosplus:sketch=64", "score katz:length=3", "predict katz"]
FEW_SOLVED = [f"score {index}" for index in ["katz", "act", "cosplus", "pagerank"]]
FACTORISED = [f"{kind} {index}" for kind in KINDS for index in ["katz:epsilon=0.01", "act", "cosplus"]]
BIPARTITE = [
    "score pmis",
    "recommend pmis",
    *(f"recommend {index}" for index in ["cosine", "plp", "cra", "cn", "linkprop", "popular"]),
    "similar salton",
]
COLUMNS = [
    "job",
    "agrees with the CPU",
    "first call s",
    "steady s",
    "peak MB",
    "our CPU s",
    "twins s",
    "torch.sparse s",
    "its ratio",
]


def timed(call, device):
    synchronize = torch.cuda.synchronize if device == "cuda" else lambda: None
    synchronize()
    start = time.perf_counter()
    result = call()
    synchronize()
    return result.cpu() if isinstance(result, torch.Tensor) else result, time.perf_counter() - start


def prepare(work, device):
    """Runs in the worker, and keeps the tools there."""
    global ours, on_cpu, pairs
    ours = on_cpu = None
    gc.collect()  # or the last graph would count towards the peaks of memory
    logging.disable(logging.WARNING)
    ours, on_cpu = (Tplink(work, torch.get_num_threads(), place) for place in (device, "cpu"))
    pairs = torch.from_numpy(np.ascontiguousarray(work.pairs.T)).to(device)


def bound_call(tool, job, place):
    kind, index = job.split()
    return partial(getattr(tool, kind), index, *[pairs.to(place)] * (kind == "score"))


def check_ours(job):
    global result
    device = ours.device
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    result, first = timed(bound_call(ours, job, device), device)
    peak = torch.cuda.max_memory_allocated() // 2**20 if device == "cuda" else "-"
    compiled_before = time.monotonic() - working_seconds()
    expected, cpu_seconds = timed(bound_call(on_cpu, job, "cpu"), "cpu")
    assert_same(result, expected, floor=1e-9 * ("cosplus" in job))
    if isinstance(result, tuple):  # the last digit may differ, and with it a rare tie
        assert np.mean((result[0] == expected[0]) & (result[1] == expected[1])) > 0.999, (
            "other pairs are listed"
        )
    again, steady = timed(bound_call(ours, job, device), device)
    assert np.array_equal(again, result), "two runs differ: a race"
    if (
        cpu_seconds < 2 or time.monotonic() - working_seconds() > compiled_before + 0.1
    ):  # it may have compiled
        cpu_seconds = timed(bound_call(on_cpu, job, "cpu"), "cpu")[1]
    return first, steady, peak, cpu_seconds


def check_twins(job):
    """Time the job on the kernels' twins in plain torch."""
    with mock.patch.dict(os.environ, TPLINK_KERNELS="torch"):
        theirs, seconds = timed(bound_call(ours, job, ours.device), ours.device)
    assert_same(theirs, result)
    return seconds


def check_plain(job):
    plain = bound_call(Plain(ours.graph), job, ours.device)
    theirs, seconds = timed(plain, ours.device)
    assert_same(theirs, result)
    return timed(plain, ours.device)[1] if seconds < 2 else seconds


def run_tests(small):
    selection = (
        ["tests/test_cases.py", "-m", "not triton"]
        if small
        else [
            *(f"tests/test_{name}.py" for name in DEVICE_TESTS),
            "-k",
            "not cpu and not torch",
            "--maxfail=10",
            *(["--numprocesses=4"] if find_spec("xdist") else []),
        ]
    )
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *selection]
    try:
        done = subprocess.run(
            command,
            cwd=ROOT,
            env={**os.environ, "OMP_NUM_THREADS": "2"},
            capture_output=True,
            text=True,
            timeout=TEST_SECONDS,
        )
    except subprocess.TimeoutExpired as late:
        return False, f"{(late.stdout or b'').decode()[-6000:]}\nstopped after {TEST_SECONDS} s"
    return done.returncode == 0, (done.stdout + done.stderr)[-6000:].strip()


class Worker:
    """A process that runs the jobs. It is replaced after a failure, as a CUDA error spoils its process."""

    def __init__(self, deadline):
        self.deadline, self.pool, self.work = deadline, None, None

    def call(self, function, *arguments, patience=JOB_SECONDS):
        if (left := self.deadline - time.monotonic()) < 5:
            raise multiprocessing.TimeoutError
        self.pool = self.pool or multiprocessing.get_context("spawn").Pool(1)
        return self.pool.apply_async(function, arguments).get(min(left, patience))

    def load(self, work, device):
        if self.work is not work:
            self.call(prepare, work, device)
            self.work = work

    def stop(self):
        if self.pool:
            self.pool.terminate()
        self.pool = self.work = None


def run_jobs(worker, jobs, work, device):
    """A row for each job, and whether it went well."""
    for job in jobs:
        row, right = [f"`{job}`"], False
        try:
            worker.load(work, device)
            first, steady, peak, cpu_seconds = worker.call(check_ours, job)
            row, right = [*row, "yes", f"{first:.3f}", f"{steady:.4f}", peak, f"{cpu_seconds:.3f}"], True
            if jobs is HEADLINE and job in COMPARED:
                for check in (check_twins, check_plain):
                    seconds = worker.call(check, job, patience=JOB_SECONDS / 3)
                    row.append(f"{seconds:.3f}")
                row.append(f"{seconds / steady:.1f}")
        except Exception as error:
            late = isinstance(error, multiprocessing.TimeoutError)
            row.append("out of time" if late else "FAILED: " + " ".join(repr(error).split())[:300])
            right = right and not isinstance(error, AssertionError)
            worker.stop()
        print(*row, sep="  ", file=sys.stderr)
        yield row + ["-"] * (len(COLUMNS) - len(row)), right


def choose_graph(name, nodes, links, args):
    """The named graph if the data has it, else a generated one."""
    if locate(name, args.data) and not args.small:
        return name
    return f"example:scalefree:nodes={nodes // 75 if args.small else nodes}:links={links}"


def main():
    deadline = time.monotonic() + TOTAL_SECONDS
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument(
        "--small", action="store_true", help="try this script out on the CPU, with a small graph"
    )
    parser.add_argument("--graph", help="default: biogrid if the data has it, else a generated million links")
    parser.add_argument("--skip-tests", action="store_true")
    parser.add_argument("--report", type=Path, default=Path("reports/gpu-check.md"))
    add_data_option(parser)
    args = parser.parse_args()
    if not args.small and not torch.cuda.is_available():
        parser.error("torch finds no GPU; --small tries the script on the CPU")
    device, num_pairs = ("cpu", 10_000) if args.small else ("cuda", 1_000_000)
    graph, two_sided = (
        args.graph or choose_graph("biogrid", 75_000, 15, args),
        choose_graph("bip-gowalla", 30_000, 35, args),
    )
    small = choose_graph("flight", 3000, 5, args)
    # The first takes over 2³¹ steps in one launch, and the second has two million nodes.
    dense, many_nodes = (small, small) if args.small else ("dense-6M", "heavy-10M")
    if not locate(graph, args.data):
        parser.error(f"{graph} is not in {args.data}")
    passed, test_output = (True, "skipped") if args.skip_tests else run_tests(args.small)
    work = make_workload(locate(graph, args.data), num_pairs)
    bipartite_work, tables = bipartite_workload(locate(two_sided, args.data), num_pairs), []
    worker = Worker(deadline)
    for title, jobs, inputs in [
        (graph, HEADLINE, work),
        (f"{graph} with weights", WITH_LINKS, work.with_links("log-normal", directed=False)),
        (f"{graph} with directions", WITH_LINKS, work.with_links(None, directed=True)),
        (dense, AT_SCALE, make_workload(dense, num_pairs)),
        (many_nodes, AT_SCALE, make_workload(many_nodes, num_pairs)),
        (two_sided, BIPARTITE, bipartite_work),
        (two_sided, ["score chebyshev"], bipartite_work._replace(pairs=bipartite_work.pairs[:2000])),
        (graph, SOLVED, work),
        (graph, FEW_SOLVED, work._replace(pairs=work.pairs[:128])),
        (small, FACTORISED, make_workload(locate(small, args.data), num_pairs)),
        (graph, OTHERS, work),
    ]:
        rows, right = zip(*run_jobs(worker, jobs, inputs, device))
        passed &= all(right)
        tables.append(f"## {title}: {inputs}\n\n{markdown(COLUMNS, rows)}")
    worker.stop()
    kernels = None if args.small else kernels_name(resolve_device("cuda"))
    passed &= args.small or kernels == TRITON
    hardware = (
        "No GPU: a trial of the script"
        if args.small
        else f"{torch.cuda.get_device_name()}, Triton {version('triton')}; kernels in use: {kernels}"
    )
    sections = [
        f"# GPU check: {'passed' if passed else 'FAILED'}",
        f"{hardware}; torch {torch.__version__}; {processor()}, {torch.get_num_threads()} threads.",
        f"## Tests\n\n```\n{test_output}\n```",
        *tables,
    ]
    args.report.parent.mkdir(parents=True, exist_ok=True)
    args.report.write_text("\n\n".join(sections) + "\n")
    print("\n\n".join(sections))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
