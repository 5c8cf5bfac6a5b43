"""The scripts that rebuild the papers' tables, and the benchmarks."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch


def test_reproduce_with_a_users_movielens(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    from reproduction.reproduce import main

    ratings = [
        (user, film, 1 + (user + film) % 5, 881250949) for user in range(1, 13) for film in range(1, 11)
    ]
    np.savetxt(tmp_path / "u.data", ratings, "%d", "\t")
    monkeypatch.setattr("logging.disable", lambda level: None)
    options = [f"--movielens={tmp_path}/u.data", f"--out={tmp_path}", "--repeats=1"]
    monkeypatch.setattr(sys, "argv", ["reproduce", "movielens", *options])
    main()
    assert "| movielens | 22 / 2625 | 72 / 85250 |" in capsys.readouterr().out


@pytest.mark.parametrize("index", ["ra", "jaccard", "pa", "car", "lp", "katz", "act"])
def test_the_benchmarks_scipy_agrees(index, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    from benchmarks.peers.scipy import Scipy
    from benchmarks.tools import Tplink
    from benchmarks.verify import assert_agrees, assert_unbeaten
    from benchmarks.workload import make_workload

    work = make_workload("example:scalefree:nodes=300", 500)
    ours, theirs = Tplink(work, torch.get_num_threads()), Scipy(work, 1)
    assert_agrees("score", index, ours.score(index, work.pairs).numpy(), theirs.score(index, work.pairs))
    x, y, values = ours.predict(index)
    assert_unbeaten((x, y, values), "predict", work, lambda pairs: theirs.score(index, pairs))
    with pytest.raises(AssertionError):
        assert_unbeaten((x, y, 1.01 * values), "predict", work, lambda pairs: theirs.score(index, pairs))
