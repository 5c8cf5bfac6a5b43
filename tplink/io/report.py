"""What a reader tells the user about a file, in one line."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from tplink.errors import counted
from tplink.io.extras import EXTRAS
from tplink.runtime.notes import log


@dataclass
class Report:
    label: str  # the file, as messages call it
    notes: list[str] = field(default_factory=list)  # how the file was read
    doubts: list[str] = field(default_factory=list)  # guesses and losses, which make the line a warning
    counts: Counter[str] = field(default_factory=Counter)  # of rows, by what became of them
    # What the file holds and only an option would read, by that option: {"weight": "the column 'weight'"}.
    offers: dict[str, str] = field(default_factory=dict)
    said: str = ""  # the line that `say` has logged

    def _counted(self, key: str, noun: str, wording: str) -> list[str]:
        return [wording.format(counted(self.counts[key], noun))] if self.counts[key] else []

    def note_unused(self, settled: Collection[str]) -> None:
        """Add one warning that names the options for all offers, but for those that are `settled`."""
        unused = [
            f"the {noun} in {self.offers[option]} need {flag} ({option}=True)"
            for option, (noun, flag) in EXTRAS.items()
            if option in self.offers and option not in settled
        ]
        if unused:
            self.doubts.append(f"not used: {', and '.join(unused)}")

    def say(self, *summary: str) -> None:
        """Log the line. Python shows a warning by default, so a row that may have been lost makes one."""
        notes = [
            *summary,
            *self.notes,
            *self._counted("comment", "comment", "skipped {}"),
            *self._counted("unmet", "row", "left out {} by condition"),
        ]
        doubts = [
            *self._counted("presumed comment", "comment", "skipped {}"),
            *self._counted("nameless", "row", "dropped {} with an empty name or -"),
            *self._counted(
                "forgotten", "left-out row", "{} took too much memory to be marked in predictions"
            ),
            *self.doubts,
        ]
        self.said = "; ".join(notes + doubts)
        if self.said:
            level = logging.WARNING if doubts else logging.INFO
            log.log(level, "%s: %s", self.label, self.said)
