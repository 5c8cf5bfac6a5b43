"""What the caller says of a file, and what a reader says back."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from tplink.errors import counted
from tplink.memory import Memory
from tplink.progress import log


@dataclass(frozen=True)
class Layout:
    """None leaves it to be worked out."""

    sep: str | None = None
    header: bool | None = None
    comments: bool | None = None
    encoding: str = "utf-8"
    bipartite: bool = False  # whether each column has names of its own
    columns: Sequence[str | int] | None = None
    where: Sequence[str] = ()
    time: str | int | bool | None = None
    part: str | None = None  # a sheet, variable or array
    memory: Memory = None


@dataclass
class Report:
    label: str
    bipartite: bool = False
    titles: list[str] = field(default_factory=list)  # of the name columns
    notes: list[str] = field(default_factory=list)  # how the file was taken
    doubts: list[str] = field(default_factory=list)  # guesses that the user should hear of
    counts: Counter[str] = field(default_factory=Counter)

    def remarks(self) -> list[str]:
        wordings = {
            "comment": ("skipped {}", "comment"),
            "unmet": ("left out {} by condition", "row"),
            "nameless": ("dropped {} with an empty name or -", "row"),
        }
        counts = [
            text.format(counted(self.counts[key], noun))
            for key, (text, noun) in wordings.items()
            if self.counts[key]
        ]
        return [*self.notes, *counts, *self.doubts]

    def say(self, *first: str) -> None:
        if remarks := [*first, *self.remarks()]:
            level = logging.WARNING if self.doubts or self.counts["nameless"] else logging.INFO
            log.log(level, "%s: %s", self.label, "; ".join(remarks))
