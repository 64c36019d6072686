"""The built-in model `extract`. The texts are invented."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core import load
from lsum_core.checks.evidence.in_words import in_words
from lsum_core.checks.flags import UNTRUTHS
from lsum_core.documents.document import Document
from lsum_core.summarizers.extract.wording import explained, plain

REVIEW = """Background
Tension headache (TH) is common at school. It often comes with anaemia.
Objectives
To assess the effects of dorazepine in children with TH.
Search methods
We searched three databases up to 4 May 2024.
Main results
We included 9 RCTs with 840 participants. The certainty of the evidence was low to moderate.
Dorazepine versus placebo
Dorazepine reduced TH (RR 0.6, 95% CI 0.4 to 0.9; moderate-certainty evidence). \
The pooled OR was 0.5. Adverse events were more common (RR 2.0, 95% CI 1.1 to 3.0; very \
low-certainty evidence).
Authors' conclusions
Dorazepine probably helps children with TH. Further trials are needed."""


@pytest.fixture(scope="module")
def extract():
    return load("extract", entailment=False)


def test_a_review_follows_cochranes_template(extract):
    summary = extract.summarize(Document("a", REVIEW, title="Dorazepine for headache"))
    assert summary.text.splitlines() == [
        "Dorazepine for headache",
        "Key messages",
        "Dorazepine probably helps children with tension headache.",
        "What is the problem?",
        "Tension headache is common at school. It often comes with anaemia (too few red blood "
        "cells or too little haemoglobin).",
        "What did we want to find out?",
        "We wanted to find out the effects of dorazepine in children with tension headache.",
        "What did we find?",
        "We included 9 randomised trials (in which people are put into treatment groups by "
        "chance) with 840 people.",
        "Dorazepine compared with a dummy treatment:",
        "Dorazepine probably reduces tension headache. Unwanted effects were more common (this is "
        "very uncertain).",
        "What are the limits of the evidence?",
        "The certainty of the evidence was low to moderate.",
        "How up to date is the evidence?",
        "We searched for studies up to May 2024.",
    ]
    assert not {flag.kind for flag in summary.flags} & {*UNTRUTHS, "omission"}


def test_cochranes_newer_headings_work_as_the_older_do(extract):
    newer = REVIEW.replace("Background", "Rationale").replace("Main results", "Included studies")
    newer = newer.replace("Dorazepine versus", "Synthesis of results\nDorazepine versus")
    assert extract.summarize(newer).text == extract.summarize(REVIEW).text


def test_a_short_summary_keeps_the_conclusion_and_then_the_harms(extract):
    text = extract.summarize(REVIEW, words=55).text
    assert len(text.split()) <= 55
    assert "probably helps" in text and "Unwanted effects" in text and "school" not in text


def test_a_paper_with_no_headings_is_arranged_by_its_wording(extract):
    paper = (
        "Salt is common in food. We examined its effect in mice. Blood pressure increased. "
        "These results suggest that salt is harmful to mice."
    )
    assert extract.summarize(paper).text.splitlines()[::2] == [
        *("Why does this matter?", "What was done?", "What was found?", "What does it mean?")
    ]


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Rest reduced pain (MD -2; low-certainty evidence).", "Rest may reduce pain."),
        ("Rest reduced pain (MD -2; high-certainty evidence).", "Rest reduced pain."),
        (
            "Wraps reduced pain (MD -2; low-certainty evidence).",
            "Wraps reduced pain (we have little confidence in this).",
        ),
        (
            "Pain was lower (RR 0.8, 95% CI 0.5 to 1.2).",
            "Pain was lower (this could be due to chance).",
        ),
        ("Pain was lower (MD -0.8, 95% CI -1.5 to -0.2).", "Pain was lower."),
        ("The RR was 0.8 for pain.", None),
        ("P4P may help.", "P4P may help."),
    ],
)
def test_the_statistics_go_and_their_doubt_stays(sentence, expected):
    assert in_words(sentence) == expected


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("An adverse event followed.", "An unwanted effect followed."),
        ("Trials compared rest versus placebo.", "Trials compared rest with a dummy treatment."),
        ("They went to placebo participants.", None),
        ("Seals know other individuals.", None),
        ("There was low- to moderate-certainty evidence.", None),
        ("To date, nothing works.", None),
    ],
)
def test_jargon_is_replaced_only_where_that_is_safe(sentence, expected):
    assert plain(sentence) == (expected or sentence)


def test_a_term_is_explained_once_and_in_its_own_sense():
    done = set()
    assert explained("Sepsis is a danger.", done) == "Sepsis is a danger."
    assert explained("Pulmonary hypertension and sepsis", done) == (
        "Pulmonary hypertension (high blood pressure in the lungs) and sepsis"
    )


@given(st.lists(st.sampled_from([*REVIEW.split(" "), "\n", "(", ":", "•", "😀"]), min_size=1))
def test_any_text_gets_a_summary_with_no_number_of_its_own(extract, words):
    if (text := " ".join(words)).strip():
        summary = extract.summarize(text).text
        assert summary and set(filter(str.isdigit, summary)) <= set(text)
