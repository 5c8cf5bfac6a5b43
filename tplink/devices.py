"""Which device a graph lives on."""

import re
from importlib.util import find_spec

import torch

from tplink.errors import TplinkError, quote


def _why_no_cuda() -> str | None:
    if not torch.cuda.is_available():
        return "torch finds no GPU" if torch.version.cuda else "this build of torch has no CUDA support"
    return None if find_spec("triton") else "Triton is not installed"


def resolve_device(device: str | torch.device) -> torch.device:
    name = str(device)
    if name == "auto":
        name = "cpu" if _why_no_cuda() else "cuda"
    if name == "cpu":
        return torch.device("cpu")
    match = re.fullmatch(r"cuda(?::(\d+))?", name)
    if not match:
        raise TplinkError(f"unknown device {quote(name)}; use auto, cpu, cuda or cuda:N")
    if reason := _why_no_cuda():
        raise TplinkError(f"cannot use device {name!r}: {reason}. Use 'cpu' or 'auto'")
    number = int(match[1]) if match[1] else torch.cuda.current_device()
    if number >= torch.cuda.device_count():
        raise TplinkError(f"cannot use device {name!r}: the last GPU is cuda:{torch.cuda.device_count() - 1}")
    return torch.device("cuda", number)
