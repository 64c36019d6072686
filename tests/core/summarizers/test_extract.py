"""The built-in model `extract`. The texts are invented."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core import load
from lsum_core.checks.evidence.in_words import in_words
from lsum_core.checks.flags import UNTRUTHS
from lsum_core.checks.jargon.glossary import Glossary
from lsum_core.checks.source import ParsedSource
from lsum_core.documents.document import Document
from lsum_core.summarizers.extract.composer import Composer
from lsum_core.summarizers.extract.findings import standard
from lsum_core.summarizers.extract.selection import by_need
from lsum_core.summarizers.extract.splitting import split
from lsum_core.summarizers.extract.wording import plain
from lsum_core.summarizers.layout import Piece, laid_out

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


def test_a_planner_does_not_choose_which_harm_is_told():
    text = REVIEW.replace("Authors'", "Two trials looked at adverse events.\nAuthors'")
    items = Composer(ParsedSource(text), "", Glossary.load()).items
    favoured = {item: float("Two trials" in item.statement.text) for item in items}
    first_harm = next(item for item in by_need(items, favoured) if item.is_harm)
    assert "more common" in first_harm.statement.text


def test_a_review_follows_cochranes_template(extract):
    summary = extract.summarize(Document("a", REVIEW, title="Dorazepine for headache"))
    assert summary.text.splitlines() == [
        "Dorazepine for headache",
        "Key messages",
        "Dorazepine probably helps children with tension headache.",
        "What is the problem?",
        "Tension headache is common at school. It often comes with anaemia (too few healthy red "
        "blood cells).",
        "What did we want to find out?",
        "We wanted to find out the effects of dorazepine in children with tension headache.",
        "What did we find?",
        "We included 9 trials with 840 people.",
        "Dorazepine compared with a dummy treatment:",
        "Dorazepine probably reduces tension headache. Unwanted effects were more common (this is "
        "very uncertain).",
        "What are the limits of the evidence?",
        "Our confidence in the evidence was low to moderate.",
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
        ("Low- to moderate-certainty evidence exists.", "Weak to fairly strong evidence exists."),
        ("The certainty of evidence was low.", "Our confidence in the evidence was low."),
        ("Alopecia areata was scored on the Neonatal Hair Scale.", None),
        ("Rest may reduce mortality.", "Rest may reduce the risk of death."),
        ("There was no significant difference.", "There was no clear difference."),
        (
            "The aim of this study was to assess whether it works.",
            "We wanted to find out whether it works.",
        ),
        ("To assess pain, a scale was used.", None),
        ("To save time, two doses may be given.", None),
        ("We found no randomised trials.", None),
        (
            "The evidence is weak due to risk of bias and imprecision.",
            "The evidence is weak due to a risk of misleading results and imprecise results.",
        ),
        ("To date, nothing works.", None),
    ],
)
def test_jargon_is_replaced_only_where_that_is_safe(sentence, expected):
    assert plain(sentence) == (expected or sentence)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (
            "Rest may result in a slight reduction in pain compared to ice.",
            "Compared with ice, rest may slightly reduce pain.",
        ),
        ("Dorax may ease pain compared to ice.", "Compared with ice, Dorax may ease pain."),
        (
            "Rest likely results in little to no difference in pain.",
            "Rest probably makes little or no difference to pain.",
        ),
        (
            "Wraps reduced pain (this is very uncertain).",
            "We are very unsure whether wraps reduced pain.",
        ),
        ("Rest may result in a reduction in pain and an increase in sleep.", None),
        ("Rest may ease pain compared to ice in children.", None),
        ("Rest reduced pain but not swelling (this is very uncertain).", None),
    ],
)
def test_a_finding_is_restated_only_if_its_parts_are_sure(sentence, expected):
    assert standard(sentence, "We gave Dorax.") == (expected or sentence)


LONG = "the pain that children feel in the first long week of a new school year"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        (f"Rest may ease {LONG}; however, it is dull.", f"Rest may ease {LONG}. But it is dull."),
        (
            f"Although rest is very dull, it may ease {LONG}.",
            f"Rest is very dull. But it may ease {LONG}.",
        ),
        (
            f"Rest may aid sleep and may ease {LONG}.",
            f"Rest may aid sleep. Rest may also ease {LONG}.",
        ),
        (
            f"There are aids for {LONG}: rest, ice, heat, and tea.",
            f"There are aids for {LONG}:\n- rest\n- ice\n- heat\n- tea.",
        ),
        (f"Rest may aid sleep and may ease {LONG} compared with ice.", None),
        (f"We are unsure whether rest is safe, and it is good for {LONG}.", None),
        (f"In girls, rest is very safe, and it is good for {LONG}.", None),
        (f"There are aids for {LONG}: {'extraordinarily long, ' * 30}or none.", None),
    ],
)
def test_a_sentence_is_split_only_where_nothing_loses_its_scope(sentence, expected):
    assert split(sentence) == (expected or sentence)


def explained(*texts, glossary=None):
    composer = Composer(ParsedSource(" ".join(texts)), "", Glossary.load(glossary))
    return [each.text for each in composer.explain([Piece(t, False, "extract") for t in texts])]


def test_a_term_is_explained_once_and_in_its_own_sense():
    assert explained("Hypertension is bad.", "So is hypertension.", "Or portal hypertension.") == [
        "Hypertension (high blood pressure) is bad.",
        "So is hypertension.",
        'Or portal hypertension. "Portal hypertension" means high pressure in the '
        "veins to the liver.",
    ]


@pytest.mark.parametrize(
    "text", ["Zorbal hypertension is rare.", "Sepsis is a state in which germs win."]
)
def test_a_longer_name_and_a_term_that_the_source_defines_are_left_alone(text):
    assert explained(text) == [text]


def test_a_definition_does_not_come_between_a_word_and_what_it_refers_to():
    first, second = explained("Rest may prevent sepsis.", "It is cheap.")
    assert first == "Rest may prevent sepsis." and second.startswith('It is cheap. "Sepsis" means')


def test_the_users_glossary_comes_first_for_a_rare_term_with_one_entry(tmp_path):
    file = tmp_path / "own.csv"
    file.write_text("term,alternative\nsepsis,blood poisoning\nrest,sleep\nzorb,ball\nzorb,bat\n")
    assert explained("Try rest.", "Try a zorb.", "Avoid sepsis.", glossary=str(file)) == [
        *("Try rest.", "Try a zorb.", "Avoid sepsis (blood poisoning).")
    ]


def with_results(results):
    source = ParsedSource(f"Main results\n{results}\nAuthors' conclusions\nRest may help.")
    composer = Composer(source, "", Glossary.load())
    return laid_out(composer.compose(composer.choose(500)))[0]


def test_findings_on_one_comparison_are_listed_under_it():
    text = with_results(
        "Rest may reduce pain compared to ice.\nRest may improve sleep compared to ice."
    )
    assert "Compared with ice:\n- Rest may reduce pain.\n- Rest may improve sleep." in text


def test_a_run_in_heading_is_not_repeated():
    text = with_results("Warm baths: rest may reduce pain. Rest may improve sleep.")
    assert text.count("Warm baths") == 1 and "sleep" in text


def test_a_harm_that_cannot_be_worded_gives_way_to_the_next():
    text = with_results(
        "The RR for adverse events was 2.0. It was high.\nSide effects of rest were mild."
    )
    assert "Unwanted effects of rest were mild." in text


def test_a_finding_brings_the_sentence_that_names_its_groups():
    text = with_results(
        "Nurses compared rest with ice. All were Dutch.\nPain was lower in both groups."
    )
    assert "compared rest with ice" in text and "Dutch" not in text


def test_a_sentence_that_names_its_interval_is_kept():
    text = with_results("Rest may reduce pain, but the 95% CI includes no effect.")
    assert "the range of likely results includes no effect" in text


def test_a_finding_for_experts_is_left_out():
    text = with_results(
        "Rest may reduce pain.\nKinase ubiquitination of MEK2 was higher in myocyte lysate blots."
    )
    assert "pain" in text and "Kinase" not in text


@given(st.lists(st.sampled_from([*REVIEW.split(" "), "\n", "(", ":", "•", "😀"]), min_size=1))
def test_any_text_gets_a_summary_with_no_number_of_its_own(extract, words):
    if (text := " ".join(words)).strip():
        summary = extract.summarize(text).text
        assert summary and set(filter(str.isdigit, summary)) <= set(text)


@pytest.mark.parametrize(
    ("result", "note"),
    [
        (
            "Blocking it shrank the cysts of kidneys in mutant mice (P = 0.01, n = 4) by MD 2.",
            "mice",
        ),
        ("Blocking it slowed three cell lines by MD 2.", "cells in a laboratory"),
        ("Bites by rats were fewer by MD 2.", None),
    ],
)
def test_work_in_a_laboratory_is_never_left_to_read_as_work_in_people(extract, result, note):
    text = (
        f"Cysts are common. We examined a protein. {result} These findings suggest that it helps."
    )
    summary = extract.summarize(text).text
    assert "it helps" in summary and ("What was studied?" in summary) == bool(note)
    assert not note or summary.endswith(f"Some of this research was done in {note}.")


def test_a_split_leaves_no_finding_without_its_outcome(extract):
    finding = (
        "Gentle daily stretching may improve quality of life slightly at the end of the course "
        "but may make no difference later on."
    )
    assert finding in extract.summarize(f"Authors' conclusions\n{finding}").text


def test_a_rating_of_these_outcomes_stays_beside_them(extract):
    rated = "Rest may reduce pain. The certainty of the evidence was low for these outcomes."
    text = extract.summarize(f"Main results\n{rated}\nAuthors' conclusions\nRest may help.").text
    assert "pain. Our confidence in the evidence was low for these outcomes." in text
