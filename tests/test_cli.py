"""The command line."""

import gzip
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import oracle
import tplink as tp
from graphs import WORKED
from tplink.cli.main import main

ROOT = Path(__file__).parent.parent
ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "kernels"), *sys.path])}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with graph.tsv and the given files; returns status, output and notes."""
    monkeypatch.chdir(tmp_path)
    Path("graph.tsv").write_text("".join(f"{x}\t{y}\n" for x, y in WORKED))

    def run_command(command, **files):
        for name, content in files.items():
            Path(name).write_text(content, encoding="utf-8")
        return main(command.split()), *capsys.readouterr()

    return run_command


def start(*arguments, **streams):
    return subprocess.Popen([sys.executable, "-m", "tplink", *arguments], env=ENVIRONMENT, **streams)


def test_predict(run, device):
    status, out, notes = run(f"predict graph.tsv -i cn --top 2 --device {device}")
    assert (status, out) == (0, "source\ttarget\tscore\n0\t3\t2\n1\t4\t2\n")
    assert notes.splitlines(True)[0] == "tplink: graph.tsv: 8 nodes and 10 links from 10 rows\n"


@pytest.mark.parametrize("command", ["predict", "recommend"])
def test_defaults_are_those_of_python(run, command):
    printed = pd.read_csv(
        io.StringIO(run(f"{command} example:lesmis")[1]), sep="\t", converters={"score": float}
    )
    assert printed.values.tolist() == getattr(tp, command)(tp.load("example:lesmis")).values.tolist()


def test_score(run):
    status, out, notes = run("score graph.tsv pairs -i cn,lp -i pic:beta=0 -q", pairs="from,to\n3,0\n0,6\n")
    assert (status, out, notes) == (
        0,
        "source\ttarget\tcn\tlp\tpic:beta=0\n3\t0\t2\t2.003\t5\n0\t6\t0\t0\t3\n",
        "",
    )


def test_recommend_with_lists(run):
    files = {"nodes": "gene\n4\n0\n", "allowed": "1\n3\n4\n7\n", "known": "3 0\n"}
    out = run(
        "recommend graph.tsv -i cn --top 1 --nodes nodes --candidates allowed --exclude known", **files
    )[1]
    assert out == "source\ttarget\tscore\n4\t1\t2\n0\t4\t1\n"


def test_a_node_list_holds_whole_names(run):
    out = run("recommend g -i cn --nodes nodes", g="New York\tx\nx\tRome, GA\nx\t7\n", nodes="New York\n")[1]
    assert out == "source\ttarget\tscore\nNew York\t7\t1\nNew York\tRome, GA\t1\n"


def test_indices(run):
    table = pd.read_csv(io.StringIO(run("indices")[1]), sep="\t")
    assert table["index"][table.graph == "unipartite"].tolist() == [
        *oracle.INDICES,
        "feature_cosine",
        "popular",
        "pagerank",
        *oracle.LEARNED,
    ]
    assert table.parameters[0] == "beta=0.9:direct=1"


def test_standard_input(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a b\nb c\n")))
    assert run("predict - -i cn")[1] == "source\ttarget\tscore\na\tc\t1\n"


@pytest.mark.parametrize("name", ["out.tsv", "out.csv", "out.csv.gz"])
def test_output_files_can_be_read_back(run, name):
    names = ["#1", "007", 'a "b", c', "d\te"]
    graph = "".join('hub,"{}"\n'.format(name.replace('"', '""')) for name in names)
    assert run(f"predict g -i cn -o {name}", g=graph)[:2] == (0, "")
    assert tp.load(name).nodes.tolist() == names
    text = (
        gzip.decompress(Path(name).read_bytes()).decode() if name.endswith("gz") else Path(name).read_text()
    )
    assert text.startswith("source,target,score\n" if "csv" in name else "source\ttarget\tscore\n")


def test_an_output_keeps_its_mode_and_link(run):
    Path("real.tsv").touch(0o600)
    Path("link.tsv").symlink_to("real.tsv")
    run("predict graph.tsv -o link.tsv")
    assert Path("link.tsv").is_symlink()
    assert Path("real.tsv").read_text().startswith("source")
    assert Path("real.tsv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict nope.tsv", "cannot read nope.tsv"),
        ("predict empty", "empty is empty"),
        ("predict short", "line 2: '3' is too short"),
        ("predict graph.tsv -i pix", "unknown index 'pix'"),
        ("predict graph.tsv -i pic:b=1", "unknown pic parameter 'b'"),
        ("predict graph.tsv -i cn,ra", "takes one index"),
        ("predict graph.tsv --top 0", "--top must be"),
        ("predict graph.tsv --top many", "'many'"),
        ("predict graph.tsv --threads 0", "--threads must be"),
        ("predict graph.tsv --device cuda:99", "cannot use device"),
        ("predict graph.tsv --memory lots", "'lots'"),
        ("predict graph.tsv --memory 1M --device cpu", "needs about"),
        ("score graph.tsv stranger", "unknown node: 99"),
        ("score graph.tsv loop", "node 1 with itself"),
        ("score - -", "only one file"),
        ("score graph.tsv", "PAIRS"),
        ("score graph.tsv out.tsv", "it is an input"),
    ],
)
def test_mistakes_leave_the_output_alone(run, command, message):
    files = {"empty": "", "short": "1 2\n3\n", "stranger": "0 99\n", "loop": "1 1\n", "out.tsv": "precious"}
    status, out, notes = run(f"{command} -q -o out.tsv", **files)
    assert (status, out, len(notes.splitlines())) == (2, "", 1)
    assert message in notes
    assert Path("out.tsv").read_text() == "precious"


@pytest.mark.parametrize(
    ("name", "message"), [("out.docx", "'out.docx'"), ("nope/out.tsv", "missing"), (".", "folder")]
)
def test_a_bad_output_is_refused_before_the_work(run, name, message):
    assert message in run(f"predict missing.tsv -o {name}")[2]


def test_a_failed_write_leaves_nothing_behind(run, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    status, _, notes = run("predict graph.tsv -o out.tsv", **{"out.tsv": "precious"})
    assert (status, Path("out.tsv").read_text(), sorted(os.listdir())) == (
        2,
        "precious",
        ["graph.tsv", "out.tsv"],
    )
    assert "No space left" in notes


def test_a_terminal_gets_a_table_with_names_as_text(run, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    out = run("predict g -i aa", g="東京,x\nx,\x1b[31m[b]\n")[1]
    assert out == "source       target   score\n\\x1b[31m[b]  東京    1.4427\n"


def test_a_long_job_shows_progress_unless_quiet(run, monkeypatch, workspace):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("tplink.runtime.progress.QUIET_SECONDS", 0)
    workspace(10_000)
    assert "ranking   0%" in run("recommend example:lesmis -i ra")[2]
    assert run("recommend example:lesmis -i ra --quiet")[2] == ""


def test_help_imports_nothing_heavy():
    program = "import sys, tplink.cli.main as m; m.build_parser().format_help(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], env=ENVIRONMENT, text=True).split()
    assert not {"torch", "numpy", "pandas", "numba"} & set(modules)


def test_a_closed_pipe_ends_quietly():
    process = start(
        "recommend",
        "example:scalefree:nodes=20000",
        "-i",
        "cn",
        "-q",
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    assert process.stdout.readline() == b"source\ttarget\tscore\n"
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_ctrl_c_ends_quietly(tmp_path):
    (tmp_path / "star.tsv").write_text("".join(f"0\t{leaf}\n" for leaf in range(1, 100_000)))
    process = start(
        *["recommend", tmp_path / "star.tsv", "--device", "cpu", "-o", tmp_path / "out.tsv"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert b"100,000 nodes" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert (process.stderr.read(), process.wait(), os.listdir(tmp_path)) == (b"", 130, ["star.tsv"])


RATINGS = "user,item,stars\n1,x,5\n1,1,4\n2,1,3\n2,z,1\n"


def test_a_bipartite_graph(run):
    status, out, notes = run("recommend ratings --bipartite -i cn", ratings=RATINGS)
    assert (status, out) == (0, "source\ttarget\tscore\n1\tz\t2\n2\tx\t2\n")
    assert "2 sources, 3 targets and 4 links" in notes
    assert run("recommend ratings --bipartite -i cn --by target --nodes n", n="x\n")[1].endswith(
        "score\n2\tx\t2\n"
    )
    assert (
        run("score ratings p --bipartite", p="1 1\n1 z\n")[1]
        == "source\ttarget\tplp\n1\t1\t0.25\n1\tz\t0.25\n"
    )
    assert run("patterns ratings")[1] == "a\tb\tpe\tmi\twp\tweight\n1\t2\t0.1\t0\t1\t1.1\n"


def test_forgetting_bipartite(run):
    assert "looks two-sided: its columns are 'user' and 'item'" in run("predict ratings", ratings=RATINGS)[2]
    out = run("predict konect -i cra", konect="% bip unweighted\n1 1\n2 1\n2 2\n")[1]
    assert out == "source\ttarget\tscore\n1\t2\t1\n"


def test_a_pairs_file_may_head_its_sides_the_other_way(run):
    out = run("score ratings p --bipartite -i pa", ratings=RATINGS, p="Item,User\nz,1\n")[1]
    assert out == "source\ttarget\tpa\n1\tz\t2\n"


def test_an_empty_result_excludes_nothing(run):
    assert (
        run("predict graph.tsv --exclude none", none="source\ttarget\tscore\n")[1]
        == run("predict graph.tsv")[1]
    )


def test_a_mistyped_first_node_is_no_header(run):
    assert "unknown node: 'x9'" in run("recommend graph.tsv --nodes n", n="x9\n3\n")[2]


def test_other_files_take_the_graphs_layout_where_it_fits(run):
    files = {
        "g": "left:right\na:x\nx:Doe, J\nx:Doe\n",
        "alike": "left:right\na:Doe\n",
        "bare": "a\tDoe\n",
        "n": "Doe, J\n",
    }
    for pairs in ("alike", "bare"):
        assert run(f"score g {pairs} -i cn --sep : --header", **files)[1].endswith("cn\na\tDoe\t1\n")
    assert run("recommend g -i cn --sep : --header --top 1 --nodes n")[1].endswith("score\nDoe, J\tDoe\t1\n")


def test_evaluate_sweep_and_stats(run):
    status, out, notes = run("evaluate example:karate -i cn,ra --folds 4 --top probe --plot p.png")
    expected = tp.evaluate(tp.load("example:karate"), ["cn", "ra"], folds=4, top="probe")
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out), sep="\t"), expected, check_dtype=False)
    assert (status, "4 folds" in notes, Path("p.png").exists()) == (0, True, True)
    assert run("sweep example:karate --over beta=0:1:0.5 --repeats 2")[1].count("\npic\t") == 3
    assert run("stats graph.tsv")[1].splitlines()[1].startswith("8\t10\t1\t2.5\t")
    assert run("evaluate graph.tsv --plot p.bmp")[::2] == (
        2,
        "tplink: error: cannot draw 'p.bmp'; end the name in .png, .svg, .pdf\n",
    )


def test_evaluate_by_time_and_on_a_fixed_split(run):
    out = run(
        "evaluate log -i cn --split time --probe 0.25 --metrics auc",
        log="from,to,year\n0,1,1\n1,2,1\n2,3,1\n0,2,2\n",
    )[1]
    assert out.splitlines()[1].startswith("cn\t0.75\t")
    files = {"test": "0 3\n", "others": "0 4\n1 4\n"}
    out = run("evaluate graph.tsv -i cn --test test --negatives others --metrics hits@2,auc", **files)[1]
    assert out.splitlines()[1].startswith("cn\t1\t0.75")


def test_score_for_training(run):
    assert run("score graph.tsv p -i pa --for-training", p="1 2\n0 3\n")[1].split()[-4::3] == ["9", "6"]
