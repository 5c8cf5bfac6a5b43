"""A tool in a process of its own, whose calls stop at a deadline."""

import gc
import logging
import multiprocessing
import signal
import statistics
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.peers import PEERS
from benchmarks.tools import Tool, Tplink
from benchmarks.verify import assert_unbeaten
from benchmarks.workload import timed

WARM_PAIRS = 100  # calls on so few keep what earlier ones prepared
MOST_REPEATS, REPEAT_SECONDS = 101, 0.4  # of later calls
LONG_CALL = 2  # seconds; such a call is not repeated


class Late(BaseException):
    pass


def _give_up(*_):
    raise Late


def _start(name, work, threads):
    global tool
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, _give_up)
    tool = {"tplink": Tplink, **PEERS}[name](work, threads)
    gc.freeze()


def _call(kind, index, num_pairs, limit):
    """The result and its seconds, or None and the limit."""
    call = partial(getattr(tool, kind), index, *[tool.work.pairs[:num_pairs]] * (kind == "score"))
    if num_pairs != WARM_PAIRS:
        tool.forget()
    try:
        signal.setitimer(signal.ITIMER_REAL, limit)
        result, seconds = timed(call)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except Late:
        return None, limit
    return result if isinstance(result, tuple) else np.asarray(result), seconds


def _steady(kind, index, num_pairs, limit):
    seconds = []
    while sum(seconds) < REPEAT_SECONDS and len(seconds) < MOST_REPEATS:
        seconds.append(_call(kind, index, num_pairs, limit)[1])
    return statistics.median(seconds)


def _has(kind, index):
    return tool.has(kind, index)


def _check_alone(kind, index, result):
    """Against the tool's own scores of given pairs, which a peer has confirmed."""
    if kind == "evaluate":
        assert abs(Tool.auc(tool, index)[0] - result[0]) < 0.01
    elif kind != "score" and index != "stack":  # which ranks a shortlist
        assert_unbeaten(result, kind, tool.work, partial(tool.score, index))


class Worker:
    def __init__(self, name, work, threads):
        self.name = name
        self.process = ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _start, (name, work, threads)
        )

    def _run(self, function, *arguments):
        return self.process.submit(function, *arguments).result()

    def has(self, kind, index):
        return self._run(_has, kind, index)

    def first(self, *job):
        return self._run(_call, *job)

    def steady(self, first_seconds, kind, index, num_pairs, limit):
        if first_seconds > LONG_CALL and num_pairs != WARM_PAIRS:
            return first_seconds
        return self._run(_steady, kind, index, num_pairs, limit)

    def check_alone(self, kind, index, result):
        self._run(_check_alone, kind, index, result)
