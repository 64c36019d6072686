"""Whether a search's winner is better than the user's own recipe, and than having no model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from scipy.stats import t as student

from lsum_core.evaluation.baselines import BASELINES
from lsum_core.evaluation.stored import Row
from lsum_core.metrics.goal import HIGHER_IS_BETTER, figure, title_of
from lsum_core.metrics.rouge import rouge_measures
from lsum_core.metrics.sari import sari
from lsum_core.summarizers.kinds import open_summarizing_model
from lsum_core.summarizers.load import load_summarizer
from lsum_jobs.search.trial_log import Trial, TrialLog, standing_of

BETTER, WORSE, NOISE = "better", "worse", "no better than noise"
UNKNOWN = "no interval can be given"
OVERLAPS = ("sari", "rouge1", "rouge2", "rougeL", "rougeLsum")  # No model is needed for these.


@dataclass(frozen=True)
class Comparison:
    subject: str
    rival: str
    measure: str
    ours: float
    theirs: float
    margin: float | None  # half of the width of the difference's 95% interval

    @property
    def result(self) -> str:
        if self.margin is None:
            return UNKNOWN
        if abs(self.ours - self.theirs) <= self.margin + 1e-9:
            return NOISE
        return BETTER if (self.ours > self.theirs) == (self.measure in HIGHER_IS_BETTER) else WORSE

    def __str__(self) -> str:
        ours, theirs = (figure(self.measure, each) for each in (self.ours, self.theirs))
        gap, margin = self.ours - self.theirs, self.margin
        interval = "" if margin is None else f" ({gap - margin:+z.2f} to {gap + margin:+z.2f})"
        return (
            f"{self.subject} against {self.rival}: {title_of(self.measure)} {ours} and {theirs}, "
            f"a difference of {gap:+z.2f}{interval}: {self.result}."
        )


def paired_margin(
    ours: Sequence[float | None], theirs: Sequence[float | None], tries: int = 1
) -> float | None:
    """Return the margin of Student's paired interval, which holds for the few rows of a search.

    The best of several `tries` gains by chance too, so the interval widens (Bonferroni).
    """
    gaps = [a - b for a, b in zip(ours, theirs, strict=False) if a is not None and b is not None]
    if len(gaps) < 2:
        return None
    return student.ppf(1 - 0.025 / tries, len(gaps) - 1) * stdev(gaps) / math.sqrt(len(gaps))


@dataclass(frozen=True)
class Verdict:
    headline: str
    comparisons: list[Comparison]
    may_serve: bool


def verdict(
    trial_log: TrialLog, control: str, rows: Sequence[Row], *, is_degenerate: bool
) -> Verdict:
    """Judge the winner. `control` names the first trial, and `rows` are the exported model's."""
    if (winner := trial_log.winner()) is None:
        return Verdict("No trial finished.", [], False)
    first, goal = trial_log.trials[1], trial_log.goal
    own, baselines = _with_control(trial_log, winner, control), _with_baseline(rows, goal.objective)
    comparisons, best = (
        [*filter(None, [own]), *baselines],
        f"The best trial, number {winner.number},",
    )
    if is_degenerate or not goal.rank(winner.best(goal)).is_prose:
        fault = "is degenerate: it writes nothing, marks or repetition"
        return Verdict(f"{best} {fault}. Do not serve it.", comparisons, False)
    if baselines and baselines[0].result == WORSE:
        fault = f"is worse than {baselines[0].rival}"
        return Verdict(f"{best} {fault}. Do not serve it.", comparisons, False)
    if baselines and baselines[-1].result == WORSE and baselines[0].result != BETTER:
        fault = f"writes drafts that are worse than {baselines[0].rival}"
        return Verdict(
            f"{best} {fault}, and only their repair hides it. Do not serve it.", comparisons, False
        )
    if winner is first:
        headline = f"No trial beat {control}."
    elif first.status != "finished":
        headline = f"{best} cannot be compared with {control}, whose trial is {first.status}."
    elif standing_of(goal, first.best(goal)) and not standing_of(goal, winner.best(goal)):
        headline = f"{best} meets the goal's conditions, and {control} does not."
    else:
        headline = {
            BETTER: f"{best} is better than {control}.",
            NOISE: f"Trial {winner.number}'s lead over {control} is {NOISE}.",
        }.get(own.result if own else "", f"{best} is not shown to be better than {control}.")
    if baselines and baselines[0].result != BETTER:
        headline += f" The model is not shown to be better than {baselines[0].rival}."
    return Verdict(headline, comparisons, True)


def _with_control(trial_log: TrialLog, winner: Trial, control: str) -> Comparison | None:
    first, goal = trial_log.trials[1], trial_log.goal
    ours, theirs, key = winner.chosen(goal), first.chosen(goal), goal.objective
    if winner is first or not (ours and theirs and key in ours.measures and key in theirs.measures):
        return None
    tries = sum(bool(trial.curve) for trial in trial_log.in_order()) - 1
    margin = paired_margin(ours.by_row or (), theirs.by_row or (), tries)
    means = ours.measures[key], theirs.measures[key]
    return Comparison(f"Trial {winner.number}", control, key, *means, margin)


def _with_baseline(rows: Sequence[Row], objective: str) -> list[Comparison]:
    """Compare the summaries, and any drafts, with those of the best system that has no model."""
    if not rows:
        return []
    key = objective if objective in OVERLAPS else "rouge1"

    def scores(summaries: Sequence[str]) -> list[float]:
        return [
            sari(text, row.source, row.reference)
            if key == "sari"
            else rouge_measures(text, row.reference)[key]
            for text, row in zip(summaries, rows, strict=True)
        ]

    sources, extract = (
        [row.source for row in rows],
        load_summarizer(open_summarizing_model("extract")),
    )
    extract.flags = False
    systems = {name: scores(list(map(baseline, sources))) for name, baseline in BASELINES.items()}
    systems["extract"] = scores([each.text for each in extract.summarize_all(sources)])
    name, theirs = max(systems.items(), key=lambda each: fmean(each[1]))
    subjects = {"The exported model": scores([row.summary for row in rows])}
    if any(row.draft is not None for row in rows):
        drafts = [row.summary if row.draft is None else row.draft for row in rows]
        subjects["Its drafts before repair"] = scores(drafts)
    rival = f"the best baseline with no model ({name})"
    return [
        Comparison(subject, rival, key, fmean(ours), fmean(theirs), paired_margin(ours, theirs))
        for subject, ours in subjects.items()
    ]
