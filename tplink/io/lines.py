"""A file, plain or compressed, as numbered lines of text."""

import lzma
import os
import sys
import tarfile
import zipfile
import zlib
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pandas.io.common import get_handle, infer_compression

from tplink.errors import TplinkError, quote
from tplink.memory import Memory, budget, size_text

File = str | os.PathLike[str]

MEMORY_PER_BYTE = 16  # while a table of short names is parsed
CHUNK_BYTES = 2**24
DAMAGED = (
    OSError,
    EOFError,
    ValueError,
    ImportError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


@dataclass(frozen=True)
class Lines:
    label: str  # of the file, for messages
    text: pa.Array
    numbers: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | np.ndarray) -> "Lines":
        if isinstance(which, slice):
            return Lines(self.label, self.text[which], self.numbers[which])
        return self if which.all() else Lines(self.label, self.text.filter(which), self.numbers[which])

    def error(self, row: int, problem: str) -> TplinkError:
        return TplinkError(
            f"{self.label}, line {self.numbers[row]}: {quote(self.text[row].as_py())} {problem}"
        )


def mask(values: pa.Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)


def _read_bytes(file: File, label: str, memory: Memory) -> bytearray:
    used, limit = budget(torch.device("cpu"), memory)
    data = bytearray()
    try:
        with (
            nullcontext(sys.stdin.buffer) if file == "-" else Path(file).expanduser().open("rb") as raw,
            get_handle(raw, "rb", compression=infer_compression(label, "infer"), is_text=False) as stream,
        ):
            while used + MEMORY_PER_BYTE * len(data) <= limit and (chunk := stream.handle.read(CHUNK_BYTES)):
                data += chunk
    except DAMAGED as error:
        raise TplinkError(f"cannot read {label}: {getattr(error, 'strerror', None) or error}") from None
    if (needed := used + MEMORY_PER_BYTE * len(data)) > limit:
        raise TplinkError(
            f"reading {label} needs at least {size_text(needed)} of memory, but there is {size_text(limit)}."
            " Give it more (--memory, memory=)"
        )
    return data


def _decode(data: Any, label: str, encoding: str) -> str:
    try:
        text: str = data.decode(encoding)
    except LookupError:
        raise TplinkError(f"unknown encoding {quote(encoding)}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text:
            return text.removeprefix("\ufeff")
        line = text.count("\n", 0, text.index("\0")) + 1
    raise TplinkError(
        f"{label}, line {line}: not {encoding} text. Save it as UTF-8, or name its encoding"
        " (--encoding utf-16, cp1252, ...); a compressed file must end in .gz, .bz2, .xz or .zip"
    )


def read_lines(file: File, encoding: str, memory: Memory) -> Lines:
    label = "standard input" if file == "-" else os.fspath(file)
    text = _decode(_read_bytes(file, label, memory), label, encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = pc.split_pattern(pa.array([text.rstrip("\n")], pa.large_string()), "\n").values
    return Lines(label, lines, np.arange(1, len(lines) + 1))
