"""Ray Tune, set up for a search: Optuna proposes, ASHA stops, and a callback logs the trials."""

import os
import time
import warnings
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from lsum_core.metrics.scores import BY_THE_CHECK
from lsum_jobs.cluster.connection import on_this_node
from lsum_jobs.cluster.workers import Workers
from lsum_jobs.search.search import Search
from lsum_jobs.search.trial import MERIT, NUMBER, run_trial, trial_of
from lsum_jobs.search.trial_log import Trial, TrialLog

RANDOM_TRIALS = 3  # Optuna learns from these first. More would use up a small search.


def run_trials(
    search: Search, workers: Workers, concurrent: int, seconds: float | None, trackers: list[Any]
) -> None:
    """Run the logged trials again, then new ones. One that has ended only repeats its scores."""
    recipe, trial_log = search.space.recipe, search.trial_log()
    # Only Tune's older table lets us choose its columns. Its Ctrl-C handler saves unused pickles.
    os.environ.update(RAY_AIR_NEW_OUTPUT="0", TUNE_DISABLE_SIGINT_HANDLER="1")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    (logs := search.folder / "tune").delete()

    # Tune reserves only a trial's driver, so `concurrent` is what keeps the workers in bounds.
    # The drivers stay beside the data files, and away from spot nodes.
    on_driver_node = tune.PlacementGroupFactory(
        [{f"node:{ray.util.get_node_ip_address()}": 0.001}],
        bundle_label_selector=[on_this_node()["label_selector"]],
    )
    trainable = tune.with_parameters(run_trial, search=search, workers=workers)
    writer = _TrialLogWriter(search, trial_log)
    tuner = tune.Tuner(
        tune.with_resources(trainable, on_driver_node),
        tune_config=tune.TuneConfig(
            metric=MERIT,
            mode="max",
            search_alg=_Proposer(search, trial_log, concurrent),
            scheduler=_Asha(
                time_attr="validations",
                max_t=recipe.stages[-1].validation.times + 1,
                reduction_factor=2,
            ),
            num_samples=max(recipe.search.trials, len(trial_log.trials)),
            max_concurrent_trials=concurrent,
            time_budget_s=seconds,
            trial_name_creator=_name,
            trial_dirname_creator=_name,
        ),
        run_config=tune.RunConfig(
            name=logs.name,
            storage_path=logs.parent.path,
            storage_filesystem=logs.filesystem,
            callbacks=[writer, *trackers],
            verbose=1,
            progress_reporter=tune.CLIReporter(
                parameter_columns=list(search.space.dimensions),
                metric_columns=_columns(trial_log),
                max_column_length=40,
                max_report_frequency=30,
            ),
        ),
    )
    try:
        with warnings.catch_warnings():
            # The recipe's own values come first even where they lie outside a range.
            warnings.filterwarnings("ignore", "Fixed parameter .* is out of range")
            tuner.fit()
    finally:
        writer.write()


def _name(trial: Any) -> str:
    return f"trial-{trial.config[NUMBER]:03}"


def _columns(trial_log: TrialLog) -> dict[str, str]:
    """Return the headings of the live table, by the keys that a trial reports."""
    objective = trial_log.goal.objective
    score = f"{objective} (circular)" if objective in BY_THE_CHECK else objective
    steps = {"best_step": "at step", "step": "trained to"}
    return {"score": score, **steps, "outcome": "outcome", "standing": "standing"}


class _Proposer(OptunaSearch):
    """Proposes the logged trials first, and gives each trial its number."""

    def __init__(self, search: Search, trial_log: TrialLog, concurrent: int) -> None:
        # Trials are random until this many have ended, and by then more have been started.
        startup = max(1, min(RANDOM_TRIALS, RANDOM_TRIALS + 2 - concurrent))
        # A resume must not draw the same random trials again.
        seed = search.space.recipe.seed + len(trial_log.trials)
        super().__init__(
            search.space.distributions(),
            metric=MERIT,
            mode="max",
            points_to_evaluate=[trial.values for trial in trial_log.in_order()],
            sampler=optuna.samplers.TPESampler(n_startup_trials=startup, seed=seed),
        )
        self._numbers = sorted(trial_log.trials)
        self._last_number = self._numbers[-1]

    def suggest(self, trial_id: str) -> dict[str, Any]:
        if not self._numbers:
            self._last_number += 1
            self._numbers.append(self._last_number)
        return {NUMBER: self._numbers.pop(0), **(super().suggest(trial_id) or {})}


class _Asha(ASHAScheduler):
    """ASHA that never stops the first trial, since the search's gain is measured against it."""

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        decision = super().on_trial_result(tune_controller, trial, result)
        return self.CONTINUE if trial.config[NUMBER] == 1 else decision


class _TrialLogWriter(tune.Callback):
    """Keeps the trial log up to date. Nothing else writes to it."""

    def __init__(self, search: Search, trial_log: TrialLog) -> None:
        self._search, self._trial_log = search, trial_log
        self._began = time.monotonic() - trial_log.seconds

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._record(trial_of(trial.config))

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        record = Trial.model_validate_json(result["record"])
        if result["done"] and record.status == "unfinished":  # ASHA has ended it.
            record.status = "stopped"
            result["outcome"] = record.status
        self._record(record)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        note = str(trial.get_error()).strip().splitlines()[-1]
        self._record(trial_of(trial.config).model_copy(update={"status": "failed", "note": note}))

    def _record(self, trial: Trial) -> None:
        earlier = self._trial_log.trials.get(trial.number)
        if not (earlier and earlier.has_ended):
            self._trial_log.trials[trial.number] = trial
            self.write()
            self._search.remove_losers_weights(self._trial_log)

    def write(self) -> None:
        self._trial_log.seconds = time.monotonic() - self._began
        self._trial_log.write(self._search.folder)
