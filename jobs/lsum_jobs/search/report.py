"""What a search found: a table for the terminal, and one self-contained HTML page."""

import json
import logging
import shlex
from pathlib import Path
from typing import NamedTuple

from lsum_core.checks.checker import RULES_ONLY
from lsum_core.evaluation import circular
from lsum_core.evaluation.stored import Evaluation, Row
from lsum_core.markdown import markdown_table
from lsum_core.metrics.goal import Goal, figure, title_of
from lsum_core.metrics.scores import CIRCULAR_MARK, circular_notes
from lsum_core.models.card import CARD_FILE, Card
from lsum_core.runs import MODEL
from lsum_core.storage import SET_ASIDE
from lsum_jobs.pipeline.run_folder import REPORT_FILE, is_exported
from lsum_jobs.report.drawing import render
from lsum_jobs.search import plots
from lsum_jobs.search.search import Search
from lsum_jobs.search.trial_log import Trial, TrialLog, standing_of
from lsum_jobs.search.verdict import Verdict, verdict

log = logging.getLogger(__name__)

SAMPLES = 3
SIGNATURE = b"<title>lsum search: "  # It tells an earlier report from a user's page of that name.


def write_report(search: Search, trial_log: TrialLog) -> None:
    title, winner = _title(trial_log.goal, trial_log.goal.objective), trial_log.winner()
    header, *rows = _table(search, trial_log)
    has_curves = any(len(trial.curve) > 1 for trial in trial_log.in_order())
    page = render(
        Path(__file__).with_name(REPORT_FILE),
        name=search.space.recipe.name,
        verdict=_verdict(search, trial_log, scored := _exported(search, trial_log)),
        ranking=ranking(trial_log),
        samples=scored and scored.rows[:SAMPLES],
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
    found = _verdict(search, trial_log, _exported(search, trial_log))
    lines = [found.headline, *map(str, found.comparisons), ranking(trial_log)]
    lines += _notes(search, trial_log.goal)
    return "\n".join([table, "", *lines, f"Report: {search.out / REPORT_FILE}"])


class _Exported(NamedTuple):
    rows: list[Row]
    is_degenerate: bool


def _exported(search: Search, trial_log: TrialLog) -> _Exported | None:
    winner = trial_log.winner()
    if not (winner and is_exported(search.out, search.plan_of(winner))):
        return None
    scored = Evaluation.read(search.out / "validation")
    card = Card.model_validate((search.out / MODEL / CARD_FILE).read_json())
    return _Exported(scored.rows if scored else [], card.is_degenerate)


def _verdict(search: Search, trial_log: TrialLog, exported: _Exported | None) -> Verdict:
    if trial_log.winner() and not exported:
        return Verdict("The best trial has not been exported. Run the command again.", [], False)
    control = "your own recipe" if search.space.starts_from_the_recipe else "the first trial"
    rows, is_degenerate = exported or ([], False)
    return verdict(trial_log, control, rows, is_degenerate=is_degenerate)


def _table(search: Search, trial_log: TrialLog) -> list[list[str]]:
    goal = trial_log.goal

    def row(trial: Trial) -> list[str]:
        values, best = (trial.values[key] for key in search.space.dimensions), trial.best(goal)
        return [
            str(trial.number),
            *(f"{value:.3g}" if isinstance(value, float) else str(value) for value in values),
            ", ".join(filter(None, [trial.status, standing_of(goal, best)])),
            str(chosen.step) if (chosen := trial.chosen(goal)) else "-",
            *(_figure(best, key) for key in goal.measures),
            str(trial.curve[-1].step) if trial.curve else "-",
        ]

    titles = (_title(goal, key) for key in goal.measures)
    header = ["trial", *search.space.dimensions, "outcome", "step", *titles, "trained to"]
    return [header, *map(row, trial_log.in_order())]


def _title(goal: Goal, measure: str) -> str:
    return title_of(measure) + f" {CIRCULAR_MARK}" * (measure in circular.by_choice(goal, "trial"))


def _figure(measures: dict[str, float], key: str) -> str:
    return figure(key, measures[key]) if key in measures else "-"


def _notes(search: Search, goal: Goal) -> list[str]:
    """Return what is circular in the trials' figures, and what those did not look at."""
    notes = circular_notes(circular.by_choice(goal, "checkpoint of each trial"), goal.measures)
    return [*notes, RULES_ONLY] if notes and not search.base.scoring.entailment else notes


def ranking(trial_log: TrialLog) -> str:
    """Say which trial ranks first, and how it stands with the goal."""
    if (winner := trial_log.winner()) is None or (chosen := winner.chosen(trial_log.goal)) is None:
        return ""
    goal, key = trial_log.goal, trial_log.goal.objective
    if warning := goal.warning(chosen.measures, "finished trial", f"trial {winner.number}"):
        return warning
    met = f", and meets {' and '.join(map(str, goal.constraints))}" if goal.constraints else ""
    score = f"{_title(goal, key)} {_figure(chosen.measures, key)}"
    return f"Trial {winner.number} ranks first with validation {score} at step {chosen.step}{met}."


def _caveat(search: Search, trial_log: TrialLog) -> str:
    last = search.base.jobs[-1]
    scored = last.settings.validation.decoded if trial_log.goal.needs_summaries else None
    first = "is" if search.space.starts_from_the_recipe else "has other values than"
    return (
        f"The first trial {first} the recipe as you wrote it. The intervals are paired and of 95%, "
        "and that between two trials is widened for the number of trials. The same "
        f"{len(last.validation_documents[:scored])} validation rows chose the winner and gave its "
        "score, so a gain is likely to be smaller on new data. Test data played no part."
    )


def _flag(setting: tuple[str, object]) -> str:
    key, value = setting
    return "--set " + shlex.quote(f"{key}={value if isinstance(value, str) else json.dumps(value)}")
