"""What a search found: a table for the terminal, and one self-contained HTML page."""

import json
import logging
import shlex
from pathlib import Path

from lsum_core.checks.checker import RULES_ONLY
from lsum_core.evaluation import circular
from lsum_core.markdown import markdown_table
from lsum_core.metrics.goal import Goal, figure, title_of
from lsum_core.metrics.scores import CIRCULAR_MARK, circular_notes
from lsum_core.storage import SET_ASIDE
from lsum_jobs.pipeline.run_folder import REPORT_FILE
from lsum_jobs.report.drawing import render
from lsum_jobs.search import plots
from lsum_jobs.search.search import Search
from lsum_jobs.search.trial_log import Trial, TrialLog, standing_of

log = logging.getLogger(__name__)

SIGNATURE = b"<title>lsum search: "  # It tells an earlier report from a user's page of that name.


def write_report(search: Search, trial_log: TrialLog) -> None:
    title, winner = _title(trial_log.goal, trial_log.goal.objective), trial_log.winner()
    header, *rows = _table(search, trial_log)
    has_curves = any(len(trial.curve) > 1 for trial in trial_log.in_order())
    page = render(
        Path(__file__).with_name(REPORT_FILE),
        name=search.space.recipe.name,
        finding=finding(trial_log),
        caveat=_caveat(search, trial_log),
        goal=trial_log.goal,
        notes=_notes(search, trial_log.goal),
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
    lines = [finding(trial_log), *_notes(search, trial_log.goal)]
    return "\n".join([table, "", *lines, f"Report: {search.out / REPORT_FILE}"])


def _table(search: Search, trial_log: TrialLog) -> list[list[str]]:
    goal = trial_log.goal

    def row(trial: Trial) -> list[str]:
        values, best = (trial.values[key] for key in search.space.dimensions), trial.best(goal)
        return [
            str(trial.number),
            *(f"{value:.3g}" if isinstance(value, float) else str(value) for value in values),
            ", ".join(filter(None, [trial.status, standing_of(goal, best)])),
            str(trial.curve[-1].step) if trial.curve else "-",
            *(_figure(best, key) for key in goal.measures),
        ]

    titles = (_title(goal, key) for key in goal.measures)
    header = ["trial", *search.space.dimensions, "outcome", "step", *titles]
    return [header, *map(row, trial_log.in_order())]


def _title(goal: Goal, measure: str) -> str:
    return title_of(measure) + f" {CIRCULAR_MARK}" * (measure in circular.by_choice(goal, "trial"))


def _figure(measures: dict[str, float], key: str) -> str:
    return figure(key, measures[key]) if key in measures else "-"


def _notes(search: Search, goal: Goal) -> list[str]:
    """Return what is circular in the trials' figures, and what those did not look at."""
    notes = circular_notes(circular.by_choice(goal, "checkpoint of each trial"), goal.measures)
    return [*notes, RULES_ONLY] if notes and not search.base.scoring.entailment else notes


def finding(trial_log: TrialLog) -> str:
    if (winner := trial_log.winner()) is None:
        return "No trial finished."
    goal, first = trial_log.goal, trial_log.trials[1]
    won, began, key = winner.best(goal), first.best(goal), goal.objective
    if warning := goal.warning(won, "finished trial", f"trial {winner.number}"):
        return warning
    result = f"validation {_title(goal, key)} {_figure(won, key)}"
    if goal.constraints:
        result += f", and meets {' and '.join(map(str, goal.constraints))}"
    if winner is first:
        return f"No trial beat the first, which has {result}."
    wins = f"Trial {winner.number} wins with {result}"
    if first.status != "finished":
        return f"{wins}. The first trial is {first.status}."
    if standing := standing_of(goal, began):
        return f"{wins}. The first trial {'is ' * (standing == 'degenerate')}{standing}."
    gain = abs(won.get(key, 0) - began.get(key, 0))
    return f"{wins}. That is {gain:.3g} better than the first trial's {_figure(began, key)}."


def _caveat(search: Search, trial_log: TrialLog) -> str:
    last = search.base.jobs[-1]
    scored = last.settings.validation.decoded if trial_log.goal.needs_summaries else None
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
