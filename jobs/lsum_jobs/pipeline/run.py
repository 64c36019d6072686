"""Runs a recipe: checks it, tokenises its data, trains, exports the model, and scores it."""

import logging
from collections.abc import Callable, Sequence

from lsum_core.errors import Diverged
from lsum_core.models.folder import ModelFolder, open_model
from lsum_core.objectives.objective import DocumentObjective
from lsum_core.runs import RUN_FILE
from lsum_core.storage import Location
from lsum_core.training.events import Event
from lsum_core.training.job import StageJob
from lsum_jobs.cluster.connection import connected, is_embedded, require_shared
from lsum_jobs.cluster.workers import Workers, get_workers, useful_workers
from lsum_jobs.evaluation.generate import evaluate_model, is_evaluated
from lsum_jobs.evaluation.setup import ModelSetup
from lsum_jobs.pipeline import run_folder
from lsum_jobs.pipeline.lock import locked
from lsum_jobs.pipeline.plan import Plan
from lsum_jobs.pipeline.preflight import prepare
from lsum_jobs.pipeline.start import copy_of_start
from lsum_jobs.recipes.request import RunSpec

log = logging.getLogger(__name__)


def run(spec: RunSpec, show: Callable[[Event], None]) -> None:
    """Do what is left of a run, and call `show` with each event of its training."""
    recipe, out = spec.recipe, spec.out
    plan = prepare(recipe, out)
    test = plan.corpora[plan.jobs[-1].name].test
    exported = run_folder.is_exported(out, plan)
    models = plan.scoring.at_hand() if test else plan.scoring

    def setup() -> ModelSetup:
        folder = open_model(out.uri)
        return ModelSetup.of(folder, models.entailment, repair=recipe.evaluation.repair)

    if exported and (not test or is_evaluated(test, out / "test", models, setup())):
        return
    with locked(out), connected():
        from lsum_jobs.pipeline.export import export

        workers = record_and_train(spec, plan, pending := run_folder.to_train(out, plan), show)
        if not exported:
            with workers.reporting_waits():
                if not pending:  # The export takes lengths from the last stage's cache.
                    store_inputs(plan, plan.jobs[-1:], out)
                log.info("Scoring and exporting the model.")
                export(plan, out, workers)
        if test:
            log.info("Scoring %s test rows.", f"{len(test):,}")
            model, name = open_model(out.uri), recipe.name
            evaluate_model(
                model, test, out / "test", workers=workers, name=name, setup=setup(), models=models
            )


def record_and_train(
    spec: RunSpec, plan: Plan, jobs: Sequence[StageJob], show: Callable[[Event], None]
) -> Workers:
    """Get workers, write `run.json`, train these stages, if any, and return the workers."""
    workers = get_workers(plan.recipe.compute, useful_workers(jobs))
    require_shared(spec.out)
    (spec.out / RUN_FILE).write_json(run_folder.describe(plan, spec.built_in))
    if jobs:
        with workers.reporting_waits():
            alone = is_embedded() and workers.count == 1
            train_stages(plan, jobs, workers, spec.out, show, alone=alone)
    return workers


def store_inputs(plan: Plan, jobs: Sequence[StageJob], store: Location) -> None:
    """Put the starting model and these stages' tokenised data where the workers can reach them."""
    from lsum_jobs.data.cache import build_cache

    copy = copy_of_start(plan.start, store)
    if copy and not copy.manifest() and isinstance(plan.start, ModelFolder):
        Location.of(plan.start.path).copy_files_to(copy)
        copy.seal({})
    for job in jobs:
        augment = next(stage.augment for stage in plan.recipe.stages if stage.name == job.name)
        cache = build_cache(plan.corpora[job.name], job.objective, job.training_cache, augment)
        if not isinstance(job.objective, DocumentObjective):
            log.info("%s: its rows give %s examples", job.name, f"{cache['examples']:,}")
        if cut := cache["sources_cut"]:
            log.info("%s: %s sources are cut to the model's window", job.name, f"{cut:,}")


def train_stages(
    plan: Plan,
    jobs: Sequence[StageJob],
    workers: Workers,
    store: Location,
    show: Callable[[Event], None],
    *,
    alone: bool = False,
) -> None:
    from lsum_jobs.pipeline.train import train

    store_inputs(plan, jobs, store)
    try:
        train(jobs, plan.recipe.compute, workers, store, show, alone=alone)
    except Diverged as error:
        job = plan.pending()[0]
        state, _ = job.store.latest()
        kept = f"The last good checkpoint is {job.store.checkpoint(state.step)}. " if state else ""
        raise Diverged(
            f"Stage {job.name} diverged. {error} {kept}Lower optimizer.learning_rate, or lengthen "
            "optimizer.warmup."
        ) from error
