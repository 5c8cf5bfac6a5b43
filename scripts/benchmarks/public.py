"""Accuracy and time on the fixed splits that others publish results for. On Gowalla, `implicit` runs too."""

import logging
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks.workload import locate, markdown, peak_megabytes, timed

TOP = 20
RECOMMENDERS = ["popular", "cosine:side=target", "plp", "linkprop", "stack", "chebyshev"]


def read_pairs(file):
    return pd.read_csv(file, sep="\t", header=None).to_numpy()


def implicit_models(threads):
    """The settings of each are the best of a few on a split of the training links."""
    from implicit.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import BM25Recommender

    als = {"factors": 256, "regularization": 60, "alpha": 40, "random_state": 0}
    return {
        "implicit ALS": partial(AlternatingLeastSquares, **als, num_threads=threads),
        "implicit ItemKNN": partial(BM25Recommender, K=300, num_threads=threads),
    }


def implicit_lists(new_model, links):
    from threadpoolctl import threadpool_limits

    matrix = sp.csr_matrix((np.ones(len(links)), tuple(links.T)))
    users = np.arange(matrix.shape[0])
    with threadpool_limits(1, "blas"):  # as implicit asks; it has threads of its own
        model = new_model()
        model.fit(matrix, show_progress=False)
        items, scores = model.recommend(users, matrix, N=TOP)
    lists = pd.DataFrame({"source": users.repeat(TOP), "target": items.ravel(), "score": scores.ravel()})
    return lists[lists.target >= 0]  # it pads short lists with -1


def gowalla(tp, source, threads):
    """Time the lists of all users, with all training, and then judge those very lists."""
    links, test = read_pairs(source), read_pairs(locate("gowalla_test", source.parent))
    graph = tp.Graph(links, bipartite=True, device="cpu")
    jobs = {f"`{index}`": partial(tp.recommend, graph, index, TOP) for index in RECOMMENDERS}
    jobs |= {name: partial(implicit_lists, model, links) for name, model in implicit_models(threads).items()}
    warm_up = tp.Graph(links[:60_000], bipartite=True, device="cpu")
    for index in RECOMMENDERS:
        tp.recommend(warm_up, index, TOP, nodes=[0])
    rows = []
    for name, job in jobs.items():
        graph.topology.remembered.clear()
        lists, seconds = timed(job)
        judged = tp.evaluate(graph, {name: lists}, test=test, metrics=f"recall@{TOP},ndcg@{TOP}").iloc[0]
        rows.append(
            [name, f"{judged[f'recall@{TOP}']:.4f}", f"{judged[f'ndcg@{TOP}']:.4f}", f"{seconds:.1f}"]
        )
    return markdown(["index", f"recall@{TOP}", f"NDCG@{TOP}", "seconds"], rows)


def with_negatives(tp, graph, indices, test, negatives, metric):
    rows = []
    for index in indices:
        table, seconds = timed(
            partial(tp.evaluate, graph, index, test=test, negatives=negatives, metrics=metric)
        )
        rows.append([f"`{index}`", f"{table[metric][0]:.4f}", f"{seconds:.1f}"])
    return markdown(["index", metric, "seconds"], rows)


def ddi(tp, source, threads):
    test, negatives = (read_pairs(locate(f"ddi_test_{part}", source.parent)) for part in ("pos", "neg"))
    graph = tp.Graph(read_pairs(source), device="cpu")
    return with_negatives(tp, graph, ["cn", "aa", "stack"], test, negatives, "hits@20")


def citeseer(tp, source, threads):
    folder = source.parent
    features = sp.load_npz(folder / "citeseer_features.npz")
    graph = tp.Graph(read_pairs(source), node_features=features, device="cpu")
    test = read_pairs(folder / "citeseer_test_pos.tsv")
    negatives = np.load(folder / "citeseer_heart_test_samples.npy")
    return with_negatives(tp, graph, ["ra", "feature_cosine", "stack"], test, negatives, "mrr")


SPLITS = {"gowalla_train": gowalla, "ddi_train_pos": ddi, "citeseer_train_pos": citeseer}


def run(source, num_pairs, threads):
    import torch

    import tplink as tp

    logging.disable(logging.WARNING)
    torch.set_num_threads(threads)
    table = SPLITS[source.name.partition(".")[0]](tp, source, threads)
    return f"peak of {peak_megabytes():,} MB so far\n\n{table}"
