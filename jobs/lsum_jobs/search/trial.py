"""One trial, as Tune runs it: the driver of a Ray Train run, which reports its validations."""

import math
from typing import Any

from ray import tune

from lsum_core.errors import Diverged, Failure
from lsum_core.metrics.goal import Goal, Rank
from lsum_core.training.events import Event, Validated
from lsum_core.training.state import Validation
from lsum_jobs.cluster.workers import Workers
from lsum_jobs.pipeline.run import train_stages
from lsum_jobs.search.search import Search
from lsum_jobs.search.trial_log import Status, Trial, standing_of

NUMBER = "trial"  # the key of the trial's number in a Tune configuration, beside its values
MERIT = "merit"  # the key of the number that Optuna and ASHA maximise


def merit(rank: Rank) -> float:
    """Return one number that orders trials as their ranks do. No measure is as large as 1,000."""
    missed = 1e4 * (1 - 1e4 * rank.nearness) if rank.nearness else 0
    return max(rank.gain, -1e3) - missed - 1e12 * (not rank.is_prose)


def trial_of(config: dict[str, Any]) -> Trial:
    values = {key: value for key, value in config.items() if key != NUMBER}
    return Trial(number=config[NUMBER], values=values)


def run_trial(config: dict[str, Any], search: Search, workers: Workers) -> None:
    trial, trial_log = trial_of(config), search.trial_log()
    reporter = _Reporter(trial, trial_log.goal)
    if (earlier := trial_log.trials.get(trial.number)) and earlier.has_ended:
        # Replaying an ended trial gives Optuna, ASHA and the dashboards back what they knew.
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
            reporter.add(event.validation, is_last=event.validation.step == last.total_steps())

    if state := last.store.finished() or last.store.latest()[0]:
        for validation in state.validations:
            reporter.add(validation, is_last=validation.step == last.total_steps())
    if pending := plan.pending():
        train_stages(plan, pending, workers, search.out, watch)


class _Reporter:
    def __init__(self, trial: Trial, goal: Goal) -> None:
        self._trial, self._goal = trial, goal

    def add(self, validation: Validation, *, is_last: bool) -> None:
        """Report a validation. The last waits for `end`, or ASHA could stop a trial as it saves."""
        curve = self._trial.curve
        if validation.step > (curve[-1].step if curve else 0):  # Restarted workers repeat steps.
            curve.append(validation)
            if not is_last:
                self._report(len(curve))

    def end(self, status: Status, note: str = "") -> None:
        self._trial.status, self._trial.note = status, note
        if status in ("diverged", "failed"):
            self._report(validations=0, done=True)  # ASHA has no rung 0.
        else:
            self._report(len(self._trial.curve), done=True)

    def _report(self, validations: int, done: bool = False) -> None:
        curve = self._trial.curve
        latest = {"step": curve[-1].step, **curve[-1].measures} if curve else {}
        chosen = self._trial.chosen(self._goal) if validations else None
        best = chosen.measures if chosen else {}
        standing = {
            "score": best.get(self._goal.objective),
            "best_step": chosen and chosen.step,
            # The worst merit steers Optuna away from values that diverge.
            MERIT: merit(self._goal.rank(best)) if best else -math.inf,
            "standing": standing_of(self._goal, best),
            "validations": validations,
            "done": done,
        }
        outcome = self._trial.status if done else "training"
        record = self._trial.model_dump_json()  # The dashboards leave text alone.
        tune.report(latest | standing | {"outcome": outcome, "record": record})
