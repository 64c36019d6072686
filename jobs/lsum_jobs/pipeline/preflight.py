"""What a run checks, and tells the user of its data, before Ray starts."""

import logging
from functools import cache

from lsum_core.errors import UserError
from lsum_core.models.folder import ModelFolder
from lsum_core.storage import Location
from lsum_jobs.data.corpus import Corpus, read_corpora
from lsum_jobs.pipeline import run_folder
from lsum_jobs.pipeline.plan import Plan, make_plan
from lsum_jobs.pipeline.start import open_start
from lsum_jobs.pipeline.target_lengths import Searched, warn_of_cut_targets
from lsum_jobs.recipes.schema import Recipe, Stage

log = logging.getLogger(__name__)


def prepare(recipe: Recipe, out: Location, space: Searched | None = None) -> Plan:
    """Check everything that can be checked before Ray starts. A search gives its `space`."""

    @cache
    def model() -> ModelFolder | None:
        start = None if recipe.model is None else open_start(recipe, {})
        return start if isinstance(start, ModelFolder) else None

    corpora = read_corpora(recipe, lambda: recipe.model_kind.target_token_counter(model()))
    plan = make_plan(recipe, model() or open_start(recipe, corpora), corpora, out)
    run_folder.check_usable(out, plan)
    for change in run_folder.changes_since_last_run(out, plan):
        log.warning("%s", change)
    for job in plan.jobs:
        done = ", already finished" if job.store.finished() else ""
        log.info("%s: %s%s", job.name, rows_of(corpora[job.name]), done)
    for stage in stages_to_train(plan):
        warn_of_cut_targets(recipe, stage, corpora[stage.name], model(), space)
    _fetch_scoring_models(plan)
    return plan


def _fetch_scoring_models(plan: Plan) -> None:
    """Download the models that choose checkpoints, and those that the user named."""
    for job in plan.pending():
        try:
            job.scoring.fetch()
        except UserError as error:
            raise UserError(
                f"Stage {job.name} is judged by {job.settings.validation.best}, which needs a "
                f"model. {error} The recipe's evaluation section can name another model, or "
                "turn entailment off."
            ) from error
    plan.scoring.without_defaults().fetch()


def stages_to_train(plan: Plan) -> list[Stage]:
    pending = {job.name for job in plan.pending()}
    return [stage for stage in plan.recipe.stages if stage.name in pending]


def rows_of(corpus: Corpus) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in corpus.left_out.items())
    counts = f"{corpus.rows:,} training and {len(corpus.validation):,} validation rows"
    notes = (f"\n  {count:,} of them: {note}" for note, count in corpus.notes.items())
    return (f"{counts} (left out: {reasons})" if reasons else counts) + "".join(notes)
