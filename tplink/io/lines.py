"""A text file as blocks of whole lines, and a block as numbered lines."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tplink.errors import TplinkError, quote
from tplink.io.opening import File, label_of, opened

BLANKS = " \t\xa0"
FIRST_BLOCK, BLOCK = 2**16, 2**20  # characters; a layout is worked out from the first
LONGEST_LINE = 2**24
FIRST_LINES = 4
QUOTED_LINES = 200  # the most that a quoted field may span, at the end of a block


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


class Block(NamedTuple):
    label: str
    data: bytes  # UTF-8, with \n after each line
    first_line: int

    def lines(self) -> Lines:
        """Those that hold more than blanks and separators."""
        text = pc.split_pattern(pa.array([self.data], pa.large_string()), "\n").values
        lines = Lines(self.label, text, np.arange(len(text)) + self.first_line)
        return lines[mask(pc.binary_length(pc.utf8_trim(text, BLANKS + ',;"'))) > 0]


def _as_utf8(text: str, label: str, first_line: int, encoding: str) -> bytes:
    """Bytes that did not decode have become surrogates, which do not encode."""
    try:
        if (bad := text.find("\0")) < 0:
            return text.encode()
    except UnicodeEncodeError as error:
        bad = error.start
    line = first_line + text.count("\n", 0, bad)
    raise TplinkError(
        f"{label}, line {line}: not {encoding} text. Save it as UTF-8, or name its encoding"
        " (--encoding utf-16, cp1252, ...); a compressed file must end in .gz, .bz2, .xz, .zst or .zip"
    )


def text_blocks(file: File, encoding: str) -> Iterator[Block]:
    label, line = label_of(file), 1
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise TplinkError(f"unknown encoding {quote(encoding)}") from None
    with opened(file) as raw:
        stream = io.TextIOWrapper(raw, encoding, "surrogateescape")

        def rest_of_line(before: str) -> str:
            if len(rest := stream.readline(LONGEST_LINE)) == LONGEST_LINE:
                _as_utf8(before + rest, label, line, encoding)
                number = line + before.count("\n")
                raise TplinkError(
                    f"{label}, line {number}: longer than {LONGEST_LINE:,} characters, the limit"
                )
            return rest

        while text := stream.read(BLOCK if line > 1 else FIRST_BLOCK):
            for _ in range(1 if line > 1 else FIRST_LINES):
                text += rest_of_line(text)
            quotes = '"' in text and text.count('"')
            for _ in range(QUOTED_LINES):
                if quotes % 2 == 0 or len(text) > LONGEST_LINE:
                    break
                text += (more := rest_of_line(text))
                quotes += more.count('"')
            data = _as_utf8(text.removeprefix("\ufeff") if line == 1 else text, label, line, encoding)
            yield Block(label, data if data.endswith(b"\n") else data + b"\n", line)
            line += max(int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))), 1)
        stream.detach()
