"""The examples in the manual and in docstrings run."""

import copy
import doctest
import re
import shlex
import shutil
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tplink as tp
from tplink.cli.main import main
from tplink.indices import registry

ROOT = Path(__file__).parent.parent
MANUAL = {
    page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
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
    export = {"#node1": first, "node2": second, "combined_score": rng.integers(400, 1000, rows) / 1000}
    pd.DataFrame(export).to_csv("string_interactions.tsv", sep="\t", index=False)
    Path("genes.txt").write_text("P1\nP2\n")
    Path("ratings.dat").write_text(Path("ratings.csv").read_text().partition("\n")[2].replace(",", "::"))
    links.set_axis(["citing", "cited"], axis=1).to_csv("citations.tsv", sep="\t", index=False)
    messages = {"sender": first, "recipient": second, "time": dates}
    pd.DataFrame(messages).to_csv("email.tsv.gz", sep="\t", index=False)
    tp.save(tp.load("example:lesmis", weight=False), "lesmis.csv")
    airports = {
        "code": sorted({*first, *second}),
        "runways": rng.integers(1, 5, 150),
        "height": rng.random(150),
    }
    pd.DataFrame(airports).to_csv("airports.csv", index=False)


def section(page, title):
    return MANUAL[page].split(f"\n## {title}\n")[1].partition("\n## ")[0]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(text):
    """The arguments of each tplink command in the shell blocks of a text."""
    return [
        shlex.split(line, comments=True)[1:]
        for block in blocks(text, "sh")
        for line in block.replace("\\\n", "").splitlines()
        if line.startswith(("tplink ", "scripts/tplink "))
    ]


@pytest.mark.parametrize(
    "command",
    [command for text in MANUAL.values() for command in commands(text)],
    ids=lambda command: " ".join(command[:2]),
)
def test_commands(command, users_files):
    assert main(command) == 0


@pytest.mark.parametrize(
    ("recipe", "name", "real_file"),
    [
        ("A gene list", "string_interactions.tsv", "formats/string_interactions.tsv"),
        ("Ratings", "ratings.dat", "formats/ratings.dat"),
        ("Citations", "citations.tsv", "heart/citeseer_train_pos.tsv"),
        ("An email log", "email.tsv.gz", "temporal/collegemsg.tsv.gz"),
    ],
)
def test_recipes_on_real_files(recipe, name, real_file, data, tmp_path, monkeypatch):
    shutil.copy(data / real_file, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    Path("genes.txt").write_text("ALOX5\nNFKB1\n")
    statuses = [main(command) for command in commands(section("recipes.md", recipe))]
    assert set(statuses) == {0}


@pytest.mark.parametrize(
    "text",
    [MANUAL["README.md"].partition("\n## ")[0], MANUAL["tutorial.md"]],
    ids=["README.md", "tutorial.md"],
)
def test_shown_output_is_real(text, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    steps = "".join(blocks(text, "console")).split("$ ")[1:]
    assert steps
    for step in steps:
        command, *shown = step.splitlines()
        program, *arguments = shlex.split(command)
        if program == "head":
            assert Path(arguments[1]).read_text().splitlines()[: -int(arguments[0])] == shown
            continue
        assert main(arguments) == 0
        printed = capsys.readouterr()
        notes = [line for line in shown if line.startswith("tplink: ")]
        assert set(notes) <= set(printed.err.splitlines())
        assert printed.out.splitlines() == shown[len(notes) :]


def test_the_reference_is_up_to_date(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from write_reference import reference

    assert MANUAL["reference.md"] == reference(), "run scripts/write_reference.py"


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/(\w+\.md)\)", section("README.md", "Documentation"))
    assert {*listed, "README.md"} == set(MANUAL)


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize("page", [page for page in MANUAL if blocks(MANUAL[page], "python")])
def test_pages(page, monkeypatch, users_files):
    monkeypatch.setattr(registry, "INDICES", copy.deepcopy(registry.INDICES))
    names = {"__name__": __name__}
    for block in blocks(MANUAL[page], "python"):
        exec(block, names)
    assert names["g"].num_edges > 0


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstrings(module):
    failed, attempted = doctest.testmod(import_module(f"tplink.{module}"))
    assert attempted and not failed
