"""`lsum tune`."""

import logging
import sys
from argparse import Namespace
from contextlib import redirect_stdout

from lsum_core.storage import Location
from lsum_jobs.cli.run import recipe_and_folder
from lsum_jobs.pipeline import run_folder
from lsum_jobs.pipeline.dry_run import print_stages
from lsum_jobs.search.report import text_report
from lsum_jobs.search.search import Search
from lsum_jobs.search.space import Space
from lsum_jobs.search.trackers import require_trackers
from lsum_jobs.search.tune import tune as run_search

log = logging.getLogger(__name__)


def tune(arguments: Namespace) -> None:
    recipe, out = recipe_and_folder(arguments)
    space = Space.of(recipe)
    for key in space.searched_among(each.partition("=")[0].strip() for each in arguments.set):
        log.warning("%s is searched. To hold it fixed, add --set search.space.%s=null.", key, key)
    if arguments.dry_run:
        _dry_run(space, out)
    else:
        with redirect_stdout(sys.stderr):  # and Tune its live table
            search = run_search(space, out)
        print(text_report(search), run_folder.result(out), sep="\n\n")


def _dry_run(space: Space, out: Location) -> None:
    plan = print_stages(space.recipe, out, space)
    for key, dimension in space.dimensions.items():
        print(f"Search {key}: {dimension}; first {space.first[key]}")
    trials = Search(space, plan, out).trial_log().in_order() if plan else []
    ended = sum(trial.has_ended for trial in trials)
    print(f"Trials: {ended} of {space.recipe.search.trials} have ended")
    require_trackers(space.recipe, dry_run=True)
