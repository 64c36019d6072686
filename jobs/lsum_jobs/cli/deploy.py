"""`lsum deploy`: put a model on a running cluster, and leave it serving."""

from argparse import Namespace

from lsum_jobs.cli.serve import options_of
from lsum_jobs.serving import lifecycle as serving


def deploy(arguments: Namespace) -> None:
    serving.deploy(arguments.host, arguments.port, options_of(arguments))
