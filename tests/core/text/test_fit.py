import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsum_core.documents.columns import Columns
from lsum_core.documents.read import read_all
from lsum_core.models import hub
from lsum_core.text.normalize import normalize
from lsum_core.text.sentences import ParsedText, split_sentences
from lsum_core.text.tokenizer import Tokenizer
from lsum_core.text.window import InputSettings, encode_source

FILLER = " ".join(f"Some cats are red {number}." for number in range(12))
PIECES = ["\nResults\n", "\nMethods\n", "\nConclusions\n", "AIM: Boats.", "Some hats.", "\n", "vs."]


@pytest.fixture(scope="module")
def tokenizer(tiny_bart):
    return Tokenizer.load(tiny_bart)


def fitted(text, tokenizer, **settings):
    source = encode_source(ParsedText(normalize(text)), tokenizer, InputSettings(**settings))
    return source, tokenizer.decode(source.tokens)


@pytest.mark.parametrize("heading", ["\n{}\n".format, " {}: ".format, " {}. ".format])
def test_the_question_the_first_result_and_the_conclusions_stay(tokenizer, heading):
    parts = {
        "Background": FILLER,
        "Objectives": "Are boats red?",
        "Methods": FILLER,
        "Results": f"The trial found eggs. {FILLER}",
        "Conclusions": "Some boats are red. Some are blue.",
    }
    text = "".join(heading(name) + part for name, part in parts.items())
    _, seen = fitted(text, tokenizer, max_tokens=110)
    assert "Are boats red?" in seen and "The trial found eggs." in seen
    assert seen.endswith(parts["Conclusions"]) and "methods" not in seen.casefold()


def test_with_no_headings_the_start_the_first_finding_and_the_end_stay(tokenizer):
    text = f"Are boats red? {FILLER} We found eggs. {FILLER} Boats are red."
    _, seen = fitted(text, tokenizer, max_tokens=60)
    assert seen.startswith("Are boats red?") and seen.endswith("Boats are red.")
    assert "We found eggs." in seen


def test_a_text_of_one_endless_sentence_is_cut(tokenizer):
    source, seen = fitted("cats " * 100, tokenizer, max_tokens=20)
    assert len(source.tokens) == 20 and seen.startswith("cats") and source.truncated


@given(st.lists(st.sampled_from(PIECES), min_size=1), st.integers(60, 90), st.booleans())
def test_every_word_is_either_read_or_listed(tokenizer, pieces, limit, markers):
    text = normalize(" ".join([*pieces, FILLER]))
    source, seen = fitted(text, tokenizer, max_tokens=limit, sentence_markers=markers)
    assert len(source.tokens) <= limit
    left_out = [span.of(text) for span in source.unseen]
    assert set(left_out) <= set(split_sentences(text))
    assert sorted(" ".join([seen, *left_out]).split()) == sorted(text.split())


@pytest.mark.parametrize("markers", [False, True])
def test_every_cochrane_test_abstract_keeps_its_conclusions(corpora, markers):
    if not (model := hub.cached("facebook/bart-base")):
        pytest.skip("`make install` fetches BART's tokenizer")
    tokenizer = Tokenizer.load(model)
    for review in read_all([str(corpora / "cochrane/test.jsonl")], Columns()):
        source, seen = fitted(review.text, tokenizer, sentence_markers=markers)
        assert len(source.tokens) <= 1024
        assert seen.endswith(review.text[review.text.rindex("Authors' conclusions") :])
        for heading in ("Objectives\n", "Main results\n"):
            assert heading + split_sentences(review.text.split(heading)[1])[0] in seen
