"""What a search's report concludes."""

import pytest
from scipy.stats import ttest_rel

from lsum_core.evaluation.stored import Row
from lsum_jobs.search.trial_log import TrialLog
from lsum_jobs.search.verdict import paired_margin, verdict

CONTROL = [30, 40, 50, 60, 45, 35]
SOURCE = "We included {} trials. Velotrane probably reduces night cough in children."
REFERENCE = "We found {} studies. The syrup probably eases night cough in children."


def log_of(*trials, degenerate=0):
    def trial(number, rows):
        point = {"step": 5, "loss": 2, "rouge1": sum(rows) / len(rows), "by_row": rows}
        curve = [point | {"degenerate": degenerate}]
        return {"number": number, "values": {}, "status": "finished", "curve": curve}

    return TrialLog(objective="rouge1", trials={n: trial(n, x) for n, x in enumerate(trials, 1)})


def rows_of(summary):
    texts = {"source": SOURCE, "reference": REFERENCE, "summary": summary}
    return [
        Row(id=str(n), measures={}, **{key: text.format(n) for key, text in texts.items()})
        for n in range(3, 9)
    ]


def judged(trial_log, summary=REFERENCE):
    return verdict(trial_log, "your own recipe", rows_of(summary), is_degenerate=False)


def test_the_interval_is_students_and_widens_with_the_trials():
    ours = [33, 39, 55, 61, 47, 35]
    low, high = ttest_rel(ours, CONTROL).confidence_interval()
    assert paired_margin(ours, CONTROL) == pytest.approx((high - low) / 2)
    assert paired_margin(ours, CONTROL, tries=7) > paired_margin(ours, CONTROL)
    assert paired_margin([1], [0]) is None


@pytest.mark.parametrize(
    ("rows", "headline"),
    [
        ([32, 43, 52, 62, 48, 37], "The best trial, number 2, is better than your own recipe."),
        ([50, 30, 65, 45, 60, 30], "Trial 2's lead over your own recipe is no better than noise."),
        ([20] * 6, "No trial beat your own recipe."),
    ],
)
def test_a_gain_counts_only_if_it_holds_row_by_row(rows, headline):
    found = judged(log_of(CONTROL, rows))
    assert (found.headline, found.may_serve) == (headline, True)
    assert str(found.comparisons[-1]).endswith(": better.")


def test_a_winner_that_is_degenerate_or_below_a_baseline_is_not_offered():
    weak = judged(log_of([1] * 6, [4] * 6), "Women went home.")
    assert "is worse than the best baseline with no model" in weak.headline and not weak.may_serve
    looping = judged(log_of([1] * 6, [4] * 6, degenerate=1), "women women women")
    assert "is degenerate" in looping.headline and not looping.may_serve


def test_a_model_that_only_equals_a_baseline_is_said_to():
    assert (
        "not shown to be better than the best baseline" in judged(log_of(CONTROL), SOURCE).headline
    )


def test_a_repair_that_hides_bad_drafts_earns_no_offer():
    rows = [row.model_copy(update={"draft": "Women went home."}) for row in rows_of(SOURCE)]
    found = verdict(log_of(CONTROL), "your own recipe", rows, is_degenerate=False)
    assert "only their repair hides it" in found.headline and not found.may_serve
