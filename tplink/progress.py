"""Notes and progress bars, both on standard error."""

import logging
import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

Batch = TypeVar("Batch")

log = logging.getLogger("tplink")

QUIET_SECONDS = 1.5  # a shorter job shows no bar


def with_progress(batches: Sequence[Batch], title: str) -> Iterator[Batch]:
    """The batches, with a bar on a terminal unless the log is silenced."""
    if len(batches) < 2 or not log.isEnabledFor(logging.WARNING) or not (sys.stderr and sys.stderr.isatty()):
        yield from batches
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    yield from tqdm(batches, title, leave=False, delay=QUIET_SECONDS, bar_format=layout)
