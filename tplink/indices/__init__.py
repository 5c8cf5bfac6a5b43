"""The indices. Importing a family registers its members, in the order in which they are listed."""

# isort: off
from tplink.indices import pic, local, paths, energy, information, bipartite, katz, commute, features  # noqa: F401
from tplink.indices import popular, pagerank  # noqa: F401

# isort: on
from tplink.core.pairs import Pairs
from tplink.indices.base import Index
from tplink.indices.registry import INDICES, register, resolve_index, tagged

__all__ = ["INDICES", "Index", "Pairs", "register", "resolve_index", "tagged"]
