"""One command's run: alone, as a rank among others, or as a task of an array; and where its result goes."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import nullcontext

import pandas as pd
import torch

from tplink.cli.commands import DISTRIBUTED_COMMANDS, tables
from tplink.cli.reading import convert, fit_and_save, model_files, read_graph
from tplink.cli.reporting import write_any_report
from tplink.cli.terminal import table_lines
from tplink.distributed.checkpoint import Checkpoint, digest
from tplink.distributed.launch import joined, launched_rank, own_device, own_memory, own_threads
from tplink.distributed.workers import Workers
from tplink.errors import TplinkError, whole_number
from tplink.graph.projection import project
from tplink.io.encode import write_delimited
from tplink.io.graph_rows import graph_table
from tplink.io.write import (
    GRAPHML,
    check_model_output,
    check_output,
    check_picture,
    check_report,
    output_format,
    save,
    write_frames,
)
from tplink.runtime.atomic import is_pipe_or_device
from tplink.runtime.entry import public
from tplink.runtime.notes import log

MOST_THREADS = 1024
MOST_SHARDS = 10_000  # that can be asked for, as shards or as tasks
FILE_OPTIONS = ["graph", "pairs", "nodes", "new", "candidates", "exclude", "test", "valid", "negatives"]
MAY_DIFFER_BY_TASK = {"task", "threads", "memory", "device", "quiet"}


def _check(args: Namespace, workers: Workers) -> None:
    """Refuse inputs and outputs that cannot work, before any long work begins."""
    inputs = [file for option in FILE_OPTIONS if isinstance(file := getattr(args, option, None), str)]
    inputs += [*getattr(args, "with_edges", []), *model_files(args)]
    inputs += [file for file in getattr(args, "node_features", None) or [] if isinstance(file, str)]
    if inputs.count("-") > 1:
        raise TplinkError("only one file can be read from standard input")
    if "-" in inputs and (workers.group or args.task):
        raise TplinkError("each process reads the input itself, so it must be a file, not standard input")
    if args.task and (workers.group or not args.output or is_pipe_or_device(args.output)):
        raise TplinkError("--task needs an output file (-o), and a process on its own")
    if args.task and getattr(args, "for_training", False):
        raise TplinkError("--for-training is not shared among tasks")
    if getattr(args, "new", None) and args.output and output_format(args.output) == GRAPHML:
        raise TplinkError(
            "GraphML holds the graph, which the nodes of --new do not join; write a table, or add them with"
            " --with-edges"
        )
    if args.command == "fit":
        if not args.output:
            raise TplinkError("fit needs a file to write, such as -o nightly.tpmodel")
        check_model_output(args.output, inputs)
    elif args.output and not workers.rank:
        predicts = args.command in ("predict", "recommend")
        check_output(args.output, inputs, graph=args.command in ("convert", "project"), predictions=predicts)
    if getattr(args, "plot", None) and not workers.rank:
        check_picture(args.plot, inputs)
    if getattr(args, "report", None) and not workers.rank:
        check_report(args.report, inputs)


def _print(frames: Iterable[pd.DataFrame]) -> None:
    """Print the result: in aligned columns on a terminal, and otherwise as delimited text."""
    if sys.stdout.isatty():
        for frame in frames:
            sys.stdout.buffer.writelines(
                line.encode(sys.stdout.encoding, "backslashreplace") for line in table_lines(frame)
            )
    else:
        write_delimited(frames, sys.stdout.buffer)
    sys.stdout.flush()


def _project(args: Namespace) -> None:
    """Run the command `project`: write the projection as a graph, or print its links."""
    projection = project(read_graph(args), args.side, memory=args.memory)
    if args.output:
        save(projection, args.output)
    else:
        _print([graph_table(projection)])


def _work_only(args: Namespace, workers: Workers) -> None:
    """Do this process's shards, and leave the writing of the result to another process."""
    for _ in tables(args, workers):
        pass


def _write(args: Namespace, workers: Workers) -> None:
    """Write the result to a file, with a checkpoint from which an interrupted run resumes."""
    options = sorted((key, value) for key, value in vars(args).items() if key not in MAY_DIFFER_BY_TASK)
    workers.checkpoint = checkpoint = Checkpoint(args.output, digest(options), args.task)
    with checkpoint.claimed():
        if args.task:
            _work_only(args, workers)
        with checkpoint.guard if args.task else nullcontext():
            if args.task and not checkpoint.is_last_task():
                log.info("task %d is done; the last of the %d to finish writes %s", *args.task, args.output)
                return
            workers.task = None
            write_frames(tables(args, workers), args.output, checkpoint.path, lambda: read_graph(args))
            checkpoint.remove()


@public
def _run(args: Namespace, workers: Workers) -> None:
    """Run the command in this process. Only rank 0 writes the result."""
    _check(args, workers)
    if args.threads is not None:
        torch.set_num_threads(whole_number("--threads", args.threads, most=MOST_THREADS))
    if workers.rank:
        if args.command in DISTRIBUTED_COMMANDS and not getattr(args, "for_training", False):
            _work_only(args, workers)
    elif args.command == "convert":
        convert(args)
    elif args.command == "project":
        _project(args)
    elif args.command == "fit":
        fit_and_save(args)
    elif not args.output:
        _print(tables(args, workers))
    elif is_pipe_or_device(args.output):
        write_frames(tables(args, workers), args.output, graph=lambda: read_graph(args))
    else:
        _write(args, workers)
    write_any_report(args)


def run(args: Namespace) -> None:
    """Run a parsed command, after joining the other processes if a launcher started several."""
    if args.command == "convert" and (args.file is None) == (args.output is None):
        raise TplinkError("convert needs one file to write, such as graph.tplink")
    args.output = args.output or getattr(args, "file", None)
    args.output = None if str(args.output) == "-" else args.output
    if args.task:
        whole_number("N in --task I/N", args.task[1], most=MOST_SHARDS)
    workers = Workers(task=args.task, least_shards=whole_number("--shards", args.shards, most=MOST_SHARDS))
    rank_info = launched_rank()
    if rank_info is None:
        _run(args, workers)
        return
    if rank_info.rank:
        log.setLevel(logging.ERROR)
    args.threads = args.threads or own_threads(rank_info)
    with joined(rank_info) as workers.group:
        args.device = own_device(args.device, rank_info)
        own_budget = own_memory(args.device, rank_info)
        args.memory = args.memory or own_budget
        _run(args, workers)
