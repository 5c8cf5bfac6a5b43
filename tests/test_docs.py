"""The Python examples in the manual and in docstrings run."""

import copy
import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

from tplink.indices import registry

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]
WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT / "tplink").with_suffix("").parts)
    for file in sorted(ROOT.glob("tplink/**/*.py"))
    if ">>> " in file.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, monkeypatch):
    monkeypatch.setattr(registry, "INDICES", copy.deepcopy(registry.INDICES))
    names = {"__name__": __name__}
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        exec(block, names)
    assert names["g"].num_edges > 0


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_docstrings(module):
    failed, attempted = doctest.testmod(import_module(f"tplink.{module}"))
    assert attempted and not failed
