"""`lsum tune`."""

import sys
from argparse import Namespace
from contextlib import closing, redirect_stdout

from lsum_core.storage import Location
from lsum_jobs.cli.display import Display
from lsum_jobs.cli.run import request_of
from lsum_jobs.pipeline import run_folder
from lsum_jobs.pipeline.preflight import print_stages
from lsum_jobs.search.report import text_report
from lsum_jobs.search.search import Search
from lsum_jobs.search.space import Space
from lsum_jobs.search.trackers import require_trackers
from lsum_jobs.search.tune import space_of, stages_left
from lsum_jobs.search.tune import tune as run_search


def tune(arguments: Namespace) -> None:
    request = request_of(arguments)
    spec = request.resolve()
    space = space_of(spec, request)
    if arguments.dry_run:
        _dry_run(space, spec.out)
        return
    # Tune prints its live table on standard output, which is for results.
    with redirect_stdout(sys.stderr), closing(Display()) as display:
        search = run_search(spec, space, display)
    print(text_report(search), run_folder.result(spec.out), sep="\n\n")


def _dry_run(space: Space, out: Location) -> None:
    plan = print_stages(space.recipe, out, space, stages_left(space))
    search = plan and Search.of(space, plan, out)
    print(f"Objective: {space.recipe.search.objective}")
    for key, dimension in space.dimensions.items():
        print(f"Search {key}: {dimension}; first {(search.space if search else space).first[key]}")
    trials = search.trial_log().in_order() if search else []
    ended = sum(trial.has_ended for trial in trials)
    print(f"Trials: {ended} of {space.recipe.search.trials} have ended")
    require_trackers(space.recipe, dry_run=True)
