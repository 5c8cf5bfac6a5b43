"""From the odds that the trees estimate to the chance that a pair is a missing link.

The trees tell hidden links from pairs that the graph lacks. Those pairs are not all true negatives: the
missing links are among them, and look just like the hidden ones. So the trees' odds are

    hidden links / (missing links + true negatives)

among the pairs with the same signals. Had as many links been hidden as are missing, this ratio would already
be the chance of a missing link. It must not be passed through odds / (1 + odds), which would give a sure link
only 1/2. This is the usual correction for learning from positive and unlabelled examples.

Cuts by time need no such correction. There, all links that appear next are hidden, and none is a negative.
"""

import torch
from torch import Tensor

MISSING_FRACTION = 0.1  # of all true links; the graph cannot tell, so a score assumes this
MISSING_PER_LINK = MISSING_FRACTION / (1 - MISSING_FRACTION)  # for each link that the graph has
SHARPNESS = 4  # of the bend below 1; chosen on the development graphs of scripts/accuracy


def log_chance(log_ratio: Tensor, by_time: bool = False) -> Tensor:
    """Return the logarithm of a smooth minimum of the estimated ratio and 1.

    An estimate can exceed 1 by noise. Cutting it off there would tie the best pairs, and this keeps their
    order. If the trees learned `by_time`, the ratio is the odds, and the result that of odds / (1 + odds).
    """
    sharpness = 1 if by_time else SHARPNESS
    return torch.nn.functional.logsigmoid(sharpness * log_ratio) / sharpness


def log_odds(log_ratio: Tensor) -> Tensor:
    """Return the log odds of that chance, with no loss of digits near 1."""
    logarithm = log_chance(log_ratio)
    return logarithm - (-logarithm.expm1()).log()
