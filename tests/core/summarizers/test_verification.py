"""Which rewrites of a sentence may replace it. The texts are invented."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import write_tiny_entailment

from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings
from lsum_core.checks.support.sense import keeps_its_sense
from lsum_core.summarizers.verification.edits import has_known_changes, with_known_changes
from lsum_core.summarizers.verification.paraphrase import first_to_pass, is_paraphrase

TRIALS = "Both trials assessed cardiac surgery in babies born at term."
STUDIES = "Both studies looked at heart surgery in babies born at term."


@pytest.fixture(scope="module")
def trusting():
    """The tiny default verifier passes every pair, as a real one does most of these."""
    return Checker.load(CheckSettings()).entailment


@pytest.mark.parametrize(
    ("sentence", "rewrite"),
    [
        (TRIALS, STUDIES),
        ("Rest is superior to exercise.", "Rest is better than exercise."),
        ("We found 8 studies including 81 people.", "We found 8 studies with 81 people."),
        ("Some had hypotension.", "Some had low blood pressure."),
        (
            "The studies were very small, and most people were young adults.",
            "The studies were very small. Most people were young adults.",
        ),
        (
            "Gout is a painful disease and may limit work.",
            "Gout is a painful disease. It may limit work.",
        ),
    ],
)
def test_known_paraphrases_and_safe_splits_pass(trusting, sentence, rewrite):
    assert is_paraphrase(sentence, rewrite, trusting)
    assert not is_paraphrase(sentence, rewrite, None)


@pytest.mark.parametrize(
    ("sentence", "rewrite"),
    [
        (TRIALS, TRIALS.replace("at term", "early")),
        (TRIALS, TRIALS.replace(" born at term", "")),
        ("Most women with gout need care.", "Most women have gout need care."),
        ("Uptake was not affected by diet.", "Uptake did not affect diet."),
        (
            "Pain fell by 12% with rest and 4% without.",
            "Pain fell by 4% with rest and 12% without.",
        ),
        ("Rest beat exercise.", "Exercise beat rest."),
        ("Rest increases or reduces pain.", "Rest raise or reduces pain."),
        ("The trials indicate a gain.", "The trials suggest a gain."),
        ("Rest is of no use but may be safe.", "Rest is of no use. But may be safe."),
        (
            "Rest may ease pain more than tablets and may improve sleep.",
            "Rest may ease pain more than tablets. It may improve sleep.",
        ),
        (
            "We are unsure whether rest is safe and the tablets are of use.",
            "We are unsure whether rest is safe. The tablets are of use.",
        ),
        (
            "Cramps at night are very common and may limit sleep.",
            "Cramps at night are very common. It may limit sleep.",
        ),
    ],
)
def test_other_changes_fail_though_the_entailment_model_passes_them(trusting, sentence, rewrite):
    assert not is_paraphrase(sentence, rewrite, trusting)


def test_a_known_change_fails_if_the_entailment_model_doubts_it(tmp_path):
    checker = Checker.load(
        CheckSettings(entailment=str(write_tiny_entailment(tmp_path, "neutral")))
    )
    assert not is_paraphrase(TRIALS, STUDIES, checker.entailment)


def test_only_background_may_lose_its_last_clause(trusting):
    whole, part = "Gout is common, and it is painful.", "Gout is common."
    assert is_paraphrase(whole, part, trusting, in_part=True)
    assert not is_paraphrase(whole, part, trusting)


def test_the_likeliest_candidate_that_changes_anything_is_taken_less_its_errors(trusting):
    candidates = [TRIALS, STUDIES.replace("at term", "early"), "Both studies assessed babies."]
    assert first_to_pass(TRIALS, candidates, trusting) == STUDIES
    assert first_to_pass(TRIALS, ["Cats purr."], trusting) is None


@pytest.mark.parametrize(
    "rewrite",
    [
        "Rest reduces pain.",
        "Rest probably reduces pain.",
        "Rest may not reduce pain.",
        "Rest may increase pain.",
        "Rest may reduce pain a lot.",
        "Rest may reduce pain. It also reduces cramps.",
    ],
)
def test_a_hedge_a_negation_and_a_direction_are_part_of_the_sense(rewrite):
    assert keeps_its_sense("Rest may reduce pain.", "Rest might lower pain.")
    assert not keeps_its_sense("Rest may reduce pain.", rewrite)


WORDS = st.lists(st.sampled_from([*TRIALS.split(), *STUDIES.split(), "and", ";", "It", "4", "("]))


@given(WORDS, WORDS)
def test_known_changes_keep_every_number_and_none_are_made_to_a_copy(sentence, rewrite):
    sentence, rewrite = " ".join(sentence), " ".join(rewrite)
    assert with_known_changes(sentence, sentence) == sentence
    assert with_known_changes(sentence, rewrite).count("4") == sentence.count("4")
    assert not has_known_changes(sentence, rewrite) or rewrite.count("4") == sentence.count("4")
