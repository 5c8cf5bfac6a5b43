"""The terms of a score of `stack`."""

import re

import torch
from torch import Tensor

from tplink.core.pairs import Pairs
from tplink.indices.terms import X_NAME, Y_NAME, Terms
from tplink.learned import calibration
from tplink.learned.signals import ENDS


def signal_terms(
    pair: Pairs, signals: dict[str, Tensor], shapley: Tensor, offset: Tensor, by_time: bool
) -> list[Terms]:
    """Turn the Shapley values of one pair's signals into terms that add up to the log odds of its score."""
    # The last two values belong to no signal: the chance of drawing the pair, and the trees' mean.
    baseline = offset + shapley[-2:].sum()
    log_ratio = offset + shapley.sum()
    log_odds = log_ratio if by_time else calibration.log_odds(log_ratio)
    correction = log_odds - log_ratio
    x_is_first = bool(pair.graph.pair_space.canonical(pair.x, pair.y)[0] == pair.x)
    ends = dict(zip(ENDS, (X_NAME, Y_NAME) if x_is_first else (Y_NAME, X_NAME)))
    labels = [
        re.sub(rf"\b({'|'.join(ENDS)})\b", lambda end: ends[end[0]], f"{name} = {float(value):.4g}")
        for name, value in signals.items()
    ]
    labels += ["baseline for these degrees and short paths", "correction for missing links in training"]
    return [Terms(torch.cat([shapley[:-2], baseline, correction]), labels=labels)]
