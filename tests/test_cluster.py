"""Jobs in shards: among ranks, in arrays, and after an interruption."""

import errno
import json
import logging
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch

import tplink as tp
from test_cli import ENVIRONMENT, run  # noqa: F401
from tplink.cli.main import main
from tplink.distributed import balance, launch
from tplink.distributed.checkpoint import Checkpoint, digest
from tplink.runtime import progress

GRAPH = "example:scalefree:nodes=1200"
COMMANDS = [
    f"score {GRAPH} pairs -i ra,pic,lp,pic:beta=0,pic:beta=2",
    f"predict {GRAPH} --top 300",
    f"recommend {GRAPH} --top 3",
    f"evaluate {GRAPH} -i cn,pic,pa --repeats 2 --no-exact",
    "sweep example:karate -i cn,ra --over probe=0.1,0.3 --repeats 2",
    f"predict {GRAPH} -i mi --candidates nodes",
    f"recommend {GRAPH} -i cn --nodes nodes --top 300 --fill",
    f"predict {GRAPH} -i pa --top 30 --per-node 1 --keep-links",
    "predict example:lesmis -i car --top 2000 --fill",
    "recommend example:southernwomen --bipartite --by target",
    "predict example:southernwomen --bipartite -i plp:side=target",
    "recommend example:lesmis -i cosplus",
    "score example:karate few -i act,katz,auto",
    "predict example:lesmis -i stack",
]


@pytest.fixture
def inputs(run):  # noqa: F811
    pairs = np.random.default_rng(0).integers(0, 1200, (20_000, 2))
    pairs[:5000, 0] = 7
    np.savetxt("pairs", pairs[pairs[:, 0] != pairs[:, 1]], "%d")
    Path("nodes").write_text("900\n3\n77\n")
    Path("few").write_text("0 9\n")
    return run


def torchrun(ranks, *arguments):
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        f"--nproc-per-node={ranks}",
    ]
    return subprocess.run(
        [*command, *arguments], env=ENVIRONMENT, capture_output=True, text=True, timeout=200
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_shards_windows_and_arrays_change_no_byte(inputs, command, monkeypatch, device):
    command += f" --device {device}"
    expected = inputs(command)[1]
    monkeypatch.setattr("tplink.cli.commands.WINDOW_PAIRS", 5000)
    monkeypatch.setattr("tplink.io.lines.FIRST_BLOCK", 30_000)
    monkeypatch.setattr("tplink.io.lines.BLOCK", 30_000)
    monkeypatch.setattr("tplink.ranking.lists.WINDOW_ENTRIES", 700)
    assert inputs(f"{command} --shards 5 -o a.tsv")[0] == 0
    assert Path("a.tsv").read_text() == expected
    for task in (2, 0, 1):
        assert not Path("b.tsv").exists()
        assert inputs(f"{command} --task {task}/3 -o b.tsv")[:2] == (0, "")
    assert Path("b.tsv").read_text() == expected
    assert not list(Path().glob("*.shards"))


IN_A_GROUP = """
import sys, torch, torch.distributed as dist, tplink as tp
from tplink.cli import running
from tplink.cli.parser import build_parser
from tplink.distributed.workers import Workers

dist.init_process_group("gloo")
g = tp.load("example:lesmis", device="cpu")
if dist.get_rank() == 0:
    tp.predict(g)  # would hang if it started a collective
for call in (tp.predict, tp.recommend, lambda g, **options: tp.evaluate(g, "ra,pic", repeats=1, **options)):
    assert call(g, distributed=True).equals(call(g))
assert tp.predict(g, "pa", per_node=1, distributed=True).equals(tp.predict(g, "pa", per_node=1))
assert tp.score(g, tp.predict(g), distributed=dist.group.WORLD).equal(tp.score(g, tp.predict(g)))
try:
    tp.predict(g, top=5 + dist.get_rank(), distributed=True)
    assert dist.get_world_size() == 1
except tp.TplinkError as error:
    assert "different graphs, pairs or settings" in str(error)
for number, command in enumerate(sys.argv[1:]):
    args = build_parser().parse_args([*command.split(), "--device=cpu", "-o", f"{number}.parquet"])
    running._run(args, Workers(dist.group.WORLD))
dist.destroy_process_group()
"""


@pytest.mark.parametrize("ranks", [1, 3])
def test_any_number_of_ranks_gives_the_same_bytes(inputs, ranks):
    Path("program.py").write_text(IN_A_GROUP)
    done = torchrun(ranks, "program.py", *COMMANDS[:8])
    assert done.returncode == 0, done.stderr
    for number, command in enumerate(COMMANDS[:8]):
        inputs(f"{command} --device cpu -o alone.parquet")
        assert Path(f"{number}.parquet").read_bytes() == Path("alone.parquet").read_bytes(), command


def test_ranks_pass_their_thresholds_round_between_two_long_passes(inputs):
    command = "recommend example:scalefree:nodes=4000:links=30 --top 3 --device cpu"
    spy = "import tplink.ranking.shards as s; run = s._in_two_passes; "
    spy += "s._in_two_passes = lambda *a: print('in two passes') or run(*a)\n"
    Path("program.py").write_text(spy + "import tplink.cli.main as cli; cli.program()")
    done = torchrun(2, "program.py", *command.split(), "-o", "ranks.tsv")
    assert done.returncode == 0 and done.stdout.count("in two passes") == 2, done.stderr
    assert Path("ranks.tsv").read_text() == inputs(command)[1]


def test_one_process_finishes_what_ranks_began_in_two_passes(inputs, monkeypatch):
    command = "recommend example:scalefree:nodes=4000:links=30 --top 3 --device cpu"
    stop = "import tplink.ranking.search as s; s.Search.second_pass = None\n"
    Path("program.py").write_text(stop + "import tplink.cli.main as cli; cli.program()")
    assert torchrun(2, "program.py", *command.split(), "-o", "out.tsv").returncode
    expected = inputs(command)[1]
    monkeypatch.setattr("tplink.ranking.search.Search.first_pass", None)
    assert inputs(f"{command} -o out.tsv")[0] == 0
    assert Path("out.tsv").read_text() == expected


def test_only_rank_0_prints(inputs):
    done = torchrun(2, "-m", "tplink", "recommend", "graph.tsv", "--device=cpu")
    assert (done.returncode, done.stdout) == (0, inputs("recommend graph.tsv")[1])
    assert done.stderr.count("8 nodes and 10 links") == 1


def test_one_ranks_failure_ends_all_with_its_message(inputs):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    slurm = {
        "SLURM_STEP_NUM_TASKS": "2",
        "SLURM_STEP_TASKS_PER_NODE": "1(x2)",
        "SLURM_STEP_NODELIST": "localhost",
    }
    slurm |= {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_LOCALID": "0", "MASTER_PORT": str(port)}
    os.mkfifo("endless")
    ranks = [
        subprocess.Popen(
            [sys.executable, "-m", "tplink", "predict", graph, "--device=cpu"],
            env={**ENVIRONMENT, **slurm, "SLURM_PROCID": str(rank), "SLURM_NODEID": str(rank)},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank, graph in enumerate(["endless", "missing"])
    ]
    try:
        messages = [rank.communicate(timeout=90)[1] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [1, 2]
    assert "tplink" not in messages[0]
    assert "error: rank 1: cannot read missing" in messages[1]


def test_a_cheap_ranking_of_many_nodes_is_one_shard(tmp_path, monkeypatch):
    names = []
    monkeypatch.setattr(
        "tplink.distributed.checkpoint.Checkpoint.write", lambda self, name, shard: names.append(name)
    )
    assert (
        main(
            [
                "recommend",
                "example:scalefree:nodes=200000:links=1",
                "-i",
                "pa",
                "--top=1",
                f"-o{tmp_path}/a.tsv",
            ]
        )
        == 0
    )
    assert len(names) == 1


def test_twenty_kills_lose_and_double_nothing(inputs):
    command = [sys.executable, Path(__file__).with_name("kill_and_rerun.py"), *COMMANDS[:4]]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert sum(kept > 0 for kept in json.loads(done.stdout)) >= 3


@pytest.fixture
def interrupted(inputs, monkeypatch):
    """Runs a command until the disk is full after two shards, and gives a list of those written since."""
    write, written = Checkpoint.write, []

    def run_until_full(command):
        def full(*_):
            raise OSError(errno.ENOSPC, "No space left on device")

        def counting(folder, name, shard):
            with monkeypatch.context() as patch:
                if len(written) == 2 and "go on" not in written:
                    patch.setattr("os.fsync", full)
                write(folder, name, shard)
            written.append(name)

        monkeypatch.setattr(Checkpoint, "write", counting)
        status, _, notes = inputs(command)
        assert (status, "No space left" in notes, Path("out.tsv").exists()) == (2, True, False)
        written[:] = ["go on"]
        return written

    return run_until_full


def test_after_a_full_disk_only_the_rest_is_done(inputs, interrupted):
    command = "recommend graph.tsv -i ra --shards 6 -o out.tsv"
    written = interrupted(command)
    damaged = next(Path().glob("out.tsv.shards/*/*-0-of-6.npz"))
    damaged.write_bytes(damaged.read_bytes()[:-40])
    assert "resuming: 1 of 6 shards" in inputs(command)[2]
    assert len(written[1:]) == 5
    assert Path("out.tsv").read_text() == inputs("recommend graph.tsv -i ra")[1]


@pytest.mark.parametrize(
    "change",
    [
        {"graph.tsv": "0 1\n1 2\n2 3\n3 4\n4 5\n5 6\n6 7\n"},
        {"known": "0 4\n"},
        {"nodes": "4\n0\n1\n2\n"},
        "--top 1",
        "-i aa",
    ],
)
def test_the_shards_of_another_job_are_not_mixed_in(inputs, interrupted, change):
    Path("known").write_text("0 3\n")
    Path("nodes").write_text("0\n4\n1\n2\n")
    command = "recommend graph.tsv -i ra --exclude known --nodes nodes"
    written = interrupted(f"{command} --shards 4 -o out.tsv")
    command, files = (f"{command} {change}", {}) if isinstance(change, str) else (command, change)
    inputs(f"{command} --shards 4 -o out.tsv", **files)
    assert (len(written[1:]), Path("out.tsv").read_text()) == (4, inputs(command)[1])


def test_choices_are_recorded_with_the_shards(inputs, interrupted, monkeypatch):
    interrupted(command := "recommend example:lesmis -i act --shards 4 -o out.tsv")
    (plan,) = Path().glob("out.tsv.shards/*/plan.json")
    assert json.loads(plan.read_text())["choices"] == [{"dense": 512}]
    recorded = plan.read_text()
    plan.write_text(recorded.replace('"version": 2', '"version": 3'))
    assert "from a newer tplink" in inputs(command)[2]
    plan.write_text(recorded)
    monkeypatch.setattr("tplink.solvers.choice.Inverses.dense_size", lambda *_: 20)
    assert "act:dense=512: factorising" in inputs(command)[2]


@pytest.mark.parametrize(
    ("first", "second"), [(None, ""), (None, "--task 0/2"), ((1, 2), ""), ((1, 2), "--task 0/2")]
)
def test_two_jobs_cannot_write_one_output(inputs, first, second, monkeypatch):
    monkeypatch.setattr("tplink.distributed.checkpoint.PATIENCE", 0.05)
    with Checkpoint(Path("out.tsv"), digest("another"), first).claimed():
        status, _, notes = inputs(f"predict graph.tsv -o out.tsv {second}")
    assert (status, "another job is writing" in notes) == (2, True)


def test_work_is_dealt_evenly_even_from_one_node():
    rng = np.random.default_rng(0)
    x = torch.from_numpy(np.where(rng.random(50_000) < 0.5, 3, rng.integers(0, 5000, 50_000)))
    (shard,) = balance.deal_pairs([x], x.bincount().double(), 8)
    assert shard.bincount().tolist() == pytest.approx([50_000 / 8] * 8, rel=0.03)
    steps = torch.from_numpy(rng.pareto(3, 5000))
    assert balance.deal_rows(steps, 8).bincount(steps).tolist() == pytest.approx(
        [steps.sum().item() / 8] * 8, rel=0.2
    )


def test_slurm_lists():
    assert [*map(launch.first_host, ["a", "gpu[07-09,12],cpu3", "r[1,2]n[3-4]", "b1,a[2-3]"])] == [
        "a",
        "gpu07",
        "r1n3",
        "b1",
    ]
    assert [launch._tasks_on_node("4(x2),3", node) for node in range(3)] == [4, 4, 3]


def test_a_log_gets_plain_lines_of_progress(caplog, monkeypatch):
    caplog.set_level(logging.INFO)
    monkeypatch.setattr(progress, "FIRST_LINE_SECONDS", 0.01)
    for _ in progress.with_progress(range(4), "working", is_main=True):
        time.sleep(0.02)
    assert caplog.messages[0] == "working: 25% done, about 0 seconds left"


@pytest.mark.parametrize(
    "edges", [[(5, 70), (70, 9)], [("é", "b"), ("b", "007")], [(1, 10**30), (1, 2)], [("a", 1), ("b", 1)]]
)
@pytest.mark.parametrize("bipartite", [False, True])
def test_a_converted_graph_is_the_same(tmp_path, edges, bipartite, device):
    graph = tp.Graph(edges, bipartite=bipartite, times=[2, 1], device=device)
    tp.save(graph, tmp_path / "a.tplink")
    back = tp.load(tmp_path / "a.tplink", device=device)
    assert back.to_pandas().equals(graph.to_pandas())
    assert tp.predict(back, "pa").equals(tp.predict(graph, "pa"))
    assert tp.split(back, 0.5, method="time")[1].equals(tp.split(graph, 0.5, method="time")[1])


def test_a_damaged_or_newer_graph_is_refused(inputs):
    assert inputs("convert graph.tsv a.tplink")[0] == inputs("convert a.tplink -o a.csv")[0] == 0
    assert inputs("predict a.csv")[1] == inputs("predict a.tplink")[1] == inputs("predict graph.tsv")[1]
    whole = Path("a.tplink").read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 37)]
    for content in [*flipped, whole[:-1], whole + b"\0", b""]:
        Path("b.tplink").write_bytes(content)
        with pytest.raises(tp.TplinkError, match="is damaged"):
            tp.load("b.tplink")
    Path("b.tplink").write_bytes(whole[:8] + b"\3" + whole[9:])
    assert "has format version 3" in inputs("stats b.tplink")[2]


def test_version_1_still_opens():
    graph = tp.load(Path(__file__).with_name("version1.tplink"))
    assert graph.to_pandas().values.tolist() == [["ann", 1], ["ann", 20], ["zoë", 20]]
    assert (graph.titles, graph.times.tolist()) == (["user", "item"], [2, 0, 1])
