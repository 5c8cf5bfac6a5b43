"""How `stack` calls LightGBM."""

import gc
import os
import signal
import subprocess
import sys
import time

import lightgbm
import numpy as np
import pytest
import torch

import tplink as tp
from graphs import SHAPES
from tplink.learned.trees import Trees, train_trees
from training import train_less

TABLE = np.random.default_rng(0).random((10_000, 5), np.float32)


@pytest.fixture(scope="module")
def model():
    return train_trees(TABLE, TABLE[:, 0] > TABLE[:, 1], {"objective": "binary"}, 100)


def test_every_call_asks_for_one_thread(monkeypatch):
    """On macOS, a second thread crashes in the second copy of OpenMP."""
    seen = {}

    def spy(owner, name, settings_of):
        original = getattr(owner, name)

        def call(*args, **options):
            seen.setdefault(name, set()).add(settings_of(*args, **options).get("num_threads"))
            return original(*args, **options)

        monkeypatch.setattr(owner, name, call)

    spy(lightgbm, "train", lambda settings, *_: settings)
    spy(lightgbm.Dataset, "construct", lambda dataset: dataset.params)
    spy(lightgbm.Booster, "predict", lambda *_, **options: options)
    monkeypatch.setattr("torch.get_num_threads", lambda: 4)
    train_less(monkeypatch, most_trials=2)
    graph = tp.Graph(*SHAPES["hubs"], device="cpu")
    tp.explain(graph, *tp.predict(graph, "stack", 1).iloc[0, :2].astype(int), "stack")
    assert seen == {"train": {1}, "construct": {1}, "predict": {1}}


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads as Linux does")
def test_reading_a_model_starts_no_thread(model):
    script = (
        "import sys, lightgbm, psutil; from tplink.learned.trees import Trees;"
        "before = psutil.Process().num_threads(); Trees(sys.stdin.read());"
        "print(psutil.Process().num_threads() - before)"
    )
    environment = {**os.environ, "OMP_NUM_THREADS": "4"}
    done = subprocess.run(
        [sys.executable, "-c", script], input=model, capture_output=True, text=True, env=environment
    )
    assert done.stdout == "0\n", done.stderr


def test_the_primitive_gives_lightgbms_log_odds(model, backend):
    booster = lightgbm.Booster(model_str=model)
    # Values next to a threshold show any fault in its rounding to float32.
    thresholds = booster.trees_to_dataframe().threshold.dropna().to_numpy(np.float32)[:300]
    close = np.concatenate([thresholds, np.nextafter(thresholds, 0), np.nextafter(thresholds, 1)])
    table = np.concatenate([TABLE[:1000], np.repeat(close[:, None], 5, axis=1)])
    found = Trees(model).log_odds(torch.from_numpy(table).to(backend), 2**21)
    np.testing.assert_array_equal(found.cpu(), booster.predict(table, raw_score=True, num_threads=1))


def test_trees_without_a_split(device):
    model = train_trees(np.zeros((100, 2), np.float32), np.arange(100) < 25, {"objective": "binary"}, 3)
    found = Trees(model).log_odds(torch.zeros((2, 2), device=device), 2**20)
    assert found.tolist() == pytest.approx([np.log(1 / 3)] * 2)


def test_an_interrupt_ends_a_long_prediction(model):
    trees = Trees(model)
    long_table = torch.zeros((30_000_000, 5))
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    start = time.process_time()
    gc.disable()  # Hypothesis adds a callback to the collector, and Python ignores an interrupt within one.
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
        with pytest.raises(KeyboardInterrupt):
            trees.log_odds(long_table, 2**24)
    finally:
        gc.enable()
        signal.signal(signal.SIGVTALRM, previous)
    assert time.process_time() - start < 2


@pytest.mark.parametrize("error", [OSError("Library not loaded: libomp.dylib"), ImportError("No module")])
def test_a_failed_import_gets_advice(error, monkeypatch):
    class BrokenFinder:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise error

    monkeypatch.delitem(sys.modules, "lightgbm")
    monkeypatch.setattr(sys, "meta_path", [BrokenFinder(), *sys.meta_path])
    with pytest.raises(tp.TplinkError, match=r"pip install lightgbm.*brew install libomp"):
        tp.predict(tp.Graph(*SHAPES["hubs"]), "stack")
