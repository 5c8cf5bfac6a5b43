"""Imports go one way, also those that are made from a string."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# From the bottom up. A part may import only those before it.
LAYERS = """errors runtime core solvers scans indices graph distributed scoring ranking evaluation
metrics learned explanation io plots reports networkx_backend cli __main__"""
ORDER = LAYERS.split()


def imported(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = [node.module] if isinstance(node, ast.ImportFrom) else []
            assert not getattr(node, "level", 0), f"{file} has a relative import"
            yield from (".".join([*module, name.name]).split(".") for name in node.names)
        elif isinstance(node, ast.Constant) and re.fullmatch(r"tplink(\.\w*)+", str(node.value)):
            yield from [node.value.split(".")] if node.value not in ("tplink.", "tplink.progress") else []


@pytest.mark.parametrize("part", ORDER)
def test_a_part_imports_only_those_below(part):
    files = [*ROOT.glob(f"tplink/{part}.py"), *ROOT.glob(f"tplink/{part}/**/*.py")]
    paths = [path for file in files for path in imported(file) if path[0] == "tplink"]
    assert files
    assert {path[1] for path in paths if path[1:]} - {"__version__"} <= set(ORDER[: ORDER.index(part) + 1])
    assert part == "cli" or ["tplink"] not in paths  # the package's own names lead to every layer


def test_every_part_has_a_layer_and_kernels_know_none():
    parts = {path.relative_to(ROOT / "tplink").parts[0] for path in ROOT.glob("tplink/**/*.py")}
    assert {part.removesuffix(".py") for part in parts} - {"__init__"} == set(ORDER)
    assert sum(part.endswith(".py") for part in parts) <= 6
    assert not [
        path for file in ROOT.glob("kernels/**/*.py") for path in imported(file) if path[0] == "tplink"
    ]
