"""katz, act and cosplus of a dense matrix W, in decimals so long that no weights can spoil them."""

from decimal import Decimal, localcontext
from functools import cache

import numpy as np
from scipy.sparse.csgraph import connected_components

DIGITS = 200


def _inverse(matrix):
    """Invert by Gauss-Jordan elimination. The matrices here need no pivoting."""
    matrix = matrix.copy()
    for k in range(len(matrix)):
        pivot = matrix[k, k]
        column = matrix[:, k].copy()
        matrix[:, k] = Decimal(0)
        matrix[k, k] = Decimal(1)
        matrix[k] /= pivot
        others = (column != 0) & (np.arange(len(matrix)) != k)
        matrix[others] -= np.outer(column[others], matrix[k])
    return matrix


def _by_component(matrix, invert):
    """Apply `invert` to the decimal matrix of each component. Also return a mask of the pairs within one."""
    count, label = connected_components(matrix > 0, connection="weak")
    result = np.full(matrix.shape, Decimal(0))
    for component in range(count):
        cells = np.ix_(label == component, label == component)
        result[cells] = invert(np.vectorize(Decimal)(matrix[cells]))
    return result, label[:, None] == label


def _pseudo_inverse(weights):
    uniform = Decimal(1) / len(weights)
    return _inverse(np.diag(weights.sum(1)) - weights + uniform) - uniform


@cache
def _scores(cells, size, index):
    matrix = np.frombuffer(cells).reshape(size, size)
    name, *settings = index.split(":")
    settings = dict(setting.split("=") for setting in settings)
    if name == "katz":
        step = float(settings.get("epsilon", 0.001)) * matrix / matrix[matrix > 0].mean()
        if "length" in settings:
            return sum(np.linalg.matrix_power(step, t + 1) for t in range(int(settings["length"])))
        inverse, _ = _by_component(step, lambda part: _inverse(np.eye(len(part), dtype=int) - part))
        return (inverse - np.eye(size, dtype=int)).astype(float)
    inverse, together = _by_component(matrix, _pseudo_inverse)
    own = inverse.diagonal()
    if name == "cosplus":
        numerator = inverse.astype(float)
        denominator = np.sqrt(np.outer(own, own).astype(float))
    else:
        numerator = 1.0 * (together | (settings.get("disconnected") == "pinv"))
        denominator = (own[:, None] + own - 2 * inverse).astype(float)
    return np.divide(numerator, denominator, out=np.zeros(matrix.shape), where=denominator > 0)


def scores(matrix, index):
    """Return the score of every pair, for an index such as "katz:epsilon=0.1"."""
    with localcontext(prec=DIGITS):
        return _scores(matrix.tobytes(), len(matrix), index)
