"""`lsum deploy`."""

from argparse import Namespace

from lsum_jobs import serving
from lsum_jobs.commands.flags import given
from lsum_serve.settings import ServeSettings


def deploy(arguments: Namespace) -> None:
    serving.deploy(arguments.host, arguments.port, given(arguments, ServeSettings))
