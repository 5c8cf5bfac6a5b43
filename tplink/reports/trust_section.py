"""The part of a report that says in words and bars how far to trust the predictions."""

from xml.etree.ElementTree import Element

from tplink.errors import counted
from tplink.reports.markup import tag
from tplink.reports.trust import CHANCE, Trust

CLEARLY_BETTER = 1.1  # times the precision of a baseline
FEWEST_HITS = 5  # in all tests together, for any verdict in favour
BETTER_THAN_CHANCE = 1.5  # times the precision of chance


def _percent(fraction: float) -> str:
    """Write a fraction as a percentage, with two digits even if it is tiny."""
    return f"{100 * fraction:.0f}%" if fraction >= 0.1 else f"{float(f'{100 * fraction:.2g}'):g}%"


def _verdict(trust: Trust) -> str:
    """Compare the index with chance and with the best simple rule."""
    own, *others, chance = trust.precision.values()
    if own <= BETTER_THAN_CHANCE * chance or not chance:
        return "That is little or no better than chance, so do not rely on this list."
    hits = round(own * trust.top * trust.protocol["repeats"])
    if hits < FEWEST_HITS and not trust.per_node:
        return f"That is only {counted(hits, 'hit')}, too few to tell how good the list is."
    lift = own / chance
    start = f"That is {lift:,.0f} times chance" if lift >= 10 else f"That is {lift:.1f} times chance"
    if not others:
        return f"{start}."
    if own > CLEARLY_BETTER * max(others):
        return f"{start}, and better than a simple rule."
    if max(others) > CLEARLY_BETTER * own:
        return f"{start}, but a simple rule did better. Another index may suit this graph."
    return f"{start}, and about as good as a simple rule."


def _method(trust: Trust) -> str:
    """Say how the precision was measured, and what it leaves out."""
    protocol = trust.protocol
    links = counted(protocol["probe_links"] + protocol["cold_links"] // protocol["repeats"], "link")
    hidden = f"The latest {links} were" if protocol["split"] == "time" else "A random tenth of the links was"
    text = f"{hidden} hidden, and predicted from the rest."
    if trust.spread is not None:
        text += (
            f" The bars are means of {protocol['repeats']} such tests, between which the index varied by"
            f" {100 * trust.spread:.1f} points (standard deviation)."
        )
    if trust.per_node:
        text += " Only the lists of sources with a hidden link count, and most have few to find."
    return text + (
        " The test covers the whole graph, whatever nodes the list below was limited to. Links that nobody"
        " has found yet count as misses, and may be harder to predict than hidden ones."
    )


def _bars(trust: Trust) -> Element:
    """Draw a bar for the index, for each simple rule and for chance."""
    longest = max(trust.precision.values()) or 1
    rows = []
    for number, (label, precision) in enumerate(trust.precision.items()):
        kind = "own" if not number else "chance" if label == CHANCE else "rule"
        label = {"own": f"This index, {label}", "rule": f"Rule: {label.lower()}"}.get(kind, label)
        bar = tag("span", tag("i", style=f"width:{100 * precision / longest:.1f}%"), class_="track")
        rows.append(tag("li", tag("span", label), bar, tag("b", _percent(precision)), class_=kind))
    return tag("ul", *rows, class_="bars")


def trust_section(trust: Trust | str) -> Element:
    """Make the section from a measurement, or from the reason why there is none."""
    title = tag("h2", "How far to trust it")
    if isinstance(trust, str):
        return tag("section", title, tag("p", trust, class_="caution"), id="trust")
    own = next(iter(trust.precision.values()))
    lists = f"the top {trust.top} " + ("of each node that lost a link" if trust.per_node else "predictions")
    headline = tag("strong", f"{_percent(own)} of {lists} were hidden links.")
    return tag(
        "section",
        title,
        tag("p", "In a test with some known links hidden, ", headline, " ", _verdict(trust)),
        _bars(trust),
        tag("p", _method(trust), class_="small"),
        id="trust",
    )
