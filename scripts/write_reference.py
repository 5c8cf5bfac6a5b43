"""Write docs/reference.md from the public docstrings. Run it with the Python that has tplink installed."""

import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

import tplink as tp

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """# Python reference

After `import tplink as tp`, these are the public names. For the command line, run `tplink COMMAND --help`.
This page is built from the docstrings, so edit those and run `.venv/bin/python scripts/write_reference.py`.
"""
# The members that users call. The classes' other members serve tplink's own modules.
MEMBERS = {
    "Graph": "num_nodes num_edges nodes bipartite directed device weights times node_features adjacency"
    " edge_index edge_weight to with_edges to_pandas to_scipy to_networkx to_igraph to_pyg to_torch_sparse",
    "Index": "score",
    "Pairs": "kx ky degree common common_sum path_sum links_among_common linked distance",
    "metrics": " ".join(tp.metrics.__all__),
}
NOT_BUILT_BY_USERS = (tp.Index, tp.Model, tp.Pairs, tp.TplinkError)
SECTION_TITLES = {
    "Args:": "Parameters",
    "Attributes:": "Attributes",
    "Returns:": "Returns",
    "Raises:": "Raises",
}


def signature(name: str, documented: Any) -> str:
    """Return a call with its parameters and their defaults, without the type annotations."""
    full = inspect.signature(documented)
    parameters = [p.replace(annotation=p.empty) for p in full.parameters.values() if p.name != "self"]
    return textwrap.fill(f"{name}{inspect.Signature(parameters)}", 100, subsequent_indent="    ")


def markdown(paragraph: str) -> str:
    """Convert one paragraph of a docstring: an example, a titled section or plain text."""
    if paragraph.startswith(">>>"):
        return f"```pycon\n{paragraph}\n```"
    first_line, _, rest = paragraph.partition("\n")
    if first_line not in SECTION_TITLES:
        return paragraph
    body = textwrap.dedent(rest)
    if first_line == "Returns:":
        return f"**Returns:** {body}"
    items = re.sub(r"^(\S[^:]*):", r"- `\1`:", body, flags=re.MULTILINE)
    return f"**{SECTION_TITLES[first_line]}**\n\n{items}"


def entry(name: str, documented: Any, heading: str) -> str:
    """Return the heading, signature and description of one public name."""
    parts = [f"{heading} {name}"]
    if callable(documented) and documented not in NOT_BUILT_BY_USERS:
        parts.append(f"```text\n{signature(name, documented)}\n```")
    parts += map(markdown, inspect.getdoc(documented).split("\n\n"))
    return "\n\n".join(parts) + "\n"


def reference() -> str:
    """Return the text of the whole page."""
    names = sorted(tp.__all__, key=str.lower)
    parts = [INTRODUCTION, " · ".join(f"[{name}](#{name.lower()})" for name in names) + "\n"]
    for name in names:
        owner = getattr(tp, name)
        parts.append(entry(name, owner, "##"))
        for member in MEMBERS.get(name, "").split():
            parts.append(entry(f"{name}.{member}", getattr(owner, member), "###"))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
