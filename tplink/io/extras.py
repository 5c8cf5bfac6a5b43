"""What a graph can carry beside its links: directions, weights, times and node features."""

from typing import NamedTuple

from tplink.core.topology import TIME, WEIGHT
from tplink.errors import TplinkError
from tplink.graph.graph import Graph


class Extra(NamedTuple):
    """Something that a graph can carry beside its links, in the words of messages."""

    noun: str
    flag: str  # on the command line


# By the option of `load` that asks for each.
EXTRAS = {
    "directed": Extra("directions", "--directed"),
    "weight": Extra("weights", "--weight"),
    "time": Extra("times", "--time"),
    "node_features": Extra("node features", "--node-features"),
}


def lacks(label: str, option: str) -> TplinkError:
    """Return the error for a file that does not hold what one of the EXTRAS asks for."""
    noun, flag = EXTRAS[option]
    advice = "name a file of them with" if option == "node_features" else "leave out"
    return TplinkError(f"{label} has no {noun} that tplink can read; {advice} {flag} ({option}=)")


def extras_of(graph: Graph) -> list[str]:
    """Return the keys of those EXTRAS that a graph has."""
    topology = graph.topology
    has = {
        "directed": topology.directed,
        "weight": WEIGHT in topology.link_attributes,
        "time": TIME in topology.link_attributes,
        "node_features": topology.node_features is not None,
    }
    return [option for option in EXTRAS if has[option]]
