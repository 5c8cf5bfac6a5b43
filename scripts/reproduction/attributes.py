"""Measure what auto and stack gain from the times, the directions and the weights of links."""

import tplink as tp
from benchmarks.workload import locate

# Each section's graphs are in the subfolder of its name.
SECTIONS = {
    "temporal": ["collegemsg", "email-eu-core", "bitcoin-alpha"],
    "directed": ["baywet", "everglades", "celegans", "polblogs"],
    "weighted": ["usair97", "celegans", "netscience", "usairport2010"],
}


def graphs_of(section, data):
    return [name for name in SECTIONS[section] if locate(name, data / section)]


def with_times(file, options):
    """There is only one split by time, so stack is trained with several seeds."""
    graph = tp.load(file, time="time")
    stacks = [f"stack:seed={options['seed'] + run}" for run in range(options["repeats"])]
    by_time = tp.evaluate(graph, [*stacks, "auto:metric=precision"], exact=False)
    past, future = tp.split(graph, method="time")
    timeless = tp.Graph(past.to_pandas()[["source", "target"]])
    without = tp.evaluate(timeless, stacks, test=future, exact=False)
    return {
        "stack": by_time.precision[: len(stacks)].mean(),
        "without times": without.precision.mean(),
        "auto": by_time.precision.iloc[-1],
        "stack AUC": by_time.auc[: len(stacks)].mean(),
        "AUC without times": without.auc.mean(),
    }


def with_directions(file, options):
    indices = ["stack", "auto", "pic"]
    table = tp.evaluate(tp.load(file, directed=True), indices, metrics="auc", exact=False, **options)
    return dict(zip(indices, table.auc))


def with_weights(file, options):
    """Splits depend only on the names, so both graphs get the same ones."""
    weighted, plain = (
        tp.evaluate(tp.load(file, weight=weight), "stack", exact=False, **options).iloc[0]
        for weight in ("weight", None)
    )
    return {
        "AUC": weighted.auc,
        "AUC without weights": plain.auc,
        "precision": weighted.precision,
        "precision without weights": plain.precision,
    }


def measure(section, name, data, options):
    run = {"temporal": with_times, "directed": with_directions, "weighted": with_weights}[section]
    return run(locate(name, data / section), options)
