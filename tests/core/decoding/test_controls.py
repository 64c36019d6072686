"""A grade and a length on request: training and decoding condition the model alike."""

import json
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from reference import BARTS, CPU, drain, generate, request_of

from lsum_core.decoding.beam_search import Request
from lsum_core.decoding.engine import Engine
from lsum_core.decoding.padded import PaddedBatch
from lsum_core.decoding.processors.length import LengthControl
from lsum_core.decoding.ragged import RaggedBatch
from lsum_core.documents.document import Document
from lsum_core.metrics.readability import paper_grades, words_and_syllables
from lsum_core.models.bart.checkpoint import INPUT_GAIN, OUTPUT_GAIN, Checkpoint
from lsum_core.models.bart.model import MultiLabelBart
from lsum_core.models.controls import Style, conditioning_for
from lsum_core.models.folder import open_model
from lsum_core.models.settings import DecodingSettings, EngineSettings, LengthRule
from lsum_core.objectives.passages import PASSAGE_WORDS, passages, target_conditioning
from lsum_core.objectives.seq2seq import Summarize
from lsum_core.text.normalize import normalize
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings

SOURCE = "We included 12 trials. " + "Some cats are red and the trial found eggs. " * 2
EASY = " ".join(["Some cats are red."] * 8)
HARD = "Altogether 13 " + "pharmacological investigations " * 15 + "materialised."
NO_STOPS = np.zeros(60, bool)
WORDS = st.sampled_from(["cats", "The", "trial.", "found", "12", "é", "why?", "\n", "(red)"])
SUMMARIES = st.lists(WORDS, min_size=1, max_size=150).map(" ".join).map(normalize).filter(bool)


@pytest.fixture(scope="module")
def tokenizer(tiny_bart):
    return Tokenizer.load(tiny_bart)


def test_each_passage_has_its_own_style(tokenizer):
    easy, hard = passages(f"Why?\n{EASY} {HARD} Few.", SOURCE, tokenizer)
    assert easy[0] == len(tokenizer.encode(f"Why?\n{EASY}"))
    easy, hard = Style(*easy[1:]), Style(*hard[1:])
    assert easy == pytest.approx(Style(33 / 8, 1, 32 / 33, 1, numbers=0, invents=0))
    assert hard.sentence_words == 34 > PASSAGE_WORDS and hard.word_syllables > 3
    assert (hard.source_words, hard.source_phrases, hard.numbers, hard.invents) == (0, 0, 0, 1)
    [counted] = passages("We included 12 trials of 13 cats and dogs too.", SOURCE, tokenizer)
    assert Style(*counted[1:])[-2:] == (10, 1)


@pytest.mark.parametrize("text", [SOURCE, EASY, HARD])
def test_a_styles_grade_is_the_evaluations_before_rounding(text):
    rounding = 0.05 * (11.8 + 0.39 + 1)
    exact = Style(*words_and_syllables(text)).grade
    assert exact == pytest.approx(paper_grades(text)["flesch_kincaid"], abs=rounding)


@given(st.floats(6, 12))
def test_an_easier_grade_asks_for_shorter_words_as_well_as_shorter_sentences(grade):
    usual, style = Style(), Style().at_grade(grade)
    assert style.grade == pytest.approx(grade)
    assert style.sentence_words < usual.sentence_words
    assert style.word_syllables < usual.word_syllables


@pytest.mark.parametrize(
    ("asked", "style"),
    [
        ({}, (0.7, 0.32, 5)),
        ({"grade": 16}, (0.7, 0.32, 5)),
        ({"grade": 10}, (0.7, 0.22, 3.5)),
        ({"grade": 6}, (0.7, 0.12, 2)),
        ({"grade": 6, "style": {"numbers": 9}}, (None, None, 9)),
    ],
)
def test_an_easier_grade_asks_for_less_copying_and_fewer_numbers(tiny_bart, tmp_path, asked, style):
    card = open_model(str(tiny_bart)).card.model_dump() | {"controls": True}
    own = {"source_words": 0.7, "source_phrases": 0.32, "numbers": 5}
    card["decoding"] |= {"grade": 13, "style": own}
    folder = shutil.copytree(tiny_bart, tmp_path / "model")
    (folder / "lsum.json").write_text(json.dumps(card))
    found = open_model(str(folder)).decoding(**asked).style
    assert (found.source_words, found.source_phrases, found.numbers) == pytest.approx(style)


@given(SUMMARIES)
def test_training_counts_down_as_decoding_does(tokenizer, summary):
    measured = passages(summary, SOURCE, tokenizer)
    target = [tokenizer.bos, *tokenizer.encode(summary), tokenizer.eos]
    sizes = [passage[0] for passage in measured]
    assert sum(sizes) == len(target) - 2
    sizes[0], sizes[-1] = sizes[0] + 1, sizes[-1] + 1 + (len(sizes) == 1)  # <s> and </s>
    styles = np.repeat([passage[1:] for passage in measured], sizes, axis=0)
    for at, conditioning in enumerate(target_conditioning(target, measured, tokenizer)):
        words = len(summary.split())
        control = LengthControl(words, words, Style(*styles[at]), tokenizer.begins_word, NO_STOPS)
        np.testing.assert_array_equal(
            control.conditioning(np.array([[tokenizer.eos, *target[:at]]])), [conditioning]
        )


def test_stored_models_get_the_conditioning_that_they_learnt():
    conditioning = conditioning_for(Style(30, 1.57, 0.9, 1.0, 4, 1), np.array([35, -4]))
    style = [1, -0.5, 1, 3, 0.5, 1]
    expected = [[*style, 0, 0, 0.5, 0.5, 0, 0, 0, 0], [*style, 1, 0, 0, 0, 0, 0, 0, 0]]
    np.testing.assert_allclose(conditioning, expected, atol=1e-6)
    assert (INPUT_GAIN, OUTPUT_GAIN) == (8, 64)


def test_a_tenth_of_the_examples_have_no_conditioning_and_a_cut_target_has_its_own_length(
    tokenizer,
):
    objective = Summarize(tokenizer, InputSettings(), 20, controls=True)
    record = objective.tokenize(Document("", SOURCE, f"{EASY} {HARD}"))
    conditioning = [
        objective.example(record, np.random.default_rng(seed)).conditioning for seed in range(500)
    ]
    assert sum(each is None for each in conditioning) == pytest.approx(50, abs=20)
    assert {len(each) for each in conditioning if each is not None} == {20}


@pytest.mark.parametrize("batch", [RaggedBatch, PaddedBatch])
@pytest.mark.parametrize("bart", BARTS[::2])
def test_the_engine_shifts_the_decoders_rows_for_the_requests_that_are_conditioned(bart, batch):
    controls = MultiLabelBart(bart, extractive=False, controls=True).controls
    torch.nn.init.normal_(controls.weight, std=0.01, generator=torch.Generator().manual_seed(0))
    engine = Engine.load(Checkpoint.of_model(bart, controls), EngineSettings(), CPU)
    engine.batch = batch(engine.network)
    plain = request_of(length=12, beams=1, no_repeat_ngram=0)
    control = LengthControl(9, 9, Style().at_grade(7), np.arange(60) % 2 == 1, NO_STOPS)
    controlled, wide = (
        Request(plain.source, plain.settings, [control], control.conditioning),
        request_of(1, beams=3),
    )
    others, tokens, same = drain(engine, list(map(engine.submit, [wide, controlled, plain])))
    assert (others, same) == (generate(bart, wide), generate(bart, plain))

    inputs = np.array([[2, 0, *tokens[:-1]]])
    conditioning = np.concatenate([control.conditioning(inputs[:, :end]) for end in range(1, 14)])
    table = bart.model.decoder.embed_tokens
    before, after = controls(torch.from_numpy(conditioning)).chunk(2, dim=1)
    rows = table(torch.from_numpy(inputs)) + INPUT_GAIN * table.embed_scale * before
    logits = bart(torch.tensor([plain.source]), decoder_inputs_embeds=rows).logits[0]
    logits = (logits + OUTPUT_GAIN * bart.lm_head(after))[1:]
    logits[:, 2] = -torch.inf
    assert logits.argmax(1).tolist() == tokens != same


def test_a_summary_may_end_far_short_of_its_plan():
    engine = Engine.load(Checkpoint.of_model(BARTS[1]), EngineSettings(), CPU)  # eager to end
    plain = request_of(min_tokens=0, max_tokens=100, length_penalty=0)
    control = LengthControl(40, 40, Style(), np.arange(60) > 3, NO_STOPS)
    controlled = Request(plain.source, plain.settings, [control], control.conditioning)
    short, planned = drain(engine, list(map(engine.submit, [plain, controlled])))
    assert len(short) < 30 and planned == short


@pytest.mark.parametrize(
    ("text", "goes_on"),
    [
        ("Some cats are red. " * 4, False),
        ("Some cats are red. " * 4 + "Some", True),
        ("Some cats are red. " * 5 + "Some cats are red", False),  # and is cut
        ("Some cats are red " * 5, False),
        ("Some cats are red. " * 4 + "Why?", True),
    ],
)
def test_but_not_within_a_sentence_that_may_yet_fit(tokenizer, text, goes_on):
    control = LengthControl.of(
        SOURCE, DecodingSettings(words=20, min_tokens=0, max_tokens=90), tokenizer
    )
    assert control.may_not_end(np.array([[2, 0, *tokenizer.encode(text.strip())]])) == [goes_on]


@pytest.mark.parametrize(
    ("settings", "words", "cut_at"),
    [
        ({}, 100, 115),
        ({"words": 200}, 180, 200),
        ({"max_words": 50}, 45, 50),
        ({"max_tokens": 90}, 60, 69),
        ({"min_tokens": 405}, 300, None),
    ],
)
def test_a_plan_keeps_within_every_limit(tokenizer, settings, words, cut_at):
    usual = {"length": {"base": 80, "share": 2}, "min_tokens": 0, "max_tokens": 900}
    decoding = DecodingSettings(**usual | settings)
    control = LengthControl.of("word " * 10, decoding, tokenizer)
    assert (control.words, control.with_word_cap(decoding, "Cats. Red.").max_words) == (
        words,
        cut_at,
    )


@pytest.mark.parametrize("words", [20, 100, 180, 333])
def test_a_summary_may_end_within_a_sentence_only_where_it_will_be_cut(tokenizer, words):
    decoding = DecodingSettings(words=words, min_tokens=0, max_tokens=1000)
    control = LengthControl.of(SOURCE, decoding, tokenizer)
    most = control.with_word_cap(decoding, "Cats.").max_words
    for count in (most, most + 1):
        beam = [2, 0, *tokenizer.encode("Cats." + " red" * (count - 1))]
        assert control.may_not_end(np.array([beam])) == [count == most]


def test_a_short_plan_ends_the_search_soon_and_leaves_the_first_sentence_whole(tokenizer):
    decoding = DecodingSettings(words=20, min_tokens=0, max_tokens=1000)
    control = LengthControl.of(SOURCE, decoding, tokenizer)
    assert control.with_token_cap(decoding).max_tokens == 104
    assert (
        control.with_word_cap(decoding, "A title\n" + "Red " * 29 + "cats. More cats.").max_words
        == 32
    )
    assert (
        control.with_word_cap(decoding, "Why so?\n" + "Red " * 29 + "cats. More.").max_words == 32
    )


def test_a_number_beyond_the_window_is_an_invented_one(tokenizer):
    document = Document("", EASY * 4 + " We found 437 trials.", "We found 437 trials.")
    for window, invents in ((1024, 0), (32, 1)):
        settings = InputSettings(max_tokens=window, overflow="truncate")
        [passage] = Summarize(tokenizer, settings, 99, controls=True).tokenize(document)["passages"]
        assert Style(*passage[1:]).invents == invents


@pytest.mark.parametrize("rule", [{"most": 200}, {"base": 9, "share": 1, "fewest": 50, "most": 30}])
def test_a_length_rule_must_be_whole_and_in_order(rule):
    with pytest.raises(ValueError, match=r"Field required|fewest 50 exceeds"):
        LengthRule(**rule)


def test_the_length_follows_the_source_as_the_targets_do():
    sources = np.arange(101) * 10
    rule = LengthRule.fitted(sources, 30 + sources // 2)
    assert rule == LengthRule(base=30, share=0.5, fewest=55, most=505)
    assert [rule.words_for("a " * count) for count in (2, 200, 5000)] == [55, 130, 505]
    assert LengthRule.fitted(np.array([90]), np.array([40])).words_for("a") == 40
    assert LengthRule.fitted(sources, 1200 - sources).share == 0
