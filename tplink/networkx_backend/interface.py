"""What NetworkX calls. Torch is not loaded until a graph is converted."""

from collections.abc import Iterator, Sized
from functools import partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tplink.networkx_backend.converted import ConvertedGraph, ScoredPair

FEWEST_PAIRS = 10_000  # NetworkX scores fewer in less time than a conversion takes


def _count_pairs(G: Any, ebunch: Any = None) -> float:
    """Estimate how many pairs a call asks for. An iterator may hold any number."""
    if ebunch is None:
        return len(G) * (len(G) - 1) / 2
    return len(ebunch) if isinstance(ebunch, Sized) else float("inf")


def should_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
    """Return True, or why NetworkX should keep the call. It asks only if the call names no back end."""
    return _count_pairs(*args, **kwargs) >= FEWEST_PAIRS or f"there are fewer than {FEWEST_PAIRS:,} pairs"


def convert_from_nx(graph: Any, **attributes_to_keep: Any) -> "ConvertedGraph":
    """Convert a graph, or decline it. None of the functions reads an attribute, so none is kept."""
    if any(node in neighbours for node, neighbours in graph.adjacency()):
        raise NotImplementedError(
            "tplink declines a graph with self-loops, which NetworkX counts in the degrees."
            " Remove them by G.remove_edges_from(list(nx.selfloop_edges(G)))"
        )
    from tplink.networkx_backend.converted import ConvertedGraph

    return ConvertedGraph(graph)


def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
    """Return a result as it is, since none of the functions returns a graph."""
    return result


def _predict(function: str, G: "ConvertedGraph", ebunch: Any = None) -> Iterator["ScoredPair"]:
    """Do the work of one of NetworkX's functions, whose parameters have these names."""
    # A view, such as a subgraph, changes with the graph behind it, and NetworkX does not clear its cache.
    is_view = hasattr(G.original, "_graph")
    current = convert_from_nx(G.original) if is_view else G
    return current.predict(function, ebunch)


adamic_adar_index = partial(_predict, "adamic_adar_index")
jaccard_coefficient = partial(_predict, "jaccard_coefficient")
preferential_attachment = partial(_predict, "preferential_attachment")
resource_allocation_index = partial(_predict, "resource_allocation_index")
