"""The number guard, and the text on which a search's beams agree."""

from dataclasses import replace

import numpy as np
import pytest
from reference import BARTS, drain, engine_of, random_bart, request_of

from lsum_core.checks.source import ParsedSource
from lsum_core.decoding.beam_search import BeamSearch, Request
from lsum_core.decoding.processors.number_guard import NumberGuard
from lsum_core.models.bart.checkpoint import Architecture
from lsum_core.models.card import Card
from lsum_core.models.folder import open_model
from lsum_core.models.settings import DecodingSettings
from lsum_core.summarizers.generators.local import LocalGenerator
from lsum_core.summarizers.summarizer import Summarizer
from lsum_core.summarizers.whole import WholeDocument
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings

SOURCE = "We found 12 trials of 5 mg, with 1,234 people, over seven weeks."


@pytest.fixture(scope="module")
def tokenizer(tiny_bart):
    """Each digit, and nearly each letter, is a token."""
    return Tokenizer.load(tiny_bart)


@pytest.fixture(scope="module")
def subwords():
    """It splits "Thirteen" as "Th" and "irteen"."""
    return open_model("facebook/bart-base").tokenizer


def written(tokenizer, wishes, *, guard=True, beams=3, source=SOURCE, max_tokens=80):
    """The summary, and its guarded words, of a model that gives these texts these weights."""
    wishes = {(*tokenizer.encode(text), tokenizer.eos): weight for text, weight in wishes.items()}
    guard = NumberGuard(ParsedSource(source), tokenizer) if guard else None
    settings = DecodingSettings(
        beams=beams, length_penalty=0, no_repeat_ngram=0, min_tokens=0, max_tokens=max_tokens
    )
    space = Architecture(vocab_size=len(tokenizer), max_position_embeddings=96)
    search = BeamSearch(Request([0, 2], settings, [guard] if guard else []), space)
    while not search.is_done:
        weights = np.full((search.beams, len(tokenizer)), 1e-9)
        weights[:, tokenizer.eos] = 1e-30
        weights[:, tokenizer.encode("#")] = 1e-8
        for beam, text in enumerate(search.tokens[:, 2:].tolist()):
            weights[beam] *= 1e-3 ** (not any(list(w[: len(text)]) == text for w in wishes))
            for wish, weight in wishes.items():
                if list(wish[: len(text)]) == text:
                    weights[beam, wish[len(text)]] += weight
        scores = np.log(weights / np.maximum(weights.sum(1, keepdims=True), 1e-3), dtype=np.float32)
        order = np.argsort(-scores, kind="stable")
        ranked = np.take_along_axis(scores, order, 1)
        deeper = list(zip(ranked, order, strict=True)).__getitem__
        search.advance(ranked[:, : beams + 1], order[:, : beams + 1], deeper)
    text = (guard.text if guard else tokenizer.decode)(search.best())
    return text, [span.of(text) for span in guard.places(search.best(), text)] if guard else []


@pytest.mark.parametrize("number", ["12 trials", "twelve trials", "1234 people", "5 mg", "7 weeks"])
def test_a_number_of_the_source_passes_untouched(tokenizer, number):
    wishes = {f"It had {number} in all.": 0.6, "It had many.": 0.4}
    assert written(tokenizer, wishes) == (f"It had {number} in all.", [])


@pytest.mark.parametrize("beams", [2, 4])
@pytest.mark.parametrize(
    "number", ["17 trials", "123 people", "12.5 trials", "1,235 people", "seventeen trials", "5 kg"]
)
@pytest.mark.parametrize("ending", [".", " in all, it is said."])
def test_an_invented_number_loses_to_another_wording(tokenizer, number, ending, beams):
    wishes = {f"It had {number}{ending}": 0.9, f"It had many of them{ending}": 0.1}
    assert written(tokenizer, wishes, guard=False, beams=beams)[0] == f"It had {number}{ending}"
    text, [guarded] = written(tokenizer, wishes, beams=beams)
    assert text == f"It had many of them{ending}" and "many" in guarded


@pytest.mark.parametrize(
    ("wanted", "second"), [("17", "12"), ("9", "7"), ("123", "12"), ("seventeen", "seven")]
)
def test_a_number_of_the_source_never_stands_in(tokenizer, wanted, second):
    wishes = {f"It took {wanted}.": 0.5, f"It took {second}.": 0.45, "It took a while.": 0.05}
    assert written(tokenizer, wishes)[0] == "It took a while."


@pytest.mark.parametrize(("wanted", "second"), [("Eleven", "Fifteen"), ("Thirteen", "15")])
def test_nor_does_one_whose_first_token_is_no_number(subwords, wanted, second):
    wishes = {f"We looked. {n} did.": p for n, p in ((wanted, 0.5), (second, 0.45), ("Some", 0.05))}
    text, guarded = written(subwords, wishes, source="We had 15.")
    assert text == "We looked. Some did." and guarded


def test_a_winner_that_had_already_ended_is_flagged(subwords):
    wishes = {"It hit 26 out of every 100 women.": 0.9, "It hit some women.": 0.1}
    assert written(subwords, wishes, source="It hit 25%.") == (
        "It hit some women.",
        ["some women."],
    )


@pytest.mark.parametrize(
    "text",
    [
        "It hit 25 out of every 100 women.",
        "Of every 100 women who were given the new drug for a year or more after their surgery, "
        "which had gone well, 25 had pain.",
    ],
)
def test_a_share_is_judged_with_its_base(subwords, text):
    assert written(subwords, {text: 0.9, "It hit some.": 0.1}, source="It hit 25%.") == (text, [])


@pytest.mark.parametrize(
    ("wanted", "text"),
    [
        ("A total of580 women.", "A total of 580 women."),
        ("Of580 women, some had pain.", "Of 580 women, some had pain."),
        ("It used beta2 drugs for CD4 cells.", "It used beta2 drugs for CD4 cells."),
        ("It foundtwo trials.", "It found two trials."),
        ("A dose of580 mg.", "Something."),
        ("A total of17 women.", "Something."),
        ("It foundseven trials.", "Something."),
    ],
)
def test_a_number_joined_to_a_word_gets_its_space_and_is_judged(subwords, wanted, text):
    source = "Beta-2 drugs (2 trials) raised CD4 cells (4 trials) (580 women)."
    assert written(subwords, {wanted: 0.9, "Something.": 0.1}, source=source)[0] == text


def test_the_last_step_judges_what_is_still_open(subwords):
    wishes = {"We found 17 small new trials of 12 kinds": 0.9, "We found some trials.": 0.1}
    assert written(subwords, wishes, max_tokens=7)[0] == "We found some trials."


@pytest.mark.parametrize("beams", [1, 4])
@pytest.mark.parametrize("seed", range(4))
def test_a_model_that_loves_digits_writes_none_that_the_source_lacks(tokenizer, seed, beams):
    bart = random_bart(seed, vocab_size=len(tokenizer))
    bart.final_logits_bias[0, tokenizer.encode("0123456789")] += 3
    bart.final_logits_bias[0, tokenizer.encode(" ")] += 4
    decoding = DecodingSettings(
        beams=beams, min_tokens=30, max_tokens=60, guard=False, repair=False
    )
    card = Card(name="digits", input=InputSettings(), decoding=decoding)
    summarizer = Summarizer(card, WholeDocument(LocalGenerator(engine_of(bart), tokenizer)))

    def unsupported(summary):
        findings = ParsedSource(SOURCE).numbers.judge(summary.text)
        return [each for each in findings if each.verdict == "unsupported"]

    free, guarded = summarizer.summarize(SOURCE), summarizer.summarize(SOURCE, guard=True)
    assert unsupported(free) and "guarded" not in {flag.kind for flag in free.flags}
    assert not unsupported(guarded) and guarded.summary_tokens >= 30
    assert "guarded" in {flag.kind for flag in guarded.flags}


@pytest.mark.parametrize("bart", BARTS)
def test_what_the_beams_agree_on_only_grows_and_begins_the_summary(bart):
    seen, engine = [], engine_of(bart)
    request = request_of(length=60, min_tokens=20, beams=3)
    future = engine.submit(replace(request, on_step=lambda search: seen.append(search.agreed())))
    [tokens] = drain(engine, [future])
    assert all(tokens[: len(each)] == each for each in seen)
    assert seen == sorted(seen, key=len) and seen[-1]
