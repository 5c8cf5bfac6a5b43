"""The memory budget: how much a job may take beyond what the process holds already."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import psutil
import torch

from tplink.errors import TplinkError, quote
from tplink.runtime.backends import NUMBA, TORCH, kernels_name
from tplink.runtime.threads import share_cores

Memory = int | str | None

MEGABYTE = 2**20
# Larger batches than these are no faster, so a job leaves the rest of its budget alone.
CPU_WORKSPACE = 384 * MEGABYTE
GPU_WORKSPACE_FRACTION = 0.3  # of the card's memory
LEAST_WORKSPACE = 8 * MEGABYTE
NUMBA_BYTES = 120 * MEGABYTE  # to load Numba
COMPILER_BYTES = 64 * MEGABYTE  # for it to compile a kernel
FRACTION_FOR_BATCHES = 0.6  # of what is left: the allocator holds on to the gaps between arrays
FRACTION_OF_FREE = 0.9
CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
# The files of the limit and of the usage, by the name of the controller: in version 2, and in version 1.
CGROUP_FILES = {
    "": ("memory.max", "memory.current"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes"),
}


def parse_size(memory: int | str) -> int:
    """Return the bytes in a number or a text such as 4G, 512MB or 1.5 GiB. A K is 1,024, as in Slurm."""
    match = re.fullmatch(r"(\d{1,19}(?:\.\d*)?|\.\d+)\s*(?:([kmgt])i?)?b?", str(memory).strip().lower())
    if not match:
        raise TplinkError(f"memory must be a size such as 4G or 800M, not {quote(memory)}")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))


def size_text(size: float) -> str:
    """Format a number of bytes for a message, as in 800M or 12.5G."""
    if size < MEGABYTE:
        return f"{size:,.0f} bytes"
    return f"{size / 2**30:,.1f}G" if size >= 10 * 2**30 else f"{size / MEGABYTE:,.0f}M"


def _slurm_limits() -> Iterator[int]:
    """Yield the limits on memory, in bytes, that Slurm has set for this job."""
    if per_node := int(os.environ.get("SLURM_MEM_PER_NODE") or 0):
        yield per_node * MEGABYTE
    if per_cpu := int(os.environ.get("SLURM_MEM_PER_CPU") or 0):
        yield per_cpu * int(os.environ.get("SLURM_CPUS_ON_NODE") or 1) * MEGABYTE


def _number_in(file: Path) -> int | None:
    """Return the number in a file, or None if the file cannot be read or holds something else."""
    text = file.read_text().strip() if os.access(file, os.R_OK) else ""
    return int(text) if text.isdigit() else None


class _ControlGroup(NamedTuple):
    """A container, or another group of processes that share a limit on memory."""

    limit: int
    usage_file: Path

    def free(self) -> int:
        """Return the bytes that its processes leave. Cached files count as free, as the kernel drops them."""
        stat_file = self.usage_file.with_name("memory.stat")
        lines = stat_file.read_text().splitlines() if os.access(stat_file, os.R_OK) else []
        stats = dict(line.split() for line in lines)
        cached = sum(
            int(stats.get(f"total_{key}", stats.get(key, 0))) for key in ("active_file", "inactive_file")
        )
        return self.limit - max((_number_in(self.usage_file) or 0) - cached, 0)


@cache
def limited_groups() -> list[_ControlGroup]:
    """Return those of this process's control groups, and their parents, that have a limit."""
    groups = []
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller in CGROUP_FILES:
            limit_name, usage_name = CGROUP_FILES[controller]
            for path in [Path(group), *Path(group).parents]:
                folder = CGROUP_ROOT / controller / str(path).lstrip("/")
                if (limit := _number_in(folder / limit_name)) is not None:
                    groups.append(_ControlGroup(limit, folder / usage_name))
    return groups


def budget(device: torch.device, memory: Memory) -> tuple[int, int]:
    """Return the bytes that the process holds on the device, and the most that it may hold."""
    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[0]
        # `memory_allocated` would flatten and sort all the statistics, which is half of a small job's time.
        statistics = torch.cuda.memory_stats_as_nested_dict(device)
        used = statistics["allocated_bytes"]["all"]["current"]
        possible = statistics["reserved_bytes"]["all"]["current"] + free
    else:
        used = psutil.Process().memory_info().rss
        in_groups = [min(group.limit, used + group.free()) for group in limited_groups()]
        possible = min([used + psutil.virtual_memory().available, *in_groups, *_slurm_limits()])
    default = used + int(FRACTION_OF_FREE * (possible - used))
    return used, default if memory is None else min(parse_size(memory), possible)


@lru_cache(1)
def _lately_free(second: int) -> int:
    """Return the host's free bytes. Asking takes longer than a small job, so it is done once a second."""
    used, limit = budget(torch.device("cpu"), None)
    return limit - used


def on_host(device: torch.device, memory: Memory) -> Memory:
    """Return the budget for host memory. A GPU's budget says nothing of the host's, so that gives None."""
    return memory if device.type == "cpu" else None


def _overhead(device: torch.device) -> int:
    """Return the bytes that the kernels of a device take, whatever the job."""
    name = kernels_name(device)
    if name == NUMBA:
        return COMPILER_BYTES + (0 if "numba" in sys.modules else NUMBA_BYTES)
    if name == TORCH:
        from tplink_kernels.tensor.kernels import twins

        return twins.STEP_BYTES * twins.chunk_steps(device)
    return 0


def largest_workspace(device: torch.device) -> int:
    """Return the most bytes that the batches of a job take on a device, however much is free."""
    if device.type != "cuda":
        return CPU_WORKSPACE
    return int(GPU_WORKSPACE_FRACTION * torch.cuda.get_device_properties(device).total_memory)


def spare(device: torch.device, memory: Memory, promised: int) -> int:
    """Return the bytes of the budget that are left beside those promised to a job."""
    used, limit = budget(device, memory)
    return limit - used - promised - _overhead(device)


def claim(
    device: torch.device, memory: Memory, needed: float, job: str, hint: Callable[[], str] = str
) -> int:
    """Check that a job which holds `needed` bytes throughout fits, and return the bytes for its batches."""
    share_cores()  # every job comes here before its first batch
    if (
        memory is None
        and device.type == "cpu"
        and 4 * (needed + CPU_WORKSPACE) < _lately_free(int(time.monotonic()))
    ):
        return CPU_WORKSPACE  # the job fits easily, so a recent estimate of free memory will do
    used, limit = budget(device, memory)
    held = used + needed + _overhead(device)
    if held + LEAST_WORKSPACE > limit:
        source = "is free" if memory is None or limit < parse_size(memory) else "is allowed"
        advice = f"; {hint()}" if hint() else ""
        rounded_up = held + LEAST_WORKSPACE + MEGABYTE // 2
        raise TplinkError(
            f"{job} needs about {size_text(rounded_up)} of memory on {device}, of which"
            f" {size_text(used)} is in use already, but {size_text(limit)} {source}."
            f" Give it more (--memory, memory=) or ask for less{advice}"
        )
    return int(min(FRACTION_FOR_BATCHES * (limit - held), largest_workspace(device)))
