"""The settings of a ranking in words, which go with its table into a workbook or a report."""

from collections.abc import Sized
from typing import Any

from tplink import __version__
from tplink.core.topology import WEIGHT
from tplink.graph.graph import Graph
from tplink.ranking.lists import ListOptions


def graph_settings(graph: Graph) -> dict[str, str]:
    """Describe a graph, and the file that it was read from."""
    facts = graph.sizes()
    traits = {
        "bipartite": graph.bipartite,
        "directed": graph.directed,
        "weighted": WEIGHT in graph.topology.link_attributes,
        "with times": graph.topology.events is not None,
        "with node features": graph.topology.node_features is not None,
    }
    settings = {"graph": ", ".join([*facts, *(trait for trait, holds in traits.items() if holds)])}
    if origin := graph.origin:
        conditions = " and ".join(origin.conditions)
        settings = {"file": origin.name, "where": conditions, "read": origin.reading, **settings}
    return {name: value for name, value in settings.items() if value}


def _how_many(given: Any) -> str:
    """Describe a list of names or pairs, which may be long."""
    is_list = isinstance(given, Sized) and not isinstance(given, str) and getattr(given, "ndim", 1) > 0
    return f"{len(given):,} given" if is_list else "given"


def settings_of(
    command: str, graph: Graph, attrs: dict[Any, Any], options: ListOptions, **lists: Any
) -> dict[str, str]:
    """Describe a call of `predict` or `recommend`, whose table has `attrs`. Unused options are left out."""
    settings = {**graph_settings(graph), "command": command, "index": attrs["index"]}
    if attrs["chosen"] != attrs["index"]:
        settings["chosen index"] = attrs["chosen"]
    if attrs["shortlist"]:
        settings["ranked only the best pairs by"] = ", ".join(attrs["shortlist"])
    settings["top"] = str(options.top)
    for name in ["per_node", "by", "unknown", "fill", "keep_links"]:
        if (value := getattr(options, name)) != ListOptions._field_defaults[name]:
            settings[name] = str(value)
    lists = {**lists, "candidates": options.candidates, "exclude": options.exclude}
    settings |= {name: _how_many(given) for name, given in lists.items() if given is not None}
    return {**settings, "tplink version": __version__}
