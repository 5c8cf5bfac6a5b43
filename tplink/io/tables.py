"""Any table of names, a chunk at a time: two columns for links or pairs, one for nodes."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain

import torch

from tplink.io.blocks import parse_block
from tplink.io.columnar import columnar_chunks
from tplink.io.layout import Layout, Report
from tplink.io.lines import Block, text_blocks
from tplink.io.opening import File, claim_to_read, suffix_of
from tplink.io.plan import Known, make_plan, require_content, without_comments
from tplink.io.rows import Chunk
from tplink.io.spreadsheets import sheet_blocks

COLUMNAR = (".parquet", ".pq", ".jsonl")
SHEETS = (".xlsx", ".xlsm")
MOST_THREADS = 8
HEAD_BLOCKS = 8  # of comments, before the first row


def blocks_of(file: File, layout: Layout, report: Report) -> tuple[Block, Iterator[Block], Layout]:
    """The start of a text or a sheet, with some rows in it; the rest; and the layout that then holds."""
    blocks = text_blocks(file, layout.encoding)
    if suffix_of(file) in SHEETS:
        blocks, layout = sheet_blocks(file, layout, report), replace(layout, sep=",")
    head = Block(report.label, b"", 1)
    for _, block in zip(range(HEAD_BLOCKS), blocks):
        head = head._replace(data=head.data + block.data)
        if len(without_comments(head.lines(), layout.comments)[0]) > 1:
            break
    require_content(head.lines(), layout)
    return head, blocks, layout


def text_chunks(
    head: Block, rest: Iterable[Block], layout: Layout, width: int, report: Report, known: Known | None = None
) -> Iterator[Chunk]:
    """Threads parse blocks while the next ones are unpacked."""
    plan, threads = (
        make_plan(head.lines(), width, layout, known, report),
        min(torch.get_num_threads(), MOST_THREADS),
    )
    with ThreadPoolExecutor(threads) as pool:
        parsing: deque[Future[Chunk]] = deque()
        for block in chain([head], rest):
            parsing.append(pool.submit(parse_block, block, plan))
            if len(parsing) > threads:
                yield parsing.popleft().result()
        yield from (future.result() for future in parsing)


def table_chunks(
    file: File, width: int, layout: Layout, report: Report, known: Known | None = None
) -> Iterator[Chunk]:
    if suffix_of(file) in COLUMNAR:
        return columnar_chunks(file, width, layout, report)
    return text_chunks(*blocks_of(file, layout, report), width, report, known)


def collect(chunks: Iterable[Chunk], row_bytes: int, layout: Layout, report: Report) -> list[Chunk]:
    """All of them, unless the rows so far show that the job cannot fit."""
    found, needed, checked = [], 0, 0
    for chunk in chunks:
        found.append(chunk)
        report.counts.update(chunk.counts)
        needed += row_bytes * len(chunk.names[0]) + sum(column.nbytes for column in chunk.names)
        if needed > 1.1 * checked:
            claim_to_read(report.label, checked := needed, layout.memory)
    return found
