"""The indices that a caller asks for: one or several, each as a text, an Index or a Model."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from tplink.errors import TplinkError, quote
from tplink.graph.graph import Graph
from tplink.indices import Index, resolve_index
from tplink.runtime.notes import log
from tplink.scoring.model import Model

Requested = Index | Model
OneIndex = str | Index | Model | None
SomeIndices = OneIndex | Sequence[str | Index | Model]


def is_list(indices: Any) -> bool:
    """Say whether the caller gave a list, or a text with commas, and not a single index."""
    return isinstance(indices, list | tuple) or (isinstance(indices, str) and "," in indices)


def items_of(indices: Any) -> list[Any]:
    """Return the single indices in a list, in a text with commas between them, or in a list of such texts."""
    items = []
    for item in indices if isinstance(indices, list | tuple) else [indices]:
        items += [part.strip() for part in item.split(",")] if isinstance(item, str) else [item]
    if not items:
        raise TplinkError("the list of indices is empty")
    return items


def resolve_one(graph: Graph, index: Any, ranking: bool) -> Requested:
    """Check one index against the graph. With None, take the default for a ranking or for scores."""
    if is_list(index):
        raise TplinkError(f"expected one index, not {quote(index)}; score and evaluate take several")
    if not isinstance(index, Model):
        return resolve_index(index, graph.topology.kind, ranking)
    if index.kind != (kind := graph.topology.kind):
        raise TplinkError(
            f"this model of {index} was fitted on a {index.kind} graph, but this graph is {kind};"
            " load the graph in the same way (--bipartite, --directed; bipartite=, directed=), or fit a model"
            " on it"
        )
    return index


def resolve_all(graph: Graph, indices: Any) -> list[Requested]:
    """Check each of some indices against the graph."""
    return [resolve_one(graph, item, ranking=False) for item in items_of(indices)]


def resolve_labelled(graph: Graph, indices: Any) -> dict[str, Requested]:
    """Return distinct indices by their labels. A text is its own label, as it was typed."""
    found: dict[str, Requested] = {}
    for item in items_of(indices):
        index = resolve_one(graph, item, ranking=False)
        label = item if isinstance(item, str) else str(index)
        if isinstance(index, Model):  # several models may come from one index
            taken = sum(other.startswith(f"{label} (model") for other in found)
            label += f" (model {taken + 1})" if taken else " (model)"
        elif not isinstance(item, str) and found.get(label, index) != index:
            raise TplinkError(
                f"two different indices are both called {quote(label)}; give each a name of its own"
            )
        found[label] = index
    return found


def unless_it_has_seen(
    graph: Graph, requested: Requested, test: tuple[Tensor, Tensor] | None = None
) -> Requested:
    """Replace a model by its index if it has learned from the `test` links, or by default the graph's."""
    if not (isinstance(requested, Model) and requested.has_seen(graph, test)):
        return requested
    log.warning(
        "the model of %s has seen links that are now held out, so it is fitted again without them", requested
    )
    return requested.fit.index
