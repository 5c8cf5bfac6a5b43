"""Notes and progress bars, both on standard error."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from tplink.errors import counted

Batch = TypeVar("Batch")

log = logging.getLogger("tplink")

QUIET_SECONDS = 1.5  # a shorter job shows no bar
FIRST_LINE_SECONDS, LINE_SECONDS = 5.0, 60.0
UNITS = [("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)]


def duration_text(seconds: float) -> str:
    unit, size = next((pair for pair in UNITS if seconds >= 2 * pair[1]), UNITS[-1])
    return counted(round(seconds / size), unit)


class _Lines:
    def __init__(self, title: str) -> None:
        self.title, self.done, self.start, self.next = title, 0.0, time.monotonic(), FIRST_LINE_SECONDS

    def advance(self, share: float) -> None:
        self.done, elapsed = self.done + share, time.monotonic() - self.start
        if elapsed >= self.next and 0 < self.done < 0.999:
            self.next, left = (
                elapsed + min(elapsed, LINE_SECONDS),
                duration_text(elapsed * (1 / self.done - 1)),
            )
            log.getChild("progress").info("%s: %.0f%% done, about %s left", self.title, 100 * self.done, left)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], object]]:
    """Gives a function that adds a share of the job. A terminal gets a bar, and a log gets lines."""
    if not (log.isEnabledFor(logging.WARNING) and sys.stderr and sys.stderr.isatty()):
        yield _Lines(title).advance
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with tqdm(desc=title, total=1 + 1e-9, leave=False, delay=QUIET_SECONDS, bar_format=layout) as bar:
        yield bar.update


def with_progress(batches: Sequence[Batch], title: str) -> Iterator[Batch]:
    if len(batches) < 2:
        yield from batches
        return
    with progress_bar(title) as advance:
        for batch in batches:
            yield batch
            advance(1 / len(batches))


@contextmanager
def _filtering(passes: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    log.filters.insert(0, passes)  # the innermost first
    try:
        yield
    finally:
        log.removeFilter(passes)


@contextmanager
def notes_once() -> Iterator[None]:
    """For a job that repeats a step: of notes with the same wording and subject, only the first is shown."""
    seen = set()

    def is_new(record: logging.LogRecord) -> bool:
        key = record.msg, str(record.args[0]) if isinstance(record.args, tuple) and record.args else ""
        fresh = key not in seen
        seen.add(key)
        return fresh

    with _filtering(is_new):
        yield


@contextmanager
def held_notes() -> Iterator[list[str]]:
    """Keeps this thread's notes from the log, for the caller to say with its own."""
    notes, thread = list[str](), threading.get_ident()

    def hold(record: logging.LogRecord) -> bool:
        if threading.get_ident() == thread:
            notes.append(record.getMessage())
        return threading.get_ident() != thread

    with _filtering(hold):
        yield notes
