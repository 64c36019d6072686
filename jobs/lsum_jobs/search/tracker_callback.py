"""The Tune callback that gives each trial a run in a tracker.

Tune's own callbacks are not used, because they pass on a URI's credentials, and record a diverged
trial as a finished one with the worst score. The one for W&B also works in actors, which on a
cluster lack most of the command's WANDB_ variables.
"""

import atexit
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from ray import tune

from lsum_core.storage import without_credentials
from lsum_core.training.state import Validation
from lsum_jobs.search.trackers import Run
from lsum_jobs.search.trial_log import Status

log = logging.getLogger(__name__)

METRICS = (*Validation.model_fields, "score", "best_step", "validations")


class TrackerCallback(tune.Callback):
    def __init__(self, kind: type[Run], project: str) -> None:
        self._kind, self._project = kind, project
        self._runs: dict[str, Run] = {}  # the open runs, by their trial's name

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        values = json.loads(without_credentials(json.dumps(trial.config)))
        search = PurePosixPath(trial.path).parents[1].name  # The path is search-*/tune/trial-*.
        with self._surviving_errors(name := str(trial)):
            self._runs[name] = self._kind(self._project, name, search, values)
        # Tune calls nothing after Ctrl-C. Registered last, this runs before a client shuts down.
        atexit.unregister(self._end_open_runs)
        atexit.register(self._end_open_runs)

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        # A trial that diverged or failed ends with a result that no validation gave.
        if (name := str(trial)) in self._runs and result["validations"]:
            metrics = {key: result[key] for key in METRICS if result.get(key) is not None}
            with self._surviving_errors(name):
                self._runs[name].log(metrics, result["step"])
        if result["done"]:
            self._end(name, result["outcome"])

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._end(str(trial), "failed")

    def on_experiment_end(self, trials: Any, **info: Any) -> None:
        self._end_open_runs()

    def _end_open_runs(self) -> None:
        for name in list(self._runs):
            self._end(name, "unfinished")

    def _end(self, name: str, outcome: Status) -> None:
        if run := self._runs.pop(name, None):
            with self._surviving_errors(name):
                run.end(outcome)

    @contextmanager
    def _surviving_errors(self, name: str) -> Iterator[None]:
        """Turn a tracker's error into a warning, so that its outage does not end the search."""
        try:
            yield
        except Exception as error:
            reason = without_credentials(str(error))
            log.warning("%s missed part of %s: %s", self._kind.tracker, name, reason)
