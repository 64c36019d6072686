"""What a word costs for being repeated, with BART's own vocabulary."""

from math import log

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from reference import drain
from tiny import THINGS, toy_pairs, write_tiny_bart
from transformers import BartForConditionalGeneration

from lsum_core.checks.source import ParsedSource
from lsum_core.decoding.processors.repetition import (
    OVERUSE,
    PHRASE,
    SPELLING,
    RepetitionPenalty,
    _phrases_before,
)
from lsum_core.models.folder import open_model
from lsum_core.summarizers.load import load_summarizer
from lsum_core.summarizers.summary import Draft
from lsum_core.summarizers.task import Task
from lsum_core.text.span import Span

SOURCE = "Amoxicillin was tested. We gave amoxicillin to children, and amoxicillin to adults."


@pytest.fixture(scope="module")
def tokenizer():
    return open_model("facebook/bart-base").tokenizer


@pytest.fixture(scope="module")
def cost(tokenizer):
    def of(written, coming, source=SOURCE, weight=1):
        """Of each token of what comes."""
        penalty = RepetitionPenalty(tokenizer.encode(source), weight, tokenizer, len(tokenizer))
        beam, costs = [tokenizer.eos, tokenizer.bos, *tokenizer.encode(written)], []
        for token in tokenizer.encode(coming):
            costs.append(penalty.penalties(np.array([beam]), np.array([[token]])).item())
            beam.append(token)
        return costs

    return of


def test_a_word_costs_more_each_time_whatever_its_case(cost):
    assert cost("A", " study") == [0]
    assert cost("Study", " study") == pytest.approx([OVERUSE * log(2 / 1.5)])
    assert cost("Study or study", " study", weight=2) == pytest.approx([2 * OVERUSE * log(2)])


def test_the_source_says_how_often_a_word_is_worth_using(cost):
    assert cost("Study or study", " study", source="A study, a study and a study.") == [0]


def test_a_long_name_can_be_spelt_again_and_not_misspelt(cost):
    assert cost("We gave amoxicillin. Is", " amoxicillin") == [0, 0, 0]
    assert cost("We gave", " amoxicilin")[:3] == [0, 0, SPELLING]


@pytest.mark.parametrize("word", [" hypotension", "\nHypotension", " Seventy", "\nSixteen"])
def test_the_sources_words_in_any_case_and_all_numbers_can_be_spelt(cost, word):
    assert not any(cost("So", word, source="Hypotension occurred."))


@pytest.mark.parametrize(
    "word", [" no", " cannot", " doesn", " lower", " dropped", " heavier", " two", " 12"]
)
def test_no_number_or_sign_is_driven_out_or_brought_in(cost, tokenizer, word):
    written = f"It was{word} red. " * 5 + "It was"
    assert cost(written, word) == [0]
    penalty = RepetitionPenalty(tokenizer.encode(SOURCE), 1, tokenizer, len(tokenizer))
    beams, choices = ([tokenizer.encode(text)] for text in (written, f" red{word} blue"))
    [[red, held, blue]] = penalty.penalties(np.array(beams), np.array(choices))
    assert red == held > blue == 0


def test_nor_is_a_numbers_unit(cost):
    assert cost("Trials and trials. We found 12", " trials") == [0]


def test_a_repeated_phrase_costs_more_than_its_words_in_another_order(cost):
    [again], [apart] = (
        cost(f"{before} and then we all saw", " red") for before in ("We all saw red", "Red we saw")
    )
    assert again - apart == pytest.approx(2 * PHRASE)


@given(st.lists(st.integers(0, 2), max_size=30), st.integers(0, 2))
def test_phrases_are_counted_as_a_plain_search_counts_them(words, word):
    text = [*words, word]
    expected = sum(
        text[end - size : end] == text[-size:]
        for size in range(3, 7)
        for end in range(size, len(text))
    )
    words = np.array(words, np.int64)
    assert (words == word) @ _phrases_before(words) == expected


def test_a_model_that_loops_is_led_on_whatever_shares_its_batch(tmp_path):
    folder = open_model(str(write_tiny_bart(tmp_path)))
    bart = BartForConditionalGeneration.from_pretrained(tmp_path)
    things = folder.tokenizer.encode(" ".join(["", *THINGS]))
    bart.final_logits_bias[0, things] = torch.linspace(12, 10, len(THINGS))
    bart.save_pretrained(tmp_path)
    method, source = load_summarizer(folder).method, ParsedSource(toy_pairs(1)[0]["text"])
    loops = folder.decoding(no_repeat_ngram=0, min_tokens=30, max_tokens=30, beams=2)
    varied = loops.model_copy(update={"repetition_cost": 3})
    wide = loops.model_copy(update={"beams": 16})

    def written(*settings):
        drafts = [method.submit(Task(source, folder.card.input, each)) for each in settings]
        drain(method.generator.engine, [])
        return [draft.result(0).text.split() for draft in drafts]

    plain, alone = written(loops, varied)
    assert set(plain) == {THINGS[0]} and set(alone) == set(THINGS)
    assert written(wide, varied)[1] == alone


def test_a_draft_keeps_each_sentence_once_with_its_lines_and_its_guarded_words():
    text = "Rest helps. It is safe. It is safe. It is safe.\nHarms\nRest helps. Few fell ill."
    guarded = [Span(at := text.rindex(word), at + len(word)) for word in ("safe", "Few")]
    draft = Draft(text, None, 30, False, guarded).without_repeats()
    assert draft.text == "Rest helps. It is safe.\nHarms\nFew fell ill."
    assert [span.of(draft.text) for span in draft.guarded] == ["Few"]
    assert draft.without_repeats() is draft
