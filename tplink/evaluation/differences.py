"""Each index's difference from the best one, with a paired confidence interval."""

import math
from collections.abc import Sequence

import numpy as np

from tplink.evaluation.measure import Measured

CONFIDENCE = 0.95


def paired_values(metric: str, results: Sequence[Measured]) -> np.ndarray:
    """Return the values that are paired between indices: each split's or, with only one, each node's."""
    if len(results) == 1 and metric in results[0].by_node:
        return np.array(results[0].by_node[metric])
    values = np.array([result.values[metric] for result in results])
    if metric == "prediction_power":  # the logarithm of a mean varies as the values over that mean do
        return values / values.mean() / math.log(10) if values.any() else values * math.nan
    return values


def half_width(own: np.ndarray, best: np.ndarray) -> float:
    """Return half the width of Student's interval for the mean of paired differences; NaN for one pair."""
    from scipy.special import stdtrit

    if len(own) < 2:
        return math.nan
    standard_error = (own - best).std(ddof=1) / math.sqrt(len(own))
    return float(stdtrit(len(own) - 1, (1 + CONFIDENCE) / 2) * standard_error)


def differences_from_best(
    metric: str, means: Sequence[float], by_index: Sequence[Sequence[Measured]]
) -> dict[str, np.ndarray]:
    """Return a metric's columns of differences and of their intervals, with a value for each index."""
    best = int(np.argmax(means))
    paired = [paired_values(metric, results) for results in by_index]
    difference = np.array([mean - means[best] for mean in means])
    margin = np.array([half_width(own, paired[best]) for own in paired])
    return {
        f"{metric}_diff": difference,
        f"{metric}_diff_low": difference - margin,
        f"{metric}_diff_high": difference + margin,
    }
