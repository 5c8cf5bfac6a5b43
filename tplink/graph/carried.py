"""What the caller's table or graph carries beside its pairs: values for each row, directions and features."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from tplink.errors import TplinkError, quote
from tplink.graph.sides import TIME_TITLES, WEIGHT_TITLES, plain_title
from tplink.runtime.notes import log

CELLS = "cells"  # the `noun` of a matrix, whose values have no title
USUAL_TITLES = {"weights": WEIGHT_TITLES, "times": TIME_TITLES}


def is_asked(option: Any) -> bool:
    """Say whether an option such as `weights` asks for anything. None and False do not."""
    return option is not None and option is not False


def is_title(option: Any) -> bool:
    """Say whether an option such as `weights` is the title of a column, and not the values themselves."""
    return isinstance(option, str | int) and not isinstance(option, bool)


class Carried(NamedTuple):
    """The parts of an input that a graph uses only when it is asked to."""

    noun: str = "column"  # what the input's library calls a value for each row
    titles: Sequence[Hashable] = ()
    column: Callable[[Any], Any] = lambda title: None  # returns None for a title that the input lacks
    directed: bool | None = None  # None if the input does not say whether its links have directions
    is_matrix: bool = False  # whether an undirected link is expected to come in both directions
    node_features: Any = None

    @classmethod
    def of_table(cls, pairs: Any, ends: Collection[str] | None) -> "Carried":
        """Return the columns of a DataFrame other than its two `ends`. Other pairs carry nothing."""
        if not isinstance(pairs, pd.DataFrame):
            return cls()
        known_ends = ends if ends and len(ends) == 2 else ()
        titles = [title for title in pairs.columns if str(title) not in known_ends]
        return cls("column", titles, lambda title: pairs[title] if title in titles else None)

    def usual_title(self, option: str) -> Hashable | None:
        """Return the first title that is a usual one for "weights" or for "times", or None."""
        return next((title for title in self.titles if plain_title(title) in USUAL_TITLES[option]), None)

    def values(self, option: str, asked: Any) -> Any:
        """Return the values that the option "weights" or "times" asks for: itself, a column, or None."""
        if not is_asked(asked):
            return None
        if asked is not True and not is_title(asked):
            return asked
        title = (self.usual_title(option) or USUAL_TITLES[option][0]) if asked is True else asked
        if (values := self.column(title)) is not None:
            return values
        if self.noun == CELLS:
            raise TplinkError(f"{option}: a matrix has no {quote(title)}; weights=True takes its values")
        others = f"one of {', '.join(map(quote, self.titles))}, or " if self.titles else ""
        raise TplinkError(
            f"{option}: there is no {self.noun} {quote(title)}; give {others}a value for each row"
        )

    def note_unused(self, options: dict[str, Any], has_directions: bool) -> None:
        """Name in one note each part that the input has, and for which the caller's option is None."""
        unused = []
        if has_directions and options["directed"] is None:
            unused.append("the directions of the links (directed=True)")
        for option in USUAL_TITLES:
            if options[option] is None and (title := self.usual_title(option)) is not None:
                if self.noun == CELLS:
                    unused.append("the values of the matrix (weights=True)")
                else:
                    unused.append(f"the {self.noun} {quote(title)} ({option}={quote(title)})")
        if self.node_features is not None and options["node_features"] is None:
            unused.append("the node features x (node_features=True)")
        if unused:
            log.warning("not used, unless you ask for it: %s", "; ".join(unused))
