"""What a search found: a table for the terminal, and one self-contained HTML page."""

import json
import logging
import shlex
from pathlib import Path

from lsum_core.markdown import markdown_table
from lsum_core.storage import SET_ASIDE
from lsum_jobs.pipeline.run_folder import REPORT_FILE
from lsum_jobs.report.drawing import render
from lsum_jobs.search import plots
from lsum_jobs.search.search import Search
from lsum_jobs.search.trial_log import Trial, TrialLog

log = logging.getLogger(__name__)

TITLES = {"rouge1": "ROUGE-1", "loss": "loss"}
SIGNATURE = b"<title>lsum search: "  # It tells an earlier report from a user's page of that name.


def write_report(search: Search, trial_log: TrialLog) -> None:
    title, winner = TITLES[trial_log.objective], trial_log.winner()
    header, *rows = _table(search, trial_log)
    has_curves = any(len(trial.curve) > 1 for trial in trial_log.in_order())
    page = render(
        Path(__file__).with_name(REPORT_FILE),
        name=search.space.recipe.name,
        finding=_finding(trial_log),
        caveat=_caveat(search, trial_log),
        winner=winner,
        settings=winner and " ".join(map(_flag, winner.values.items())),
        serve=shlex.join(["lsum", "serve", str(search.out)]),
        header=header,
        trials=list(zip(trial_log.in_order(), rows, strict=True)),
        space=plots.trials_over_space(search.space, trial_log, title),
        scores=plots.scores_by_key(search.space, trial_log, title),
        curves=has_curves and plots.learning_curves(trial_log, title),
        minutes=round(trial_log.seconds / 60, 1),
    )
    file = search.out / REPORT_FILE
    if file.is_file() and SIGNATURE not in file.read_bytes():
        log.warning(SET_ASIDE, file.set_aside())
    file.write_bytes(page.encode())


def text_report(search: Search) -> str:
    trial_log = search.trial_log()
    table = markdown_table(_table(search, trial_log))
    return f"{table}\n\n{_finding(trial_log)}\nReport: {search.out / REPORT_FILE}"


def _table(search: Search, trial_log: TrialLog) -> list[list[str]]:
    def row(trial: Trial) -> list[str]:
        values = (trial.values[key] for key in search.space.dimensions)
        return [
            str(trial.number),
            *(f"{value:.3g}" if isinstance(value, float) else str(value) for value in values),
            trial.status,
            str(trial.curve[-1].step) if trial.curve else "-",
            _score(trial, trial_log),
        ]

    header = ["trial", *search.space.dimensions, "outcome", "step", TITLES[trial_log.objective]]
    return [header, *map(row, trial_log.in_order())]


def _score(trial: Trial, trial_log: TrialLog) -> str:
    score = trial.score(trial_log.objective)
    return "-" if score is None else f"{score:.{2 if trial_log.objective == 'rouge1' else 3}f}"


def _finding(trial_log: TrialLog) -> str:
    winner, first = trial_log.winner(), trial_log.trials[1]
    if winner is None:
        return "No trial finished."
    result = f"validation {TITLES[trial_log.objective]} {_score(winner, trial_log)}"
    if winner is first:
        return f"No trial beat the first, which has {result}."
    if first.status != "finished":
        return f"Trial {winner.number} wins with {result}. The first trial is {first.status}."
    gain = abs((winner.score(trial_log.objective) or 0) - (first.score(trial_log.objective) or 0))
    against = f"{gain:.3g} better than the first trial's {_score(first, trial_log)}"
    return f"Trial {winner.number} wins with {result}, {against}."


def _caveat(search: Search, trial_log: TrialLog) -> str:
    last = search.base.jobs[-1]
    scored = last.settings.validation.decoded if trial_log.objective == "rouge1" else None
    is_given = search.space.recipe.search.first
    first = "the values in search.first" if is_given else "the papers' settings"
    return (
        f"The first trial has {first}. The same {len(last.validation_documents[:scored])} "
        "validation rows chose the winner and gave its score, so the gain is likely to be smaller "
        "on new data. Test data played no part."
    )


def _flag(setting: tuple[str, object]) -> str:
    key, value = setting
    return "--set " + shlex.quote(f"{key}={value if isinstance(value, str) else json.dumps(value)}")
