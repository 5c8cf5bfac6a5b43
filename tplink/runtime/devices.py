"""Which device a graph lives on."""

import re
from functools import cache

import numpy as np
import torch
from torch import Tensor

from tplink.errors import TplinkError, first_line, quote
from tplink.runtime.backends import NUMBA, TORCH, kernels_name, requested_kernels, why_not_triton
from tplink.runtime.notes import log

CPU = torch.device("cpu")


def to_numpy(values: Tensor) -> np.ndarray:
    """Return a tensor as an array on the host.

    A copy from a GPU spends most of its time waiting for new pages of memory. Here all threads touch the
    pages first, which makes a large copy five times as fast.
    """
    if not values.is_cuda:
        return values.cpu().numpy()
    array = np.empty(values.shape, torch.empty(0, dtype=values.dtype).numpy().dtype)
    torch.from_numpy(array).zero_().copy_(values)
    return array


def _why_torch_fails_on(gpu: torch.device) -> str | None:
    """torch finds a card even if it has no code for it, or another process holds it."""
    try:
        torch.ones(2, dtype=torch.float64, device=gpu).sum().item()
    except RuntimeError as error:
        return f"torch cannot use {gpu} ({first_line(error)})"
    return None


@cache
def _why_unusable(gpu: torch.device, tries_triton: bool) -> str | None:
    """Return the reason why a GPU cannot be used, or None if it works."""
    reason = _why_torch_fails_on(gpu)
    if reason is None and tries_triton and why_not_triton(gpu):
        return _why_torch_fails_on(gpu)  # a kernel that crashes spoils the card for the whole process
    return reason


def _current_gpu() -> torch.device:
    """Asking torch would start CUDA, and so fail where the card cannot be used."""
    return torch.device("cuda", torch.cuda.current_device() if torch.cuda.is_initialized() else 0)


@cache
def _note_fallback(reason: str) -> None:
    """Tell the user why the CPU is used although there is a GPU."""
    log.warning("using the CPU, because %s", reason)


def _automatic(gpu: torch.device | None) -> torch.device:
    """Return the device that "auto" stands for: the GPU if it works, and otherwise the CPU."""
    if requested_kernels() == NUMBA or not torch.cuda.is_available():
        return CPU
    gpu = gpu or _current_gpu()
    if reason := _why_unusable(gpu, requested_kernels() != TORCH):
        _note_fallback(reason)
        return CPU
    return gpu


def _named_gpu(name: str, gpu: torch.device | None) -> torch.device:
    """Return the GPU that "cuda" or "cuda:N" names, or raise an error that says why it cannot be used."""
    match = re.fullmatch(r"cuda(?::(\d{1,4}))?", name)
    if not match:
        raise TplinkError(f"unknown device {quote(name)}; use auto, cpu, cuda or cuda:N")
    if not torch.cuda.is_available():
        reason = "torch finds no GPU" if torch.version.cuda else "this build of torch has no CUDA support"
        raise TplinkError(f"cannot use device {name!r}: {reason}. Use 'cpu' or 'auto'")
    if match[1] and int(match[1]) >= torch.cuda.device_count():
        raise TplinkError(f"cannot use device {name!r}: the last GPU is cuda:{torch.cuda.device_count() - 1}")
    gpu = torch.device("cuda", int(match[1])) if match[1] else gpu or _current_gpu()
    if failure := _why_unusable(gpu, requested_kernels() not in (NUMBA, TORCH)):
        raise TplinkError(f"cannot use device {name!r}: {failure}. Use 'cpu' or 'auto'")
    return gpu


def resolve_device(device: str | torch.device, gpu: torch.device | None = None) -> torch.device:
    """Turn auto, cpu, cuda or cuda:N into a device that is known to work.

    `gpu` is the card that auto and cuda stand for; by default, torch's current one.
    """
    name = str(device)
    if name == "cpu":
        chosen = CPU
    elif name == "auto":
        chosen = _automatic(gpu)
    else:
        chosen = _named_gpu(name, gpu)
    kernels_name(chosen)  # kernels that cannot run there are reported now, and not after a long load
    return chosen
