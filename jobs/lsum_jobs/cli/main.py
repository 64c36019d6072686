"""The `lsum` command: its log and its exit codes."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from tqdm import tqdm

from lsum_core.errors import LOGGERS, Failure
from lsum_jobs.cli.arguments import make_parser

# Libraries make a million lasting objects as they load. Python would search them for garbage after
# every 700 new ones, and again at the exit, which together takes over a second.
OBJECTS_BETWEEN_COLLECTIONS = 20_000


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    arguments = make_parser().parse_args(argv)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # The locale's encoding may lack a character.
    _log_to_standard_error()
    from lsum_core.storage import without_credentials

    module = import_module(f"lsum_jobs.cli.{arguments.command}")
    try:
        getattr(module, getattr(arguments, "subcommand", arguments.command))(arguments)
    except BrokenPipeError:  # `| head` causes this, and Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE  # Shells report death by a signal this way.
    except (Failure, OSError) as error:
        # Ray wraps an error from a task in its traceback, and keeps the original as `cause`.
        print(without_credentials(f"lsum: {getattr(error, 'cause', error)}"), file=sys.stderr)
        return error.exit_code if isinstance(error, Failure) else 1
    except KeyboardInterrupt:
        generating = arguments.command == "evaluate" and arguments.model is not None
        in_parts = arguments.command in ("teach", "summarize", "check") and bool(arguments.out)
        resumes = generating or in_parts or hasattr(arguments, "recipe")
        print("lsum: stopped." + " The same command resumes." * resumes, file=sys.stderr)
        return 128 + signal.SIGINT
    return 0


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


def _log_to_standard_error() -> None:
    for logger in map(logging.getLogger, LOGGERS):
        logger.handlers, logger.propagate = [_AboveTheBar()], False
        logger.setLevel(logging.INFO)
