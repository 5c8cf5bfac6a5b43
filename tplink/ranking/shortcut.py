"""A shortcut to the lists of many nodes by a three-step index, on a large and sparse graph.

A `ContributionScan` finishes most lists in a fixed number of steps for each link. The lists that it leaves
open, mostly those of hubs, go to the index's own scans. How long its lists of contributions must be, and
whether any length will do, depends on the graph and the request, so a sample of the nodes tries it first.
"""

from collections.abc import Callable

from torch import Tensor

from tplink.indices import Index
from tplink.ranking.search import Search
from tplink.ranking.top_k import PerNodeTopK, TopK
from tplink.runtime.backends import uses_numba
from tplink.runtime.progress import Task, parts
from tplink.scans import ContributionScan, Scan
from tplink_kernels.arrays import Entries
from tplink_kernels.ragged import scattered

SAMPLED_ROWS = 200
FEWEST_ROWS = 1000
# The lengths to try. One will do if most of the sample has rests of at most that part of its thresholds. With
# less of a lead, too many bounds reach the thresholds, and all of those must be scored.
MOST_REST_BY_LENGTH = {256: 0.4, 1024: 0.6}
CLOSED_FRACTION = 0.9
SMALL_WALKS_PER_WEDGE = 0.2  # limits the walks of the open rows that are searched on their own

# The costs that say whether to try, in steps of adding one contribution; measured.
LEAST_STEPS = 3e8  # A smaller job does not repay the sample.
STEPS_PER_WEDGE = 1.5
STEPS_PER_WALK = 1.15
STEPS_PER_SWEPT_LINK = 0.02


def _third_steps(usual: Scan, rows: Tensor) -> float:
    """Estimate the work that the shortcut saves: the walks of each row, or its part of a sweep."""
    swept = STEPS_PER_SWEPT_LINK * usual.graph.num_links
    return float((STEPS_PER_WALK * usual.steps[rows].double()).clamp_(max=swept).sum())


def _own_steps(scan: ContributionScan, rows: Tensor) -> float:
    """Estimate the work of filling the lists of contributions, and of adding them up."""
    filling = STEPS_PER_WEDGE * scan.graph.wedges[scan.is_unfilled].double().sum()
    return float(filling + scan.steps[rows].double().sum())


def _closed_fraction(sample: Search, most_rest: float) -> float:
    """Start the search of a sample, and return the fraction of its lists that the scan finishes with ease."""
    with Task("sampling"):
        sample.first_pass()
    rows = sample.top_k.rows
    assert sample.scan.rests is not None
    is_closed = sample.scan.rests[rows] <= most_rest * sample.top_k.threshold[rows].clamp(min=0)
    return float(is_closed.double().mean())


def shortcut_for(top_k: PerNodeTopK, index: Index, usual: Scan, workspace: int) -> ContributionScan | None:
    """Return the scan that fills most of these lists sooner than the `usual` one, if there is any."""
    graph = top_k.graph
    rows = top_k.rows
    if len(rows) < FEWEST_ROWS or graph.has_newcomers or not uses_numba(graph.device):
        return None
    saved_steps = _third_steps(usual, rows)
    if saved_steps < LEAST_STEPS or (contribution := index.contribution(graph)) is None:
        return None
    sample = rows[(len(rows) * scattered(SAMPLED_ROWS, graph.device)).long().unique()]
    for length, most_rest in MOST_REST_BY_LENGTH.items():
        scan = ContributionScan(graph, contribution, length, rows)
        if _own_steps(scan, rows) > saved_steps:
            break
        sample_scan = ContributionScan(graph, contribution, length, sample)
        sample_search = Search(sample_scan, top_k.of_sources(sample), workspace, index)
        if _closed_fraction(sample_search, most_rest) >= CLOSED_FRACTION:
            return scan
    return None


def with_shortcut(top_k: PerNodeTopK, shortcut: Search, search: Callable[[TopK], Entries]) -> Entries:
    """Return the lists of the top-k that `shortcut` fills. `search` gets those that it leaves open."""
    for is_shortcut in parts([True, False], "ranking", [3, 1]):
        if is_shortcut:
            found = shortcut.run()
            is_open = shortcut.may_have_missed()
            finished = [found.take(~is_open[found.x])]
        else:
            groups = _small_and_large(top_k, top_k.rows[is_open[top_k.rows]])
            finished += [search(top_k.of_sources(rows)) for rows in parts(groups, "ranking")]
    return top_k.list_by_list(Entries.join(finished))


def _small_and_large(top_k: TopK, rows: Tensor) -> list[Tensor]:
    """Split off the rows with low thresholds, as far as those are cheap to search on their own.

    A one-sided scan can skip most other nodes only if all its lists have high thresholds.
    """
    graph = top_k.graph
    rows = rows[top_k.threshold[rows].argsort(stable=True)]
    is_small = graph.walks[rows].double().cumsum(0) <= graph.wedges.double().sum() * SMALL_WALKS_PER_WEDGE
    return [group for group in (rows[is_small], rows[~is_small]) if len(group)]
