import os
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from hypothesis import settings

import tplink as tp

HAS_GPU = torch.cuda.is_available()
if not HAS_GPU:
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

REAL = ["cpu", *([pytest.param("cuda", marks=pytest.mark.cuda)] if HAS_GPU else [])]
SIMULATED = [] if HAS_GPU else [pytest.param("simulated", marks=pytest.mark.triton)]


@pytest.fixture(params=REAL, scope="session")
def device(request):
    """Each device that this machine has."""
    return request.param


@pytest.fixture
def simulated():
    if HAS_GPU or not find_spec("triton"):
        pytest.skip("the interpreter stands in for a GPU, and needs Triton")
    from simulated_gpu import simulated_gpu

    with simulated_gpu() as place:
        yield place


@pytest.fixture(params=REAL + SIMULATED)
def backend(request):
    """A device for each back end; without a GPU, a slow stand-in runs the CUDA path."""
    return request.getfixturevalue("simulated") if request.param == "simulated" else request.param


@pytest.fixture
def data():
    folder = Path(os.environ.get("TPLINK_DATA", "data"))
    if not (folder / "unipartite").is_dir():
        pytest.skip("set TPLINK_DATA to a folder of graphs")
    return folder


@pytest.fixture
def workspace(monkeypatch):
    """Sets the bytes that a batch may take."""

    def set_to(size):
        monkeypatch.setattr("tplink.memory.CPU_WORKSPACE", size)
        monkeypatch.setattr("tplink.memory.GPU_WORKSPACE", size)

    return set_to


@pytest.fixture
def load(tmp_path):
    def write_and_load(content, name="graph.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tp.load(tmp_path / name, device="cpu", **options)

    return write_and_load
