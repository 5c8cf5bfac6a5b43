"""Indices that learn from the graph they are given, by hiding some of its links."""

from tplink.learned import auto, stack  # noqa: F401
