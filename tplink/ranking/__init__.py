"""The best missing links: of the whole graph, or of each node."""

from tplink.ranking.api import predict, recommend

__all__ = ["predict", "recommend"]
