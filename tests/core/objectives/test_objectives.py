import re
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from tiny import THINGS

from lsum_core.documents.document import Document
from lsum_core.objectives.denoise import NoiseSettings, add_noise
from lsum_core.objectives.labels import oracle_labels
from lsum_core.objectives.seq2seq import Denoise, Summarize
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings

seeds = st.integers(0, 2**32).map(np.random.default_rng)


@pytest.fixture(scope="module")
def tokenizer(tiny_bart):
    return Tokenizer.load(tiny_bart)


def numbered_sentences(tokenizer, lengths):
    """Distinct words of several tokens each."""
    numbers = iter(range(sum(lengths)))
    return [tokenizer.encode("".join(f" w{next(numbers)}" for _ in range(n))) for n in lengths]


@given(st.lists(st.integers(1, 12), min_size=1, max_size=8), st.floats(0, 0.95), seeds)
def test_noise_masks_whole_words_in_the_share_asked_for(tokenizer, lengths, share, rng):
    settings = NoiseSettings(mask_share=share, shuffle_sentences=False)
    noised = add_noise(numbered_sentences(tokenizer, lengths), tokenizer, settings, rng)
    text = "".join(
        "_" if token == tokenizer.mask else tokenizer.decode([token]) for token in noised
    )
    original = "".join(f" w{number}" for number in range(sum(lengths)))
    assert text.count("w") == sum(lengths) - round(share * sum(lengths))
    assert re.fullmatch(text.replace("_", r"(?: w\d+)*"), original)
    assert "__" not in text


def test_spans_have_the_mean_length_asked_for(tokenizer):
    sentences = numbered_sentences(tokenizer, [50] * 200)
    noised = add_noise(sentences, tokenizer, NoiseSettings(), np.random.default_rng(0))
    assert 3000 / noised.count(tokenizer.mask) == pytest.approx(3, rel=0.05)


def test_shuffling_moves_whole_sentences(tokenizer):
    text = " ".join(f"Some {thing} are red." for thing in THINGS)
    objective = Denoise(tokenizer, InputSettings(), NoiseSettings(mask_share=0))
    example = objective.example(objective.tokenize(Document("", text)), np.random.default_rng(0))
    shuffled = tokenizer.decode(example.source)
    assert tokenizer.decode(example.target) == text != shuffled.strip()
    assert sorted(shuffled.split(".")) == sorted(f" {text}".split("."))


@given(st.integers(8, 40), seeds)
def test_noise_never_outgrows_the_window(tokenizer, limit, rng):
    window = InputSettings(max_tokens=limit, overflow="truncate")  # which fills it
    objective = Denoise(tokenizer, window, NoiseSettings(mean_span=1))
    example = objective.example(objective.tokenize(Document("", "Some cats are red. " * 20)), rng)
    assert len(example.source) <= limit == len(example.target)


@given(st.data())
def test_the_oracle_equals_a_greedy_search_by_rouge_score(data):
    words = st.lists(st.sampled_from([*THINGS, "cat", "running", "runs"]), min_size=1, max_size=6)
    # Each opens with a word that the summary lacks, so no bigram across sentences can match.
    sentences = data.draw(st.lists(words.map(lambda w: " ".join(["So", *w])), max_size=5))
    summary = " ".join(data.draw(words))
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)

    def merit(chosen):
        scores = scorer.score(summary, " ".join(sentences[index] for index in sorted(chosen)))
        spanning = max(0, len(chosen) - 1)  # bigrams that lsum does not count
        bigrams = sum(len(sentences[index].split()) - 1 for index in chosen)
        shared = scores["rouge2"].precision * (bigrams + spanning)
        rouge2 = 2 * shared / max(1, bigrams + len(summary.split()) - 1)
        return round(fmean([scores["rouge1"].fmeasure, rouge2, scores["rougeL"].fmeasure]), 9)

    chosen = set()
    while options := [chosen | {index} for index in range(len(sentences)) if index not in chosen]:
        if merit(best := max(options, key=merit)) <= merit(chosen):
            break
        chosen = best
    labelled = {index for index, label in enumerate(oracle_labels(sentences, summary)) if label}
    assert merit(labelled) == merit(chosen)


def test_there_is_a_label_for_each_marker_and_none_at_weight_0(tokenizer):
    document = Document(
        "", "Some cats are red. The trial found eggs. Some hats", "Trials find eggs"
    )
    marked = Summarize(tokenizer, InputSettings(sentence_markers=True), 64).tokenize(document)
    assert marked["labels"] == [0, 1, 0]
    assert marked["source"].count(tokenizer.bos) == 3
    plain = Summarize(tokenizer, InputSettings(), 64).tokenize(document)
    assert plain["source"] == [tokenizer.bos, *tokenizer.encode(document.text), tokenizer.eos]
    assert plain["labels"] == []
