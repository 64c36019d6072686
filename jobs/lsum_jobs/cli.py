"""The `lsum` command: its arguments, its log, and its exit codes."""

import logging
import math
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Sequence
from contextlib import suppress

from tqdm import tqdm

from lsum_core.errors import Failure

MODEL_HELP = "a model folder, a run's folder, or a name on the Hugging Face Hub"


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    _log_to_standard_error()
    from lsum_core.storage import without_credentials
    from lsum_jobs import commands

    try:
        getattr(commands, arguments.command)(arguments)
    except BrokenPipeError:  # as under `| head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Failure, OSError) as error:
        # Ray wraps an error from a task in its traceback, and keeps the original as `cause`.
        print(without_credentials(f"lsum: {getattr(error, 'cause', error)}"), file=sys.stderr)
        return error.exit_code if isinstance(error, Failure) else 1
    except KeyboardInterrupt:
        resumes = " The same command resumes." if hasattr(arguments, "recipe") else ""
        print(f"lsum: stopped.{resumes}", file=sys.stderr)
        return 130
    return 0


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


def _log_to_standard_error() -> None:
    logger = logging.getLogger("lsum_jobs")
    logger.handlers, logger.propagate = [_AboveTheBar()], False
    logger.setLevel(logging.INFO)


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="lsum",
        description="Train, tune and serve models that put biomedical research in plain language.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        # An abbreviated flag would stop working on the day that a similar one is added.
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    run = command("run", "Train a recipe and export its model. Run again, it resumes.")
    _add_recipe(run)
    run.add_argument("--dry-run", action="store_true", help="check, and print the stages")

    tune = command("tune", "Search a recipe's settings and export the winner. It resumes too.")
    _add_recipe(tune)
    tune.add_argument("--trials", type=_positive, metavar="N", help="default: the recipe's, or 8")
    tune.add_argument("--hours", type=float, metavar="H", help="for the trials; default: no limit")

    summarize = command("summarize", "Write a plain-language summary of each document.")
    summarize.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    summarize.add_argument("files", metavar="FILE", nargs="+", help="a table, or a .txt file")
    summarize.add_argument("--json", action="store_true", help="a JSON line for each document")
    _add_columns(summarize, "text")
    _add_decoding(summarize)

    evaluate = command("evaluate", "Score summaries against the references in DATA.")
    evaluate.add_argument("data", metavar="DATA", help="a table of texts and their summaries")
    system = evaluate.add_mutually_exclusive_group(required=True)
    system.add_argument("--model", help=MODEL_HELP)
    system.add_argument("--predictions", metavar="FILE", help="JSON lines of id and summary")
    system.add_argument("--baseline", choices=["copy"], help="copy: the source itself")
    evaluate.add_argument("--limit", type=_positive, metavar="N", help="only the first N rows")
    evaluate.add_argument("--json", action="store_true", help="the scores as JSON")
    _add_columns(evaluate, "text", "summary")
    _add_decoding(evaluate)

    serve = command("serve", "Answer over HTTP until stopped.")
    _add_serving(serve)

    deploy = command("deploy", "Put a model on the running cluster, or replace the one there.")
    _add_serving(deploy)
    return parser


def _add_serving(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--port", type=_port, metavar="N", help="default: 8000")
    parser.add_argument("--min-replicas", type=_positive, metavar="N", help="default: 1")
    parser.add_argument("--max-replicas", type=_positive, metavar="N", help="under load")
    parser.add_argument("--cpus", type=float, metavar="N", help="for each replica")
    parser.add_argument("--gpus", type=float, metavar="N", help="for each replica, such as 0.5")
    parser.add_argument("--max-queued", type=_positive, metavar="N", help="requests, before 503")
    _add_engine(parser)


def _add_recipe(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a YAML file, or a built-in recipe's name")
    parser.add_argument("--out", metavar="DIR", help="a folder or a URI; default: runs/RECIPE")
    parser.add_argument(
        "--data", metavar="FILE", action="append", help="your own pairs, for the last stage"
    )
    parser.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="change a setting: compute.workers=2, stages.NAME.epochs=3, or epochs=3 for the last",
    )
    _add_columns(parser, "text", "summary")


def _add_columns(parser: ArgumentParser, *roles: str) -> None:
    for role in roles:
        parser.add_argument(f"--{role}-column", metavar="NAME", help=f"the column with the {role}")


def _add_decoding(parser: ArgumentParser) -> None:
    for flag in ("--beams", "--min-tokens", "--max-tokens"):
        parser.add_argument(flag, type=int, metavar="N", help="default: the model's own")
    _add_engine(parser)


def _add_engine(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=["auto", "fp32", "bf16", "int8"],
        default="auto",
        help="default: auto, which is the fastest on this device",
    )
    parser.add_argument("--max-batch", type=_positive, metavar="N", help="documents at once")
    parser.add_argument("--cache-gib", type=_amount, metavar="N", help="memory for a batch")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _amount(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise ArgumentTypeError(f"{text!r} is not a number above 0")


def _port(text: str) -> int:
    if _positive(text) > 65535:
        raise ArgumentTypeError(f"{text} is above 65535")
    return int(text)
