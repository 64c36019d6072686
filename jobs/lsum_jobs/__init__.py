"""Train and tune lay-summary models on Ray, from Python or with the `lsum` command.

`run` and `tune` work from any thread, and print nothing: `logging.basicConfig(level=logging.INFO)`
shows their progress. They use the Ray cluster that the caller has joined, or the one in
RAY_ADDRESS, or else start their own. They raise `lsum_core.errors.UserError` for a mistake in the
arguments, the recipe or the data, and its base class `Failure` if storage or the cluster fails.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING

from lsum_core.errors import LOGGERS
from lsum_jobs.child import call_in_child

if TYPE_CHECKING:
    from lsum_core.metrics.scores import Scores
    from lsum_jobs.search.trial_log import Trial

__all__ = ["RunResult", "TuneResult", "run", "tune"]

StrPath = str | PathLike[str]

for _name in LOGGERS:
    logging.getLogger(_name).addHandler(logging.NullHandler())


@dataclass(frozen=True)
class RunResult:
    model: str  # a folder or a URI, which `lsum_core.load` opens
    scores: "Scores | None" = field(repr=False)  # on the test rows, or else the validation rows


@dataclass(frozen=True)
class TuneResult(RunResult):
    trials: "tuple[Trial, ...]" = field(repr=False)
    winner: "Trial"  # the trial whose model was exported


def run(
    recipe: StrPath,
    *,
    data: StrPath | Sequence[StrPath] | None = None,
    out: StrPath | None = None,
    text_column: str | None = None,
    summary_column: str | None = None,
    id_column: str | None = None,
    where: str | Sequence[str] | None = None,
    settings: Mapping[str, object] | None = None,
) -> RunResult:
    """Train a recipe, and return its model and scores. The same call resumes a stopped run.

    `recipe` is a YAML file or a built-in recipe's name. `data` replaces the last stage's files, and
    `out` is a folder or a URI, by default runs/RECIPE. `settings` changes the recipe as `--set`
    does: `{"epochs": 2, "compute.workers": 2}`. A KeyboardInterrupt saves a checkpoint first.
    """
    return RunResult(*call_in_child("run", **locals()))


def tune(
    recipe: StrPath,
    *,
    data: StrPath | Sequence[StrPath] | None = None,
    out: StrPath | None = None,
    text_column: str | None = None,
    summary_column: str | None = None,
    id_column: str | None = None,
    where: str | Sequence[str] | None = None,
    settings: Mapping[str, object] | None = None,
    trials: int | None = None,
    hours: float | None = None,
) -> TuneResult:
    """Search a recipe's settings, and return the best model and all the trials. It resumes too.

    `trials` and `hours` limit the search, in place of the recipe's own. The rest are as in `run`.
    """
    return TuneResult(*call_in_child("tune", **locals()))
