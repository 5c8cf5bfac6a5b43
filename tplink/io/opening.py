"""A file, plain or compressed, as a stream of bytes; and its failures as errors that name it."""

import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import torch
from pandas.io.common import get_handle, infer_compression

from tplink.errors import TplinkError, quote
from tplink.memory import Memory, claim

File = str | os.PathLike[str]

CHUNK_BYTES = 2**22
DAMAGED = (
    OSError,
    EOFError,
    ValueError,
    MemoryError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


def label_of(file: File) -> str:
    if not isinstance(file, str | os.PathLike):
        raise TplinkError(f"expected the path of a file, not {quote(file)}; tp.Graph takes objects")
    return "standard input" if file == "-" else os.fspath(file)


def suffix_of(file: File) -> str:
    """In lower case, and before that of any compression."""
    return Path(re.sub(r"\.(gz|bz2|xz|zip|zst)$|(?<=\.parquet)\.\w+$", "", label_of(file).lower())).suffix


@contextmanager
def reading(label: str, failures: tuple[type[BaseException], ...] = DAMAGED) -> Iterator[None]:
    try:
        yield
    except TplinkError:
        raise
    except failures as error:
        reason = (
            getattr(error, "strerror", None) or str(error).partition("\n")[0][:200] or type(error).__name__
        )
        raise TplinkError(f"cannot read {label}: {reason}") from None


@contextmanager
def opened(file: File) -> Iterator[IO[bytes] | Any]:
    label = label_of(file)
    with (
        reading(label),
        nullcontext(sys.stdin.buffer) if file == "-" else Path(file).expanduser().open("rb") as raw,
    ):
        if (compression := infer_compression(label, "infer")) in ("gzip", "zstd"):  # pandas misses a cut .zst
            yield pa.CompressedInputStream(raw, compression)
        else:
            with get_handle(raw, "rb", compression=compression, is_text=False) as handles:
                yield handles.handle


def claim_to_read(label: str, needed: float, memory: Memory) -> None:
    claim(torch.device("cpu"), memory, needed, f"reading {label}")


def read_whole(file: File, memory_per_byte: int, memory: Memory) -> bytes:
    """For formats that cannot be streamed. It stops as soon as they could not fit."""
    parts: list[bytes] = []
    with opened(file) as stream:
        while part := stream.read(CHUNK_BYTES):
            parts.append(part)
            claim_to_read(label_of(file), memory_per_byte * sum(map(len, parts)), memory)
    return b"".join(parts)
