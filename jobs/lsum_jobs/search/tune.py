"""Runs a search: trains the shared stages once, runs the trials, and exports the winner."""

import logging
from collections.abc import Callable

from lsum_core.errors import UserError
from lsum_core.settings import DeviceName
from lsum_core.storage import Location
from lsum_core.training.events import Event
from lsum_jobs.cluster.connection import connected, dashboard, require_shared
from lsum_jobs.cluster.workers import get_workers, useful_workers
from lsum_jobs.pipeline import run_folder
from lsum_jobs.pipeline.lock import locked
from lsum_jobs.pipeline.preflight import ToTrain, prepare
from lsum_jobs.pipeline.run import record_and_train, store_inputs, train_stages
from lsum_jobs.recipes.request import RunRequest, RunSpec
from lsum_jobs.search.report import write_report
from lsum_jobs.search.search import Search
from lsum_jobs.search.space import Space
from lsum_jobs.search.trackers import require_trackers, tracker_callbacks
from lsum_jobs.search.trial_log import TrialLog
from lsum_serve.capacity import Capacity

log = logging.getLogger(__name__)

# By default this many trials run at once. More would leave Optuna few results to learn from, and
# on CPUs they would run out of memory.
CONCURRENT = {"gpu": 4, "cpu": 2}


def space_of(spec: RunSpec, request: RunRequest) -> Space:
    """Return what the search varies, and warn if that overrides one of the user's settings."""
    space = Space.of(spec.recipe)
    for key in space.searched_among(key for key, _ in request.settings):
        log.warning("%s is searched. To hold it fixed, add --set search.space.%s=null.", key, key)
    return space


def stages_left(space: Space) -> ToTrain:
    return lambda out, plan: Search.of(space, plan, out).to_train()


def tune(spec: RunSpec, space: Space, show: Callable[[Event], None]) -> Search:
    """Do what is left of a search, and call `show` with each event of its shared stages."""
    recipe, out = space.recipe, spec.out
    require_trackers(recipe)
    search = Search.of(space, prepare(recipe, out, space, stages_left(space)), out)
    with locked(out), connected(include_dashboard=True):
        from lsum_jobs.pipeline.export import export

        earlier = [each.name for each in out.children("search-*") if each != search.folder]
        if earlier and not TrialLog.read(search.folder):
            log.warning("This search differs from %s, and starts afresh.", ", ".join(earlier))
        pending = [
            job for job in search.to_train() if job in search.base.jobs[: space.shared_stages]
        ]
        workers = record_and_train(spec, search.base, pending, show)
        if search.has_trials_left():
            _run_within_budgets(search, workers.device)

        trial_log = search.trial_log()
        search.remove_losers_weights(trial_log)  # A stopped trial may have saved once more.
        try:
            if (winner := trial_log.winner()) is None:
                raise UserError(_why_no_winner(trial_log, out))
            if not run_folder.is_exported(out, plan := search.plan_of(winner)):
                log.info("Scoring and exporting trial %d.", winner.number)
                with workers.reporting_waits():
                    if removed := plan.pending():  # `lsum clean` has freed its weights.
                        train_stages(plan, removed, workers, out, show)
                    store_inputs(plan, plan.jobs[-1:], out)
                    export(plan, out, workers)
        finally:
            write_report(search, trial_log)
    return search


def _run_within_budgets(search: Search, device: DeviceName) -> None:
    from lsum_jobs.search.tuner import run_trials

    recipe, trial_log = search.space.recipe, search.trial_log()
    settings = recipe.search
    seconds = None if settings.hours is None else 3600 * settings.hours - trial_log.seconds
    wanted = min(settings.concurrent or CONCURRENT[device], settings.trials)
    useful = useful_workers(search.base.jobs[search.space.shared_stages :])
    workers = get_workers(recipe.compute.model_copy(update={"device": device}), useful, wanted)
    require_shared(search.out)  # The cluster may have new nodes.
    concurrent = min(wanted, workers.fit_in(Capacity.now().total)) or 1  # Idle nodes may have left.
    log.info(
        "Searching %s: %d trials, %d at a time, each with %d worker(s).",
        " and ".join(search.space.dimensions),
        settings.trials,
        concurrent,
        workers.count,
    )
    log.info("Curves: tensorboard --logdir %s", search.folder)
    if address := dashboard():
        log.info("Ray dashboard: %s", address)
    with workers.reporting_waits():
        run_trials(search, workers, concurrent, seconds, tracker_callbacks(recipe))


def _why_no_winner(trial_log: TrialLog, out: Location) -> str:
    trials = trial_log.in_order()
    if failed := [trial for trial in trials if trial.status == "failed"]:
        reason = f"Trial {failed[0].number} failed: {failed[0].note}"
    elif any(trial.status == "unfinished" for trial in trials):
        reason = "The time ran out. Raise search.hours, and the same command goes on."
    else:
        reason = "They diverged. Search lower learning rates."
    return f"No trial finished (see {out / run_folder.REPORT_FILE}). {reason}"
