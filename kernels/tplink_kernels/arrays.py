"""The types that the primitives take and return.

Their fields are tensors or, inside a Numba kernel, NumPy views of them. In shapes, n is the number of nodes,
m that of links and P that of pairs. Γ(y) is the set of the neighbours of y.
"""

from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

Array = npt.NDArray[Any]
T = TypeVar("T", Tensor, Array)

DIGITS = 10  # Scores are rounded to this many significant digits.
# Rounding adds this before it cuts off. It is not quite a half, so that a sum that ends in 5 on paper rounds
# the same way whichever side its floating-point error falls.
HALF = 0.50123456789
POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(309)])  # all that a float64 can hold
ALMOST_ZERO = 1e-300  # This stands for a score of 0 that must be listed, because real zeros are dropped.
PRUNING_MARGIN = 1e-6  # A bound may fall short by this fraction, which is well above any rounding error.
LEAST_SQUARES = 1e-290  # This is added to a sum of squares that bounds a row, in case they underflow.


class Csr(NamedTuple, Generic[T]):
    """Symmetric adjacency lists in compressed sparse row form.

    The neighbours of x are `neighbours[starts[x] : starts[x + 1]]`, in ascending order. In a graph, ids run
    from the highest degree down.
    """

    starts: T  # int64 [n + 1]
    neighbours: T  # int32 [2m]


class Overlap(NamedTuple):
    """The common neighbours of each pair, as float64 [P]."""

    size: Tensor
    weight: Tensor  # the sum of their weights; 0 if none were given


# The values of `PathWeights.kind`.
COUNTED = 0  # f follows from the number of paths; see CountedPaths.
WEIGHTED = 1  # f sums a weight over the middle nodes; see WeightedPaths.
STORED = 2  # f is listed.


class CountedPaths(NamedTuple, Generic[T]):
    """Path weights that depend on the number of common neighbours and on their largest degree.

    If x and z have c common neighbours, the largest of degree k, then f(x, z) = by_count[c] ·
    by_hub_degree[k]. If z is also a neighbour of x, f is (direct + bases[0, c] · bases[1, k]) ** exponent.
    The two tables are the two rows of `bases`, raised to that exponent.
    """

    direct: float
    exponent: float
    by_count: T  # [largest degree + 1]
    by_hub_degree: T  # [largest degree + 1]
    bases: T  # [2, largest degree + 1]


class WeightedPaths(NamedTuple, Generic[T]):
    """Path weights that sum a weight over the common neighbours w of x and z.

    f(x, z) = by_groups[group[x], group[z]] · Σ first[w].
    """

    first: T  # [n]
    group: T  # int32 [n]; the nodes of one degree are a group
    by_groups: T  # [groups, groups]


class SparseMatrix(NamedTuple, Generic[T]):
    """An n × n matrix by rows. It need not be symmetric, and neither its rows nor their columns sorted."""

    spans: T  # int64 [n, 2], the start and end of each row in `columns` and `values`
    columns: T  # int32
    values: T  # float64


class PathWeights(NamedTuple, Generic[T]):
    """f(x, z), the weight of the paths of up to two steps from x to z. A three-step index sums it over Γ(y).

    `kind` says which of the three parts holds the formula. The other two are empty, as a Numba kernel is
    compiled for one type. Values are float64.
    """

    kind: int
    backtrack: bool  # whether z may be x itself
    # [n], or empty. It multiplies a counted f, for given pairs only. A weighted f gains it for each path.
    per_path: T
    counted: CountedPaths[T]
    weighted: WeightedPaths[T]
    stored: SparseMatrix[T]  # f itself. Only this kind may be negative in a ranking.


class Contribution(NamedTuple, Generic[T]):
    """c(w, y), whose sum over the neighbours w of x is at least the score of a pair (x, y) that is no link.

    c(w, y) = f(w, y) + per_path[w] · (the common neighbours of w and y) + per_link · (1 if they are linked).
    """

    path_weights: PathWeights[T]  # f, which must not be of the stored kind
    per_path: T  # [n]
    per_link: float


class TwoSteps(NamedTuple, Generic[T]):
    """The product first·diag(weights)·second, whose values must not be negative.

    The transpose of `second` must be among the rows of `first`, so that an entry (x, y) is also
    Σ first[x, z] · weights[z] · first[y, z].
    """

    graph: Csr[T]  # in a unipartite graph, these are the lists of `second`
    first: SparseMatrix[T]
    second: SparseMatrix[T]
    weights: T  # [n]
    heaviest: T  # [n], the largest value in each row of `second`
    wedges: T  # int64 [n], the steps of each row


class WalkWeights(NamedTuple, Generic[T]):
    """What PathWeights are to a plain graph, for one whose links have weights W or directions.

    With t = Σ step[x, w] · by_middle[w] · step[w, z] over the middle nodes w, and k the length of the longest
    of their rows,

        f(x, z) = (direct_factor · direct[x, z] + t · by_hub_degree[k] · ends(x, z)) ** exponent

    and a three-step index is Σ f(x, z) · W[z, y]. ends(x, z) is by_start[x] · by_end[z] or, if `is_additive`,
    1 / (by_start[x] + by_end[z]). Only `direct` may be negative, and only with an exponent of 1.
    """

    step: SparseMatrix[T]
    direct: SparseMatrix[T]
    direct_transposed: SparseMatrix[T]  # with this, f(z, x) is computed from x
    direct_factor: float
    by_middle: T  # [n]
    by_hub_degree: T  # [largest degree + 1], or empty for 1. It needs a `step` with the graph's own lists.
    by_start: T  # [n]
    by_end: T  # [n], or empty if ends(x, z) is 1
    is_additive: bool
    exponent: float
    backtrack: bool  # whether z may be x itself
    last: T  # [2m], W at each position of the graph's lists
    strength: T  # [n], the sum of each row of W
    squares: T  # [n], the sum of its squares
    by_squares: T  # int32 [n], the ids from the largest of `squares` down
    side: T  # bool [n] in a two-sided graph, where a pair has an end on each side; otherwise empty
    wedges: T  # int64 [n], the steps that f(x, ·) takes
    walks: T  # int64 [n], the steps of all three-step walks from x


def end_factors(by_start: Tensor, by_end: Tensor, is_additive: bool) -> Tensor:
    """Return the factor ends(x, z) of WalkWeights."""
    return 1 / (by_start + by_end) if is_additive else by_start * by_end


class Rescaling(NamedTuple, Generic[T]):
    """A rule that turns the sum s of a pair into s / (divisor - discount * s) - shift.

    If its arrays are empty, s stays as it is.
    """

    group: T  # int32 [n]
    divisor: T  # float64 [groups, groups], by the groups of the two ends
    discount: float
    shift: T  # shaped like `divisor`, or empty; if given, a result of 0 becomes ALMOST_ZERO


class Addends(NamedTuple, Generic[T]):
    """What a step of a three-term recurrence adds to its product: factor · current - previous."""

    factor: float
    current: T
    previous: T


class Forest(NamedTuple, Generic[T]):
    """Decision trees, each as a list of splits in which a parent comes before its children.

    A row starts in leaf 0. A split moves it from leaf `source` to leaf `destination` if its value in `column`
    exceeds `threshold`. A tree with fewer splits than the others ends in splits whose source is -1.
    """

    column: T  # int64 [trees, splits]
    threshold: T  # float32 [trees, splits]
    source: T  # int16 [trees, splits]
    destination: T  # int16 [trees, splits]
    leaf_value: T  # float64 [trees, splits + 1]


class Wanted(NamedTuple, Generic[T]):
    """The filter that says which entries (x, y, value) of a row x can still enter a ranking.

    Values are rounded first. An entry passes if its value is not 0, its pair is not known, y is a target, and
    it beats the threshold of x: by value or, on a tie, by name.
    """

    known: Csr[T]  # pairs never listed
    target: T  # bool [n], the nodes that may be listed as y
    threshold: T  # float64 [n]; inf for a node that has no list
    threshold_name: T  # int64 [n]; a tie with the threshold passes if name_rank[y] is less
    name_rank: T  # int64 [n]
    keep: int  # the most entries to return for a row, best first; 0 returns all, in any order
    once: bool  # a pair of two targets is left to the row of its larger id
    mirrored: bool  # (x, y) also passes where (y, x) would
    raw: bool = False  # return the values as they were before rounding
    loose: bool = False  # three-step sums may be up to about 1% too high, where that is faster; needs `raw`

    @staticmethod
    def everything(known: Csr[Tensor], name_rank: Tensor) -> "Wanted[Tensor]":
        """Return the filter that passes all pairs but the known ones."""
        threshold = torch.full_like(name_rank, -torch.inf, dtype=torch.float64)
        return Wanted(known, name_rank >= 0, threshold, name_rank, name_rank, 0, once=False, mirrored=False)


def beats_threshold(wanted: Wanted[Tensor], x: Tensor, y: Tensor, value: Tensor) -> Tensor:
    """Return a mask of the rounded entries whose y is a target and that beat the threshold of x."""
    threshold = wanted.threshold[x]
    tie_won = (value == threshold) & (wanted.name_rank[y] < wanted.threshold_name[x])
    return wanted.target[y] & ((value > threshold) | tie_won)


class Entries(NamedTuple):
    """Pairs with a value each. From a primitive they come row after row, in the order asked."""

    x: Tensor  # int64 [P]
    y: Tensor  # int64 [P]
    value: Tensor  # float64 [P]

    def take(self, which: Tensor | slice) -> "Entries":
        """Return the entries that a slice, a mask or a tensor of positions selects."""
        if isinstance(which, slice):
            return Entries(*(column[which] for column in self))
        positions = which.nonzero().squeeze(1) if which.dtype == torch.bool else which
        return Entries(*(column.index_select(0, positions) for column in self))

    @staticmethod
    def join(parts: Sequence["Entries"]) -> "Entries":
        """Concatenate one or more sets of entries. If only one is not empty, it is not copied."""
        parts = [part for part in parts if len(part.x)] or parts[:1]
        return parts[0] if len(parts) == 1 else Entries(*(torch.cat(column) for column in zip(*parts)))

    @staticmethod
    def none(device: torch.device) -> "Entries":
        """Return an empty set of entries on the device."""
        ids = torch.zeros(0, dtype=torch.int64, device=device)
        return Entries(ids, ids, ids.double())
