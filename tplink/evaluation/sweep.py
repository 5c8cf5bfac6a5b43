"""`sweep`: evaluate each value of an index's parameter, or each fraction of held-out links."""

import dataclasses
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import islice
from typing import Any

import pandas as pd

from tplink.errors import TplinkError, quote
from tplink.evaluation.api import evaluate
from tplink.evaluation.compared import SomeCompared, labelled_indices
from tplink.evaluation.limits import MOST_SWEEP_VALUES
from tplink.evaluation.splits import probe_fraction
from tplink.evaluation.usual import usual_indices
from tplink.graph.graph import Graph, require_graph
from tplink.indices.registry import parse_setting
from tplink.runtime.entry import public
from tplink.runtime.notes import notes_once
from tplink.scoring.model import Model

VARIES_WITH_PROBE = ["probe", "cold_links", "cold_negatives", "cold_share", "empty_splits"]
FORMS = "such as beta=0:2:0.1 (from, to, step) or beta=0.4,0.9"


def _steps(text: str) -> list[str]:
    """List the values of a range, and at most one past the limit. In decimal, 0.1 three times is 0.3."""
    try:
        first, last, step = map(Decimal, text.split(":"))
        count = int((last - first) // step) + 1 if (last - first) / step >= 0 else 0
        return [str(first + step * i) for i in range(min(count, MOST_SWEEP_VALUES + 1))]
    except (ArithmeticError, ValueError):
        raise TplinkError(f"cannot sweep over {quote(text)}; write a range {FORMS}") from None


def _parse(over: str | Mapping[str, Iterable[Any]]) -> tuple[str, list[str]]:
    """Return the name of the swept parameter, and its values as texts."""
    if (
        isinstance(over, Mapping)
        and len(over) == 1
        and isinstance(given := next(iter(over.values())), Iterable)
    ):
        name = str(next(iter(over)))
        values = [str(value) for value in islice(given, MOST_SWEEP_VALUES + 1)]
    elif isinstance(over, str) and "=" in over:
        name, _, text = over.partition("=")
        values = _steps(text) if ":" in text else text.split(",")
    else:
        raise TplinkError(f"over must be one parameter and its values, {FORMS}; not {quote(over)}")
    if not 0 < len(values) <= MOST_SWEEP_VALUES:
        raise TplinkError(
            f"a sweep takes 1 to {MOST_SWEEP_VALUES:,} values, but {quote(over)} has"
            f" {'more' if values else 'none'}"
        )
    return name.strip(), list(dict.fromkeys(values))


def _probe_fraction(text: str) -> float:
    """Read one value of a sweep over `probe`."""
    try:
        return probe_fraction(float(text), None)
    except ValueError:
        raise TplinkError(f"probe must be a share between 0 and 1, not {quote(text)}") from None


@public
def sweep(
    graph: Graph,
    indices: SomeCompared = None,
    over: str | Mapping[str, Iterable[Any]] = "beta=0:2:0.1",
    **options: Any,
) -> pd.DataFrame:
    """Evaluate each value of one parameter. All values meet the same splits and negatives.

    Args:
        graph: The graph.
        indices: As in `evaluate`.
        over: The parameter and up to 1,000 values: "beta=0:2:0.1" (from, to, step), "side=source,target",
            "probe=0.1:0.6:0.1", or a dict such as {"beta": [0, 1]}.
        options: Any other arguments of `evaluate`, such as `cold` and `repeats`.

    Returns:
        The table of `evaluate`, with a row for each index and value, and a column for the parameter.

    >>> sweep(Graph([(i, (i + 1) % 20) for i in range(20)]), "pic", "beta=0:1:0.5").beta.tolist()
    [0.0, 0.5, 1.0]
    """
    require_graph(graph)
    if options.get("per_split"):
        raise TplinkError("a sweep has no per_split; pass the settings to evaluate, as in 'pic:beta=0.5'")
    name, texts = _parse(over)
    if indices is None and name == "probe":
        indices = usual_indices(graph.topology)
    labelled = labelled_indices(graph, indices)
    labels = list(labelled)
    chosen: list[Any] = list(labelled.values())
    if name == "probe":
        if any(options.get(option) is not None for option in ("probe", "folds", "cutoff", "test")):
            raise TplinkError(
                "a sweep of probe makes its own splits, so it cannot go with probe, folds or test,"
                " nor with cutoff"
            )
        fractions = list(map(_probe_fraction, texts))
        with notes_once():
            tables = [evaluate(graph, labelled, **{**options, "probe": fraction}) for fraction in fractions]
        if tables[0].empty:  # another process gets the result
            return tables[0]
        # A split by time may hold out another fraction than was asked for.
        rows = [table.assign(probe=table.attrs["probe"]) for table in tables]
        table = pd.concat(rows).sort_index(kind="stable")
        protocol = dict(tables[0].attrs)
        for key in VARIES_WITH_PROBE:
            protocol[key] = [one.attrs[key] for one in tables]
    elif any(isinstance(one, pd.DataFrame) for one in chosen):
        raise TplinkError(f"a table of scores has no parameter {quote(name)}; compare it by evaluate")
    else:
        # A model was fitted with one value of the parameter, so its index is what can be varied.
        varied = [one.fit.index if isinstance(one, Model) else one for one in chosen]
        settings: list[tuple[str, Any, Any]] = [
            (label, index, parse_setting(type(index), f"{name}={text}")[1])
            for label, index in zip(labels, varied)
            for text in texts
        ]
        variants = [dataclasses.replace(index, **{name: value}) for _, index, value in settings]
        if (found := evaluate(graph, variants, **options)).empty:
            return found
        table = found.set_index("index").loc[list(map(str, variants))].reset_index()
        protocol = found.attrs
        table = table.assign(
            index=[label for label, *_ in settings], **{name: [value for *_, value in settings]}
        )
    table = table[["index", name, *(title for title in table if title not in ("index", name))]]
    table = table.reset_index(drop=True)
    table.attrs = {key: value for key, value in protocol.items() if key != "curves"} | {"over": name}
    return table
