"""Does the Python API's work in a child process, which sends back its log and its outcome.

In the caller's own process, Ray would print, and change the environment and the signal handlers.
`multiprocessing` cannot start the child, since it would run the caller's script again.
"""

import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, Pipe
from typing import Any

from lsum_core.errors import LOGGERS, Failure, UserError


def call_in_child(command: str, settings: object, **arguments: object) -> Any:
    """Return the fields of the result of `run` or `tune`, or raise its error."""
    if not isinstance(settings := {} if settings is None else settings, Mapping):
        raise UserError(f"settings must be a dict such as {{'epochs': 2}}, not {settings!r}.")
    try:
        request = json.dumps(arguments | {"settings": list(settings.items())}, default=os.fspath)
    except (TypeError, ValueError) as error:
        raise UserError(f"Give {command}() only paths and plain values: {error}.") from error
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        environment["RAY_ADDRESS"] = ray.get_runtime_context().gcs_address
    pipe, childs_end = Pipe()
    errors = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
    with childs_end:
        child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import main; main()"],
            stdin=childs_end.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=environment,
            start_new_session=True,  # Ctrl-C must reach the child only once, through the pipe.
        )
    try:
        pipe.send((command, request))
        outcome = _outcome(pipe)
    except KeyboardInterrupt:
        with suppress(EOFError, OSError):
            pipe.send("stop")
            _outcome(pipe)
        raise
    except (EOFError, ConnectionError):
        code, _ = child.wait(), errors.seek(0)
        last_line = errors.read().strip().rpartition("\n")[2]
        outcome = Failure(f"The process of {command}() ended with code {code}. {last_line}")
    finally:
        pipe.close()
        errors.close()
        child.wait()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _outcome(pipe: Connection) -> Any:
    """Return the child's result or error. Until that comes, log its records here."""
    while isinstance(message := pipe.recv(), logging.LogRecord):
        if (logger := logging.getLogger(message.name)).isEnabledFor(message.levelno):
            logger.handle(message)
    return message


def main() -> None:
    """Be the child, whose standard input is a two-way pipe to the caller."""
    from lsum_core.storage import without_credentials

    pipe = Connection(os.dup(0))
    os.dup2(1, 0)  # Ray's processes get /dev/null, so that the pipe closes when this one ends.
    command, request = pipe.recv()

    class Forward(QueueHandler):
        def enqueue(self, record: logging.LogRecord) -> None:
            pipe.send(record)

    handler = Forward(None)  # type: ignore[arg-type]
    for logger in map(logging.getLogger, LOGGERS):
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Thread(target=_pass_on_interrupts, args=[pipe], daemon=True).start()
    try:
        outcome: object = _work(command, json.loads(request))
    except (Failure, OSError) as error:
        cause = getattr(error, "cause", error)  # Ray wraps a task's error, and keeps it here.
        kind = type(cause) if isinstance(cause, Failure) else Failure
        outcome = kind(without_credentials(str(cause)))
    except KeyboardInterrupt:
        outcome = Failure("The work was stopped. The same call resumes.")
    except Exception:  # This is a fault in lsum, whose traceback would otherwise be lost.
        outcome = RuntimeError(without_credentials(traceback.format_exc()))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with handler.lock:  # type: ignore[union-attr]
        pipe.send(outcome)


def _pass_on_interrupts(pipe: Connection) -> None:
    """Act as Ctrl-C does when the caller says stop, and when it closes the pipe or dies."""
    with suppress(EOFError, OSError):
        while pipe.recv():
            os.kill(os.getpid(), signal.SIGINT)
    os.kill(os.getpid(), signal.SIGINT)


def _work(command: str, arguments: dict[str, Any]) -> tuple[object, ...]:
    from lsum_jobs.cli.display import Display
    from lsum_jobs.pipeline.run import run
    from lsum_jobs.pipeline.run_folder import evaluations
    from lsum_jobs.recipes.errors import checked
    from lsum_jobs.recipes.request import RunRequest

    request = checked(RunRequest, arguments, f"{command}()")
    spec, of_search = request.resolve(), []
    if command == "run":
        run(spec, Display())
    else:
        from lsum_jobs.search.tune import space_of, tune  # It imports Optuna, which is slow.

        trial_log = tune(spec, space_of(spec, request), Display()).trial_log()
        of_search = [tuple(trial_log.in_order()), trial_log.winner()]
    scores = next((each.scores for each in evaluations(spec.out).values()), None)
    return (spec.out / "model").uri, scores, *of_search
