"""Make a trial from the user's own split: test links, and perhaps validation links and negatives."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor

from tplink.core import ops
from tplink.core.csr import pack
from tplink.errors import TplinkError, counted
from tplink.evaluation.trial import Trial
from tplink.graph.carried import Carried
from tplink.graph.graph import Graph
from tplink.graph.growth import values_of_new_rows
from tplink.graph.inputs import link_table
from tplink.graph.values import as_floats
from tplink.ranking.top_k import first_of_each
from tplink.runtime.notes import log


def _flat(negatives: Any) -> tuple[Any, int | None]:
    """Turn negatives [P, K, 2] into plain pairs, and return P too. Plain pairs come back with None."""
    if isinstance(negatives, list | tuple) and np.ndim(negatives[:1]) == 3:
        if len({len(row) for row in negatives}) > 1:
            raise TplinkError("negatives: each test link must have the same number of its own")
        return [pair for row in negatives for pair in row], len(negatives)
    if getattr(negatives, "ndim", 0) != 3:
        return negatives, None
    if isinstance(negatives, Tensor) and len(negatives) == 2:
        return negatives.flatten(1), negatives.shape[1]
    if negatives.shape[2] != 2:
        raise TplinkError(
            f"negatives for each link must have the shape [P, K, 2], not {list(negatives.shape)}"
        )
    pairs = negatives.reshape(-1, 2)
    return pairs.T if isinstance(pairs, Tensor) else pairs, len(negatives)


def _without_weight_zero(train: Graph, test: Any) -> Any:
    """Drop the rows of a test table that weigh 0, which in a weighted graph are no links."""
    carried = Carried.of_table(test, link_table(test).titles)
    weights = values_of_new_rows(train.topology, carried, "weights", None)
    return test if weights is None else test[as_floats(weights) != 0]


def fixed_trial(
    train: Graph, test: Any, negatives: Any, valid: Any
) -> tuple[Graph, Trial, tuple[Tensor, Tensor] | None, dict[str, Any]]:
    """Make a trial of the caller's own test.

    Return the training graph with all named nodes, the trial, the ids of any given negatives, and the facts
    to add to the protocol.
    """
    negatives, rows = _flat(negatives)
    test, negatives, valid = (
        list(pairs) if isinstance(pairs, Iterator) else pairs for pairs in (test, negatives, valid)
    )
    given = {"test": test, "negatives": negatives, "valid": valid}
    graph = train.with_nodes_of({what: pairs for what, pairs in given.items() if pairs is not None})
    if valid is not None:
        graph = graph.with_edges(valid)
        log.info(
            "the training graph includes %s", counted(graph.num_edges - train.num_edges, "validation link")
        )
    if rows is None:  # a row with negatives of its own is a test link in any case
        test = _without_weight_zero(train, test)
    x, y = graph.distinct_pair_ids(test, "test")
    if not len(x):
        raise TplinkError("test is empty")
    if rows is None and len(once := first_of_each(pack(x.minimum(y), x.maximum(y)))) < len(x):
        log.warning(
            "merged %s that were listed again or in reverse", counted(len(x) - len(once), "test link")
        )
        x, y = x[once], y[once]
    if recurring := int(ops.linked(graph.topology.csr, x, y).sum()):
        log.warning(
            "%s of the %s are in the training graph too, which flatters an index",
            f"{recurring:,}",
            counted(len(x), "test link"),
        )
    trial = Trial.of(graph.topology, x, y)
    ends = None
    if negatives is not None:
        a, b = graph.distinct_pair_ids(negatives, "negatives")
        if not len(a) or rows not in (None, len(x)):
            raise TplinkError(
                f"negatives has {counted(rows or 0, 'row')}, but test has {counted(len(x), 'link')}"
            )
        if links := int(ops.linked(trial.known, a, b).sum()):
            log.warning("%s of the %s are training or test links", f"{links:,}", counted(len(a), "negative"))
        ends = (a.view(rows, -1), b.view(rows, -1)) if rows else (a, b)
    facts = {
        "validation_in_training": valid is not None,
        "validation_links": graph.num_edges - train.num_edges,
        "test_links_in_training": recurring,
    }
    return graph, trial, ends, facts
