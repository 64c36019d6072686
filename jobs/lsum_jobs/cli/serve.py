"""`lsum serve`: serve a model until the command is stopped."""

from argparse import Namespace

from lsum_jobs.cli.flags import given
from lsum_jobs.serving import lifecycle as serving
from lsum_serve.settings import ServeSettings


def serve(arguments: Namespace) -> None:
    options = given(arguments, ServeSettings)
    serving.serve(arguments.host, arguments.port, arguments.metrics_port, options)
