"""`lsum serve`: serve a model until the command is stopped."""

from argparse import Namespace

from lsum_jobs.cli.flags import given
from lsum_jobs.serving import lifecycle as serving
from lsum_serve.settings import ServeSettings


def serve(arguments: Namespace) -> None:
    serving.serve(arguments.host, arguments.port, arguments.metrics_port, options_of(arguments))


def options_of(arguments: Namespace) -> dict[str, object]:
    """Return the server's settings. `entailment` is kept even as None, which turns it off."""
    return given(arguments, ServeSettings) | {"entailment": arguments.entailment}
