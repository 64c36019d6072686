"""`lsum deploy`: put a model on a running cluster, and leave it serving."""

from argparse import Namespace

from lsum_jobs.cli.flags import given
from lsum_jobs.serving import lifecycle as serving
from lsum_serve.settings import ServeSettings


def deploy(arguments: Namespace) -> None:
    serving.deploy(arguments.host, arguments.port, given(arguments, ServeSettings))
