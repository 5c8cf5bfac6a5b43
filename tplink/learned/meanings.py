"""What each signal of `stack` means, and its topic. Model files store the names, so those never change.

In a name, "first" and "second" stand for the two nodes. A text may use them too, and \\1 for the first group
of its pattern.
"""

import re
from typing import NamedTuple

from tplink.indices.terms import Topic
from tplink.learned import topics

END = "(first|second)"
PATTERN = "(?:overall pattern|pattern with hubs damped)"
DETAILED = "detailed pattern(?: with hubs damped)?"
MIDDLE_NODES = "(nodes on a path from .*|nodes that both link to|nodes that link to both)"

# For each topic: the patterns of the names of its signals, and what each of them is.
SIGNALS: dict[Topic, dict[str, str]] = {
    topics.SHARED_PARTNERS: {
        "common neighbours": "The number of partners that the two share.",
        r"resource allocation \(ra\)": "The shared partners, each divided by its own number of partners.",
        r"Adamic-Adar \(aa\)": "The shared partners, with hubs counting somewhat less.",
        "links among common neighbours": "The number of links among the shared partners.",
        "density among common neighbours": "How closely the shared partners are linked to each other.",
        "jaccard|share of common neighbours": "The shared partners, relative to all partners of the two.",
        "hpi": "The shared partners, as a fraction of the partners of the node that has fewer.",
        "lhn": "The shared partners, relative to the number that chance would give.",
        "resource allocation / degree of second": "The shared partners for each link of second, with hubs"
        " counting less.",
        "mean clustering of common neighbours": "How far the shared partners lie in close-knit groups.",
        f"number of {MIDDLE_NODES}": r"The number of \1.",
        f"resource allocation over the {MIDDLE_NODES}": r"The \1, with hubs counting less.",
        f"share of {MIDDLE_NODES}": r"The \1, relative to the numbers of links of the two.",
    },
    topics.THREE_STEPS: {
        r"paths of three steps \(l3\)": "The paths of three steps, with those through hubs counting less.",
        r"paths of three steps \(l3\) from second to first": "The paths of three steps the other way.",
        "resource allocation over three steps": "The paths of three steps, with hubs counting much less.",
        "(?:paths of|resource allocation over) three steps.* / (?:degrees|strengths)": "The paths of three"
        " steps, relative to the links that the two have.",
        f"share of the other's neighbours two steps from {END}": "The fraction of the other node's partners"
        r" that share a partner with \1.",
        f"(?:mean )?likeness of {END} to the other's neighbours": r"How far \1 has the same partners as the"
        " other node's partners do.",
        f"strong likeness of {END} to the other's neighbours": "Whether several of the other node's partners"
        r" have much the same partners as \1.",
        f"best likeness of {END} to the other's neighbours": "Whether any one of the other node's partners"
        r" has much the same partners as \1.",
        f"capacity from {END} to the other's neighbours": r"Whether \1 reaches the other node's partners by"
        " many paths that avoid hubs.",
        f"share of the other's neighbours' links that {END} has too": r"Whether \1 has nearly all the links"
        " of some of the other node's partners.",
        "density of links between the two neighbourhoods": "The fraction of the possible links between"
        " partners of first and partners of second that exist.",
        f"overlap(?: beyond one link)? of {END} with the other's neighbours": "How many of the links of the"
        r" other node's partners \1 has too.",
        f"(?:strong|best) overlap of {END} with the other's neighbours": r"Whether \1 has most of the links"
        " of some of the other node's partners.",
        "linkprop": "The paths of three steps, with those through or to hubs counting less.",
        "linkprop / degree of the source": "The paths of three steps, for each link of the source.",
        "plp": "How far first has the same partners as the partners of second do.",
        "plp:side=target": "How far second has the same partners as the partners of first do.",
    },
    topics.DEGREES: {
        f"degree of {END}": r"The number of partners of \1.",
        "product of the degrees": "The two numbers of partners, multiplied.",
        f"links (into|out of) {END}": r"The number of links \1 \2.",
    },
    topics.SURROUNDINGS: {
        f"neighbours' log degree of {END}": r"How far the partners of \1 are hubs.",
        f"neighbours' 1/degree of {END}": r"How far the partners of \1 have few other partners.",
        f"clustering of {END}": r"How closely the partners of \1 are linked to each other.",
    },
    topics.POSITIONS: {
        "same component": "1 if any path joins the two, and otherwise 0.",
        f"weight in the overall pattern of {END}": r"How far \1 belongs to the network's main groups.",
        rf"fit to the {PATTERN} \(rank (\d+)\)": r"How well the link fits a summary of the network by about"
        r" \1 groups of nodes.",
        rf"fit to the {PATTERN} \(in full detail\)": "How well the link fits a summary of the network by"
        " dozens of groups of nodes.",
        f"fit to the {PATTERN}, for nodes of this weight": "How well the link fits the network's main groups,"
        " however few links the two have.",
        rf"fit to the {DETAILED} \(.*\)": "How well the link fits a summary of the network by up to hundreds"
        " of groups of nodes.",
        f"fit to the {DETAILED}, for nodes of this weight": "How far the two belong to the same groups of"
        " nodes, however few links they have.",
        f"weight of the (source|target) in the {DETAILED}": r"How well the network's groups account for the"
        r" links of the \1.",
        r"same region within (\d+) steps": r"How far walks of about \1 steps from the two reach the same"
        " nodes.",
        "link as restored by a detailed pattern": "What a summary of the network by hundreds of groups of"
        " nodes expects here: 1 for a link, and 0 for none.",
        f"similar roles in the {PATTERN}": "How far the two link to the same groups of nodes.",
        f"complementary roles in the {PATTERN}": "How far the two are of different kinds that link to each"
        " other, like a lock and a key.",
    },
    topics.LINK_BACK: {
        "link back from second to first": "The link from second to first; 0 if there is none."
    },
    topics.DIRECTIONS: {
        f"outgoing share of the links of {END}": r"The fraction of the links of \1 that lead out of it.",
        f"outgoing share of the links of the neighbours of {END}": r"How far the partners of \1 send links"
        " rather than receive them.",
        f"share of its incoming links that {END} returns": r"The fraction of links into \1 that go both"
        " ways.",
        f"share of the links out of {END} that are returned": r"The fraction of links out of \1 that go both"
        " ways.",
    },
    topics.OWN_WEIGHTS: {
        f"strength of {END}": r"The total weight of the links of \1.",
        f"strength of {END} in the other direction": "The total weight of the links that run the other way at"
        r" \1.",
        f"mean link weight of {END}": r"The mean weight of the links of \1.",
        "product of the strengths": "The total weights of the links of the two, multiplied.",
    },
    topics.ACTIVITY: {
        "time since the last (event|new link) of (.*)": "The fraction of all links that have appeared since"
        r" the last \1 of \2.",
        f"age of {END}": r"The fraction of all links that have appeared since \1 joined.",
        f"rate of new links of {END}": r"How fast \1 has gained links since it joined.",
    },
    topics.FEATURES: {
        "feature similarity": "How alike the features of the two are, with common or large ones damped.",
        "cosine of the features as given": "How alike the features of the two are, as they were given.",
        "similarity in the features that linked nodes share": "How alike the two are in those features that"
        " linked nodes tend to share.",
        f"feature similarity of {END} to the average node": r"How typical the features of \1 are.",
        f"number of features of {END}": r"The number of features of \1 that are not 0.",
        rf"feature (\d+) of {END}": r"The value of \2 in column \1 of the features.",
        r"difference in feature (\d+)": r"How far apart the two are in column \1 of the features.",
    },
    topics.PARTNERS_FEATURES: {
        "feature similarity of the neighbourhoods": "How alike the features of their partners are.",
        "feature similarity of the wider neighbourhoods": "How alike the features within two steps of each"
        " are.",
        f"feature similarity of {END} to the other's neighbourhood": r"How alike the features of \1 are to"
        " those of the other node and its partners.",
        f"feature similarity of {END} to the other's wider neighbourhood": r"How alike the features of \1 are"
        " to those within two steps of the other node.",
        "neighbourhoods' similarity in the features that linked nodes share": "How alike their partners are"
        " in those features that linked nodes tend to share.",
        f"best feature similarity of {END} to the other's neighbours": r"How alike the features of \1 are to"
        " those of the most similar partner of the other node.",
        f"feature similarity of {END} to its own neighbours": r"How far \1 links to nodes with features like"
        " its own.",
    },
}

BY_WEIGHT = {topics.SHARED_PARTNERS: topics.PATH_WEIGHTS, topics.THREE_STEPS: topics.PATH_WEIGHTS}
BY_TIME = {**dict.fromkeys(BY_WEIGHT, topics.RECENT_PATHS), topics.OWN_WEIGHTS: topics.ACTIVITY}
# The endings that make a variant of a signal: what each adds to its meaning, and the topics that it changes.
VARIANTS: dict[str, tuple[str, dict[Topic, Topic]]] = {
    "ignoring directions": ("Directions are ignored.", {}),
    "with weights to the power .*": ("Strong links count more.", BY_WEIGHT),
    "by recent events .*": ("Links weigh more if they were used lately.", BY_TIME),
    "by new links .*": ("Links weigh more if they are new.", BY_TIME),
    "by the number of events": ("Links weigh more if they were used often.", BY_TIME),
}


class Meaning(NamedTuple):
    """What a signal says, and the topic that it counts towards."""

    text: str
    topic: Topic | None


def meaning_of(signal: str) -> Meaning:
    """Look a signal up by its name. One that is not listed, such as a user's index, has no topic."""
    for ending, (remark, changed_topics) in VARIANTS.items():
        if variant := re.fullmatch(f"(.*), {ending}", signal):
            text, topic = meaning_of(variant[1])
            if topic is not None:
                return Meaning(f"{text} {remark}", changed_topics.get(topic, topic))
    for topic, texts in SIGNALS.items():
        for pattern, text in texts.items():
            if match := re.fullmatch(pattern, signal):
                return Meaning(match.expand(text), topic)
    return Meaning(f"The value of {signal}.", None)
