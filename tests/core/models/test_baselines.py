"""The pointer-generator and the BERT extractive, apart from Ray."""

import pickle

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import write_tiny_bert

from lsum_core.documents.document import Document
from lsum_core.models.baselines.extractor import load_extractor
from lsum_core.models.baselines.pointer import PointerGenerator
from lsum_core.models.baselines.settings import ExtractorSettings, PointerSettings
from lsum_core.objectives.baselines import Extract, Point
from lsum_core.summarizers.baselines import block_trigrams
from lsum_core.text.sentences import ParsedText
from lsum_core.text.window import InputSettings
from lsum_core.text.wordpieces import WordPieces
from lsum_core.text.words import UNKNOWN, Words, split_words
from lsum_core.training.losses import MicroBatch, summed_losses

WORDS = Words.commonest(["The trial found cats."], 10)
PAIR = Document("", "The trial found zebras and yaks.", "The yaks found owls.")


def example_of(objective, document):
    return objective.example(objective.tokenize(document), None)


def losses(model, *examples):
    return summed_losses(model, MicroBatch.of(examples, model.architecture), model.device)


@pytest.fixture
def pointer():
    torch.manual_seed(0)
    return PointerGenerator(PointerSettings(embedding=6, hidden=5), len(WORDS), coverage_weight=0.7)


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_tiny_bert(tmp_path_factory.mktemp("bert"))


def test_words_keep_numbers_whole_and_are_joined_again():
    text = "Title\nOf 1,234 long-term users (RR 0.75, -0.2 to 1.5), 12% didn't take 5 mg/kg."
    text += " It fell by -1,200 (P < .05), or 2:1."
    source, unknown = WORDS.read(ParsedText(text), 99)
    assert {"1,234", "0.75", "-0.2", "mg/kg"} <= set(unknown)
    assert WORDS.decode(source.tokens[1:-1], unknown) == text


@given(st.text(), st.integers(3, 12))
def test_reading_words_loses_only_what_does_not_fit(text, most):
    source, unknown = WORDS.read(ParsedText(text), most)
    assert len(source.tokens) <= most and UNKNOWN not in source.tokens
    written = WORDS.decode(source.tokens[1:-1], unknown)
    assert "".join(written.split()) == "".join("".join(split_words(text)[: most - 2]).split())


def test_an_unknown_word_is_a_pointer_only_if_the_source_has_it():
    example = example_of(Point(WORDS, InputSettings(), 99), PAIR)
    assert example.target[2] == example.source[6] == len(WORDS) + 2
    assert example.target[4] == UNKNOWN


def test_the_pointers_loss_is_that_of_its_steps_with_coverage_only_in_training(pointer):
    example = example_of(Point(WORDS, InputSettings(), 99), PAIR)
    memory, state = pointer.encode(torch.tensor(example.source))
    likelihood = repeated = 0
    for before, wanted in zip([2, *example.target], example.target, strict=False):
        covered = state.coverage
        steps, state = pointer.decode(torch.tensor([[before]]), memory, state)
        [[scores]] = pointer.log_probabilities(steps, memory)
        assert len(scores) == len(WORDS) + 3 and scores.exp().sum().item() == pytest.approx(1)
        likelihood += scores[wanted]
        repeated += torch.minimum(steps.attention[0], covered).sum()
    assert repeated > 1
    torch.testing.assert_close(losses(pointer.eval(), example)[0], -likelihood)
    torch.testing.assert_close(losses(pointer.train(), example)[0], 0.7 * repeated - likelihood)


def test_the_extractor_marks_and_labels_the_sentences_that_fit(bert):
    pieces = pickle.loads(pickle.dumps(WordPieces.load(bert)))
    text = "Results\nSome [CLS] are red hats. The trial found red cats. Some red hats are pink. "
    text += "Some red eggs are blue."
    whole = Extract(pieces, InputSettings()).tokenize(Document("", text, "The trial found cats."))
    assert whole["labels"] == [0, 1, 0, 0] and whole["source"].count(pieces.bos) == 4
    cut = pieces.read(ParsedText(text), len(whole["source"]) - 9)
    assert cut.tokens == [*whole["source"][: len(cut.tokens) - 1], pieces.eos]
    left_out = [span.of(text) for span in cut.unseen]
    assert left_out == ["Some red hats are pink.", "Some red eggs are blue."]


@pytest.mark.parametrize("kind", ["pointer", "extractor"])
def test_examples_in_one_pass_do_not_touch_and_an_idle_pass_reaches_every_weight(
    kind, pointer, bert
):
    model, objective = pointer, Point(WORDS, InputSettings(), 99)
    if kind == "extractor":
        objective = Extract(WordPieces.load(bert), InputSettings())
        model = load_extractor(bert, ExtractorSettings(heads=2, inner=8), objective.tokenizer)
    other = Document("", "Some cats are red. Some hats are pink.", "Some hats are pink.")
    first, second = example_of(objective, PAIR), example_of(objective, other)
    torch.testing.assert_close(
        losses(model, first, second), losses(model, first) + losses(model, second)
    )
    losses(model).sum().backward()
    assert all(each.grad is not None and not each.grad.any() for each in model.parameters())


def test_a_sentence_that_repeats_a_better_ones_trigram_is_passed_over():
    sentences = [
        "Pain fell a lot.",
        "In children pain fell a little.",
        "Nobody died.",
        "Pain fell.",
    ]
    assert block_trigrams(sentences, [1, 0, 3, 2]) == [1, 3, 2]
