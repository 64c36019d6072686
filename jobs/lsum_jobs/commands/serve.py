"""`lsum serve`."""

from argparse import Namespace

from lsum_jobs import serving
from lsum_jobs.commands.flags import given
from lsum_serve.settings import ServeSettings


def serve(arguments: Namespace) -> None:
    options = given(arguments, ServeSettings)
    serving.serve(arguments.host, arguments.port, arguments.metrics_port, options)
