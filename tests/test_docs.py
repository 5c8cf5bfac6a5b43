"""The examples in the manual and in docstrings run."""

import copy
import doctest
import re
import shlex
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tplink as tp
from tplink.cli.main import main
from tplink.indices import registry

ROOT = Path(__file__).parent.parent
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT / "tplink").with_suffix("").parts)
    for file in sorted(ROOT.glob("tplink/**/*.py"))
    if ">>> " in file.read_text("utf-8")
]


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    """Generated stand-ins for the files that the manual names."""
    monkeypatch.chdir(tmp_path)
    rng, links = np.random.default_rng(0), tp.load("example:scalefree:nodes=150").to_pandas()
    first, second, rows = "P" + links.source.astype(str), "P" + links.target.astype(str), len(links)
    string = {"protein1": first, "protein2": second, "combined_score": rng.integers(500, 1000, rows)}
    pd.DataFrame(string).to_csv("protein.physical.links.txt", sep=" ", index=False)
    biogrid = {"#BioGRID Interaction ID": range(rows)}
    for side, names in zip("AB", (first, second)):
        biogrid |= {f"Official Symbol Interactor {side}": names, f"Organism ID Interactor {side}": 9606}
    pd.DataFrame(biogrid).to_csv("biogrid.tab3.txt", sep="\t", index=False)
    pd.crosstab("hsa" + first, "D" + second).rename_axis(None).to_csv("admat.txt", sep="\t")
    ratings = links.set_axis(["userId", "movieId"], axis=1)
    ratings.assign(rating=rng.integers(2, 6, rows), timestamp=rng.permutation(rows)).to_csv(
        "ratings.csv", index=False
    )
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), "D")
    flights = {"origin": first, "destination": second, "seats": rng.integers(50, 300, rows), "date": dates}
    pd.DataFrame(flights).to_csv("flights.csv", index=False)
    airports = {
        "code": sorted({*first, *second}),
        "runways": rng.integers(1, 5, 150),
        "height": rng.random(150),
    }
    pd.DataFrame(airports).to_csv("airports.csv", index=False)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


COMMANDS = [
    shlex.split(line, comments=True)[1:]
    for page in MANUAL
    for block in blocks(page, "sh")
    for line in block.replace("\\\n", "").splitlines()
    if line.startswith(("tplink ", "scripts/tplink "))
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: " ".join(command[:2]))
def test_commands(command, users_files):
    assert main(command) == 0


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize(
    "page", [page for page in MANUAL if blocks(page, "python")], ids=lambda page: page.name
)
def test_pages(page, monkeypatch, users_files):
    monkeypatch.setattr(registry, "INDICES", copy.deepcopy(registry.INDICES))
    names = {"__name__": __name__}
    for block in blocks(page, "python"):
        exec(block, names)
    assert names["g"].num_edges > 0


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstrings(module):
    failed, attempted = doctest.testmod(import_module(f"tplink.{module}"))
    assert attempted and not failed
