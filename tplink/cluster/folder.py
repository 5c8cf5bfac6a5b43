"""The folder beside an output that holds its finished shards, and the locks of the jobs that write it.

OUTPUT.shards/COMMAND-TASK.lock
OUTPUT.shards/JOB/plan.json      version, shares and choices; JOB is a digest of the graph and the request
OUTPUT.shards/JOB/PART-I-of-N.npz
"""

import json
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from tplink.atomic import replacing
from tplink.errors import TplinkError

Shard = dict[str, np.ndarray]

VERSION = 1
PATIENCE = 1.0  # seconds, as another job may be just looking at a lock


class Folder:
    def __init__(self, output: Path, command: str, task: tuple[int, int] | None) -> None:
        self.output, self.command, self.task = output, command, task
        self.path = output.resolve().with_name(f"{output.resolve().name}.shards")
        self.job, self.guard = self.path, FileLock(self.path / "guard")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Only the other tasks of one array may run beside us. A lock is freed when its holder dies."""
        self.path.mkdir(exist_ok=True)
        kin = f"{self.command}-of-{self.task[1]}-" if self.task else "whole"
        own = FileLock(self.path / f"{kin}{self.task[0] if self.task else ''}.lock")
        try:
            own.acquire(PATIENCE)
            for other in self.path.glob("*.lock"):
                if not other.name.startswith(kin):
                    with FileLock(other, PATIENCE / 2):
                        pass
        except Timeout:
            own.release()
            raise TplinkError(
                f"another job is writing {self.output}; wait for it, or choose another name"
            ) from None
        try:
            yield
        finally:
            if not self.task and not any(self.path.glob("*/*.npz")):
                self.remove()
            own.release()

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def plan(self, job: str, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """That of the first process to get here."""
        self.job = self.path / job
        self.job.mkdir(parents=True, exist_ok=True)
        with self.guard:
            if not (file := self.job / "plan.json").exists():
                with replacing(file) as stream:
                    stream.write(json.dumps({"version": VERSION, **make()}).encode())
        with suppress(ValueError):
            if (plan := json.loads(file.read_bytes())).get("version") == VERSION:
                return dict(plan)
        raise TplinkError(f"{file} is damaged, or from a newer tplink; delete {self.path} to start again")

    def has(self, name: str) -> bool:
        return (self.job / f"{name}.npz").exists()

    def read(self, name: str) -> Shard | None:
        """None for one that is missing or fails its checksum."""
        with (
            suppress(OSError, ValueError, EOFError, zipfile.BadZipFile),
            np.load(self.job / f"{name}.npz") as arrays,
        ):
            return dict(arrays)
        return None

    def write(self, name: str, shard: Shard) -> None:
        with replacing(self.job / f"{name}.npz") as stream:
            np.savez(stream, **shard)  # type: ignore[arg-type]

    def is_last_task(self) -> bool:
        """Marks this task of an array as done. Hold the guard."""
        assert self.task
        (self.job / f"task-{self.task[0]}-of-{self.task[1]}").touch()
        return len(list(self.job.glob(f"task-*-of-{self.task[1]}"))) == self.task[1]
