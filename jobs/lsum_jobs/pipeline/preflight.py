"""What is checked and told before Ray starts: by a run, or by `--dry-run`, which writes nothing."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache

from lsum_core.documents.overlap import DuplicateIndex
from lsum_core.errors import UserError
from lsum_core.models import hub
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.models.trained_on import TrainedOn
from lsum_core.runs import read_run
from lsum_core.storage import Location
from lsum_core.training.job import StageJob
from lsum_jobs.data.corpus import Corpus, TokenCounter, as_begun, read_corpora, select_training_rows
from lsum_jobs.data.held_out import split
from lsum_jobs.pipeline import run_folder
from lsum_jobs.pipeline.plan import Plan, make_plan
from lsum_jobs.pipeline.start import open_start
from lsum_jobs.pipeline.target_lengths import Searched, warn_of_cut_targets
from lsum_jobs.recipes.schema import Recipe, Stage

log = logging.getLogger(__name__)

ToTrain = Callable[[Location, Plan], Sequence[StageJob]]  # It returns the stages that are left.


def prepare(
    recipe: Recipe,
    out: Location,
    space: Searched | None = None,
    to_train: ToTrain = run_folder.to_train,
) -> Plan:
    """Check everything that can be checked before Ray starts. A search gives its `space`."""
    recipe.model_kind.require_trainable(recipe.kind_settings)

    @cache
    def model() -> ModelFolder | None:
        start = None if recipe.model is None else open_start(recipe, {})
        return start if isinstance(start, ModelFolder) else None

    @cache
    def count_tokens() -> TokenCounter | None:
        return recipe.model_kind.target_token_counter(model())

    corpora = read_corpora(recipe, count_tokens)
    corpora = as_begun(recipe, corpora, _digests(out), count_tokens())
    plan = make_plan(recipe, model() or open_start(recipe, corpora), corpora, out)
    run_folder.check_usable(out, plan)
    for change in run_folder.changes_since_last_run(out, plan):
        log.warning("%s", change)
    pending = to_train(out, plan)
    for job in plan.jobs:
        done = "" if job in pending else ", already finished"
        log.info("%s: %s%s", job.name, _rows_of(corpora[job.name]), done)
    for stage in _stages_of(plan, pending):
        warn_of_cut_targets(recipe, stage, corpora[stage.name], model(), space)
    _warn_of_data(corpora, model())
    _fetch_scoring_models(plan, pending)
    return plan


def _digests(out: Location) -> dict[str, str]:
    record = None if out.is_file() else read_run(out)
    return record.data if record else {}


def _warn_of_data(corpora: Mapping[str, Corpus], start: ModelFolder | None) -> None:
    seen = start.trained_on if start else TrainedOn()
    for name, corpus in corpora.items():
        for line in corpus.junk:
            log.warning("%s: %s", name, line)
        for split_name, rows in (("validation", corpus.validation), ("test", corpus.test)):
            if leaked := seen.among(rows):
                log.warning(
                    "%s: Leak: the starting model was trained on %d of the %d %s rows, such as %s, "
                    "so their scores will be too good.",
                    *(name, len(leaked), len(rows), split_name, leaked[0]),
                )


def _fetch_scoring_models(plan: Plan, pending: Sequence[StageJob]) -> None:
    """Download the models that choose checkpoints, and those that the user named."""
    for job in pending:
        try:
            job.scoring.fetch()
        except UserError as error:
            why = f"is judged by {job.settings.validation.best}"
            why = "verifies its sentences" if job.settings.method == "sentences" else why
            raise UserError(
                f"Stage {job.name} {why}, which needs a model. {error} The recipe's evaluation "
                "section can name another model, or turn entailment off."
            ) from error
    plan.scoring.without_defaults().fetch()


def dry_run(recipe: Recipe, out: Location) -> None:
    plan = print_stages(recipe, out)
    exported = plan and run_folder.is_exported(out, plan)
    print(f"Output: {out / 'model'}; {'finished' if exported else 'to do'}")


def print_stages(
    recipe: Recipe,
    out: Location,
    space: Searched | None = None,
    to_train: ToTrain = run_folder.to_train,
) -> Plan | None:
    """Print each stage's rows and state. Return the plan, unless the model is not here yet."""
    problems, corpora, start, count_tokens = [], {}, None, None
    shared = space.shared_stages if space else len(recipe.stages)

    @contextmanager
    def noting_problems() -> Iterator[None]:
        try:
            yield
        except UserError as error:
            problems.append(str(error))

    if recipe.model is not None:
        with noting_problems():
            start = _model_if_at_hand(recipe.model, recipe.model_kind.accepted)
        absence = " (missing)" if problems else " (not here yet; it will be downloaded)"
        print(f"Model: {recipe.model}{'' if start else absence}")
    with noting_problems():
        recipe.model_kind.require_trainable(recipe.kind_settings)
    with noting_problems():
        count_tokens = recipe.model_kind.target_token_counter(start)
    held_out, splits = DuplicateIndex(), []
    for stage in recipe.stages:
        with noting_problems():
            splits.append(split(stage, recipe, held_out))
        if stage.augment:
            with noting_problems():
                stage.augment.digest()
    for each in splits:
        with noting_problems():
            corpora[each.stage.name] = select_training_rows(each, held_out, count_tokens)

    plan = None
    if not problems and (start or recipe.model is None):
        corpora = as_begun(recipe, corpora, _digests(out), count_tokens)
        plan = make_plan(recipe, start or open_start(recipe, corpora), corpora, out)
    pending = to_train(out, plan) if plan else []
    for number, stage in enumerate(recipe.stages):
        corpus = corpora.get(stage.name)
        steps = (stage.planned_steps(corpus.rows) if corpus else stage.steps) or "?"
        state = f"; {_state(plan.jobs[number], pending)}" if plan else ""
        if number >= shared:
            state = "; in each trial"
        print(f"Stage {stage.name}: {stage.objective}, {steps} steps of {stage.batch_size}{state}")
        print(f"  {_rows_of(corpus) if corpus else 'its data is missing or broken'}")
    for stage in _stages_of(plan, pending) if plan else recipe.stages:
        if stage.name in corpora:
            warn_of_cut_targets(recipe, stage, corpora[stage.name], start, space)
    _warn_of_data(corpora, start)
    if problems:
        raise UserError("\n  ".join(["This recipe cannot run yet:", *problems]))
    if plan:
        run_folder.check_usable(out, plan)
        for change in run_folder.changes_since_last_run(out, plan):
            print(change)
    return plan


def _model_if_at_hand(model: str, architecture: hub.Accepted | None) -> ModelFolder | None:
    model = os.path.expandvars(model)
    if hub.is_name(model) and not Location.of(model).is_folder() and not hub.cached(model):
        hub.check(model, architecture)
        return None
    return open_model(model, architecture)


def _state(job: StageJob, pending: Sequence[StageJob]) -> str:
    if job not in pending:
        return "finished" if job.store.finished() else "finished, and its weights were removed"
    state, _ = job.store.latest()
    return f"resumes after step {state.step}" if state else "to do"


def _stages_of(plan: Plan, jobs: Sequence[StageJob]) -> list[Stage]:
    names = {job.name for job in jobs}
    return [stage for stage in plan.recipe.stages if stage.name in names]


def _rows_of(corpus: Corpus) -> str:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in corpus.left_out.items())
    counts = f"{corpus.rows:,} training and {len(corpus.validation):,} validation rows"
    notes = (f"\n  {count:,} of them: {note}" for note, count in corpus.notes.items())
    return (f"{counts} (left out: {reasons})" if reasons else counts) + "".join(notes)
