"""Count a trial's negatives against its probe links: all of them, or a sample."""

import math

import numpy as np
import torch
from torch import Tensor

from tplink.evaluation.negatives import all_negatives, drawn_negatives, reach_on
from tplink.evaluation.rank_counts import Tally
from tplink.evaluation.trial import Trial
from tplink.scoring.job import BYTES_PER_SCORED_PAIR, Job

SAMPLING_ERROR = 0.001
FIRST_SAMPLE = 20_000
BATCH_PAIRS = {"cpu": 2**19}  # stays in the cache


def against_all(trial: Trial, job: Job) -> list[Tally]:
    """Return a tally for each index. Pairs too far apart to score count as 0 without being computed."""
    graph = job.graph
    indices = job.indices
    tallies: dict[int, Tally] = {}
    for reach in sorted({reach_on(graph, index) for index in indices}):
        numbers = [number for number, index in enumerate(indices) if reach_on(graph, index) == reach]
        some = job.using(*(indices[number] for number in numbers))
        workspace = some.prepare(graph.side(False), None, 64 * len(trial.x) * len(numbers))
        scores = some.score_batches(trial.x, trial.y, workspace)
        tallies.update(zip(numbers, map(Tally, scores.T)))
        size = min(
            workspace // (2 * BYTES_PER_SCORED_PAIR + 16 * len(numbers)),
            BATCH_PAIRS.get(graph.device.type, 2**62),
        )
        for x, y in all_negatives(trial, reach, max(size, 1), workspace):
            for number, negatives in zip(numbers, some.score_batches(x, y, workspace).T):
                tallies[number].add(negatives)
    for tally in tallies.values():
        tally.add_zeros_up_to(trial.negatives)
    return [tallies[number] for number in range(len(indices))]


def sampling_error(tally: Tally) -> float:
    """Return the standard error of an AUC that is estimated from sampled negatives."""
    return tally.auc_spread() / math.sqrt(tally.count)


def against_sample(
    trial: Trial, job: Job, matched: bool, random: np.random.Generator
) -> tuple[list[Tally], Tensor]:
    """Draw negatives until the standard error of each index's AUC is below SAMPLING_ERROR.

    Return a tally for each index, and the scores [indices, 2P] of the P probe links and of P negatives.
    """
    links = len(trial.x)
    size = FIRST_SAMPLE
    x, y = drawn_negatives(trial, matched, max(size, links * matched), random)
    first = job.scores(torch.cat([trial.x, x]), torch.cat([trial.y, y])).T
    unsure = [(index, Tally(scores[:links])) for index, scores in zip(job.indices, first)]
    tallies = [tally for _, tally in unsure]
    scores = first[:, links:]
    while True:
        for (_, tally), negatives in zip(unsure, scores):
            tally.add(negatives)
        if not (unsure := [pair for pair in unsure if sampling_error(pair[1]) >= 0.99 * SAMPLING_ERROR]):
            return tallies, first[:, : 2 * links]
        x, y = drawn_negatives(trial, matched, size := 2 * size, random)
        scores = job.using(*(index for index, _ in unsure)).scores(x, y).T
