"""The cells of the table: each index and job on one graph, in Python, by the peers, and as a command."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers import PEERS
from benchmarks.verify import assert_agrees
from benchmarks.whole_runs import command
from benchmarks.worker import WARM_PAIRS, Worker

JOBS = ["score 100", "score 1000000", "predict", "recommend", "evaluate"]
SCORE = "score 1000000"
HEADLINE = {SCORE: ["ra", "pic"], "predict": ["pic"], "recommend": ["ra", "pic"]}
# The indices of each job on each graph.
TABLE = {
    "yeast": {"score 100": ["ra"], "predict": ["pic", "stack"], "recommend": ["pic"], "evaluate": ["ra"]},
    "biogrid": {
        SCORE: ["cn", "ra", "aa", "jaccard", "lp", "pic"],
        "predict": ["ra", "pic", "stack"],
        "recommend": ["cn", "ra", "aa", "jaccard", "l3", "lp", "pic"],
        "evaluate": ["ra"],
    },
    "gowalla": {**HEADLINE, "recommend": ["cn", "ra", "aa", "l3", "pic"]},
    "blogcatalog": HEADLINE,
    "heavy-1M": HEADLINE,
    "clustered-1M": HEADLINE,
    "bip-gowalla": {SCORE: ["plp"], "recommend": ["cosine", "plp", "cra", "car", "pmis"]},
}
BIPARTITE_GRAPHS = ["enzyme", "bip-gowalla"]
MARGIN = 6  # a peer is stopped at so many times our seconds,
PIC_PAIRS_MARGIN = 40
LEAST_PATIENCE = 1.0  # but not before these seconds
LONGEST_COMMAND = 1  # seconds in Python; a longer job differs only by the start


class Cells:
    def __init__(self, work, threads, limit):
        self.work, self.threads, self.limit = work, threads, limit
        self.ours, self.folder = Worker("tplink", work, threads), tempfile.TemporaryDirectory()
        self.peers = [Worker(name, work, threads) for name, tool in PEERS.items() if tool.takes(work)]

    def close(self):
        for worker in [self.ours, *self.peers]:
            worker.process.shutdown()
        self.folder.cleanup()

    def _file(self, name, pairs):
        if not (path := Path(self.folder.name, f"{name}.tsv")).exists():
            pd.DataFrame(pairs()).to_csv(path, sep="\t", header=False, index=False)
        return path

    def _links(self):
        """A loop keeps an isolated node in the file."""
        if self.work.bipartite:
            return self.work.edges
        alone = np.flatnonzero(np.bincount(self.work.edges.ravel(), minlength=self.work.num_nodes) == 0)
        return np.concatenate([self.work.edges, np.stack([alone, alone], axis=1)])

    def _command(self, kind, index, num_pairs, expected):
        out, files = Path(self.folder.name, "out.tsv"), [self._file("graph", self._links)]
        if kind == "score":
            files.append(self._file(num_pairs, lambda: self.work.pairs[:num_pairs]))
        options = " --bipartite" if self.work.bipartite else ""
        if kind == "evaluate":
            options += " --repeats 1 --cold keep --no-exact"
        text = f"{kind} {' '.join(map(str, files))} -i {index} -o {out} --device cpu{options}"
        _, seconds, _ = command(text, self.threads)
        table = pd.read_csv(out, sep="\t", dtype={"score": float})
        columns = tuple(column.to_numpy() for _, column in table.items())
        got = table[["auc", "precision"]].to_numpy()[0] if kind == "evaluate" else columns
        assert_agrees(kind, index, expected, columns[2] if kind == "score" else got)
        return {"command_s": seconds}

    def _fastest_peer(self, kind, index, num_pairs, result, seconds):
        """Each is stopped once it is well behind us, or behind another."""
        margin = PIC_PAIRS_MARGIN if (kind, index) == ("score", "pic") else MARGIN
        patience, times = min(max(margin * seconds, LEAST_PATIENCE), self.limit), {}
        peers = [peer for peer in self.peers if peer.has(kind, index)]
        for peer in peers:
            job = kind, index, num_pairs, self.limit if num_pairs == WARM_PAIRS else patience
            theirs, first = peer.first(*job)
            if theirs is not None:
                assert_agrees(kind, index, result, theirs)
                is_close = num_pairs == WARM_PAIRS or first < 4 * min(times.values(), default=first)
                times[peer.name] = peer.steady(first, *job) if is_close else first
                patience = min(patience, max(1.2 * times[peer.name], LEAST_PATIENCE / 2))
        if not times:
            return {"peer": peers[-1].name, "peer_s": job[-1], "peer_stopped": True} if peers else {}
        name = min(times, key=times.get)
        return {"peer": name, "peer_s": times[name], "peer_stopped": False}

    def measure(self, index, job, with_command):
        kind, _, count = job.partition(" ")
        num_pairs = int(count or 0)
        index = "pic:beta=0.4" if index == "pic" and kind in ("predict", "recommend") else index
        result, first = self.ours.first(kind, index, num_pairs, self.limit)
        if result is None:
            return {"python_s": first, "stopped": True}
        seconds = self.ours.steady(first, kind, index, num_pairs, self.limit)
        cell = {"python_s": seconds, **self._fastest_peer(kind, index, num_pairs, result, seconds)}
        if cell.get("peer_stopped", True):
            self.ours.check_alone(kind, index, result)
        if with_command and max(seconds, first * (num_pairs == WARM_PAIRS)) < LONGEST_COMMAND:
            cell.update(self._command(kind, index, num_pairs, result))
        return cell
