"""The topics under which `explain` adds up the signals of `stack`. A partner is a neighbour."""

from tplink.indices.terms import Topic

SHARED_PARTNERS = Topic(
    "shared partners",
    "The nodes that are linked to both {x} and {y}. One with few other partners says more than a hub does.",
)
THREE_STEPS = Topic(
    "paths of three steps",
    "The paths through a partner of {x} and then a partner of {y}. Many of them mean that {x} resembles"
    " the partners that {y} already has, or the other way round.",
)
DEGREES = Topic(
    "numbers of partners", "How many links the two have. A node with many links tends to have more to find."
)
SURROUNDINGS = Topic(
    "surroundings of each",
    "Whether the partners of {x}, and those of {y}, are hubs, and whether they are linked to each other.",
)
POSITIONS = Topic(
    "positions in the whole network",
    "Whether {x} and {y} lie in the same group of nodes, or in two groups with many links between them.",
)
LINK_BACK = Topic("link the other way", "Whether {y} already links to {x}. Links are often returned.")
DIRECTIONS = Topic(
    "directions of their other links",
    "Whether each of the two mostly sends or receives links, and how often its links go both ways.",
)
OWN_WEIGHTS = Topic("weights of their own links", "How strong the links of {x} and those of {y} are.")
PATH_WEIGHTS = Topic(
    "weights along the paths between them", "Whether the short paths from {x} to {y} run over strong links."
)
ACTIVITY = Topic(
    "recent activity of each", "How long ago {x} and {y} joined, and how active they have been of late."
)
RECENT_PATHS = Topic(
    "recent activity on the paths between them",
    "Whether the short paths from {x} to {y} run over links that are new, or lately or often used.",
)
FEATURES = Topic("their own features", "What features {x} and {y} have, and how alike those are.")
PARTNERS_FEATURES = Topic(
    "features of their partners",
    "How alike the features of {x} and its partners are to those of {y} and its partners.",
)
