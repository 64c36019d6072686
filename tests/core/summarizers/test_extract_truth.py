"""How a source's own words can mislead, once some are left out. The texts are invented."""

import json

import pytest

from lsum_core import load, read
from lsum_core.checks.evidence.in_words import in_words
from lsum_core.checks.flags import UNTRUTHS
from lsum_core.summarizers.extract.wording import plain


@pytest.fixture(scope="module")
def written():
    extract = load("extract", entailment=False)

    def text_of(source):
        summary = extract.summarize(source)
        assert not [flag for flag in summary.flags if flag.kind in UNTRUTHS]
        return summary.text

    return text_of


def trial(methods="We enrolled 60 adults.", results="Zinc reduced pain.", end="Zinc reduces pain."):
    return f"Objective: To test zinc.\nMethods: {methods}\nResults: {results}\nConclusions: {end}"


@pytest.mark.parametrize(
    "statistics",
    [
        " (28% vs 31%; P = 0.51)",
        " (p > 0.05)",
        " (P=.2)",
        " (P = NS)",
        ", P = 0.8",
        " (HR 0.88, 95% CI 0.61-1.27)",
        " (relative risk 0.88; 95% confidence interval [CI], 0.61 to 1.27)",
        " (MD -1.0, 95% CI -3.0-1.0)",
    ],
)
def test_a_result_that_is_not_significant_says_so(statistics):
    stated = in_words(f"Pain was lower with zinc{statistics}.")
    assert stated == "Pain was lower with zinc (this could be due to chance)."


@pytest.mark.parametrize(
    "statistics",
    [
        " (P = 0.01)",
        " (P < 0.05)",
        ", P = 0.03",
        " (HR 0.7, 95% CI 0.61-0.87)",
        " (RR 0.5, 95% CI 0.3 to 0.8; I2 = 0%, P = 0.6)",
        " (12/80 versus 29/78)",
    ],
)
def test_a_significant_result_only_loses_its_statistics(statistics):
    assert in_words(f"Pain was lower with zinc{statistics}.") == "Pain was lower with zinc."


@pytest.mark.parametrize(
    ("aside", "kept"),
    [
        ("stage 1/2 only", "stage 1/2 only"),
        ("12/11/2020", "12/11/2020"),
        ("above 180/110 mmHg", "above 180/110 mmHg"),
        ("only in adults; RR 0.5, 95% CI 0.3 to 0.8", "only in adults"),
    ],
)
def test_a_condition_in_brackets_is_no_statistic(aside, kept):
    assert in_words(f"Zinc improves survival ({aside}).") == f"Zinc improves survival ({kept})."


@pytest.mark.parametrize(
    ("sentence", "kept"),
    [
        ("This confirms the safety and efficacy of zinc.", "the safety and effectiveness"),
        ("To assess the efficacy and safety of zinc.", "the benefits and harms"),
        ("Training reduced the risk of bias against older patients.", "bias against"),
        ("The evidence is very unsure, so we are unsure.", "very uncertain, so we are unsure"),
        ("High self efficacy helped.", "self-efficacy"),
    ],
)
def test_a_plain_form_is_used_only_in_its_sense(sentence, kept):
    assert kept in plain(sentence)


def test_a_warning_is_no_advice_to_researchers(written):
    warning = "Zinc should not be given to children because it can kill."
    assert warning in written(trial(end=f"Zinc reduces pain. {warning}"))


def test_a_finding_never_comes_without_its_retraction(written):
    results = (
        "Zinc was associated with less pain. The association disappeared after adjustment for "
        "smoking in multivariable models."
    )
    text = written(trial(results=results, end="More trials are needed."))
    assert "less pain" in text and "disappeared" in text


def test_a_study_of_dogs_is_not_one_of_people(written):
    text = written(trial("This was a crossover trial. Ten dogs with arthritis received zinc."))
    assert "done in dogs" in text and "people" not in text
    assert "done in" not in written(trial("This was a trial. Adults bitten by dogs received zinc."))


def test_an_abbreviation_that_looks_like_a_statistic_is_spelt_out(written):
    source = trial("We measured heart rate (HR).", end="Zinc lowered HR but increased deaths.")
    assert "Zinc lowered heart rate but increased deaths." in written(source)


@pytest.mark.parametrize(
    ("search", "date"),
    [
        ("from January 1966 to March 2023", "March 2023"),
        ("from January 1966 until 2023", None),
        ("for trials from 1 January 2010 onwards", None),
        ("in May 2018, and again in 2022", None),
    ],
)
def test_the_date_of_the_search_is_its_end(written, search, date):
    text = written(f"Search methods\nWe searched {search}.\nAuthors' conclusions\nZinc may help.")
    assert text.partition("We searched for studies up to ")[2] == (f"{date}." if date else "")


def test_a_wrapped_cell_is_read_as_whole_sentences(written, tmp_path):
    text = "Among healthy older women who live at home, daily zinc did not\nreduce fractures."
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": text}))
    assert "did not reduce fractures." in written(read(tmp_path / "a.jsonl")[0])
