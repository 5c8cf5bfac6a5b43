"""The options beyond plain scores and lists, each through Python and as a whole command.

The graph gets text names, random ratings and times, and 32 random features for each node. A command's table
must equal Python's.
"""

import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.whole_runs import command
from benchmarks.workload import WEIGHTS, bipartite_workload, make_workload, markdown, timed

FEATURES = 32
SOME_NODES = 100
NEW_LINKS = 5  # of each new node


def _write_inputs(work, folder):
    """Write the files that the jobs read. Return some sources, and a table of new nodes."""
    random = np.random.default_rng(0)
    prefixes = "ui" if work.bipartite else "nn"
    ends = {
        end: prefix + pd.Series(ids).astype(str)
        for end, prefix, ids in zip(["source", "target"], prefixes, work.edges.T)
    }
    count = len(work.edges)
    links = pd.DataFrame(
        {**ends, "weight": WEIGHTS["ratings"](random, count), "time": random.permutation(count)}
    )
    links.to_csv(folder / "graph.csv", index=False)
    names = pd.unique(pd.concat(ends.values()))
    pd.DataFrame(random.random((len(names), FEATURES)).round(3), pd.Index(names, name="node")).add_prefix(
        "f"
    ).to_csv(folder / "features.csv")
    nodes = random.choice(links.source.unique(), SOME_NODES, replace=False).tolist()
    (folder / "nodes.txt").write_text("\n".join(nodes))
    new = pd.DataFrame({"source": [f"new{i // NEW_LINKS}" for i in range(NEW_LINKS * SOME_NODES)]})
    new["target"] = random.choice(links.target.to_numpy(), len(new))
    new.to_csv(folder / "new.csv", index=False)
    return nodes, new


def _jobs(tp, is_bipartite, folder, nodes, new, pair):
    """Yield each job: its command with GRAPH for the file, the options that load it, and its call."""
    x, y = pair
    some = f"--nodes {folder}/nodes.txt"
    cheap = "cra" if is_bipartite else "ra"

    def reported(graph):
        table = tp.predict(graph, details=True)
        tp.report(graph, table, folder / "page.html")
        return table

    yield "predict GRAPH", {}, tp.predict
    yield "predict GRAPH --weight", {"weight": True}, tp.predict
    yield "predict GRAPH --per-node 2", {}, lambda g: tp.predict(g, per_node=2)
    yield "predict GRAPH --keep-links", {}, lambda g: tp.predict(g, keep_links=True)
    yield f"predict GRAPH --details --report {folder}/page.html", {}, reported
    yield f"recommend GRAPH -i {cheap} --details", {}, lambda g: tp.recommend(g, cheap, details=True)
    yield f"recommend GRAPH {some}", {}, lambda g: tp.recommend(g, nodes=nodes)
    yield f"recommend GRAPH --new {folder}/new.csv", {}, lambda g: tp.recommend(g, new=new)
    yield f"recommend GRAPH -i pagerank {some}", {}, lambda g: tp.recommend(g, "pagerank", nodes=nodes)
    yield "recommend GRAPH -i popular", {}, lambda g: tp.recommend(g, "popular")
    yield f"explain GRAPH {x} {y}", {}, lambda g: tp.explain(g, x, y, top=20)
    yield (
        f"evaluate GRAPH --time --split last -i {cheap} --metrics recall@10",
        {"time": True},
        lambda g: tp.evaluate(g, cheap, split="last", metrics="recall@10"),
    )
    if is_bipartite:
        yield "recommend GRAPH -i linkprop", {}, lambda g: tp.recommend(g, "linkprop")
        yield f"recommend GRAPH -i chebyshev {some}", {}, lambda g: tp.recommend(g, "chebyshev", nodes=nodes)
        yield "similar GRAPH", {}, tp.similar
    else:
        yield "predict GRAPH --directed", {"directed": True}, tp.predict
        yield (
            "predict GRAPH --time -i ra:halflife=1000",
            {"time": True},
            lambda g: tp.predict(g, "ra:halflife=1000"),
        )
        yield (
            f"predict GRAPH --node-features {folder}/features.csv -i feature_cosine",
            {"node_features": folder / "features.csv"},
            lambda g: tp.predict(g, "feature_cosine"),
        )


def _assert_same(written, table):
    """Compare all columns that hold numbers, but for the timings of an evaluation."""
    numbers = [title for title in table.select_dtypes("number") if title in written and title != "seconds"]
    assert numbers
    np.testing.assert_allclose(written[numbers].astype(float), table[numbers].astype(float), atol=1e-4)


def run(source, num_pairs, threads, is_bipartite=False):
    import tplink as tp

    logging.disable(logging.WARNING)
    work = bipartite_workload(source, 1) if is_bipartite else make_workload(source, 1, held_out_share=0)
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        nodes, new = _write_inputs(work, folder)

        def load(**options):
            return tp.load(folder / "graph.csv", bipartite=is_bipartite, device="cpu", **options)

        pair = tp.recommend(load(), nodes=nodes).iloc[0, :2].tolist()
        for text, options, call in _jobs(tp, is_bipartite, folder, nodes, new, pair):
            graph_file = f"{folder}/graph.csv --device cpu {'--bipartite' * is_bipartite}"
            _, whole, _ = command(f"{text.replace('GRAPH', graph_file)} -o {folder}/out.parquet", threads)
            graph = load(**options)
            table, seconds = timed(lambda graph=graph, call=call: call(graph))
            _assert_same(pd.read_parquet(folder / "out.parquet"), table)
            shown = text.replace(" GRAPH", "").replace(f"{folder}/", "").replace(" ".join(pair), "X Y")
            rows.append([f"`{shown}`", f"{seconds:.2g}", f"{whole:.1f}"])
            print(*rows[-1], sep="  ", flush=True)
    return "\n\n" + markdown(["job", "Python s", "whole command s"], rows)


def run_bipartite(source, num_pairs, threads):
    return run(source, num_pairs, threads, is_bipartite=True)
