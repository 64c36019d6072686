"""`lsum deploy`: put a model on a running cluster, and leave it serving."""

from argparse import Namespace

from lsum_jobs.cli.serve import options_of
from lsum_jobs.serving import lifecycle as serving


def deploy(arguments: Namespace) -> None:
    options, allow = options_of(arguments), arguments.allow_degenerate
    serving.deploy(arguments.host, arguments.port, options, allow_degenerate=allow)
