"""A second opinion beside the trees, for graphs whose links a low-rank model can restore.

Real links often go missing in groups, as all those of one family of drugs with another. Such pairs are among
the negatives in training. Where one signal already restores most of the hidden links, much of what the trees
add is how to tell those groups from links that were hidden at random, and so they rank the groups too low.
The anchor is a logistic regression on that signal alone, which cannot learn this.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

NOISE = 0.01  # a restored value counts by its logarithm from about here on
LIKELY = 0.5  # a link counts as restored from this value on


def _stretched(restored: Tensor) -> Tensor:
    """Return what the regression reads."""
    return (restored / NOISE).asinh()


class Anchor(NamedTuple):
    """The line that gives a log ratio from a restored value, and its weight beside the trees."""

    intercept: float
    slope: float
    weight: float  # the fraction of the hidden links that were restored

    @classmethod
    def fitted(cls, restored: np.ndarray, offset: np.ndarray, is_link: np.ndarray) -> "Anchor":
        """Fit it to examples. An example's log ratio is its log odds plus its `offset`."""
        from scipy.optimize import minimize
        from scipy.special import expit

        columns = np.stack([np.ones(len(restored)), _stretched(torch.from_numpy(restored).double()).numpy()])

        def loss_and_gradient(line: np.ndarray) -> tuple[float, np.ndarray]:
            """Return the mean logistic loss of a line, and its gradient."""
            log_odds = (line[:, None] * columns).sum(0) - offset
            loss = np.logaddexp(0, log_odds) - is_link * log_odds
            return loss.mean(), (columns * (expit(log_odds) - is_link)).mean(1)

        intercept, slope = minimize(loss_and_gradient, [offset.mean(), 0], jac=True).x
        return cls(float(intercept), float(slope), float((restored[is_link] > LIKELY).mean()))

    def term(self, restored: Tensor) -> Tensor:
        """Return what the restored value adds to the blended log ratio."""
        return self.weight * self.slope * _stretched(restored)
