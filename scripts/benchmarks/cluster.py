"""How well jobs split: two ranks against one, and 64 shares against one process. All on one thread each.

A time runs from a loaded graph and pairs to the scores, with all that the index prepares.
"""

import logging
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest import mock

import numpy as np

from benchmarks.tools import Tplink
from benchmarks.workload import TOP_PER_NODE, make_workload, markdown, timed

JOBS = ["score pic", "recommend ra", "recommend pic:beta=0.4"]
SHARES = 64


def _call(tool, job, distributed):
    kind, index = job.split()
    if kind == "score":
        return tool.tp.score(tool.graph, tool.work.pairs, index, distributed=distributed)
    return tool.tp.recommend(tool.graph, index, TOP_PER_NODE, distributed=distributed)


def _alone(tool, job):
    runs = []
    while len(runs) < 5 and sum(seconds for _, seconds in runs) < 15:
        tool.forget()
        runs.append(timed(lambda: _call(tool, job, False)))
    return np.asarray(runs[0][0]), np.median([seconds for _, seconds in runs])


def _timing_shards(seconds, clock):
    """Adds the time in which each shard is scored to `seconds`."""
    from tplink.distributed.workers import Workers

    run = Workers.run

    def timed_run(workers, part, count, compute, **options):
        def timed_compute(number, so_far):
            start = clock()
            shard = compute(number, so_far)
            seconds[-1] += clock() - start
            return shard

        seconds.append(0)
        return run(workers, part, count, timed_compute, **options)

    return mock.patch.object(Workers, "run", timed_run)


def _rank(work, job, rank, meeting):
    import torch.distributed as dist

    logging.disable(logging.WARNING)
    dist.init_process_group("gloo", f"file://{meeting}", rank=rank, world_size=2)
    tool, scoring, runs = Tplink(work, 1), [], []
    with _timing_shards(scoring, time.perf_counter):
        for _ in range(1 if job == JOBS[-1] else 9):
            seconds = []
            for is_working, is_shared in [(not rank, False), (True, True)]:  # in turns, as the machine drifts
                tool.forget()
                scoring.clear()  # a job may run shards more than once
                dist.barrier()
                result, took = timed(partial(_call, tool, job, is_shared) if is_working else list)
                seconds.append((np.asarray(result), took))
            assert rank or np.array_equal(seconds[0][0], seconds[1][0])
            runs.append([seconds[0][1], seconds[1][1], sum(scoring)])
    return np.median(runs, axis=0)


def _shares(tool, job, expected):
    """The CPU seconds of each task of an array, apart from its setting up; then the whole must be right."""
    from pathlib import Path

    from tplink.distributed.checkpoint import Checkpoint
    from tplink.distributed.workers import Workers

    seconds = []
    with tempfile.TemporaryDirectory() as place, _timing_shards(seconds, time.process_time):
        folder, whole = Checkpoint(Path(place) / "out", "", None), []
        for task in range(SHARES):
            tool.forget()
            start = time.process_time()
            _call(tool, job, Workers(folder=folder, task=(task, SHARES)))
            whole.append(time.process_time() - start)
        assert np.array_equal(_call(tool, job, Workers(folder=folder)), expected)
    return np.array(seconds[:SHARES]), np.array(whole)


def _two_ranks(tool, job):
    with (
        tempfile.TemporaryDirectory() as place,
        ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool,
    ):
        (alone, whole, first), (*_, second) = pool.map(
            _rank, [tool.work] * 2, [job] * 2, range(2), [f"{place}/meeting"] * 2
        )
    return [alone, alone / max(first, second), alone / whole]


def _many_shares(tool, job):
    expected, alone = _alone(tool, job)
    scoring, whole = _shares(tool, job, expected)
    return [alone, scoring.max() / scoring.mean(), scoring.sum() / alone, whole.sum() / alone]


def run(source, num_pairs, threads, measure, titles):
    logging.disable(logging.WARNING)
    tool, rows = Tplink(make_workload(source, num_pairs), 1), []
    for job in JOBS:
        rows.append([f"`{job}`", *(f"{value:.2f}" for value in measure(tool, job))])
        print(*rows[-1], file=sys.stderr)
    return f"{tool.work}\n\n{markdown(['job', 'one process s', *titles], rows)}"


ranks = partial(run, measure=_two_ranks, titles=["speed-up of the scoring", "with dealing and merging"])
shares = partial(run, measure=_many_shares, titles=["slowest / mean", "all / one process", "with setting up"])
