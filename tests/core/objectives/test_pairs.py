"""Sentence pairs for a rewriter, and corruptions for a verifier. The texts are invented."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import write_tiny_entailment

from lsum_core.checks.checker import Checker
from lsum_core.checks.settings import CheckSettings
from lsum_core.documents.document import Document
from lsum_core.objectives import corruptions
from lsum_core.objectives.pairs import sentence_pairs
from lsum_core.objectives.rewrite import Rewrite
from lsum_core.objectives.verify import labelled_claims
from lsum_core.text.normalize import normalize
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings

HARD = "Dorazepine probably reduces the incidence of headache in adolescents."
PLAIN = "Dorazepine probably reduces the rate of headache in teens."
REVIEW = f"""Background
Headache is common at school. It has many causes.
Main results
We included 9 trials. {HARD[:-1]} (RR 0.6, 95% CI 0.4 to 0.9). Nausea was rare."""
SUMMARY = f"Does dorazepine help?\nSore heads spoil many holidays. {PLAIN} We found 14 trials."


def test_a_row_of_one_sentence_is_a_pair_less_its_statistics_and_added_explanations():
    text, summary = f"{HARD[:-1]} (P < 0.01).", PLAIN.replace("teens", "teens (ages vary)")
    assert sentence_pairs(text, summary, None) == [(HARD, PLAIN)]


def test_a_pair_with_a_number_of_its_own_is_left_out():
    assert not sentence_pairs("We included 9 small trials.", "We found 14 small studies.", None)


def test_lines_are_paired_and_those_that_change_the_sense_are_left_out():
    surer = PLAIN.replace("probably ", "")
    assert sentence_pairs(f"{HARD}\n{HARD}", f"{surer}\n{PLAIN}", None) == [(HARD, PLAIN)]


@pytest.mark.parametrize(("answer", "kept"), [("entailment", [(HARD, PLAIN)]), ("neutral", [])])
def test_a_whole_document_is_aligned_and_kept_only_where_it_verifies(tmp_path, answer, kept):
    checker = Checker.load(CheckSettings(entailment=str(write_tiny_entailment(tmp_path, answer))))
    assert sentence_pairs(REVIEW, SUMMARY, checker.entailment) == kept


def test_only_a_whole_document_teaches_the_planner(tiny_bart):
    rewrite = Rewrite(Tokenizer.load(tiny_bart), InputSettings(sentence_markers=True), 512, None)
    plan, pair = rewrite.records(Document("", REVIEW, SUMMARY))
    assert len(plan["labels"]) == 7 and plan["labels"][5] == 1 and len(plan["target"]) == 1
    assert rewrite.records(Document("", HARD, PLAIN)) == [pair]


def test_a_pair_that_does_not_fit_is_left_out_and_never_cut(tiny_bart):
    rewrite = Rewrite(Tokenizer.load(tiny_bart), InputSettings(), 8, None)
    assert rewrite.records(Document("", HARD, PLAIN)) == []


@pytest.mark.parametrize(
    ("change", "sentence", "false"),
    [
        ("reversed_direction", "Rest reduces pain.", "Rest increases pain."),
        ("negated", "Rest did not help.", "Rest did help."),
        ("negated", "We are unsure whether it is safe.", None),
        ("surer", "Rest probably helps.", "Rest helps."),
        ("surer", "We do not know whether rest helps.", "We found that rest helps."),
        ("other_number", "Rest helped.", None),
        ("other_term", "Dorazepine helps.", "lumaprofen helps."),
    ],
)
def test_a_corruption_makes_a_sentence_false(change, sentence, false):
    assert (
        getattr(corruptions, change)(sentence, f"{sentence} So does lumaprofen.", Random(0))
        == false
    )


def test_each_true_claim_comes_with_a_corruption_and_its_evidence():
    claims = list(labelled_claims(Document("", HARD, PLAIN)))
    (_, true, label), (evidence, false, other) = claims
    assert (true, label) == (PLAIN, "entailment") and false != true and other != label
    assert "Dorazepine probably reduces" in evidence
    assert claims == list(labelled_claims(Document("", HARD, PLAIN)))


WORDS = st.lists(st.sampled_from([*f"{REVIEW} {SUMMARY}".split(" "), "\n", "(", "."]), min_size=1)


@given(WORDS, WORDS)
def test_any_row_gives_pairs_and_claims_that_are_not_empty(text, summary):
    document = Document("", normalize(" ".join(text)), normalize(" ".join(summary)))
    if document.text and document.summary:
        assert all(map(all, sentence_pairs(document.text, document.summary, None)))
        assert all(map(all, labelled_claims(document)))
