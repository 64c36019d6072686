"""The repair of a whole draft. The texts are invented."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core import load
from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.source import ParsedSource
from lsum_core.models.settings import DecodingSettings
from lsum_core.summarizers.layout import laid_out
from lsum_core.summarizers.summary import Draft
from lsum_core.summarizers.task import Task
from lsum_core.summarizers.verification.repair import Repair
from lsum_core.text.window import EncodedSource, InputSettings

REVIEW = """Background
Headache is common at school.
Objectives
To assess the effects of rest in children with headache.
Main results
We included 9 trials with 840 children.
Rest versus exercise
Rest may reduce the duration of headache (RR 0.6, 95% CI 0.4 to 0.9). It may also improve sleep.
Rest versus tablets
Rest caused fewer side effects than tablets.
Authors' conclusions
Rest probably helps children with headache."""
COMMON, COUNT = "Headache is common at school.", "We found 9 studies with 840 children."
HELPS = "Rest probably helps children with headache."
HARMS = "Rest caused fewer side effects than tablets."


@pytest.fixture(scope="module")
def task_of():
    """The tiny verifier passes every pair, so what fails here fails by the rules."""
    checker = Checker.load(CheckSettings())

    def task(**decoding):
        settings = DecodingSettings(**decoding)
        return Task(ParsedSource(REVIEW), InputSettings(), settings, checker=checker)

    return task


def repaired(task, text):
    return Repair(task).repaired(Draft(text, EncodedSource([], [], []), 0, False))


def worded(draft, wording):
    return [each.of(draft.text) for each in draft.origins if each.wording == wording]


def test_a_true_sentence_stays_and_names_its_source(task_of):
    draft = repaired(task_of(), f"What did we find?\n{COUNT} {HELPS}")
    assert draft.text.startswith(f"What did we find?\n{COUNT} {HELPS}") and not draft.fell_back
    first = draft.origins[0]
    assert (first.wording, first.of(draft.text)) == ("model", COUNT)
    assert [span.of(REVIEW) for span in first.source] == ["We included 9 trials with 840 children."]


@pytest.mark.parametrize(
    "false",
    [
        "Rest helps children with headache.",
        "Rest probably does not help children with headache.",
        "Rest probably helps adults with headache.",
        "Rest probably helps 30% of children with headache.",
    ],
)
def test_a_false_sentence_is_replaced_by_its_evidence(task_of, false):
    draft = repaired(task_of(), f"{COMMON} {false} {COUNT}")
    assert draft.text.startswith(f"{COMMON} {HELPS} {COUNT}") and HELPS in worded(draft, "extract")


def test_an_invention_a_repeat_and_a_heading_about_something_else_are_dropped(task_of):
    text = f"Sugar for diabetes\n{COMMON} Insulin lowers glucose. {COUNT} {COUNT}\nKey results"
    assert repaired(task_of(), text).text.splitlines()[0] == f"{COMMON} {COUNT}"


def test_a_finding_gets_its_comparison_and_the_sentence_that_it_leans_on(task_of):
    lines = repaired(task_of(), f"{COUNT} It may also improve sleep.").text.splitlines()
    assert "exercise" in lines[1] and "headache" in lines[2] and lines[2].endswith("improve sleep.")


def test_the_main_finding_and_the_harms_are_added(task_of):
    text = repaired(task_of(), COUNT).text
    assert text.startswith(COUNT) and "than tablets" in text and text.endswith(HELPS)


def test_a_draft_that_mostly_fails_gives_way_to_extract(task_of):
    draft = repaired(task := task_of(), f"{COUNT} Insulin lowers glucose. Rest cures headache.")
    assert draft.fell_back and draft.text == laid_out(task.extract())[0]


def test_words_is_a_ceiling_under_which_the_essentials_stay(task_of):
    text = repaired(task_of(words=34), f"{COMMON} {COUNT}").text
    assert len(text.split()) <= 34 and text.startswith(COMMON) and text.endswith(HELPS)


def test_a_stream_shows_a_sentence_only_once_it_has_passed(task_of):
    repair, words = Repair(task_of()), f"{COUNT} Rest helps children with headache. More".split()
    shown = [repair.passed(" ".join(words[:end])) for end in range(len(words) + 1)]
    assert list(dict.fromkeys(shown)) == ["", COUNT, f"{COUNT} {HELPS}"]


def test_a_model_with_random_weights_gives_extracts_summary_unless_raw_is_asked_for(tiny_bart):
    summarizer = load(tiny_bart)
    summary, raw = summarizer.summarize(REVIEW), summarizer.summarize(REVIEW, repair=False)
    assert summary.fell_back and summary.text == load("extract").summarize(REVIEW).text
    assert not raw.fell_back and not raw.origins and "Rest" not in raw.text


@given(st.lists(st.sampled_from([COMMON, COUNT, HELPS, HARMS, "\n", "Why?", "7", "(", "not", "."])))
def test_any_draft_ends_with_the_main_finding_and_no_number_of_its_own(task_of, parts):
    draft = repaired(task_of(), " ".join(parts).strip())
    assert HELPS in draft.text and "7" not in draft.text
    assert all(each.of(draft.text).strip() and each.source for each in draft.origins)


@pytest.mark.parametrize("heading", ["Exercise for children with headache", "Why does rest help?"])
def test_a_heading_that_could_claim_something_is_dropped(task_of, heading):
    assert repaired(task_of(), f"{heading}\n{COMMON} {COUNT}").text.startswith(COMMON)


def test_a_finding_keeps_its_last_clause_even_among_background(task_of):
    source = "Pain is common. Ketamine reduces pain at first, but it makes pain worse for a week."
    task = replace(task_of(), source=ParsedSource(source))
    assert "worse" in repaired(task, "Pain is common. Ketamine reduces pain at first.").text


def test_a_heading_with_nothing_under_it_goes(task_of):
    draft = repaired(task_of(), f"Review question\nBackground\n{COMMON} {HELPS}")
    assert draft.text.startswith(f"Background\n{COMMON}")


def test_every_key_message_of_extract_is_added(task_of):
    caveat = "No studies measured school attendance."
    task = replace(task_of(), source=ParsedSource(f"{REVIEW} {caveat}"))
    draft = repaired(task, f"{COMMON} {HELPS}")
    assert not draft.fell_back and draft.text.endswith(f"What does it mean?\n{caveat}")


def test_a_true_draft_that_says_next_to_nothing_gives_way(task_of):
    things = ("cold", "fever", "cough", "rash", "sprain")
    essay = " ".join(f"A {thing} is common at school." for thing in things)
    task = replace(task_of(), source=ParsedSource(f"{COMMON} {essay}"))
    assert repaired(task, COMMON).fell_back
    assert not repaired(task, f"{COMMON} A cold is common at school.").fell_back
