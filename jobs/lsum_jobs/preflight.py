"""What a run checks, and tells the user of its data, before Ray starts."""

import logging

from lsum_core.storage import Location
from lsum_jobs import run_folder
from lsum_jobs.corpus import Corpus, survey
from lsum_jobs.plan import Plan, make_plan
from lsum_jobs.recipe import Recipe
from lsum_jobs.start import open_start

log = logging.getLogger(__name__)


def prepare(recipe: Recipe, out: Location) -> Plan:
    """Everything that can be checked before Ray starts."""
    corpora = survey(recipe)
    plan = make_plan(recipe, open_start(recipe, corpora), corpora, out)
    run_folder.check_usable(out, plan)
    for change in run_folder.changes_since_last_run(out, plan):
        log.warning("%s", change)
    for job in plan.jobs:
        done = ", already finished" if job.store.finished() else ""
        log.info("%s: %s%s", job.name, rows_of(corpora[job.name]), done)
    return plan


def rows_of(corpus: Corpus) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in corpus.left_out.items())
    counts = f"{corpus.rows:,} training and {len(corpus.validation):,} validation rows"
    notes = (f"\n  {count:,} of them: {note}" for note, count in corpus.notes.items())
    return (f"{counts} (left out: {reasons})" if reasons else counts) + "".join(notes)
