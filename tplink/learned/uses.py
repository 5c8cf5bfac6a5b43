"""What a stack learns from beside the links themselves, and how it is trained for that."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.core.rebuild import MoreNodes, rebuild, without_isolated_nodes
from tplink.core.topology import TIME, WEIGHT, Topology, per_graph
from tplink.errors import TplinkError, counted
from tplink.indices.features import feature_row


class KnownPart(NamedTuple):
    """The graph of the nodes that something is known about. The others must change no score."""

    graph: Topology
    ids: Tensor  # for each node of the whole graph, its id in this one, or -1


class Training(NamedTuple):
    """The size of the training set, and of the trees that are fitted to it."""

    hidden_links: int  # over all inner splits
    most_trials: int
    draws_per_link: int  # of negatives, for each hidden link
    most_leaves: int
    random_thresholds: bool  # they fit less closely, which helps where few links are hidden again and again


USUAL_TRAINING = Training(12_000, 30, draws_per_link=8, most_leaves=24, random_thresholds=True)
LIST_TRAINING = Training(80_000, 4, draws_per_link=2, most_leaves=48, random_thresholds=False)


class Uses(NamedTuple):
    """Which groups of signals a stack is trained on. Its model ignores a graph's other attributes."""

    weights: bool = False
    times: bool = False
    features: int = 0  # how many each node has
    lists: bool = False  # the signals for the head of each node's list
    low_rank: bool = False  # the signal for dense graphs, and its anchor

    @property
    def training(self) -> Training:
        """The settings of the training."""
        return LIST_TRAINING if self.lists else USUAL_TRAINING

    @classmethod
    def of_model(cls, facts: dict[str, Any]) -> "Uses":
        """Read this from a model. That of a plain graph does not mention it."""
        return cls(**facts.get("uses", {}))

    def as_facts(self) -> dict[str, Any]:
        """Return what `of_model` reads."""
        return {"uses": self._asdict()} if any(self) else {}

    def require(self, graph: Topology) -> None:
        """Raise an error if a graph lacks something that the model was trained with."""
        if self.weights and WEIGHT not in graph.link_attributes:
            raise _lacking("weights", "--weight, weight=")
        if self.times and TIME not in graph.link_attributes:
            raise _lacking("times", "--time, time=")
        if self.features and graph.node_features is None:
            raise _lacking("node features", "--node-features, node_features=")
        if self.features and graph.node_features.shape[1] != self.features:
            raise TplinkError(
                f"this model of stack was trained with {counted(self.features, 'feature')} for each node, but"
                f" this graph has {graph.node_features.shape[1]:,}; give it the same ones, or fit a new model"
            )

    def known_part(self, graph: Topology) -> KnownPart:
        """Return the nodes that have a link or, if features are used, a feature that is not 0."""
        return _with_links_or_features(graph) if self.features else _with_links(graph)


def _lacking(what: str, options: str) -> TplinkError:
    """Return the error for a model whose graph lacks something."""
    return TplinkError(
        f"this model of stack was trained with {what}, but this graph has none; load it with them"
        f" ({options}), or fit a new model"
    )


@per_graph
def _with_links(graph: Topology) -> KnownPart:
    """Drop the isolated nodes. The others keep their ids."""
    ids = torch.arange(graph.num_nodes, device=graph.device)
    return KnownPart(without_isolated_nodes(graph), torch.where(graph.has_link, ids, -1))


def has_link_or_feature(graph: Topology) -> Tensor:
    """Mark the nodes that have a link, or a feature that is not 0."""
    has_feature = torch.from_numpy((graph.node_features != 0).sum(axis=1) > 0).to(graph.device)
    return graph.has_link | has_feature[feature_row(graph)]


@per_graph
def _with_links_or_features(graph: Topology) -> KnownPart:
    """Drop the isolated nodes whose features are all 0."""
    is_known = has_link_or_feature(graph)
    if is_known.all() or not graph.num_links:
        return KnownPart(graph, torch.where(is_known, torch.arange(graph.num_nodes, device=graph.device), -1))
    is_kept = is_known[graph.ids]  # in the order of the names
    new_rank = is_kept.cumsum(0) - 1
    num_sources = int(is_kept[: graph.num_sources].sum()) if graph.two_sided else None
    nodes = MoreNodes(new_rank[graph.has_link[graph.ids]], int(is_kept.sum()), num_sources)
    part = rebuild(without_isolated_nodes(graph), more_nodes=nodes)
    num_rows = graph.node_features.shape[0]
    part.node_features = graph.node_features[np.flatnonzero(is_kept[:num_rows].cpu().numpy())]
    return KnownPart(part, torch.where(is_known, part.ids[new_rank[graph.name_rank]], -1))
