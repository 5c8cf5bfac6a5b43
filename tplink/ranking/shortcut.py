"""A shortcut to the lists of many nodes by a three-step index, on a large and sparse graph.

A `ContributionScan` finishes most lists in a fixed number of steps for each link. The lists that it leaves
open, mostly those of hubs, go to the index's own scans. How long its lists of contributions must be, and
whether any length will do, depends on the graph and the request, so a sample of the nodes tries it first.
"""

from collections.abc import Callable

from torch import Tensor

from tplink.indices import Index
from tplink.ranking.search import GROWTH, Search
from tplink.ranking.top_k import PerNodeTopK, TopK
from tplink.runtime.backends import uses_numba
from tplink.runtime.progress import Task, parts
from tplink.scans import ContributionScan, Scan
from tplink_kernels.arrays import Entries
from tplink_kernels.ragged import scattered

LENGTHS = [256, 1024]
SAMPLED_ROWS = 200
FEWEST_ROWS = 1000
LEAST_GAIN = 1.25

# What the parts of a search cost, in steps of adding one contribution; measured.
LEAST_STEPS = 3e8  # A smaller job does not repay the sample.
STEPS_PER_WEDGE = 1.7
STEPS_PER_WALK = 0.8
STEPS_PER_SWEPT_LINK = 0.014
STEPS_PER_PROPOSAL = 100
OPEN_FACTOR = 2  # A few rows share less work than all do.
ONE_SIDED_FACTOR = 2.8  # for two passes, and for the pairs that they must score


def _usual_steps(usual: Scan, rows: Tensor) -> Tensor:
    """Estimate the work of each row in the index's own scan, which expands it and then walks or sweeps."""
    graph = usual.graph
    third_step = (STEPS_PER_WALK * usual.steps[rows].double()).clamp_(
        max=STEPS_PER_SWEPT_LINK * graph.num_links
    )
    return (STEPS_PER_WEDGE * graph.wedges[rows] + third_step) * (ONE_SIDED_FACTOR if usual.one_sided else 1)


def _fixed_steps(scan: ContributionScan, usual: Scan, rows: Tensor) -> float:
    """Estimate the work of filling the lists of contributions, and of adding them up."""
    filling = STEPS_PER_WEDGE * scan.graph.wedges[scan.is_unfilled].double().sum()
    # The hubs stay open, and a one-sided scan expands most nodes again for them.
    return float(filling * (ONE_SIDED_FACTOR if usual.one_sided else 1) + scan.steps[rows].double().sum())


def _sampled_steps(search: Search, usual: Scan) -> float:
    """Start the search of a sample, and estimate for its mean row the work that is then left."""
    lists = search.top_k
    search.first_pass()
    is_open = search.may_have_missed()[lists.rows]
    wanted = lists.wanted(GROWTH * search.first_keep)._replace(raw=True)
    proposals = len(search.scan.rows(lists.rows[~is_open], wanted, search.workspace).x) - len(lists.best.x)
    of_open_rows = OPEN_FACTOR * float(_usual_steps(usual, lists.rows[is_open]).sum())
    return (STEPS_PER_PROPOSAL * max(proposals, 0) * (1 + usual.one_sided) + of_open_rows) / len(lists.rows)


def shortcut_for(top_k: PerNodeTopK, index: Index, usual: Scan, workspace: int) -> ContributionScan | None:
    """Return the scan that fills most of these lists sooner than the `usual` one, if there is any."""
    graph = top_k.graph
    rows = top_k.rows
    if len(rows) < FEWEST_ROWS or graph.has_newcomers or not uses_numba(graph.device):
        return None
    least_steps = float(_usual_steps(usual, rows).sum()) / LEAST_GAIN
    if least_steps < LEAST_STEPS or (contribution := index.contribution(graph)) is None:
        return None
    sample = rows[(len(rows) * scattered(SAMPLED_ROWS, graph.device)).long().unique()]
    best = None
    for length in LENGTHS:
        scan = ContributionScan(graph, contribution, length, rows)
        steps = _fixed_steps(scan, usual, rows)
        if steps >= least_steps:
            break
        on_sample = ContributionScan(graph, contribution, length, sample)
        with Task("sampling"):
            steps += len(rows) * _sampled_steps(
                Search(on_sample, top_k.of_sources(sample), workspace, index), usual
            )
        if steps < least_steps:
            best, least_steps = scan, steps
    return best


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
    is_small = graph.walks[rows].double().cumsum(0) <= graph.wedges.double().sum() / 2
    return [group for group in (rows[is_small], rows[~is_small]) if len(group)]
