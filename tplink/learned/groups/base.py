"""What the groups of signals have in common."""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor

from tplink.core.pairs import Pairs
from tplink.learned.signals import ENDS, Named


class SignalGroup(ABC):
    """Some signals, and the tables that are prepared for them once for each graph."""

    @abstractmethod
    def of_pairs(self, pairs: Pairs) -> Named:
        """Yield each signal [P] with its name. In a name, "first" and "second" stand for x and y."""


class DrawingGroup(SignalGroup):
    """A group that also draws the negatives that its signals make look like links.

    Without those, the trees would see hardly any negative among the pairs that they rank highest.
    """

    @abstractmethod
    def draw(self, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Make `count` draws, and return the ends of what they give. Some may be links, or no pairs."""

    @abstractmethod
    def chance(self, signals: dict[str, Tensor]) -> Tensor:
        """Return the chance that one draw gives each pair, from the pairs' signals."""


def at_both_ends(of_nodes: dict[str, Tensor], pairs: Pairs) -> Named:
    """Yield each of some values of the nodes [n] as two signals, with each end for "{end}" in the name."""
    for name, values in of_nodes.items():
        for end, nodes in zip(ENDS, (pairs.x, pairs.y)):
            yield name.format(end=end), values[nodes]
