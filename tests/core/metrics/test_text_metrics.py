import json
from collections import Counter
from itertools import combinations, pairwise
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_all
from lsum_core.metrics.intervals import estimate
from lsum_core.metrics.novelty import novelty
from lsum_core.metrics.oracles import best_set, extract
from lsum_core.metrics.readability import grades, paper_grades, words_and_syllables
from lsum_core.metrics.rouge import ROUGES, rouge, rouge_measures, rouge_scores
from lsum_core.metrics.syllables import syllables
from lsum_core.text.sentences import split_sentences

# Few words, so that subsequences tie and bigrams repeat.
WORDS = st.sampled_from(["cat", "cats", "ran", "the", "Running", "runs", "0.5", "-"])
SENTENCES = st.lists(st.lists(WORDS, max_size=12).map(" ".join), max_size=7)


def test_rouge_is_stemmed_and_lsum_ignores_the_order_of_sentences():
    scores = rouge("Dogs slept badly. The cats running.", "The cat runs. Dogs slept well.")
    expected = {"rouge1": 500 / 6, "rouge2": 60, "rougeL": 50, "rougeLsum": 500 / 6}
    assert scores == pytest.approx(expected)


def test_white_space_does_not_move_a_grade():
    text = "The trial found less pain. \nMost people slept well.  They went home early."
    for measure in (grades, paper_grades):
        assert measure(text) == measure(" ".join(text.split())) != {}


ITEMS = ["The cream may ease the itch", "It can sting at first", "Few people stopped using it"]
PROSE = ". ".join(ITEMS) + "."


@pytest.mark.parametrize(
    "text",
    [
        *("\n".join(mark + item for item in ITEMS) for mark in ("", "• ", "•", "- ", "* ")),
        "\n".join(f"{number}. {item}." for number, item in enumerate(ITEMS, 1)),
        "\n".join(f"- {item.lower()};" for item in ITEMS),
        " ".join(f"• {item}" for item in ITEMS),
        ".".join(ITEMS) + ".",
        f"Key messages\n\n{PROSE}",
    ],
)
def test_the_layout_of_sentences_does_not_move_a_grade(text):
    # It has 16 words, 18 syllables and 62 letters, in three sentences.
    expected = {"flesch_kincaid": -0.2, "gunning_fog": 2.1, "coleman_liau": 1.4}
    assert grades(text) == grades(PROSE) == expected


def test_a_line_broken_to_fit_a_page_is_one_sentence():
    text = "Most of the people who tried the new cream for a\nweek said that it helped."
    assert grades(text) == grades(text.replace("\n", " "))


@pytest.mark.parametrize(
    ("count", "words"),
    [
        (1, "dose dosed rates child's 12 mg through"),
        (2, "table litre doses treated fatigue safely likely guideline being diet didn't café"),
        (3, "metformin lidocaine RCTs period area nausea anaemic follow-up carefully medicine"),
        (4, "ibuprofen omeprazole diazepam fluoxetine methotrexate clopidogrel diabetes"),
        (5, "paracetamol amoxicillin adalimumab tiotropium azathioprine levothyroxine"),
        (7, "hydrochlorothiazide"),
    ],
)
def test_syllables(count, words):
    assert {word: syllables(word) for word in words.split()} == dict.fromkeys(words.split(), count)


@given(st.text() | st.text("aeiouyst.-• \nA1"))
def test_any_text_has_all_the_grades_or_none(text):
    assert len(grades(text)) in (0, 3) and 1 <= syllables(text) <= max(1, 2 * len(text))


def test_the_papers_grades_and_the_controls_counts_never_change():
    text = "• Adalimumab may help\n• Omeprazole did not.We are unsure."
    assert paper_grades(text) == {"flesch_kincaid": 6.0, "gunning_fog": 8.0, "coleman_liau": 7.92}
    assert words_and_syllables(text) == pytest.approx((10.0, 1.5))


def test_the_interval_is_seeded_and_near_the_normal_one():
    interval = estimate([0, 1] * 200)
    assert interval == estimate([0, 1] * 200)
    assert (interval.low, interval.high) == pytest.approx((0.451, 0.549), abs=0.005)


@pytest.fixture(scope="module")
def reviews(corpora):
    return list(read_all([str(corpora / "cochrane/test.jsonl")], Columns(("text", "summary"))))


def by_the_library(summary, reference):
    return RougeScorer(ROUGES, use_stemmer=True).score("\n".join(reference), "\n".join(summary))


@settings(max_examples=400)
@given(SENTENCES, SENTENCES)
def test_rouge_equals_the_librarys(summary, reference):
    assert rouge_scores(summary, reference) == by_the_library(summary, reference)


def test_rouge_equals_the_librarys_on_real_reviews(reviews):
    for review in reviews[:8]:
        texts = split_sentences(review.text), split_sentences(review.summary)
        assert rouge_scores(*texts) == by_the_library(*texts)


def test_rouge_is_near_that_of_the_perl_script(corpora):
    lines = (corpora / "rouge/rouge155_expected.jsonl").read_bytes().splitlines()
    gaps = []
    for pair in map(json.loads, lines):
        ours = rouge_scores(pair["candidate"].split("\n"), pair["reference"].split("\n"))
        for kind, perl in pair["stem_empty_exceptions"].items():
            score = ours["rougeLsum" if kind == "rougeL" else kind]
            gaps += [mine - perl[part] for mine, part in zip(score, "prf", strict=True)]
    # The two Porter stemmers differ on a few words.
    assert len(gaps) == 60 * 9 and max(map(abs, gaps)) < 0.025 and abs(fmean(gaps)) < 0.001


def test_precision_is_of_the_summary_and_recall_of_the_reference():
    measures = rouge_measures("Cats run.", "Cats run very fast.")
    for kind in ("rouge1", "rougeL", "rougeLsum"):
        assert (measures[f"{kind}_precision"], measures[f"{kind}_recall"]) == (100, 50)


@pytest.mark.parametrize(
    ("part", "table_3"), [("text", [14.70, 14.57, 15.39]), ("summary", [13.23, 13.49, 14.43])]
)
def test_the_grades_are_near_those_of_guo_et_al(reviews, part, table_3):
    rows = [paper_grades(getattr(review, part)) for review in reviews]
    assert [fmean(row[name] for row in rows) for name in rows[0]] == pytest.approx(table_3, abs=0.5)


def test_novelty_tells_an_extract_from_a_rewrite():
    source = "Pain fell by half. Sleep did not change. Nobody left."
    assert novelty("Nobody left. PAIN fell by half!", source) == {
        "novel_1grams": 0,
        "novel_2grams": 0,
        "novel_3grams": 0,
        "copied_sentences": 100,
    }
    assert novelty("Nobody left. Pain fell sharply.", source) == pytest.approx(
        {"novel_1grams": 20, "novel_2grams": 100 / 3, "novel_3grams": 100, "copied_sentences": 50}
    )
    assert novelty("Body.", source) == {"novel_1grams": 100, "copied_sentences": 0}


LETTERS = st.lists(st.sampled_from("abcd"), max_size=8)


@settings(max_examples=200)
@given(st.lists(LETTERS, max_size=7), st.lists(st.sampled_from("abc"), max_size=14))
def test_the_oracle_equals_brute_force(sentences, reference):
    def f1(numbers):
        bigrams = Counter(pair for n in numbers for pair in pairwise(sentences[n]))
        hits = (bigrams & Counter(pairwise(reference))).total()
        return hits and 2 * hits / (sum(len(sentences[n]) for n in numbers) + len(reference) - 2)

    numbers = range(len(sentences))
    best = max(f1(each) for size in range(len(numbers) + 1) for each in combinations(numbers, size))
    assert f1(best_set(list(map(" ".join, sentences)), " ".join(reference))) == best


def test_only_the_oracle_per_sentence_repeats_and_reorders():
    text = "Pain fell by half. We searched widely. Sleep got better."
    reference = "Their sleep got better. Pain fell. Sleep got better too."
    assert extract("oracle", text, reference) == "Pain fell by half.\nSleep got better."
    assert extract("oracle-per-sentence", text, reference) == (
        "Sleep got better.\nPain fell by half.\nSleep got better."
    )
