"""Nothing is lost, no limit is passed and nothing stalls, under default settings."""

import json
import logging
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pytest
import torch

import oracle
import tplink as tp
from test_cli import ENVIRONMENT, run  # noqa: F401
from tplink.distributed.checkpoint import Checkpoint
from tplink.indices.registry import parse_setting
from tplink.runtime import memory, progress
from tplink_kernels import clock

DEFAULTS = {key: value for key, value in ENVIRONMENT.items() if not key.startswith(("OMP_", "GOMP_"))}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, /dev/fd or fork")


def python(program, **options):
    return subprocess.run(
        [sys.executable, "-c", program], env=DEFAULTS, text=True, capture_output=True, timeout=120, **options
    )


@pytest.mark.parametrize("index", ["ra", "no-such-index", "katz:epsilon=9"])
def test_a_users_folder_with_the_name_of_the_shards_is_left_whole(run, index):  # noqa: F811
    files = {"part0.tsv": "a b\nb c\n", "my.lock": "mine", "old/plan.json": "{}", "old/a.npz": "mine"}
    for name, text in files.items():
        Path("edges.shards", name).parent.mkdir(exist_ok=True)
        Path("edges.shards", name).write_text(text)
    assert run(f"predict edges.shards/part0.tsv -i {index} -o edges")[0] == (0 if index == "ra" else 2)
    left = {str(path.relative_to("edges.shards")) for path in Path("edges.shards").rglob("*")}
    assert left == {*files, "old"}
    assert all(Path("edges.shards", name).read_text() == text for name, text in files.items())


def test_a_users_file_with_the_name_of_a_lock_is_not_emptied(run):  # noqa: F811
    Path("out.shards").mkdir()
    Path("out.shards/guard").write_text("mine")
    assert "choose another output" in run("predict graph.tsv -o out")[2]
    assert Path("out.shards/guard").read_text() == "mine"


@on_linux
def test_a_log_behind_a_descriptor_is_added_to(run):  # noqa: F811
    with open("job.log", "a") as log:
        print("before", file=log, flush=True)
        os.symlink(f"/dev/fd/{log.fileno()}", "stdout")  # as /dev/stdout is
        assert run("predict graph.tsv --top 1 -o stdout")[0] == 0
        print("after", file=log)
    assert Path("job.log").read_text() == f"before\n{run('predict graph.tsv --top 1')[1]}after\n"


class InPlace(tp.Index):
    def score(self, pairs):
        for values in (pairs.degree, pairs.kx, pairs.ky, pairs.common, pairs.linked):
            values += 1
        return pairs.common_sum(pairs.degree)


def test_a_users_index_cannot_spoil_the_graph_or_other_indices(device):
    graph, pairs = tp.load("example:karate", device=device), [(0, 9), (5, 16), (2, 33)]
    expected = tp.score(graph, pairs, ["pa", "cn"])
    assert tp.score(graph, pairs, ["pa", InPlace(), "cn", InPlace()])[:, [0, 2]].equal(expected)
    tp.predict(graph, InPlace())
    assert tp.score(graph, pairs, ["pa", "cn"]).equal(expected)


@dataclass(frozen=True)
class Promising(tp.Index):
    formula: object
    reach: int = 0

    def score(self, pairs):
        return self.formula(pairs)


@pytest.mark.parametrize("graph", ["example:karate", "example:scalefree:nodes=2000:links=2"])
@pytest.mark.parametrize("job", [tp.predict, tp.recommend, tp.evaluate])
@pytest.mark.parametrize(
    ("index", "message"),
    [
        (Promising(lambda pairs: pairs.kx * pairs.ky, 2), "more than 2 steps apart score 0"),
        (Promising(lambda pairs: (pairs.distance == 4).double(), 3), "more than 3 steps apart score 0"),
        (Promising(lambda pairs: pairs.common / pairs.kx, 2), "must not depend on which end is x"),
    ],
)
def test_a_false_promise_of_an_index_is_refused(graph, job, index, message):
    with pytest.raises(tp.TplinkError, match=message):
        job(tp.load(graph), index)


@dataclass(frozen=True)
class Typed(Promising):
    limit: float | None = None
    mode: Literal["fast", "slow"] = "fast"
    ranks: tuple[int, ...] = (1, 2)


def test_parameters_of_any_type_are_read_or_refused():
    texts = ["limit=0.5", "limit=None", "mode=slow"]
    assert [parse_setting(Typed, text)[1] for text in texts] == [0.5, None, "slow"]
    for text in ["limit=high", "mode=other", "ranks=12", "formula=x"]:
        with pytest.raises(tp.TplinkError, match="cannot be"):
            parse_setting(Typed, text)


@pytest.mark.parametrize(
    "options",
    [
        "--top 1" + "0" * 30,
        "--shards 1000000000 -o a",
        "--task 0/1000000000 -o a",
        "--threads 100000",
        "--memory " + "9" * 400,
        "-i katz:length=1000000000",
        "-i act:sketch=1" + "0" * 30,
        "-i katz:dense=" + "9" * 5000,
    ],
    ids=lambda options: options[:20],
)
def test_a_size_past_its_limit_is_refused(run, options):  # noqa: F811
    for command in ("predict", "recommend"):
        status, _, notes = run(f"{command} graph.tsv {options}")
        assert status == 2 and re.search("at most|must be a size|cannot be", notes)


def test_damage_anywhere_in_a_shard_or_plan_is_noticed(tmp_path):
    folder = Checkpoint(tmp_path / "out", "command", None)
    folder.open_job("job")
    assert folder.plan(lambda: {"shares": 1}) == {"shares": 1}
    shard = {"x": np.arange(3), "value": np.ones(3)}
    folder.write("shard", shard)
    file = folder.job / "shard.npz"
    whole = file.read_bytes()
    for position in range(len(whole)):
        file.write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        read = folder.read("shard")
        assert read is None or (
            read.keys() == shard.keys() and all((read[k] == shard[k]).all() for k in read)
        )
    plan = json.loads((folder.job / "plan.json").read_text())
    for damaged in [
        *({k: v for k, v in plan.items() if k != key} for key in plan),
        {**plan, "shares": 0},
        [],
        7,
    ]:
        (folder.job / "plan.json").write_text(json.dumps(damaged))
        with pytest.raises(tp.TplinkError, match="is damaged"):
            folder.plan(dict)


def test_other_processes_in_a_container_count_but_cached_files_do_not(tmp_path, monkeypatch):
    gigabyte = 2**30
    files = {"max": 8 * gigabyte, "current": 8 * gigabyte, "stat": f"anon 1\ninactive_file {gigabyte}"}
    for name, text in files.items():
        (tmp_path / f"memory.{name}").write_text(f"{text}\n")
    (tmp_path / "groups").write_text("0::/\n")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "limited_groups", memory.limited_groups.__wrapped__)
    used, limit = memory.budget(torch.device("cpu"), "64G")
    assert limit - used == gigabyte


@on_linux
@pytest.mark.parametrize("output", ["", "-o out.tsv"])
def test_a_long_list_stays_within_the_budget_or_is_refused_at_once(tmp_path, output):
    program = f"""
import re, sys, tplink.runtime.memory, torch
from tplink.cli.main import main
from tplink.ranking.search import Search
command = "predict example:scalefree:nodes=12000:links=8 -i cn --device cpu {output} --top".split()
main([*command, "5"])
run, searches = Search.run, []
Search.run = lambda *arguments: searches.append(1) or run(*arguments)
used = tplink.runtime.memory.budget(torch.device("cpu"), None)[0]
assert main([*command, "2000000", "--memory", str(used + 380 * 2**20)]) == 2 and not searches
limit = used + 400 * 2**20
assert main([*command, "1000000", "--memory", str(limit)]) == 0
assert int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024 <= limit
"""
    done = python(program, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


@on_linux
def test_waiting_threads_sleep_even_if_torch_came_first():
    """By default a thread spins for milliseconds after each operation, and starves other jobs."""
    program = """
import os, time, torch
torch.set_num_threads(max(len(os.sched_getaffinity(0)), 2))
values = torch.ones(10**5)
values.add_(1)
import tplink as tp
tp.predict(tp.load("example:karate", device="cpu"))
began = time.process_time() - time.thread_time()
for _ in range(200):
    values.add_(1)
    time.sleep(0.002)
print((time.process_time() - time.thread_time() - began) / (torch.get_num_threads() - 1))
"""
    assert float(python(program).stdout) < 0.06  # of the 0.4 s that each other thread had nothing to do


@on_linux
def test_forked_workers_finish():
    program = """
import multiprocessing, torch, tplink as tp
torch.set_num_threads(2)
graph = tp.load("example:scalefree:nodes=30000", device="cpu")
def best(index):
    return tp.recommend(graph, index, 1).score.sum()
expected = [best("ra"), best("cn")]
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(best, ["ra", "cn"]).get(60) == expected
assert best("ra") == expected[0]
"""
    done = python(program)
    assert done.returncode == 0, done.stderr


@on_linux
def test_ctrl_c_ends_jobs_whose_steps_cannot_be_counted():
    """The CPU time after the signal stands for the wait, as it does not depend on other processes."""
    program = """
import os, signal, threading, time, numpy as np, torch, tplink as tp
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background would ignore it
torch.set_num_threads(1)
side = np.arange(490_000).reshape(700, 700)
grid = np.concatenate([np.stack([side[:, 1:], side[:, :-1]], 2).reshape(-1, 2),
                       np.stack([side[1:], side[:-1]], 2).reshape(-1, 2)])
random = np.random.default_rng(0)
dense = random.integers(0, 2500, (3_000_000, 2))
far = np.stack([np.zeros(20_000, int), random.integers(1, 490_000, 20_000)], 1)
small = tp.load("example:scalefree:nodes=2000")
some = random.permutation(2000)[:1000].reshape(-1, 2)
tp.score(small, some, ["pe", "car"]), tp.score(tp.Graph(dense[:50_000]), some, "car"), tp.predict(small, "pe")
graphs = tp.Graph(grid), tp.Graph(dense)
tp.score(graphs[0], far[:1], "pe")
for job in [lambda: tp.predict(graphs[0], "pe"), lambda: tp.score(graphs[1], graphs[1].to_pandas(), "car")]:
    sent = []
    interrupt = lambda: sent.append(time.process_time()) or os.kill(os.getpid(), signal.SIGINT)
    threading.Timer(2, interrupt).start()
    try:
        job()
    except KeyboardInterrupt:
        print(time.process_time() - sent[0])
"""
    waits = [float(line) for line in python(program).stdout.split()]
    assert len(waits) == 2 and max(waits) < 2


@on_linux
def test_ctrl_c_ends_a_command_inside_a_library_call():
    program = """
import sys, hashlib, tplink.cli.main as cli
cli.main = lambda: print("started", flush=True) or hashlib.pbkdf2_hmac("sha512", b"a", b"b", 10**9)
cli.program()
"""
    with subprocess.Popen([sys.executable, "-c", program], env=DEFAULTS, stdout=subprocess.PIPE) as command:
        try:
            command.stdout.readline()
            time.sleep(0.3)
            command.send_signal(signal.SIGINT)
            assert command.wait(10) == 130
        finally:
            command.kill()


@pytest.fixture
def fake_time(monkeypatch, caplog):
    """Gives a function that lets seconds pass."""
    now = [0.0]
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(clock, "time", type("Time", (), {"monotonic": staticmethod(lambda: now[0])}))
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


def test_the_time_left_is_the_whole_jobs_without_compiling(fake_time, caplog):
    for shard in progress.parts(range(10), "working"):
        for batch in progress.with_progress(range(2), "ranking", is_main=True):
            if not shard and not batch:
                fake_time(100)
                clock.add_compile_time(100)
            fake_time(5)
    assert caplog.messages[0] == "working: 5% done, about 95 seconds left"
    caplog.clear()
    for _ in progress.with_progress(range(4), "factorising"):
        fake_time(5)
    assert caplog.messages[0] == "factorising: 25% done, about 15 seconds left in this step"


@pytest.mark.parametrize("index", ["pic:beta=0.4", "ra", "l3"])
def test_a_hubs_surplus_leaves_change_no_list(device, monkeypatch, index):
    monkeypatch.setattr("tplink.ranking.leaves.LEAST_HUB_DEGREE", 0)
    names = np.random.default_rng(0).permutation(60)
    edges = [(0, leaf) for leaf in range(3, 40)] + [(1, leaf) for leaf in range(38, 60)] + [(0, 2), (1, 2)]
    edges = names[np.array(edges)].tolist()
    graph, a = tp.Graph(edges, 60, device=device), oracle.adjacency(edges, 60)
    for options in [
        {},
        {"candidates": names[::3].tolist()},
        {"exclude": [(0, leaf) for leaf in range(1, 30)]},
    ]:
        for top in (1, 7):
            got = tp.predict(graph, index, top, **options)
            oracle.assert_same(got, oracle.predict(a, oracle.scores(a, index), top, **options))


def test_a_star_costs_few_rows(monkeypatch):
    from tplink.scans import ThreeStepScan

    rows, scan = [], ThreeStepScan.rows
    monkeypatch.setattr(
        ThreeStepScan, "rows", lambda self, some, *more: rows.append(len(some)) or scan(self, some, *more)
    )
    best = tp.predict(tp.Graph([(0, leaf) for leaf in range(1, 5001)]), top=3)
    assert best.values.tolist() == [[1, 2, 2], [1, 3, 2], [1, 4, 2]]
    assert sum(rows) < 50


@pytest.mark.parametrize("index", ["pic", "mi"])
def test_a_long_search_for_one_list_is_saved_as_it_goes(run, monkeypatch, index):  # noqa: F811
    command = f"predict example:scalefree:nodes=700 -i {index} --top 3000"
    expected, write, positions = run(command)[1], Checkpoint.write, []

    def interrupt_each_save(folder, name, shard):
        write(folder, name, shard)
        if "position" in shard:
            positions.append(tuple(shard["position"]))
            raise KeyboardInterrupt

    monkeypatch.setattr("tplink.ranking.search.FINISH_EVERY_SECONDS", -1)
    monkeypatch.setattr(Checkpoint, "write", interrupt_each_save)
    for _ in range(100):
        if run(f"{command} -o out.tsv")[0] == 0:
            break
    assert len(positions) > 2 and positions == sorted(set(positions))
    assert Path("out.tsv").read_text() == expected
