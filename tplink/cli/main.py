"""The entry point: runs a command, prints its table, and turns failures into exit statuses."""

import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence

from tplink.cli.parser import build_parser
from tplink.errors import TplinkError
from tplink.progress import log

USER_ERROR = 2


def _run(args: Namespace) -> None:
    from tplink.cli.commands import run
    from tplink.cli.terminal import table_lines
    from tplink.io.encode import write_delimited
    from tplink.io.write import write_frames

    if str(args.output) == "-":
        args.output = None
    table = run(args)
    if args.output:
        write_frames([table], args.output)
    elif sys.stdout.isatty():
        sys.stdout.buffer.writelines(
            line.encode(sys.stdout.encoding, "backslashreplace") for line in table_lines(table)
        )
    else:
        write_delimited([table], sys.stdout.buffer)
    sys.stdout.flush()


def _drop_output() -> None:
    """Python flushes standard output again at exit, and would report the failure a second time."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    notes, level = logging.StreamHandler(), log.level
    notes.setFormatter(logging.Formatter("tplink: %(message)s"))
    log.addHandler(notes)
    try:
        args = build_parser().parse_args(argv)
        log.setLevel(logging.ERROR if args.quiet else logging.INFO)
        _run(args)
    except TplinkError as error:
        log.error("error: %s", error)
        return USER_ERROR
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        _drop_output()
    except OSError as error:
        log.error("error: %s", error)
        _drop_output()
        return USER_ERROR
    finally:
        log.removeHandler(notes)
        log.setLevel(level)
    return 0
