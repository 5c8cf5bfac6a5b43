"""Result tables as files, whole or not at all."""

import gzip
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd

from tplink.errors import TplinkError, quote
from tplink.io.encode import NAME_COLUMNS, write_delimited, write_json_lines, write_parquet
from tplink.io.spreadsheets import write_sheet

Writer = Callable[[Iterable[pd.DataFrame], Any], None]

TEXT_WRITERS: dict[str, Writer] = {
    **dict.fromkeys([".tsv", ".txt", ""], write_delimited),
    ".csv": partial(write_delimited, sep=","),
    ".jsonl": write_json_lines,
}
OTHER_WRITERS: dict[str, Writer] = {
    ".parquet": write_parquet,
    ".xlsx": partial(write_sheet, name_columns=NAME_COLUMNS),
}
PICTURES = {".png": "png", ".svg": "svg", ".pdf": "pdf"}
COMPRESSION_LEVEL = 4


def _writer(path: Path) -> Writer:
    name = path.name.lower()
    if writer := OTHER_WRITERS.get(Path(name).suffix) or TEXT_WRITERS.get(
        Path(name.removesuffix(".gz")).suffix
    ):
        return writer
    raise TplinkError(
        f"cannot write {quote(path.name)}; end the name in .tsv, .csv or .jsonl (with or without .gz),"
        " .parquet or .xlsx"
    )


def check_output(path: Path, inputs: Sequence[str]) -> None:
    """Refuse before the work what could not be written after it."""
    _writer(path)
    check_writable(path, inputs)


def check_picture(path: Path, inputs: Sequence[str] = ()) -> None:
    if path.suffix.lower() not in PICTURES:
        raise TplinkError(f"cannot draw {quote(path.name)}; end the name in {', '.join(PICTURES)}")
    check_writable(path, inputs)


def check_writable(path: Path, inputs: Sequence[str]) -> None:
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


def write_frames(frames: Iterable[pd.DataFrame], path: Path) -> None:
    compressed = path.suffix.lower() == ".gz"
    try:
        with (
            replacing(path) as raw,
            gzip.GzipFile("", "wb", COMPRESSION_LEVEL, raw, mtime=0)
            if compressed
            else nullcontext(raw) as stream,
        ):
            _writer(path)(frames, stream)
    except OSError as error:
        raise TplinkError(f"cannot write {path}: {error.strerror or error}") from None


def save(table: pd.DataFrame, file: str | os.PathLike[str]) -> None:
    """Write a result, whole or not at all, as .tsv, .csv, .jsonl (each also with .gz), .parquet or .xlsx."""
    if not isinstance(table, pd.DataFrame):
        raise TplinkError(f"save takes a DataFrame, not {quote(table)}; for a graph, pass graph.to_pandas()")
    check_output(path := Path(file).expanduser(), [])
    write_frames([table], path)
