"""Indices for graphs with two kinds of node. x is a source and y a target; a path runs x-v-u-y."""

# isort: off
from tplink.indices.bipartite import projected, pmis, community, nmf, linkprop, chebyshev  # noqa: F401
