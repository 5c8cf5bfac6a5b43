"""Measure the accuracy of auto and stack, and how well the scores of stack are calibrated."""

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
from scipy.sparse import load_npz

import tplink as tp
from benchmarks.workload import add_data_option, locate, markdown
from reproduction import attributes, calibration
from reproduction.reproduce import SYNTHETIC, published
from tplink.learned.auto import candidates

BIPARTITE = ["enzyme", "ionchannel", "gpcr", "malaria"]  # the others are too small for stack
GRAPHS = [*(name for name in published("pic-auc").index if name not in SYNTHETIC), *BIPARTITE]
DEVELOPMENT = ["aids", "fwfb", "ce", "email", "hamster", "figeys", "gpcr"]
WITH_FEATURES = "citeseer with features"
SECTIONS = ["default", "papers", "citeseer", "calibration", *attributes.SECTIONS]


def best_single(table, metric):
    best = table[~table["index"].isin(["stack", "auto"])].sort_values(metric).iloc[-1]
    return {"best single": best[metric], "which": f"`{best['index']}`"}


def by_default_protocol(graph, options):
    indices = ["stack", "auto", *candidates(graph.topology)]
    table = tp.evaluate(graph, indices, metrics="auc", exact=False, **options)
    return {"stack": table.auc[0], "auto": table.auc[1], **best_single(table, "auc")}


def by_papers_protocol(name, graph, options):
    paper = "pmis" if graph.bipartite else "pic"
    protocol = {"top": "probe"} if graph.bipartite else {"split": "connected"}
    stack = tp.evaluate(graph, "stack", cold="keep", **protocol, **options).iloc[0]
    row = {}
    for metric, title in [("auc", "AUC"), ("precision", "precision")]:
        row[f"stack {title}"] = stack[metric]
        row[f"published {title}"] = published(f"{paper}-{metric}").loc[name].astype(float).max()
    return row


def citeseer(name, data, options):
    folder = data / "heart"
    train, test = (np.loadtxt(folder / f"citeseer_{part}_pos.tsv", dtype=int) for part in ("train", "test"))
    features = load_npz(folder / "citeseer_features.npz") if name == WITH_FEATURES else None
    graph = tp.Graph(train, node_features=features)
    negatives = np.load(folder / "citeseer_heart_test_samples.npy")
    stacks = [f"stack:seed={options['seed'] + run}" for run in range(options["repeats"])]
    table = tp.evaluate(graph, [*stacks, *candidates(graph.topology)], test=test, negatives=negatives)
    return {"stack": table.mrr[: len(stacks)].mean(), **best_single(table[len(stacks) :], "mrr")}


def measure(job, data, options):
    """Measure one graph for one section, in a process with one thread."""
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    section, name = job
    print(section, name, file=sys.stderr)
    if section == "citeseer":
        return citeseer(name, data, options)
    if section in attributes.SECTIONS:
        return attributes.measure(section, name, data, options)
    graph = tp.load(locate(name, data), bipartite=name in BIPARTITE)
    if section == "calibration":
        return calibration.count_by_tenth(graph, options["seed"])
    if section == "papers":
        return by_papers_protocol(name, graph, options)
    return by_default_protocol(graph, options)


def graphs_of(section, data):
    """List the graphs of a section that are in the data folder."""
    if section == "citeseer":
        return ["citeseer", WITH_FEATURES] if locate("citeseer_test_pos", data) else []
    if section in attributes.SECTIONS:
        return attributes.graphs_of(section, data)
    return [name for name in GRAPHS if locate(name, data)]


def accuracy_table(rows, with_mean):
    table = pd.DataFrame.from_dict(rows, "index")
    if with_mean:
        table.loc["mean"] = table.mean(numeric_only=True)
    cells = table.map(
        lambda value: value if isinstance(value, str) else "" if np.isnan(value) else f"{value:.3f}"
    )
    return markdown(["graph", *table], cells.reset_index().values)


def main():
    parser = argparse.ArgumentParser(prog="scripts/accuracy", description=__doc__)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    add_data_option(parser)
    args = parser.parse_args()
    run = partial(measure, data=args.data, options={"repeats": args.repeats, "seed": args.seed})
    with ProcessPoolExecutor(args.processes, multiprocessing.get_context("spawn")) as pool:
        for section in args.sections:
            names = graphs_of(section, args.data)
            if not names:
                print(f"skipping {section}: its graphs are not in {args.data}", file=sys.stderr)
                continue
            rows = dict(zip(names, pool.map(run, [(section, name) for name in names])))
            if section == "calibration":
                table = calibration.table(rows, DEVELOPMENT)
            else:
                table = accuracy_table(rows, with_mean=section != "citeseer" and len(rows) > 1)
            print(f"### {section}\n\n{table}\n", flush=True)


if __name__ == "__main__":
    main()
