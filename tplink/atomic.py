"""Files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tplink.errors import TplinkError


def is_pipe_or_device(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextmanager
def _drafted(path: Path, drafts: Path) -> Iterator[IO[bytes]]:
    draft = drafts / f".tplink-{uuid.uuid4().hex}.part"
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[IO[bytes]]:
    """`drafts` is a folder on the same disk. A pipe or a device is written directly."""
    target = path.resolve()
    try:
        with (
            path.open("wb")
            if is_pipe_or_device(path)
            else _drafted(target, drafts or target.parent) as stream
        ):
            yield stream
    except OSError as error:
        raise TplinkError(f"cannot write {path}: {error.strerror or error}") from None
