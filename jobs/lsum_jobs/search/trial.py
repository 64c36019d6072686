"""One trial, as Tune runs it: the driver of a Ray Train run, which reports its validations."""

import math
from typing import Any

from ray import tune

from lsum_core.errors import Diverged, Failure
from lsum_core.training.events import Event, Validated
from lsum_core.training.state import Validation
from lsum_jobs.cluster.workers import Workers
from lsum_jobs.pipeline.run import train_stages
from lsum_jobs.search.search import Search
from lsum_jobs.search.trial_log import Status, Trial

NUMBER = "trial"  # the key of a Tune configuration that is not one of the values
WORST = {"rouge1": 0.0, "loss": math.inf}  # steers Optuna away from values that diverge


def trial_of(config: dict[str, Any]) -> Trial:
    values = {key: value for key, value in config.items() if key != NUMBER}
    return Trial(number=config[NUMBER], values=values)


def run_trial(config: dict[str, Any], search: Search, workers: Workers) -> None:
    trial, trial_log = trial_of(config), search.trial_log()
    reporter = _Reporter(trial, trial_log.objective)
    if (earlier := trial_log.trials.get(trial.number)) and earlier.has_ended:
        # Told again, it gives Optuna, ASHA and the dashboards back what they knew.
        for validation in earlier.curve:
            reporter.add(validation, is_last=validation is earlier.curve[-1])
        reporter.end(earlier.status, earlier.note)
        return
    try:
        _train(trial, search, workers, reporter)
    except Diverged as error:
        reporter.end("diverged", str(error.__cause__))
    except (Failure, OSError) as error:
        reporter.end("failed", str(error))
    else:
        reporter.end("finished")


def _train(trial: Trial, search: Search, workers: Workers, reporter: "_Reporter") -> None:
    plan = search.plan_of(trial)
    last = plan.jobs[-1]

    def watch(event: Event) -> None:
        if isinstance(event, Validated) and event.stage == last.name:
            reporter.add(event.validation, is_last=event.validation.step == last.steps)

    if progress := last.store.finished() or last.store.latest()[0]:
        for validation in progress.validations:
            reporter.add(validation, is_last=validation.step == last.steps)
    if pending := plan.pending():
        train_stages(plan, pending, workers, search.out, watch)


class _Reporter:
    def __init__(self, trial: Trial, objective: str) -> None:
        self._trial, self._objective = trial, objective

    def add(self, validation: Validation, *, is_last: bool) -> None:
        """The last one waits for `end`, or ASHA could stop a trial that has only to be saved."""
        curve = self._trial.curve
        if validation.step > (curve[-1].step if curve else 0):  # restarted workers repeat some
            curve.append(validation)
            if not is_last:
                self._report(self._trial.score(self._objective), len(curve))

    def end(self, status: Status, note: str = "") -> None:
        self._trial.status, self._trial.note = status, note
        if status in ("diverged", "failed"):
            self._report(WORST[self._objective], validations=0, done=True)  # at no rung of ASHA's
        else:
            self._report(self._trial.score(self._objective), len(self._trial.curve), done=True)

    def _report(self, score: float | None, validations: int, done: bool = False) -> None:
        latest = self._trial.curve[-1].model_dump(exclude_none=True) if self._trial.curve else {}
        progress = {"score": score, "validations": validations, "done": done}
        outcome = self._trial.status if done else "training"
        record = self._trial.model_dump_json()  # as text, so that the dashboards leave it alone
        tune.report(latest | progress | {"outcome": outcome, "record": record})
