"""What a measured tool is, and tplink as one.

A tool is built from a Workload. `score` returns one value for each pair; `predict` and `recommend` return
(source, target, score) arrays; `evaluate` returns AUC and precision. `forget` drops all that calls prepared.
"""

from typing import ClassVar

import numpy as np

from benchmarks.workload import TOP_OVERALL, TOP_PER_NODE

NEGATIVES = 50_000  # about as many as tplink draws for a standard error of 0.001


class Tool:
    scores: ClassVar = ()  # the indices that it has
    ranks: ClassVar = ()

    def __init__(self, work, threads):
        self.work, self.threads, self.prepared = work, threads, {}

    @classmethod
    def takes(cls, work):
        return True

    def has(self, kind, index):
        name = index.partition(":")[0]
        return (kind in ("predict", "recommend") or name in self.scores) and (
            kind == "score" or name in self.ranks
        )

    def once(self, key, build):
        if key not in self.prepared:
            self.prepared[key] = build()
        return self.prepared[key]

    def forget(self):
        self.prepared.clear()

    def auc(self, index):
        """On the split that tplink draws; also the tool on the training graph, and the probe links."""
        train, probe = self.work.split()
        tool, x = type(self)(train, self.threads), train.uniform_pairs(NEGATIVES, seed=1)
        links = self.work.keys(self.work.edges)
        keys = self.work.keys(x)
        x = x[links[np.searchsorted(links, keys).clip(max=len(links) - 1)] != keys]
        scores = np.asarray(tool.score(index, np.concatenate([probe, x]))).astype(np.float32)  # ties survive
        negatives, positives = np.sort(scores[len(probe) :]), np.sort(scores[: len(probe)])
        beaten = sum(np.searchsorted(negatives, positives, side) for side in ("left", "right"))
        return beaten.mean() / (2 * len(x)), tool, probe

    def evaluate(self, index):
        auc, tool, probe = self.auc(index)
        listed = np.stack(tool.predict(index)[:2], axis=1)
        return np.array([auc, np.isin(self.work.keys(listed), self.work.keys(probe)).sum() / TOP_OVERALL])


class Tplink(Tool):
    def __init__(self, work, threads, device="cpu"):
        import torch

        import tplink

        super().__init__(work, threads)
        torch.set_num_threads(threads)
        self.tp, self.device = tplink, device
        self.graph = tplink.Graph(
            work.edges,
            work.num_nodes,
            bipartite=work.bipartite,
            weights=work.weights,
            directed=work.directed,
            device=device,
        )

    def has(self, kind, index):
        return True

    def forget(self):
        self.graph = self.graph.with_topology(self.graph.topology.to(self.graph.device))

    def score(self, index, pairs):
        return self.tp.score(self.graph, pairs, index)

    def predict(self, index):
        return tuple(
            column.to_numpy() for _, column in self.tp.predict(self.graph, index, TOP_OVERALL).items()
        )

    def recommend(self, index):
        lists = self.tp.recommend(self.graph, index, TOP_PER_NODE)
        return tuple(column.to_numpy() for _, column in lists.items())

    def similar(self, index):
        lists = self.tp.similar(self.graph, index, top=TOP_PER_NODE)
        return tuple(column.to_numpy() for _, column in lists.items())

    def evaluate(self, index):
        table = self.tp.evaluate(self.graph, index, repeats=1, cold="keep", exact=False)  # as the peers do
        return table[["auc", "precision"]].to_numpy()[0]
