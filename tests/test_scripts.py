"""The scripts that rebuild the papers' tables."""

import sys
from pathlib import Path

import numpy as np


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
