"""Cutting the rows of a search into batches, by their memory, their counted work and the time they take."""

import torch
from torch import Tensor

from tplink_kernels.ragged import offsets

BATCHES_FOR_ONE_LIST = 24  # its threshold rises only between batches
BATCHES_FOR_MANY_LISTS = 3  # the scoring of each batch expands the same hubs again
LEAST_STEPS = 2e8  # a batch with less work costs more than that gains
FIRST_STEPS = 2e9  # the most in a batch until one has been timed
BATCH_SECONDS = 3.0

# One list gets its threshold early from a few small batches, of so many rows each.
FIRST_SIZES = [8, 24, 96, 384, 1536]
FIRST_SIZES_OF_SMALL_JOBS = [32, 480]
SMALL_JOB_STEPS = 1e7
# A batch costs a GPU hundreds of launches, and a step very little. Its counts of steps are this much larger.
GPU_FACTOR = 500
GPU_FIRST_SIZES = [32, 480]


class RowQueue:
    """The rows that a pass has yet to search, in order."""

    def __init__(self, rows: Tensor, steps: Tensor, held: Tensor, most_held: float, one_list: bool) -> None:
        """`steps` and `held` are each row's work, and the entries that it holds in memory."""
        self._most_held = most_held
        self._set(rows, torch.stack([steps, held]))
        self._steps_done = 0.0
        batches = BATCHES_FOR_ONE_LIST if one_list else BATCHES_FOR_MANY_LISTS
        factor = GPU_FACTOR if rows.is_cuda else 1
        self._most_steps = max(self._steps_left / batches, factor * LEAST_STEPS)
        self._steps_in_time = factor * FIRST_STEPS
        sizes = FIRST_SIZES if self._steps_left > SMALL_JOB_STEPS else FIRST_SIZES_OF_SMALL_JOBS
        sizes = GPU_FIRST_SIZES if rows.is_cuda else sizes
        self._first_sizes = sizes[::-1] if one_list else []

    def _set(self, rows: Tensor, costs: Tensor) -> None:
        """Replace the waiting rows, and sum up their costs."""
        self.rows = rows
        self._costs = costs  # [2, rows]: steps, and entries held
        self._steps_before, self._held_before = map(offsets, costs)
        self._steps_left = float(self._steps_before[-1])

    def keep_only(self, is_kept: Tensor) -> None:
        """Drop the rows that a mask does not mark."""
        if not is_kept.all():
            self._set(self.rows[is_kept], self._costs[:, is_kept])

    def next_batch(self) -> Tensor:
        """Take the next rows: as many as the limits allow, but at least one."""
        most_steps = min(self._most_steps, self._steps_in_time)
        by_steps = torch.searchsorted(self._steps_before, self._steps_before[:1] + most_steps, right=True)
        by_memory = torch.searchsorted(self._held_before, self._held_before[:1] + self._most_held, right=True)
        size = max(int(by_steps.minimum(by_memory)) - 1, 1)
        size = min(size, self._first_sizes.pop() if self._first_sizes else len(self.rows))
        self._last_steps = float(self._steps_before[size] - self._steps_before[0])
        self._steps_done += self._last_steps
        self._steps_left -= self._last_steps
        batch = self.rows[:size]
        self.rows = self.rows[size:]
        self._costs = self._costs[:, size:]
        self._steps_before = self._steps_before[size:]
        self._held_before = self._held_before[size:]
        return batch

    def took(self, seconds: float) -> None:
        """Learn from the time of the last batch how many steps the next may have."""
        in_time = self._last_steps * BATCH_SECONDS / max(seconds, 1e-6)
        self._steps_in_time = in_time if seconds > BATCH_SECONDS else max(in_time, self._steps_in_time)

    @property
    def is_past_first_batches(self) -> bool:
        """Whether the small batches that give one list its threshold have been taken."""
        return not self._first_sizes

    @property
    def fraction_done(self) -> float:
        """The part of the work that is done. Rows that were dropped count neither way."""
        return self._steps_done / max(self._steps_done + self._steps_left, 1)
