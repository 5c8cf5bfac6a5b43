"""The weights that an index gives to links: the graph's own, faded with age and raised to a power."""

import math
import re

from torch import Tensor

from tplink.core import ops
from tplink.core.events import Events
from tplink.core.topology import WEIGHT, Topology
from tplink.errors import TplinkError, quote
from tplink.runtime.notes import log

# A score multiplies up to four weights, and its bounds square some of them. All that must fit a float64.
LEAST_WEIGHT = 1e-60
LARGEST_WEIGHT = 1e60
FEWEST_HALFLIVES, MOST_HALFLIVES = 0.01, 900  # in the span of the times, if their units agree
SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 7 * 86_400, "y": 365.25 * 86_400}

Halflife = float | str | None


def halflife_as_number(halflife: Halflife) -> float | None:
    """Return a half-life in the unit of the times. A text such as 30d gives seconds."""
    if halflife is None:
        return None
    number = math.nan
    if not isinstance(halflife, str):
        number = float(halflife)
    elif match := re.fullmatch(rf"(\d+\.?\d*|\.\d+)\s*({'|'.join(SECONDS)})?", halflife.strip().lower()):
        number = float(match[1]) * SECONDS[match[2] or "s"]
    if not 0 < number < math.inf:
        raise TplinkError(
            f"halflife must be a number above 0, alone or with one of the units {', '.join(SECONDS)},"
            f" as in 30d; not {quote(halflife)}"
        )
    return number


def _note_unsuited_halflife(events: Events, halflife: float) -> None:
    """Warn if nothing fades or nearly all does, as when the times are years or milliseconds."""
    span = events.last_time - float(events.time.min()) if len(events.time) else 0.0
    if span and not FEWEST_HALFLIVES < span / halflife < MOST_HALFLIVES:
        log.warning(
            "the times span %.3g half-lives. A unit such as 30d takes numbers for seconds; for years or"
            " 20240131, load with --time-format %%Y or %%Y%%m%%d (time_format=), or give halflife in"
            " their unit",
            span / halflife,
        )


def link_weights(graph: Topology, power: float, halflife: float | None) -> Tensor | None:
    """Return the weight of each link in the order of `named_links`, or None if all weigh 1."""
    weights = graph.link_attributes.get(WEIGHT)
    if halflife is not None:
        if graph.events is None:
            raise TplinkError(
                "halflife needs the times of the links: load the graph from its table, and name their"
                " column (--time, time=)"
            )
        _note_unsuited_halflife(graph.events, halflife)
        weights = graph.events.decayed(halflife, graph.num_links)
    if weights is None or power == 0 or not graph.num_links:
        return None
    if power != 1:
        weights = ops.power(weights, power)
    if halflife is not None:  # a link of over 200 half-lives is still a link
        weights = weights.clamp(min=LEAST_WEIGHT)
    least, largest = map(float, weights.aminmax())
    if least < LEAST_WEIGHT or largest > LARGEST_WEIGHT:
        raise TplinkError(
            f"with power={power:g}, the weights run from {least:.3g} to {largest:.3g}, but they must be from"
            f" {LEAST_WEIGHT:g} to {LARGEST_WEIGHT:g}; use a power nearer to 0, or rescale them"
        )
    return None if least == largest == 1 else weights
