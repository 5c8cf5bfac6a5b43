"""Starting a job. Its indices are fitted once, by one process, and every shard receives the outcome."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from tplink import __version__
from tplink.distributed.checkpoint import Shard, digest
from tplink.distributed.workers import Workers
from tplink.graph.graph import Graph
from tplink.indices import Index, resolve_index
from tplink.indices.base import Workload
from tplink.indices.fitting import Fit, Learned, Trainable, fit_index
from tplink.runtime.memory import Memory
from tplink.scoring.job import Job
from tplink.scoring.model import Model, model_of
from tplink.scoring.requests import Requested


def fit_as_arrays(fit: Fit) -> Shard:
    """Return a fit as arrays to store or send."""
    facts, vectors = fit.learned or (None, None)
    text = json.dumps({"index": str(fit.index), "facts": facts})
    arrays = {"fit": np.frombuffer(text.encode(), np.uint8)}
    return arrays if vectors is None else {**arrays, "node_vectors": vectors}


def fit_from_arrays(arrays: Shard, kind: str) -> Fit:
    """Return the fit that `fit_as_arrays` stored."""
    stored = json.loads(arrays["fit"].tobytes())
    learned = None if stored["facts"] is None else Learned(stored["facts"], arrays.get("node_vectors"))
    return Fit(resolve_index(stored["index"], kind, ranking=False), learned)


def _identity(requested: Requested) -> str:
    """Return a text that tells an index or a model from any other."""
    if not isinstance(requested, Model):
        return str(requested)
    return digest(*fit_as_arrays(requested.fit).values(), *map(_hashed, requested.node_names))


def _hashed(names: pd.Index) -> np.ndarray:
    """Return a hash of each name."""
    return pd.util.hash_array(names.to_numpy(), categorize=False)


def _graph_digest(graph: Graph) -> str:
    """Return a text that tells a graph from any other, by all that a score or a split can depend on."""
    topology = graph.topology
    parts: list[Any] = [*topology.csr, topology.name_rank, topology.num_sources, graph.times]
    parts += [_hashed(side.index) for side in graph.names]
    if topology.directed:
        parts.append("directed")
    if graph.weights is not None:
        parts += ["weights", graph.weights]
    if topology.events is not None:
        parts += ["events", *topology.events]
    features = topology.node_features
    if isinstance(features, np.ndarray):
        parts += ["features", features]
    elif features is not None:
        parts += ["sparse features", features.shape, features.indptr, features.indices, features.data]
    return digest(*parts)


def name_job(workers: Workers, graph: Graph, requested: Sequence[Requested], *request: Any) -> None:
    """Tell the workers which job this is, by a digest of the graph, the indices and the other options."""
    if workers.uses_shards:
        of_graph = _graph_digest(graph)
        workers.begin(
            digest(__version__, of_graph, graph.device.type, list(map(_identity, requested)), *request)
        )


def fit_once(graph: Graph, requested: Requested, memory: Memory, workers: Workers) -> Requested:
    """Turn an index that needs fitting into its model. Of all the workers, only one trains."""
    if not isinstance(requested, Trainable):
        return requested

    def train() -> Fit:
        """Fit the index in this process."""
        return fit_index(requested, graph.topology, memory)

    if workers.uses_shards:
        outcome = fit_from_arrays(
            workers.once(str(requested), lambda: fit_as_arrays(train())), graph.topology.kind
        )
    else:
        outcome = train()
    return model_of(graph, requested, outcome, with_sample=False)


def job_on(graph: Graph, fitted: Sequence[Requested], memory: Memory, workers: Workers) -> Job:
    """Return the job of formulas and models on a graph."""
    indices = [one.scorer(graph) if isinstance(one, Model) else one for one in fitted]
    return Job(graph.topology, indices, memory, workers)


def with_plan(job: Job, workload: Callable[[], Workload]) -> Job:
    """Fix how the job is cut, and each choice of method that its indices would make, for all its shards."""
    if not job.workers.uses_shards:
        return job
    choices = job.workers.plan(lambda: [index.choices(job.graph, workload()) for index in job.indices])
    indices: list[Any] = list(job.indices)
    settled: list[Index] = [
        dataclasses.replace(index, **own) if own else index for index, own in zip(indices, choices)
    ]
    return job.using(*settled)
