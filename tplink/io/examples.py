"""Graphs that need no download: classics that NetworkX ships, and a generator."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from tplink.errors import TplinkError, quote, unknown
from tplink.graph.build import BUILD_BYTES_PER_ROW, MOST_NODES
from tplink.graph.inputs import LinkTable
from tplink.graph.interop import IndexedLinks
from tplink.io.links import Links
from tplink.io.options import ReadOptions
from tplink.runtime.memory import claim

EXAMPLE_PREFIX = "example:"
CLASSICS = {
    "florentine": "florentine_families_graph",
    "karate": "karate_club_graph",
    "lesmis": "les_miserables_graph",
    "southernwomen": "davis_southern_women_graph",
}


class Parameter(NamedTuple):
    default: int
    least: int
    most: int


SCALE_FREE_PARAMETERS = {
    "nodes": Parameter(default=1000, least=2, most=MOST_NODES),
    "links": Parameter(default=5, least=1, most=1_000_000),
    "seed": Parameter(default=0, least=0, most=2**64 - 1),
}


def scale_free(nodes: int, links: int, seed: int) -> np.ndarray:
    """Generate links [E, 2] by preferential attachment.

    Each new node draws `links` older ones in proportion to their degrees. Drawing an end of an earlier link
    does that. If the end is itself a draw, it is looked up in turn, for all links at once. A node may draw
    another twice, so a few links merge.
    """
    new = np.arange(links, nodes * links) // links
    ends_before = 2 * links * (new - 1)
    end = (np.random.default_rng(seed).random(len(new)) * ends_before).astype(np.int64)  # even: a new node
    old = np.where(new == 1, 0, np.where(end % 2 == 0, new[end // 2], -1))
    waiting = np.flatnonzero(old < 0)
    while len(waiting):
        old[waiting] = old[end[waiting] // 2]
        waiting = waiting[old[waiting] < 0]
    return np.stack([new, old], axis=1)


def _scale_free_settings(assignments: list[str]) -> dict[str, int]:
    """Return the generator's parameters, given texts such as "nodes=100"."""
    settings = {key: parameter.default for key, parameter in SCALE_FREE_PARAMETERS.items()}
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        if key not in settings:
            raise unknown("scalefree parameter", key, settings)
        default, least, most = SCALE_FREE_PARAMETERS[key]
        try:
            settings[key] = int(text)
            is_valid = least <= settings[key] <= most
        except ValueError:
            is_valid = False
        if not is_valid:
            raise TplinkError(
                f"scalefree: {key} cannot be {quote(text)}; it is a whole number from {least} to {most:,},"
                f" as in {key}={default}"
            )
    return settings


def example(spec: str, options: ReadOptions) -> Links:
    """Return the links of the example that `spec` names, such as "karate" or "scalefree:nodes=100"."""
    name, *assignments = spec.split(":")
    if options.bipartite and spec != "southernwomen":
        raise TplinkError(f"example {quote(spec)} is not bipartite; example:southernwomen is")
    if spec in CLASSICS:
        import networkx

        links = pd.DataFrame(list(getattr(networkx, CLASSICS[spec])().edges(data="weight")))
        has_weights = options.weight is not None and links[2].notna().all()
        weights = links[2].to_numpy(float) if has_weights else None
        return Links(LinkTable(links[[0, 1]]), weights=weights, is_undirected=True)
    if name != "scalefree":
        raise unknown("example", spec, [*CLASSICS, "scalefree"])
    settings = _scale_free_settings(assignments)
    needed = BUILD_BYTES_PER_ROW * settings["nodes"] * settings["links"]
    claim(torch.device("cpu"), options.memory, needed, "generating the graph")
    x, y = scale_free(**settings).T
    return Links(IndexedLinks(x, y, [pd.RangeIndex(settings["nodes"])]), is_undirected=True)
