"""Graphs that need no download: classics that NetworkX ships, and a generator."""

import numpy as np
import torch

from tplink.encoding import BUILD_BYTES_PER_ROW
from tplink.errors import TplinkError, quote, unknown, whole_number
from tplink.graph import Graph
from tplink.memory import Memory, claim, on_host

EXAMPLE_PREFIX = "example:"
CLASSICS = {
    "florentine": "florentine_families_graph",
    "karate": "karate_club_graph",
    "lesmis": "les_miserables_graph",
}
SCALE_FREE = {"nodes": 1000, "links": 5, "seed": 0}


def scale_free(nodes: int, links: int, seed: int) -> np.ndarray:
    """Preferential attachment, [E, 2]: each new node draws `links` older ones in proportion to their degrees.

    Drawing an end of an earlier link does that. If the end is itself a draw, it is looked up in turn, for
    all links at once. A node may draw another twice, so a few links merge.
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


def example(spec: str, bipartite: bool, device: torch.device, memory: Memory) -> Graph:
    name, *texts = spec.split(":")
    if spec == "southernwomen":
        import networkx

        return Graph(list(networkx.davis_southern_women_graph().edges), bipartite=bipartite, device=device)
    if bipartite:
        raise TplinkError(f"example {quote(spec)} is not bipartite; example:southernwomen is")
    if name in CLASSICS and not texts:
        import networkx

        return Graph(list(getattr(networkx, CLASSICS[name])().edges), device=device)
    if name != "scalefree":
        raise unknown("example", spec, [*CLASSICS, "southernwomen", "scalefree"])
    settings = dict(SCALE_FREE)
    for key, _, value in (text.partition("=") for text in texts):
        if key not in settings:
            raise unknown("scalefree parameter", key, settings)
        try:
            settings[key] = whole_number(key, int(value), least={"nodes": 2, "links": 1, "seed": 0}[key])
        except ValueError as error:
            raise TplinkError(
                f"scalefree: {key} cannot be {quote(value)}; write it as {key}={SCALE_FREE[key]}"
            ) from error
    needed = BUILD_BYTES_PER_ROW * settings["nodes"] * settings["links"]
    claim(torch.device("cpu"), on_host(device, memory), needed, "generating the graph")
    return Graph(scale_free(**settings), settings["nodes"], device=device, memory=memory)
