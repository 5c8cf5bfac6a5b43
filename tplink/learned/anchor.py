"""A second opinion beside the trees: a logistic regression on one strong signal.

The trees learn to find links that were hidden at random, but real links seldom go missing that way. They go
in groups, as all those of one family of drugs with another, or they lie in the future. Such pairs are among
the negatives in training, and the trees partly learn to rank them low. One signal alone cannot learn that.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tplink.learned.groups.lists import LINKPROP_PER_LINK
from tplink.learned.groups.low_rank import RESTORED

# From about this value on, each signal counts by its logarithm.
NOISE = {RESTORED: 0.01, LINKPROP_PER_LINK: 1e-4}
LIKELY = 0.5  # a link counts as restored from this value on
# The ranges of the two regressions' slopes. Examples that a line separates would give any slope at all.
SLOPES = (0.1, 4.0)
SCALES = (0.5, 2.0)
LIST_WEIGHT = 0.35  # it gains about as much on future links as it loses on links hidden at random


def _stretched(signal: str, values: Tensor) -> Tensor:
    """Return what the regression reads."""
    return (values / NOISE[signal]).asinh()


def _fitted_line(
    values: np.ndarray, offset: np.ndarray, is_link: np.ndarray, slopes: tuple[float, float]
) -> tuple[float, float]:
    """Return the intercept and the slope of the logistic regression of the log ratio on some values."""
    from scipy.optimize import minimize
    from scipy.special import expit

    def loss_and_gradient(line: np.ndarray) -> tuple[float, list[float]]:
        """Return the mean logistic loss of a line, and its gradient."""
        log_odds = line[0] + line[1] * values - offset
        errors = expit(log_odds) - is_link
        loss = np.logaddexp(0, log_odds) - is_link * log_odds
        return loss.mean(), [errors.mean(), (errors * values).mean()]

    intercept, slope = minimize(
        loss_and_gradient, [offset.mean(), 1], jac=True, bounds=[(None, None), slopes]
    ).x
    return float(intercept), float(slope)


class Anchor(NamedTuple):
    """The blend: a log ratio is intercept + slope · the stretched signal + of_trees · that of the trees."""

    signal: str
    intercept: float
    slope: float
    of_trees: float

    @classmethod
    def fitted(
        cls, signals: dict[str, np.ndarray], from_trees: np.ndarray, offset: np.ndarray, is_link: np.ndarray
    ) -> "Anchor":
        """Fit it to examples. An example's log ratio is its log odds plus its `offset`.

        The low-rank model weighs as much as the fraction of the hidden links that it restores. Where that is
        most of them, the trees have little else left to learn than how links were hidden.
        """
        weights = {LINKPROP_PER_LINK: LIST_WEIGHT} if LINKPROP_PER_LINK in signals else {}
        if RESTORED in signals:
            weights[RESTORED] = float((signals[RESTORED][is_link] > LIKELY).mean())
        signal, weight = max(weights.items(), key=lambda item: item[1])
        stretched = _stretched(signal, torch.from_numpy(signals[signal]).double()).numpy()
        slope = weight * _fitted_line(stretched, offset, is_link, SLOPES)[1]
        # An average of two opinions is too timid, so it is calibrated once more. That changes no order.
        average = slope * stretched + (1 - weight) * (from_trees + offset)
        intercept, scale = _fitted_line(average, offset, is_link, SCALES)
        return cls(signal, intercept, scale * slope, scale * (1 - weight))

    def term(self, signals: dict[str, Tensor]) -> Tensor:
        """Return what its signal adds to the blended log ratio."""
        return self.slope * _stretched(self.signal, signals[self.signal])
