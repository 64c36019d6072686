"""`lsum run`."""

import sys
from argparse import Namespace
from contextlib import closing, redirect_stdout

from lsum_jobs.cli.display import Display
from lsum_jobs.cli.flags import given
from lsum_jobs.pipeline import run_folder
from lsum_jobs.pipeline.preflight import dry_run
from lsum_jobs.pipeline.run import run as run_recipe
from lsum_jobs.recipes.files import parse_assignment
from lsum_jobs.recipes.request import RunRequest


def run(arguments: Namespace) -> None:
    spec = request_of(arguments).resolve()
    if arguments.dry_run:
        dry_run(spec.recipe, spec.out)
        return
    # Ray prints its notices on standard output, which is for results.
    with redirect_stdout(sys.stderr), closing(Display()) as display:
        run_recipe(spec, display)
    print(run_folder.result(spec.out))


def request_of(arguments: Namespace) -> RunRequest:
    settings = list(map(parse_assignment, arguments.set))
    return RunRequest(**given(arguments, RunRequest), settings=settings)
