"""Result tables as files, whole or not at all."""

import gzip
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tplink.errors import TplinkError, quote

SEPARATORS = {".tsv": "\t", ".txt": "\t", "": "\t", ".csv": ","}
PICTURES = {".png": "png", ".svg": "svg", ".pdf": "pdf"}
COMPRESSION_LEVEL = 4


def _needs_quotes(names: pa.ChunkedArray, sep: str) -> bool:
    """A name that starts like a comment is quoted too, so that the table can be read back."""
    return bool(pc.any(pc.match_substring_regex(names.unique(), f'[{sep}"\\r\\n]|^[#%]')).as_py())


def write_delimited(frame: pd.DataFrame, stream: IO[bytes] | Any, sep: str = "\t") -> None:
    columns = [
        pa.chunked_array([pa.array(c.astype(str) if c.dtype == object else c)]) for _, c in frame.items()
    ]
    quoted = any(
        _needs_quotes(c, sep)
        for c in columns
        if pa.types.is_string(c.type) or pa.types.is_large_string(c.type)
    )
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=sep, quoting_style="needed" if quoted else "none"
    )
    stream.write((sep.join(frame.columns) + "\n").encode())
    for batch in pa.table(columns, names=list(frame.columns)).to_batches(max_chunksize=2**17):
        pyarrow.csv.write_csv(batch, buffer := pa.BufferOutputStream(), options)
        stream.write(buffer.getvalue())


def _separator(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in SEPARATORS:
        raise TplinkError(
            f"cannot write {quote(suffix)} files; end the name in .tsv or .csv, with or without .gz"
        )
    return SEPARATORS[suffix]


def check_output(path: Path, inputs: Sequence[str]) -> None:
    """Refuse before the work what could not be written after it."""
    _separator(path)
    _check_writable(path, inputs)


def check_picture(path: Path, inputs: Sequence[str] = ()) -> None:
    if path.suffix.lower() not in PICTURES:
        raise TplinkError(f"cannot draw {quote(path.name)}; end the name in {', '.join(PICTURES)}")
    _check_writable(path, inputs)


def _check_writable(path: Path, inputs: Sequence[str]) -> None:
    if path.is_dir():
        raise TplinkError(f"cannot write {path}: it is a folder")
    if path.is_file() and any(os.path.exists(file) and path.samefile(file) for file in inputs):
        raise TplinkError(f"cannot write {path}: it is an input of this command")
    folder = path.resolve().parent
    if path.exists() and not os.access(path, os.W_OK):
        raise TplinkError(f"cannot write {path}: it is read-only")
    if (path.is_file() or not path.exists()) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise TplinkError(f"cannot write {path}: the folder {folder} is missing or read-only")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    draft = path.with_name(f".tplink-{uuid.uuid4().hex}.part")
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


def write_file(frame: pd.DataFrame, path: Path) -> None:
    compressed = path.suffix.lower() == ".gz"
    try:
        with (
            replacing(path) as raw,
            gzip.GzipFile("", "wb", COMPRESSION_LEVEL, raw, mtime=0)
            if compressed
            else nullcontext(raw) as stream,
        ):
            write_delimited(frame, stream, _separator(path))
    except OSError as error:
        raise TplinkError(f"cannot write {path}: {error.strerror}") from None
