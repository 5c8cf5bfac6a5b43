"""`evaluate`: hold links out, and measure how well each index finds them."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from tplink.distributed.workers import Workers
from tplink.evaluation.compared import SomeCompared
from tplink.evaluation.many import evaluate_each
from tplink.evaluation.protocol import Options
from tplink.evaluation.run import Evaluation
from tplink.graph.graph import Graph
from tplink.runtime.entry import public
from tplink.runtime.memory import Memory


@public
def evaluate(
    graph: Graph | Mapping[Any, Graph],
    indices: SomeCompared = None,
    probe: float | None = None,
    repeats: int | None = None,
    split: str | None = None,
    top: int | str = 100,
    seed: int = 0,
    *,
    folds: int | None = None,
    cutoff: Any = None,
    cold: str = "skip",
    negatives: Any = None,
    metrics: str | Sequence[str] | None = None,
    fill: bool = False,
    exact: bool | None = None,
    test: Any = None,
    valid: Any = None,
    per_split: bool = False,
    differences: bool = False,
    memory: Memory = None,
    distributed: Any = False,
) -> pd.DataFrame:
    """Hold some links out, and measure how well each index finds them.

    Args:
        graph: The whole graph or, with `test`, its training part. Or a dict of graphs by name; then
            `test` and `valid` are dicts too, and `negatives` and `cutoff` may be.
        indices: The indices or models to compare, or a dict of them by label; by default, a set that suits
            the graph. A model that has learned from links that are held out is fitted again without them.
            A table of source, target and score, such as another tool's lists, is an index too.
        probe: The fraction of the links to hold out; 0.1 by default.
        repeats: The number of splits; 20 by default, or 3 on a large graph.
        split: "random", "connected", "time", or "last" for each source's latest link. The default is "time"
            if the links have times, else "random".
        top: The length of the list for precision, or "probe" for the number of probe links.
        seed: Fixes the splits and any sample of negatives.
        folds: Cross-validate over this many folds, instead of `probe` and `repeats`.
        cutoff: Split by time at this number or date, instead of by `probe`. Only earlier events train.
        cold: "skip" leaves out the pairs that have an end with no training link, and "keep" judges them.
            A fixed split with given negatives always keeps them.
        negatives: "uniform" (the default), "degree", a number to draw or, with `test`, the pairs.
        metrics: Names such as "auc,recall@10".
        fill: Whether the per-node metrics judge the very lists of `recommend(fill=True)`.
        exact: Whether the AUC counts all negatives or a sample; by default the cost decides.
        test: The probe links of a fixed split. Rows whose 0/1 `label` is 0 are its default negatives.
        valid: Its validation links, which join the training graph as by `Graph.with_edges`.
        per_split: Whether to give a row for each split, instead of their mean.
        differences: Whether to add each index's difference from the best, with a paired 95% interval.
        memory: The most memory to use, such as "4G".
        distributed: As in `score`.

    Returns:
        A row for each graph and index, with the mean of each metric and, over several splits, its standard
        deviation. The protocol and the counts of skipped pairs are in `.attrs`.

    >>> ring = Graph([(i, (i + step) % 40) for i in range(40) for step in (1, 2, 3)])
    >>> evaluate(ring, ["cn", "pa"], repeats=5).auc.gt(0.9).tolist()
    [True, False]
    """
    options = Options(
        probe=probe,
        repeats=repeats,
        split=split,
        top=top,
        seed=seed,
        folds=folds,
        cutoff=cutoff,
        cold=cold,
        negatives=negatives,
        metrics=metrics,
        fill=fill,
        exact=exact,
        test=test,
        valid=valid,
        per_split=per_split,
        differences=differences,
    )
    workers = Workers.of(distributed)
    if isinstance(graph, Mapping):
        table = evaluate_each(graph, indices, options, memory, workers)
    else:
        table = Evaluation(graph, indices, options, memory).run(workers)
    return pd.DataFrame() if table is None else table.dropna(axis="columns", how="all")
