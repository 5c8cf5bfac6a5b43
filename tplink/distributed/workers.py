"""The processes that share a job. Each runs the same code, and they meet only here."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch.distributed as dist

from tplink.distributed.checkpoint import Checkpoint, Shard, WorkSoFar, digest
from tplink.errors import TplinkError, counted, quote
from tplink.runtime.notes import log
from tplink.runtime.progress import parts, with_progress

SHARD_STEPS = 1e10  # some ten seconds of one core, which is the most that a kill loses
MOST_SHARDS = 256  # for each process


@dataclasses.dataclass
class Workers:
    """The processes that work on a job, and the checkpoint that keeps their shards."""

    group: Any = None  # a process group; with None, no collective is ever started
    everyone: bool = False  # whether all get the result, or only rank 0
    checkpoint: Checkpoint | None = None  # on rank 0
    task: tuple[int, int] | None = None  # (I, N) for a process that does its shards alone, and gets no result
    least_shards: int = 1
    num_workers: int = 1  # the processes for which the job was first cut
    began_as_ranks: bool = False  # whether those could wait for each other, unlike the tasks of a job array
    has_checkpoint: bool = False  # whether rank 0 has one; every rank knows this
    _plan: Any = None

    @classmethod
    def of(cls, distributed: Any) -> "Workers":
        """Return the workers that the option `distributed` of a public function stands for."""
        if distributed is None or distributed is False or isinstance(distributed, Workers):
            return distributed or cls()
        if not (
            dist.is_initialized() and (distributed is True or isinstance(distributed, dist.ProcessGroup))
        ):
            raise TplinkError(
                f"distributed={quote(distributed)} needs True or a process group, after init_process_group"
            )
        return cls(dist.group.WORLD if distributed is True else distributed, everyone=True)

    @property
    def uses_shards(self) -> bool:
        """True if the job runs on several processes or saves checkpoints."""
        return bool(self.group or self.checkpoint)

    @property
    def rank(self) -> int:
        """The number of this process among the workers, from 0."""
        return dist.get_rank(self.group) if self.group else 0

    @property
    def size(self) -> int:
        """The number of processes."""
        return dist.get_world_size(self.group) if self.group else 1

    def _gathered(self, make: Callable[[], Any], everyone: bool = True) -> list[Any]:
        """Call `make` in every process, and return the results by rank: to all, or only to rank 0.

        In a process group that the caller made, an error in one process is raised in all, so that none hangs.
        """
        if not self.group:
            return [make()]
        try:
            made = make()
        except Exception as error:
            if not self.everyone:  # the launcher ends the job sooner
                raise
            made = TplinkError(f"rank {self.rank}: {error}")
        values: list[Any] = [None] * self.size
        if everyone:
            dist.all_gather_object(values, made, self.group)
        else:
            dist.gather_object(made, None if self.rank else values, group=self.group, group_dst=0)
        if errors := [value for value in values if isinstance(value, TplinkError)]:
            raise errors[0]
        return values

    def _from_first(self, make: Callable[[], Any]) -> Any:
        """Call `make` on rank 0 only, and return its result in every process."""
        return self._gathered(lambda: None if self.rank else make())[0]

    def begin(self, job: str) -> None:
        """Check that all processes have the same job, which is named by a digest of its inputs."""
        self._require_same(job)
        if self.checkpoint:
            self.checkpoint.open_job(job)
        self._plan = None

    def once(self, name: str, make: Callable[[], Shard]) -> Shard:
        """Return arrays that only one process makes. The others receive them, or read them back later."""
        return self._from_first(lambda: self.checkpoint.once(name, make) if self.checkpoint else make())

    def plan(self, make_choices: Callable[[], list[dict[str, Any]]] = list) -> list[dict[str, Any]]:
        """Fix how finely the job is cut, and return the choices of method that all its shards must share."""

        def new_plan() -> dict[str, Any]:
            """Make the plan of a job that has none yet."""
            num_workers = self.task[1] if self.task else self.size
            # Stored checkpoints call the number of workers "shares".
            return {
                "shares": num_workers,
                "ranks": self.size > 1 and not self.task,
                "least_shards": self.least_shards,
                "choices": make_choices(),
            }

        def load_or_make_plan() -> tuple[dict[str, Any], bool]:
            """Return the plan, and whether a checkpoint keeps it."""
            if self.checkpoint:
                return self.checkpoint.plan(new_plan), True
            return new_plan(), False

        if self._plan is None:
            self._plan, self.has_checkpoint = self._from_first(load_or_make_plan)
        self.num_workers = self._plan["shares"]
        self.began_as_ranks = self._plan.get("ranks", False)
        self.least_shards = self._plan["least_shards"]
        return self._plan["choices"]

    def _require_same(self, name: str) -> None:
        """Raise an error unless every process passes the same digest."""
        if len(set(self._gathered(lambda: name))) > 1:
            raise TplinkError("the ranks were given different graphs, pairs or settings")

    def shards_for(self, steps: float, repeated_steps: float = 0) -> int:
        """Return the number of shards for a job of this many steps.

        One for each process is enough, unless they are saved. Then small shards lose less work in a crash,
        but the `repeated_steps` that every shard takes anew must stay a small part of each.
        """
        per_worker = 1
        if self.has_checkpoint:
            shard_steps = max(SHARD_STEPS, 10 * repeated_steps)
            per_worker = min(math.ceil(steps / shard_steps / self.num_workers), MOST_SHARDS)
        return self.num_workers * max(1, per_worker, math.ceil(self.least_shards / self.num_workers))

    def run(
        self,
        part: Sequence[Any],
        count: int,
        compute: Callable[[int, WorkSoFar], Shard],
        one_task_each: bool = True,
    ) -> list[Shard] | None:
        """Return the shards of one part of the job, in order; None in a process that does not get the result.

        With `one_task_each`, a shard is one main task, whose progress counts toward the job's.
        """

        def in_turn(turns: range) -> Iterator[int]:
            """Iterate over the turns, and report the progress."""
            return parts(turns, "working") if one_task_each else with_progress(turns, "working", is_main=True)

        def compute_shard(number: int) -> Shard:
            """Compute one shard, resuming from any work that was saved for it."""
            return compute(number, WorkSoFar(self.checkpoint, names[number]))

        key = digest(*part, count) if self.uses_shards else ""
        names = [f"{key}-{number}-of-{count}" for number in range(count)]
        if self.task and self.checkpoint:
            for number in in_turn(range(self.task[0], count, self.task[1])):
                if not self.checkpoint.has(names[number]):
                    self.checkpoint.write(names[number], compute_shard(number))
            return None
        self._require_same(key)
        shards = [self.checkpoint.read(name) if self.checkpoint else None for name in names]
        todo = self._from_first(lambda: [number for number, shard in enumerate(shards) if shard is None])
        if 0 < len(todo) < count:
            log.info("resuming: %s of %s were done", f"{count - len(todo):,}", counted(count, "shard"))
        for first in in_turn(range(0, len(todo), self.size)):
            numbers = todo[first : first + self.size]
            # In the last round, a rank may have no shard left. It then sends an empty one.
            mine = partial(compute_shard, numbers[self.rank]) if self.rank < len(numbers) else dict
            for number, shard in zip(numbers, self._gathered(mine, self.everyone)):
                shards[number] = shard
                if self.checkpoint:
                    self.checkpoint.write(names[number], shard)
        if self.rank and not self.everyone:
            return None
        return [shard for shard in shards if shard is not None]
