"""The `tagstruct` command.

Each subcommand is a module with `add_command` and `run`. They import the rest of the package only
inside `run`, so that `--help` does not wait for NLTK or torch.
"""

import argparse
import io
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from tagstruct.cli import check, evaluate, explain, info, parse, report, review, train
from tagstruct.errors import UserError
from tagstruct.runtime import writing

COMMANDS = train, parse, evaluate, check, explain, review, report, info
# The statuses that a shell reports for a process ended by SIGINT and by SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_SECONDS_TO_FLUSH = 0.5


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tagstruct", description="Train, run and score constituency and dependency parsers."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_command(commands)
    if argv and argv[0] in commands.choices:
        # Only a command's own parser lets options stand between its paths.
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv or ["--help"])


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. A user's mistake is a message, never a traceback.

    Without `argv` the command is the whole process, and Ctrl-C ends that process at once.
    """
    args = parse_arguments(sys.argv[1:] if argv is None else argv)
    args.is_the_process = argv is None
    if args.run is not train.run:  # Training sets up its own logging, and has W&B and launchers to close.
        logging.basicConfig(format="%(message)s")
        logging.getLogger("tagstruct").setLevel(logging.INFO)
        if args.is_the_process and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _end_at_once)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    try:
        with writing.tidy_if_terminated():
            args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (UserError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        print(f"tagstruct: {named or error}", file=sys.stderr)
        return 1
    return 0


def _end_at_once(*signal_and_frame: object) -> NoReturn:
    """An ordinary exit would wait for the worker threads, and nothing can stop one that is in a kernel."""
    writing.settle_drafts()
    threading.Timer(_SECONDS_TO_FLUSH, os._exit, [_INTERRUPTED]).start()  # A full pipe blocks the flush.
    with suppress(OSError, RuntimeError):  # The latter, if Ctrl-C came in the middle of a write.
        sys.stdout.flush()
    os._exit(_INTERRUPTED)
