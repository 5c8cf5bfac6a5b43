"""Measure auto and stack against the best published figures, and the best single index in hindsight."""

import argparse
import logging
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import torch

import tplink as tp
from benchmarks.workload import add_data_option, locate, markdown
from reproduction.reproduce import SYNTHETIC, published
from tplink.learned.auto import candidates

BIPARTITE = ["enzyme", "ionchannel", "gpcr", "malaria"]
PIC = [name for name in published("pic-auc").index if name not in SYNTHETIC]


def best_single(table, metric):
    best = table[~table["index"].isin(["stack", "auto"])].sort_values(metric).iloc[-1]
    return {"best single": best[metric], "which": f"`{best['index']}`"}


def against_papers(name, graph, options):
    paper = "pmis" if graph.bipartite else "pic"
    options = {**options, **({"top": "probe"} if graph.bipartite else {"split": "connected"})}
    stack = tp.evaluate(graph, "stack", **options).iloc[0]
    singles = tp.evaluate(graph, ["auto", *candidates(graph.topology)], metrics="auc", exact=False, **options)
    best = {
        metric: published(f"{paper}-{metric}").loc[name].astype(float).max()
        for metric in ("auc", "precision")
    }
    figures = {"stack AUC": stack.auc, "published": best["auc"], "stack precision": stack.precision}
    return {
        **figures,
        "published ": best["precision"],
        "auto AUC": singles.auc[0],
        **best_single(singles, "auc"),
    }


def at_random(name, graph, options):
    table = tp.evaluate(graph, ["stack", *candidates(graph.topology)], metrics="auc", exact=False, **options)
    return {"stack": table.auc[0], **best_single(table, "auc")}


def citeseer(data, options):
    folder = data / "heart"
    train, test = (np.loadtxt(folder / f"citeseer_{part}_pos.tsv", dtype=int) for part in ("train", "test"))
    graph, negatives = tp.Graph(train), np.load(folder / "citeseer_heart_test_samples.npy")
    stacks = [f"stack:seed={options['seed'] + run}" for run in range(options["repeats"])]
    table = tp.evaluate(graph, [*stacks, *candidates(graph.topology)], test=test, negatives=negatives)
    return {"stack": table.mrr[: len(stacks)].mean(), **best_single(table[len(stacks) :], "mrr")}


def row(job, data, options):
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    section, name = job
    if name == "citeseer":
        found = citeseer(data, options)
    else:
        found = SECTIONS[section](name, tp.load(locate(name, data), bipartite=name in BIPARTITE), options)
    print(section, name, found, file=sys.stderr)
    return found


SECTIONS = {
    "PIC graphs": against_papers,
    "Bipartite graphs": against_papers,
    "Random splits": at_random,
    "Large": at_random,
}
JOBS = [
    ("Large", "enron"),
    *(("PIC graphs", name) for name in PIC),
    *(("Random splits", name) for name in PIC),
    *(("Bipartite graphs", name) for name in BIPARTITE),
    ("Fixed split", "citeseer"),
]


def main():
    parser = argparse.ArgumentParser(prog="scripts/accuracy", description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    add_data_option(parser)
    args = parser.parse_args()
    jobs = [job for job in JOBS if locate("citeseer_test_pos" if job[1] == "citeseer" else job[1], args.data)]
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn")) as pool:
        rows = dict(
            zip(
                jobs,
                pool.map(
                    partial(row, data=args.data, options={"repeats": args.repeats, "seed": args.seed}), jobs
                ),
            )
        )
    for section in dict.fromkeys(section for section, _ in jobs):
        table = pd.DataFrame.from_dict(
            {name: found for (where, name), found in rows.items() if where == section}, "index"
        )
        if len(table) > 4:
            table.loc["mean"] = table.mean(numeric_only=True)
        cells = table.map(
            lambda value: value if isinstance(value, str) else "" if np.isnan(value) else f"{value:.3f}"
        )
        print(f"### {section}\n\n{markdown(['graph', *table], cells.reset_index().values)}\n")


if __name__ == "__main__":
    main()
