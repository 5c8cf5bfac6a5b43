"""What -i names in `evaluate` and `sweep`: indices, models and other tools' tables, with their labels."""

import os
import re
from argparse import Namespace
from typing import Any

from tplink.cli.reading import read_indices, table_layout
from tplink.errors import TplinkError, quote
from tplink.graph.graph import Graph
from tplink.indices import INDICES
from tplink.io import model_file
from tplink.io.score_files import read_scores
from tplink.scoring.requests import items_of

LABELLED = re.compile(r"([^:=]+)=(.+)")  # the = of a parameter comes after a colon, as in pic:beta=0.4
LIKE_A_FILE = re.compile(r"[/\\]|\.[a-z]{2,7}$", re.IGNORECASE)


def _exists(text: str) -> bool:
    """Say whether a text is the name of a file."""
    return os.path.exists(os.path.expanduser(text))


def texts_by_label(args: Namespace) -> dict[str, str]:
    """Return each index or file that -i names. Without LABEL= before it, it is its own label."""
    found: dict[str, str] = {}
    for item in items_of(args.index) if args.index else []:
        match = None if _exists(item) else LABELLED.fullmatch(item)
        label, text = (match[1].strip(), match[2].strip()) if match else (item, item)
        if found.setdefault(label, text) != text:
            raise TplinkError(f"two indices are both called {quote(label)}; give each a label of its own")
    return found


def is_file(text: str) -> bool:
    """Say whether a text of -i names a file, and not an index."""
    name = text.partition(":")[0].strip().lower()
    if any(name in indices for indices in INDICES.values()):
        return False
    return _exists(text) or bool(LIKE_A_FILE.search(text))


def is_table(text: str) -> bool:
    """Say whether a text of -i names a file of scores."""
    return is_file(text) and not text.lower().endswith(model_file.SUFFIX)


def read_compared(args: Namespace, texts: dict[str, str], graph: Graph) -> dict[str, Any]:
    """Return the indices, models and tables by label. `args.index` must hold the texts that are no tables."""
    indices = read_indices(args)
    return {
        label: read_scores(text, graph, table_layout(args, graph)) if is_table(text) else indices[text]
        for label, text in texts.items()
    }
