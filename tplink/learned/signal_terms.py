"""The terms of a score of `stack`: what each signal adds to its log odds, by topic."""

import re
from collections.abc import Callable

import torch
from torch import Tensor

from tplink.core.adjacency import FORWARD, IN, OUT
from tplink.core.pairs import Pairs
from tplink.errors import counted
from tplink.indices.local import ResourceAllocation
from tplink.indices.paths import L3
from tplink.indices.terms import X_NAME, Y_NAME, Terms, Topic
from tplink.learned import calibration, topics
from tplink.learned.groups.directions import turned_round
from tplink.learned.meanings import meaning_of
from tplink.learned.signals import ENDS

BASELINE = "baseline for any pair"
BASELINE_MEANING = "The starting point. It is low because few of all pairs are missing links."
DrawChance = Callable[[dict[str, Tensor]], Tensor]


def _parts_of_draw_chance(signals: dict[str, Tensor], draw_chance: DrawChance) -> tuple[Tensor, Tensor]:
    """Return the chance of drawing a pair whose signals are all 0, and what each signal adds to it, [S]."""
    values = torch.cat(list(signals.values()))
    one_at_a_time = torch.cat([values.diag(), torch.zeros_like(values).unsqueeze(1)], dim=1)
    chances = draw_chance(dict(zip(signals, one_at_a_time)))
    return chances[-1], (chances[:-1] - chances[-1]).clamp(min=0)


def _contributions(signals: dict[str, Tensor], shapley: Tensor, draw_chance: DrawChance) -> Tensor:
    """Return what each signal adds to the log odds before calibration, [S].

    Negatives are drawn mostly among pairs with short paths, so the trees learn only what the signals say
    beyond that. The rest of the evidence is in the chance of drawing the pair, which enters through the
    offset and as the trees' last input. The signals that raise that chance share both in proportion.
    """
    least, raised_by = _parts_of_draw_chance(signals, draw_chance)
    raised = raised_by.sum()
    if raised == 0:
        return shapley[:-2]
    return shapley[:-2] + ((raised / least).log1p() + shapley[-2]) * raised_by / raised


def _calibrated(contributions: Tensor, log_ratio: Tensor) -> Tensor:
    """Scale the contributions by as much as calibration stretches the way from baseline to score."""
    total = contributions.sum()
    if total == 0:
        return contributions
    return contributions * (calibration.log_odds(log_ratio) - calibration.log_odds(log_ratio - total)) / total


def _simple_paths(pair: Pairs, parts: list[Terms]) -> list[Terms]:
    """Keep the paths that count and visit no node twice."""
    kept = []
    for part in parts:
        assert part.inner is not None
        is_kept = (part.values > 0) & ((part.inner != pair.x) & (part.inner != pair.y)).all(1)
        kept.append(part._replace(values=part.values[is_kept], inner=part.inner[is_kept]))
    return kept


def _shared_partners(pair: Pairs) -> Topic:
    """Return that topic with its paths, which in a directed graph may run in any direction."""
    searches = [(FORWARD, pair)]
    if pair.graph.directed:
        searches += [(OUT, pair), (IN, pair), (FORWARD, turned_round(pair))]
    paths = [
        part if ends is pair else part._replace(arrows="←←")
        for direction, ends in searches
        for part in ResourceAllocation(power=0, paths=direction).terms(ends)
        if part.inner is not None
    ]
    node_rank = pair.graph.node_rank(pair.graph.name_rank)  # the same for a node and its twin
    partners = {
        rank for part in paths if part.inner is not None for rank in node_rank[part.inner[:, 0]].tolist()
    }
    return topics.SHARED_PARTNERS._replace(label=counted(len(partners), "shared partner"), paths=tuple(paths))


def _for_pair(topic: Topic, pair: Pairs) -> Topic:
    """Add to a topic the facts about this pair that a reader would ask for."""
    graph = pair.graph
    if topic == topics.SHARED_PARTNERS:
        return _shared_partners(pair)
    if topic == topics.THREE_STEPS:
        paths = _simple_paths(pair, L3(power=0).terms(pair))
        count = sum(len(part.values) for part in paths)
        return topic._replace(label=f"{counted(count, 'path')} of three steps", paths=tuple(paths))
    if topic == topics.DEGREES:
        kx, ky = int(pair.kx), int(pair.ky)
        if graph.directed:
            return topic._replace(label=f"{counted(kx, 'link')} out of {X_NAME}, and {ky:,} into {Y_NAME}")
        return topic._replace(label=f"{X_NAME} has {counted(kx, 'partner')}, and {Y_NAME} has {ky:,}")
    if topic == topics.LINK_BACK:
        verb = "links" if turned_round(pair).linked.item() else "does not link"
        return topic._replace(label=f"{Y_NAME} {verb} to {X_NAME}")
    return topic


def signal_terms(
    pair: Pairs,
    signals: dict[str, Tensor],
    shapley: Tensor,
    offset: Tensor,
    by_time: bool,
    draw_chance: DrawChance,
) -> list[Terms]:
    """Turn the Shapley values of one pair's signals into terms that add up to the log odds of its score.

    `shapley` ends with two more values: that of the chance of drawing the pair, and the trees' mean.
    """
    contributions = _contributions(signals, shapley, draw_chance)
    log_ratio = offset + shapley.sum()
    log_odds = log_ratio
    if not by_time:
        log_odds = calibration.log_odds(log_ratio)
        contributions = _calibrated(contributions, log_ratio)
    parts = [Terms(log_odds - contributions.sum(), labels=[BASELINE], meanings=[BASELINE_MEANING])]

    x_is_first = bool(pair.graph.pair_space.canonical(pair.x, pair.y)[0] == pair.x)
    ends = dict(zip(ENDS, (X_NAME, Y_NAME) if x_is_first else (Y_NAME, X_NAME)))

    def with_ends(text: str) -> str:
        """Put the marks for the names of x and y in place of "first" and "second"."""
        return re.sub(rf"\b({'|'.join(ENDS)})\b", lambda end: ends[end[0]], text)

    labels = [with_ends(f"{name} = {float(value):.4g}") for name, value in signals.items()]
    meanings = list(map(meaning_of, signals))
    for topic in dict.fromkeys(meaning.topic for meaning in meanings):
        members = [number for number, meaning in enumerate(meanings) if meaning.topic == topic]
        parts.append(
            Terms(
                torch.stack([contributions[number] for number in members]),
                labels=[labels[number] for number in members],
                meanings=[with_ends(meanings[number].text) for number in members],
                topic=None if topic is None else _for_pair(topic, pair),
            )
        )
    return parts
